from collections import deque

import numpy as np
import pytest

from io_ovmesh.geometry.cache_order import compact_by_first_use, count_misses, estimate_misses, order_triangles


def grid(columns, rows):
    row, column = np.divmod(np.arange(columns * rows, dtype=np.int32), columns)
    first, step = row * (columns + 1) + column, columns + 1
    return (first[:, None] + np.array([0, 1, step + 1, 0, step + 1, step], np.int32)).reshape(-1, 3)


def plain_misses(triangles):
    cache, misses = deque(maxlen=16), 0
    for vertex in triangles.flat:
        if vertex not in cache:
            cache.append(vertex)
            misses += 1
    return misses


def as_set(triangles):
    return sorted(map(tuple, triangles.tolist()))


def ordered(triangles):
    return order_triangles([triangles], triangles.max() + 1)[0]


@pytest.mark.parametrize("seed", range(30))
def test_any_triangles_stay_the_same_and_miss_no_more(seed):
    chance = np.random.default_rng(seed)
    sheet = grid(*chance.integers(1, 30, 2))
    count = sheet.max() + 1
    lists = [
        sheet,
        sheet[chance.random(len(sheet)) < chance.random()],
        chance.permutation(np.concatenate([sheet, sheet[:, ::-1], sheet[::3]])),
        chance.integers(0, min(count, chance.integers(1, 60)), (chance.integers(0, 200), 3), np.int32),
    ]
    for before, after in zip(lists, order_triangles(lists, count), strict=True):
        assert as_set(after) == as_set(before)
        assert count_misses(after) == plain_misses(after) <= plain_misses(before)


@pytest.mark.parametrize(("shuffled", "limit"), [(False, 0.62), (True, 0.74)])
@pytest.mark.parametrize("size", [(40, 40), (100, 150), (500, 50)])
def test_sheets_miss_little_more_than_their_half_a_vertex(size, shuffled, limit):
    sheet = np.random.default_rng(0).permutation(grid(*size)) if shuffled else grid(*size)
    result = ordered(sheet)
    assert count_misses(result) < limit * len(sheet)
    assert estimate_misses(result) == pytest.approx(count_misses(result), rel=0.1)


def test_a_better_order_than_ours_stays():
    quads = grid(210, 120).reshape(120, 30, 7, 2, 3).transpose(1, 0, 2, 3, 4).reshape(-1, 3)
    assert count_misses(ordered(quads)) <= count_misses(quads) < 0.6 * len(quads)


def test_vertices_are_numbered_as_they_are_first_drawn():
    first, second = np.random.default_rng(0).integers(0, 90_000, (2, 30_000, 3), np.int32)
    rows, numbers = compact_by_first_use(90_000, first, second)
    assert rows.tolist() == list(dict.fromkeys([*first.flat, *second.flat]))
    assert np.array_equal(numbers[rows], np.arange(len(rows)))
    assert (numbers >= 0).sum() == len(rows)
