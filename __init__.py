"""Moves meshes between Blender and the Ogre and Overload engines.

In Blender's Python console:

    from bl_ext.user_default import io_ovmesh
    obj = io_ovmesh.to_object(io_ovmesh.read("robot.mesh"))
    io_ovmesh.write(io_ovmesh.from_objects([obj]), "robot.mesh.xml")
"""

from importlib import import_module
from typing import Any

_PUBLIC = (
    *("read", "write", "check", "engine_meshes", "to_object", "from_objects", "OvmeshError", "OvmeshWarning", "Report"),
    *("Mesh", "Submesh", "Skeleton", "Element", "Geometry", "Semantic", "Actor", "Collider", "Collision"),
)


def register() -> None:
    import_module(".io_ovmesh.blender.registration", __name__).register()


def unregister() -> None:
    import_module(".io_ovmesh.blender.registration", __name__).unregister()


def __getattr__(name: str) -> Any:
    # Python, Blender and pytest probe modules for names of their own, which must load nothing.
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".io_ovmesh", __name__), name)


def __dir__() -> list[str]:
    return ["register", "unregister", *_PUBLIC]
