"""The preview's switch in the Overlays popover, and its panels in the sidebar."""

from typing import TYPE_CHECKING, Any

import bpy

from ...model.errors import legible
from ...model.options import ExportOptions
from . import preview_settings
from .panels import SidebarPanel
from .preview_operators import BakeMaterials, CheckExport, CloseFile, PreviewFile
from .text_rows import draw_rows, wrap_rows

if TYPE_CHECKING:
    from ..preview.content import PreviewMesh
    from ..preview.volumes import Volumes

LEGENDS = {
    "HANDEDNESS": "Blue is plain, orange is mirrored",
    "CHECKER": "Red rises with U, green with V",
    **dict.fromkeys(("NORMALS", "TANGENTS", "BITANGENTS"), "X is red, Y green, Z blue"),
}
CHARACTER_WIDTH = 6.2
TEXT_MARGINS = 75
MAX_SUBMESHES_LISTED = 24


class OverlayPanel(bpy.types.Panel):
    bl_idname = "VIEW3D_PT_ovmesh_overlay"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"
    bl_parent_id = "VIEW3D_PT_overlay"
    bl_label = "Ogre and Overload"
    layout: Any

    def draw(self, context: Any) -> None:
        settings = context.window_manager.ovmesh_preview
        self.layout.active = context.space_data.overlay.show_overlays
        row = self.layout.split()
        row.prop(settings, "enabled")
        _prop(row, settings, "view", settings.enabled, text="")


class PreviewPanel(SidebarPanel):
    bl_idname = "VIEW3D_PT_ovmesh_preview"
    bl_label = "Engine Preview"
    bl_order = 0

    def draw_header(self, context: Any) -> None:
        self.layout.prop(context.window_manager.ovmesh_preview, "enabled", text="")

    def draw(self, context: Any) -> None:
        settings = context.window_manager.ovmesh_preview
        if not settings.enabled:
            self.layout.label(text="Tick to see what the engine gets")
            return
        if not context.space_data.overlay.show_overlays:
            self.layout.label(text="Overlays are hidden", icon="INFO")
        column = self.layout.column()
        column.row().prop(settings, "scope", expand=True)
        column.prop(settings, "view", text="")
        if settings.view in LEGENDS:
            column.label(text=LEGENDS[settings.view])
        column.prop(settings, "opacity", slider=True)
        column.prop(settings, "level")
        column = column.column(align=True)
        _prop(column, settings, "scene_lights", settings.view == "ENGINE" and settings.opacity > 0)
        _prop(column, settings, "normal_maps", settings.view in ("ENGINE", "LIT") and settings.opacity > 0)
        _prop(column, settings, "back_faces", settings.opacity > 0)
        header, body = self.layout.panel("ovmesh_preview_outlines", default_closed=True)
        header.label(text="Bounds, Colliders and Tangents")
        if not body:
            return
        column = body.column(align=True)
        for name in ("model_sphere", "submesh_spheres", "box"):
            column.prop(settings, name)
        _prop(column, settings, "all_volumes", settings.model_sphere or settings.submesh_spheres or settings.box)
        column.prop(settings, "colliders")
        column.prop(settings, "frames")
        _prop(column, settings, "frame_size", settings.frames)


class ObjectPanel(SidebarPanel):
    bl_idname = "VIEW3D_PT_ovmesh_buffers"
    bl_label = "Engine Buffers"

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return preview_settings.running_overlay() is not None

    def draw(self, context: Any) -> None:
        overlay = preview_settings.running_overlay()
        if not overlay or not (entry := overlay.described()):
            self.layout.label(text="No mesh is previewed", icon="INFO")
            return
        content, waiting = entry.shown.content, entry.waiting
        self.layout.label(text=content.name, icon="OBJECT_DATA", translate=False)
        if waiting:
            self.layout.label(text="Updates when you pause", icon="TIME")
        column = self.layout.column()
        column.active = not waiting
        _draw_content(column, content, overlay.tracker.volumes.of(entry.key), context, "object")
        row = self.layout.row(align=True)
        row.operator(CheckExport.bl_idname)
        row.operator(BakeMaterials.bl_idname)


class TotalsPanel(SidebarPanel):
    bl_idname = "VIEW3D_PT_ovmesh_totals"
    bl_label = "Engine Totals"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return CheckExport.poll(context)

    def draw(self, _context: Any) -> None:
        tracker = preview_settings.start_overlay().tracker
        contents, wanted = [entry.shown.content for entry in tracker.entries.values()], tracker.wanted
        rows = {f"{wanted.scope.title()} Objects": f"{len(contents):,}", **totals(contents, wanted.export)}
        _draw_table(self.layout, list(rows.items()))


class FilePanel(SidebarPanel):
    bl_idname = "VIEW3D_PT_ovmesh_file"
    bl_label = "Mesh File"
    bl_order = 4

    def draw(self, context: Any) -> None:
        self.layout.operator(PreviewFile.bl_idname, text="Preview File...", icon="FILEBROWSER")
        if (overlay := preview_settings.running_overlay()) and overlay.file:
            row = self.layout.row()
            row.label(text=legible(overlay.file.content.name), icon="FILE_3D", translate=False)
            row.operator(CloseFile.bl_idname, text="", icon="X", emboss=False)
            _draw_content(self.layout.column(), overlay.file.content, overlay.file.placed().volumes, context, "file")


def _prop(layout: Any, settings: Any, name: str, applies: bool, **details: Any) -> None:
    row = layout.row(align=True)
    row.active = applies
    row.prop(settings, name, **details)


def totals(contents: "list[PreviewMesh]", options: ExportOptions) -> dict[str, str]:
    """Adds up what is drawn. A texture that several materials use counts once."""
    textures = {texture for one in contents for m in one.engine_materials for texture in m.textures.values()}
    size = sum(texture.estimate_memory(options) for texture in textures)
    return {
        "Triangles": f"{sum(one.triangle_count for one in contents):,}",
        "Draw Calls": f"{sum(one.draw_calls for one in contents):,}",
        "Textures": f"{len(textures):,}",
        "Texture Memory": f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size / 2**10:,.0f} KiB",
    }


def figures(content: "PreviewMesh", volumes: "Volumes | None") -> dict[str, str]:
    """Lengths are in the file's axes and units."""
    rows = {"Level of Detail": f"{content.level}, from {content.level_value:,.4g}"} if content.level else {}
    rows["Engine Vertices"] = f"{content.vertex_count:,}"
    if content.blender_vertices is not None:
        rows["Blender Vertices"] = f"{content.blender_vertices:,}"
    rows |= {
        "Triangles": f"{content.triangle_count:,}",
        "Submeshes": f"{len(content.parts):,}",
        "Ogre Indices": " and ".join(map(str, content.index_bits)) + " bit" if content.index_bits else "None",
        "Bytes": f"{content.byte_count:,}",
    }
    if volumes is None:
        return rows
    center = {f"Centre {axis}": value for axis, value in zip("XYZ", volumes.sphere.center, strict=True)}
    lengths = center | {"Radius": volumes.sphere.radius}
    return rows | {label: f"{round(float(value), 4) + 0.0:,.6g}" for label, value in lengths.items()}


def _draw_table(layout: Any, rows: list[tuple[str, str]]) -> None:
    column = layout.column(align=True)
    column.scale_y = 0.85
    for label, value in rows:
        split = column.split(factor=0.58)
        split.label(text=label, translate=False)
        right = split.row()
        right.alignment = "RIGHT"
        right.label(text=value, translate=False)


def _draw_content(layout: Any, content: "PreviewMesh", volumes: "Volumes | None", context: Any, kind: str) -> None:
    _draw_table(
        layout,
        list((figures(content, volumes) | (totals([content], ExportOptions()) if kind == "file" else {})).items()),
    )
    width = (context.region.width / context.preferences.system.ui_scale - TEXT_MARGINS) / CHARACTER_WIDTH
    for warning in content.warnings:
        draw_rows(layout.box(), wrap_rows(warning, "ERROR", max(12, int(width)))).scale_y = 0.85
    header, body = layout.panel(f"ovmesh_preview_{kind}_submeshes", default_closed=True)
    header.label(text="Triangles by Submesh")
    if body:
        rows = [
            (f"{part.material_index}  {legible(name)}", f"{len(part.indices) // 3:,}")
            for part, name in zip(content.parts, content.material_names, strict=True)
        ]
        if len(rows) > MAX_SUBMESHES_LISTED:
            rows[MAX_SUBMESHES_LISTED:] = [(f"and {len(rows) - MAX_SUBMESHES_LISTED:,} more", "")]
        _draw_table(body, rows)
