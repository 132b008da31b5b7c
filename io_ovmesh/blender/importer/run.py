"""What the files of one import share."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...files.resource_finder import ResourceFinder
from ...formats.assets import read_as
from ...geometry.axes import Space
from ...model.options import ImportOptions
from ...model.report import Report
from ...model.skeleton import Skeleton
from ..common import access
from ..common.origins import search_folders_of, store_origin
from ..common.progress import Progress
from ..common.state import hide_all, remove_new_on_failure, select_only, set_mode
from .frame_rate import FrameRateChooser
from .material.scripts import MaterialImporter


class ImportRun:
    def __init__(self, options: ImportOptions, report: Report, finder: ResourceFinder | None = None) -> None:
        self.options = options
        self.report = report
        self.space = Space(options.axes, options.unit_size)
        self.finder = finder or ResourceFinder(
            report, search_folders_of(options.search_folders), options.known_game, options.encoding
        )
        self.materials = MaterialImporter(options, self.finder, report)
        self.progress = Progress()
        self.frame_rate = FrameRateChooser(report)
        self.collection = _receiving_collection()
        layer = access.view_layer()
        selected = [obj for obj in (layer.objects.active, *layer.objects.selected) if obj and obj.select_get()]
        self.selected_armature = next((obj for obj in selected if obj.type == "ARMATURE"), None)
        self.armatures: dict[object, bpy.types.Object] = {}
        """By skeleton file, so that the meshes of one import share their rig."""
        self.known: dict[bpy.types.Object, Skeleton] = {}
        """The skeleton that each armature came from, once it has been looked up."""
        self.skeleton_files: dict[Path, Skeleton] = {}
        self.bone_names: dict[bpy.types.Object, set[str]] = {}
        """Of the armatures that a skeleton's clips were tried on."""
        self.made: list[bpy.types.Object] = []
        self.hidden: set[bpy.types.Object] = set()
        """Those of `made` that are to be hidden in the viewport at the end."""
        self.cleanup = ExitStack()
        self._deferred: dict[Callable[[list[Any], ImportRun], None], list[Any]] = {}

    @cached_property
    def editing_scene(self) -> bpy.types.Scene:
        """An empty scene for Edit Mode, since each change of mode has Blender evaluate the whole scene."""
        self.cleanup.callback(bpy.data.scenes.remove, scene := bpy.data.scenes.new("io_ovmesh editor"))
        return scene

    def read_skeleton(self, path: Path) -> Skeleton:
        if path.absolute() not in self.skeleton_files:
            self.skeleton_files[path.absolute()] = read_as(Skeleton, path, self.options, self.report)
        return self.skeleton_files[path.absolute()]

    def new_object(self, name: str, data: Any) -> bpy.types.Object:
        obj = bpy.data.objects.new(name, data)
        self.collection.objects.link(obj)
        self.made.append(obj)
        return obj

    def defer(self, work: Callable[[list[Any], "ImportRun"], None], item: object) -> None:
        """Has `work` done once for all its items, after the last file. For what has Blender evaluate the scene."""
        self._deferred.setdefault(work, []).append(item)

    def finish_deferred(self) -> None:
        for work in list(self._deferred):
            work(self._deferred.pop(work), self)

    def store_origin(self, settings: Any, path: Path | None = None) -> None:
        """Fills the `SpaceSettings` of a new mesh or armature."""
        settings.axes, settings.unit_size = self.space.axes, self.space.unit_size
        settings.name_encoding, settings.identity = self.options.encoding, uuid.uuid4().hex
        if path:
            store_origin(settings, path, self.finder)


def _receiving_collection() -> bpy.types.Collection:
    """Returns the active collection, unless new objects could not be added, seen or selected there."""
    active: Any = access.view_layer().active_layer_collection
    collection = active.collection
    closed = collection.library or collection.override_library or collection.hide_select or not active.is_visible
    return access.scene().collection if closed else collection


@contextmanager
def start_import(options: ImportOptions, report: Report, finder: ResourceFinder | None = None) -> Iterator[ImportRun]:
    """Selects what the block made. If it fails, nothing is left of it, and selection and mode are as before."""
    layer = access.view_layer()
    run = ImportRun(options, report, finder)
    selected, active = list(layer.objects.selected), layer.objects.active
    mode = active.mode if active else "OBJECT"
    set_mode("OBJECT")
    try:
        with remove_new_on_failure(), run.progress.shown(), run.cleanup, np.errstate(all="ignore"):
            yield run
            run.finish_deferred()
    except BaseException:
        run.frame_rate.restore()
        select_only(selected, active)
        set_mode(mode)
        raise
    layer.update()
    hide_all(run.hidden)
    if visible := [obj for obj in run.made if obj.visible_get()]:
        select_only(visible, next((obj for obj in visible if obj.type == "MESH"), visible[0]))
