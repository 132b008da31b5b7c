"""What of a material can change the vertices and triangles of a mesh."""

import bpy

from ...common.material_reader import MaterialReader, name_texture
from ...common.mesh_metadata import normal_map_of


def describe_material(material: bpy.types.Material) -> object:
    """Returns what its nodes do with UV maps, colour attributes and alpha, without their numbers and images."""
    reading, normal_map = MaterialReader(name_texture).examine(material), normal_map_of(material)
    appearance = reading.appearance
    return (
        *(material.name_full, material.surface_render_method, normal_map and normal_map.uv_map),
        vars(reading) | {"appearance": [value for value in vars(appearance).values() if isinstance(value, bool | str)]},
        {role: (texture.uv_map, texture.is_transformed) for role, texture in appearance.textures().items()},
    )
