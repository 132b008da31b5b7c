"""Makes Blender shade a mesh with the file's normals."""

import bpy
import numpy as np

from ....geometry.rows import are_used, in_blocks, take
from ....geometry.tangents import face_normals
from ....geometry.vectors import diagonal, dot, lengths, unit
from ....geometry.welding import Topology
from ....model.report import Report
from ....model.vertices import NORMAL, Array
from ...common import arrays, mesh_metadata

SHOWN_WELL = float(np.cos(np.radians(0.85)))


@arrays.pause_collector()
def set_normals(data: bpy.types.Mesh, positions: Array, topology: Topology, normals: Array, report: Report) -> int:
    """Sets custom normals, and keeps the file's exact ones in an attribute for export.

    Returns at how many corners Blender shows another normal, as it may on faces with no area.
    """
    directions, corner_rows = unit(normals), topology.corner_rows
    if np.array_equal(take(directions, topology.leading_rows), directions):
        data.normals_split_custom_set_from_vertices(list(arrays.as_tuples(take(directions, topology.vertex_rows))))
    else:
        _set_at_corners(data, directions, corner_rows)
    off = _corners_off(data, directions, corner_rows)
    if len(faces := _visible_faces(off, positions, topology.triangles)):
        # Around folds, Blender's smooth normal is no base for an offset; a flat face's normal always is.
        arrays.write_attribute(data, "sharp_face", "BOOLEAN", "FACE", are_used(len(topology.triangles), faces))
        _set_at_corners(data, directions, corner_rows)
        off = _corners_off(data, directions, corner_rows)
        kind = "Blender cannot show the normals of some faces; they are kept until the mesh is edited"
        report.warn(kind, data.name, len(_visible_faces(off, positions, topology.triangles)))
    arrays.write_vectors(data, mesh_metadata.corner_attribute(NORMAL), "CORNER", take(normals, corner_rows))
    return len(off)


def _set_at_corners(data: bpy.types.Mesh, directions: Array, corner_rows: Array) -> None:
    """Corners of one row share their tuple."""
    rows = np.fromiter(arrays.as_tuples(directions), object, len(directions))
    data.normals_split_custom_set(rows.take(corner_rows).tolist())


def _corners_off(data: bpy.types.Mesh, directions: Array, corner_rows: Array) -> Array:
    """Returns the corners that have a direction, and show another."""
    shown, off = arrays.read(data.corner_normals, "vector", width=3), np.empty(len(corner_rows), bool)
    for block, rows in in_blocks(corner_rows):
        off[block] = ~(dot(shown[block], take(directions, rows)) > SHOWN_WELL)
    corners = np.flatnonzero(off)
    return corners[directions[corner_rows[corners]].any(axis=1)]


def _visible_faces(corners: Array, positions: Array, triangles: Array) -> Array:
    faces = np.flatnonzero(are_used(len(triangles), corners // 3))
    if not len(faces):
        return faces
    return faces[lengths(face_normals(positions, triangles[faces])) > (1e-6 * diagonal(positions)) ** 2]
