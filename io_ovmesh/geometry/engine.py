"""The engine layout: the interleaved 56-byte vertex of Overload's Mesh."""

from dataclasses import dataclass

import numpy as np

from ..model.mesh import Mesh
from ..model.validation import validate_mesh
from ..model.vertices import BINORMAL, FIRST_UV, NORMAL, POSITION, TANGENT, Array, Geometry, widened
from .bounds import Sphere, bounding_sphere
from .primitives import primitives
from .reindex import split_at_mirrored_uvs
from .rows import compact, take
from .tangents import bitangents, unit_normals, unit_tangents
from .weights import Skin, to_skin

FLOATS_PER_VERTEX = 14
COLUMNS = {
    POSITION: slice(0, 3),
    FIRST_UV: slice(3, 5),
    NORMAL: slice(5, 8),
    TANGENT: slice(8, 11),
    BINORMAL: slice(11, 14),
}


@dataclass(frozen=True, eq=False, repr=False)
class EngineMesh:
    """One submesh as Overload holds it: Y is up, and V runs up the image."""

    vertices: Array
    """(N, 14) float32 in C order: position 3, uv 2, normal 3, tangent 3, bitangent 3."""
    indices: Array
    """Flat uint32, three to a triangle."""
    material_index: int
    bounding_sphere: Sphere
    bone_ids: Array | None = None
    """(N, 4) uint32 bone handles, for a skinned mesh."""
    bone_weights: Array | None = None
    """(N, 4) float32, summing to 1; all zero on a vertex that no bone moves."""

    def __repr__(self) -> str:
        sizes = f"{len(self.vertices):,} vertices, {len(self.indices) // 3:,} triangles"
        return f"EngineMesh({sizes}, material {self.material_index}, radius {self.bounding_sphere.radius:g})"


def interleave(geometry: Geometry, triangles: Array) -> Array:
    """Returns the buffer of a geometry, with Ogre's V, and with the normals and tangents that it lacks computed."""
    normals = unit_normals(geometry, triangles)
    no_uvs = np.broadcast_to(np.array([0, 1], np.float32), (len(geometry), 2))
    uvs = widened(geometry.uvs[0], 2) if geometry.uvs else no_uvs
    tangents = unit_tangents(geometry, normals, triangles)
    parts = [geometry.positions, uvs, normals, tangents[:, :3], bitangents(normals, tangents)]
    return np.concatenate(parts, axis=1, out=np.empty((len(geometry), FLOATS_PER_VERTEX), np.float32))


def overload_vertices(geometry: Geometry, triangles: Array) -> Array:
    """Returns the same buffer with V running up the image."""
    vertices, v = interleave(geometry, triangles), COLUMNS[FIRST_UV].start + 1
    vertices[:, v] = 1 - vertices[:, v]
    return vertices


def engine_mesh(vertices: Array, triangles: Array, material_index: int, skin: Skin | None = None) -> EngineMesh:
    """Returns the part of a buffer that some triangles use."""
    used, numbers = compact(len(vertices), triangles)
    vertices = take(vertices, used)
    bones = (None, None) if skin is None else (take(skin.bones, used).astype(np.uint32), take(skin.weights, used))
    indices = numbers.take(triangles.ravel()).astype(np.uint32)
    return EngineMesh(vertices, indices, material_index, bounding_sphere(vertices[:, COLUMNS[POSITION]]), *bones)


@np.errstate(all="ignore")
def engine_meshes(mesh: Mesh) -> list[EngineMesh]:
    """Returns Overload's Mesh for each triangle submesh; `material_index` is the submesh's number.

    Each holds only the vertices that it uses. Normals and tangents that the mesh lacks are computed.
    """
    validate_mesh(mesh)
    mesh = split_at_mirrored_uvs(mesh)
    drawn = {n: primitives(mesh, submesh) for n, submesh in enumerate(mesh.submeshes) if submesh.operation.corners == 3}
    skinned = any(len(geometry.weights) for geometry in mesh.geometries().values())
    parts = []
    for target, geometry in mesh.geometries().items():
        users = [number for number in drawn if mesh.target_of(number) == target]
        if users:
            vertices = overload_vertices(geometry, np.concatenate([drawn[number] for number in users]))
            skin = to_skin(geometry.weights, len(geometry)) if skinned else None
            parts += [engine_mesh(vertices, drawn[number], number, skin) for number in users]
    return sorted(parts, key=lambda part: part.material_index)
