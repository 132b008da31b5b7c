"""Mesh and skeleton XML."""
