"""Orders triangles for the GPU's cache of transformed vertices, and vertices for its memory."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..model.vertices import Array
from .rows import ROWS_IN_CACHE, are_used

CACHE_SIZE = 16
NEARLY_BEST = 1.08
"""Misses for each vertex at which an order is left alone. One is the least that any order can have."""
GOOD = 1.25
"""Misses for each vertex at which a grid needs nothing better than columns."""
COLUMN_QUADS = 6
"""Two rows of such a column fit in the cache."""
PROBES = [number * 0.7548776662 % 1 for number in range(1, 6)]
"""Where along a list the length of its rows is measured."""
WINDOW, WARM_UP = 128, 32
FEW_WINDOWS, MANY_WINDOWS = 32, 256
SAMPLING_ERROR = {FEW_WINDOWS: 1.25, MANY_WINDOWS: 1.05}
"""The ratio of two estimates from which it is clear which order is the better."""


def count_misses(triangles: Array, skipped: int = 0) -> int:
    """Counts the vertices that a first-in, first-out cache has to transform, after `skipped` triangles."""
    if not len(triangles):
        return 0
    numbers = (triangles - triangles.min()).ravel()
    span, oldest, totals = int(numbers.max()) + 1, 0, []
    # A list is twice as fast, unless it takes long to make.
    leaves_at: list[int] | dict[int, int] = [0] * span if span < 32 * len(numbers) else defaultdict(int)
    for part in (numbers[: 3 * skipped], numbers[3 * skipped :]):
        for vertex in part.tolist():  # Each step depends on the last, so an export only samples long lists.
            if leaves_at[vertex] <= oldest:
                oldest += 1
                leaves_at[vertex] = oldest + CACHE_SIZE
        totals.append(oldest)
    return totals[1] - totals[0]


def _is_sampled(triangles: Array, windows: int) -> bool:
    return len(triangles) > windows * (WARM_UP + WINDOW)


def estimate_misses(triangles: Array, windows: int = FEW_WINDOWS) -> float:
    """Counts the misses of a short list, and estimates those of a long one from windows all along it."""
    if not _is_sampled(triangles, windows):
        return count_misses(triangles)
    # Even steps could fall in with a pattern of the mesh.
    shares = (np.arange(windows) + np.arange(windows) * 0.618 % 1) / windows
    starts = (shares * (len(triangles) - WARM_UP - WINDOW)).astype(int).tolist()
    found = sum(count_misses(triangles[start : start + WARM_UP + WINDOW], WARM_UP) for start in starts)
    return found * len(triangles) / (windows * WINDOW)


def order_triangles(lists: Sequence[Array], vertex_count: int) -> list[Array]:
    """Returns each list of triangles in an order with few cache misses. One that would not gain stays as it is."""
    ordered, unsolved = list(lists), {}
    for number, triangles in enumerate(lists):
        if triangles.size <= CACHE_SIZE:
            continue
        least, misses = np.count_nonzero(are_used(vertex_count, triangles)), estimate_misses(triangles)
        if misses <= least * NEARLY_BEST:
            continue
        columns = _in_columns(triangles)
        if columns is not None and (found := estimate_misses(columns)) <= least * GOOD:
            ordered[number] = _choose(triangles, misses, columns, found)
        else:
            unsolved[number] = misses
    if unsolved:
        from .triangle_bands import order_in_bands  # A plain export is spared loading it.

        for number, bands in zip(unsolved, order_in_bands([lists[n] for n in unsolved], vertex_count), strict=True):
            ordered[number] = _choose(lists[number], unsolved[number], bands, estimate_misses(bands))
    return ordered


def _choose(source: Array, source_misses: float, other: Array, other_misses: float) -> Array:
    """Returns the other order if it is clearly the better, and looks closer where the estimates leave that open."""
    for windows, error in SAMPLING_ERROR.items():
        if windows != FEW_WINDOWS:
            source_misses, other_misses = estimate_misses(source, windows), estimate_misses(other, windows)
        if not _is_sampled(source, windows):
            return other if other_misses < source_misses else source
        if other_misses * error < source_misses:
            return other
    return source


def _in_columns(triangles: Array) -> Array | None:
    """Cuts rows of quads, as grids, tubes and subdivided faces have, into narrow columns. None if it finds no rows."""
    lengths = []
    for share in PROBES:
        middle = int(len(triangles) * share)
        near = triangles[max(middle - 4 * ROWS_IN_CACHE, 0) // 2 * 2 : middle + 4 * ROWS_IN_CACHE]
        corners = (near.ravel() == triangles[middle, 0]).nonzero()[0]
        # The four quads around a vertex are two in one row and two in the next.
        lengths.append(int(corners[-1]) // 6 - int(corners[0]) // 6 - 1)
    quads = max(lengths, key=lengths.count)
    if lengths.count(quads) < 2 or quads <= COLUMN_QUADS:
        return None
    whole, count = len(triangles) - len(triangles) % (2 * quads), -(-quads // COLUMN_QUADS)
    rows, cuts = triangles[:whole].reshape(-1, quads, 6), [quads * n // count for n in range(count + 1)]
    ordered = np.empty(triangles.shape, triangles.dtype)
    for left, right in pairwise(cuts):
        ordered[2 * len(rows) * left : 2 * len(rows) * right].reshape(-1, right - left, 6)[:] = rows[:, left:right]
    ordered[whole:] = triangles[whole:]
    return ordered


def compact_by_first_use(count: int, *index_lists: Array) -> tuple[Array, Array]:
    """Returns those of `count` rows that the indices use, in the order of use, and each row's number among them."""
    lists = [rows.ravel() for rows in index_lists] or [np.empty(0, np.int32)]
    indices = lists[0] if len(lists) == 1 else np.concatenate(lists)
    numbers, is_first = np.full(count, -1, np.int32), np.zeros(len(indices) + 1, bool)
    for start in reversed(range(0, len(indices), ROWS_IN_CACHE)):
        rows = indices[start : start + ROWS_IN_CACHE][::-1].astype(np.intp)
        # Of several writes to one place, the last stays.
        numbers[rows] = np.arange(start + len(rows) - 1, start - 1, -1, dtype=np.int32)
    is_first[numbers] = True
    kept = indices.take(np.flatnonzero(is_first[:-1])).astype(np.intp)
    numbers[kept] = np.arange(len(kept), dtype=np.int32)
    return kept, numbers
