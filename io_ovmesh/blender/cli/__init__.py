"""`blender --command ovmesh`."""
