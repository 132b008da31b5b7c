"""Typed dataclasses over numpy arrays: everything that a file can hold."""
