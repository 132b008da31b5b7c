"""Models to objects and back, for Blender's Python console and for scripts."""

from collections.abc import Iterable
from typing import Any

import bpy

from ..files.games import GameName, with_game
from ..formats.assets import Asset
from ..geometry.bounds import mesh_bounds
from ..geometry.derived_data import mark_as_read
from ..geometry.vertex_layout import apply_layout
from ..model.choices import Split
from ..model.errors import OvmeshError
from ..model.mesh import Mesh
from ..model.options import ExportOptions, ImportOptions
from ..model.report import Report, reporting
from ..model.skeleton import Skeleton
from ..model.validation import validate_mesh, validate_skeleton
from .common.attachments import detach_for_export
from .common.games import games_named, options_for_export
from .common.selection import expand_selection
from .common.state import apply_edits
from .exporter.builder import MeshExportBuilder
from .importer.files import import_asset
from .importer.run import start_import


def to_object(
    asset: Asset, name: str | None = None, *, game: GameName = None, report: Report | None = None, **options: Any
) -> bpy.types.Object:
    """Makes an object of a mesh, or an armature of a skeleton, in the active collection, and selects it.

    A mesh that was read from a file gets its skeleton, materials and levels of detail from beside that file.
    Options are those of `bpy.ops.import_scene.ogre`, such as `weld=False` or `unit_size=0.01`.
    The others come from the `game`, by default the one that the file lies in.
    """
    if isinstance(asset, Mesh):
        validate_mesh(asset)
    elif isinstance(asset, Skeleton):
        validate_skeleton(asset)
    with reporting(report) as used:
        known = games_named(game).for_reading(asset.path, used) if asset.path else games_named(game).named(used)
        with start_import(with_game(ImportOptions(**options), known, options), used) as run:
            return import_asset(asset, name, run)


def from_objects(
    objects: Iterable[bpy.types.Object], *, game: GameName = None, report: Report | None = None, **options: Any
) -> Mesh:
    """Returns the mesh that exporting these objects would write. The first object's settings count.

    Options are those of `bpy.ops.export_scene.ogre`, such as `tangents="BINORMAL"` or `apply_modifiers=False`.
    The others come from the `game`, if one is named.
    """
    chosen = expand_selection([objects] if isinstance(objects, bpy.types.Object) else objects)
    with reporting(report) as used, apply_edits():
        settings = options_for_export(ExportOptions(**options), games_named(game).named(used), options, chosen)
        with detach_for_export(chosen, Split.NONE):
            model = MeshExportBuilder(settings, used).build(chosen, chosen[0].name if chosen else "")
        if model.mesh is None:
            raise OvmeshError("none of the objects has any geometry")
        mesh = apply_layout(model.mesh, settings, used)
    mesh.bounds = mesh_bounds(mesh)
    mark_as_read(mesh)
    return mesh
