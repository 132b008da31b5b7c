"""Makes Blender shade a mesh with the file's normals. Free custom normals would follow no armature or rotation."""

from typing import Any

import bpy
import numpy as np

from ....geometry.rows import ROWS_IN_CACHE, any_in_row, are_used, hash_rows, in_blocks, take
from ....geometry.vectors import diagonal, dot, face_normals, lengths, unit
from ....geometry.welding import Topology
from ....model.report import Report
from ....model.vertices import NORMAL, Array
from ...common import arrays, mesh_metadata
from ...common.state import collect_rarely

SHOWN_WELL = float(np.cos(np.radians(0.85)))
SAME_AS_SMOOTH = 1e-4
"""In each component. Blender itself stores a custom normal that is so near its own as no offset."""
SAME_AS_SHARP = 5e-4
"""Beside a sharp edge fewer faces make a normal, so it has more of their rounding."""
NO_FOLD = float(np.cos(np.radians(40)))
"""With all faces this near one direction, no edge lies along their mean normal. Only that defeats a custom normal."""
STEPS = 1 << 13
"""From 0 to 1 in a component. Rounding stays within `SAME_AS_SMOOTH`; more numbers would not fit the CPU's cache."""


@collect_rarely()
def set_normals(data: bpy.types.Mesh, topology: Topology, normals: Array, report: Report) -> int:
    """Sets custom normals where Blender's own differ, and keeps the file's exact ones in an attribute for export.

    Returns at how many corners Blender shows another normal, as it may on faces with no area.
    """
    corner_rows, directions = topology.corner_rows, unit(normals)
    is_sure = _set_custom(data, topology, directions)
    off = np.empty(0, np.intp) if is_sure else _corners_off(data, directions, corner_rows)
    if len(faces := _visible_faces(data, off)):
        # Around folds, Blender's smooth normal is no base for an offset; a flat face's normal always is.
        arrays.write_attribute(data, "sharp_face", "BOOLEAN", "FACE", are_used(len(data.polygons), faces))
        _set_at_corners(data, directions, corner_rows)
        off = _corners_off(data, directions, corner_rows)
        kind = "Blender cannot show the normals of some faces; they are kept until the mesh is edited"
        report.warn(kind, data.name, len(_visible_faces(data, off)))
    arrays.write_vectors(data, mesh_metadata.corner_attribute(NORMAL), "CORNER", take(normals, corner_rows))
    return len(off)


def _set_custom(data: bpy.types.Mesh, topology: Topology, directions: Array) -> bool:
    """Sets custom normals if they are needed. Tells whether Blender is sure to show them all, which is slow to ask."""
    smooth, at_vertices = arrays.read(data.vertex_normals, "vector", width=3), take(directions, topology.vertex_rows)
    is_custom = any_in_row(~(np.abs(smooth - at_vertices) <= SAME_AS_SMOOTH))
    if len(split := topology.leading_rows[any_in_row(take(directions, topology.leading_rows) != directions)]):
        is_whole = ~are_used(len(directions), split)[topology.leading_rows[topology.vertex_rows]]
        del smooth, at_vertices
        if not is_custom[is_whole].any() and _try_sharp_edges(data, directions, topology.corner_rows):
            return True
        _set_at_corners(data, directions, topology.corner_rows)
        return False
    if not is_custom.any():
        return True
    is_sure, rows = _has_no_folds(data, smooth), _as_tuples(at_vertices)
    del at_vertices, smooth  # This call is where an import needs the most memory.
    data.normals_split_custom_set_from_vertices(rows)
    return is_sure


def _try_sharp_edges(data: bpy.types.Mesh, directions: Array, corner_rows: Array) -> bool:
    """Marks as sharp the edges at which normals change, if Blender's own normals are then the file's."""
    arrays.write_attribute(data, "sharp_edge", "BOOLEAN", "EDGE", _find_sharp_edges(data, directions, corner_rows))
    shown = arrays.read(data.corner_normals, "vector", width=3)
    gaps = (np.abs(shown[block] - take(directions, rows)).max() for block, rows in in_blocks(corner_rows))
    if not (are_same := all(gap <= SAME_AS_SHARP for gap in gaps)):
        data.attributes.remove(data.attributes["sharp_edge"])
    return are_same


def _find_sharp_edges(data: bpy.types.Mesh, directions: Array, corner_rows: Array) -> Array:
    """Tells for each edge whether its faces have other normals at its ends."""
    sides = take(hash_rows(*(directions + np.float32(0)).view(np.uint32).T), corner_rows)
    sides += np.roll(sides.reshape(-1, 3), -1, axis=1).ravel()
    edges: Any = arrays.read_attribute(data, ".corner_edge")
    of_edges = np.zeros(len(data.edges), np.uint32)
    for block, own in in_blocks(edges):
        of_edges[own] = sides[block]
    return are_used(len(of_edges), edges[take(of_edges, edges) != sides])


def _has_no_folds(data: bpy.types.Mesh, smooth: Array) -> bool:
    """Tells whether all faces have an area, and lie near the smooth normals of their vertices."""
    faces = arrays.read(data.polygon_normals, "vector", width=3)
    for block, vertices in in_blocks(arrays.corner_vertices_of(data).reshape(-1, 3)):
        if not np.einsum("ik,ijk->ij", faces[block], smooth.take(vertices, axis=0)).min() > NO_FOLD:
            return False
    # Blender has a face with no area point straight up.
    upward = np.flatnonzero(faces[:, 2] == 1)
    return len(_visible_faces(data, 3 * upward)) == len(upward)


def _as_tuples(directions: Array) -> list[Any]:
    """Returns unit or zero rows as tuples. Many share their numbers, which would take more memory than the tuples."""
    if len(directions) < 4 * STEPS:
        return list(arrays.as_tuples(directions))
    numbers, rows = np.linspace(-1, 1, 2 * STEPS + 1).astype(object), list[Any]()
    for start in range(0, len(directions), ROWS_IN_CACHE):
        steps = np.rint((directions[start : start + ROWS_IN_CACHE].T + 1) * STEPS).astype(np.intp)
        rows += zip(*numbers.take(steps, mode="clip").tolist(), strict=True)
    return rows


def _set_at_corners(data: bpy.types.Mesh, directions: Array, corner_rows: Array) -> None:
    """Corners of one row share their tuple."""
    rows = np.fromiter(_as_tuples(directions), object, len(directions))
    data.normals_split_custom_set(rows.take(corner_rows).tolist())


def _corners_off(data: bpy.types.Mesh, directions: Array, corner_rows: Array) -> Array:
    """Returns the corners that have a direction, and show another."""
    shown, off = arrays.read(data.corner_normals, "vector", width=3), np.empty(len(corner_rows), bool)
    for block, rows in in_blocks(corner_rows):
        off[block] = ~(dot(shown[block], take(directions, rows)) > SHOWN_WELL)
    corners = np.flatnonzero(off)
    return corners[directions[corner_rows[corners]].any(axis=1)]


def _visible_faces(data: bpy.types.Mesh, corners: Array) -> Array:
    if not len(corners):
        return corners
    faces = np.flatnonzero(are_used(len(data.polygons), corners // 3))
    positions, triangles = arrays.positions_of(data), arrays.corner_vertices_of(data).reshape(-1, 3)
    return faces[lengths(face_normals(take(positions, triangles[faces]))) > (1e-6 * diagonal(positions)) ** 2]
