"""Model to Blender."""
