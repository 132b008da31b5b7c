"""The preview's buttons: showing a file, and trying an export."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ImportHelper

from ...model.errors import OvmeshError
from ...model.report import Report
from ..preview.options import PlacedFileOptions
from . import preview_settings
from .option_properties import draw_options, with_options
from .paths import absolute
from .reports import run_reported, show_report

FRAMING_DISTANCE = 3.5
"""In radii of the model's sphere, through a 50 mm lens."""


@with_options(PlacedFileOptions)
class PreviewFile(bpy.types.Operator, ImportHelper):  # type: ignore[misc]
    """Show an Ogre mesh at the 3D cursor as the engine would get it, without importing it"""

    bl_idname = "view3d.ovmesh_preview_file"
    bl_label = "Preview File"

    filter_glob: StringProperty(default="*.mesh;*.mesh.xml", options={"HIDDEN"})

    def draw(self, _context: Any) -> None:
        draw_options(self, PlacedFileOptions, ("Names",))

    def execute(self, context: Any) -> set[Any]:
        from ..preview.from_file import FilePreview
        from ..preview.overlay import redraw

        try:
            chosen = PlacedFileOptions.taken_from(self)
            model = FilePreview(absolute(self.properties.filepath), chosen, chosen.unit_size)
        except OvmeshError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        model.matrix[:3, 3] = context.scene.cursor.location
        model.show_level(context.window_manager.ovmesh_preview.level)
        preview_settings.start_overlay().file = model
        if context.area and context.area.type == "VIEW_3D":
            # Game units are often centimetres, which would leave the camera inside the model.
            space, sphere = context.area.spaces.active, model.content.sphere
            space.region_3d.view_location = (model.placed().to_world @ (*sphere.center, 1))[:3]
            space.region_3d.view_distance = FRAMING_DISTANCE * sphere.radius * chosen.unit_size * space.lens / 50
        redraw()
        return {"FINISHED"}


class CloseFile(bpy.types.Operator):
    """Stop showing this file"""

    bl_idname = "view3d.ovmesh_preview_close"
    bl_label = "Close Previewed File"

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return bool((overlay := preview_settings.running_overlay()) and overlay.file)

    def execute(self, _context: Any) -> set[Any]:
        from ..preview.overlay import redraw

        preview_settings.start_overlay().file = None
        redraw()
        return {"FINISHED"}


class CheckExport(bpy.types.Operator):
    """List what an export of the previewed objects would warn about. No file is written"""

    bl_idname = "view3d.ovmesh_preview_check"
    bl_label = "Check Export"

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return bool((overlay := preview_settings.running_overlay()) and overlay.tracker.entries)

    def invoke(self, context: Any, _event: Any) -> set[Any]:
        status = self.execute(context)
        show_report()
        return status

    def execute(self, _context: Any) -> set[Any]:
        from ..api import from_objects

        def work(report: Report) -> str:
            overlay = preview_settings.start_overlay()
            overlay.refresh()
            from_objects([obj for obj in bpy.data.objects if obj.session_uid in overlay.tracker.entries], report=report)
            return "Checked geometry, rig and clips" + ("" if report else ": nothing to warn about")

        return run_reported(self, work)


class BakeMaterials(bpy.types.Operator):
    """Bake the previewed objects' materials as an export would, writing nothing. The next export reuses the maps"""

    bl_idname = "view3d.ovmesh_preview_bake"
    bl_label = "Bake Materials"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return CheckExport.poll(context) and context.mode in ("OBJECT", "POSE")

    def execute(self, _context: Any) -> set[Any]:
        from ..preview.bakes import build_baked

        def work(report: Report) -> str:
            overlay = preview_settings.start_overlay()
            overlay.refresh()
            entries = overlay.tracker.entries
            built = {obj: entries[obj.session_uid].built for obj in bpy.data.objects if obj.session_uid in entries}
            baked = build_baked(built, overlay.tracker.wanted.export, report)
            overlay.wake()
            return f"Baked the materials of {len(baked):,} of {len(built):,} objects"

        return run_reported(self, work)
