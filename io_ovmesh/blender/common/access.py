"""Typed ways to what Blender declares as optional, or as any kind of datablock, but always has here."""

from typing import Any, cast

import bpy


def scene() -> bpy.types.Scene:
    return cast("bpy.types.Scene", bpy.context.scene)


def view_layer() -> bpy.types.ViewLayer:
    return cast("bpy.types.ViewLayer", bpy.context.view_layer)


def window_manager() -> bpy.types.WindowManager:
    return cast("bpy.types.WindowManager", bpy.context.window_manager)


def mesh_of(obj: bpy.types.Object) -> bpy.types.Mesh:
    return cast("bpy.types.Mesh", obj.data)


def armature_data(obj: bpy.types.Object) -> bpy.types.Armature:
    return cast("bpy.types.Armature", obj.data)


def pose_of(obj: bpy.types.Object) -> bpy.types.Pose:
    return cast("bpy.types.Pose", obj.pose)


def keys_of(obj: bpy.types.Object) -> Any:
    """Returns the shape keys of a mesh object, or None."""
    return mesh_of(obj).shape_keys if obj.type == "MESH" else None
