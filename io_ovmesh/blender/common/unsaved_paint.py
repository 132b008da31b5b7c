"""Keeps the pixels that a script has set and not saved from being lost to Cycles."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from . import compat
from .arrays import pixels_of


@contextmanager
def keep_unsaved_paint() -> Iterator[None]:
    """For a bake or render. Without a window, older Blenders free every image that has a file before they start."""
    images: Any = bpy.data.images if bpy.app.background and not compat.CYCLES_SEES_PAINT else ()
    at_risk = (one for one in images if one.is_dirty and one.source in ("FILE", "TILED") and not one.packed_file)
    painted = [(image, image.size[:], pixels_of(image)) for image in at_risk]
    try:
        yield
    finally:
        for image, size, pixels in (one for one in painted if not one[0].is_dirty and all(one[0].size)):
            image.scale(*size)
            image.pixels.foreach_set(pixels)
