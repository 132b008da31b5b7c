"""File > Import and Export > Overload. It imports neither numpy nor lxml, so that Blender starts fast."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper, poll_file_object_drop

from ...formats.overload.destination import destination_of
from ...formats.suffixes import suffix_of
from ...model.errors import OvmeshError
from ...model.overload_options import OverloadExportOptions, OverloadImportOptions
from ...model.report import Report
from ..exporting.selection import completed
from ..ui.option_properties import draw_options, with_options
from ..ui.paths import absolute, chosen_files, counted
from ..ui.reports import run_reported
from .scope import PREFAB, SCENE, SUFFIXES, chosen_objects

MENU_TEXT = "Overload (.ovscene, .ovprefab)"
FILTER = ";".join(f"*{suffix}" for suffix in SUFFIXES)


@with_options(OverloadImportOptions)
class ImportOverload(bpy.types.Operator, ImportHelper):  # type: ignore[misc]
    """Import an Overload scene or prefab with its models and materials"""

    bl_idname = "import_scene.overload"
    bl_label = "Import Overload"
    bl_options = {"REGISTER", "UNDO", "PRESET"}

    filter_glob: StringProperty(default=FILTER, options={"HIDDEN"})
    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"})

    def invoke(self, context: Any, _event: Any) -> Any:
        return self.invoke_popup(context)

    def draw(self, _context: Any) -> None:
        draw_options(self, OverloadImportOptions, {})

    def execute(self, _context: Any) -> set[Any]:
        from .importing import import_overload

        def work(report: Report) -> str:
            import_overload(paths := chosen_files(self), OverloadImportOptions.taken_from(self), report)
            return f"Imported {counted(paths)}"

        return run_reported(self, work)


def _named(name: str, suffix: str) -> str:
    old = suffix_of(Path(name))
    if old == suffix or not Path(name).name:
        return name
    return (name[: -len(old)] if old in (*SUFFIXES, ".blend") else name) + suffix


def _kind_changed(operator: Any, context: Any) -> None:
    if parameters := getattr(context.space_data, "params", None):
        parameters.filename = _named(parameters.filename, operator.file_format)
    elif operator.collection:
        operator.filepath = _named(operator.filepath, operator.file_format)


@with_options(OverloadExportOptions)
class ExportOverload(bpy.types.Operator, ExportHelper):  # type: ignore[misc]
    """Export objects into an Overload project, with their models, materials and textures"""

    bl_idname = "export_scene.overload"
    bl_label = "Export Overload"
    bl_options = {"PRESET"}

    filename_ext = SCENE
    filter_glob: StringProperty(default=FILTER, options={"HIDDEN"})
    collection: StringProperty(options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"}, description="The collection to export")
    file_format: EnumProperty(
        name="Format",
        description="The kind of file. A suffix in the file's name overrules it",
        items=[
            (SCENE, "Scene (.ovscene)", "A level with ambient light and post-processing, for every version"),
            (PREFAB, "Prefab (.ovprefab)", "One tree of actors to place in scenes, for versions after 1.8"),
        ],
        update=_kind_changed,
    )

    def _file_name(self) -> str:
        known = suffix_of(Path(self.filepath)) in SUFFIXES
        return str(self.filepath if known else _named(self.filepath, self.properties.file_format))

    def check(self: Any, _context: Any) -> bool:  # type: ignore[override]
        """Keeps name and format in step."""
        before = self.filepath, self.file_format
        self.filepath = self._file_name()
        if (suffix := suffix_of(Path(self.filepath))) in SUFFIXES and suffix != self.file_format:
            self.file_format = suffix
        return before != (self.filepath, self.file_format)

    def draw(self: Any, context: Any) -> None:
        path = Path(bpy.path.abspath(self._file_name())).absolute()
        destination = destination_of(path) if Path(self.filepath).name else None
        in_browser = context.space_data and context.space_data.type == "FILE_BROWSER"

        def extras(group: str, layout: bpy.types.UILayout) -> None:
            if group or destination is None:
                return
            column, project = layout.box().column(align=True), destination.assets.parent
            state = "Project" if not destination.new_project else "New project" if self.create_project else "No project"
            column.label(text=f"{state}: {project.name}", icon="FILE_FOLDER", translate=False)
            column.label(text=str(destination.path.relative_to(project)), icon="FILE", translate=False)
            if in_browser:
                column.label(text=f"Objects: {len(chosen_objects(self.scope, path)):,}", icon="OBJECT_DATA")

        idle = {
            "scope": not in_browser,
            "clips": self.skeleton == "NONE",
            "create_project": destination and not destination.new_project,
        }
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "file_format")
        panels = {"Geometry": True, "Animation": True}
        draw_options(self, OverloadExportOptions, panels, [name for name, is_idle in idle.items() if is_idle], extras)

    def execute(self, _context: Any) -> set[Any]:
        from .exporting import export_overload

        def work(report: Report) -> str:
            if (name := self.properties.collection) and name not in bpy.data.collections:
                raise OvmeshError(f"there is no collection named {name!r}")
            objects = completed(bpy.data.collections[name].all_objects) if name else None
            written = export_overload(
                absolute(self._file_name()), OverloadExportOptions.taken_from(self), report, objects
            )
            return f"Exported {counted(written)} to {written[0].parent}"

        return run_reported(self, work)


class OverloadFileHandler(bpy.types.FileHandler):
    bl_idname = "IO_FH_overload"
    bl_label = "Overload"
    bl_import_operator = ImportOverload.bl_idname
    bl_export_operator = ExportOverload.bl_idname
    bl_file_extensions = ";".join(SUFFIXES)

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return bool(poll_file_object_drop(context))  # type: ignore[func-returns-value]


CLASSES = (ImportOverload, ExportOverload, OverloadFileHandler)


def _import_entry(menu: Any, _context: Any) -> None:
    menu.layout.operator(ImportOverload.bl_idname, text=MENU_TEXT)


def _export_entry(menu: Any, _context: Any) -> None:
    menu.layout.operator(ExportOverload.bl_idname, text=MENU_TEXT)


def register() -> None:
    for kind in CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.TOPBAR_MT_file_import.append(_import_entry)
    bpy.types.TOPBAR_MT_file_export.append(_export_entry)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_export.remove(_export_entry)
    bpy.types.TOPBAR_MT_file_import.remove(_import_entry)
    for kind in reversed(CLASSES):
        bpy.utils.unregister_class(kind)
