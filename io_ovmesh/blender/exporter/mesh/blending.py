"""Tells the materials whose picture depends on the order in which their triangles are drawn."""

from collections.abc import Callable
from functools import cache

import bpy

from ...common.material_reader import MaterialReader, Reading, name_texture
from .merging import MaterialUse

ORDER_FREE = ("OPAQUE", "CLIP")


class BlendTest:
    """For one export. `read` gives what that export has already read of a material, or None."""

    def __init__(self, read: Callable[[bpy.types.Material], Reading | None] | None = None) -> None:
        self._read, self._reader = read, MaterialReader(name_texture)
        self._nodes_blend = cache(self._examine)

    def __call__(self, use: MaterialUse) -> bool:
        """Tells whether a material blends, as it was baked or else as its nodes say."""
        if use.appearance:
            return use.appearance.alpha_mode not in ORDER_FREE
        return use.material is not None and self._nodes_blend(use.material)

    def _examine(self, material: bpy.types.Material) -> bool:
        reading = (self._read and self._read(material)) or self._reader.examine(material)
        mode = reading.appearance.alpha_mode
        has_unread_alpha = mode == "OPAQUE" and "alpha" in reading.unread
        return mode not in ORDER_FREE or has_unread_alpha or material.surface_render_method == "BLENDED"
