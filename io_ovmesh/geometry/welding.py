"""Turns GPU vertices into a mesh that can be edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..model.mesh import Mesh
from ..model.vertices import BLEND_SEMANTICS, COLOUR_SEMANTICS, POSITION, Array, Channel, Semantic, widened
from .primitives import has_three_vertices
from .rows import are_used, compact, group_rows, may_repeat, ranks_in_groups, take


def fill_of(channel: Channel) -> tuple[float, ...]:
    """Returns the values, in a file's terms, for the components that a vertex lacks."""
    if channel[0] in COLOUR_SEMANTICS:
        return 1, 1, 1, 1
    return {Semantic.UV: (0, 1, 0, 0), Semantic.TANGENT: (0, 0, 0, 1)}.get(channel[0], (0, 0, 0, 0))


def stack_channel(
    channel: Channel, tables: Sequence[Array | None], counts: Sequence[int], least_width: int = 1
) -> Array:
    """Returns the tables one below the other, with what each lacks filled in."""
    width = max(least_width, *(table.shape[1] for table in tables if table is not None))
    if len(tables) == 1 and tables[0] is not None and tables[0].shape[1] == width:
        return tables[0].astype(np.float32, copy=False)
    result = np.empty((sum(counts), width), np.float32)
    for table, rows in zip(tables, np.split(result, np.cumsum(counts)[:-1]), strict=True):
        held = 0 if table is None else table.shape[1]
        rows[:, held:] = fill_of(channel)[held:width]
        if table is not None:
            rows[:, :held] = table
    return result


class VertexTable:
    """All the geometries of a mesh, one below the other."""

    def __init__(self, mesh: Mesh) -> None:
        geometries = mesh.geometries()
        counts = [len(geometry) for geometry in geometries.values()]
        self.count = sum(counts)
        self.starts: dict[int | None, int] = dict(zip(geometries, np.cumsum([0, *counts]).tolist(), strict=False))
        self._geometries = list(geometries.values())
        held = {element.channel for geometry in self._geometries for element in geometry.elements}
        self.channels = sorted(channel for channel in held - {POSITION} if channel[0] not in BLEND_SEMANTICS)
        """Those besides positions and weights."""
        self.positions = widened(self.values(POSITION), 3) if POSITION in held else np.empty((0, 3), np.float32)

    def values(self, channel: Channel) -> Array:
        """Stacks a channel. None is kept, since that would double the memory of a mesh with several geometries."""
        tables = [geometry.values(channel) for geometry in self._geometries]
        least = 4 if channel[0] in COLOUR_SEMANTICS else 2 if channel[0] is Semantic.UV else 3
        return stack_channel(channel, tables, list(map(len, self._geometries)), least)


@dataclass
class Topology:
    """Vertices, face corners and loose parts. Rows are those of the `VertexTable`; slots are submesh numbers."""

    vertex_rows: Array
    corner_rows: Array
    leading_rows: Array
    """For each row, the one that it was welded to."""
    triangle_slots: Array
    lines: Array
    line_slots: Array
    point_slots: Array
    """For each vertex, its slot if it is a point, else -1."""
    loose_start: int
    """Vertices from here on belong to lines and points."""
    degenerate: int
    """How many triangles and lines were left out for naming one row twice."""


def _of_size(primitives: Sequence[Array], corners: int) -> tuple[Array, Array]:
    parts = [rows if rows.shape[1] == corners else np.empty((0, corners), np.int32) for rows in primitives]
    slots = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    return np.concatenate([np.empty((0, corners), np.int32), *parts], dtype=np.int32, casting="unsafe"), slots


def _with_repeats_apart(primitives: Array, vertex_rows: Array) -> tuple[Array, Array]:
    """Gives back faces and repeats copies of their vertices: Blender allows one face or edge on a set."""
    columns = list(primitives.T)
    keys = [reduce(combine, columns) for combine in (np.minimum, np.maximum, np.bitwise_xor)]
    suspects = may_repeat(*keys)
    ranks = ranks_in_groups(group_rows(*(key[suspects] for key in keys))[1])
    later, ranks = suspects[ranks > 0], ranks[ranks > 0]
    repeats = primitives[later]
    firsts, copies = group_rows(repeats.ravel(), np.repeat(ranks, repeats.shape[1]))
    primitives[later] = (copies + len(vertex_rows)).reshape(repeats.shape)
    return primitives, np.concatenate([vertex_rows, vertex_rows[repeats.ravel()[firsts]]])


def _with_corners_apart(welded: Array, triangles: Array) -> tuple[Array, Array]:
    """Groups the rows anew, so that the corners of these triangles are three vertices: a shader may spread them."""
    others = np.roll(triangles, 1, axis=1)
    same = welded[triangles] == welded[others]
    apart = are_used(len(welded), triangles[same], others[same])
    return group_rows(welded, np.where(apart, np.arange(len(welded)), -1))


def build_topology(
    primitives: Sequence[Array], row_count: int, identity: Sequence[Array] | None
) -> tuple[Topology, Array]:
    """Builds faces and edges. Rows that are equal in all `identity` tables become one vertex.

    The triangles' vertices come apart from the rest, so that they can be let go once Blender has them.
    """
    corner_rows, triangle_slots = _of_size(primitives, 3)
    leaders, welded = (
        group_rows(*identity) if identity else (np.arange(row_count), np.arange(row_count, dtype=np.int32))
    )
    triangles = take(welded, corner_rows)
    proper = has_three_vertices(triangles)
    if not proper.all():
        distinct = has_three_vertices(corner_rows)
        if len(collapsed := corner_rows[distinct & ~proper]):
            leaders, welded = _with_corners_apart(welded, collapsed)
        proper, corner_rows, triangle_slots = distinct, corner_rows[distinct], triangle_slots[distinct]
        triangles = take(welded, corner_rows)
    used, numbers = compact(len(leaders), triangles)
    if len(used) < len(leaders):
        triangles = take(numbers, triangles)
    triangles, face_rows = _with_repeats_apart(triangles, leaders[used])

    # Lines and points keep their attributes on their vertices, so those are not welded.
    ends, line_slots = _of_size(primitives, 2)
    drawn = ends[:, 0] != ends[:, 1]
    line_rows, numbers = compact(row_count, ends[drawn])
    lines, line_rows = _with_repeats_apart(numbers[ends[drawn]], line_rows)
    point_rows, point_slots = _of_size(primitives, 1)
    topology = Topology(
        vertex_rows=np.concatenate([face_rows, line_rows, point_rows[:, 0]], dtype=np.int32),
        corner_rows=corner_rows.ravel(),
        leading_rows=take(leaders.astype(np.int32), welded),
        triangle_slots=triangle_slots,
        lines=lines + len(face_rows),
        line_slots=line_slots[drawn],
        point_slots=np.concatenate([np.full(len(face_rows) + len(line_rows), -1, np.int32), point_slots]),
        loose_start=len(face_rows),
        degenerate=int((~proper).sum() + (~drawn).sum()),
    )
    return topology, triangles
