"""Samples what a rig's bones do to its skin, with constraints, drivers and NLA tracks applied."""

from typing import Any

import bpy
import numpy as np

from ....model.vertices import Array
from ...common import access, arrays
from ...common.clip_sources import ClipSource
from ...common.temp_scene import TempScene
from .playback import REST


def moves_object(armature: bpy.types.Object, clip_source: ClipSource) -> bool:
    playback = clip_source.playing[armature]
    return playback.action is None or any(curve.data_path in REST for curve in playback.curves)


def sample_deformations(
    armature: bpy.types.Object, clip_source: ClipSource, frames: Array, temp: TempScene, resting: Array | None = None
) -> Array:
    """Returns (frames, bones, 4, 4) in the armature's space and the order of its bones, while `take` plays in `shop`.

    The object's own motion counts from the world matrix `resting`; by default from the present one.
    """
    bones, pose_bones = access.armature_data(armature).bones, access.pose_of(armature).bones
    to_rest = np.linalg.inv(np.array(armature.matrix_world) if resting is None else resting)
    poses, worlds, moves = np.empty((len(frames), len(bones) * 16), np.float32), [], moves_object(armature, clip_source)
    for frame, row in zip(frames.tolist(), poses, strict=True):
        evaluated: Any = armature.evaluated_get(temp.evaluate(frame))
        evaluated.pose.bones.foreach_get("matrix", row)
        worlds.append(np.array(evaluated.matrix_world) if moves else None)
    order = [pose_bones.find(bone.name) for bone in bones]
    matrices = poses.reshape(len(frames), -1, 4, 4).transpose(0, 1, 3, 2)[:, order].astype(np.float64)
    if moves:
        matrices = (to_rest @ np.array(worlds))[:, None] @ matrices
    return np.asarray(matrices @ np.linalg.inv(arrays.matrices_of(bones, "matrix_local")))
