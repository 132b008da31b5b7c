"""Fills the texels between UV islands, so that filtering and mipmaps draw no background into them."""

import numpy as np

from ..model.vertices import Array


def fill_gaps(pixels: Array, known: Array) -> Array:
    """Gives each texel that is not `known` the mean of the smallest mipmap block that has known ones."""
    if known.all() or not known.any():
        return pixels
    height, width = known.shape
    weighted = np.dstack([np.where(known[..., None], pixels, np.float32(0)), known])
    even = np.pad(weighted, ((0, height % 2), (0, width % 2), (0, 0)))
    sums = even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]
    coarse = fill_gaps(sums[..., :-1] / np.maximum(sums[..., -1:], 1), sums[..., -1] > 0)
    return np.where(known[..., None], pixels, coarse.repeat(2, axis=0).repeat(2, axis=1)[:height, :width])
