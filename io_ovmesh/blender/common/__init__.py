"""What import, export and the preview all need of Blender."""
