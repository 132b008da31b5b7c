"""Spares a second export the work on whatever has not changed."""
