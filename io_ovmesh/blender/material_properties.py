"""What is stored on materials in `.blend` files. Later releases must open all of it."""

import bpy
from bpy.props import PointerProperty

from .properties import NamedSettings


class MaterialSettings(NamedSettings, bpy.types.PropertyGroup):
    pass


def register() -> None:
    bpy.utils.register_class(MaterialSettings)
    bpy.types.Material.ovmesh = PointerProperty(type=MaterialSettings)


def unregister() -> None:
    del bpy.types.Material.ovmesh
    bpy.utils.unregister_class(MaterialSettings)
