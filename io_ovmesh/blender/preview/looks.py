"""The colour and normal map of materials."""

from collections.abc import Collection, Sequence
from math import cos, sin
from typing import Any

import bpy

from ...model.material import Material, Texture
from ...model.report import Report
from ..materials.reading import MaterialReader
from .content import Look, key_of

NOT_ON_FIRST_UVS = "The engine layout has one UV map, so normal maps on another are not shown"
NOT_LOADED = "Normal maps that could not be loaded"


class _NamingReader(MaterialReader):
    """Gives textures that only name their image: encoding a painted one at each stroke would be slow."""

    def __init__(self) -> None:
        super().__init__()
        self.images: dict[str, Any] = {image.name_full: image for image in bpy.data.images}
        self._textures.update({image: Texture(name) for name, image in self.images.items()})


def plain_look(material: Material) -> Look:
    """Colour maps would hide the shading, and the factor of one is mostly a glaring white."""
    return Look() if material.base_texture or material.vertex_colour else Look(material.base_colour)


def mapped_look(material: Material, texture: Texture, normal_map: Any) -> Look:
    (wide, high), (right, up), turn = texture.scale, texture.offset, texture.rotation
    rows = (wide * cos(turn), -high * sin(turn), right, wide * sin(turn), high * cos(turn), up)
    return Look(plain_look(material).colour, normal_map, material.normal_strength, rows, texture.wrap)


def looks_of_materials(materials: Sequence[Any], later_uv_maps: Collection[str], report: Report) -> list[Look]:
    reader, looks = _NamingReader(), {None: Look()}
    for source in filter(None, dict.fromkeys(materials)):
        material = reader.read(source, report)
        looks[source] = plain_look(material)
        if (texture := material.normal_texture) is None:
            continue
        if texture.uv_map in later_uv_maps:
            report.warn(NOT_ON_FIRST_UVS, source.name)
        else:
            image = reader.images[texture.name]
            report.warn(NOT_LOADED, image.name, not image.size[0])
            looks[source] = mapped_look(material, texture, key_of(image))
    return [looks[material] for material in materials]
