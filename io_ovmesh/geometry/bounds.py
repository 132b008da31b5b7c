"""Bounding volumes as Ogre and Overload define them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..model.mesh import Bounds, Mesh
from ..model.vertices import Array
from .rows import ROWS_IN_CACHE
from .vectors import dot, extent


@dataclass(frozen=True, eq=False)
class Sphere:
    center: Array
    radius: float


def _farthest(points: Array) -> float:
    squares = dot(points, points)
    return float(np.sqrt(squares.max(initial=0, where=np.isfinite(squares))))


def bounding_sphere(positions: Array) -> Sphere:
    """Returns Overload's sphere of a mesh: about the middle of the box, out to the farthest vertex."""
    low, high = extent(positions)
    center = (low + high) / 2
    return Sphere(center, _farthest(positions - center))


def model_sphere(spheres: Sequence[Sphere]) -> Sphere:
    """Returns Overload's sphere of a model: the only mesh's, or the one around the box that holds them all."""
    if len(spheres) == 1:
        return spheres[0]
    low, high = extent(np.array([s.center + side * s.radius for s in spheres for side in (-1, 1)]).reshape(-1, 3))
    return Sphere((low + high) / 2, float(np.linalg.norm(high - low)) / 2)


def bounds_around(positions: Array) -> Bounds:
    """Returns Ogre's tight box, and its radius about the origin."""
    low, high = extent(positions)
    blocks = (positions[start : start + ROWS_IN_CACHE] for start in range(0, len(positions), ROWS_IN_CACHE))
    exact = max((_farthest(block.astype(np.float64)) for block in blocks), default=0.0)
    with np.errstate(over="ignore"):
        radius = np.float32(exact)
    if float(radius) < exact:
        radius = np.nextafter(radius, np.float32(np.inf))
    return Bounds(tuple(low.tolist()), tuple(high.tolist()), float(radius))


def all_positions(mesh: Mesh) -> Array:
    return np.concatenate([np.empty((0, 3), np.float32), *(g.positions for g in mesh.geometries().values())])


def mesh_bounds(mesh: Mesh) -> Bounds:
    return bounds_around(all_positions(mesh))
