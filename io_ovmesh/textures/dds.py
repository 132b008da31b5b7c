"""Writes DDS files with mipmaps. etcpak compresses the blocks."""

import math
import struct
from collections.abc import Iterable
from importlib import import_module
from typing import Literal

import numpy as np

from ..model.vertices import Array
from .pixels import to_levels
from .resize import Size

Compression = Literal["BC1", "BC3", "BC5", "NONE"]

SIGNATURE = b"DDS "
FOUR_CCS = {"BC1": b"DXT1", "BC3": b"DXT5", "BC5": b"ATI2"}
"""The header that Direct3D 9 knew, which every Ogre reads."""
BLOCK = 4
HEADER_SIZE, PIXEL_FORMAT_SIZE = 124, 32
HAS_SIZE_AND_MIPMAPS, HAS_LINEAR_SIZE, HAS_PITCH = 0x21007, 0x80000, 0x8
IS_COMPRESSED, IS_RGBA = 0x4, 0x41
BGRA_MASKS = 0xFF0000, 0xFF00, 0xFF, 0xFF000000
IS_MIPMAPPED_TEXTURE = 0x401008


def can_compress() -> bool:
    """Tells whether etcpak loads. It has no wheel for Windows on Arm."""
    try:
        import_module("etcpak")
    except (ImportError, OSError):
        return False
    return True


def is_flat(content: bytes) -> bool:
    """Tells whether a DDS file holds one image, and no cube or volume."""
    return not any(content[112:116])


def power_of_two_size(size: Size, cap: int) -> Size:
    """Returns the nearest size that Direct3D 9 takes compressed mipmaps in. `cap` limits the sides, unless it is 0."""
    largest = cap.bit_length() - 1 if cap else math.inf
    height, width = (max(BLOCK, 2 ** int(min(round(math.log2(side)), largest))) for side in size)
    return height, width


def encode_dds(mipmaps: Iterable[Array], compression: Compression) -> bytes:
    """Takes RGBA pixels of 0 to 1, the largest first and each with its top row first."""
    encoded = [(pixels.shape, _encode_level(to_levels(pixels), compression)) for pixels in mipmaps]
    (height, width, _), top = encoded[0]
    if compression == "NONE":
        flags, pitch, layout = HAS_PITCH, 4 * width, (IS_RGBA, b"", 32, *BGRA_MASKS)
    else:
        flags, pitch, layout = HAS_LINEAR_SIZE, len(top), (IS_COMPRESSED, FOUR_CCS[compression], 0, 0, 0, 0, 0)
    header = struct.pack(
        "<7I44x2I4s6I16x", HEADER_SIZE, HAS_SIZE_AND_MIPMAPS | flags, height, width, pitch, 0, len(encoded),
        PIXEL_FORMAT_SIZE, *layout, IS_MIPMAPPED_TEXTURE,
    )  # fmt: skip
    return b"".join([SIGNATURE, header, *(content for _, content in encoded)])


def _encode_level(levels: Array, compression: Compression) -> bytes:
    if compression == "NONE":
        return levels[..., [2, 1, 0, 3]].tobytes()
    return compress_blocks(levels, compression.lower())


def pad_to_blocks(levels: Array) -> Array:
    return np.pad(levels, [(0, -side % BLOCK) for side in levels.shape[:2]] + [(0, 0)], mode="edge")


def compress_blocks(levels: Array, compression: str) -> bytes:
    """Takes RGBA bytes, and etcpak's name for a compression."""
    import etcpak

    padded = pad_to_blocks(levels)
    return bytes(getattr(etcpak, f"compress_{compression}")(padded.tobytes(), padded.shape[1], len(padded)))
