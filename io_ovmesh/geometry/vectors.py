"""Arithmetic on arrays of vectors, along their last axis."""

import numpy as np

from ..model.vertices import Array

NO_LENGTH = 1e-20


def dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", first, second))


def lengths(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array, fallback: Array | tuple[float, ...] | float = 0.0) -> Array:
    """Returns the vectors at length 1, with `fallback` for those that have no direction."""
    with np.errstate(all="ignore"):
        length = lengths(vectors)[..., None]
        result: Array = vectors / length
    usable = (length > NO_LENGTH) & np.isfinite(length)
    return result if usable.all() else np.where(usable, result, fallback).astype(result.dtype)


def face_normals(corners: Array) -> Array:
    """Returns the normals of (n, 3, 3) triangles, each twice as long as its area. `np.cross` is slow for few."""
    with np.errstate(all="ignore"):
        first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        return np.asarray(first[:, [1, 2, 0]] * second[:, [2, 0, 1]] - first[:, [2, 0, 1]] * second[:, [1, 2, 0]])


def perpendicular(normals: Array) -> Array:
    """Returns some unit vector at right angles to each unit normal."""
    axis = np.eye(3, dtype=normals.dtype)[np.abs(normals).argmin(axis=-1)]
    return unit(axis - normals * dot(axis, normals)[..., None])


def orthogonal_to(normals: Array, tangents: Array) -> Array:
    """Returns unit tangents at right angles to unit normals, as near the given ones as can be."""
    tangents = unit(tangents)
    projected = tangents - normals * dot(tangents, normals)[:, None]
    lost = ~(dot(projected, projected) > 1e-6)
    projected[lost] = perpendicular(normals[lost])
    return unit(projected)


def extent(points: Array) -> tuple[Array, Array]:
    """Returns the box around the finite points; all zero if there are none."""
    if not np.isfinite(points).all():
        points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.zeros(3), np.zeros(3)
    # Column by column, numpy reduces several times faster than along axis 0.
    return np.array([c.min() for c in points.T], np.float64), np.array([c.max() for c in points.T], np.float64)


def diagonal(points: Array) -> float:
    """Returns the size of the points' box, or 1 where it has none."""
    low, high = extent(points)
    return float(np.linalg.norm(high - low)) or 1.0
