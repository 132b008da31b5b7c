"""Gives a level of detail the UVs on which its base was baked."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ....geometry.uv_layout import number_islands, surface_areas, uv_areas
from ....geometry.vectors import dot, lengths
from ....model.vertices import Array

INWARDS = (0.01, 0.25, 0.5, 0.75, 1.0)
"""How far a corner looks towards its face's centre, in turn, until it is on that side of a seam."""
MAX_STRETCH = 3.0
"""A corner whose UVs lie this many times farther from its centre's than they should is across a seam."""


def _tree_of(triangles: Array) -> Any:
    trees: Any = BVHTree
    return trees.FromPolygons(triangles.reshape(-1, 3).tolist(), np.arange(triangles.size // 3).reshape(-1, 3).tolist())


class UvTransfer:
    """`positions` are the base's triangles, (n, 3, 3), and `uvs` theirs."""

    def __init__(self, positions: Array, uvs: Array) -> None:
        self.positions, self.uvs = positions, uvs
        self._island = cache(self._build_island)

    @cached_property
    def _whole(self) -> tuple[Array, BVHTree]:
        return number_islands(self.uvs), _tree_of(self.positions)

    def _build_island(self, number: int) -> tuple[Array, BVHTree]:
        members = np.flatnonzero(self._whole[0] == number)
        return members, _tree_of(self.positions[members])

    def uvs_at(self, corners: Array, sizes: Array) -> Array:
        """Transfers UVs to the corners of faces. Each face stays on the island that lies nearest to its centre."""
        islands, tree = self._whole
        centres = np.add.reduceat(corners, np.cumsum(sizes) - sizes) / sizes[:, None]
        # A BVH tree has no bulk call.
        chosen = np.repeat(islands[[tree.find_nearest(centre)[2] or 0 for centre in centres.tolist()]], sizes)
        middles = np.repeat(self._look_up(centres, chosen[np.cumsum(sizes) - sizes]), sizes, axis=0)
        spokes = np.repeat(centres, sizes, axis=0) - corners
        density = np.sqrt(uv_areas(self.uvs).sum() / max(surface_areas(self.positions).sum(), 1e-30))
        uvs, left = middles.copy(), np.arange(len(corners))
        for share in INWARDS:
            uvs[left] = self._look_up(corners[left] + spokes[left] * share, chosen[left])
            left = left[lengths(uvs[left] - middles[left]) > MAX_STRETCH * density * lengths(spokes[left])]
        return uvs

    def _look_up(self, points: Array, islands: Array) -> Array:
        """Returns the UVs of the nearest place on each point's island."""
        triangles, places = np.empty(len(points), np.intp), np.empty((len(points), 3))
        for number, (island, point) in enumerate(zip(islands.tolist(), points.tolist(), strict=True)):
            members, tree = self._island(island)
            nearest, _, index, _ = tree.find_nearest(point)
            triangles[number], places[number] = members[index or 0], nearest or point
        return self._interpolate(triangles, places)

    def _interpolate(self, triangles: Array, points: Array) -> Array:
        spokes = self.positions[triangles] - points[:, None]
        crosses = np.cross(np.roll(spokes, -1, axis=1), np.roll(spokes, -2, axis=1))
        weights = np.maximum(dot(crosses, crosses.sum(axis=1, keepdims=True).repeat(3, axis=1)), 0) + 1e-30
        weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray((self.uvs[triangles] * weights[..., None]).sum(axis=1), np.float32)
