"""Which way faces wind in a UV map, which is the parity that MikkTSpace gives their tangents."""

from itertools import combinations

import numpy as np

from ..model.vertices import Array
from .rows import ROWS_IN_CACHE

LEAST_TURN = 1e-4  # Of the face's size; rounding cannot turn a corner this far.
LEAST_AREA = 1e-30
SCATTER = 0.7548777


def as_complex(uvs: Array) -> Array:
    return np.ascontiguousarray(uvs, np.float32).view(np.complex64)[:, 0]


def plain_parities(uvs: Array, positions: Array, corner_vertices: Array, starts: Array) -> Array:
    """Returns 1 or -1 for each corner of triangles and quads, given the first corner of each face.

    It is 0 where MikkTSpace looks to the neighbours: on faces that are folded or flat in the map, or that have two
    corners in one place.
    """
    parities = np.zeros(len(uvs), np.float32)
    sizes = np.diff(starts, append=len(uvs))
    points = as_complex(uvs)
    with np.errstate(all="ignore"):
        # One number for each place; two places with the same only send a face the slow way.
        places = positions[:, 0] + positions[:, 1] * SCATTER + positions[:, 2] * SCATTER**2
        for size in (3, 4):
            faces = starts[sizes == size]
            for first in range(0, len(faces), ROWS_IN_CACHE):
                corners = faces[first : first + ROWS_IN_CACHE] + np.arange(size)[:, None]
                apart = _apart(places.take(corner_vertices.take(corners)))
                parities[corners] = _winding(points.take(corners)) * apart
    return parities


def _winding(points: Array) -> Array:
    """Returns the winding of faces whose corners run down the columns, as complex numbers."""
    edges = np.roll(points, -1, axis=0) - points
    u, v = edges.real.copy(), edges.imag.copy()
    turns = u * np.roll(v, -1, axis=0) - v * np.roll(u, -1, axis=0)
    least = LEAST_TURN * (u * u + v * v).sum(axis=0) + LEAST_AREA
    return (turns.min(axis=0) > least).astype(np.float32) - (turns.max(axis=0) < -least)


def _apart(places: Array) -> Array:
    return np.logical_and.reduce([np.abs(one - other) > 0 for one, other in combinations(places, 2)])
