"""The Overload Actor panel of an object's properties."""

from typing import Any

import bpy
from bpy.props import IntProperty

from ..common.properties import settings_of
from .panels import SettingsPanel


class AddScript(bpy.types.Operator):
    """Give the actor another script"""

    bl_idname = "object.ovmesh_add_script"
    bl_label = "Add Script"
    bl_options = {"UNDO", "INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        settings_of(context.object).actor.scripts.add()
        return {"FINISHED"}


class RemoveScript(bpy.types.Operator):
    """Take this script off the actor"""

    bl_idname = "object.ovmesh_remove_script"
    bl_label = "Remove Script"
    bl_options = {"UNDO", "INTERNAL"}
    index: IntProperty(min=0)

    def execute(self, context: Any) -> set[Any]:
        scripts: Any = settings_of(context.object).actor.scripts
        scripts.remove(self.index)
        return {"FINISHED"}


class ActorPanel(SettingsPanel):
    bl_idname = "OBJECT_PT_ovmesh_actor"
    bl_label = "Overload Actor"
    bl_context = "object"

    def draw(self, context: Any) -> None:
        layout, settings = self.layout, settings_of(context.object).actor
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(settings, "tag")
        if name := {"SPEAKER": "loops", "LIGHT_PROBE": "is_global"}.get(context.object.type):
            layout.prop(settings, name)
        for index, script in enumerate(settings.scripts):
            row = layout.row(align=True)
            row.prop(script, "name", placeholder="Scripts/Door.lua")
            row.operator(RemoveScript.bl_idname, text="", icon="X").index = index
        layout.operator(AddScript.bl_idname, icon="ADD")
