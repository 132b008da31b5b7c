"""Gives a bone to each mesh that moves or hides as a whole, where the file has no node for that."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ....geometry.axes import transform
from ....geometry.bones import Transforms, below, bind_pose, local_bind_pose
from ....geometry.keyframes import reduce_keyframes
from ....geometry.playing import bones_of_deformations, play_bones, relative_keys, with_visibility
from ....geometry.sampling import largest_key_errors, refine_tracks
from ....geometry.scale_rules import play_clip
from ....geometry.vectors import lengths
from ....model.animation import BoneTrack, Clip
from ....model.report import Report
from ....model.skeleton import MAX_BONES, Bone
from ....model.vertices import Array
from ...common.clip_sources import ClipSource, first_frames
from ...common.dependencies import is_animated
from ...common.selection import deforming_armature
from .probe import FEWEST_MOMENTS, Observation, Probe, choose_moments
from .skeleton import FileSkeleton

STACKED = "Clips of different objects move these, and are right only one at a time; Clips on Timeline joins them"

Loose = dict[Observation, list[int]]
"""For each clip, the instances that it moves otherwise than their bones do."""


def find_loose(
    probe: Probe, observations: Sequence[Observation], bones: FileSkeleton, play: Callable[[Observation, int], Array]
) -> Loose:
    """Finds instances that move otherwise than their bones, whose (moments, 4, 4) deformations `play` gives."""

    def is_loose(seen: Observation, number: int) -> bool:
        if deforming_armature(owner := probe.instances[number].owner):
            return False
        carried = [np.eye(4)] * len(seen.frames) if (bone := bones.carrier_of(owner)) is None else play(seen, bone)
        for moment, deformation in zip(seen.moments, carried, strict=True):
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


def add_object_bones(bones: FileSkeleton, probe: Probe, observations: Sequence[Observation], report: Report) -> None:
    """Adds the bones and their tracks. What finds no room in the skeleton is left to poses.

    Where a parent's clips move an object that has its own too, each gets a bone, one below the other.
    """
    loose = find_loose(probe, observations, bones, lambda seen, bone: bones.play(seen.source, seen.times)[bone])
    # One handle stays free for the vertices that do not move.
    room = max(MAX_BONES - 1 - len(bones.skeleton.bones), 0)
    groups = group_by_motion(probe, loose)[:room]
    room -= len(groups)
    handles: dict[Observation, dict[int, int]] = {seen: {} for seen in loose}
    stacks: dict[tuple[Observation, ...], list[int]] = {}
    for group in groups:
        first, levels = probe.instances[group[0]], _sort_by_mover(probe, loose, group[0])
        if len(levels) > 1:
            stacks.setdefault(tuple(level[0] for level in levels.values()), []).append(group[0])
        if len(levels) - 1 > room:
            levels = {first.owner: [seen for level in levels.values() for seen in level]}
        room -= len(levels) - 1
        parent = bones.carrier_of(first.owner)
        for depth, (mover, level) in enumerate(levels.items(), 1):
            name = first.name if depth == len(levels) else f"{first.name}/{mover.name}"
            parent = _add_bone(bones, name, parent, probe.matrices[group[0]][:3, 3])
            for seen in level:
                handles[seen][group[0]] = parent
        leaf = len(bones.skeleton.bones) - 1
        bones.object_bones |= {(probe.instances[n].owner, probe.instances[n].path): leaf for n in group}
    for seen, by_number in handles.items():
        if by_number:
            bones.add_tracks(seen.source, _sample_tracks(bones, probe, seen.source, by_number))
    for stack, numbers in stacks.items():
        for number in _find_straying_together(bones, probe, [seen.source for seen in stack], numbers):
            report.warn(STACKED, probe.instances[number].name)


def _sort_by_mover(probe: Probe, loose: Loose, number: int) -> dict[Any, list[Observation]]:
    """Returns the clips that move an instance, by the nearest datablock that plays each; the farthest comes first."""
    instance, dependencies = probe.instances[number], probe.player.dependencies
    inner = (bpy.data.objects.get(instance.name) if instance.path else None) or instance.owner
    nearest_first = list(dependencies.of(inner) | dependencies.of(instance.owner))
    levels: dict[int, list[Observation]] = {}
    for seen in (seen for seen, numbers in loose.items() if number in numbers):
        depth = next((n for n, block in enumerate(nearest_first) if block in seen.source.playing), 0)
        levels.setdefault(0 if seen.source.is_timeline else depth, []).append(seen)
    return {nearest_first[depth]: levels[depth] for depth in sorted(levels, reverse=True)}


def _add_bone(bones: FileSkeleton, name: str, parent: int | None, position: Array) -> int:
    bone = Bone(name, parent, position)
    if parent is not None:
        own = Transforms(bone.position, bone.rotation, bone.scale)
        bone.position, bone.rotation, bone.scale = below(bind_pose(bones.skeleton).take(parent), own)
    return bones.add_bone(bone)


def _find_straying_together(
    bones: FileSkeleton, probe: Probe, sources: Sequence[ClipSource], numbers: Sequence[int]
) -> list[int]:
    """Returns the instances that Blender shows elsewhere than their bones do, while all of some clips play."""
    if any(source.is_timeline for source in sources):
        return []
    playing = {owner: playback for source in sources for owner, playback in source.playing.items()}
    both = ClipSource("", min(one.start for one in sources), max(one.end for one in sources), playing)
    frames = choose_moments(both, FEWEST_MOMENTS)
    tracks = [
        replace(track, times=both.times_of(source.start + track.times * source.frame_rate))
        for source in sources
        for track in bones.tracks_of(source)
    ]
    skeleton = bones.skeleton
    played = play_clip(skeleton, Clip("", both.length, tracks), both.times_of(frames), bool(skeleton.scales_by_matrix))
    with probe.measuring(both, numbers, with_points=False) as measure:
        deformations, visible = measure_deformations(probe, measure, numbers, frames)
    straying = []
    for number, own, shown in zip(numbers, deformations, visible, strict=True):
        apart = (own - played[bones.bone_of(probe.instances[number])])[shown] @ probe.matrices[number]
        if any(lengths(transform(one, probe.rest_points[number])).max() > len(sources) * probe.limit for one in apart):
            straying.append(number)
    return straying


def _sample_tracks(bones: FileSkeleton, probe: Probe, source: ClipSource, handles: dict[int, int]) -> list[BoneTrack]:
    """Samples a track for each instance, on its bone in `handles`."""
    skeleton, rows = bones.skeleton, list(handles.values())
    bind, rest = bind_pose(skeleton).take(rows), local_bind_pose(skeleton).take(rows)
    children = [row for row, handle in enumerate(rows) if skeleton.bones[handle].parent is not None]
    parents = np.array([skeleton.bones[rows[row]].parent for row in children], np.intp)
    # A slight turn moves what lies far from its origin a long way.
    reach = max(lengths(transform(probe.matrices[n][:3, :3], probe.rest_points[n])).max() for n in handles)
    size = max(probe.size, reach)
    tolerance = probe.tolerance * probe.size / size

    def measure_keys(frames: Array) -> Array:
        order = np.argsort(frames)
        deformations, visible = measure_deformations(probe, measure, list(handles), frames[order])
        local = bones_of_deformations(deformations, bind)
        if children:
            played = play_bones(skeleton, bones.tracks_of(source), source.times_of(frames[order]))
            for table, values in zip(local, below(played.take(parents), local.take(children)), strict=True):
                table[children] = values
        keys = np.dstack([relative_keys(local, rest), visible])
        return keys.transpose(1, 0, 2)[np.argsort(order)]

    with probe.measuring(source, list(handles), with_points=False) as measure:
        tracks = sample_hiding(source, measure_keys, size, tolerance, probe.player.is_simulated, lambda _: size)
    return [replace(track, bone=handle) for handle, track in zip(rows, tracks, strict=True)]


def sample_hiding(
    source: ClipSource, measure: Any, size: float, tolerance: float, coarse: bool, size_of: Callable[[Array], float]
) -> list[BoneTrack]:
    """Samples tracks from (frames, tracks, 11): a key, and 1 where visible. `size_of` takes a track's positions."""

    def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
        errors = largest_key_errors(before[..., :10], after[..., :10], share, measured[..., :10], size)
        return np.asarray(errors * measured[..., 10] > tolerance)

    keys, tracks = measure(whole := first_frames(source, coarse)), []
    refined = refine_tracks(whole, keys, measure, strays, coarse)
    for (frames, own), visible in zip(refined, keys[..., 10].T, strict=True):
        track = BoneTrack(0, source.times_of(frames), own[:, :3], own[:, 3:7], own[:, 7:10])
        track = reduce_keyframes(track, size_of(own[:, :3]), tolerance)
        tracks.append(with_visibility(track, source.times_of(whole), visible > 0))
    return tracks
