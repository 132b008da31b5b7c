"""Attach to Bone and Detach, in Object > Parent and in the sidebar."""

from typing import Any

import bpy

from ...model.errors import OvmeshError
from ..common.selection import (
    SURFACE_TYPES,
    armature_of,
    attached_model_of,
    attachment_of,
    deforming_armature,
    empties_on_bones,
    lod_of,
)
from .panels import SidebarPanel


def _model_of(obj: bpy.types.Object) -> bpy.types.Object:
    """Returns the object that places a model: its armature, if it is skinned."""
    return deforming_armature(obj) or obj


def _find_carrier(context: Any) -> Any:
    """Returns the armature to attach to: the active object's, else a selected one's, else the scene's only one."""
    chosen = [obj for obj in (context.active_object, *context.selected_objects) if obj]
    found = next(filter(None, map(armature_of, chosen)), None)
    armatures = [obj for obj in context.view_layer.objects if obj and obj.type == "ARMATURE"] if found is None else []
    return armatures[0] if len(armatures) == 1 else found


def _find_models(context: Any, carrier: bpy.types.Object) -> list[bpy.types.Object]:
    shown = (obj for obj in context.selected_objects if obj.type in (*SURFACE_TYPES, "ARMATURE") and not lod_of(obj))
    models = dict.fromkeys(map(_model_of, shown))
    return [model for model in models if model != carrier and model.parent not in models.keys() - {carrier}]


def _list_bones(_operator: Any, context: Any, _typed: str) -> list[str]:
    carrier = _find_carrier(context)
    return [one.name for one in (*empties_on_bones(carrier), *carrier.data.bones)] if carrier else []


class AttachToBone(bpy.types.Operator):
    """Show the selected meshes on a bone of the active character, as the engine attaches them"""

    bl_idname = "object.ovmesh_attach_to_bone"
    bl_label = "Attach to Bone"
    bl_options = {"REGISTER", "UNDO"}

    bone: bpy.props.StringProperty(
        name="Bone",
        description="The bone, or the Empty on a bone, that carries the mesh. By default the active one",
        search=_list_bones,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        carrier = _find_carrier(context)
        cls.poll_message_set("Select the mesh, and then the character or its armature")
        return context.mode in ("OBJECT", "POSE") and bool(carrier and _find_models(context, carrier))

    def _chosen_bone(self, context: Any) -> str:
        carrier, active = _find_carrier(context), context.active_object
        usual = active if active in empties_on_bones(carrier) else carrier.data.bones.active
        return self.bone or (usual.name if usual else "")

    def invoke(self, context: Any, _event: Any) -> Any:
        self.bone = self._chosen_bone(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Attach")

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.prop(self, "bone", text="", icon="BONE_DATA", placeholder="Choose a bone")

    def execute(self, context: Any) -> set[Any]:
        from ..common.attachments import attach_to_bone

        carrier, bone = _find_carrier(context), self._chosen_bone(context)
        context.view_layer.update()
        try:
            for model in _find_models(context, carrier):
                attach_to_bone(model, carrier, bone)
        except OvmeshError as error:
            self.report({"ERROR"}, str(error) if bone else "Choose a bone")
            return {"CANCELLED"}
        return {"FINISHED"}


class DetachFromBone(bpy.types.Operator):
    """Take the selected meshes off the bones that they are attached to"""

    bl_idname = "object.ovmesh_detach_from_bone"
    bl_label = "Detach"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return any(map(attached_model_of, context.selected_objects))

    def execute(self, context: Any) -> set[Any]:
        for model in set(filter(None, map(attached_model_of, context.selected_objects))):
            model.constraints.remove(attachment_of(model))
        return {"FINISHED"}


class AttachmentPanel(SidebarPanel):
    bl_idname = "VIEW3D_PT_ovmesh_attachment"
    bl_label = "Attachment"
    bl_order = 3

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return bool(bpy.data.armatures)

    def draw(self, context: Any) -> None:
        model = context.active_object and attached_model_of(context.active_object)
        if model and (constraint := attachment_of(model)).target:
            self.layout.label(text=constraint.subtarget or constraint.target.name, icon="BONE_DATA", translate=False)
        row = self.layout.row(align=True)
        row.operator(AttachToBone.bl_idname)
        row.operator(DetachFromBone.bl_idname)


def _draw_in_parent_menu(menu: Any, _context: Any) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(AttachToBone.bl_idname, text="Attach to Bone (Ogre)...")
    menu.layout.operator(DetachFromBone.bl_idname, text="Detach from Bone (Ogre)")


CALLBACKS = ((bpy.types.VIEW3D_MT_object_parent, _draw_in_parent_menu),)
