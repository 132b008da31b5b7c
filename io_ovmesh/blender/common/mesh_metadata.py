"""What a mesh file held that Blender has no place for: metadata on the datablock, and named attributes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ...geometry.derived_data import checksum
from ...model.vertices import Array, Channel, Weights, channel_name
from .arrays import read, read_attribute
from .metadata import Metadata
from .properties import settings_of

COLOUR_ATTRIBUTE = "Color"
SPECULAR_ATTRIBUTE = "ogre_specular"
LINE_SLOTS = "ogre_line_slot"
POINT_SLOTS = "ogre_point_slot"
"""These two hold a loose part's material slot plus one, so that new geometry's 0 means none."""
BASE_CORNERS = "ogre_base_corner"
"""On a level of detail: the corner of the base mesh that has the same vertex of the file, or -1."""
FILE_VERTICES = "ogre_vertex"
"""The number that each corner's vertex had in the file, counted through all of its geometries."""
HANDLE_GROUP = "handle_{}"
"""The vertex group of a bone that is not at hand."""
# Blender packs a custom normal into two 16-bit angles, and averages those that lie closer than 0.8 degrees.
SHOWN_AS_STORED = float(np.cos(np.radians(1.0)))


def uv_map_name(uv_set: int) -> str:
    """Names a UV set of an imported mesh, also for the nodes of its materials."""
    return f"UVMap.{uv_set:03}" if uv_set else "UVMap"


def corner_attribute(channel: Channel) -> str:
    """Holds a channel as the file had it; for a UV set that is also a UV map, its third and fourth components."""
    return f"ogre_{channel_name(channel)}"


def loose_attribute(channel: Channel) -> str:
    return f"ogre_loose_{channel_name(channel)}"


def shape_normal_attribute(number: int) -> str:
    return f"ogre_shape_normal{number}"


@dataclass
class SubmeshMetadata(Metadata):
    name: str = ""
    shares: bool = False
    operation: int = 4
    unindexed: bool = False
    declaration: list[tuple[int, int, str, int, int, int | None]] = field(default_factory=list)
    """Semantic, set, storage, components, buffer and offset of each element; empty if it was not imported."""
    tangents: str = ""
    normal_mapped: bool = False
    weighted: bool = False
    draws_nothing: bool = False
    texture_aliases: list[tuple[str, str]] = field(default_factory=list)
    extremes: list[list[float]] = field(default_factory=list)
    """In Blender's space."""


@dataclass
class MeshMetadata(Metadata):
    skeleton_link: str = ""
    surface_checksum: int | None = None
    unshown_normals: int = 0
    level_count: int = 0
    level: tuple[int, float, int, float] | None = None
    """Of a level of detail: its `content_checksum`, `weight_sum`, the base's faces' checksum, its share of those."""
    uv_maps: list[tuple[str, int]] = field(default_factory=list)
    """The name and set number of each UV map."""
    corner_channels: list[tuple[int, int, int]] = field(default_factory=list)
    """Semantic, set and components of what lies in a `corner_attribute`."""
    loose_channels: list[tuple[int, int, int]] = field(default_factory=list)
    tangents: list[str] = field(default_factory=list)
    """The kinds that the submeshes had."""
    shapes: list[tuple[str, str, bool, int | None]] = field(default_factory=list)
    """Of each shape key: its name in Blender and in the file, whether it morphs, a checksum if it has normals."""
    poses: list[tuple[int, int | None]] = field(default_factory=list)
    """The shape key and the submesh of each pose, in the file's order."""


def surface_checksum(mesh: bpy.types.Mesh, positions: Array, corner_vertices: Array) -> int:
    """Changes with any edit of positions, faces or the first UV map."""
    uvs = read(mesh.uv_layers[0].uv, "vector", width=2) if mesh.uv_layers else None
    return checksum(positions, corner_vertices, *([] if uvs is None else [uvs]))


def content_checksum(mesh: bpy.types.Mesh) -> int:
    """Changes with any edit of positions, faces, UV maps, colours or the faces' materials."""
    names = ["position", ".corner_vert", *(layer.name for layer in (*mesh.uv_layers, *mesh.color_attributes))]
    slots = read_attribute(mesh, "material_index")
    tables = [read_attribute(mesh, name) for name in names] + [slots if slots is not None and slots.any() else None]
    # Colours are converted as they are read, which each platform rounds in its own way.
    return checksum(*(np.rint(t * 255) if t.shape[1:] == (4,) else t for t in tables if t is not None))


def weight_sum(weights: Weights) -> float:
    """Changes with any edit of weights, but not with the order of the groups."""
    return float(np.square(weights.values, dtype=np.float64) @ (weights.vertices + 1.0))


def uv_set_numbers(mesh: bpy.types.Mesh, metadata: MeshMetadata) -> list[int]:
    """Returns the set that each UV map becomes: the imported one, until maps are removed or reordered."""
    places = match_by_name([layer.name for layer in mesh.uv_layers], [name for name, _ in metadata.uv_maps])
    imported = [number for _, number in metadata.uv_maps]
    if places[: len(imported)] != list(range(len(imported))):
        return list(range(len(places)))
    # New maps take the free numbers, so that those which materials know stay.
    free = (number for number in itertools.count() if number not in imported)
    return imported + [next(free) for _ in places[len(imported) :]]


def normal_map_of(material: bpy.types.Material | None) -> Any:
    """Returns the material's Normal Map node, if one is in use."""
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    normal_maps = (node for node in nodes if isinstance(node, bpy.types.ShaderNodeNormalMap))
    return next((node for node in normal_maps if any(output.is_linked for output in node.outputs or ())), None)


def submesh_settings_by_slot(mesh: bpy.types.Mesh | None, materials: Sequence[bpy.types.Material | None]) -> list[Any]:
    """Returns the submesh settings of each slot, or None: found by material, else by place."""
    records = dict(enumerate(settings_of(mesh).submeshes)) if mesh else {}
    by_material: dict[bpy.types.Material | None, list[int]] = {}
    for number, record in records.items():
        by_material.setdefault(record.material, []).append(number)
    found: list[Any] = [None] * len(materials)
    for slot, material in enumerate(materials):
        if slot in by_material.get(material, ()):
            by_material[material].remove(slot)
            found[slot] = records.pop(slot)
    for slot, material in enumerate(materials):
        if found[slot] is None and by_material.get(material):
            found[slot] = records.pop(by_material[material].pop(0))
    return [records.get(slot) if record is None else record for slot, record in enumerate(found)]


def match_by_name(names: Sequence[str], metadata: Sequence[str]) -> list[int | None]:
    """Finds each name's place among the stored ones. A new name in a vanished one's place was renamed."""
    places = {name: place for place, name in enumerate(metadata)}
    present = set(names)
    return [
        places.get(name, place if place < len(metadata) and metadata[place] not in present else None)
        for place, name in enumerate(names)
    ]
