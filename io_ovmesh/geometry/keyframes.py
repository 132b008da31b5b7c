"""Keyframes as Ogre plays them: linear, with normalised linear interpolation of rotations."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import PureWindowsPath

import numpy as np

from ..model.animation import BoneTrack, Clip, PoseKey, PoseTrack, VertexClip
from ..model.skeleton import Skeleton
from ..model.vertices import Array
from . import quaternions
from .vectors import NO_LENGTH, lengths


def interpolate(key_times: Array, values: Array, times: Array) -> Array:
    """Rows of `values` at other times; the first and last keys hold."""
    return np.column_stack([np.interp(times, key_times, column) for column in values.T]).reshape(len(times), -1)


def sort_by_time(track: BoneTrack) -> BoneTrack:
    ordered = (track.times[1:] >= track.times[:-1]).all()
    return track if ordered else _keys_of(track, np.argsort(track.times, kind="stable"))


def _keys_of(track: BoneTrack, keys: Array) -> BoneTrack:
    return BoneTrack(track.bone, track.times[keys], track.translations[keys], track.rotations[keys], track.scales[keys])


def end_with_clip(track: BoneTrack, length: float, wraps: bool = False) -> BoneTrack:
    """Gives a track that ends early a key at the clip's end: its last or, if it `wraps`, one towards its first."""
    if len(track.times) < 2 or track.times.max() >= length * (1 - 1e-5):
        return track
    track = sort_by_time(track)
    longer = _keys_of(track, np.append(np.arange(len(track.times)), 0 if wraps else -1))
    longer.times[-1] = length + (max(track.times[0], 0) if wraps else 0)
    return resample(longer, np.append(track.times, length)) if longer.times[-1] > length else longer


def still_track(bone: int, times: Array) -> BoneTrack:
    count = len(times)
    return BoneTrack(bone, times, np.zeros((count, 3)), np.tile(quaternions.IDENTITY, (count, 1)), np.ones((count, 3)))


def resample(track: BoneTrack, times: Array) -> BoneTrack:
    """Returns the track with keys at other times."""
    if not len(track.times):
        return still_track(track.bone, times)
    track = sort_by_time(track)
    rotations = interpolate(track.times, quaternions.without_flips(track.rotations), times)
    translations, scales = (interpolate(track.times, values, times) for values in (track.translations, track.scales))
    return BoneTrack(track.bone, times, translations, quaternions.normalise(rotations), scales)


def gaps(first: BoneTrack, second: BoneTrack, size: float) -> Array:
    """Returns how far two tracks of the same times lie apart at each key, in radians or as a share of `size`."""
    return np.maximum.reduce(
        [
            lengths(first.translations - second.translations) / size,
            quaternions.angles_between(first.rotations, second.rotations),
            lengths(first.scales - second.scales),
        ]
    )


def play_alike(first: BoneTrack, second: BoneTrack, size: float, tolerance: float) -> bool:
    """Tells whether tracks agree from time 0 on. Exporters write earlier keys, which the engine never reaches."""
    times = np.union1d(first.times, second.times).clip(0)
    return not len(times) or bool(gaps(resample(first, times), resample(second, times), size).max() <= tolerance)


def choose_keyframes(times: Array, values: Array, tolerances: Array | float, rotation: slice | None = None) -> Array:
    """Chooses the keys that give every other within the tolerances. `rotation` marks a quaternion."""
    kept = np.zeros(len(times), bool)
    kept[[0, -1]] = True
    # With a row for each component, numpy's loops run along the keys.
    rows, weights = np.ascontiguousarray(values.T, np.float64), np.ones(values.shape[1]) / np.square(tolerances)
    while True:
        keys = np.flatnonzero(kept)
        counts, ends = np.diff(keys, append=len(times)), np.append(keys[1:], keys[-1])
        before, after = rows.take(keys, axis=1), rows.take(ends, axis=1)
        spans = np.maximum(times[ends] - times[keys], 1e-12)
        guesses = (after - before).repeat(counts, axis=1)
        guesses *= (times - times[keys].repeat(counts)) / spans.repeat(counts)
        guesses += before.repeat(counts, axis=1)
        if rotation is not None:
            guesses[rotation] /= np.sqrt(np.square(guesses[rotation]).sum(axis=0)).clip(NO_LENGTH)
        guesses -= rows
        errors = np.fmax(np.sqrt(weights @ np.square(guesses, out=guesses)), 0)
        if rotation is not None:
            # The engine turns the short way, so kept keys must lie within half a turn of each other.
            errors += 2 * ((before[rotation] * after[rotation]).sum(axis=0) < 0.1).repeat(counts)
        errors[keys] = 0
        worst = (errors > 1) & (errors == np.maximum.reduceat(errors, keys).repeat(counts))
        if not worst.any():
            return keys
        kept |= worst


def reduce_keyframes(track: BoneTrack, size: float, tolerance: float) -> BoneTrack:
    track = replace(track, rotations=quaternions.without_flips(track.rotations))
    values = np.hstack([track.translations, track.rotations, track.scales])
    tolerances = tolerance * np.repeat([size, 0.5, 1], [3, 4, 3])
    return _keys_of(track, choose_keyframes(track.times, values, tolerances, slice(3, 7)))


def without_base_keys(clips: list[Clip]) -> list[Clip]:
    """Returns the clips with each base key applied, as Ogre does before it plays them."""
    by_name = {clip.name: clip for clip in clips}
    result = []
    for clip in clips:
        base = clip.base_key and by_name.get(clip.base_key.clip or clip.name)
        if clip.base_key and base:
            time = np.array([clip.base_key.time])
            moved = {track.bone for track in clip.tracks}
            origins = {track.bone: resample(track, time) for track in base.tracks if track.bone in moved}
            tracks = [_relative_to(track, origins.get(track.bone)) for track in clip.tracks]
            result.append(Clip(clip.name, clip.length, tracks))
        else:
            result.append(replace(clip, base_key=None) if clip.base_key else clip)
    return result


def _relative_to(track: BoneTrack, origin: BoneTrack | None) -> BoneTrack:
    if origin is None:
        return track
    rotations = quaternions.multiply(quaternions.inverse(origin.rotations), track.rotations)
    scales = track.scales / np.where(origin.scales == 0, 1, origin.scales)
    return BoneTrack(track.bone, track.times, track.translations - origin.translations, rotations, scales)


def influence_curves(track: PoseTrack) -> tuple[Array, dict[int, Array]]:
    """Returns the times of a pose track's keys, in order, and each pose's influence at them."""
    keys = sorted(track.keys, key=lambda key: key.time)
    curves: dict[int, Array] = {}
    for place, key in enumerate(keys):
        for pose, influence in key.influences:
            curves.setdefault(pose, np.zeros(len(keys)))[place] = influence
    return np.array([key.time for key in keys]), curves


def without_pose_base_keys(clips: list[VertexClip]) -> list[VertexClip]:
    """Applies the base keys of pose animation, as Ogre does before it plays them."""
    by_name = {clip.name: clip for clip in clips}

    @cache
    def curves_of(base: VertexClip) -> dict[int, tuple[Array, Array]]:
        found = (influence_curves(track) for track in base.tracks if isinstance(track, PoseTrack))
        return {pose: (times, curve) for times, curves in found for pose, curve in curves.items()}

    result = []
    for clip in clips:
        origins: dict[int, float] = {}
        if clip.base_key and (base := by_name.get(clip.base_key.clip or clip.name)):
            used = {p for t in clip.tracks if isinstance(t, PoseTrack) for k in t.keys for p, _ in k.influences}
            curves = curves_of(base)
            origins = {pose: float(np.interp(clip.base_key.time, *curves[pose])) for pose in used if pose in curves}
        tracks = [
            PoseTrack(
                t.target, [PoseKey(k.time, [(p, w - origins.get(p, 0)) for p, w in k.influences]) for k in t.keys]
            )
            if isinstance(t, PoseTrack)
            else t
            for t in clip.tracks
        ]
        result.append(VertexClip(clip.name, clip.length, tracks))
    return result


def playable_clips(skeleton: Skeleton, linked: Mapping[str, Skeleton]) -> list[Clip]:
    """Returns the clips that Ogre plays on this skeleton: its own, then those of `linked` files."""
    clips = {clip.name: clip for clip in without_base_keys(skeleton.clips)}
    unvisited = dict(linked)  # Each file is taken once, however many links lead to it.
    waiting = [(link.skeleton, link.scale, len(skeleton.bones)) for link in reversed(skeleton.links)]
    while waiting:
        reference, scale, bone_count = waiting.pop()
        if source := unvisited.pop(PureWindowsPath(reference).name, None):
            for clip in without_base_keys(source.clips):
                tracks = [
                    replace(t, translations=t.translations * scale, scales=1 + (t.scales - 1) * scale)
                    for t in clip.tracks
                    if t.bone < bone_count
                ]
                clips.setdefault(clip.name, replace(clip, tracks=tracks))
            bone_count = min(bone_count, len(source.bones))
            waiting += [(link.skeleton, scale * link.scale, bone_count) for link in reversed(source.links)]
    return list(clips.values())
