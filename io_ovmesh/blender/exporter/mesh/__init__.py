"""Turns objects into vertices and submeshes, for Ogre, Overload and the preview alike."""
