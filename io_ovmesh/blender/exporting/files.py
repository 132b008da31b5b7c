"""Exports objects to files: the entry point of the operator and the command line."""

import math
from collections.abc import Sequence
from pathlib import Path

import bpy

from ...files.names import FileNames
from ...files.staging import Staging
from ...files.suffixes import MESH_SUFFIXES, SKELETON_SUFFIXES, stem_of, suffix_of
from ...model.errors import OvmeshError, about_file
from ...model.options import ExportOptions
from ...model.report import Report
from ..state import edits_applied
from .run import ExportRun
from .selection import grouped, has_content, objects_in_scope, rig_among


def export_file(
    path: Path,
    options: ExportOptions,
    report: Report,
    objects: Sequence[bpy.types.Object] | None = None,
    batch_start: float = math.inf,
) -> list[Path]:
    """Writes all of the files or none, and returns them. Without `objects`, the options' scope chooses."""
    suffix = suffix_of(path)
    with about_file(path), edits_applied():
        chosen = objects_in_scope(options.scope, path) if objects is None else objects
        with Staging(report) as staging:
            run = ExportRun(path, options, staging, report)
            run.companions.batch_start = batch_start
            with run.progress.shown():
                if suffix in SKELETON_SUFFIXES:
                    _export_skeleton(chosen, run)
                elif suffix in MESH_SUFFIXES:
                    _export_meshes([obj for obj in chosen if has_content(obj)], run)
                elif suffix == ".scene":
                    from .scene import export_scene  # Slow to load.

                    export_scene(chosen, run)
                else:
                    raise OvmeshError(f"the name must end in {', '.join(MESH_SUFFIXES + SKELETON_SUFFIXES)} or .scene")
                run.materials.finish()
            written = staging.paths
        run.companions.remember()
    return written


def _export_skeleton(objects: Sequence[bpy.types.Object], run: ExportRun) -> None:
    armature = rig_among(objects)
    if armature is None or run.options.skeleton != "AUTO":
        raise OvmeshError("a skeleton file needs an armature among the objects, and the Skeleton option on Write")
    run.companions.add(run.builder.build([armature], stem_of(run.path)), run.path)


def _export_meshes(objects: Sequence[bpy.types.Object], run: ExportRun) -> None:
    if run.options.split == "NONE":
        model = run.builder.build(objects, stem_of(run.path))
        if model.mesh is None:
            advice = "; to write the armature alone, name a .skeleton file" if model.skeleton else ""
            raise OvmeshError(f"there is nothing to export: no mesh, curve or text with geometry is chosen{advice}")
        run.stage(model, run.path)
        return
    names = FileNames()
    shown = [obj for obj in objects if obj.type != "ARMATURE"]
    pieces = run.builder.evaluator(shown).pieces(shown) if run.options.split == "OBJECT" else None
    for holder, members in run.progress.through(list(grouped(objects, run.options.split).items())):
        path = run.path.with_name(names.claim(holder.name, run.path.name[len(stem_of(run.path)) :]))
        run.stage(run.builder.build(members, stem_of(path), pieces), path)
    if not run.staging.paths:
        raise OvmeshError("there is nothing to export: no mesh, curve or text with geometry is chosen")
