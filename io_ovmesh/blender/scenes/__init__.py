"""Between Blender objects and the nodes of a scene, for both engines."""
