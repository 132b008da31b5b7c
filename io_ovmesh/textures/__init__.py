"""Pixels, with no Blender: channels, colour space, normal strength and PNG."""
