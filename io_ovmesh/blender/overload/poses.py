"""Samples what a rig's clips do to its skin, with constraints, drivers and NLA tracks applied."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...model.budgets import require_within
from ...model.vertices import Array
from .. import access, arrays
from ..exporting.playing import REST, Player
from ..exporting.sampling import MOST_FRAMES, SHORTEN
from ..exporting.takes import Take, gather_takes
from ..state import frames_per_second

LOWEST_RATE = 48
MOST_BONE_SAMPLES = 2_000_000


@dataclass
class SampledClip:
    name: str
    deformations: Array
    """(samples, bones, 4, 4), in the armature's space and the order of its bones."""
    action: bpy.types.Action | None
    is_timeline: bool


def samples_per_second() -> float:
    """A multiple of the frame rate, so that every frame is among the samples."""
    return frames_per_second() * math.ceil(LOWEST_RATE / frames_per_second() - 0.01)


def sampled_clips(armature: bpy.types.Object, choice: str) -> list[SampledClip]:
    takes = gather_takes([armature], choice)
    counts = [(take.end - take.start) * samples_per_second() / frames_per_second() for take in takes]
    require_within(MOST_FRAMES, sum(counts), f"samples are needed of the clips of {armature.name!r}", SHORTEN)
    most = max(counts, default=0) * len(access.armature_data(armature).bones)
    require_within(MOST_BONE_SAMPLES, most, f"samples of bones are needed for one clip of {armature.name!r}", SHORTEN)
    player = Player([armature])
    try:
        return [
            SampledClip(
                take.name, _deformations(armature, take, player), take.playing[armature].action, choice == "TIMELINE"
            )
            for take in takes
        ]
    finally:
        player.restore()


def _deformations(armature: bpy.types.Object, take: Take, player: Player) -> Array:
    bones, playback = access.armature_data(armature).bones, take.playing[armature]
    order = [access.pose_of(armature).bones.find(bone.name) for bone in bones]
    moves_object = playback.action is None or any(curve.data_path in REST for curve in playback.curves)
    undo = np.linalg.inv(np.array(armature.matrix_world))
    step = frames_per_second() / samples_per_second()
    # The last sample is the clip's end, also where that lies between two steps.
    frames = np.append(take.start + step * np.arange(max(round((take.end - take.start) / step), 1)), take.end)
    poses = []
    with player.playing(take, [armature]) as shop:
        for frame in frames.tolist():
            evaluated: Any = armature.evaluated_get(shop.evaluate(frame))
            pose = arrays.matrices_of(evaluated.pose.bones, "matrix")[order]
            poses.append(undo @ np.array(evaluated.matrix_world) @ pose if moves_object else pose)
    return np.asarray(np.array(poses) @ np.linalg.inv(arrays.matrices_of(bones, "matrix_local")))
