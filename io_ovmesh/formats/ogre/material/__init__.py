"""Ogre's material scripts and Ogre-Next's JSON materials."""
