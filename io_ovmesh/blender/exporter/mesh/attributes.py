"""Reads a Blender mesh's attributes as vertex channels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ....geometry.tangents import parities
from ....geometry.vectors import dot, lengths
from ....model.report import Report
from ....model.vertices import BINORMAL, COLOUR, NORMAL, SPECULAR, TANGENT, Array, Channel, Semantic, widened
from ...common import arrays
from ...common.material_reader import MaterialReader, name_texture
from ...common.mesh_metadata import (
    SHOWN_AS_STORED,
    SPECULAR_ATTRIBUTE,
    MeshMetadata,
    corner_attribute,
    match_by_name,
    uv_set_numbers,
)
from .slots import Slot

# On an edited mesh, only rounding may lie between a stored normal and the one that is shown.
SHOWN_AFTER_EDITS = float(np.cos(np.radians(0.06)))
ALPHA_PREFIX = "alpha"
"""The Kenshi add-ons keep alpha in a colour attribute of its own, whose name starts so."""


@dataclass
class Channels:
    """In Blender's space, with V running up."""

    at_corners: dict[Channel, Array] = field(default_factory=dict)
    at_vertices: dict[Channel, Array] = field(default_factory=dict)
    as_imported: bool = False
    """Whether positions, faces, the first UV map and the normals are unedited."""


def uv_sets_of(mesh: bpy.types.Mesh, metadata: MeshMetadata) -> dict[str, int]:
    """Returns the set that each UV map becomes; under "", that of the one that renders."""
    layers = list(mesh.uv_layers)
    numbers = dict(zip((layer.name for layer in layers), uv_set_numbers(mesh, metadata), strict=True))
    rendered = next((numbers[layer.name] for layer in layers if layer.active_render), 0)
    return numbers | {"": rendered} if layers else {}


def read_channels(
    mesh: bpy.types.Mesh,
    slots: Sequence[Slot],
    metadata: MeshMetadata,
    unedited: bool,
    name: str,
    report: Report,
    known: dict[str, Array],
) -> Channels:
    channels = Channels(as_imported=unedited)
    if mesh.loops:
        _read_normals(mesh, metadata, channels)
        for semantic, index, width in metadata.corner_channels:
            channel = (Semantic(semantic), index)
            in_uv_map = channel[0] is Semantic.UV and any(index == number for _, number in metadata.uv_maps)
            wanted = not in_uv_map and (channels.as_imported or channel not in (TANGENT, BINORMAL))
            if wanted and (values := arrays.read_vectors(mesh, corner_attribute(channel), "CORNER")) is not None:
                channels.at_corners[channel] = widened(values, width)
        _read_uv_maps(mesh, metadata, channels, known)
        _add_parity(channels.at_corners)
    _read_colours(mesh, slots, channels, name, report)
    return channels


def _read_normals(mesh: bpy.types.Mesh, metadata: MeshMetadata, channels: Channels) -> None:
    stored = arrays.read_vectors(mesh, corner_attribute(NORMAL), "CORNER")
    if stored is None and mesh.normals_domain == "POINT":
        channels.at_vertices[NORMAL] = arrays.read(mesh.vertex_normals, "vector", width=3)
        return
    normals = channels.at_corners[NORMAL] = arrays.read(mesh.corner_normals, "vector", width=3)
    if stored is not None:
        # The file's exact normals go out wherever Blender still shows them.
        length = lengths(stored)
        shown = dot(normals, stored) >= length * (SHOWN_AS_STORED if channels.as_imported else SHOWN_AFTER_EDITS)
        channels.as_imported = channels.as_imported and int((~shown).sum()) <= metadata.unshown_normals
        usable = length > 0 if channels.as_imported else shown & (np.abs(length - 1) < 1e-4)
        np.copyto(normals, stored, where=usable[:, None])


def _read_uv_maps(mesh: bpy.types.Mesh, metadata: MeshMetadata, channels: Channels, known: dict[str, Array]) -> None:
    layers = list(mesh.uv_layers)
    places = match_by_name([layer.name for layer in layers], [name for name, _ in metadata.uv_maps])
    widths = {index: width for semantic, index, width in metadata.corner_channels if semantic == Semantic.UV}
    for layer, place, number in zip(layers, places, uv_set_numbers(mesh, metadata), strict=True):
        values = known.pop(layer.name) if layer.name in known else arrays.read(layer.uv, "vector", width=2)
        old_number = number if place is None else metadata.uv_maps[place][1]
        if place is not None and old_number in widths:
            more = arrays.read_vectors(mesh, corner_attribute((Semantic.UV, old_number)), "CORNER")
            values = values if more is None else np.hstack([values, more[:, : widths[old_number] - 2]])
        channels.at_corners[Semantic.UV, number] = values


def _add_parity(channels: dict[Channel, Array]) -> None:
    if TANGENT in channels and channels[TANGENT].shape[1] == 3 and NORMAL in channels:
        signs = parities(channels[NORMAL], channels[TANGENT], channels.get(BINORMAL))
        channels[TANGENT] = np.column_stack([channels[TANGENT], signs])


def _read_colours(mesh: bpy.types.Mesh, slots: Sequence[Slot], channels: Channels, name: str, report: Report) -> None:
    """Reads two colours: what the materials name, else the one that renders; then the imported, or the next."""
    # Geometry Nodes can store colours on faces and edges, where Blender does not list them as colour attributes.
    colours = [a for a in mesh.attributes if a.data_type.endswith("COLOR") and not a.name.startswith(".")]
    default = mesh.color_attributes.default_color_name
    colours.sort(key=lambda a: (a.name != default, a.domain in ("FACE", "EDGE")))
    names = [a.name for a in colours if a.domain == "POINT" or mesh.loops]
    alphas = [other for other in names if other.lower().startswith(ALPHA_PREFIX)]
    shown = _shown_colours(slots, names) if len(names) > 1 or alphas else {}
    alphas = [other for other in alphas if other not in shown.values()]
    names = [other for other in names if other not in alphas]
    chosen = {COLOUR: next(iter(shown.values()))} if shown else {}
    names = [other for other in names if other not in shown.values()]
    if SPECULAR_ATTRIBUTE in names:
        chosen[SPECULAR] = names.pop(names.index(SPECULAR_ATTRIBUTE))
    for channel in (COLOUR, SPECULAR):
        if names and channel not in chosen:
            chosen[channel] = names.pop(0)
    for channel, attribute in chosen.items():
        found: Any = mesh.attributes[attribute]
        if channel == COLOUR and len(set(shown.values())) > 1 and mesh.loops:
            channels.at_corners[channel] = _colours_by_slot(mesh, shown, len(slots))
        elif found.domain == "POINT":
            channels.at_vertices[channel] = arrays.read(found.data, "color_srgb", width=4)
        else:
            channels.at_corners[channel] = _spread_to_corners(mesh, found)
    if alphas:
        _add_alpha(mesh, mesh.attributes[alphas[0]], channels)
    for attribute in (*names, *alphas[1:]):
        report.warn("Ogre has two vertex colours; further colour attributes were left out", f"{attribute} of {name}")


def _add_alpha(mesh: bpy.types.Mesh, attribute: Any, channels: Channels) -> None:
    """Gives the first colour, or else white, the red of an attribute as its alpha."""
    if attribute.domain == "POINT" and COLOUR not in channels.at_corners:
        holder, alpha = channels.at_vertices, arrays.read(attribute.data, "color_srgb", width=4)
    else:
        holder, alpha = channels.at_corners, _spread_to_corners(mesh, attribute)
        if COLOUR in channels.at_vertices:
            holder[COLOUR] = channels.at_vertices.pop(COLOUR)[arrays.corner_vertices_of(mesh)]
    holder.setdefault(COLOUR, np.ones_like(alpha))[:, 3] = alpha[:, 0]


def _shown_colours(slots: Sequence[Slot], names: Sequence[str]) -> dict[int, str]:
    """Returns the attribute that each slot's material takes its colour from. The first of `names` renders."""
    reader = MaterialReader(name_texture)
    rendered = min(names, key=lambda name: (name == SPECULAR_ATTRIBUTE, name.lower().startswith(ALPHA_PREFIX)))
    named = {n: reader.examine(slot.material).colour_attribute for n, slot in enumerate(slots) if slot.material}
    return {slot: name or rendered for slot, name in named.items() if name is not None and name in ("", *names)}


def _colours_by_slot(mesh: bpy.types.Mesh, shown: dict[int, str], slot_count: int) -> Array:
    slots = np.repeat(arrays.face_slots_of(mesh, slot_count), arrays.read_indices(mesh.polygons, "loop_total"))
    tables = {name: _spread_to_corners(mesh, mesh.attributes[name]) for name in dict.fromkeys(shown.values())}
    colours = next(iter(tables.values())).copy()
    for slot, name in shown.items():
        np.copyto(colours, tables[name], where=(slots == slot)[:, None])
    return colours


def _spread_to_corners(mesh: bpy.types.Mesh, attribute: Any) -> Array:
    values = arrays.read(attribute.data, "color_srgb", width=4)
    if attribute.domain in ("CORNER", "POINT"):
        return values if attribute.domain == "CORNER" else values[arrays.corner_vertices_of(mesh)]
    starts, sizes = (arrays.read_indices(mesh.polygons, field) for field in ("loop_start", "loop_total"))
    if attribute.domain == "FACE":
        return np.repeat(values, sizes, axis=0)
    edges = arrays.read_indices(mesh.loops, "edge_index")
    before = np.arange(len(edges)) - 1
    before[starts] += sizes
    return np.asarray((values[edges] + values[edges[before]]) / 2)
