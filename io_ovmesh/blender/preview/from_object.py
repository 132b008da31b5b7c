"""Takes an object as the viewport has it, posed and with its instances, through export's own steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import bpy
import numpy as np

from ...geometry.axes import Space
from ...model.choices import LooseParts, Tangents
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import FIRST_UV, TANGENT
from ..exporter.builder import leading_settings, space_of
from ..exporter.mesh.evaluation import Evaluator, MeshInstance, has_mesh, walk_depsgraph
from ..exporter.mesh.merging import MergedVertices
from ..exporter.mesh.slots import read_slots
from ..exporter.mesh.submeshes import build_submeshes
from .content import Key, PreviewMesh, key_of

OPTIONS = ExportOptions()


@dataclass
class ObjectPreview:
    content: PreviewMesh
    materials: list[Key | None]
    """Of each of the content's parts."""
    instanced: set[int]
    """The `session_uid` of each other object or collection that it was made of."""
    geometry_warnings: list[str]
    later_uv_maps: set[str]
    """The names of UV maps that the layout lacks, with "" if the one that renders is among them."""


@dataclass
class _Gathered:
    instances: list[MeshInstance] = field(default_factory=list)
    instanced: set[int] = field(default_factory=set)
    later_uv_maps: set[str] = field(default_factory=set)
    blender_vertices: int = 0
    report: Report = field(default_factory=Report)


def build(objects: Sequence[bpy.types.Object], depsgraph: bpy.types.Depsgraph) -> list[ObjectPreview]:
    """Call it once for many objects, and not while drawing: n-gons need a temporary datablock."""
    gathered = {obj: _Gathered(instanced=_collections_of(obj)) for obj in objects}
    extracted: dict[tuple[Any, ...], list[MeshInstance]] = {}
    for owner, instance in walk_depsgraph(depsgraph, gathered):
        evaluated, holder = instance.object, instance.parent or instance.object
        found = gathered[owner]
        if evaluated.original != owner:
            found.instanced |= {evaluated.original.session_uid, *_collections_of(evaluated.original)}
        if not has_mesh(evaluated, owner, found.report):
            continue
        key = (owner, evaluated.data.as_pointer(), *(slot.material for slot in evaluated.material_slots))
        if key not in extracted:
            extracted[key] = list(_extract(evaluated, owner, found))
        matrix = np.eye(4)
        if instance.matrix_world != holder.matrix_world:
            matrix = np.array(holder.matrix_world.inverted_safe() @ instance.matrix_world, np.float64)
        found.instances += [
            replace(mesh_instance, matrix=matrix) for mesh_instance in extracted[key] if mesh_instance.surface.parts
        ]
        found.blender_vertices += extracted[key][0].surface.blender_vertex_count
    return [_merge(obj, found) for obj, found in gathered.items()]


def _collections_of(obj: bpy.types.Object) -> set[int]:
    top = obj.instance_collection if obj.instance_type == "COLLECTION" else None
    return {collection.session_uid for collection in (top, *top.children_recursive)} if top else set()


def _extract(evaluated: Any, owner: bpy.types.Object, found: _Gathered) -> Iterator[MeshInstance]:
    """One, unless slots with stored tangents lie beside slots with none."""
    name, report = evaluated.original.name, found.report
    source = evaluated.original.data if evaluated.original.type == "MESH" else None
    asked = read_slots(evaluated, source, OPTIONS)
    slots = [replace(slot, tangents=Tangents.PARITY) if slot.tangents == Tangents.NONE else slot for slot in asked]
    for layer in evaluated.data.uv_layers[1:]:
        found.later_uv_maps |= {layer.name, ""} if layer.active_render else {layer.name}
    options = OPTIONS if evaluated.data.polygons else replace(OPTIONS, loose=LooseParts.ALL)
    mesh_instance = Evaluator(options, report).extract(evaluated, evaluated.original, owner, slots=slots)
    surface = exported = mesh_instance.surface
    # Asking for the tangents of one slot has those of all slots made anew, which export would not do.
    if surface.as_imported and asked != slots and any(slot.tangents != Tangents.NONE for slot in asked):
        exported = Evaluator(options, Report()).extract(evaluated, evaluated.original, owner).surface
    drawn = {number for number, corners in surface.parts if corners == 3}
    if drawn and FIRST_UV not in surface.channels:
        report.warn("With no UV map, tangents are arbitrary and none are exported", name)
    elif any(asked[number].tangents == Tangents.NONE for number in drawn):
        report.warn("Tangents are shown, but the mesh is set to export none", name)
    if TANGENT in surface.channels and any(
        asked[number].tangents == Tangents.XYZ and (surface.channels[TANGENT][surface.parts[number, 3], 3] < 0).any()
        for number in drawn
    ):
        report.warn("Mirrored UVs need tangents with parity, but the mesh is set to XYZ", name)
    runs = groupby(
        range(len(slots)), lambda number: exported is not surface and asked[number].tangents != Tangents.NONE
    )
    for is_stored, run in runs:
        chosen, numbers = exported if is_stored else surface, set(run)
        parts = {key: rows for key, rows in chosen.parts.items() if key[0] in numbers}
        yield replace(mesh_instance, surface=replace(chosen, parts=parts))


def _merge(obj: bpy.types.Object, found: _Gathered) -> ObjectPreview:
    space = space_of(leading_settings([obj]), OPTIONS)
    content, materials = PreviewMesh(obj.name, Mesh(), Space(), found.blender_vertices), []
    try:
        if found.instances:
            merged = MergedVertices([found.instances], space.to_file, None, found.report)
            content = PreviewMesh(
                obj.name, build_submeshes(merged, space.to_file, found.report)[0], space, found.blender_vertices
            )
            materials = [merged.groups[part.material_index].slot.material for part in content.parts]
    except OvmeshError as error:
        found.report.warn(f"Export would refuse it: {error}")
    keys = [key_of(material) if material else None for material in materials]
    return ObjectPreview(content, keys, found.instanced, found.report.lines(), found.later_uv_maps)
