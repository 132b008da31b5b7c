"""MikkTSpace's tangents where they are simple: on a vertex with one closed fan of faces, and no seam or sharp edge.

There the tangent is the mean of the triangles' own, each laid into the plane of the normal and weighted by its angle.
"""

import numpy as np

from ..model.vertices import Array
from .rows import in_blocks
from .winding import as_complex, face_parities, scatter

FULL_TURN, TURN_TOLERANCE = 2 * np.pi, 0.01
SAMPLE_STEP = 61
MIXERS = np.array([0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35], np.uint32)
STEEPEST = 0.99
"""Of the squared cosine between a triangle's tangent and a normal. Beyond it, rounding decides the direction."""
PARTS = 16
"""Faces are summed in so many parts, each of which takes the memory of the last."""


def estimate_share_on_seams(corner_vertices: Array, uvs: Array, vertex_count: int) -> float:
    """Returns about what share of the corners have another UV than the last corner of their vertex."""
    points, last = as_complex(uvs), np.zeros(vertex_count, np.complex64)
    for block, vertices in in_blocks(corner_vertices):
        last[vertices] = points[block]
    return float(np.mean(last[corner_vertices[::SAMPLE_STEP]] != points[::SAMPLE_STEP]))


@np.errstate(all="ignore")
def smooth_tangents(
    positions: Array, normals: Array, corner_vertices: Array, uvs: Array, starts: Array
) -> tuple[Array, Array]:
    """Returns each vertex's tangent and parity, which is 0 where the tangent is not simple.

    Faces are triangles and quads, given by their first corners.
    """
    from concurrent.futures import ThreadPoolExecutor  # Small meshes are spared loading it.

    rows = np.empty((len(positions), 8), np.float32)  # Rows of 32 bytes are the fastest to gather.
    rows[:, :3], rows[:, 3:6], rows[:, 6] = positions, normals, scatter(positions)
    points, sizes, sums = as_complex(uvs), np.diff(starts, append=len(uvs)), np.zeros((4, len(rows)))

    @np.errstate(all="ignore")
    def sum_faces(size: int, faces: Array) -> tuple[int, list[Array]]:
        vertices, shares = np.empty((size, len(faces)), np.intp), np.empty((4, size, len(faces)))
        for block, firsts in in_blocks(faces):
            corners = _fan_corners(firsts, size, points, positions, corner_vertices)
            vertices[:, block], mapped = corner_vertices[corners], points[corners]
            at = vertices[:, block]
            gathered = np.ascontiguousarray(rows.take(at, axis=0)[..., :7].transpose(0, 2, 1))
            signs = face_parities(mapped, gathered[:, 6])
            shares[..., block] = _shares(gathered[:, :3], gathered[:, 3:6], mapped.imag, signs).swapaxes(0, 1)
            shares[3, :, block] += _unmatched_edges(at, mapped, signs)
        vertices -= (lowest := vertices.min())
        return lowest, [np.bincount(vertices.ravel(), share.ravel()) for share in shares]

    parts = [(size, faces) for size in (3, 4) for faces in np.array_split(starts[sizes == size], PARTS) if len(faces)]
    with ThreadPoolExecutor(2) as threads:
        for lowest, found in threads.map(sum_faces, *zip(*parts, strict=True)):
            for total, values in zip(sums, found, strict=True):
                total[lowest : lowest + len(values)] += values
    tangents = sums[:3].astype(np.float32)
    tangents -= normals.T * _dot(normals.T, tangents)
    length = np.sqrt(_dot(tangents, tangents))
    # Tangents that cancel out leave a direction that depends on rounding.
    is_simple = (np.abs(np.abs(sums[3]) - FULL_TURN) < TURN_TOLERANCE) & (length > 1)
    return np.column_stack([*tangents / length]), np.where(is_simple, np.sign(sums[3]), 0).astype(np.float32)[:, None]


def _dot(first: Array, second: Array) -> Array:
    """Of vectors whose components run down the first axis."""
    total: Array = first[0] * second[0]
    total += first[1] * second[1]
    total += first[2] * second[2]
    return total


def _fan_corners(firsts: Array, size: int, points: Array, positions: Array, corner_vertices: Array) -> Array:
    """Returns corners, a face to a column. A quad starts where it is cut: the shorter way in the map, else in space."""
    corners = firsts + np.arange(size)[:, None]
    if size == 3:
        return corners
    across = points[corners[2:]] - points[corners[:2]]
    lengths = across.real**2 + across.imag**2
    if len(ties := np.flatnonzero(lengths[0] == lengths[1])):
        ends = positions.take(corner_vertices.take(corners.take(ties, axis=1)), axis=0)
        diagonals = (ends[2:] - ends[:2]).transpose(2, 0, 1)
        lengths[:, ties] = _dot(diagonals, diagonals)
    corners += lengths[1] < lengths[0]
    corners[3] = np.where(lengths[1] < lengths[0], firsts, corners[3])
    return corners


def _shares(places: Array, normals: Array, heights: Array, signs: Array) -> Array:
    """Returns what each corner adds to its vertex's tangent, and its angle about its normal times its parity."""
    shares = np.zeros((len(places), 4, len(signs)), np.float32)
    for fan in range(1, len(places) - 1):
        ring = (0, fan, fan + 1)
        edges = [places[ring[side - 2]] - places[ring[side]] for side in range(3)]
        squares = [_dot(edge, edge) for edge in edges]
        tangents = edges[0] * (heights[fan + 1] - heights[0]) + edges[2] * (heights[fan] - heights[0])
        tangents /= np.sqrt(_dot(tangents, tangents)) * signs
        for side, corner in enumerate(ring):
            leaving, arriving, normal = edges[side], edges[side - 1], normals[corner]
            rise, fall, lean = _dot(normal, leaving), _dot(normal, arriving), _dot(normal, tangents) ** 2
            spans = np.sqrt((squares[side] - rise**2) * (squares[side - 1] - fall**2))
            angles = np.arccos((rise * fall - _dot(leaving, arriving)) / spans)
            angles[lean > STEEPEST] = np.nan
            shares[corner, :3] += tangents * (angles / np.sqrt(1 - lean))
            shares[corner, 3] += angles * signs
    return shares


def _unmatched_edges(vertices: Array, points: Array, signs: Array) -> Array:
    """Returns whole numbers that cancel around a vertex if its faces wind alike and agree on the UVs of their edges."""
    words = points.view(np.uint32)
    ends = vertices.astype(np.uint32) * MIXERS[0] + words[:, ::2] * MIXERS[1] + words[:, 1::2] * MIXERS[2]
    ends += signs > 0
    ends ^= ends >> np.uint32(15)
    edges = ((ends * np.roll(ends, -1, axis=0)) >> np.uint32(2)).view(np.int32)
    return edges - np.roll(edges, 1, axis=0)
