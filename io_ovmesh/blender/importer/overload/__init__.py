"""Imports from Overload projects."""
