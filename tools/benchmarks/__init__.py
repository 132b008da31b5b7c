"""The parts of tools/benchmark.py that run inside Blender."""
