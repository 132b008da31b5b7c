"""Uneven scale, where Ogre and Blender differ.

Ogre stretches the skin along the model's axes, and moves child bones along the bone's own. Blender does both along the
bone's rest axes. So a stretched bone rests along the model's axes in Blender, and its children get keys that make up
the difference.
"""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from ..model.animation import BoneTrack, Clip
from ..model.budgets import require_within
from ..model.skeleton import Skeleton
from ..model.vertices import Array
from . import quaternions
from .bones import Transforms, nonzero, size_of_rig
from .keyframes import choose_keyframes, end_with_clip, interpolate, resample, sort_by_time, still_track

SCALE_TOLERANCE = 1e-3
PLACE_TOLERANCE = 1e-4
STEPS_BETWEEN_KEYS = 16
MAX_STEPS = 50_000_000
STEPS_PER_TRACK = 500  # Even a short track takes time.


def is_uneven(scales: Array) -> bool:
    """Tells whether any row scales its axes differently."""
    return bool((scales != 1).any() and np.abs(scales[:, 1:] - scales[:, :1]).max(initial=0) > SCALE_TOLERANCE)


def stretched_bones(skeleton: Skeleton, clips: Iterable[Clip]) -> set[int]:
    """Returns the bones that a clip scales unevenly, and all below them."""
    found = {track.bone for clip in clips for track in clip.tracks if is_uneven(track.scales)}
    for handle in skeleton.parents_first() if found else ():
        if skeleton.bones[handle].parent in found:
            found.add(handle)
    return found


def as_blender_plays(skeleton: Skeleton, bind: Transforms, clip: Clip) -> Clip:
    """Returns the clip with the keys that Blender needs to show it as its engine does."""
    if skeleton.scales_by_matrix:
        # Ogre-Next stretches as Blender does, but blends a track that ends early back to its first key.
        return Clip(clip.name, clip.length, [end_with_clip(track, clip.length, wraps=True) for track in clip.tracks])
    stretched = stretched_bones(skeleton, [clip])
    tracks = {track.bone: track for track in clip.tracks if len(track.times)}
    moved, steps = dict(tracks), 0
    for handle, bone in enumerate(skeleton.bones):
        if bone.parent is None or bone.parent not in stretched:
            continue
        above = [tracks[ancestor] for ancestor in _ancestors(skeleton, handle) if ancestor in tracks]
        own = tracks.get(handle) or still_track(handle, np.zeros(1))
        keys = np.unique(np.concatenate([own.times, *(track.times for track in above)]))
        steps += len(above) * (len(keys) * STEPS_BETWEEN_KEYS + STEPS_PER_TRACK)
        require_within(MAX_STEPS, steps, f"or more steps are needed to follow the uneven scales of {clip.name!r}")
        times = np.interp(
            np.arange((len(keys) - 1) * STEPS_BETWEEN_KEYS + 1) / STEPS_BETWEEN_KEYS, np.arange(len(keys)), keys
        )
        scales = (interpolate(t.times, t.scales, times) for t in map(sort_by_time, above))
        dense, stretch = resample(own, times), nonzero(reduce(np.multiply, scales))
        axes, scale = quaternions.to_matrices(bind.rotations[bone.parent]), nonzero(bind.scales[bone.parent])
        offsets = ((bone.position + dense.translations) * scale * stretch) @ axes.T / stretch
        translations = offsets @ axes / scale - bone.position
        tolerance = PLACE_TOLERANCE * size_of_rig(bind) / np.abs(scale)
        if (np.abs(translations - dense.translations) > tolerance).any():
            kept = np.isin(times, own.times)
            kept[
                choose_keyframes(times, np.hstack([translations / tolerance, dense.rotations / PLACE_TOLERANCE]), 1)
            ] = True
            moved[handle] = BoneTrack(
                handle, times[kept], translations[kept], dense.rotations[kept], dense.scales[kept]
            )
    return Clip(clip.name, clip.length, list(moved.values()))


def _ancestors(skeleton: Skeleton, handle: int) -> list[int]:
    found = [handle]
    while (parent := skeleton.bones[found[-1]].parent) is not None:
        found.append(parent)
    return found[1:]
