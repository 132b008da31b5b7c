"""MikkTSpace's tangents where they are simple: on a vertex with one closed fan of faces, and no seam or sharp edge.

There the tangent is the mean of the triangles' own, each laid into the plane of the normal and weighted by its angle.
"""

from collections.abc import Iterator

import numpy as np

from ..model.vertices import Array
from .rows import ROWS_IN_CACHE, in_blocks
from .winding import as_complex

FULL_TURN, TURN_TOLERANCE = 2 * np.pi, 0.01
SAMPLE_STEP = 61
MIXERS = np.array([0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35], np.uint32)
NEXT, PREVIOUS = np.array([[1, 2, 0], [2, 0, 1]])
QUAD_HALVES = np.array([[0, 0], [1, 2], [2, 3]])[..., None]


def estimate_share_on_seams(corner_vertices: Array, uvs: Array, vertex_count: int) -> float:
    """Returns about what share of the corners have another UV than the last corner of their vertex."""
    points, last = as_complex(uvs), np.zeros(vertex_count, np.complex64)
    for block, vertices in in_blocks(corner_vertices):
        last[vertices] = points[block]
    return float(np.mean(last[corner_vertices[::SAMPLE_STEP]] != points[::SAMPLE_STEP]))


@np.errstate(all="ignore")
def smooth_tangents(
    positions: Array, normals: Array, corner_vertices: Array, uvs: Array, parities: Array, starts: Array
) -> Array:
    """Returns each vertex's tangent, or NaN where it is not simple.

    Faces are triangles and quads, given by their first corners. `parities` are those of `plain_parities`.
    """
    count = 3 * (len(uvs) - 2 * len(starts))
    vertices, shares, turns = np.empty(count, np.intp), np.empty((3, count), np.float32), np.empty(count)
    axes, normal_axes = np.ascontiguousarray(positions.T), np.ascontiguousarray(normals.T)
    points, end = as_complex(uvs), 0
    for corners in _triangles(starts, points, axes, corner_vertices):
        block = slice(end, end := end + corners.size)
        vertices[block] = corner_vertices.take(corners).ravel()
        at, mapped, signs = vertices[block].reshape(3, -1), points.take(corners), parities.take(corners[0])
        weighted, angles = _shares(axes.take(at, axis=1), normal_axes.take(at, axis=1), mapped.imag, signs)
        shares[:, block] = weighted.reshape(3, -1)
        turns[block] = (_unmatched_edges(at, mapped, signs) + angles).ravel()
    sums = np.array([np.bincount(vertices, share, len(positions)) for share in shares], np.float32)
    is_simple = np.abs(np.bincount(vertices, turns, len(positions)) - FULL_TURN) < TURN_TOLERANCE
    length = np.sqrt(_dot(sums, sums))
    # Tangents that cancel out leave a direction that depends on rounding.
    return np.ascontiguousarray((sums / np.where(is_simple & (length > 1), length, np.nan)).T)


def _dot(first: Array, second: Array) -> Array:
    """Of vectors whose components run down the first axis."""
    return np.asarray(np.einsum("i...,i...->...", first, second))


def _triangles(starts: Array, points: Array, axes: Array, corner_vertices: Array) -> Iterator[Array]:
    """Yields blocks of corners, a triangle to a column. A quad is cut the shorter way in the map, else in space."""
    sizes, step = np.diff(starts, append=len(points)), ROWS_IN_CACHE // 4
    for size in (3, 4):
        faces = starts[sizes == size]
        for first in range(0, len(faces), step):
            corners = faces[first : first + step] + np.arange(size)[:, None]
            if size == 4:
                across = points.take(corners[2:]) - points.take(corners[:2])
                lengths = across.real**2 + across.imag**2
                if len(ties := np.flatnonzero(lengths[0] == lengths[1])):
                    ends = axes.take(corner_vertices.take(corners[:, ties]), axis=1)
                    lengths[:, ties] = np.square(ends[:, 2:] - ends[:, :2]).sum(axis=0)
                corners = corners[0] + ((QUAD_HALVES + (lengths[1] < lengths[0])) & 3)
            yield corners.reshape(3, -1)


def _shares(places: Array, normals: Array, heights: Array, signs: Array) -> tuple[Array, Array]:
    """Returns what each corner adds to its vertex's tangent, and its angle. Both are seen along its normal."""
    leaving = places[:, NEXT] - places
    arriving = leaving[:, PREVIOUS]
    tangents = (leaving[:, 0] * (heights[2] - heights[0]) + leaving[:, 2] * (heights[1] - heights[0]))[:, None]
    tangents = tangents - normals * _dot(normals, tangents)
    squares, rise, fall = _dot(leaving, leaving), _dot(normals, leaving), _dot(normals, arriving)
    cosines = (rise * fall - _dot(leaving, arriving)) / np.sqrt((squares - rise**2) * (squares[PREVIOUS] - fall**2))
    angles = np.arccos(cosines)
    tangents *= angles / (np.sqrt(_dot(tangents, tangents)) * signs)
    return tangents, angles


def _unmatched_edges(vertices: Array, points: Array, signs: Array) -> Array:
    """Returns whole numbers that cancel around a vertex if its faces wind alike and agree on the UVs of their edges."""
    words = points.view(np.uint32)
    ends = vertices.astype(np.uint32) * MIXERS[0] + words[:, ::2] * MIXERS[1] + words[:, 1::2] * MIXERS[2]
    ends += signs > 0
    ends ^= ends >> np.uint32(15)
    edges = ((ends * ends[NEXT]) >> np.uint32(2)).view(np.int32)
    return edges - edges[PREVIOUS]
