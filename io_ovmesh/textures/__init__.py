"""Pixels, with no Blender: channels, colour space, normal strength, scaling, PNG and DDS."""
