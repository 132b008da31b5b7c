"""File > Import > Ogre, and dropping files on the viewport."""

from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy_extras.io_utils import ImportHelper, poll_file_object_drop

from ...model.options import ImportOptions
from ...model.report import Report
from ..compat import PATH_OPTIONS
from .option_properties import draw_options, with_options
from .paths import chosen_files, counted
from .reports import run_reported

PANELS = {"Transform": True, "Geometry": True, "Rig": True, "Materials": True, "Names": False}


@with_options(ImportOptions)
class ImportOgre(bpy.types.Operator, ImportHelper):  # type: ignore[misc]
    """Import Ogre meshes, skeletons and scenes, binary or XML"""

    bl_idname = "import_scene.ogre"
    bl_label = "Import Ogre"
    bl_options = {"REGISTER", "UNDO", "PRESET"}

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=PATH_OPTIONS)
    filter_glob: StringProperty(default="*.mesh;*.skeleton;*.mesh.xml;*.skeleton.xml;*.scene", options={"HIDDEN"})
    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"})

    def invoke(self, context: Any, _event: Any) -> Any:
        return self.invoke_popup(context)

    def draw(self, _context: Any) -> None:
        idle = ["import_clips"] if self.properties.armature == "NONE" else []
        draw_options(self, ImportOptions, PANELS, idle)

    def execute(self, _context: Any) -> set[Any]:
        from ..importing.files import import_files

        def work(report: Report) -> str:
            paths = chosen_files(self)
            import_files(paths, ImportOptions.taken_from(self), report)
            return f"Imported {counted(paths)}"

        return run_reported(self, work)


class OgreFileHandler(bpy.types.FileHandler):
    bl_idname = "IO_FH_ogre"
    bl_label = "Ogre"
    bl_import_operator = "import_scene.ogre"
    bl_export_operator = "export_scene.ogre"
    # Blender matches the last suffix only, so `.mesh.xml` is told from other XML by its content.
    bl_file_extensions = ".mesh;.skeleton;.scene;.xml"

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return bool(poll_file_object_drop(context))  # type: ignore[func-returns-value]


def _menu_entry(menu: Any, _context: Any) -> None:
    menu.layout.operator(ImportOgre.bl_idname, text="Ogre (.mesh, .skeleton, .scene)")


def register() -> None:
    bpy.utils.register_class(ImportOgre)
    bpy.utils.register_class(OgreFileHandler)
    bpy.types.TOPBAR_MT_file_import.append(_menu_entry)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_menu_entry)
    bpy.utils.unregister_class(OgreFileHandler)
    bpy.utils.unregister_class(ImportOgre)
