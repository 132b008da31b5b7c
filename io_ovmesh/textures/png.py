"""Writes PNG files."""

import struct
import zlib

import numpy as np

from ..model.vertices import Array

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 3: 2, 4: 6}
FILTER_UP = 2


def encode_png(levels: Array) -> bytes:
    """Encodes uint8 `levels` of shape (height, width, 1, 3 or 4), with the top row first."""
    height, width, channels = levels.shape
    rows = levels.reshape(height, -1)
    filtered = np.full((height, 1 + rows.shape[1]), FILTER_UP, np.uint8)
    filtered[:, 1:] = rows
    filtered[1:, 1:] -= rows[:-1]
    header = struct.pack(">IIBBBBB", width, height, 8, COLOUR_TYPES[channels], 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(filtered.tobytes(), 3), b"IEND")
    return SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
