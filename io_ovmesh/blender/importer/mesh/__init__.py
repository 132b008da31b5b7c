"""Makes mesh objects."""
