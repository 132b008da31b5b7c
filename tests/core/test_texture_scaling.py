"""Scaling, mipmaps and the layout of DDS files."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from io_ovmesh.textures import dds
from io_ovmesh.textures.resize import Usage, capped_size, mipmaps, resize

sizes = st.tuples(st.integers(1, 40), st.integers(1, 40))


def noise(size):
    return np.random.default_rng(1).random((*size, 4), np.float32)


@given(sizes, sizes, st.builds(Usage, is_colour=st.booleans(), is_transparent=st.booleans(), nearest=st.booleans()))
def test_one_colour_stays_that_colour_at_every_level(old, new, usage):
    colour = np.array([0.2, 0.5, 0.9, 0.4], np.float32)
    levels = list(mipmaps(np.tile(colour, (*old, 1)), new, usage))
    assert [level.shape[:2] for level in levels] == [
        (max(1, new[0] >> n), max(1, new[1] >> n)) for n in range(max(new).bit_length())
    ]
    assert all(np.allclose(level, colour, atol=1e-4) for level in levels)


@given(sizes, st.integers(1, 40))
def test_shrinking_keeps_the_mean(size, cap):
    small = resize(noise(size), capped_size(size, cap), Usage())
    assert max(small.shape[:2]) == min(cap, max(size))
    assert small.mean(axis=(0, 1)) == pytest.approx(noise(size).mean(axis=(0, 1)), abs=1e-4)


def test_invisible_pixels_leave_no_fringe_and_normals_stay_unit():
    edge = np.array([[[0, 1, 0, 1], [0, 0, 0, 0]]], np.float32)
    assert resize(edge, (1, 1), Usage(is_colour=True, is_transparent=True))[0, 0] == pytest.approx(
        [0, 1, 0, 0.5], abs=0.01
    )
    ridge = np.array([[[0.1, 0.5, 0.8, 1], [0.9, 0.5, 0.8, 1]]], np.float32)
    assert resize(ridge, (1, 1), Usage(is_normal=True))[0, 0] == pytest.approx([0.5, 0.5, 1, 1], abs=1e-4)


def test_thin_leaves_keep_their_cover():
    leaves = noise((64, 64))
    leaves[..., 3] = leaves[..., 3] > 0.75
    for level in list(mipmaps(leaves, (64, 64), Usage(is_transparent=True, cut_off=0.5)))[1:4]:
        assert (level[..., 3] > 0.5).mean() == pytest.approx(0.25, abs=0.07)


@pytest.mark.skipif(not dds.can_compress(), reason="etcpak is not installed")
@given(sizes, st.sampled_from([("BC1", 8), ("BC3", 16), ("BC5", 16)]))
def test_each_level_takes_whole_blocks(size, kind):
    levels = list(mipmaps(noise(size), dds.power_of_two_size(size, 0), Usage()))
    blocks = sum(-(-level.shape[0] // 4) * -(-level.shape[1] // 4) for level in levels)
    assert len(dds.encode_dds(levels, kind[0])) == 128 + blocks * kind[1]
