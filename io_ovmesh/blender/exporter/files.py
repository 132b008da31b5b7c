"""Exports objects to files: the entry point of the operator and the command line."""

from collections.abc import Sequence
from pathlib import Path

import bpy

from ...files.manifest import Manifest, Source
from ...files.names import fold
from ...files.record_folder import manifest_for
from ...files.resource_finder import folder_of
from ...files.staging import Staging
from ...files.suffixes import COLLISION, DOTSCENE, MESH_SUFFIXES, SKELETON_SUFFIXES, stem_of, suffix_of
from ...formats.ogre.output_folder import link_name
from ...model.choices import SkeletonOutput, Split
from ...model.errors import OvmeshError, about_file
from ...model.options import ExportOptions
from ...model.report import Report
from ..common import access
from ..common.attachments import detach_for_export
from ..common.collider_objects import is_collider
from ..common.origins import open_file_as_source, was_imported_from
from ..common.selection import has_content, objects_in_scope, rigs_among
from ..common.state import apply_edits
from .run import ExportRun, MeshFile
from .splitting import file_name_of, group_by_file

NOTHING = "there is nothing to export: no mesh, curve or text with geometry is chosen"


def export_file(
    path: Path,
    options: ExportOptions,
    report: Report,
    objects: Sequence[bpy.types.Object] | None = None,
    source: Source | None = None,
    manifest: Manifest | None = None,
) -> list[Path]:
    """Writes all of the files or none, and returns them. Without `objects`, the options' scope chooses."""
    suffix = suffix_of(path)
    with about_file(path), apply_edits():
        chosen = objects_in_scope(options.scope, path) if objects is None else objects
        manifest = manifest or manifest_for(folder_of(path), options.known_game)
        with Staging(path, report, source or open_file_as_source(options.take_over), manifest) as staging:
            run = ExportRun(options, staging, report)
            with run.progress.shown():
                if suffix in SKELETON_SUFFIXES:
                    _export_skeleton(chosen, run)
                elif suffix in MESH_SUFFIXES:
                    export = _export_mesh if options.split == Split.NONE else _export_split
                    with detach_for_export(drawn := [obj for obj in chosen if has_content(obj)], options.split):
                        meshes = export(drawn, run)
                        if any(map(is_collider, bpy.data.objects)):
                            from .collision import export_beside

                            export_beside(meshes, chosen, run)
                elif suffix == COLLISION:
                    from .collision import export_collision

                    export_collision(chosen, run)
                elif suffix == DOTSCENE:
                    from .scene.dotscene import export_scene  # Slow to load.

                    with detach_for_export(chosen):
                        export_scene(chosen, run)
                else:
                    raise OvmeshError(
                        f"the name must end in {', '.join(MESH_SUFFIXES + SKELETON_SUFFIXES)}, .xml or .scene"
                    )
                run.materials.finish()
            written = staging.paths
        run.store_on_datablocks()
    return written


def _export_skeleton(objects: Sequence[bpy.types.Object], run: ExportRun) -> None:
    armatures = rigs_among(objects)
    model = (
        run.builder.build(armatures, stem_of(run.path))
        if armatures and run.options.skeleton == SkeletonOutput.WRITE
        else None
    )
    if model is None or model.skeleton is None:
        raise OvmeshError("a skeleton file needs an armature among the objects, and the Skeleton option on Write")
    run.stage_skeleton(model, model.skeleton)


def _export_mesh(objects: Sequence[bpy.types.Object], run: ExportRun) -> list[MeshFile]:
    model = run.builder.build(objects, stem_of(run.path))
    if model.mesh is None:
        advice = "; to write the armature alone, name a .skeleton file" if model.skeleton else ""
        raise OvmeshError(NOTHING + advice)
    run.stage_named(model, model.mesh, {obj.name for obj in objects if obj.type != "ARMATURE"})
    return [(run.path, objects, model.to_file)]


def _export_split(objects: Sequence[bpy.types.Object], run: ExportRun) -> list[MeshFile]:
    groups = group_by_file(objects, run.options)
    names = {holder: file_name_of(holder, link_name(run.path)[len(stem_of(run.path)) :]) for holder in groups}
    models = run.builder.build_each([(groups[holder], stem) for holder, (stem, _) in names.items()])
    run.lock_folder()
    run.folder.release_named()
    files = {holder: _SplitFile(holder, members, "".join(names[holder]), run) for holder, members in groups.items()}
    is_empty, meshes = True, list[MeshFile]()
    for holder, file in run.progress.step_through(list(files.items())):
        model = next(models)
        if model.mesh:
            path = run.stage_beside(model, model.mesh, file.name, file.may_replace, file.objects)
            meshes.append((path, groups[holder], model.to_file))
        elif model.skeleton and run.options.skeleton == SkeletonOutput.WRITE:
            run.stage_rig(model, model.skeleton)
        else:
            continue
        is_empty = False
    if is_empty:
        raise OvmeshError(NOTHING)
    run.folder.back_up_meshes_of_other_scenes()
    return meshes


class _SplitFile:
    """The file of one object or collection."""

    def __init__(self, holder: bpy.types.ID, members: list[bpy.types.Object], name: str, run: ExportRun) -> None:
        self.members, self.staging = [obj for obj in members if obj.type != "ARMATURE"], run.staging
        self.name = name
        self.objects = {holder.name, *(obj.name for obj in self.members)}
        taken = (there for _, there in run.folder.candidates(self.name) if there)
        if own := next(filter(self.may_replace, taken), None):
            run.folder.replaced.add(fold(own.name))

    def may_replace(self, there: Path) -> bool:
        is_ours = self.staging.is_from_source(there, self.objects)
        return (
            is_ours
            or there == self.staging.named
            or any(obj.type == "MESH" and was_imported_from(access.mesh_of(obj), there) for obj in self.members)
        )
