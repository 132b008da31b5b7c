"""Tells edits of the nodes that import builds for Ogre's texture blending, which no plain material describes."""

import hashlib
from collections.abc import Iterator
from typing import Any

import bpy

from ...formats.ogre.material.surface_edits import KEYWORDS
from ...model.material import Texture
from . import compat
from .images import path_of, texture_of
from .material_metadata import MaterialMetadata
from .sockets import Socket, source_of

REFERENCE = "_ovmesh_texture"
"""The custom property of an image node that holds what the script calls its texture."""
NODE_SETTINGS = (
    *("operation", "blend_type", "data_type", "use_clamp", "clamp_result", "clamp_factor", "uv_map", "layer_name"),
    *("extension", "interpolation", "projection", "vector_type", "convert_from", "convert_to", "space"),
)
# Principled has other inputs in each Blender version. These are zero where they are unused.
LAYERS = ("Metallic", "Transmission Weight", "Subsurface Weight", "Coat Weight", "Sheen Weight")
COLOURS = ("Base Color", "Alpha", "Emission Color", "Emission Strength")


def _outputs(material: bpy.types.Material) -> list[Socket]:
    tree = compat.shader_tree(material)
    output = tree and (tree.get_output_node("EEVEE") or tree.get_output_node("CYCLES"))
    ends = [source_of(output.inputs[name]) for name in ("Surface", "Displacement")] if output else []
    return [found for end in ends for found in end.upstream()]


def _describe(found: Socket, numbers: dict[Socket, int]) -> Iterator[object]:
    node = found.node
    yield node.type, found.socket.identifier, [getattr(node, name, None) for name in NODE_SETTINGS]
    if image := getattr(node, "image", None):
        yield path_of(image).name, image.source, image.is_dirty, image.colorspace_settings.is_data
    for socket in node.inputs:
        source = source_of(socket, found.groups)
        value: Any = getattr(source.socket, "default_value", "")
        counts = socket.name in LAYERS + COLOURS if node.type == "BSDF_PRINCIPLED" else socket.enabled
        if source in numbers:
            yield socket.identifier, numbers[source]
        elif counts and socket.name != "Weight" and not isinstance(value, str):
            yield [round(item, 5) for item in ([value] if isinstance(value, int | float) else value)]


def digest_nodes(material: bpy.types.Material) -> str:
    """Returns a digest of what decides a material's colours. Roughness, specular and the layout are left out."""
    numbers = {found: number for number, found in enumerate(_outputs(material))}
    return hashlib.sha256(ascii([list(_describe(found, numbers)) for found in numbers]).encode()).hexdigest()[:16]


def referenced_textures(material: bpy.types.Material) -> dict[str, Texture]:
    """Returns the images that import gave a material, as they are now, by their names in its script."""
    nodes = (found.node for found in _outputs(material) if found.kind == "TEX_IMAGE")
    textures = {node[REFERENCE]: texture_of(node.image) for node in nodes if node.image and REFERENCE in node}
    return {name: texture for name, texture in textures.items() if texture.found}


def edited_fields(material: bpy.types.Material, metadata: MaterialMetadata, changed: set[str]) -> set[str]:
    """Corrects the fields that differ from those read at import: of blended nodes, they tell only gloss and culling."""
    if not metadata.blended:
        return changed
    return changed & KEYWORDS.keys() if digest_nodes(material) == metadata.blended else set(metadata.shown)


def keeps_definition(metadata: MaterialMetadata, changed: set[str]) -> bool:
    """Tells whether a material with these `edited_fields` goes out with the passes and textures that it came with."""
    return changed <= KEYWORDS.keys() if metadata.blended else not changed
