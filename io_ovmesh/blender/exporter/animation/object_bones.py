"""Gives a bone to each mesh that moves or hides as a whole, where the file has no node for that."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ....geometry.axes import transform
from ....geometry.bones import Transforms, below, bind_pose, local_bind_pose
from ....geometry.keyframes import reduce_keyframes
from ....geometry.playing import bones_of_deformations, play_bones, relative_keys, with_visibility
from ....geometry.sampling import largest_key_errors, sample_adaptively
from ....geometry.vectors import lengths
from ....model.animation import BoneTrack
from ....model.skeleton import MAX_BONES, Bone
from ....model.vertices import Array
from ...common.clip_sources import ClipSource, first_frames
from ...common.dependencies import is_animated
from ...common.selection import deforming_armature
from .probe import Observation, Probe
from .skeleton import FileSkeleton

Loose = dict[Observation, list[int]]
"""For each clip, the instances that it moves otherwise than their bones do."""


def find_loose(
    probe: Probe, observations: Sequence[Observation], carried: Callable[[Observation, int], Array]
) -> Loose:
    """Finds instances that move otherwise than the (moments, 4, 4) deformations that `carried` gives."""

    def is_loose(seen: Observation, number: int) -> bool:
        if deforming_armature(probe.instances[number].owner):
            return False
        for moment, deformation in zip(seen.moments, carried(seen, number), strict=True):
            if number not in moment or not moment[number].visible:
                return True
            apart = transform(moment[number].matrix - deformation @ probe.matrices[number], probe.rest_points[number])
            if lengths(apart).max() > probe.limit:
                return True
        return False

    found = {seen: [number for number in seen.numbers if is_loose(seen, number)] for seen in observations}
    return {seen: numbers for seen, numbers in found.items() if numbers}


def group_by_motion(probe: Probe, loose: Loose) -> list[list[int]]:
    """Returns the instances that can share a bone: the same animation moves them, and alike."""
    groups: dict[Hashable, list[int]] = {}
    for number in sorted({number for numbers in loose.values() for number in numbers}):
        blocks = probe.player.dependencies.of(probe.instances[number].owner)
        key: list[Hashable] = [frozenset(b for b in blocks if is_animated(b) or getattr(b, "constraints", None))]
        undo = np.linalg.pinv(probe.matrices[number])
        for shown in (moment.get(number) for seen in loose for moment in seen.moments):
            moved = shown and (shown.matrix @ undo / (1, 1, 1, probe.size)).round(4) + 0.0
            key.append(shown and (shown.visible, np.asarray(moved).tobytes()))
        groups.setdefault(tuple(key), []).append(number)
    return list(groups.values())


def measure_deformations(probe: Probe, measure: Any, numbers: Sequence[int], frames: Array) -> tuple[Array, Array]:
    """Returns how each instance has moved from rest, as (instances, frames, 4, 4), and whether it is visible."""
    matrices = np.full((len(numbers), len(frames), 4, 4), np.nan)
    visible = np.zeros(matrices.shape[:2], bool)
    for place, moment in enumerate(measure(frames)):
        for row, shown in enumerate(map(moment.get, numbers)):
            if shown:
                matrices[row, place], visible[row, place] = shown.matrix, shown.visible
    deformations = matrices @ np.linalg.pinv([probe.matrices[number] for number in numbers])[:, None]
    return hold_where_unknown(deformations), visible


def hold_where_unknown(matrices: Array) -> Array:
    """Replaces each NaN matrix of (n, frames, 4, 4) by the one before it, else the one after it, else the identity."""
    known = np.isfinite(matrices).all(axis=(2, 3))
    places = np.maximum.accumulate(np.where(known, np.arange(known.shape[1]), known.argmax(axis=1)[:, None]), axis=1)
    held = np.take_along_axis(matrices, places[..., None, None], axis=1)
    return np.where(np.isfinite(held), held, np.eye(4))


def add_object_bones(bones: FileSkeleton, probe: Probe, observations: Sequence[Observation]) -> None:
    """Adds the bones and their tracks. What finds no room in the skeleton is left to poses."""

    def carried(seen: Observation, number: int) -> Array:
        carrier = bones.carrier_of(probe.instances[number].owner)
        return (
            np.tile(np.eye(4), (len(seen.frames), 1, 1))
            if carrier is None
            else bones.play(seen.source, seen.times)[carrier]
        )

    loose = find_loose(probe, observations, carried)
    leaders: dict[int, int] = {}
    # One handle stays free for the vertices that do not move.
    for group in group_by_motion(probe, loose)[: max(MAX_BONES - 1 - len(bones.skeleton.bones), 0)]:
        first = probe.instances[group[0]]
        bone = Bone(first.name, bones.carrier_of(first.owner), probe.matrices[group[0]][:3, 3])
        if bone.parent is not None:
            above = Transforms(*(table[bone.parent] for table in bind_pose(bones.skeleton)))
            bone.position, bone.rotation, bone.scale = below(
                above, Transforms(bone.position, bone.rotation, bone.scale)
            )
        leaders[group[0]] = handle = bones.add_bone(bone)
        bones.object_bones |= {(probe.instances[n].owner, probe.instances[n].path): handle for n in group}
    for seen, numbers in loose.items():
        if handles := {number: leaders[number] for number in numbers if number in leaders}:
            bones.add_tracks(seen.source, _sample_tracks(bones, probe, seen.source, handles))


def _sample_tracks(bones: FileSkeleton, probe: Probe, source: ClipSource, handles: dict[int, int]) -> list[BoneTrack]:
    """Samples a track for each instance, on its bone in `handles`."""
    skeleton, rows = bones.skeleton, list(handles.values())
    bind, rest = (Transforms(*(t[rows] for t in pose(skeleton))) for pose in (bind_pose, local_bind_pose))
    children = [row for row, handle in enumerate(rows) if skeleton.bones[handle].parent is not None]
    parents = np.array([skeleton.bones[rows[row]].parent for row in children], np.intp)
    # A slight turn moves what lies far from its origin a long way.
    reach = max(lengths(transform(probe.matrices[n][:3, :3], probe.rest_points[n])).max() for n in handles)
    size = max(probe.size, reach)
    tolerance = probe.tolerance * probe.size / size
    visibility: list[Array] = []

    def measure_keys(measure: Any, frames: Array) -> Array:
        order = np.argsort(frames)
        deformations, visible = measure_deformations(probe, measure, list(handles), frames[order])
        visibility.append(visible)
        local = bones_of_deformations(deformations, bind)
        if children:
            played = play_bones(skeleton, bones.tracks_of(source), source.times_of(frames[order]))
            above = Transforms(*(table[parents] for table in played))
            for table, values in zip(local, below(above, Transforms(*(t[children] for t in local))), strict=True):
                table[children] = values
        keys = np.dstack([relative_keys(local, rest), visible])
        return keys.transpose(1, 0, 2)[np.argsort(order)]

    def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
        off = largest_key_errors(before[..., :10], after[..., :10], share, measured[..., :10], size) > tolerance
        return np.asarray((off & (measured[..., 10] > 0)).any(axis=1))

    whole = first_frames(source)
    with probe.measuring(source, list(handles), with_points=False) as measure:
        frames, keys = sample_adaptively(whole, partial(measure_keys, measure), strays, probe.player.is_simulated)
    tracks = (
        BoneTrack(handle, source.times_of(frames), own[:, :3], own[:, 3:7], own[:, 7:10])
        for handle, own in zip(rows, keys.transpose(1, 0, 2), strict=True)
    )
    return [
        with_visibility(reduce_keyframes(track, size, tolerance), source.times_of(whole), visible)
        for track, visible in zip(tracks, visibility[0], strict=True)
    ]
