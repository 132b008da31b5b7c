"""Which way faces wind in a UV map, which is the parity that MikkTSpace gives their tangents."""

from itertools import combinations

import numpy as np

from ..model.vertices import Array
from .rows import in_blocks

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
    places = scatter(positions)
    for size in (3, 4):
        for _, firsts in in_blocks(starts[sizes == size]):
            corners = firsts + np.arange(size)[:, None]
            parities[corners] = face_parities(points[corners], places.take(corner_vertices[corners]))
    return parities


@np.errstate(all="ignore")
def scatter(positions: Array) -> Array:
    """Returns one number for each place. Two places with the same only send a face the slow way."""
    return np.asarray(positions[..., 0] + positions[..., 1] * SCATTER + positions[..., 2] * SCATTER**2)


@np.errstate(all="ignore")
def face_parities(points: Array, places: Array) -> Array:
    """Of faces whose corners run down the columns, with their UVs as complex numbers, and what `scatter` gives."""
    are_apart = np.logical_and.reduce([np.abs(one - other) > 0 for one, other in combinations(places, 2)])
    edges = np.roll(points, -1, axis=0) - points
    u, v = edges.real.copy(), edges.imag.copy()
    turns = u * np.roll(v, -1, axis=0) - v * np.roll(u, -1, axis=0)
    least = LEAST_TURN * (u * u + v * v).sum(axis=0) + LEAST_AREA
    return ((turns.min(axis=0) > least).astype(np.float32) - (turns.max(axis=0) < -least)) * are_apart
