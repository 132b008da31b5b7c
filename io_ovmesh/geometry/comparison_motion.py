"""Compares poses and vertex animation. The work goes by the offsets that are stored, not by poses times vertices."""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..model.animation import MorphKey, MorphTrack, Pose, PoseTrack
from ..model.mesh import Mesh
from ..model.vertices import Array, Geometry
from .keyframes import influence_curves, without_pose_base_keys
from .rows import group_rows, ranges

SAME_INFLUENCE = 1e-6


@dataclass
class Playback:
    """What one clip does to one geometry."""

    curves: dict[str, list[tuple[Array, Array]]] = field(default_factory=dict)
    """Times and influences, by the pose's label."""
    morphs: list[tuple[Array, list[MorphKey]]] = field(default_factory=list)
    times: set[float] = field(default_factory=set)

    def influences(self, label: str, times: Array) -> Array:
        return sum((np.interp(times, *curve) for curve in self.curves.get(label, ())), np.zeros(len(times)))


@dataclass
class Motion:
    """The poses and clips of one geometry."""

    geometry: Geometry
    clip_names: set[str]
    """Of the whole mesh."""
    poses: dict[str, Pose] = field(default_factory=dict)
    """By a label that tells namesakes apart."""
    clips: dict[str, Playback] = field(default_factory=dict)

    @cached_property
    def entries(self) -> tuple[Array, Array, Array]:
        """The vertex, the pose's place and the offset of every stored offset, sorted by vertex."""
        poses = self.poses.values()
        vertices = np.concatenate([np.empty(0, np.int64), *(pose.vertices for pose in poses)])
        places = np.repeat(np.arange(len(poses)), [len(pose.vertices) for pose in poses])
        offsets = np.concatenate([np.empty((0, 3), np.float32), *(pose.offsets for pose in poses)])
        # Where a pose names a vertex twice, the last counts.
        order = len(vertices) - 1 - np.unique((vertices * len(poses) + places)[::-1], return_index=True)[1]
        return vertices[order], places[order], np.nan_to_num(offsets[order])

    @cached_property
    def labels(self) -> Array:
        return np.array(list(self.poses), object)

    @cached_property
    def marks(self) -> Array:
        """A sum over the poses for each vertex, by which vertices in one place are told apart."""
        vertices, places, offsets = self.entries
        factors = np.array([0.5 + zlib.crc32(label.encode()) / 2**32 for label in self.poses])[places]
        return np.column_stack([np.bincount(vertices, axis * factors, len(self.geometry)) for axis in offsets.T])

    def entries_at(self, wanted: Array) -> tuple[Array, Array, Array]:
        """Returns the `entries` of some vertices, which are numbered by their place in `wanted`."""
        vertices, places, offsets = self.entries
        starts, ends = (np.searchsorted(vertices, wanted.astype(np.int64) + step) for step in (0, 1))
        found = ranges(starts, ends - starts)
        return np.repeat(np.arange(len(wanted)), ends - starts), places[found], offsets[found]

    def offsets_at(self, playback: Playback, time: float) -> Array:
        """Returns the offset of each vertex at one time of a clip."""
        offsets = np.zeros((len(self.geometry), 3))
        for label in playback.curves:
            if influence := playback.influences(label, np.array([time]))[0]:
                offsets[self.poses[label].vertices] += influence * self.poses[label].offsets
        for times, keys in playback.morphs:
            place = float(np.nan_to_num(np.interp(time, times, np.arange(len(keys)))))
            before, after = keys[int(place)].positions, keys[min(int(place) + 1, len(keys) - 1)].positions
            offsets += before + (after - before) * (place % 1) - self.geometry.positions
        return offsets


def motions_of(mesh: Mesh) -> dict[int | None, Motion]:
    """Returns the motion of each geometry, by the keys of `mesh.geometries()`."""
    clips = {clip.name: clip for clip in reversed(without_pose_base_keys(mesh.clips))}
    names, labels, seen = set(clips), [], Counter[tuple[int | None, str]]()
    motions = {target: Motion(geometry, names) for target, geometry in mesh.geometries().items()}
    for pose in mesh.poses:
        seen[pose.target, pose.name] += 1
        number = seen[pose.target, pose.name]
        labels.append(f"pose {pose.name!r}" + (f" ({number})" if number > 1 else ""))
        motions[pose.target].poses[labels[-1]] = pose
    for name, track in ((name, track) for name, clip in clips.items() for track in clip.tracks if track.keys):
        playback = motions[track.target].clips.setdefault(name, Playback())
        playback.times.update(key.time for key in track.keys)
        if isinstance(track, MorphTrack):
            keys = sorted(track.keys, key=lambda key: key.time)
            playback.morphs.append((np.array([key.time for key in keys]), keys))
        elif isinstance(track, PoseTrack):
            times, curves = influence_curves(track)
            for number in (number for number in curves if mesh.poses[number].target == track.target):
                playback.curves.setdefault(labels[number], []).append((times, curves[number]))
    return motions


def pose_differences(first: Motion, second: Motion, rows: list[Array], near: float) -> Iterator[str]:
    """Compares poses at the corners of two lists of primitives that are paired up."""
    if not (first.poses or second.poses):
        return
    corners = [own.ravel() for own in rows]
    pairs, groups = group_rows(*corners)
    numbers: dict[str, int] = {}
    parts = []
    for motion, vertices, sign in ((first, corners[0], 1), (second, corners[1], -1)):
        owners, places, offsets = motion.entries_at(vertices[pairs])
        used, places = np.unique(places, return_inverse=True)
        common = np.array([numbers.setdefault(label, len(numbers)) for label in motion.labels[used]], np.int64)
        parts.append((common[places] * len(pairs) + owners, sign * offsets))
    keys, offsets = map(np.concatenate, zip(*parts, strict=True))
    keys, places = np.unique(keys, return_inverse=True)
    gaps = np.abs([np.bincount(places, axis) for axis in offsets.T]).max(axis=0)
    poses, owners = np.divmod(keys[gaps > near], len(pairs))
    counts, widest = np.bincount(poses, np.bincount(groups)[owners], len(numbers)), np.zeros(len(numbers))
    np.maximum.at(widest, poses, gaps[gaps > near])
    for label, count, gap in zip(numbers, counts.astype(int), widest, strict=True):
        if count and label in first.poses and label in second.poses:
            yield f"{label} differs at {count:,} of {len(groups):,} corners, by up to {gap:.3g}"
        elif count:
            yield f"{label} is only in the {'first' if label in first.poses else 'second'}"


def animation_differences(first: Motion, second: Motion, pairs: Array, near: float) -> Iterator[str]:
    """Compares clips. `pairs` are rows of two vertices that are the same, in their poses too."""
    for name in sorted(first.clips.keys() | second.clips.keys()):
        if name not in first.clip_names or name not in second.clip_names:
            continue
        one, other = (motion.clips.get(name, Playback()) for motion in (first, second))
        times = np.array(sorted(one.times | other.times))
        suspect = np.full(len(times), bool(one.morphs or other.morphs))
        for label in one.curves.keys() | other.curves.keys():
            suspect |= np.abs(one.influences(label, times) - other.influences(label, times)) > SAME_INFLUENCE
        ours, theirs = (pairs[group_rows(pairs)[0]] if suspect.any() else pairs).T
        for time in times[suspect].tolist():
            if np.abs(first.offsets_at(one, time)[ours] - second.offsets_at(other, time)[theirs]).max(initial=0) > near:
                yield f"animation {name!r} differs at {time:g} s"
                break
