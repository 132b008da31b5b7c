"""Imports files: the entry point of the operator, the command line and `to_object`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np

from ...files.lookup import ResourceFinder
from ...files.suffixes import stem_of, suffix_of
from ...formats.files import read_file
from ...model.errors import OvmeshError, about_file
from ...model.mesh import Mesh
from ...model.options import ImportOptions
from ...model.report import Report
from ...model.scene import Scene
from ...model.skeleton import Skeleton
from .. import access
from ..state import all_or_nothing, select_only, set_mode
from .assets import import_mesh, import_skeleton
from .run import ImportRun


@contextmanager
def importing(options: ImportOptions, report: Report, finder: ResourceFinder | None = None) -> Iterator[ImportRun]:
    """Selects what the block made. If it fails, nothing is left of it, and selection and mode are as before."""
    layer = access.view_layer()
    run = ImportRun(options, report, finder)
    selected, active = list(layer.objects.selected), layer.objects.active
    mode = active.mode if active else "OBJECT"
    set_mode("OBJECT")
    try:
        with all_or_nothing(), run.progress.shown(), np.errstate(all="ignore"):
            yield run
    except BaseException:
        select_only(selected, active)
        set_mode(mode)
        raise
    layer.update()
    if visible := [obj for obj in run.made if obj.visible_get()]:
        select_only(visible, next((obj for obj in visible if obj.type == "MESH"), visible[0]))


def import_files(
    paths: Sequence[Path], options: ImportOptions, report: Report, finder: ResourceFinder | None = None
) -> list[bpy.types.Object]:
    """Imports all of the files or none, and returns the objects that were made."""
    with importing(options, report, finder) as run:
        # Meshes first, so that skeletons chosen with them add to their rigs.
        for path in run.progress.through(sorted(paths, key=lambda path: suffix_of(path).startswith(".skeleton"))):
            with about_file(path):
                asset = read_file(path, options, report)
                if isinstance(asset, Skeleton):
                    run.skeleton_files[path.absolute()] = asset
                import_asset(asset, None, run)
    return run.made


def import_asset(asset: object, name: str | None, run: ImportRun) -> bpy.types.Object:
    """Without a name, it takes its file's."""
    path = getattr(asset, "path", None)
    name = name or (stem_of(path) if path else type(asset).__name__)
    if isinstance(asset, Mesh):
        return import_mesh(asset, name, run)
    if isinstance(asset, Skeleton):
        return import_skeleton(asset, name, run)
    if isinstance(asset, Scene):
        from .scene import import_scene  # Slow to load.

        return import_scene(asset, name, run)
    raise OvmeshError(f"a {type(asset).__name__} cannot become an object")
