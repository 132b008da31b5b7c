"""File > Export > Export Again, its key, and running it on each save."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...model.errors import OvmeshError
from ...model.report import Report
from ..common import access
from ..common.last_export import LastExport, restore_after_undo, update_names, update_numbers
from ..common.properties import settings_of
from ..common.selection import expand_selection
from .cancellable import Cancellable
from .ogre_operators import ExportOgre
from .overload_operators import ExportOverload
from .paths import absolute, file_name_in
from .reports import INFORMATION, last_warnings, show_report

EXPORTERS: dict[str, Any] = {kind.short_name(): kind for kind in (ExportOgre, ExportOverload)}
ELSEWHERE = "this .blend was moved, copied or renamed since its last export; export it once by hand, with File > Export"
CACHE_MODULE = f"{__name__.rpartition('.ui.')[0]}.exporter.reuse.cache"

_keys: list[tuple[Any, Any]] = []


def _collection_exporters() -> Iterator[tuple[bpy.types.Collection, int]]:
    kinds = {f"EXPORT_SCENE_OT_{name}" for name in EXPORTERS}
    for collection in access.scene().collection.children_recursive:
        for index, exporter in enumerate(collection.exporters):
            if exporter.export_properties and exporter.export_properties.bl_rna.identifier in kinds:
                yield collection, index


def _run_collection_exporters(report: Report) -> str:
    if not (exporters := list(_collection_exporters())):
        raise OvmeshError("no collection of this scene has an Ogre or Overload exporter any more")
    manager: Any = bpy.context.window_manager
    for collection, index in exporters:
        try:
            with bpy.context.temp_override(collection=collection):
                bpy.ops.collection.exporter_export(index=index)
        except RuntimeError as error:
            raise OvmeshError(f"{collection.name}: {str(error).removeprefix('Error: ').strip()}") from error
        for line in manager.ovmesh_report.split("\n")[1:]:
            (report.inform if line.startswith(INFORMATION) else report.warn)(line.removeprefix(INFORMATION))
    return "Exported " + ", ".join(dict.fromkeys(collection.name for collection, _ in exporters))


def _repeat(report: Report) -> str:
    record = LastExport.of(access.scene())
    if not record.is_from_open_file:
        raise OvmeshError(ELSEWHERE if record.source else "nothing has been exported from this scene yet")
    if (kind := EXPORTERS.get(record.operator)) is None:
        return _run_collection_exporters(report)
    objects = expand_selection(record.find_objects(report))
    options = kind.options_class(**_known_options(record) | ({"scope": "VISIBLE"} if record.objects is None else {}))
    options = kind.in_game(path := absolute(record.file), options, record.options, objects, report)
    return kind.export(path, options, report, objects)


def _known_options(record: LastExport) -> dict[str, Any]:
    known = EXPORTERS[record.operator].options_class.__dataclass_fields__
    return {name: value for name, value in record.options.items() if name in known}


class ExportAgain(bpy.types.Operator, Cancellable):
    """Repeat this scene's last Ogre or Overload export with no dialog. Only the files that change are written"""

    bl_idname = "export_scene.ovmesh_again"
    bl_label = "Export Again"

    def invoke(self, context: Any, _event: Any) -> Any:
        record = LastExport.of(context.scene)
        if record.is_from_open_file or (record.source and record.operator not in EXPORTERS):
            return self.execute(context)
        # The user sees where it will write, and can take over the files.
        stored = {"filepath": record.file, **_known_options(record)} if record.source else {}
        getattr(bpy.ops.export_scene, record.operator or "ogre")("INVOKE_DEFAULT", **stored)
        return {"FINISHED"}

    def execute(self, context: Any) -> set[Any]:
        return self.run_cancellable(context, _repeat)


def _menu_entry(menu: Any, context: Any) -> None:
    if (record := LastExport.of(context.scene)).source:
        name = file_name_in(record.file).name or "Collections"
        menu.layout.separator()
        menu.layout.operator(ExportAgain.bl_idname, text=f"Export {name} Again", icon="FILE_REFRESH", translate=False)
        menu.layout.prop(settings_of(context.scene), "export_on_save")


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _before_save(*_: object) -> None:
    update_names()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _after_save(path: str, *_: object) -> None:
    """Exports once the work is safe on disk. Save Copy and saving the startup file export nothing."""
    scene = bpy.context.scene
    if not (scene and settings_of(scene).export_on_save and path and Path(path) == Path(bpy.data.filepath)):
        return
    known = last_warnings()
    with suppress(RuntimeError):  # The report has it.
        bpy.ops.export_scene.ovmesh_again()  # type: ignore[attr-defined]
        if last_warnings() <= known:
            return
    show_report()  # The status bar says only that the file was saved.


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _after_load(*_: object) -> None:
    update_numbers()
    _forget_results()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _after_undo(*_: object) -> None:
    restore_after_undo()


def _forget_results() -> None:
    # Importing it here would load numpy with every file.
    if cache := sys.modules.get(CACHE_MODULE):
        cache.RESULTS.clear()


CALLBACKS = (
    (bpy.types.TOPBAR_MT_file_export, _menu_entry),
    (bpy.app.handlers.save_pre, _before_save),
    (bpy.app.handlers.save_post, _after_save),
    (bpy.app.handlers.load_post, _after_load),
    (bpy.app.handlers.undo_post, _after_undo),
    (bpy.app.handlers.redo_post, _after_undo),
)


def register() -> None:
    manager: Any = bpy.context.window_manager
    if manager and (configuration := manager.keyconfigs.addon):
        keymap = configuration.keymaps.new(name="Window")
        _keys.append((keymap, keymap.keymap_items.new(ExportAgain.bl_idname, "E", "PRESS", ctrl=True, alt=True)))


def unregister() -> None:
    while _keys:
        keymap, item = _keys.pop()
        keymap.keymap_items.remove(item)
    _forget_results()
