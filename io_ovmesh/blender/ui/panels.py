"""The Ogre panels of the Properties editor: what an export takes from each datablock."""

from typing import Any

import bpy

from ..common.blender2ogre import material_name_of
from ..common.names import printable
from ..common.properties import settings_of
from ..common.selection import lod_of


class SettingsPanel(bpy.types.Panel):
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_label = "Ogre"
    bl_options = {"DEFAULT_CLOSED"}
    layout: Any
    holder = "object"
    """The member of the context that it is about."""

    @classmethod
    def poll(cls, context: Any) -> bool:
        return getattr(context, cls.holder, None) is not None

    def draw_settings(self, holder: Any, *names: str) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in names:
            self.layout.prop(settings_of(holder), name)


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Engine"
    bl_order = 2
    layout: Any


class NameSubmeshes(bpy.types.Operator):
    """Add a name field for each material slot, so that a game can find its submesh"""

    bl_idname = "mesh.ovmesh_name_submeshes"
    bl_label = "Name Submeshes"
    bl_options = {"UNDO", "INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        from ..common.mesh_metadata import submesh_settings_by_slot

        mesh, materials = context.object.data, [slot.material for slot in context.object.material_slots]
        lacking = [
            m for m, record in zip(materials, submesh_settings_by_slot(mesh, materials), strict=True) if record is None
        ]
        for material in lacking:
            settings_of(mesh).submeshes.add().material = material
        return {"FINISHED"}


class MeshPanel(SettingsPanel):
    bl_idname = "DATA_PT_ovmesh_mesh"
    bl_context = "data"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.mesh and context.object)

    def draw(self, context: Any) -> None:
        from ..common.mesh_metadata import submesh_settings_by_slot

        self.draw_settings(context.mesh, "file_name", "version", "big_endian", "geometry", "tangents", "edge_lists")
        self.draw_settings(context.mesh, "skeleton_link", "lod_strategy", "axes", "unit_size", "name_encoding")
        materials = [slot.material for slot in context.object.material_slots]
        records = submesh_settings_by_slot(context.mesh, materials)
        if any(records):
            self.layout.label(text="Submesh Names")
        column = self.layout.column(align=True)
        for material, record in zip(materials, records, strict=True):
            if record:
                column.prop(record, "name", text=material.name if material else "No material", translate=False)
        if not all(records):
            self.layout.operator(NameSubmeshes.bl_idname)


class LevelPanel(SettingsPanel):
    bl_idname = "OBJECT_PT_ovmesh_level"
    bl_label = "Ogre Level of Detail"
    bl_context = "object"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.object and lod_of(context.object))

    def draw(self, context: Any) -> None:
        self.draw_settings(context.object, "lod_value", "lod_file")


class ArmaturePanel(SettingsPanel):
    bl_idname = "DATA_PT_ovmesh_armature"
    bl_context = "data"
    holder = "armature"

    def draw(self, context: Any) -> None:
        self.draw_settings(context.armature, "file_name", "axes", "unit_size")


class BonePanel(SettingsPanel):
    bl_idname = "BONE_PT_ovmesh"
    bl_context = "bone"
    holder = "bone"

    def draw(self, context: Any) -> None:
        self.draw_settings(context.bone, "handle")


class MaterialPanel(SettingsPanel):
    bl_idname = "MATERIAL_PT_ovmesh"
    bl_context = "material"
    holder = "material"

    def draw(self, context: Any) -> None:
        settings = settings_of(context.material)
        self.draw_settings(context.material, "name_only")
        self.layout.label(text=f"Exported as {printable(material_name_of(context.material))}", translate=False)
        if settings.script:
            self.layout.label(text=f"Imported from {settings.script}", translate=False)
        elif settings.memory:
            self.layout.label(text="No script was found, so only its name is exported until you edit it", icon="INFO")
