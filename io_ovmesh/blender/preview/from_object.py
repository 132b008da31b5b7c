"""Takes an object as the viewport has it, posed and with its instances, through export's own steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import bpy
import numpy as np

from ...formats.ogre.binary.next_reader import RADII_PER_LEVEL
from ...geometry.axes import Space, transform
from ...geometry.bounds import all_positions, bounds_around
from ...geometry.rows import compact, take
from ...model.choices import LooseParts, Tangents
from ...model.errors import OvmeshError
from ...model.mesh import Lod, Mesh
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import FIRST_UV, POSITION, TANGENT
from ..common import access
from ..common.properties import settings_of
from ..common.selection import armature_of
from ..exporter.file_settings import leading_settings, space_of
from ..exporter.mesh.blending import BlendTest
from ..exporter.mesh.evaluation import Evaluator, MeshInstance, has_mesh, walk_depsgraph
from ..exporter.mesh.lod import gather_lods, set_lods
from ..exporter.mesh.merging import MaterialUse, MergedVertices
from ..exporter.mesh.slots import read_slots
from ..exporter.mesh.submeshes import build_submeshes
from .content import Key, PreviewMesh, key_of
from .volumes import Points

OPTIONS = ExportOptions()


@dataclass
class ObjectPreview:
    content: PreviewMesh
    materials: list[Key | None]
    """Of each of the content's parts."""
    uses: list[MaterialUse]
    """Of each part, without the material, which undo would leave dangling."""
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
    """Builds the previews of many objects at once. Not while drawing: n-gons need a temporary datablock."""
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


def build_from_instances(
    obj: bpy.types.Object, instances: Sequence[MeshInstance], like: ObjectPreview
) -> ObjectPreview:
    """Takes instances in the world, as export evaluates them."""
    to_object = np.array(obj.matrix_world.inverted_safe(), np.float64)
    found = _Gathered([replace(one, matrix=to_object @ one.matrix) for one in instances if one.surface.parts])
    found.blender_vertices = sum(one.surface.blender_vertex_count for one in found.instances)
    return replace(_merge(obj, found), geometry_warnings=like.geometry_warnings, later_uv_maps=like.later_uv_maps)


def build_level(
    obj: bpy.types.Object,
    full: ObjectPreview,
    level_objects: Mapping[int, bpy.types.Object],
    number: int,
    options: ExportOptions,
) -> ObjectPreview | None:
    """Returns a level of detail as export makes it, or else the last; None if there is none."""
    report = Report()
    evaluator = Evaluator(replace(options, shape_keys=False), report)
    instances = [one for one in replace(evaluator, report=Report()).instances([obj])[obj] if one.surface.parts]
    if not (levels := gather_lods({obj: instances}, {obj: level_objects}, evaluator)[:number] if instances else []):
        return None
    spaced = replace(full.content.mesh, lods=[Lod(0)] * len(levels))
    spaced.lod_strategy = settings_of(source).lod_strategy if (source := instances[0].source) else spaced.lod_strategy
    to_blender = full.content.to_blender
    applied = np.linalg.inv(to_blender[:3, :3]) @ np.array(obj.matrix_world)[:3, :3] @ to_blender[:3, :3]
    points = transform(applied, all_positions(spaced))
    try:
        set_lods(spaced, levels, options.lod_distance or RADII_PER_LEVEL * bounds_around(points).radius)
    except OvmeshError as error:
        report.warn(f"Export would refuse it: {error}")
    built = build_from_instances(obj, levels[-1].instances, full)
    built.geometry_warnings = report.lines()
    built.content.level, built.content.level_value = len(levels), spaced.lods[-1].value
    return built


def is_deformed(obj: bpy.types.Object) -> bool:
    """Tells whether export may write other vertices than those that are shown."""
    return bool(armature_of(obj) or access.keys_of(obj))


def points_as_shown(built: ObjectPreview) -> Points:
    """Returns the points in the file's axes and units, before the object's transform."""
    return [(key, part.vertices[:, :3]) for key, part in zip(built.materials, built.content.parts, strict=True)]


def points_at_rest(obj: bpy.types.Object) -> Points:
    """Returns the points with the rig at rest and the shape keys at 0, in the rig's space or the object's."""
    rig = armature_of(obj)
    evaluator = Evaluator(OPTIONS, Report(), {obj: rig} if rig else {}, measures_shapes=False)
    to_origin, points = np.array((rig or obj).matrix_world.inverted_safe(), np.float64), []
    for instance in evaluator.instances([obj])[obj]:
        for (slot, corners), rows in instance.surface.parts.items():
            positions, material = instance.surface.channels[POSITION], instance.slots[slot].material
            if corners == 3:
                used = take(positions, compact(len(positions), rows)[0])
                points.append((material and key_of(material), transform(to_origin @ instance.matrix, used)))
    return points


def _collections_of(obj: bpy.types.Object) -> set[int]:
    top = obj.instance_collection if obj.instance_type == "COLLECTION" else None
    return {collection.session_uid for collection in (top, *top.children_recursive)} if top else set()


def _extract(evaluated: Any, owner: bpy.types.Object, found: _Gathered) -> Iterator[MeshInstance]:
    """Extracts one mesh, or two where slots with stored tangents lie beside slots with none."""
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
    content, uses = PreviewMesh(obj.name, Mesh(), Space(), found.blender_vertices), []
    try:
        if found.instances:
            merged = MergedVertices([found.instances], space.to_file, None, found.report)
            mesh = build_submeshes(merged, space.to_file, found.report, BlendTest())[0]
            content = PreviewMesh(obj.name, mesh, space, found.blender_vertices)
            groups = [merged.groups[part.material_index] for part in content.parts]
            uses, content.copies = [g.use for g in groups], [len(g.members) for g in groups]
    except OvmeshError as error:
        found.report.warn(f"Export would refuse it: {error}")
    keys = [key_of(use.material) if use.material else None for use in uses]
    uses = [use._replace(material=None) for use in uses]
    return ObjectPreview(content, keys, uses, found.instanced, found.report.lines(), found.later_uv_maps)
