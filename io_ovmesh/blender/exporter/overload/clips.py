"""Samples the clips of a rig at the steady rate that Overload's models have."""

import math
from dataclasses import dataclass

import bpy
import numpy as np

from ....model.budgets import require_within
from ....model.choices import Clips
from ....model.vertices import Array
from ...common import access
from ...common.clip_sources import MAX_FRAMES, SHORTEN, ClipSource, gather_clip_sources
from ...common.state import frames_per_second
from ..animation.playback import ClipPlayer
from ..animation.pose_sampler import sample_deformations

LOWEST_RATE = 48
MAX_BONE_SAMPLES = 2_000_000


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


def sample_clips(armature: bpy.types.Object, choice: Clips) -> list[SampledClip]:
    clip_sources = gather_clip_sources([armature], choice)
    counts = [
        (clip_source.end - clip_source.start) * samples_per_second() / frames_per_second()
        for clip_source in clip_sources
    ]
    require_within(MAX_FRAMES, sum(counts), f"samples are needed of the clips of {armature.name!r}", SHORTEN)
    most = max(counts, default=0) * len(access.armature_data(armature).bones)
    require_within(MAX_BONE_SAMPLES, most, f"samples of bones are needed for one clip of {armature.name!r}", SHORTEN)
    player = ClipPlayer([armature])
    try:
        return [
            SampledClip(
                clip_source.name,
                _sample_clip(armature, clip_source, player),
                clip_source.playing[armature].action,
                choice == Clips.TIMELINE,
            )
            for clip_source in clip_sources
        ]
    finally:
        player.restore()


def _sample_clip(armature: bpy.types.Object, clip_source: ClipSource, player: ClipPlayer) -> Array:
    step = frames_per_second() / samples_per_second()
    # The last sample is the clip's end, also where that lies between two steps.
    frames = np.append(
        clip_source.start + step * np.arange(max(round((clip_source.end - clip_source.start) / step), 1)),
        clip_source.end,
    )
    with player.playing(clip_source, [armature]) as temp:
        return sample_deformations(armature, clip_source, frames, temp)
