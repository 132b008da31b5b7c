"""Shows objects with the maps that an export has baked for them. It bakes only when the user asks."""

from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace

import bpy

from ...geometry.primitives import drawn_indices
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import BINORMAL, NORMAL, POSITION, TANGENT
from ..common import access
from ..common.progress import Progress
from ..common.selection import armature_of
from ..exporter.baking.baker import Baker, MaterialWriter
from ..exporter.baking.cache import CACHE
from ..exporter.baking.evaluation import BakingEvaluator
from ..exporter.material.converter import MaterialConverter
from ..exporter.material.scripts import abilities_for
from .content import PreviewMesh
from .from_object import ObjectPreview, build_from_instances


def build_baked(
    built: Mapping[bpy.types.Object, ObjectPreview], options: ExportOptions, report: Report | None = None
) -> dict[bpy.types.Object, ObjectPreview]:
    """Returns, at rest, the objects that have baked materials. With a report, it bakes those that the cache lacks."""
    converter, depsgraph = MaterialConverter(Report()), bpy.context.evaluated_depsgraph_get()
    used = Report() if report is None else report
    writer = MaterialWriter(converter.read, lambda material, mesh: abilities_for(material, mesh, options, converter))
    baker = Baker(options, writer, used, Progress())

    def needs_baking(obj: bpy.types.Object) -> bool:
        source, mesh = (
            access.mesh_of(one) if obj.type == "MESH" else None for one in (obj, obj.evaluated_get(depsgraph))
        )
        materials = (key and bpy.data.materials.get(key) for key in built[obj].materials)
        pairs = zip(materials, built[obj].uses, strict=True)
        return any(baker.materials_to_bake([material], source, mesh, use.uv_sets) for material, use in pairs)

    if not (objects := list(filter(needs_baking, built))):
        return {}
    rigs = {obj: rig for obj in objects if (rig := armature_of(obj))}
    with CACHE.only_finished() if report is None else nullcontext():
        found = BakingEvaluator(options, Report(), rigs, baker=baker, bases={}).instances(objects)
    baked = (obj for obj in objects if any(instance.surface.appearances for instance in found[obj]))
    return {obj: build_from_instances(obj, found[obj], built[obj]) for obj in baked}


def follow_pose(baked: ObjectPreview, posed: ObjectPreview) -> ObjectPreview | None:
    """Moves each corner of a baked mesh to where it is in the posed one. Returns None if their faces differ."""
    mesh, shown = deepcopy(baked.content.mesh), posed.content.mesh
    ours, theirs = ([drawn_indices(one, submesh) for submesh in one.submeshes] for one in (mesh, shown))
    if list(map(len, ours)) != list(map(len, theirs)):
        return None
    for number, (target, source) in enumerate(zip(ours, theirs, strict=True)):
        geometry, moved = (one.geometry_of(one.submeshes[number]) for one in (mesh, shown))
        geometry.elements = [element for element in geometry.elements if element.channel not in (TANGENT, BINORMAL)]
        for channel in (POSITION, NORMAL):
            if (values := geometry.values(channel)) is not None and (now := moved.values(channel)) is not None:
                values[target] = now[source]
    content = PreviewMesh(posed.content.name, mesh, posed.content.space, posed.content.blender_vertices)
    content.copies = baked.content.copies
    return replace(baked, content=content)
