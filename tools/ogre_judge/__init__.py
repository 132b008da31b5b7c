"""Asks the real Ogre 14 what a .mesh file means. It needs Ogre's bindings and scipy; harness.judge starts it."""
