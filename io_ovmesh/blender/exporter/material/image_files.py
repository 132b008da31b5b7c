"""Encodes pixels in the file formats that only Blender writes for us."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....model.errors import OvmeshError
from ....model.vertices import Array

QUALITY = 95


def encode_image(pixels: Array, file_format: str) -> bytes:
    """Takes RGB or RGBA pixels of 0 to 1, as the file is to store them and with the top row first."""
    height, width, channels = pixels.shape
    rgba = np.ones((height, width, 4), np.float32)
    rgba[..., :channels] = pixels[::-1]
    image: Any = bpy.data.images.new("io_ovmesh encoding", width, height, alpha=channels == 4)
    try:
        image.alpha_mode, image.file_format = "CHANNEL_PACKED", file_format
        image.pixels.foreach_set(rgba.ravel())
        with tempfile.TemporaryDirectory() as folder:
            image.save(filepath=str(path := Path(folder, "image")), quality=QUALITY)
            return path.read_bytes()
    except (RuntimeError, OSError) as error:
        raise OvmeshError(f"Blender cannot write a {file_format} image: {error}") from error
    finally:
        bpy.data.images.remove(image)
