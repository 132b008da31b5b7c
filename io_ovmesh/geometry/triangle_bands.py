"""Orders any triangles for the vertex cache, in narrow bands.

A breadth-first search spreads from face to face in rings. Some rings make a band, which is drawn crosswise, one short
strip beside the other, so that each strip finds the vertices of the last still in the cache.
"""

from collections.abc import Sequence

import numpy as np

from ..model.vertices import Array
from .rows import take

BAND_RINGS, FIRST_RINGS = 8, 5
"""In a band, and in the disc around a seed. These gave the fewest misses on real models."""
TRIANGLES_PER_SEED = 8192
"""Large pieces are searched from many places at once, which bounds the number of rings."""
TURNS = np.array([[1, 2], [1, -1], [-2, -1]])
"""From the side by which a triangle is entered to its other two."""


def order_in_bands(lists: Sequence[Array], vertex_count: int) -> list[Array]:
    """Returns each list of triangles in bands. All are searched together, since each ring has a fixed cost."""
    counts = [len(triangles) for triangles in lists]
    triangles, owners = np.concatenate(lists), np.repeat(np.arange(len(lists), dtype=np.int32), counts)
    across = _find_opposite_sides(triangles, owners, vertex_count)
    search = _Search(across)
    search.spread(np.arange(TRIANGLES_PER_SEED, len(triangles), TRIANGLES_PER_SEED))
    while len(seeds := _find_seeds(across, search.visits)):
        search.spread(seeds)
    order = search.order()
    if len(lists) > 1:
        order = order[np.argsort(owners[order], kind="stable")]
    return [_delay_triangles(part, vertex_count) for part in np.split(take(triangles, order), np.cumsum(counts)[:-1])]


def _delay_triangles(triangles: Array, vertex_count: int) -> Array:
    """Delays each triangle until one of its vertices is drawn for the last time, which evens the edges of bands."""
    last_uses = np.empty(vertex_count, np.int32)
    last_uses.put(triangles, np.arange(len(triangles), dtype=np.int32).repeat(3))
    first, second, third = take(last_uses, triangles).T
    return take(triangles, np.argsort(np.minimum(np.minimum(first, second), third), kind="stable"))


def _find_opposite_sides(triangles: Array, owners: Array, vertex_count: int) -> Array:
    """Returns the side that lies against each side, or -1. Side n of triangle t has the number 4t + n."""
    sides = np.arange(4 * len(triangles), dtype=np.uint32).reshape(-1, 4)[:, :3]
    side_bits, vertex_bits = (4 * len(triangles)).bit_length(), int(vertex_count).bit_length()
    following, spare_bits = triangles[:, [1, 2, 0]], min(64 - side_bits - vertex_bits, 31)
    # One sort of whole numbers is several times faster than an argsort. A rare false match only costs a few misses.
    keys = np.minimum(triangles, following).astype(np.uint64)
    keys <<= np.uint64(spare_bits)
    keys |= (np.maximum(triangles, following) + owners[:, None] * 7919).astype(np.uint32) & np.uint32(2**spare_bits - 1)
    keys <<= np.uint64(side_bits)
    keys |= sides
    keys = keys.ravel()
    keys.sort()
    ordered = (keys & np.uint64(2**side_bits - 1)).astype(np.int32)
    keys >>= np.uint64(side_bits)
    same = keys[1:] == keys[:-1]
    same[1:] &= ~same[:-1]  # Of three faces on an edge, two are paired.
    places = np.flatnonzero(same)
    across = np.full(4 * len(triangles), -1, np.int32)
    first, second = ordered[places], ordered[places + 1]
    across[first], across[second] = second, first
    return across.reshape(-1, 4)


def _find_seeds(across: Array, visits: Array) -> Array:
    """Returns a triangle of each connected piece that was not reached: one with the most open sides."""
    left = np.flatnonzero(visits[:-1] < 0)
    if not len(left):
        return left
    neighbours = across[left, :3] >> 2
    left = left[by_sides := np.argsort((neighbours >= 0).sum(axis=1, dtype=np.int8), kind="stable")]
    numbers, pieces = np.full(len(visits), -1), np.arange(len(left))
    numbers[left] = pieces
    first, second = np.repeat(pieces, 3), numbers[neighbours[by_sides].ravel()]
    first, second = first[joined := second > first], second[joined]
    while len(first):
        pieces[np.maximum(first, second)] = np.minimum(first, second)
        while not np.array_equal(further := pieces[pieces], pieces):
            pieces = further
        first, second = pieces[first], pieces[second]
        first, second = first[apart := first != second], second[apart]
    return np.sort(left[pieces == np.arange(len(left))])


class _Search:
    """A breadth-first search that notes, for each triangle, the strip that it belongs to."""

    def __init__(self, across: Array) -> None:
        self.across = across.ravel()
        self.visits = np.full(len(across) + 1, -1, np.int32)
        """Negative until a triangle is reached. The last entry stands for what lies beyond an open side."""
        self.visits[-1] = 0
        self.rings: list[Array] = []
        self.strips: list[Array] = []
        """For each triangle of each ring: the number of its seed in the high bits, and of its strip in the low."""
        self.strip_count = 0

    def spread(self, seeds: Array) -> None:
        """Visits all that can be reached. Going left before right keeps each ring in order."""
        visits, across, ring = self.visits, self.across, 0
        visits[seeds] = 0
        numbers = self._number_strips(len(seeds))
        self.rings.append(seeds)
        self.strips.append(strips := numbers << 32 | numbers)
        sides, strips = across.take(4 * seeds[:, None] + np.arange(3)).ravel(), strips.repeat(3)
        while len(new := (visits.take(triangles := sides >> 2) < 0).nonzero()[0]):
            ring += 1
            triangles = triangles.take(new)
            visits.put(triangles[::-1], new[::-1])  # Of the sides that lead to one triangle, the first wins.
            new = new[visits.take(triangles) == new]
            sides, strips = sides.take(new), strips.take(new)
            if ring % BAND_RINGS == FIRST_RINGS:
                strips = strips >> 32 << 32 | self._number_strips(len(strips))
            self.rings.append(sides >> 2)
            self.strips.append(strips)
            sides, strips = across.take(sides.repeat(2) + TURNS.take(sides & 3, axis=0).ravel()), strips.repeat(2)

    def _number_strips(self, count: int) -> Array:
        self.strip_count += count
        return np.arange(self.strip_count - count, self.strip_count, dtype=np.int64)

    def order(self) -> Array:
        return np.concatenate(self.rings)[np.argsort(np.concatenate(self.strips), kind="stable")]
