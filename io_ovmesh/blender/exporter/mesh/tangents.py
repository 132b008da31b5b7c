"""Blender's MikkTSpace tangents, also on n-gons, which `calc_tangents` refuses."""

from typing import Any

import bpy
import numpy as np

from ....geometry.rows import take
from ....geometry.vectors import orthogonal_to, unit
from ....geometry.winding import plain_parities
from ....model.vertices import Array
from ...common import arrays

LARGEST_FACE = 4
BULK_SPEEDUP = 16


def _calculate(mesh: bpy.types.Mesh, uv_name: str, signs: Array) -> tuple[Array, Array]:
    """Calculates tangents, and only the parities that are 0 in `signs`, which Blender is slow to hand over."""
    mesh.calc_tangents(uvmap=uv_name)
    directions, loops = arrays.read(mesh.loops, "tangent", width=3), mesh.loops
    unknown = np.flatnonzero(signs == 0)
    if len(unknown) * BULK_SPEEDUP > len(signs):
        signs = arrays.read(loops, "bitangent_sign")
    else:
        signs[unknown] = [loops[corner].bitangent_sign for corner in unknown.tolist()]
    mesh.free_tangents()
    return directions, signs[:, None]


def calculate_mikktspace(
    mesh: bpy.types.Mesh, uv_name: str, uvs: Array, positions: Array, corner_vertices: Array, triangles: Array
) -> tuple[Array, Array, Array | None, Array]:
    """Returns a tangent and a parity for each corner, given `triangles` of corner numbers.

    The corners of n-gons are multiplied, one for each of their triangles. Then the third result is the mesh's corner
    for each new one, and the fourth is the triangles on the new corners.
    """
    starts = arrays.read_indices(mesh.polygons, "loop_start")
    sizes = np.diff(starts, append=len(mesh.loops))
    if sizes.max() <= LARGEST_FACE:
        return *_calculate(mesh, uv_name, plain_parities(uvs, positions, corner_vertices, starts)), None, triangles
    small = sizes <= LARGEST_FACE
    of_small = np.repeat(small, sizes)
    of_ngon = ~of_small[triangles[:, 0]]
    corners = np.concatenate([np.flatnonzero(of_small), triangles[of_ngon].ravel()])
    renumbered = (np.cumsum(of_small) - 1)[triangles]
    renumbered[of_ngon] = np.arange(of_small.sum(), len(corners)).reshape(-1, 3)
    new_sizes = np.concatenate([sizes[small], np.full(of_ngon.sum(), 3)])
    return *_calculate_on_copy(mesh, uvs, positions, corner_vertices, corners, new_sizes), corners, renumbered


def _calculate_on_copy(
    mesh: bpy.types.Mesh, uvs: Array, positions: Array, corner_vertices: Array, corners: Array, sizes: Array
) -> tuple[Array, Array]:
    normals = take(arrays.read(mesh.corner_normals, "vector", width=3), corners)
    copy = bpy.data.meshes.new("io_ovmesh tangents")
    try:
        arrays.add_faces(copy, positions, corner_vertices[corners], sizes)
        layer: Any = copy.uv_layers.new(name="UVMap", do_init=False)
        arrays.write(layer.uv, "vector", take(uvs, corners))
        copy.normals_split_custom_set(list(arrays.as_tuples(normals)))
        directions, signs = _calculate(copy, "UVMap", np.zeros(len(corners), np.float32))
    finally:
        bpy.data.meshes.remove(copy)
    return orthogonal_to(unit(normals), directions).astype(np.float32, copy=False), signs
