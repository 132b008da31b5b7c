"""Measures which way a surface's faces and normals point."""

import math
from collections.abc import Sequence

import numpy as np

from ..model.vertices import Array
from .rows import take
from .vectors import dot, face_normals, lengths, unit

OPEN_SHEET = 0.25
"""Faces whose normals add up to this share of their area plainly have a side that nothing covers."""
INSIDE_OUT = 0.25
"""Of the volume that faces span with their middle, this share more must lie before them than behind."""
SAMPLE = 500
SHARES = np.arange(SAMPLE) * 0.6180339887 % 1
"""Where along a list it is sampled. Even steps could fall in with a pattern of the mesh."""
MOST_TRIANGLES_FOR_EDGES = 50_000
AXIS_FACTORS = np.array([0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3], np.uint64)


def is_open_sheet(normals: Array) -> bool:
    return bool(math.hypot(*np.einsum("ij->j", normals)) > OPEN_SHEET * lengths(normals).sum())


def is_closed(triangles: Array) -> bool:
    """Tells whether each edge is run along as often one way as the other."""
    return not _sum_edges(_scrambled(triangles.astype(np.uint64)))[0]


def points_inward(parts: Sequence[tuple[Array, Array]]) -> bool:
    """Tells whether positions and triangles together are inside out, or closed with some faces the other way round."""
    count = sum(len(triangles) for _, triangles in parts)
    share = SAMPLE / max(count, 1)
    corners = np.concatenate(
        [take(points, _sample(rows, int(len(rows) * share))) for points, rows in parts], dtype=np.float64
    )
    if not (len(corners) and np.isfinite(corners).all()) or is_open_sheet(normals := face_normals(corners)):
        is_inside_out = False
    else:
        volumes = dot(normals, corners[:, 0] - np.einsum("ijk->k", corners) / (3 * len(corners)))
        is_inside_out = volumes.sum() < -INSIDE_OUT * np.abs(volumes).sum() - 1e-4 * lengths(normals).sum() ** 1.5
    if is_inside_out or count > MOST_TRIANGLES_FOR_EDGES:
        return bool(is_inside_out)
    directed, undirected = _sum_edges(np.concatenate([take(_hash_places(points), rows) for points, rows in parts]))
    return bool(directed and not undirected)


def mean_lean(positions: Array, normals: Array, triangles: Array) -> float:
    """Returns the degrees between the faces and the normals in their middles, as a mean over the area."""
    chosen = _sample(triangles, SAMPLE)
    faces = face_normals(np.nan_to_num(positions[chosen]).astype(np.float64))
    cosines = dot(unit(faces), unit(np.nan_to_num(normals[chosen]).sum(axis=1), unit(faces)))
    areas = lengths(faces)
    return float(np.degrees(np.arccos(np.clip(cosines, -1, 1))) @ areas / (areas.sum() or 1))


def _hash_places(positions: Array) -> Array:
    """Gives the same number to the vertices that a seam has split."""
    words = (positions.astype(np.float32) + np.float32(0)).view(np.uint32)
    return _scrambled(words.astype(np.uint64) @ AXIS_FACTORS)


def _sample(triangles: Array, count: int) -> Array:
    return triangles if len(triangles) <= count else take(triangles, (SHARES[:count] * len(triangles)).astype(np.intp))


def _scrambled(numbers: Array) -> Array:
    """Hashes uint64."""
    for factor in (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03):
        numbers = (numbers + np.uint64(1)) * np.uint64(factor)
        numbers ^= numbers >> np.uint64(31)
    return numbers


def _sum_edges(hashes: Array) -> tuple[int, int]:
    """Returns a sum in which opposite edges cancel, and one in which any two between the same corners do."""
    following = hashes.take([1, 2, 0], axis=1)
    products = hashes * following
    return int((products * (hashes - following)).sum()), int(np.bitwise_xor.reduce(products, axis=None))
