"""A copy of an armature at the origin that plays sampled clips with no constraints, for an exporter to take."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....geometry import quaternions
from ....geometry.placement import compose, decompose
from ....model.report import Report
from ....model.vertices import Array
from ...common import access, arrays
from ...common.actions import KEYED, ActionBuilder
from ...common.state import edit_in, frames_per_second
from ...common.temp_scene import TempScene
from .clips import SampledRig

SHEAR_TOLERANCE = 2e-3


def bake_armature(rig: SampledRig, weighted: set[str], temp: TempScene, report: Report) -> bpy.types.Object:
    """Copies an armature, with each clip as an NLA strip that has a sample at each frame."""
    data = access.armature_data(rig.armature).copy() if rig.armature else bpy.data.armatures.new("io_ovmesh rig")
    copy = temp.new_object("io_ovmesh rig", temp.adopt(data))
    data.animation_data_clear()
    data.pose_position = "POSE"
    data.transform(Matrix(rig.matrix.tolist()))
    if rig.object_bones:
        _add_bones(copy, rig.object_bones, rig.object_parent, temp)
    for bone in data.bones:
        bone.use_inherit_rotation, bone.inherit_scale, bone.use_local_location = True, "FULL", True
        bone.use_deform = bone.use_deform or bone.name in weighted
    temp.evaluate(0)
    rests = np.concatenate([arrays.matrices_of(data.bones, "matrix_local"), np.eye(4)[None]])
    parents = [data.bones.find(bone.parent.name) if bone.parent else -1 for bone in data.bones]
    columns = {name: column for column, name in enumerate(rig.bone_names)}
    for clip in rig.clips:
        moves = clip.deformations[:, [columns[bone.name] for bone in data.bones]]
        above = np.concatenate([moves, np.tile(np.eye(4), (len(moves), 1, 1, 1))], axis=1)[:, parents]
        bases = np.linalg.inv(rests[:-1]) @ np.linalg.pinv(above) @ moves @ rests[:-1]
        _add_clip(copy, clip.name, bases, weighted, temp, report)
    return copy


def _add_bones(rig: bpy.types.Object, rests: dict[str, Array], parent: str, temp: TempScene) -> None:
    temp.scene.view_layers[0].update()
    with edit_in(temp.scene, rig):
        bones = {name: access.armature_data(rig).edit_bones.new(name) for name in rests}
        for name, bone in bones.items():
            bone.tail = (0, 1, 0)
            bone.matrix = Matrix(rests[name].tolist())
            bone.parent = None if name == parent else bones.get(parent)


def _add_clip(
    rig: bpy.types.Object, name: str, bases: Array, weighted: set[str], temp: TempScene, report: Report
) -> None:
    keys = decompose(bases, np.ones(3))
    shears = np.abs(compose(keys) - bases).max(axis=(0, 2, 3))
    builder = ActionBuilder(name, 0, rig, "")
    temp.adopt(builder.action).frame_end = len(bases) - 1
    times = np.arange(len(bases)) / frames_per_second()
    tables = keys.positions, quaternions.without_flips(keys.rotations), keys.scales
    for number, bone in enumerate(access.armature_data(rig).bones):
        kind = "Overload's bones cannot shear, so these differ from Blender"
        report.warn(kind, f"{bone.name} in {name}", shears[number] > SHEAR_TOLERANCE and bone.name in weighted)
        for path, table in zip(KEYED, tables, strict=True):
            builder.add(access.pose_of(rig).bones[bone.name].path_from_id(path), times, table[:, number])
    builder.stash()
    data: Any = rig.animation_data
    track = data.nla_tracks[-1]
    track.mute, track.strips[0].name, track.strips[0].extrapolation = False, name, "NOTHING"
