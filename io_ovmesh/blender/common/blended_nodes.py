"""Tells edits of the nodes that import builds for Ogre's texture blending, which no plain material describes."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import bpy

from .images import path_of
from .sockets import Socket, shown_sources, source_of

REFERENCE = "_ovmesh_texture"
"""The custom property of an image node that holds what the script calls its texture."""
NODE_SETTINGS = (
    *("operation", "blend_type", "data_type", "use_clamp", "clamp_result", "clamp_factor", "uv_map", "layer_name"),
    *("extension", "interpolation", "projection", "vector_type", "convert_from", "convert_to", "space"),
)
# Principled has other inputs in each Blender version. These are zero where they are unused.
LAYERS = ("Metallic", "Transmission Weight", "Subsurface Weight", "Coat Weight", "Sheen Weight")
COLOURS = ("Base Color", "Alpha", "Emission Color", "Emission Strength")


def _describe(found: Socket, numbers: dict[Socket, int], file_names: Mapping[str, str]) -> Iterator[object]:
    node = found.node
    yield node.type, found.socket.identifier, [getattr(node, name, None) for name in NODE_SETTINGS]
    if image := getattr(node, "image", None):
        imported = file_names.get(node.get(REFERENCE))
        which = (imported, "FILE", False) if imported else (path_of(image).name, image.source, image.is_dirty)
        yield *which, image.colorspace_settings.is_data
    for socket in node.inputs:
        source = source_of(socket, found.groups)
        value: Any = getattr(source.socket, "default_value", "")
        counts = socket.name in LAYERS + COLOURS if node.type == "BSDF_PRINCIPLED" else socket.enabled
        if source in numbers:
            yield socket.identifier, numbers[source]
        elif counts and socket.name != "Weight" and not isinstance(value, str):
            yield [round(item, 5) for item in ([value] if isinstance(value, int | float) else value)]


def digest_nodes(material: bpy.types.Material, file_names: Mapping[str, str] | None = None) -> str:
    """Returns a digest of what decides a material's colours. Roughness, specular and the layout are left out.

    With the `file_names` that its references had at import, each node counts as having that image still.
    """
    numbers = {found: number for number, found in enumerate(shown_sources(material))}
    described = [list(_describe(found, numbers, file_names or {})) for found in numbers]
    return hashlib.sha256(ascii(described).encode()).hexdigest()[:16]
