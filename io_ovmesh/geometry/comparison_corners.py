"""Compares what two submeshes draw, corner by corner, whatever the order of their vertices and faces."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..model.animation import MorphTrack, PoseTrack, VertexClip
from ..model.mesh import Mesh
from ..model.vertices import BLEND_SEMANTICS, COLOUR_SEMANTICS, POSITION, Array, Semantic, channel_name, widened
from .keys import influence_curves, without_pose_base_keys
from .primitives import expand, primitives
from .rows import group_rows, take
from .vectors import lengths, unit
from .weights import to_skin

POSITION_TOLERANCE = 1e-5
DIRECTION_TOLERANCE = 2e-3
UV_TOLERANCE = 1e-4
COLOUR_TOLERANCE = 1.01 / 255
WEIGHT_TOLERANCE = 1e-3


class Attribute(NamedTuple):
    values: Array
    tolerance: float


def _attributes(mesh: Mesh, number: int, size: float) -> dict[str, Attribute]:
    geometry, target = mesh.geometry_of(mesh.submeshes[number]), mesh.target_of(number)
    near = POSITION_TOLERANCE * (size + np.abs(np.nan_to_num(geometry.positions)).max(initial=0))
    found = {"position": Attribute(geometry.positions, near)}
    for element in geometry.elements:
        name, values = channel_name(element.channel), element.values
        if element.semantic in COLOUR_SEMANTICS:
            found[name] = Attribute(widened(values, 4, 1), COLOUR_TOLERANCE)
        elif element.semantic is Semantic.UV:
            found[name] = Attribute(values, UV_TOLERANCE)
        elif element.semantic not in BLEND_SEMANTICS and element.channel != POSITION:
            parity = np.sign(widened(values, 4, 1)[:, 3:]) if element.semantic is Semantic.TANGENT else values[:, :0]
            found[name] = Attribute(np.hstack([unit(widened(values, 3)), parity]), DIRECTION_TOLERANCE)
    if len(geometry.weights):
        skin = to_skin(geometry.weights, len(geometry))
        # Sums over the bones do not depend on their order.
        marks = [(skin.weights * np.sin((skin.bones + 1) * step)).sum(axis=1) for step in (1.0, 2.3, 5.7)]
        found["weights"] = Attribute(np.column_stack(marks), WEIGHT_TOLERANCE)
    seen: Counter[str] = Counter()
    for pose in (pose for pose in mesh.poses if pose.target == target):
        seen[pose.name] += 1
        offsets = np.zeros((len(geometry), 3), np.float32)
        offsets[pose.vertices] = pose.offsets
        found[f"pose {pose.name!r}" + "'" * (seen[pose.name] - 1)] = Attribute(offsets, near)
    return found


def _animated(mesh: Mesh, number: int, clip: VertexClip, time: float) -> Array:
    """The offset of each vertex at one time of a pose or morph animation."""
    geometry, target = mesh.geometry_of(mesh.submeshes[number]), mesh.target_of(number)
    offsets = np.zeros((len(geometry), 3))
    for track in (track for track in clip.tracks if track.target == target and track.keys):
        if isinstance(track, PoseTrack):
            times, curves = influence_curves(track)
            for pose in (number for number in curves if mesh.poses[number].target == target):
                offsets[mesh.poses[pose].vertices] += np.interp(time, times, curves[pose]) * mesh.poses[pose].offsets
        elif isinstance(track, MorphTrack):
            keys = sorted(track.keys, key=lambda key: key.time)
            place = float(np.interp(time, [key.time for key in keys], np.arange(len(keys))))
            before, after = keys[int(place)].positions, keys[min(int(place) + 1, len(keys) - 1)].positions
            offsets += before + (after - before) * (place % 1) - geometry.positions
    return offsets


def _animation_differences(first: Mesh, second: Mesh, number: int, corners: list[Array], near: float) -> Iterator[str]:
    pairs = np.column_stack([rows.ravel() for rows in corners])
    ours, theirs = pairs[group_rows(pairs)[0]].T
    for name in sorted({clip.name for clip in first.clips} & {clip.name for clip in second.clips}):
        clips = [clip for mesh in (first, second) for clip in mesh.clips if clip.name == name]
        one, other = (next(c for c in without_pose_base_keys(mesh.clips) if c.name == name) for mesh in (first, second))
        for time in sorted({key.time for clip in clips for track in clip.tracks for key in track.keys}):
            gap = _animated(first, number, one, time)[ours] - _animated(second, number, other, time)[theirs]
            if np.abs(gap).max(initial=0) > 10 * near:
                yield f"animation {name!r} differs at {time:g} s"
                break


def _visible(rows: Array, positions: Array) -> Array:
    """Without the triangles and lines that have two corners in one place."""
    if rows.shape[1] == 1:
        return rows
    points = take(positions, rows)
    return np.asarray(rows[~(lengths(points - np.roll(points, 1, axis=1)) == 0).any(axis=1)])


def _clusters(values: Array, tolerance: float) -> Array:
    """A number for each value, the same for those that chains of near ones join."""
    order = np.argsort(values)
    numbers = np.empty(len(values), np.int64)
    numbers[order] = np.cumsum(np.diff(values[order], prepend=values[order[:1]]) > tolerance)
    return numbers


def _in_common_order(rows: list[Array], attributes: list[dict[str, Attribute]], names: list[str]) -> list[Array]:
    """Both lists of primitives, each started at its lowest corner and sorted."""
    keys = [
        _clusters(column, attributes[0][name].tolerance)
        for name in names
        for column in np.nan_to_num(np.vstack([own[name].values for own in attributes])).T
    ]
    split = len(attributes[0]["position"].values)
    places = np.split(np.unique(np.column_stack(keys[:3]), axis=0, return_inverse=True)[1].ravel(), [split])
    details = np.split(np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel(), [split])
    ordered = []
    for own, place, detail in zip(rows, places, details, strict=True):
        turns = (place[own].argmin(axis=1)[:, None] + np.arange(own.shape[1])) % own.shape[1]
        turned = np.take_along_axis(own, turns, axis=1)
        ordered.append(turned[np.lexsort([*detail[turned].T, *place[turned].T])])
    return ordered


def _value_differences(rows: list[Array], attributes: list[dict[str, Attribute]], names: list[str]) -> list[str]:
    lines = []
    for name in names:
        ours, theirs = (
            np.nan_to_num(take(own[name].values, r.ravel())) for own, r in zip(attributes, rows, strict=True)
        )
        gaps = np.abs(ours - theirs).max(axis=1)
        # A zero normal has no direction to keep.
        off = (gaps > attributes[0][name].tolerance) & (ours.any(axis=1) | (name != "normal"))
        if off.any():
            lines.append(f"{name} differs at {off.sum():,} of {len(off):,} corners, by up to {gaps[off].max():.3g}")
    return lines


def _declaration_differences(first: dict[str, Attribute], second: dict[str, Attribute]) -> Iterator[str]:
    for own, other, which in ((first, second, "first"), (second, first, "second")):
        for name in sorted(own.keys() - other.keys()):
            if not name.startswith("pose") or own[name].values.any():
                yield f"{name} is only in the {which}"
    for name in sorted(first.keys() & second.keys()):
        if (ours := first[name].values.shape[1]) != (theirs := second[name].values.shape[1]):
            yield f"{name} has {ours} components against {theirs}"


def _matched(rows: list[Array], attributes: list[dict[str, Attribute]]) -> tuple[list[Array], list[str]]:
    """The primitives of both, paired up as well as can be, and what still differs."""
    if rows[0].shape != rows[1].shape:
        rows = [_visible(own, held["position"].values) for own, held in zip(rows, attributes, strict=True)]
    if rows[0].shape != rows[1].shape:
        return rows, [
            " against ".join(f"{len(own):,} {('points', 'lines', 'triangles')[own.shape[1] - 1]}" for own in rows)
        ]
    widths = [{name: held.values.shape[1] for name, held in own.items()} for own in attributes]
    names = [name for name, width in widths[0].items() if widths[1].get(name) == width]
    if lines := _value_differences(rows, attributes, names):
        reordered = _in_common_order(rows, attributes, names)
        if len(after := _value_differences(reordered, attributes, names)) < len(lines):
            return reordered, after
    return rows, lines


def corner_differences(first: Mesh, second: Mesh, number: int, size: float) -> Iterator[str]:
    meshes = (first, second)
    attributes = [_attributes(mesh, number, size) for mesh in meshes]
    yield from _declaration_differences(*attributes)
    rows, lines = _matched([primitives(mesh, mesh.submeshes[number]) for mesh in meshes], attributes)
    yield from lines or _animation_differences(first, second, number, rows, attributes[0]["position"].tolerance)
    operations = [mesh.submeshes[number].operation for mesh in meshes]
    for level, lods in enumerate(zip(first.lods, second.lods, strict=False), 1):
        if all(lod.mesh_name is None for lod in lods):
            rows = [expand(lod.indices[number], operation) for lod, operation in zip(lods, operations, strict=True)]
            yield from (f"LOD {level}: {line}" for line in _matched(rows, attributes)[1])
