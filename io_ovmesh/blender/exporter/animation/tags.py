"""Empties on bones, such as `tag_lefthand`, as bones that a game can attach things to."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from ....geometry import quaternions
from ....geometry.axes import Space
from ....geometry.bones import Transforms, below
from ....geometry.placement import is_flat, nearest_rotation
from ....model.choices import Axes, Bones
from ....model.options import ExportOptions
from ....model.report import Report
from ....model.skeleton import Bone
from ...common import access
from ...common.dependencies import Dependencies, is_animated
from ...common.names import name_in_file
from ...common.properties import settings_of
from ...common.rig import UNMOVED, Rig, imported_skeleton
from ...common.selection import empties_on_bones, parent_bone_of
from ...common.state import override_attributes
from ...common.temp_scene import temp_scene
from .playback import at_rest


class Tag(NamedTuple):
    bone: Bone
    handle: int | None
    """The one that an earlier export gave it."""


def find_tags(rig: Rig, options: ExportOptions, report: Report) -> list[Tag]:
    """Returns a bone for each Empty on a bone of the rig, less those that steer its bones or have a bone's name."""
    taken = {rig.skeleton.bones[handle].name for handle in rig.handles.values()}
    controls = set() if options.bones == Bones.ALL else _find_controls(rig.object)
    on_exported = (obj for obj in empties_on_bones(rig.object) if parent_bone_of(obj) in rig.handles)
    if not (empties := [obj for obj in on_exported if obj not in controls and name_in_file(obj) not in taken]):
        return []
    for empty in filter(is_animated, empties):
        report.warn("The animation of an Empty on a bone is not exported; use a bone in its place", empty.name)
    axes = settings_of(access.armature_data(rig.object)).axes if options.axes == Axes.AUTO else options.axes
    resting = override_attributes(rig.object.data, pose_position="REST")
    with at_rest(empties, Dependencies()), resting, temp_scene() as temp:
        copies = [temp.temp_copy(empty) for empty in empties]
        depsgraph = temp.evaluate()
        undo = np.linalg.pinv(np.array(rig.object.evaluated_get(depsgraph).matrix_world, np.float64))
        matrices = [undo @ np.array(copy.evaluated_get(depsgraph).matrix_world) for copy in copies]
    bones = []
    for empty, matrix in zip(empties, matrices, strict=True):
        placed, parent = rig.placement @ matrix, rig.handles[parent_bone_of(empty) or ""]
        linear = np.eye(3) if is_flat(placed) else placed[:3, :3] @ Space(axes).rotation.T
        turn = quaternions.from_matrices(nearest_rotation(linear))
        above = rig.bind.take(parent)
        bones.append(Bone(name_in_file(empty), parent, *below(above, Transforms(placed[:3, 3], turn, np.ones(3)))))
    return _with_handles(bones, rig)


def _find_controls(armature: bpy.types.Object) -> set[Any]:
    constraints = (constraint for bone in access.pose_of(armature).bones for constraint in bone.constraints)
    return {getattr(constraint, name, None) for constraint in constraints for name in ("target", "pole_target")}


def _with_handles(bones: list[Bone], rig: Rig) -> list[Tag]:
    """Gives each bone the handle of an earlier export, found by its name or, once renamed, by its place."""
    vacant = {handle: bone for handle, bone in enumerate(rig.skeleton.bones) if rig.bones[handle] is None}
    by_name, names = {bone.name: handle for handle, bone in vacant.items()}, {bone.name for bone in bones}
    stock, near = len(imported_skeleton(access.armature_data(rig.object)).bones), UNMOVED * rig.size
    unclaimed = {handle: bone for handle, bone in vacant.items() if handle >= stock and bone.name not in names}
    tags = []
    for bone in bones:
        in_place = (
            handle
            for handle, old in unclaimed.items()
            if old.parent == bone.parent and np.allclose(old.position, bone.position, atol=near)
        )
        handle = by_name.get(bone.name, next(in_place, None))
        unclaimed = {other: old for other, old in unclaimed.items() if other != handle}
        tags.append(Tag(bone, handle))
    return tags
