"""Gives a level of detail the UVs on which its base was baked."""

from functools import cached_property
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ....geometry.uv_layout import number_islands
from ....geometry.vectors import dot
from ....model.vertices import Array

INWARDS = 0.01
"""How far a corner looks towards its face's centre, to land on that side of a seam."""


def _tree_of(triangles: Array) -> Any:
    trees: Any = BVHTree
    return trees.FromPolygons(triangles.reshape(-1, 3).tolist(), np.arange(triangles.size // 3).reshape(-1, 3).tolist())


class UvTransfer:
    """`positions` are the base's triangles, (n, 3, 3), and `uvs` theirs."""

    def __init__(self, positions: Array, uvs: Array) -> None:
        self.positions, self.uvs = positions, uvs
        self._islands: dict[int, tuple[Array, BVHTree]] = {}

    @cached_property
    def _whole(self) -> tuple[Array, BVHTree]:
        return number_islands(self.uvs), _tree_of(self.positions)

    def _island(self, number: int) -> tuple[Array, BVHTree]:
        if number not in self._islands:
            members = np.flatnonzero(self._whole[0] == number)
            self._islands[number] = members, _tree_of(self.positions[members])
        return self._islands[number]

    def uvs_at(self, corners: Array, sizes: Array) -> Array:
        """UVs for the corners of faces. Each face stays on one island: that which lies nearest to its centre."""
        islands, tree = self._whole
        centres = np.add.reduceat(corners, np.cumsum(sizes) - sizes) / sizes[:, None]
        # A BVH tree has no bulk call.
        chosen = np.repeat(islands[[tree.find_nearest(centre)[2] or 0 for centre in centres.tolist()]], sizes)
        inside = corners + (np.repeat(centres, sizes, axis=0) - corners) * INWARDS
        triangles, points = np.empty(len(corners), np.intp), np.empty((len(corners), 3))
        for corner, (island, point) in enumerate(zip(chosen.tolist(), inside.tolist(), strict=True)):
            members, own = self._island(island)
            nearest, _, index, _ = own.find_nearest(point)
            triangles[corner], points[corner] = members[index or 0], nearest or point
        return self._interpolate(triangles, points + (corners - inside))

    def _interpolate(self, triangles: Array, points: Array) -> Array:
        spokes = self.positions[triangles] - points[:, None]
        crosses = np.cross(np.roll(spokes, -1, axis=1), np.roll(spokes, -2, axis=1))
        weights = np.maximum(dot(crosses, crosses.sum(axis=1, keepdims=True).repeat(3, axis=1)), 0) + 1e-30
        weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray((self.uvs[triangles] * weights[..., None]).sum(axis=1), np.float32)
