"""The Trigger checkbox, below Blender's own rigid body settings."""

from typing import Any

import bpy
from bpy.props import BoolProperty

from ..common.collider_objects import is_trigger, set_trigger
from ..common.selection import is_solid_only
from .panels import SettingsPanel


class ColliderPanel(SettingsPanel):
    bl_idname = "PHYSICS_PT_ovmesh_collider"
    bl_context = "physics"
    bl_label = "Engine Collider"
    bl_options = set()

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.object and context.object.rigid_body)

    def draw(self, context: Any) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(context.object, "ovmesh_trigger")
        words = "Invisible in the engine" if is_solid_only(context.object) else "Visible, unless disabled in renders"
        self.layout.label(text=words, icon="INFO")


def _get_trigger(obj: Any) -> bool:
    return bool(obj.rigid_body) and is_trigger(obj.rigid_body)


def _set_trigger(obj: Any, value: bool) -> None:
    if obj.rigid_body:
        set_trigger(obj.rigid_body, value)


# Not stored, so that it cannot disagree with the collision collections that it stands for.
TRIGGER = BoolProperty(  # type: ignore[func-returns-value]
    name="Trigger",
    description="Let other bodies pass through, and only tell the game. This clears the rigid body's collections",
    get=_get_trigger,
    set=_set_trigger,
    options=set(),
)
PROPERTIES = ((bpy.types.Object, "ovmesh_trigger", TRIGGER),)
