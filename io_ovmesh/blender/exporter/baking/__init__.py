"""Bakes with Cycles the inputs of a material that are more than a plain image or value."""
