"""Makes Blender shade a mesh with the file's normals."""

import bpy
import numpy as np

from ...geometry.frames import face_normals
from ...geometry.rows import take
from ...geometry.vectors import diagonal, dot, lengths, unit
from ...geometry.welding import Topology
from ...model.report import Report
from ...model.vertices import NORMAL, Array
from .. import arrays, memory

# Blender packs a custom normal into two 16-bit angles, and averages those that lie closer than 0.8 degrees.
SHOWN_AS_STORED = float(np.cos(np.radians(1.0)))
SHOWN_WELL = float(np.cos(np.radians(0.85)))


def set_normals(data: bpy.types.Mesh, positions: Array, topology: Topology, normals: Array, report: Report) -> int:
    """Sets custom normals, and keeps the file's exact ones in an attribute for export.

    Returns at how many corners Blender shows another normal, as it may on faces with no area.
    """
    directions, corner_rows = unit(normals), topology.corner_rows
    first_rows = np.arange(len(normals), dtype=np.int32)
    first_rows[corner_rows] = topology.vertex_rows.astype(np.int32).take(topology.triangles.ravel())
    if np.array_equal(take(directions, first_rows), directions):
        data.normals_split_custom_set_from_vertices(take(directions, topology.vertex_rows).tolist())
    else:
        _set_at_corners(data, directions, corner_rows)
    wanted = take(directions, corner_rows)
    off = _corners_off(data, wanted)
    if len(faces := _visible_faces(off, wanted, positions, topology.triangles)):
        # Around folds, Blender's smooth normal is no base for an offset; a flat face's normal always is.
        flat = np.zeros(len(topology.triangles), bool)
        flat[faces] = True
        arrays.write_attribute(data, "sharp_face", "BOOLEAN", "FACE", flat)
        _set_at_corners(data, directions, corner_rows)
        off = _corners_off(data, wanted)
        kind = "Blender cannot show the normals of some faces; they are kept until the mesh is edited"
        report.warn(kind, data.name, len(_visible_faces(off, wanted, positions, topology.triangles)))
    unshown = int(wanted[off].any(axis=1).sum())
    stored = normals.take(corner_rows, axis=0, out=wanted, mode="clip")
    arrays.write_vectors(data, memory.corner_attribute(NORMAL), "CORNER", stored)
    return unshown


def _set_at_corners(data: bpy.types.Mesh, directions: Array, corner_rows: Array) -> None:
    """Blender takes only Python lists quickly; corners of one row share theirs."""
    rows = np.fromiter(directions.tolist(), object, len(directions))
    data.normals_split_custom_set(rows.take(corner_rows).tolist())


def _corners_off(data: bpy.types.Mesh, wanted: Array) -> Array:
    return np.flatnonzero(~(dot(arrays.read(data.corner_normals, "vector", width=3), wanted) > SHOWN_WELL))


def _visible_faces(corners: Array, wanted: Array, positions: Array, triangles: Array) -> Array:
    faces = np.unique(corners[wanted[corners].any(axis=1)] // 3)
    if not len(faces):
        return faces
    return faces[lengths(face_normals(positions, triangles[faces])) > (1e-6 * diagonal(positions)) ** 2]
