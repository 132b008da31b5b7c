"""The colour and normal map of materials, for the Lit view."""

from collections.abc import Collection, Sequence
from typing import Any

import bpy

from ...model.material import Material, Texture
from ...model.report import Report
from ..common.material_reader import MaterialReader, name_texture
from .content import PreviewMaterial, key_of
from .passes import uv_rows

NOT_ON_FIRST_UVS = "The engine layout has one UV map, so in the Lit view normal maps on another are not shown"


def plain_material(material: Material) -> PreviewMaterial:
    """Reads a material without its colour map, which would hide the shading."""
    return (
        PreviewMaterial() if material.base_texture or material.vertex_colour else PreviewMaterial(material.base_colour)
    )


def normal_mapped_material(material: Material, texture: Texture, normal_map: Any) -> PreviewMaterial:
    rows = uv_rows(texture)
    return PreviewMaterial(plain_material(material).colour, normal_map, material.normal_strength, rows, texture.wrap)


def read_materials(materials: Sequence[Any], later_uv_maps: Collection[str], report: Report) -> list[PreviewMaterial]:
    # Textures only name their image: encoding a painted one at each stroke would be slow.
    reader, appearance = MaterialReader(name_texture), {None: PreviewMaterial()}
    for source in filter(None, dict.fromkeys(materials)):
        material = reader.read(source, Report())
        appearance[source] = plain_material(material)
        if (texture := material.normal_texture) is None:
            continue
        if texture.uv_map in later_uv_maps:
            report.warn(NOT_ON_FIRST_UVS, source.name)
        else:
            image = next(image for image in bpy.data.images if image.name_full == texture.name)
            appearance[source] = normal_mapped_material(material, texture, key_of(image))
    return [appearance[material] for material in materials]
