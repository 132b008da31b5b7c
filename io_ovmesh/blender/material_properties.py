"""What is stored on materials in `.blend` files, and its panel. Later releases must open all of it."""

from typing import Any

import bpy
from bpy.props import BoolProperty, PointerProperty, StringProperty

from .names import name_in_file, printable
from .properties import NamedSettings, settings_of


class MaterialSettings(NamedSettings, bpy.types.PropertyGroup):
    name_only: BoolProperty(
        name="Name Only",
        description="Meshes name this material, but no script or texture is written for it: the game defines it",
    )
    script: StringProperty(name="Imported From", description="The script that defined this material")
    memory: StringProperty(description="A MaterialMemory, as JSON")
    origin: StringProperty(description="An Origin, as JSON")
    fingerprints: StringProperty(description="Of the definitions that it was exported as")


class MATERIAL_PT_ovmesh(bpy.types.Panel):
    bl_label = "Ogre"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "material"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return getattr(context, "material", None) is not None

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        settings = settings_of(context.material)
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(settings, "name_only")
        layout.label(text=f"Exported as {printable(name_in_file(context.material))}", translate=False)
        if settings.script:
            layout.label(text=f"Imported from {settings.script}", translate=False)
        elif settings.memory:
            layout.label(text="Its script was not read, so none is written unless you edit it", icon="INFO")


def register() -> None:
    bpy.utils.register_class(MaterialSettings)
    bpy.utils.register_class(MATERIAL_PT_ovmesh)
    bpy.types.Material.ovmesh = PointerProperty(type=MaterialSettings)  # type: ignore[attr-defined,func-returns-value]


def unregister() -> None:
    del bpy.types.Material.ovmesh  # type: ignore[attr-defined]
    bpy.utils.unregister_class(MATERIAL_PT_ovmesh)
    bpy.utils.unregister_class(MaterialSettings)
