"""Exports skeletons, weights and clips."""
