"""File > Import and Export > Ogre, dropped files, and collection exporters. Methods load the rest on first use."""

from pathlib import Path
from typing import Any

import bpy

from ...files.names import safe_file_name
from ...files.suffixes import DOTSCENE
from ...files.zip_paths import is_zip
from ...model.choices import Binding, Split
from ...model.options import ExportOptions, ImportOptions
from ...model.report import Report
from ..common import access
from ..common.properties import settings_of
from ..common.selection import objects_in_scope
from .file_operators import (
    FOR_ONE_RUN,
    DropHandler,
    FileExporter,
    FileImporter,
    filter_property,
    format_property,
    game_property,
    menu_entries,
    with_suffix,
)
from .option_properties import draw_options, with_options
from .paths import chosen_files, describe_files, file_name_in
from .reports import run_reported

FORMATS = {
    ".mesh": ("Mesh (.mesh)", "The binary file that the engine loads, with its skeleton and materials beside it"),
    ".mesh.xml": ("Mesh XML (.mesh.xml)", "The text form that OgreXMLConverter reads"),
    ".skeleton": ("Skeleton (.skeleton)", "The armature and its clips alone"),
    ".skeleton.xml": ("Skeleton XML (.skeleton.xml)", "The armature and its clips alone, as text"),
    ".scene": ("Scene (.scene)", "The objects' hierarchy with lights and cameras, and a file for each mesh"),
    ".zip": ("Mod (.zip)", "A mesh with its skeleton and materials in a zip, whose other files are kept"),
    ".xml": ("Kenshi Collision (.xml)", "The rigid bodies and UBX_, USP_, UCP_ and UCX_ objects, as PhysX XML"),
}
IMPORT_PANELS = ("Transform", "Geometry", "Rig", "Materials", "Names")


class ZipMember(bpy.types.PropertyGroup):
    is_chosen: bpy.props.BoolProperty(name="Import", description="Import this file of the zip")


class OVMESH_UL_zip_members(bpy.types.UIList):
    def draw_item(
        self, _context: Any, layout: Any, _data: Any, item: Any, _icon: Any, _owner: Any, _name: Any, *_: Any
    ) -> None:
        row = layout.row(align=True)
        row.use_property_split = False
        row.prop(item, "is_chosen", text="")
        row.label(text=item.name, translate=False)


@with_options(ImportOptions)
class ImportOgre(bpy.types.Operator, FileImporter):  # type: ignore[misc]
    """Import Ogre meshes, skeletons and scenes, binary or XML"""

    bl_idname = "import_scene.ogre"
    bl_label = "Import Ogre"

    filter_glob: filter_property(FORMATS)
    game: game_property()
    members: bpy.props.CollectionProperty(type=ZipMember, options=FOR_ONE_RUN)
    active_member: bpy.props.IntProperty(options=FOR_ONE_RUN)

    def invoke(self, context: Any, event: Any) -> Any:
        from .zip_members import show_list

        return show_list(self, context) or FileImporter.invoke(self, context, event)

    def draw(self, _context: Any) -> None:
        from .game_options import draw_game
        from .zip_members import draw_list

        draw_list(self)
        idle = [*draw_game(self)[1], *(["import_clips"] if self.properties.armature == Binding.NONE else [])]
        draw_options(self, ImportOptions, IMPORT_PANELS, idle)

    def execute(self, _context: Any) -> set[Any]:
        from ..importer.files import import_files
        from . import zip_members
        from .game_options import import_options

        if zip_members.ask_for_members(self):
            return {"CANCELLED"}

        def work(report: Report) -> str:
            paths = zip_members.with_members(self, chosen_files(self))
            import_files(paths, import_options(self, paths, report), report)
            return f"Imported {describe_files(paths)}"

        return run_reported(self, work)


@with_options(ExportOptions)
class ExportOgre(bpy.types.Operator, FileExporter):  # type: ignore[misc]
    """Export objects as Ogre meshes, skeletons or a scene"""

    bl_idname = "export_scene.ogre"
    bl_label = "Export Ogre"

    filename_ext = ".mesh"
    formats, options_class, choose = FORMATS, ExportOptions, staticmethod(objects_in_scope)
    filter_glob: filter_property(FORMATS)
    file_format: format_property(FORMATS)
    game: game_property()

    @staticmethod
    def in_game(*arguments: Any) -> ExportOptions:
        from .game_options import export_options

        return export_options(*arguments)

    def invoke(self: Any, context: Any, event: Any) -> Any:
        from .export_folder import path_back_to, path_back_to_scene
        from .game_options import mesh_folder_for
        from .shared_materials import forget_sharers

        name = self.filepath
        if not self.is_file_given():
            name, objects = self.last_file() or name or bpy.data.filepath or "untitled", objects_in_scope(self.scope)
            first = next((obj for obj in objects if obj.type == "MESH"), None)
            # Offering the last name for another object would invite overwriting the wrong file.
            if first and self.file_format != DOTSCENE:
                folder = name.removesuffix(file_name_in(name).name)
                name = folder + safe_file_name(settings_of(access.mesh_of(first)).file_name or first.name)
                name = path_back_to(first, mesh_folder_for(self, name), self)
            if self.split == Split.NONE:
                name = path_back_to_scene(objects, name, self)
        self.filepath = with_suffix(name, self.file_format, FORMATS)
        forget_sharers()
        return FileExporter.invoke(self, context, event)

    def draw(self, context: Any) -> None:
        from .export_dialog import draw_export_options

        self.draw_format()
        draw_export_options(self, context)

    @staticmethod
    def export(path: Path, options: ExportOptions, report: Report, objects: list[bpy.types.Object] | None) -> str:
        from ..exporter.files import export_file
        from . import zip_members

        if is_zip(path):
            objects = objects_in_scope(options.scope, path) if objects is None else objects
            if scene := zip_members.scene_in_zip(path, objects, options):
                path, objects = scene, None
            else:
                path = zip_members.mesh_in_zip(path, objects)
        written = export_file(path, options, report, objects)
        return f"Exported {describe_files(sorted(written, key=lambda file: file.name != path.name) or [path])}"


class OgreFileHandler(DropHandler):
    bl_idname = "IO_FH_ogre"
    bl_label = "Ogre"
    bl_import_operator = ImportOgre.bl_idname
    bl_export_operator = ExportOgre.bl_idname
    # Blender matches the last suffix only, so `.mesh.xml` is told from other XML by its content.
    bl_file_extensions = ".mesh;.skeleton;.scene;.xml;.zip"


CALLBACKS = menu_entries((ImportOgre, ExportOgre), "Ogre (.mesh, .skeleton, .scene)")
