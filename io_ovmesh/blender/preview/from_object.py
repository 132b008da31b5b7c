"""Takes an object as the viewport has it, posed and with its instances, through export's own steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import bpy
import numpy as np

from ...geometry.axes import Space
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import FIRST_UV, TANGENT
from ..exporting.assembling import assemble
from ..exporting.evaluation import NO_SURFACE, Piece
from ..exporting.extraction import extract
from ..exporting.models import settings_holder, space_of
from ..exporting.pool import Pool
from ..exporting.slots import slots_of
from ..memory import MeshMemory
from ..properties import settings_of
from .content import Content, Key, key_of

OPTIONS = ExportOptions()


@dataclass
class Built:
    content: Content
    materials: list[Key | None]
    """Of each of the content's parts."""
    instanced: set[int]
    """The `session_uid` of each other object or collection that it was made of."""
    geometry_warnings: list[str]
    later_uv_maps: set[str]
    """The names of UV maps that the layout lacks, with "" if the one that renders is among them."""


@dataclass
class _Gathered:
    pieces: list[Piece] = field(default_factory=list)
    instanced: set[int] = field(default_factory=set)
    later_uv_maps: set[str] = field(default_factory=set)
    blender_vertices: int = 0
    report: Report = field(default_factory=Report)


def build(objects: Sequence[bpy.types.Object], depsgraph: bpy.types.Depsgraph) -> list[Built]:
    """Call it once for many objects, and not while drawing: n-gons need a temporary datablock."""
    gathered = {obj: _Gathered(instanced=_collections_of(obj)) for obj in objects}
    extracted: dict[tuple[Any, ...], list[Piece]] = {}
    for instance in depsgraph.object_instances:
        evaluated: Any = instance.object
        holder: Any = instance.parent or evaluated
        owner = holder.original
        if owner not in gathered or not instance.show_self:
            continue
        found = gathered[owner]
        if evaluated.original != owner:
            found.instanced |= {evaluated.original.session_uid, *_collections_of(evaluated.original)}
        if evaluated.type != "MESH":
            found.report.warn("Objects that give no mesh were left out", owner.name, evaluated.type in NO_SURFACE)
            continue
        key = (owner, evaluated.data.as_pointer(), *(slot.material for slot in evaluated.material_slots))
        if key not in extracted:
            extracted[key] = list(_pieces(evaluated, owner, found))
        matrix = np.eye(4)
        if instance.matrix_world != holder.matrix_world:
            matrix = np.array(holder.matrix_world.inverted_safe() @ instance.matrix_world, np.float64)
        found.pieces += [replace(piece, matrix=matrix) for piece in extracted[key] if piece.surface.parts]
        found.blender_vertices += extracted[key][0].surface.blender_vertex_count
    return [_joined(obj, found) for obj, found in gathered.items()]


def _collections_of(obj: bpy.types.Object) -> set[int]:
    top = obj.instance_collection if obj.instance_type == "COLLECTION" else None
    return {collection.session_uid for collection in (top, *top.children_recursive)} if top else set()


def _pieces(evaluated: Any, owner: bpy.types.Object, found: _Gathered) -> Iterator[Piece]:
    """One, unless slots with stored tangents lie beside slots with none."""
    name, report = evaluated.original.name, found.report
    source = evaluated.original.data if evaluated.original.type == "MESH" else None
    memory = MeshMemory.of(source and settings_of(source))
    asked = slots_of(evaluated, source, OPTIONS)
    slots = [replace(slot, tangents="PARITY") if slot.tangents == "NONE" else slot for slot in asked]
    mesh = evaluated.to_mesh()
    try:
        for layer in mesh.uv_layers[1:]:
            found.later_uv_maps |= {layer.name, ""} if layer.active_render else {layer.name}
        loose = OPTIONS.loose if mesh.polygons else "ALL"
        surface = exported = extract(mesh, slots, memory, name, report, loose)
        # Asking for the tangents of one slot has those of all slots made anew, which export would not do.
        if surface.as_imported and asked != slots and any(slot.tangents != "NONE" for slot in asked):
            exported = extract(mesh, asked, memory, name, Report(), loose)
    finally:
        evaluated.to_mesh_clear()
    drawn = {number for number, corners in surface.parts if corners == 3}
    if drawn and FIRST_UV not in surface.channels:
        report.warn("With no UV map, tangents are arbitrary and none are exported", name)
    elif any(asked[number].tangents == "NONE" for number in drawn):
        report.warn("Tangents are shown, but the mesh is set to export none", name)
    if TANGENT in surface.channels and any(
        asked[number].tangents == "XYZ" and (surface.channels[TANGENT][surface.parts[number, 3], 3] < 0).any()
        for number in drawn
    ):
        report.warn("Mirrored UVs need tangents with parity, but the mesh is set to XYZ", name)
    runs = groupby(range(len(slots)), lambda number: exported is not surface and asked[number].tangents != "NONE")
    for is_stored, run in runs:
        chosen, numbers = exported if is_stored else surface, set(run)
        parts = {key: rows for key, rows in chosen.parts.items() if key[0] in numbers}
        yield Piece(owner, name, np.eye(4), replace(chosen, parts=parts), slots, source, memory)


def _joined(obj: bpy.types.Object, found: _Gathered) -> Built:
    space = space_of(settings_holder([obj]), OPTIONS)
    content, materials = Content(obj.name, Mesh(), Space(), found.blender_vertices), []
    try:
        if found.pieces:
            pool = Pool([found.pieces], space.to_file, None, found.report)
            content = Content(obj.name, assemble(pool, space.to_file, found.report)[0], space, found.blender_vertices)
            materials = [pool.groups[part.material_index].slot.material for part in content.parts]
    except OvmeshError as error:
        found.report.warn(f"Export would refuse it: {error}")
    keys = [key_of(material) if material else None for material in materials]
    return Built(content, keys, found.instanced, found.report.lines(), found.later_uv_maps)
