"""Compares what two submeshes draw, corner by corner, whatever the order of their vertices and faces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..model.mesh import Mesh, target_name
from ..model.vertices import (
    BLEND_SEMANTICS,
    COLOUR_SEMANTICS,
    POSITION,
    Array,
    Geometry,
    Semantic,
    channel_name,
    widened,
)
from .comparison_motion import Motion, animation_differences, motions_of, pose_differences
from .primitives import expand, primitives
from .rows import take
from .vectors import unit
from .weights import to_skin

POSITION_TOLERANCE = 1e-5
DIRECTION_TOLERANCE = 2e-3
UV_TOLERANCE = 1e-4
COLOUR_TOLERANCE = 1.01 / 255
WEIGHT_TOLERANCE = 1e-3


class Attribute(NamedTuple):
    values: Array
    tolerance: float


class Side(NamedTuple):
    """One geometry of one of the two meshes."""

    attributes: dict[str, Attribute]
    motion: Motion


def _attributes(geometry: Geometry, size: float) -> dict[str, Attribute]:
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
    return found


def _without_degenerates(rows: Array) -> Array:
    """Drops the triangles and lines that name one vertex twice. A shader or a clip may pull others apart."""
    return rows if rows.shape[1] == 1 else np.asarray(rows[(rows != np.roll(rows, 1, axis=1)).all(axis=1)])


def _clusters(values: Array, tolerance: float) -> Array:
    """Returns a number for each value, the same for those that chains of near ones join."""
    order = np.argsort(values)
    numbers = np.empty(len(values), np.int64)
    numbers[order] = np.cumsum(np.diff(values[order], prepend=values[order[:1]]) > tolerance)
    return numbers


def _in_common_order(rows: list[Array], sides: list[Side], names: list[str]) -> list[Array]:
    """Returns both lists of primitives, each started at its lowest corner and sorted."""
    used = [np.unique(own) for own in rows]
    tables = [[side.attributes[name] for side in sides] for name in names]
    tables.append([Attribute(side.motion.marks, 10 * sides[0].attributes["position"].tolerance) for side in sides])
    keys = [
        _clusters(column, ours.tolerance)
        for ours, theirs in tables
        for column in np.nan_to_num(np.vstack([ours.values[used[0]], theirs.values[used[1]]])).T
    ]
    split = len(used[0])
    places = np.split(np.unique(np.column_stack(keys[:3]), axis=0, return_inverse=True)[1].ravel(), [split])
    details = np.split(np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel(), [split])
    ordered = []
    for own, vertices, place, detail in zip(rows, used, places, details, strict=True):
        local = np.searchsorted(vertices, own)
        # Of corners that are alike, the next one decides.
        lowest = (detail[local] * len(keys[0]) + np.roll(detail[local], -1, axis=1)).argmin(axis=1)
        turned = np.take_along_axis(local, (lowest[:, None] + np.arange(own.shape[1])) % own.shape[1], axis=1)
        ordered.append(vertices[turned[np.lexsort([*detail[turned].T, *place[turned].T])]])
    return ordered


def _value_differences(rows: list[Array], sides: list[Side], names: list[str]) -> list[str]:
    lines, attributes = [], [side.attributes for side in sides]
    for name in names:
        ours, theirs = (
            np.nan_to_num(take(own[name].values, r.ravel())) for own, r in zip(attributes, rows, strict=True)
        )
        gaps = np.abs(ours - theirs).max(axis=1)
        # A zero normal has no direction to keep.
        off = (gaps > attributes[0][name].tolerance) & (ours.any(axis=1) | (name != "normal"))
        if off.any():
            lines.append(f"{name} differs at {off.sum():,} of {len(off):,} corners, by up to {gaps[off].max():.3g}")
    return [*lines, *pose_differences(sides[0].motion, sides[1].motion, rows, attributes[0]["position"].tolerance)]


def _declaration_differences(first: dict[str, Attribute], second: dict[str, Attribute]) -> Iterator[str]:
    for own, other, which in ((first, second, "first"), (second, first, "second")):
        for name in sorted(own.keys() - other.keys()):
            yield f"{name} is only in the {which}"
    for name in sorted(first.keys() & second.keys()):
        if (ours := first[name].values.shape[1]) != (theirs := second[name].values.shape[1]):
            yield f"{name} has {ours} components against {theirs}"


def _matched(rows: list[Array], sides: list[Side]) -> tuple[list[Array], list[str]]:
    """Returns the primitives of both, paired up as well as can be, and what still differs."""
    if rows[0].shape != rows[1].shape:
        rows = [_without_degenerates(own) for own in rows]
    if rows[0].shape != rows[1].shape:
        counts = (f"{len(own):,} {('points', 'lines', 'triangles')[own.shape[1] - 1]}" for own in rows)
        return rows, [" against ".join(counts)]
    widths = [{name: held.values.shape[1] for name, held in side.attributes.items()} for side in sides]
    names = [name for name, width in widths[0].items() if widths[1].get(name) == width]
    if lines := _value_differences(rows, sides, names):
        reordered = _in_common_order(rows, sides, names)
        if len(after := _value_differences(reordered, sides, names)) < len(lines):
            return reordered, after
    return rows, lines


def corner_differences(first: Mesh, second: Mesh, size: float) -> Iterator[str]:
    """Compares each pair of submeshes, and then their animations."""
    meshes = (first, second)
    ours, theirs = (
        {target: Side(_attributes(motion.geometry, size), motion) for target, motion in motions_of(mesh).items()}
        for mesh in meshes
    )
    alike: dict[tuple[int | None, int | None], list[Array]] = {}
    for number, submeshes in enumerate(zip(first.submeshes, second.submeshes, strict=False)):
        targets = first.target_of(number), second.target_of(number)
        sides = [ours[targets[0]], theirs[targets[1]]]
        rows, lines = _matched([primitives(first, submeshes[0]), primitives(second, submeshes[1])], sides)
        if not lines:
            alike.setdefault(targets, []).append(np.column_stack([own.ravel() for own in rows]))
        lines = [*_declaration_differences(sides[0].attributes, sides[1].attributes), *lines]
        for level, lods in enumerate(zip(first.lods, second.lods, strict=False), 1):
            if all(lod.mesh_name is None for lod in lods):
                rows = [expand(lod.indices[number], own.operation) for lod, own in zip(lods, submeshes, strict=True)]
                lines += [f"LOD {level}: {line}" for line in _matched(rows, sides)[1]]
        yield from (f"submesh {number}: {line}" for line in lines)
    for (one, other), pairs in alike.items():
        near = 10 * ours[one].attributes["position"].tolerance
        for line in animation_differences(ours[one].motion, theirs[other].motion, np.concatenate(pairs), near):
            yield f"{target_name(other if one is None else one)}: {line}"
