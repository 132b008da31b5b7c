"""Writes the image files of a sky: cube maps as DDS, and panoramas as Radiance HDR."""

import struct
from collections.abc import Sequence

import numpy as np

from ..model.vertices import Array

HAS_SIZE_AND_FORMAT, HAS_MIPMAP_COUNT = 0x1007, 0x20000
COMPLEX_TEXTURE, MIPMAPS, SIX_FACES = 0x1008, 0x400000, 0xFE00
BYTE_RGB = (0x40, 0, 24, 0xFF0000, 0xFF00, 0xFF, 0)
HALF_RGBA = (0x4, 113, 0, 0, 0, 0, 0)
LARGEST_HALF = 65504


def encode_cube(levels: Sequence[Array], as_float: bool) -> bytes:
    """Encodes levels of (6, size, size, 3), each half as wide as the last. Bytes hold values of 0 to 1."""
    if as_float:
        stored = [np.insert(level.clip(0, LARGEST_HALF), 3, 1, axis=3).astype("<f2") for level in levels]
    else:
        stored = [(level[..., ::-1].clip(0, 1) * 255 + 0.5).astype(np.uint8) for level in levels]
    size, has_mipmaps = levels[0].shape[1], len(levels) > 1
    header = struct.pack(
        "<4s7I44x8I2I12x", b"DDS ", 124, HAS_SIZE_AND_FORMAT | HAS_MIPMAP_COUNT * has_mipmaps, size, size, 0, 0,
        len(levels), 32, *(HALF_RGBA if as_float else BYTE_RGB), COMPLEX_TEXTURE | MIPMAPS * has_mipmaps, SIX_FACES,
    )  # fmt: skip
    return header + b"".join(level[face].tobytes() for face in range(6) for level in stored)


def encode_hdr(pixels: Array) -> bytes:
    """Encodes linear `pixels` of shape (height, width, 3), with the top row first."""
    pixels = pixels.clip(0, 1e30)
    peak = pixels.max(axis=2, keepdims=True)
    exponent = np.frexp(np.maximum(peak, 1e-30))[1]
    # The largest mantissa is 128 or more, so that no row starts like a run-length coded one.
    mantissas = np.minimum(np.ldexp(pixels, 8 - exponent) + 0.5, 255)
    stored = np.where(peak > 1e-30, np.dstack([mantissas, exponent + 128]), 0).astype(np.uint8)
    return b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % pixels.shape[:2] + stored.tobytes()
