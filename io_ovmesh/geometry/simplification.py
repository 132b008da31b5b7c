"""Simplifies triangles without making or moving a vertex, by collapsing edges onto one of their ends.

Vertices in one place, split for UVs, normals or materials, are one point and collapse together, so that no gap opens.
Each pass collapses many cheap edges that share no triangle.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..model.vertices import Array
from .primitives import has_three_vertices
from .quadrics import BORDER_WEIGHT, SEAM_WEIGHT, Quadrics, Surface
from .rows import any_in_row, are_used, group_rows, ranges, take
from .vectors import dot, lengths

SAME_PLACE = 1e-5
"""Of the mesh's size. The two sides of a seam may lie this far apart."""
FEWEST_TRIANGLES = 4
LARGEST_ERROR, LEEWAY = 0.02, 1.5
"""Rather than stray by this share of the mesh's size, a level keeps up to this many times the triangles asked for."""
MOST_PAIRS = 1024
"""Of the vertices at the two ends of an edge. It bounds the work at the tip of a cone."""
CHEAP_SHARE, CHEAP_SHARE_OF_MANY, MANY_POINTS = 0.1, 0.3, 20_000
"""Of the points, those that a pass may move. Fewer give a better shape, in more passes."""
ROUNDS = 3
"""Of choosing moves in a pass. More follow while too few are found."""
LEAST_AREA_SHARE = 1e-6
LEAST_COSINE = 0.25
"""Of the angle by which a collapse may turn a face."""
LOST_AREA_WEIGHT, THINNING_WEIGHT = 0.3, 0.02
"""A blade can shrink to nothing without leaving its planes. So lost area costs too, and more where faces are long."""


def simplify(surface: Surface, ratios: Sequence[float], room: float = np.inf) -> Iterator[Array]:
    """Yields triangles for each falling share of their number, in the order that they had.

    The shares of all levels add up to at most `room`, as far as edges can collapse.
    """
    wanted = np.array(ratios, float)
    wanted *= min(room / wanted.sum(), 1)
    # The leeway is smaller on early levels, so that each has fewer triangles than the last.
    extra = wanted * (np.minimum(LEEWAY, wanted**-0.25) - 1)
    extra *= np.clip((room - wanted.sum()) / (extra.sum() + 1e-30), 0, 1)
    simplifier = _Simplifier(surface)
    for shares in zip(wanted, wanted + extra, strict=True):
        for share, largest_error in zip(shares, (LARGEST_ERROR, np.inf), strict=True):
            simplifier.reduce_to(max(round(len(surface.triangles) * share), FEWEST_TRIANGLES), largest_error)
        yield simplifier.triangles


class _Moves(NamedTuple):
    """The ways in which a point can collapse, sorted by that point."""

    sources: Array
    targets: Array
    face_counts: Array
    """The triangles that vanish."""


def _run_starts(ordered: Array) -> Array:
    return np.flatnonzero(np.concatenate([[len(ordered) > 0], ordered[1:] != ordered[:-1]]))


def _find_least(values: Array, starts: Array) -> Array:
    """Returns where the least value of each run is."""
    least = np.minimum.reduceat(values, starts).repeat(np.diff(starts, append=len(values)))
    places = np.flatnonzero(values == least)
    return places[np.searchsorted(places, starts)]


def _group_sides(corners: Array) -> Array:
    following = corners[:, [1, 2, 0]]
    return group_rows(np.minimum(corners, following).ravel(), np.maximum(corners, following).ravel())[1]


def _find_points(surface: Surface) -> tuple[Array, Array]:
    """Returns a vertex of each point, and the point of each vertex. Rounding may lie between those on open edges."""
    firsts, points = group_rows(surface.positions)
    corners = take(points, surface.triangles)
    edges = _group_sides(corners)
    on_border = np.unique(corners.ravel()[(np.bincount(edges) == 1)[edges]])
    cells, leaders = surface.places[firsts[on_border]] / SAME_PLACE, np.arange(len(firsts))
    # Each axis can part two near points in one grid, so one of four shifted grids has them in the same cell.
    for shift in (0, 0.25, 0.5, 0.75):
        _, groups = group_rows(np.floor(cells + shift).astype(np.int32))
        least = np.full(len(groups), len(leaders))
        np.minimum.at(least, groups, leaders[on_border])
        leaders[on_border] = least[groups]
    return firsts, leaders[points]


class _Simplifier:
    def __init__(self, surface: Surface) -> None:
        firsts, self.points = _find_points(surface)
        self.places, self.parts = surface.places[firsts], surface.parts
        self.lost_areas = np.zeros(len(firsts))
        """By the collapses onto each point."""
        self.quadrics, self.random = Quadrics(surface), np.random.default_rng(0)
        self._hold_outlines(surface)
        self.triangles = surface.triangles[has_three_vertices(take(self.points, surface.triangles))].astype(np.intp)

    def _hold_outlines(self, surface: Surface) -> None:
        """Holds open borders, those of two-sided sheets, and the seams of materials, UVs and colours in their lines."""
        triangles, colours = surface.triangles, [] if surface.colours is None else [surface.colours]
        edges = _group_sides(take(self.points, triangles))
        facing = np.column_stack([np.bincount(edges, axis.repeat(3)) for axis in self.quadrics.normals.T])
        is_border = ((np.bincount(edges) % 2 == 1) | (lengths(facing) < 0.2))[edges]
        self.quadrics.hold_edges(triangles, np.flatnonzero(is_border), BORDER_WEIGHT)
        edges = _group_sides(take(group_rows(self.points, self.parts, *surface.uvs, *colours)[1], triangles))
        self.quadrics.hold_edges(triangles, np.flatnonzero((np.bincount(edges) == 1)[edges] & ~is_border), SEAM_WEIGHT)

    def reduce_to(self, count: int, largest_error: float) -> None:
        while len(self.triangles) > count and self._collapse(len(self.triangles) - count, largest_error):
            pass

    def _collapse(self, surplus: int, largest_error: float) -> bool:
        """Does one pass, which removes at most about `surplus` triangles. Tells whether it removed any."""
        corners = take(self.points, self.triangles)
        vertices = np.flatnonzero(are_used(len(self.points), self.triangles))
        vertices = vertices[np.argsort(self.points[vertices], kind="stable")]
        counts = np.bincount(self.points[vertices], minlength=len(self.places))
        moves = self._list_moves(corners, counts)
        if not len(moves.sources):
            return False
        owners, replaced, replacements, errors = self._match_vertices(moves, vertices, counts)
        # By the summed error, small parts would vanish first; by the mean one, large faces would lose their shape.
        errors, areas = np.bincount(owners, errors), np.bincount(owners, self.quadrics.areas_of(replaced)) + 1e-30
        costs = np.maximum(errors, 0) / np.sqrt(areas)
        chosen, lost_areas = self._choose(moves, costs, np.sqrt(areas) * largest_error**2, corners, surplus)
        chosen = chosen[np.argsort(costs[chosen], kind="stable")]
        chosen = chosen[: np.searchsorted(np.cumsum(moves.face_counts[chosen]), surplus) + 1]
        np.add.at(self.lost_areas, moves.targets[chosen], lost_areas[chosen])
        done = are_used(len(costs), chosen)[owners]
        self.quadrics.merge(replaced[done], replacements[done])
        numbers = np.arange(len(self.points))
        numbers[replaced[done]] = replacements[done]
        triangles = take(numbers, self.triangles)
        triangles = triangles[has_three_vertices(take(self.points, triangles))]
        if not (len(chosen) and len(triangles)):
            return False
        self.triangles = triangles
        return True

    def _list_moves(self, corners: Array, vertex_counts: Array) -> _Moves:
        following, count = corners[:, [1, 2, 0]], len(self.places)
        keys = np.sort(np.concatenate([corners * count + following, following * count + corners]), axis=None)
        starts = _run_starts(keys)
        (sources, targets), faces = np.divmod(keys[starts], count), np.diff(starts, append=len(keys))
        is_open = faces % 2 == 1
        allowed = is_open | ~are_used(count, sources[is_open])[sources]  # A border shortens only along itself.
        allowed &= vertex_counts[sources] * vertex_counts[targets] <= MOST_PAIRS
        return _Moves(sources[allowed], targets[allowed], faces[allowed])

    def _match_vertices(self, moves: _Moves, vertices: Array, counts: Array) -> tuple[Array, Array, Array, Array]:
        """Returns, for each vertex of each move's source: the move, the vertex, its best replacement, and the error."""
        starts = np.cumsum(counts) - counts
        owners = np.repeat(np.arange(len(moves.sources)), counts[moves.sources])
        replaced, targets = vertices[ranges(starts[moves.sources], counts[moves.sources])], moves.targets[owners]
        choices = counts[targets]
        first, second = replaced.repeat(choices), vertices[ranges(starts[targets], choices)]
        errors = np.where(self.parts[first] == self.parts[second], self.quadrics.measure(first, second), np.inf)
        best = _find_least(errors, np.cumsum(choices) - choices)
        return owners, replaced, second[best], errors[best]

    def _choose(self, moves: _Moves, costs: Array, highest: Array, corners: Array, surplus: int) -> tuple[Array, Array]:
        """Returns cheap moves that turn no face over, no two of which change the same triangle, and the lost areas.

        Faces are looked at only for the moves that seem cheap, whose `costs` then rise by what is found.
        """
        errors, lost_areas = costs.copy(), np.zeros(len(costs))
        starts, count = _run_starts(moves.sources), len(self.places)
        is_free, chosen = np.ones(count, bool), np.empty(0, np.intp)
        share = CHEAP_SHARE if len(starts) < MANY_POINTS else CHEAP_SHARE_OF_MANY
        cheap_count = int(max(min(len(starts) * share, surplus * 0.75), len(starts) / 100))
        for round_number in itertools.count():
            costs[costs > highest] = np.inf
            if round_number >= ROUNDS and len(chosen) > cheap_count // 8:
                break
            best = _find_least(costs, starts)
            limit = np.partition(costs[best], cheap_count)[cheap_count]
            best = best[np.isfinite(costs[best]) & is_free[moves.sources[best]]]
            if not (is_cheap := costs[best] <= limit).any():
                break
            # Where most moves turn out dear, as on a heap of sticks, it is faster to try those of all points at once.
            best = best[is_cheap] if round_number < ROUNDS else best
            targets = np.arange(count)
            targets[moves.sources[best]] = moves.targets[best]
            near = corners[any_in_row(targets[corners] != corners)]
            added, lost_areas[best] = (found[moves.sources[best]] for found in self._try_moves(near, targets))
            costs[best] = errors[best] + added
            best = best[np.isfinite(costs[best]) & (costs[best] <= np.minimum(1.5 * limit, highest[best]))]
            # By cost alone, few points on a smooth surface would come before all of their neighbours.
            ranks = np.full(count, np.inf)
            ranks[moves.sources[best]] = np.argsort(np.argsort(costs[best])) + self.random.random(len(best)) * len(best)
            at_corners = ranks[near]
            least = np.minimum(np.minimum(at_corners[:, 0], at_corners[:, 1]), at_corners[:, 2])
            best = best[~are_used(count, near[at_corners > least[:, None]])[moves.sources[best]]]
            is_free[near[any_in_row(are_used(count, moves.sources[best])[near])]] = False
            chosen = np.concatenate([chosen, best])
        return chosen, lost_areas

    def _try_moves(self, corners: Array, targets: Array) -> tuple[Array, Array]:
        """Moves each point alone to its target. Returns what its faces add to the cost, and the area lost so far."""
        faces, places = np.nonzero(targets[corners] != corners)
        moved, second, third = (corners[faces, (places + step) % 3] for step in range(3))
        stays, origin = (targets[moved] != second) & (targets[moved] != third), take(self.places, second)
        side = take(self.places, third) - origin
        arms = [take(self.places, point) - origin for point in (moved, targets[moved])]
        before, after = (np.cross(side, arm) for arm in arms)
        old_areas, new_areas = lengths(before) / 2, lengths(after) / 2
        # Three points in a line keep, by rounding, a trace of area that may face either way.
        is_line = new_areas <= LEAST_AREA_SHARE * old_areas
        turned = stays & (old_areas > 0) & (is_line | (dot(before, after) <= LEAST_COSINE * 4 * old_areas * new_areas))
        old, new = (np.bincount(moved, areas, len(targets)) for areas in (old_areas, new_areas))
        lost, reach = np.maximum(old - new, 0), np.zeros(len(targets))
        np.maximum.at(reach, moved[~stays], np.maximum(lengths(side[~stays]), lengths(arms[0][~stays])))
        lost_areas = np.maximum(self.lost_areas + old - new, 0)
        added = LOST_AREA_WEIGHT * lost_areas**1.5 + THINNING_WEIGHT * (lost / (old + 1e-30)) ** 2 * reach**3
        added[moved[turned]] = np.inf
        return added, lost_areas
