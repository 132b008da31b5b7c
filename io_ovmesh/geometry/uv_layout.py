"""Measures how triangles lie in UV space. UVs are (n, 3, 2), and positions (n, 3, 3)."""

import numpy as np

from ..model.vertices import Array
from .rows import group_rows, ranges
from .vectors import face_normals, lengths

GRID = 256
TOLERATED_SHARE = 0.002
LEAST_COVER = 0.02
SQUEEZED = 0.003
"""A triangle with less than this share of the mean texel density shows no detail."""
EDGE = 1e-3
TEXELS_AT_ONCE = 1 << 20


def _cross(first: Array, second: Array) -> Array:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def uv_areas(uvs: Array) -> Array:
    return np.asarray(np.abs(_cross(uvs[:, 1] - uvs[:, 0], uvs[:, 2] - uvs[:, 0])) / 2)


def surface_areas(positions: Array) -> Array:
    return lengths(face_normals(positions)) / 2


def tile_bounds(uvs: Array) -> tuple[Array, Array]:
    """Returns the lower corner and the size of the whole UV tiles that hold all triangles."""
    flat = np.nan_to_num(uvs.reshape(-1, 2), posinf=0, neginf=0).astype(np.float64)
    low = np.floor(flat.min(axis=0) + EDGE)
    return low, np.maximum(np.ceil(flat.max(axis=0) - EDGE) - low, 1)


def count_layers(uvs: Array) -> Array:
    """Counts, for each texel of a grid over the unit square, the triangles that cover its centre."""
    # The odd shift keeps centres off the edges of regular layouts.
    points = uvs.astype(np.float64) * GRID - (0.5 + np.pi / 100, 0.5 + np.e / 100)
    low = np.clip(np.ceil(points.min(axis=1)), 0, GRID).astype(np.intp)
    sizes = np.clip(np.floor(points.max(axis=1)) + 1, 0, GRID).astype(np.intp) - low
    counts, layers = sizes.prod(axis=1), np.zeros(GRID * GRID, np.intp)
    batches = np.flatnonzero(np.diff(np.cumsum(counts) // TEXELS_AT_ONCE)) + 1
    for batch in np.split(np.arange(len(uvs)), batches):
        owners = np.repeat(batch, counts[batch])
        ranks = ranges(np.zeros_like(batch), counts[batch])
        texels = low[owners] + np.column_stack(np.divmod(ranks, sizes[owners, 1]))
        spokes = points[owners] - texels[:, None]
        sides = _cross(spokes, np.roll(spokes, 1, axis=1))
        inside = texels[(sides > 0).all(axis=1) | (sides < 0).all(axis=1)]
        layers += np.bincount(inside[:, 1] * GRID + inside[:, 0], minlength=len(layers))
    return layers.reshape(GRID, GRID)


def overlaps(uvs: Array) -> bool:
    layers = count_layers(uvs)
    return bool((layers > 1).sum() > TOLERATED_SHARE * (layers > 0).sum())


def can_hold_bake(uvs: Array, positions: Array) -> bool:
    """Tells whether each part of the surface has a place of its own in the unit square."""
    if not (uvs.min() >= -EDGE and uvs.max() <= 1 + EDGE):
        return False
    in_uv, in_space = uv_areas(uvs), surface_areas(positions)
    if not LEAST_COVER <= in_uv.sum() <= 1 + 4 * EDGE:
        return False
    squeezed = in_uv * in_space.sum() < SQUEEZED * in_space * in_uv.sum()
    return bool(in_space[squeezed].sum() <= TOLERATED_SHARE * in_space.sum()) and not overlaps(uvs)


def tile_size(uvs: Array, positions: Array) -> tuple[float, float]:
    """Returns the mean length on the surface of one unit of U, and of V."""
    across, along = uvs[:, 1:] - uvs[:, :1], positions[:, 1:] - positions[:, :1]
    total = 2 * uv_areas(uvs).sum()
    wide, high = (
        float(lengths(along[:, 0] * across[:, 1, axis, None] - along[:, 1] * across[:, 0, axis, None]).sum())
        for axis in (1, 0)
    )
    return (wide / float(total), high / float(total)) if min(wide, high, total) > 0 else (1.0, 1.0)


def number_islands(uvs: Array) -> Array:
    """Gives each triangle a number that it shares with those that it is joined to in UV space."""
    firsts, points = group_rows(np.ascontiguousarray(uvs.reshape(-1, 2), np.float32))
    points, roots = points.reshape(-1, 3), np.arange(len(firsts))
    while (np.ptp(labels := roots[points], axis=1) > 0).any():
        np.minimum.at(roots, labels, labels.min(axis=1, keepdims=True))
        while not np.array_equal(shorter := roots[roots], roots):
            roots = shorter
    return np.asarray(labels[:, 0])
