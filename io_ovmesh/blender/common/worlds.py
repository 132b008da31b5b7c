"""Tells what kind of world a scene has, and whether it was edited."""

from collections.abc import Iterator
from typing import Any

import bpy

FOG_PROPERTY = "_ovmesh_fog"
"""Marks the box that shows an imported scene's fog, which no export takes."""


def is_fog_box(obj: Any) -> bool:
    return FOG_PROPERTY in obj


def cycles_output(holder: Any) -> Any:
    """Returns the output node that Cycles reads of a world or a light, if it uses nodes."""
    has_nodes = holder and holder.node_tree and (bpy.app.version >= (5, 1) or holder.use_nodes)
    return holder.node_tree.get_output_node("CYCLES") if has_nodes else None


def surface_nodes(world: bpy.types.World | None) -> list[Any]:
    """Returns the nodes that decide a world's surface, with all those of their groups."""
    output = cycles_output(world)
    found = [link.from_node for link in output.inputs["Surface"].links] if output else []
    for node in found:
        inner = node.node_tree.nodes if getattr(node, "node_tree", None) else ()
        feeding = (link.from_node for socket in node.inputs for link in socket.links)
        found.extend(other for other in dict.fromkeys((*feeding, *inner)) if other not in found)
    return found


def is_plain(world: bpy.types.World | None) -> bool:
    """Tells whether a world is one colour that can be read without rendering it."""
    return [node.type for node in surface_nodes(world)] in ([], ["BACKGROUND"])


def world_checksum(world: bpy.types.World | None) -> str:
    from ...files.digests import digest  # Registering is spared loading hashlib.

    return digest(repr([list(_settings_of(node)) for node in surface_nodes(world)]).encode())


def _settings_of(node: Any) -> Iterator[object]:
    yield node.type, node.mute
    if image := getattr(node, "image", None):
        yield image.name, image.is_dirty, image.colorspace_settings.name, node.projection
    for socket in (*node.inputs, *(node.outputs if not node.inputs else ())):
        value = getattr(socket, "default_value", None)
        if socket.is_linked and not socket.is_output:
            yield [(link.from_node.name, link.from_socket.identifier, link.is_muted) for link in socket.links]
        elif socket.type in ("VALUE", "VECTOR", "RGBA"):
            yield tuple(value) if hasattr(value, "__len__") else value  # type: ignore[arg-type]
