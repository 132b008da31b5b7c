"""Exports materials for Ogre."""
