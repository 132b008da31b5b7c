"""Finding equal rows in large arrays: the heart of welding and of building vertex buffers."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..model.vertices import Array

MIXER = np.uint64(0x9E3779B97F4A7C15)
ROWS_IN_CACHE = 1 << 13
FEW_ROWS = 256
"""Up to here, a dictionary is faster than the many calls to numpy that sorting takes."""


def in_blocks(indices: Array) -> Iterator[tuple[slice, Array]]:
    """Works in blocks, since numpy widens 32-bit indices first, and memory for all at once costs more."""
    for start in range(0, len(indices), ROWS_IN_CACHE):
        block = slice(start, start + ROWS_IN_CACHE)
        yield block, indices[block].astype(np.intp, copy=False)


def any_in_row(flags: Array) -> Array:
    """Returns `flags.any(axis=1)` for rows of three, several times faster."""
    return np.asarray(flags[:, 0] | flags[:, 1] | flags[:, 2])


def take(values: Array, indices: Array) -> Array:
    """Returns `values[indices]`, several times faster for short rows."""
    if indices.size <= ROWS_IN_CACHE or indices.dtype == np.intp:
        return values.take(indices, axis=0)
    taken = np.empty(indices.shape + values.shape[1:], values.dtype)
    values = np.ascontiguousarray(values)  # Or numpy would copy them for each block.
    for block, rows in in_blocks(indices):
        taken[block] = values[rows] if values.ndim == 1 else values.take(rows, axis=0)
    return taken


def are_used(count: int, *index_lists: Array) -> Array:
    """Tells, for each of `count` rows, whether an index names it."""
    used = np.zeros(count, bool)
    for indices in index_lists:
        for _, rows in in_blocks(indices.ravel()):
            used[rows] = True
    return used


def _words(tables: Sequence[Array]) -> list[Array]:
    """Returns every column as 32-bit words, with -0.0 folded into 0.0."""
    columns: list[Array] = []
    for table in tables:
        as_float = table.dtype.kind == "f"
        values = table.astype(np.float32, copy=False) + np.float32(0) if as_float else table.astype(np.int32)
        words = values.view("u4")
        columns.extend(words.T if words.ndim > 1 else [words])
    return columns


def _sorted_keys(columns: Sequence[Array], row_bits: np.uint64) -> Array:
    """Sorts a hash of each row, with the row's number in the low bits, which is much faster than an argsort."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for start in range(0, len(keys), ROWS_IN_CACHE):
        hashes = keys[start : start + ROWS_IN_CACHE]
        for column in columns:
            hashes ^= column[start : start + ROWS_IN_CACHE]
            hashes *= MIXER
            hashes ^= hashes >> np.uint64(29)
        hashes[:] = (hashes >> row_bits << row_bits) | np.arange(start, start + len(hashes), dtype=np.uint64)
    keys.sort()
    return keys


def _group_few_rows(columns: Sequence[Array]) -> tuple[Array, Array]:
    rows = np.ascontiguousarray(np.array(columns).T).view(f"V{4 * len(columns)}").ravel().tolist()
    firsts: dict[bytes, int] = {}
    leaders = [firsts.setdefault(row, number) for number, row in enumerate(rows)]
    ascending = np.array(list(firsts.values()), np.intp)
    return ascending, ascending.searchsorted(leaders).astype(np.int32)


def group_rows(*tables: Array) -> tuple[Array, Array]:
    """Groups the rows that are equal in every table.

    Returns the first row of each group, ascending, and the group of each row.
    """
    count = len(tables[0])
    columns = _words(tables)
    if count <= FEW_ROWS:
        return _group_few_rows(columns)
    row_bits = np.uint64(max(count, 1).bit_length())
    keys, row_mask = _sorted_keys(columns, row_bits), (np.uint64(1) << row_bits) - np.uint64(1)
    repeats = np.flatnonzero((keys[1:] ^ keys[:-1]) <= row_mask) + 1
    if not len(repeats):
        return np.arange(count), np.arange(count, dtype=np.int32)
    starts = np.maximum.accumulate(np.where(np.diff(repeats, prepend=-1) > 1, repeats - 1, 0))
    rows, firsts = ((keys[places] & row_mask).astype(np.intp) for places in (repeats, starts))
    leaders = np.arange(count)
    leaders[rows] = firsts
    collided = np.zeros(len(rows), bool)
    for column in columns:
        collided |= column[rows] != column[firsts]
    if collided.any():
        rows = np.sort(rows[collided])
        values = np.stack([column[rows] for column in columns], axis=1)
        _, first, group = np.unique(values, axis=0, return_index=True, return_inverse=True)
        leaders[rows] = rows[first[group.ravel()]]
    leads = leaders == np.arange(count)
    return np.flatnonzero(leads), (np.cumsum(leads, dtype=np.int32) - 1).take(leaders)


def hash_rows(*columns: Array) -> Array:
    """Returns 32 bits for each row of some columns of integers."""
    hashes = np.zeros(len(columns[0]), np.uint32)
    for column in columns:
        hashes ^= column.astype(np.uint32)
        hashes *= np.uint32(MIXER >> np.uint64(32))
        hashes ^= hashes >> np.uint32(15)
    return hashes


def may_repeat(*columns: Array) -> Array:
    """Finds all rows that equal another, and a few more. Sorting 32 bits is thrice as fast as 64."""
    hashes = hash_rows(*columns)
    ordered, buckets = np.sort(hashes), 1 << len(hashes).bit_length()
    repeated = are_used(buckets, ordered[1:][ordered[1:] == ordered[:-1]] & np.uint32(buckets - 1))
    return np.flatnonzero(take(repeated, hashes & np.uint32(buckets - 1)))


def ranks_in_groups(groups: Array) -> Array:
    """Counts, for each entry, the earlier ones in its group."""
    order = np.argsort(groups, kind="stable")
    ordered, places = groups[order], np.arange(len(groups), dtype=np.int32)
    starts = places.copy()
    starts[1:][ordered[1:] == ordered[:-1]] = 0
    ranks = np.empty(len(groups), np.int32)
    ranks[order] = places - np.maximum.accumulate(starts)
    return ranks


def ranges(starts: Array, counts: Array) -> Array:
    """Returns so many consecutive numbers from each start, one run after the other."""
    return np.asarray(np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum()))


def compact(count: int, *index_lists: Array) -> tuple[Array, Array]:
    """Returns those of `count` rows that the indices use, and each row's number among them (-1 if unused)."""
    kept = np.flatnonzero(are_used(count, *index_lists))
    numbers = np.full(count, -1, np.int32)
    numbers[kept] = np.arange(len(kept), dtype=np.int32)
    return kept, numbers


def split_corners(
    corner_vertices: Array, vertex_count: int, tables: Sequence[tuple[Array, float]]
) -> tuple[Array, Array]:
    """Turns face corners into GPU vertices: corners of a vertex share one where every table agrees.

    Each table comes with the difference that still counts as agreeing.
    Returns a corner for each GPU vertex, and the GPU vertex of each corner.
    """
    # Most corners equal one chosen corner of their vertex, which leaves only the rest to be sorted.
    chosen = np.full(vertex_count, -1, np.intp)
    for block, vertices in in_blocks(corner_vertices):
        chosen[vertices] = np.arange(block.start, block.start + len(vertices))
    differs = np.zeros(len(corner_vertices), bool)
    for table, tolerance in tables:
        at_vertices = take(table, chosen) if len(table) else table
        for block, vertices in in_blocks(corner_vertices):
            gaps = np.abs(take(at_vertices, vertices) - table[block])
            differs[block][np.flatnonzero(~(gaps <= tolerance)) // table.shape[1]] = True
    in_use = chosen >= 0
    corners = chosen[in_use]
    is_compact = len(corners) == vertex_count
    numbers = (
        corner_vertices.astype(np.int32) if is_compact else take(np.cumsum(in_use, dtype=np.int32) - 1, corner_vertices)
    )
    rest = np.flatnonzero(differs)
    keys = [np.round(take(table, rest) / tolerance) if tolerance else take(table, rest) for table, tolerance in tables]
    firsts, groups = group_rows(corner_vertices[rest], *keys)
    numbers[rest] = groups + len(corners)
    return np.concatenate([corners, rest[firsts]]), numbers
