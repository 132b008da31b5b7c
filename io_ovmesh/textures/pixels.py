"""Pixels as float32 arrays of (height, width, channels), with the top row first."""

from collections.abc import Sequence

import numpy as np

from ..model.errors import OvmeshError, about_file
from ..model.material import Texture
from ..model.vertices import Array
from .png import encode_png

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def read_bytes(texture: Texture) -> bytes:
    if texture.content is not None:
        return texture.content
    if texture.path is None:
        raise OvmeshError(f"the texture {texture.name!r} was not found")
    with about_file(texture.path):
        return texture.path.read_bytes()


def to_srgb_pixels(linear: Array) -> Array:
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055)


def to_linear_pixels(srgb: Array) -> Array:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((np.maximum(srgb, 0.04045) + 0.055) / 1.055) ** 2.4)


def stack_planes(planes: Sequence[Array | float]) -> Array:
    """Stacks (height, width[, n]) arrays and constants into one image, at the size of the largest."""
    shapes = [plane.shape[:2] for plane in planes if isinstance(plane, np.ndarray)] or [(1, 1)]
    height, width = (max(sizes) for sizes in zip(*shapes, strict=True))

    def resized(plane: Array | float) -> Array:
        if not isinstance(plane, np.ndarray):
            return np.full((height, width), plane, np.float32)
        if plane.shape[:2] == (height, width):
            return plane
        return plane[np.arange(height) * plane.shape[0] // height][:, np.arange(width) * plane.shape[1] // width]

    return np.dstack([resized(plane) for plane in planes])


def to_levels(pixels: Array) -> Array:
    """Rounds values of 0 to 1 to bytes."""
    return (np.clip(np.nan_to_num(pixels), 0, 1) * 255 + 0.5).astype(np.uint8)


def encode_pixels(pixels: Array) -> bytes:
    """Encodes values of 0 to 1 as a grey, RGB or RGBA PNG. Alpha that is 1 throughout is left out."""
    levels = to_levels(np.atleast_3d(pixels))
    is_opaque = levels.shape[2] == 4 and levels[..., 3].min() == 255
    return encode_png(levels[..., :3] if is_opaque else levels)
