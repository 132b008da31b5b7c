"""File > Import and Export > Overload. Methods load the rest on first use."""

from pathlib import Path
from typing import Any

import bpy

from ...files.suffixes import OVERLOAD_SUFFIXES, OVPREFAB, OVSCENE
from ...model.choices import Clips, SkeletonOutput
from ...model.overload_options import OverloadExportOptions, OverloadImportOptions
from ...model.report import Report
from ..common.selection import expand_selection, objects_for_overload
from .clip_list import draw_clips
from .file_operators import (
    DropHandler,
    FileExporter,
    FileImporter,
    filter_property,
    format_property,
    is_in_file_browser,
    menu_entries,
    with_suffix,
)
from .option_properties import draw_options, with_options
from .paths import chosen_files, describe_files
from .reports import run_reported
from .text_rows import draw_rows

FORMATS = {
    OVSCENE: ("Scene (.ovscene)", "A level with ambient light and post-processing, for Overload 1.8 and later"),
    OVPREFAB: ("Prefab (.ovprefab)", "One tree of actors to place in scenes, for versions of Overload after 1.8"),
}
PANELS = ("Project", "Geometry", "Animation", "Materials")


@with_options(OverloadImportOptions)
class ImportOverload(bpy.types.Operator, FileImporter):  # type: ignore[misc]
    """Import an Overload scene or prefab with its models and materials"""

    bl_idname = "import_scene.overload"
    bl_label = "Import Overload"

    filter_glob: filter_property(FORMATS)

    def draw(self, _context: Any) -> None:
        draw_options(self, OverloadImportOptions, ())

    def execute(self, _context: Any) -> set[Any]:
        from ..importer.files import import_overload

        def work(report: Report) -> str:
            import_overload(paths := chosen_files(self), OverloadImportOptions.taken_from(self), report)
            return f"Imported {describe_files(paths)}"

        return run_reported(self, work)


@with_options(OverloadExportOptions)
class ExportOverload(bpy.types.Operator, FileExporter):  # type: ignore[misc]
    """Export objects into an Overload project, with their models, materials and textures"""

    bl_idname = "export_scene.overload"
    bl_label = "Export Overload"

    filename_ext = OVSCENE
    formats, options_class, choose = FORMATS, OverloadExportOptions, staticmethod(objects_for_overload)
    filter_glob: filter_property(FORMATS)
    file_format: format_property(FORMATS)

    def invoke(self: Any, context: Any, event: Any) -> Any:
        from .export_folder import overload_scene_of

        if not self.is_file_given() and (name := self.last_file() or overload_scene_of(context.scene.objects)):
            self.filepath = name
            self.check(context)
        return FileExporter.invoke(self, context, event)

    def draw(self: Any, context: Any) -> None:
        from ...formats.overload.destination import destination_of
        from .game_options import shown_path

        named = Path(f"_{self.file_format}")
        path = shown_path(self)
        destination = destination_of(Path(with_suffix(str(path), self.file_format, FORMATS))) if path else None
        in_browser = is_in_file_browser(context)

        def extras(group: str, layout: bpy.types.UILayout) -> None:
            if group == "Animation" and self.clips == Clips.ACTIONS and self.skeleton != SkeletonOutput.NONE:
                chosen = objects_for_overload(self.scope, named) if in_browser else context.collection.all_objects
                draw_clips(layout, context, expand_selection(chosen), in_dialog=True)
            if group or destination is None:
                return
            project = destination.assets.parent
            state = "Project" if not destination.new_project else "New project" if self.create_project else "No project"
            rows = [(f"{state}: {project.name}", "FILE_FOLDER"), (str(destination.path.relative_to(project)), "FILE")]
            if in_browser:
                rows.append((f"Objects: {len(objects_for_overload(self.scope, named)):,}", "OBJECT_DATA"))
            draw_rows(layout.box(), rows)

        idle = {
            "scope": not in_browser,
            "clips": self.skeleton == SkeletonOutput.NONE,
            "create_project": destination and not destination.new_project,
        }
        self.draw_format()
        draw_options(self, OverloadExportOptions, PANELS, [name for name, is_idle in idle.items() if is_idle], extras)

    @staticmethod
    def export(
        path: Path, options: OverloadExportOptions, report: Report, objects: list[bpy.types.Object] | None
    ) -> str:
        from ..exporter.overload.actors import export_overload

        written = export_overload(path, options, report, objects)
        return f"Exported {describe_files(written)} to {written[0].parent}"


class OverloadFileHandler(DropHandler):
    bl_idname = "IO_FH_overload"
    bl_label = "Overload"
    bl_import_operator = ImportOverload.bl_idname
    bl_export_operator = ExportOverload.bl_idname
    bl_file_extensions = ";".join(OVERLOAD_SUFFIXES)


CALLBACKS = menu_entries((ImportOverload, ExportOverload), "Overload (.ovscene, .ovprefab)")
