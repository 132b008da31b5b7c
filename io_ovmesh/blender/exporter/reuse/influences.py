"""Tells how much of the world a constraint, driver or modifier can see. Any that is not known here sees all of it."""

from enum import IntEnum
from typing import Any

import bpy

AIMING = ("IK", "DAMPED_TRACK", "TRACK_TO", "LOCKED_TRACK", "STRETCH_TO")
WITHOUT_LOCATION = ("COPY_ROTATION", "COPY_SCALE", "LIMIT_ROTATION", "LIMIT_SCALE", "MAINTAIN_VOLUME")
COPYING = ("COPY_LOCATION", "COPY_TRANSFORMS")
MAPPING = ("LIMIT_LOCATION", "TRANSFORM", "ACTION")
RIG_SPACES = {"LOCAL", "POSE", "LOCAL_WITH_PARENT", "LOCAL_OWNER_ORIENT"}


class Reach(IntEnum):
    OWN_SPACE = 0
    """It acts the same if all objects are moved, turned and scaled alike."""
    AXES = 1
    """It acts the same if all objects are moved alike."""
    WORLD = 2


def reach_of(struct: Any) -> Reach:
    if isinstance(struct, bpy.types.Constraint):
        return Reach.AXES if _ignores_origin(struct) else Reach.WORLD
    if isinstance(struct, bpy.types.DriverVariable):
        return Reach.WORLD if any(_reads_place(struct.type, target) for target in struct.targets) else Reach.AXES
    if isinstance(struct, bpy.types.Modifier):
        return Reach.WORLD if getattr(struct, "texture_coords", "") == "GLOBAL" else Reach.OWN_SPACE
    return Reach.WORLD if isinstance(struct, bpy.types.NodeTree) else Reach.OWN_SPACE


def _ignores_origin(constraint: Any) -> bool:
    kind, target = constraint.type, getattr(constraint, "target", None)
    if kind in WITHOUT_LOCATION:
        return True
    spaces = {constraint.owner_space, constraint.target_space} if target else {constraint.owner_space}
    if spaces == {"WORLD"}:
        if kind == "COPY_LOCATION":
            return not (constraint.use_offset or constraint.invert_x or constraint.invert_y or constraint.invert_z)
        return kind in AIMING or (kind == "COPY_TRANSFORMS" and constraint.mix_mode == "REPLACE")
    is_between_bones = constraint.path_from_id().startswith("pose.") and (not target or _is_bone(constraint))
    return kind in (*COPYING, *MAPPING) and spaces <= RIG_SPACES and is_between_bones


def _is_bone(constraint: Any) -> bool:
    pose = constraint.target.pose
    return bool(pose and constraint.subtarget in pose.bones)


def _reads_place(kind: str, target: Any) -> bool:
    if kind == "SINGLE_PROP":
        return False  # Its value is compared.
    if kind == "ROTATION_DIFF" or (kind == "TRANSFORMS" and not target.transform_type.startswith("LOC")):
        return False
    is_bone = getattr(target.id, "pose", None) and target.bone_target in target.id.pose.bones
    return kind != "TRANSFORMS" or target.transform_space == "WORLD_SPACE" or not is_bone
