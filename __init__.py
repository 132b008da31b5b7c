"""Moves meshes between Blender and the Ogre and Overload engines.

In Blender's Python console:

    from bl_ext.user_default import io_ovmesh
    obj = io_ovmesh.to_object(io_ovmesh.read("robot.mesh"))
    io_ovmesh.write(io_ovmesh.from_objects([obj]), "robot.mesh.xml")
"""

from importlib import import_module
from typing import Any


def register() -> None:
    import_module(".io_ovmesh.blender.registration", __name__).register()


def unregister() -> None:
    import_module(".io_ovmesh.blender.registration", __name__).unregister()


def __getattr__(name: str) -> Any:
    # Python and Blender probe modules for such names as __path__ and bl_info, which must load nothing.
    if name.startswith(("_", "bl_", "pytest", "setup", "setUp", "tear")) or name == "io_ovmesh":
        raise AttributeError(name)
    return getattr(import_module(".io_ovmesh", __name__), name)


def __dir__() -> list[str]:
    return ["register", "unregister", *dir(import_module(".io_ovmesh", __name__))]
