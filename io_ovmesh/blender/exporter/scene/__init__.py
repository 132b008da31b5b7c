"""Exports objects as the nodes of a scene."""
