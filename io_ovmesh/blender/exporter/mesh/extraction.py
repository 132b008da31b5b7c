"""The one extraction of a Blender mesh, shared by export and preview: corners in, GPU vertices and indices out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import bpy
import numpy as np

from ....geometry.derived_data import checksum
from ....geometry.rows import compact, split_corners, take
from ....geometry.sparse_rows import SparseRows, label_corners
from ....geometry.vectors import dot, orthogonal_to, unit
from ....model.choices import LooseParts, Tangents
from ....model.material import Material
from ....model.report import Report
from ....model.vertices import BINORMAL, COLOUR_SEMANTICS, NORMAL, POSITION, TANGENT, Array, Channel, Semantic, widened
from ...common import arrays
from ...common.mesh_metadata import FILE_VERTICES, MeshMetadata, normal_map_of, surface_checksum
from ...common.progress import advance_if_large
from .attributes import Channels, read_channels, uv_sets_of
from .loose_parts import LoosePart, read_loose_channels, read_loose_parts
from .slots import Slot
from .tangents import TANGENT_ROUNDING, calculate_mikktspace

# Blender computes these face by face, so equal ones can differ by this much.
ROUNDING = {Semantic.NORMAL: 2e-4, Semantic.TANGENT: TANGENT_ROUNDING, Semantic.UV: 2e-7}
UP = (0.0, 0.0, 1.0)
MOST_FILE_VERTICES = 1 << 26
TANGENT_UVS = "io_ovmesh tangents"


@dataclass
class Shape:
    """A shape key. Going in, offsets are by Blender vertex and normals by corner; coming out, by GPU vertex."""

    name: str
    offsets: SparseRows
    normals: SparseRows | None
    """Only those that the shape turns."""
    origin: int | None = None
    """Its place among the shapes that the mesh was imported with."""


@dataclass
class ExtractedMesh:
    """GPU vertices in the object's own space, with V running up. Tangents have their parity."""

    channels: dict[Channel, Array]
    vertices: Array
    """The Blender vertex of each."""
    parts: dict[tuple[int, int], Array]
    """Triangles, lines and points, by material slot and number of corners."""
    blender_vertex_count: int
    as_imported: bool = False
    shapes: list[Shape] = field(default_factory=list)
    faces: tuple[int, Array, Array] | None = None
    """For a mesh that came with levels of detail: a checksum of its faces, and each corner's GPU vertex and slot."""
    uv_sets: dict[str, int] = field(default_factory=dict)
    """The set that each UV map became; under "", that of the one that renders."""
    has_made_uvs: bool = False
    has_custom_normals: bool = False
    appearances: dict[int, Material] = field(default_factory=dict)
    """By slot: how a material is to be written that was baked, or fitted to this mesh's UV sets."""


@dataclass
class MadeUvs:
    """UVs for some corners that the Blender mesh does not have."""

    sets: list[tuple[int, Array, Array]] = field(default_factory=list)
    """The number of a set, corners, and their UVs."""
    tangents: list[tuple[Array, Array]] = field(default_factory=list)
    """Corners, and the UVs that their tangents are to follow."""


def extract(
    mesh: bpy.types.Mesh,
    slots: Sequence[Slot],
    metadata: MeshMetadata,
    name: str,
    report: Report,
    loose: LooseParts = LooseParts.AUTO,
    shapes: Sequence[Shape] = (),
    made: MadeUvs | None = None,
    known: dict[str, Array] | None = None,
) -> ExtractedMesh:
    """Extracts a temporary mesh, from `to_mesh`, with tangents if a slot wants them and there is a UV map.

    It takes the attributes that have been read already out of `known`.
    """
    known = known or {}
    positions = known.pop("position") if "position" in known else arrays.positions_of(mesh)
    corner_vertices = known.pop(".corner_vert") if ".corner_vert" in known else arrays.corner_vertices_of(mesh)
    unedited = metadata.surface_checksum is not None and (
        metadata.surface_checksum == surface_checksum(mesh, positions, corner_vertices)
    )
    channels = read_channels(mesh, slots, metadata, unedited, name, report, known)
    uv_sets, made = uv_sets_of(mesh, metadata), made or MadeUvs()
    triangles, triangle_slots = _read_triangles(mesh, len(slots))
    advance_if_large(len(corner_vertices), 0.2)
    corners = tangents = None
    has_uvs = bool(uv_sets or made.sets)
    new_tangents = bool(has_uvs and len(triangles) and _needs_new_tangents(slots, channels, made))
    if new_tangents:
        uv_name, uvs = _tangent_uvs(mesh, slots, channels, uv_sets, made)
    _add_made_sets(channels, made, len(corner_vertices))
    if new_tangents:
        tangents, corners, triangles = calculate_mikktspace(mesh, uv_name, uvs, positions, corner_vertices, triangles)
        channels.at_corners = {c: values for c, values in channels.at_corners.items() if c not in (TANGENT, BINORMAL)}
        if corners is not None:
            channels.at_corners = {channel: take(values, corners) for channel, values in channels.at_corners.items()}
            corner_vertices = corner_vertices[corners]
        advance_if_large(len(corner_vertices), 0.7)
    shape_normals = [s.normals if s.normals is None or corners is None else s.normals.take(corners) for s in shapes]

    tables = [
        (values, 0 if channels.as_imported and not new_tangents else ROUNDING.get(channel[0], 0))
        for channel, values in channels.at_corners.items()
    ]
    if turned := [normals for normals in shape_normals if normals is not None]:
        tables.append((label_corners(corner_vertices, turned, 10 * ROUNDING[Semantic.NORMAL]), 0))
    tables += tangents.tables() if tangents else []
    chosen, numbers = _split(mesh, corner_vertices, tables, channels.as_imported)
    advance_if_large(len(corner_vertices), 0.5)
    vertices = corner_vertices[chosen]
    at_vertices = {POSITION: positions, **channels.at_vertices}
    surface = ExtractedMesh(
        {channel: take(values, vertices) for channel, values in at_vertices.items()}
        | {channel: take(values, chosen) for channel, values in channels.at_corners.items()},
        vertices,
        group_by_slot(take(numbers, triangles), triangle_slots),
        len(positions),
        channels.as_imported,
        uv_sets=uv_sets,
        has_made_uvs=bool(made.sets),
        has_custom_normals=mesh.has_custom_normals,
    )
    if tangents:
        surface.channels[TANGENT] = tangents.at(chosen)
    if metadata.level_count and triangles.size == len(corner_vertices):
        corner_slots = np.zeros_like(numbers) if triangle_slots is None else np.repeat(triangle_slots, 3)
        surface.faces = (checksum(corner_vertices), numbers, corner_slots)
    _mend_directions(surface, new_tangents)
    if parts := read_loose_parts(mesh, vertices, loose, name, report):
        _add_loose(surface, parts, read_loose_channels(mesh, metadata) | at_vertices, len(slots))
    for shape, normals in zip(shapes, shape_normals, strict=True):
        kept = None if normals is None else normals.take(chosen)
        surface.shapes.append(Shape(shape.name, shape.offsets.take(surface.vertices), kept, shape.origin))
    return surface


def _split(
    mesh: bpy.types.Mesh, corner_vertices: Array, tables: list[tuple[Array, float]], as_imported: bool
) -> tuple[Array, Array]:
    """Gives an unedited import the vertices of its file, in their order. Any that must be split come after them."""
    in_file = arrays.read_attribute(mesh, FILE_VERTICES, "INT", "CORNER") if as_imported else None
    if in_file is None or not 0 <= in_file.min(initial=0) <= in_file.max(initial=0) < MOST_FILE_VERTICES:
        return split_corners(corner_vertices, len(mesh.vertices), tables)
    return split_corners(in_file, in_file.max(initial=0) + 1, [*tables, (corner_vertices[:, None], 0)])


def _read_triangles(mesh: bpy.types.Mesh, slot_count: int) -> tuple[Array, Array | None]:
    """Reads corner numbers, and each triangle's slot unless all are in the first."""
    slots = arrays.read_attribute(mesh, "material_index", "INT", "FACE") if slot_count > 1 else None
    slots = None if slots is None else np.maximum(np.minimum(slots, slot_count - 1), 0)
    if len(mesh.loops) == 3 * len(mesh.polygons):
        return np.arange(len(mesh.loops), dtype=np.int32).reshape(-1, 3), slots
    triangles = arrays.read_indices(mesh.loop_triangles, "loops", 3)
    if slots is None:
        return triangles, None
    return triangles, take(slots, arrays.read(mesh.loop_triangle_polygons, "value", np.int32))


def group_by_slot(primitives: Array, slots: Array | None) -> dict[tuple[int, int], Array]:
    corners = primitives.shape[1]
    if slots is None:
        return {(0, corners): primitives} if len(primitives) else {}
    if (slots[1:] < slots[:-1]).any():
        order = np.argsort(slots.astype(np.uint16), kind="stable")
        primitives, slots = take(primitives, order), take(slots, order)
    runs = pairwise([0, *(np.flatnonzero(slots[1:] != slots[:-1]) + 1).tolist(), len(slots)])
    return {(int(slots[start]), corners): primitives[start:end] for start, end in runs if end > start}


def _needs_new_tangents(slots: Sequence[Slot], channels: Channels, made: MadeUvs) -> bool:
    """Tells whether the stored tangents say less than is asked for."""
    asking = [slot for slot in slots if slot.tangents != Tangents.NONE]
    if TANGENT not in channels.at_corners or made.tangents:
        return bool(asking)
    return any(slot.metadata.tangents not in (slot.tangents, Tangents.PARITY, Tangents.BINORMAL) for slot in asking)


def _tangent_uvs(
    mesh: bpy.types.Mesh, slots: Sequence[Slot], channels: Channels, uv_sets: Mapping[str, int], made: MadeUvs
) -> tuple[str, Array]:
    """Returns the name and values of the normal map's UV map, which is added if its UVs were made."""
    nodes = (normal_map_of(slot.material) for slot in slots) if len(mesh.uv_layers) > 1 else ()
    named = [node.uv_map for node in nodes if node and node.uv_map in mesh.uv_layers]
    name = [*named, *(name for name, number in uv_sets.items() if number == uv_sets[""]), ""][0]
    uvs = channels.at_corners[Semantic.UV, uv_sets[name]][:, :2] if name else np.zeros((len(mesh.loops), 2), np.float32)
    if changes := made.tangents or ([] if name else [entry[1:] for entry in made.sets]):
        name, uvs = TANGENT_UVS, uvs.copy()
        for corners, values in changes:
            uvs[corners] = values
        arrays.write_attribute(mesh, name, "FLOAT2", "CORNER", uvs)
    return name, uvs


def _add_made_sets(channels: Channels, made: MadeUvs, corner_count: int) -> None:
    for number, corners, values in made.sets:
        uvs = channels.at_corners.get((Semantic.UV, number))
        uvs = np.zeros((corner_count, 2), np.float32) if uvs is None else uvs.copy()
        uvs[corners, :2] = values
        channels.at_corners[Semantic.UV, number] = uvs


def _mend_directions(surface: ExtractedMesh, new_tangents: bool) -> None:
    """Faces with no area, in space or in UV, can leave Blender's normals and tangents without a direction."""
    normals, tangents = surface.channels.get(NORMAL), surface.channels.get(TANGENT)
    if normals is None:
        return
    normals[~(dot(normals, normals) > 1e-12)] = UP
    if tangents is not None and new_tangents:
        directions = tangents[:, :3]
        bad = ~((np.abs(dot(directions, directions) - 1) < 1e-3) & (np.abs(dot(directions, normals)) < 1e-3))
        if bad.any():
            directions[bad] = orthogonal_to(unit(normals[bad]), directions[bad])


def _add_loose(surface: ExtractedMesh, parts: list[LoosePart], known: dict[Channel, Array], slot_count: int) -> None:
    used, numbers = compact(surface.blender_vertex_count, *(part.vertices for part in parts))
    start = len(surface.vertices)
    for part in parts:
        surface.parts |= group_by_slot(numbers[part.vertices] + start, np.minimum(part.slots, slot_count - 1))
    for channel in {NORMAL, *surface.channels, *known}:
        fill = 1 if channel[0] in COLOUR_SEMANTICS else 0
        on_faces, on_loose = surface.channels.get(channel), known.get(channel)
        width = max([values.shape[1] for values in (on_faces, on_loose) if values is not None] or [3])
        joined = np.full((start + len(used), width), UP if channel == NORMAL else fill, np.float32)
        if on_faces is not None:
            joined[:start] = widened(on_faces, width, 1)
        if on_loose is not None:
            joined[start:] = widened(take(on_loose, used), width, 1)
        surface.channels[channel] = joined
    surface.vertices = np.concatenate([surface.vertices, used])
