"""Normals and tangent frames for vertices that lack them, and frames as quaternions."""

import numpy as np

from ..model.vertices import BINORMAL, Array, Geometry, widened
from . import quaternions
from .rows import take
from .vectors import dot, face_normals, orthogonal_to, unit

UP = (0.0, 1.0, 0.0)
SMALLEST_W = 1 / 32767  # A QTangent's w carries the parity in its sign, so it must not round to zero.


def _sum_at_vertices(per_triangle: Array, positions: Array, triangles: Array) -> Array:
    """Adds a vector of each triangle to its vertices, weighted by the corner's angle."""
    corners = take(positions.astype(np.float64), triangles)
    with np.errstate(all="ignore"):
        sides = unit(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-dot(sides, np.roll(sides, 1, axis=1)), -1, 1))
    sums = [np.bincount(triangles.ravel(), (angles * c[:, None]).ravel(), len(positions)) for c in per_triangle.T]
    return np.stack(sums, axis=1).astype(np.float64)


def unit_normals(geometry: Geometry, triangles: Array) -> Array:
    """Returns the stored normals at unit length; smooth ones where there are none."""
    stored = geometry.normals
    normals = unit(np.zeros((len(geometry), 3), np.float32) if stored is None else stored.astype(np.float32))
    if (missing := ~normals.any(axis=1)).any():
        positions = geometry.positions.astype(np.float64)
        smooth = _sum_at_vertices(unit(face_normals(take(positions, triangles))), positions, triangles)
        normals[missing] = unit(smooth[missing], UP)
    return normals


def parities(normals: Array, tangents: Array, binormals: Array | None) -> Array:
    """Returns +1 or -1 for each vertex: the side of normal x tangent on which the bitangent lies."""
    if binormals is not None:
        with np.errstate(all="ignore"):
            side = dot(np.cross(normals, widened(tangents, 3)), widened(binormals, 3))
    else:
        side = widened(tangents, 4, 1)[:, 3]
    return np.where(side < 0, np.float32(-1), np.float32(1))


def uv_directions(geometry: Geometry, triangles: Array) -> tuple[Array, Array]:
    """Returns each triangle's unit directions of rising U and of the image's top; zero on degenerate UVs."""
    uvs = widened(geometry.uvs[0], 2) if geometry.uvs else np.zeros((len(geometry), 2))
    points = take(geometry.positions.astype(np.float64), triangles)
    coordinates = take(uvs.astype(np.float64), triangles)
    with np.errstate(all="ignore"):
        first, second = points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]
        (u1, v1), (u2, v2) = (coordinates[:, 1] - coordinates[:, 0]).T, (coordinates[:, 2] - coordinates[:, 0]).T
        side = np.sign(u1 * v2 - u2 * v1)[:, None]
        along = (first * v2[:, None] - second * v1[:, None]) * side
        up = (first * u2[:, None] - second * u1[:, None]) * side
    return unit(along), unit(up)


def unit_tangents(geometry: Geometry, normals: Array, triangles: Array) -> Array:
    """Returns (vertices, 4) tangents with parity, at right angles to `normals`: stored, else computed."""
    stored = geometry.tangents
    if stored is None:
        directions, signs = np.zeros_like(normals), np.ones(len(normals), np.float32)
    else:
        directions = unit(widened(stored, 3).astype(np.float32))
        signs = parities(normals, stored, geometry.values(BINORMAL))
    if (missing := ~directions.any(axis=1)).any():
        along, up = (_sum_at_vertices(d, geometry.positions, triangles) for d in uv_directions(geometry, triangles))
        directions[missing] = along[missing]
        signs[missing] = parities(normals, along, up)[missing]
    return np.column_stack([orthogonal_to(normals, directions), signs])


def bitangents(normals: Array, tangents: Array) -> Array:
    """Computes the bitangents of tangents with parity."""
    return np.cross(normals, tangents[:, :3]) * tangents[:, 3:]


def from_qtangents(stored: Array) -> tuple[Array, Array]:
    """Normals, and tangents with parity, of Ogre-Next's x, y, z, w quaternions."""
    matrices = quaternions.to_matrices(quaternions.normalise(np.roll(stored, 1, axis=1)))
    tangents = np.column_stack([matrices[:, :, 1], np.where(stored[:, 3] < 0, -1, 1)])
    return matrices[:, :, 0].astype(np.float32), tangents.astype(np.float32)


def to_qtangents(normals: Array, tangents: Array) -> Array:
    normals = unit(normals.astype(np.float64), UP)
    along = orthogonal_to(normals, tangents[:, :3].astype(np.float64))
    rotations = quaternions.from_matrices(np.stack([normals, along, np.cross(normals, along)], axis=2))
    rotations[:, 0] = np.maximum(rotations[:, 0], SMALLEST_W)
    return np.roll(rotations * parities(normals, tangents, None)[:, None], -1, axis=1)
