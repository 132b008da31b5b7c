"""Blender's MikkTSpace tangents, also on n-gons, which `calc_tangents` refuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....geometry.rows import compact, ranges, split_corners, take
from ....geometry.smooth_tangents import estimate_share_on_seams, smooth_tangents
from ....geometry.vectors import orthogonal_to, unit
from ....geometry.winding import plain_parities
from ....model.vertices import Array
from ...common import arrays

TANGENT_ROUNDING = 2e-4
LARGEST_FACE = 4
BULK_SPEEDUP = 16
MANY_CORNERS = 20_000
"""From here on, working out parities is faster than reading them."""
MOST_CORNERS_FOR_BLENDER = 150_000
MOST_ON_SEAMS = 0.08
"""With a greater share of the corners on seams or open edges, Blender is left too many to gain by doing the rest."""


class FaceTangents(NamedTuple):
    directions: Array
    signs: Array
    rows: Array | None = None
    """Each corner's row of the two, which is the same for the corners of a vertex that agree. None: its own number."""

    def tables(self) -> list[tuple[Array, float]]:
        """Returns what `split_corners` needs to tell the corners apart."""
        if self.rows is not None:
            return [(self.rows[:, None], 0)]
        return [(self.directions, TANGENT_ROUNDING), *([(self.signs, 0)] if np.ptp(self.signs) else [])]

    def at(self, corners: Array) -> Array:
        rows = corners if self.rows is None else self.rows[corners]
        return np.hstack([take(self.directions, rows), take(self.signs, rows)])


def _calculate(mesh: bpy.types.Mesh, uv_name: str, signs: Array | None = None) -> FaceTangents:
    """Calculates tangents, and only the parities that `signs` lacks or has as 0, as Blender hands them over slowly."""
    mesh.calc_tangents(uvmap=uv_name)
    directions, loops = arrays.read(mesh.loops, "tangent", width=3), mesh.loops
    if signs is None or len(unknown := np.flatnonzero(signs == 0)) * BULK_SPEEDUP > len(signs):
        signs = arrays.read(loops, "bitangent_sign")
    else:
        signs[unknown] = [loops[corner].bitangent_sign for corner in unknown.tolist()]
    mesh.free_tangents()
    return FaceTangents(directions, signs[:, None])


def calculate_mikktspace(
    mesh: bpy.types.Mesh, uv_name: str, uvs: Array, positions: Array, corner_vertices: Array, triangles: Array
) -> tuple[FaceTangents, Array | None, Array]:
    """Returns the tangents and parities of the corners, given `triangles` of corner numbers.

    The corners of n-gons are multiplied, one for each of their triangles. Then the second result is the mesh's corner
    for each new one, and the third is the triangles on the new corners.
    """
    starts = arrays.read_indices(mesh.polygons, "loop_start")
    sizes = np.concatenate([starts[1:], [len(uvs)]], dtype=np.int32) - starts
    if sizes.max() <= LARGEST_FACE:
        if len(uvs) < MANY_CORNERS:
            return _calculate(mesh, uv_name), None, triangles
        if len(uvs) > MOST_CORNERS_FOR_BLENDER and _is_mostly_smooth(mesh, uvs, corner_vertices):
            return _calculate_smooth(mesh, uvs, positions, corner_vertices, starts), None, triangles
        return _calculate(mesh, uv_name, plain_parities(uvs, positions, corner_vertices, starts)), None, triangles
    small = sizes <= LARGEST_FACE
    of_small = np.repeat(small, sizes)
    of_ngon = ~of_small[triangles[:, 0]]
    corners = np.concatenate([np.flatnonzero(of_small), triangles[of_ngon].ravel()])
    renumbered = (np.cumsum(of_small) - 1)[triangles]
    renumbered[of_ngon] = np.arange(of_small.sum(), len(corners)).reshape(-1, 3)
    new_sizes = np.concatenate([sizes[small], np.full(of_ngon.sum(), 3)])
    return _calculate_on_copy(mesh, uvs, positions, corner_vertices, corners, new_sizes), corners, renumbered


def _is_mostly_smooth(mesh: bpy.types.Mesh, uvs: Array, corner_vertices: Array) -> bool:
    if mesh.normals_domain != "POINT" or mesh.has_custom_normals:
        return False
    on_open_edges = max(2 * len(mesh.edges) / len(uvs) - 1, 0)
    return on_open_edges + estimate_share_on_seams(corner_vertices, uvs, len(mesh.vertices)) <= MOST_ON_SEAMS


def _calculate_smooth(
    mesh: bpy.types.Mesh, uvs: Array, positions: Array, corner_vertices: Array, starts: Array
) -> FaceTangents:
    """Leaves Blender only the faces around the vertices whose tangent is not simple."""
    normals = arrays.read(mesh.vertex_normals, "vector", width=3)
    directions, signs = smooth_tangents(positions, normals, corner_vertices, uvs, starts)
    is_missing, rows = take(signs[:, 0] == 0, corner_vertices), corner_vertices.copy()
    if len(missing := np.flatnonzero(is_missing)):
        sizes = np.diff(starts, append=len(uvs))
        faces = np.unique(starts.searchsorted(missing, "right") - 1)
        corners = ranges(starts[faces], sizes[faces])
        used, numbers = compact(len(positions), corner_vertices[corners])
        # Each of those vertices has all of its faces there, and so the same normal.
        with _temp_mesh(positions[used], numbers[corner_vertices[corners]], sizes[faces], uvs[corners]) as copy:
            found = np.hstack(_calculate(copy, "UVMap")[:2])[is_missing[corners]]
        chosen, numbers = split_corners(corner_vertices[missing], len(positions), [(found, TANGENT_ROUNDING)])
        rows[missing] = numbers + len(positions)
        directions, signs = np.vstack([directions, found[chosen, :3]]), np.vstack([signs, found[chosen, 3:]])
    return FaceTangents(directions, signs, rows)


def _calculate_on_copy(
    mesh: bpy.types.Mesh, uvs: Array, positions: Array, corner_vertices: Array, corners: Array, sizes: Array
) -> FaceTangents:
    normals = take(arrays.read(mesh.corner_normals, "vector", width=3), corners)
    with _temp_mesh(positions, corner_vertices[corners], sizes, take(uvs, corners)) as copy:
        copy.normals_split_custom_set(list(arrays.as_tuples(normals)))
        directions, signs, _ = _calculate(copy, "UVMap")
    return FaceTangents(orthogonal_to(unit(normals), directions).astype(np.float32, copy=False), signs)


@contextmanager
def _temp_mesh(positions: Array, corner_vertices: Array, sizes: Array, uvs: Array) -> Iterator[bpy.types.Mesh]:
    mesh = bpy.data.meshes.new("io_ovmesh tangents")
    try:
        arrays.add_faces(mesh, positions, corner_vertices, sizes)
        layer: Any = mesh.uv_layers.new(name="UVMap", do_init=False)
        arrays.write(layer.uv, "vector", uvs)
        yield mesh
    finally:
        bpy.data.meshes.remove(mesh)
