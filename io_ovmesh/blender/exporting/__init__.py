"""Blender to model."""
