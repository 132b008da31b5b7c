"""Ogre's binary chunks, in every version."""
