"""Exports into Overload projects."""
