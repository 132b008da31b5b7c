"""Encodes pixels in the file formats that only Blender writes for us."""

import tempfile
from pathlib import Path

import numpy as np

from ....model.errors import OvmeshError
from ....model.vertices import Array
from ...common.images import temp_image

QUALITY = 95


def encode_image(pixels: Array, file_format: str) -> bytes:
    """Takes RGB or RGBA pixels of 0 to 1, as the file is to store them and with the top row first."""
    height, width, channels = pixels.shape
    rgba = np.ones((height, width, 4), np.float32)
    rgba[..., :channels] = pixels[::-1]
    try:
        with temp_image(width, height, alpha=channels == 4) as image, tempfile.TemporaryDirectory() as folder:
            image.alpha_mode, image.file_format = "CHANNEL_PACKED", file_format
            image.pixels.foreach_set(rgba.ravel())
            image.save(filepath=str(path := Path(folder, "image")), quality=QUALITY)
            return path.read_bytes()
    except (RuntimeError, OSError) as error:
        raise OvmeshError(f"Blender cannot write a {file_format} image: {error}") from error
