"""Imports files: the entry point of the operator, the command line and `to_object`."""

from collections.abc import Sequence
from pathlib import Path

import bpy

from ...files.resource_finder import ResourceFinder
from ...files.suffixes import OVERLOAD_SUFFIXES, stem_of, suffix_of
from ...formats.assets import read_as, read_file
from ...model.errors import OvmeshError, about_file
from ...model.mesh import Mesh
from ...model.options import ImportOptions
from ...model.overload_options import OverloadImportOptions
from ...model.report import Report
from ...model.scene import Engine, Scene
from ...model.skeleton import Skeleton
from .animation.attaching import attach_imported
from .assets import import_mesh, import_skeleton
from .run import ImportRun, start_import


def import_files(
    paths: Sequence[Path], options: ImportOptions, report: Report, finder: ResourceFinder | None = None
) -> list[bpy.types.Object]:
    """Imports all of the files or none, and returns the objects that were made."""
    with start_import(options, report, finder) as run:
        # Meshes first, so that skeletons chosen with them add to their rigs.
        for path in run.progress.step_through(sorted(paths, key=lambda path: suffix_of(path).startswith(".skeleton"))):
            with about_file(path):
                asset = read_file(path, options, report)
                if isinstance(asset, Skeleton):
                    run.skeleton_files[path.absolute()] = asset
                import_asset(asset, None, run)
        if options.on_active_bone:
            attach_imported(run)
    return run.made


def import_asset(asset: object, name: str | None, run: ImportRun) -> bpy.types.Object:
    """Imports an asset, by default under its file's name."""
    path = getattr(asset, "path", None)
    name = name or (stem_of(path) if path else type(asset).__name__)
    if isinstance(asset, Mesh):
        return import_mesh(asset, name, run)
    if isinstance(asset, Skeleton):
        return import_skeleton(asset, name, run)
    if isinstance(asset, Scene):
        from .overload.actors import build_actors  # Both are slow to load.
        from .scene.dotscene import import_scene

        if clips := [clip for node in asset.nodes for clip in node.clips]:
            run.frame_rate.settle(clip.track.times for clip in clips)
        return (import_scene if asset.engine is Engine.OGRE else build_actors)(asset, name, run)
    raise OvmeshError(f"a {type(asset).__name__} cannot become an object")


def import_overload(
    paths: Sequence[Path], options: OverloadImportOptions, report: Report, finder: ResourceFinder | None = None
) -> list[bpy.types.Object]:
    """Imports all of the files or none, and returns the objects that were made."""
    from .overload.actors import build_actors

    with start_import(ImportOptions(search_folders=options.search_folders), report, finder) as run:
        for path in run.progress.step_through(paths):
            with about_file(path):
                if suffix_of(path) not in OVERLOAD_SUFFIXES:
                    raise OvmeshError(f"the name must end in {' or '.join(OVERLOAD_SUFFIXES)}")
                build_actors(read_as(Scene, path, run.options, report), stem_of(path), run, options)
    return run.made
