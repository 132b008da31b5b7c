"""The files of an Overload project."""
