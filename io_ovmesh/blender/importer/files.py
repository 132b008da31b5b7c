"""Imports files: the entry point of the operator, the command line and `to_object`."""

from collections.abc import Sequence
from pathlib import Path

import bpy

from ...files.collision_files import find_collision_file
from ...files.game_layout import real_path
from ...files.resource_finder import ResourceFinder
from ...files.suffixes import COLLISION, OVERLOAD_SUFFIXES, SKELETON_SUFFIXES, stem_of, suffix_of
from ...formats.assets import read_as, read_file
from ...model.collision import Collision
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

ADDED_TO_MESHES = (*SKELETON_SUFFIXES, COLLISION)


def import_files(
    paths: Sequence[Path], options: ImportOptions, report: Report, finder: ResourceFinder | None = None
) -> list[bpy.types.Object]:
    """Imports all of the files or none, and returns the objects that were made."""
    with start_import(options, report, finder) as run:
        came_along: set[Path] = set()
        # Meshes first, so that skeletons and collision files chosen with them add to them.
        for path in run.progress.step_through(sorted(paths, key=lambda path: suffix_of(path) in ADDED_TO_MESHES)):
            if real_path(path) in came_along:
                continue
            with about_file(path):
                asset = read_file(path, options, report)
                if isinstance(asset, Skeleton):
                    run.skeleton_files[path.absolute()] = asset
                import_asset(asset, None, run)
                came_along.update(map(real_path, filter(None, [_collision_beside(asset, run)])))
        run.finish_deferred()
        if options.on_active_bone:
            attach_imported(run)
    return run.made


def _collision_beside(asset: object, run: ImportRun) -> Path | None:
    if isinstance(asset, Mesh) and asset.path and run.options.import_colliders:
        return find_collision_file(asset.path, run.finder)
    return None


def import_asset(asset: object, name: str | None, run: ImportRun) -> bpy.types.Object:
    """Imports an asset, by default under its file's name."""
    path = getattr(asset, "path", None)
    name = name or (stem_of(path) if path else type(asset).__name__)
    if isinstance(asset, Mesh):
        obj = import_mesh(asset, name, run)
        if beside := _collision_beside(asset, run):
            from .collision import import_beside

            import_beside(beside, obj, run)
        return obj
    if isinstance(asset, Skeleton):
        return import_skeleton(asset, name, run)
    if isinstance(asset, Collision):
        from .collision import import_collision

        return import_collision(asset, name, run)
    if isinstance(asset, Scene):
        from .overload.actors import build_actors  # Both are slow to load.
        from .scene.dotscene import import_scene

        if asset.engine is Engine.OGRE and asset.colliders():
            from .collision import with_collision_meshes

            asset = with_collision_meshes(asset, name, run)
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
