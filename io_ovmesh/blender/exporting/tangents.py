"""Blender's MikkTSpace tangents, also on n-gons, which `calc_tangents` refuses."""

from typing import Any

import bpy
import numpy as np

from ...geometry.rows import take
from ...geometry.vectors import orthogonal_to, unit
from ...model.vertices import Array
from .. import arrays

LARGEST_FACE = 4


def _calculated(mesh: bpy.types.Mesh, uv_name: str) -> tuple[Array, Array]:
    mesh.calc_tangents(uvmap=uv_name)
    directions, signs = arrays.read(mesh.loops, "tangent", width=3), arrays.read(mesh.loops, "bitangent_sign")
    mesh.free_tangents()
    return directions, signs[:, None]


def mikktspace(mesh: bpy.types.Mesh, uv_name: str, triangles: Array) -> tuple[Array, Array, Array | None, Array]:
    """A tangent and a parity for each corner, given `triangles` of corner numbers.

    The corners of n-gons are multiplied, one for each of their triangles. Then the third result is the mesh's corner
    for each new one, and the fourth is the triangles on the new corners.
    """
    starts = arrays.read(mesh.polygons, "loop_start", np.int32)
    sizes = np.diff(starts, append=len(mesh.loops))
    if sizes.max() <= LARGEST_FACE:
        return *_calculated(mesh, uv_name), None, triangles
    small = sizes <= LARGEST_FACE
    of_small = np.repeat(small, sizes)
    of_ngon = ~of_small[triangles[:, 0]]
    corners = np.concatenate([np.flatnonzero(of_small), triangles[of_ngon].ravel()])
    renumbered = (np.cumsum(of_small) - 1)[triangles]
    renumbered[of_ngon] = np.arange(of_small.sum(), len(corners)).reshape(-1, 3)
    new_sizes = np.concatenate([sizes[small], np.full(of_ngon.sum(), 3)])
    return *_on_copy(mesh, uv_name, corners, new_sizes), corners, renumbered


def _on_copy(mesh: bpy.types.Mesh, uv_name: str, corners: Array, sizes: Array) -> tuple[Array, Array]:
    normals = take(arrays.read(mesh.corner_normals, "vector", width=3), corners)
    copy = bpy.data.meshes.new("io_ovmesh tangents")
    try:
        arrays.add_faces(copy, arrays.positions_of(mesh), arrays.corner_vertices_of(mesh)[corners], sizes)
        layer: Any = copy.uv_layers.new(name="UVMap", do_init=False)
        arrays.write(layer.uv, "vector", take(arrays.read(mesh.uv_layers[uv_name].uv, "vector", width=2), corners))
        copy.normals_split_custom_set(normals.tolist())
        directions, signs = _calculated(copy, "UVMap")
    finally:
        bpy.data.meshes.remove(copy)
    return orthogonal_to(unit(normals), directions).astype(np.float32, copy=False), signs
