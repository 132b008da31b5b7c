"""Ogre's file formats."""
