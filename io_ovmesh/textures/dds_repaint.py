"""Writes new pixels as a DDS file that is like an old one: in its header, its compression and its mipmaps."""

import struct
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np

from ..model.vertices import Array
from . import dds
from .dds import BLOCK, HAS_LINEAR_SIZE, HEADER_SIZE, IS_COMPRESSED
from .pixels import LUMINANCE, to_levels
from .resize import Usage, mipmaps

HEADER_END = 4 + HEADER_SIZE
DX10_SIZE = 20
IS_LUMINANCE = 0x20000
COMPRESSIONS = {
    b"DXT1": "bc1",
    b"DXT2": "bc2",
    b"DXT3": "bc2",
    b"DXT4": "bc3",
    b"DXT5": "bc3",
    b"ATI1": "bc4",
    b"BC4U": "bc4",
    b"ATI2": "bc5",
    b"BC5U": "bc5",
    71: "bc1",
    72: "bc1",
    74: "bc2",
    75: "bc2",
    77: "bc3",
    78: "bc3",
    80: "bc4",
    83: "bc5",
    98: "bc7",
    99: "bc7",
}
"""By FourCC, or by the number that Direct3D 10 has for a format."""
DX10_MASKS = {
    **dict.fromkeys((28, 29), (0xFF, 0xFF00, 0xFF0000, 0xFF000000)),
    **dict.fromkeys((87, 91), (0xFF0000, 0xFF00, 0xFF, 0xFF000000)),
}


def repaint_dds(old: bytes, old_levels: Array | None, pixels: Array, usage: Usage) -> bytes:
    """Takes RGBA pixels of 0 to 1. `old_levels` are the bytes that the old file decodes to.

    A format that cannot be written, or that cannot hold the alpha that is in use, becomes DXT5.
    """
    size = pixels.shape[:2]
    header = bytearray(old[: HEADER_END + DX10_SIZE * (old[84:88] == b"DX10")].ljust(HEADER_END + 4, b"\0"))
    flags, old_height, old_width, _, _, old_count = struct.unpack_from("<6I", header, 8)
    kind, four_cc, bits, *masks = struct.unpack_from("<I4s5I", header, 80)
    (dx10,) = struct.unpack_from("<I", header, HEADER_END) if four_cc == b"DX10" else (0,)
    del header[HEADER_END + DX10_SIZE * (four_cc == b"DX10") :]
    compression = COMPRESSIONS.get(dx10 or four_cc, "") if kind & IS_COMPRESSED else ""
    if dx10 in DX10_MASKS:
        bits, masks = 32, list(DX10_MASKS[dx10])
    is_plain = bits in (8, 16, 24, 32) and any(masks) and (dx10 in DX10_MASKS or not kind & IS_COMPRESSED)
    alpha = to_levels(pixels[..., 3]) if usage.is_transparent else np.array([255])
    is_cut_out = compression == "bc1" and np.isin(alpha, (0, 255)).all()
    holds_alpha = masks[3] if is_plain else compression in ("bc2", "bc3", "bc7") or is_cut_out
    if size != (old_height, old_width) and not is_plain:
        size = dds.power_of_two_size(size, 0)
    if not (is_plain or (compression and dds.can_compress())) or not (holds_alpha or alpha.min() == 255):
        return dds.encode_dds(mipmaps(pixels, size, usage), "BC3" if dds.can_compress() else "NONE")
    encode: Callable[[Array], bytes] = partial(_compress, compression)
    if is_plain:
        encode = partial(_pack, bits, masks, bool(kind & IS_LUMINANCE))
    # A chain that stops early, as that of an atlas may, still does so.
    count = None if 1 < old_count >= max(old_height, old_width).bit_length() else max(old_count, 1)
    levels = list(map(to_levels, islice(mipmaps(pixels, size, usage), count)))
    encoded = list(map(encode, levels))
    if compression and old_levels is not None and old_levels.shape == levels[0].shape:
        encoded[0] = _keep_blocks(old[len(header) :], encoded[0], (old_levels != levels[0]).any(axis=2))
    if size != (old_height, old_width):
        pitch = len(encoded[0]) // (1 if flags & HAS_LINEAR_SIZE or compression else size[0])
        struct.pack_into("<3I", header, 12, *size, pitch)
    struct.pack_into("<I", header, 28, len(encoded) if old_count else 0)
    return b"".join([header, *encoded])


def _blocks_of(levels: Array) -> Array:
    """Returns (blocks, 16, channels)."""
    padded = dds.pad_to_blocks(levels)
    rows = padded.reshape(len(padded) // BLOCK, BLOCK, -1, BLOCK, padded.shape[2])
    return rows.swapaxes(1, 2).reshape(-1, BLOCK * BLOCK, padded.shape[2])


def _keep_blocks(old: bytes, new: bytes, is_changed: Array) -> bytes:
    """Keeps the old blocks in which no pixel has changed, since each compression loses a little more."""
    if len(old) < len(new):
        return new
    changed = _blocks_of(is_changed[..., None]).max(axis=1)
    before, after = (np.frombuffer(data, np.uint8, len(new)).reshape(len(changed), -1) for data in (old, new))
    return np.where(changed, after, before).tobytes()


def _pack(bits: int, masks: list[int], is_grey: bool, levels: Array) -> bytes:
    channels = levels / 255
    if is_grey:
        channels[..., 0] = channels[..., :3] @ LUMINANCE
        masks = [masks[0], 0, 0, masks[3]]
    packed = np.zeros(levels.shape[:2], "<u4")
    for number, mask in enumerate(masks):
        if lowest := mask & -mask:
            packed |= np.rint(channels[..., number] * (mask // lowest)).astype("<u4") * np.uint32(lowest)
    return packed[..., None].view(np.uint8)[..., : bits // 8].tobytes()


def _compress(compression: str, levels: Array) -> bytes:
    alpha = _blocks_of(levels)[..., 3]
    blocks = np.frombuffer(dds.compress_blocks(levels, compression.replace("bc2", "bc3")), np.uint8).reshape(
        len(alpha), -1
    )
    if compression == "bc2":
        nibbles = np.rint(alpha / 17).astype(np.uint8)
        blocks = np.hstack([nibbles[:, ::2] | nibbles[:, 1::2] << 4, blocks[:, 8:]])
    elif compression == "bc1" and (has_holes := (alpha < 128).any(axis=1)).any():
        blocks = blocks.copy()
        blocks[has_holes] = _with_holes(blocks[has_holes], _blocks_of(levels)[has_holes])
    return blocks.tobytes()


def _with_holes(blocks: Array, levels: Array) -> Array:
    """Turns BC1 blocks into those of three colours, whose fourth index is transparent. etcpak makes none."""
    ends = np.sort(blocks[:, :4].copy().view("<u2"), axis=1)
    colours = np.stack([(ends >> 11) / 31, (ends >> 5 & 63) / 63, (ends & 31) / 31], axis=2) * 255
    palette = np.concatenate([colours, colours.mean(axis=1, keepdims=True)], axis=1)
    nearest = np.square(levels[:, :, None, :3] - palette[:, None]).sum(axis=3).argmin(axis=2)
    indices = np.where(levels[..., 3] < 128, 3, nearest) << 2 * np.arange(BLOCK * BLOCK)
    return np.hstack([ends.view(np.uint8), indices.sum(axis=1, keepdims=True).astype("<u4").view(np.uint8)])
