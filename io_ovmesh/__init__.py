"""Moves meshes between Blender and the Ogre and Overload engines.

`read`, `write`, `check` and `engine_meshes` need no Blender; `to_object` and `from_objects` do.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .blender.api import from_objects as from_objects
    from .blender.api import to_object as to_object
    from .checks.rules import check as check
    from .formats.assets import read as read
    from .formats.assets import write as write
    from .geometry.engine import engine_meshes as engine_meshes
    from .model.collider import Collider as Collider
    from .model.collision import Actor as Actor
    from .model.collision import Collision as Collision
    from .model.errors import OvmeshError as OvmeshError
    from .model.mesh import Mesh as Mesh
    from .model.mesh import Submesh as Submesh
    from .model.report import OvmeshWarning as OvmeshWarning
    from .model.report import Report as Report
    from .model.skeleton import Skeleton as Skeleton
    from .model.vertices import Element as Element
    from .model.vertices import Geometry as Geometry
    from .model.vertices import Semantic as Semantic

# Each name is loaded on first use, so that registering the extension imports neither numpy nor lxml.
_MODULES = {
    "read": "formats.assets",
    "write": "formats.assets",
    "check": "checks.rules",
    "engine_meshes": "geometry.engine",
    "to_object": "blender.api",
    "from_objects": "blender.api",
    "OvmeshError": "model.errors",
    "OvmeshWarning": "model.report",
    "Report": "model.report",
    "Actor": "model.collision",
    "Collider": "model.collider",
    "Collision": "model.collision",
    "Mesh": "model.mesh",
    "Submesh": "model.mesh",
    "Skeleton": "model.skeleton",
    "Element": "model.vertices",
    "Geometry": "model.vertices",
    "Semantic": "model.vertices",
}
__all__ = [name for name, module in _MODULES.items() if module != "blender.api"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _MODULES[name].startswith("blender.") and "bpy" not in sys.modules and find_spec("bpy") is None:
        raise AttributeError(f"{name} works only in Blender")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
