"""Overlaps and islands of UVs, and the filling of gaps between them."""

import numpy as np
import pytest

from io_ovmesh.geometry.uv_layout import can_hold_bake, count_layers, number_islands, tile_size, uv_areas
from io_ovmesh.textures.padding import fill_gaps

SQUARE = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], np.float32)


def flat(uvs):
    return np.dstack([uvs, np.zeros(uvs.shape[:2])])


@pytest.mark.parametrize("seed", range(5))
def test_layers_add_up_to_the_area_of_random_triangles(seed):
    uvs = np.random.default_rng(seed).random((60, 3, 2))
    assert count_layers(uvs).mean() == pytest.approx(uv_areas(uvs).sum(), rel=0.005)


def test_which_layouts_can_hold_a_bake():
    apart, mirrored = (np.concatenate([SQUARE / 2, other]) for other in (SQUARE / 2 + 0.5, 0.5 - SQUARE / 2))
    collapsed, positions = np.concatenate([SQUARE, SQUARE * 0]), flat(apart)
    layouts = (apart, mirrored, collapsed, apart * 2, apart / 100, apart * np.nan)
    assert [can_hold_bake(uvs, positions) for uvs in layouts] == [True, False, False, False, False, False]


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_strips_are_found_as_islands(seed):
    strips = np.array([SQUARE + np.array((step, 2 * row)) for row in range(4) for step in range(20)]).reshape(-1, 3, 2)
    order = np.random.default_rng(seed).permutation(len(strips))
    islands = number_islands(strips[order])
    assert len(set(islands)) == len(set(zip(islands, order // 40, strict=True))) == 4


def test_the_size_of_a_uv_unit():
    assert tile_size(SQUARE * 2, flat(SQUARE) * (6, 1, 1)) == pytest.approx((3, 0.5))


@pytest.mark.parametrize("seed", range(5))
def test_filling_keeps_known_texels_and_adds_no_other_colour(seed):
    random = np.random.default_rng(seed)
    known = random.random(random.integers(5, 40, 2)) < 0.2
    pixels = np.where(known[..., None], 0.5 + random.random((*known.shape, 3)) / 2, 0).astype(np.float32)
    filled = fill_gaps(pixels, known)
    assert np.array_equal(filled[known], pixels[known])
    assert 0.5 <= filled.min() <= filled.max() <= 1
