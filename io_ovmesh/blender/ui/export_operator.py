"""File > Export > Ogre, and collection exporters."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper

from ...formats.suffixes import safe_file_name, suffix_of
from ...model.errors import OvmeshError
from ...model.option_fields import described
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.targets import TARGETS
from .. import access
from ..compat import PATH_OPTIONS
from ..exporting.selection import armature_of, completed, has_content, objects_in_scope
from ..properties import settings_of
from .option_properties import draw_options, with_options
from .paths import absolute, counted
from .reports import run_reported

FORMATS = {
    ".mesh": ("Mesh (.mesh)", "The binary file that the engine loads, with its skeleton and materials beside it"),
    ".mesh.xml": ("Mesh XML (.mesh.xml)", "The text form that OgreXMLConverter reads"),
    ".skeleton": ("Skeleton (.skeleton)", "The armature and its clips alone"),
    ".skeleton.xml": ("Skeleton XML (.skeleton.xml)", "The armature and its clips alone, as text"),
    ".scene": ("Scene (.scene)", "The objects' hierarchy with lights and cameras, and a file for each mesh"),
}
PANELS = dict.fromkeys(
    ("File", "Transform", "Geometry", "Rig", "Animation", "Levels of Detail", "Materials", "Names"), False
)
MOST_NAMES_SHOWN = 5
BINARY_ONLY = ("version", "byte_order", "edge_lists", "half_floats", "qtangents")
MESH_ONLY = (
    *("split", "edge_lists", "half_floats", "qtangents", "weight_limit", "materials"),
    *(name for name, _, about in described(ExportOptions) if about.group in ("Geometry", "Levels of Detail")),
)
RIG_ONLY = ("bones", "renumber_bones", "clip_files", "weight_limit")


def _with_suffix(name: str, suffix: str) -> str:
    """A suffix of ours gives way; the letter case of one that already fits stays."""
    old = suffix_of(Path(name))
    if not Path(name).name or old == suffix:
        return name
    return (name[: -len(old)] if old in FORMATS else name) + suffix


def _format_changed(operator: Any, context: Any) -> None:
    browser = context.space_data
    if browser and browser.type == "FILE_BROWSER" and browser.params:
        browser.params.filename = _with_suffix(browser.params.filename, operator.file_format)
    elif operator.collection and operator.filepath:
        operator.filepath = _with_suffix(operator.filepath, operator.file_format)


@with_options(ExportOptions)
class ExportOgre(bpy.types.Operator, ExportHelper):
    """Export objects as Ogre meshes, skeletons or a scene"""

    bl_idname = "export_scene.ogre"
    bl_label = "Export Ogre"
    bl_options = {"PRESET"}

    filename_ext = ".mesh"
    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=PATH_OPTIONS)
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in FORMATS), options={"HIDDEN"})
    collection: StringProperty(options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"}, description="The collection to export")
    file_format: EnumProperty(
        name="Format",
        description="The kind of file. A suffix in the file's name overrules it",
        items=[(suffix, *texts) for suffix, texts in FORMATS.items()],
        update=_format_changed,
    )

    def invoke(self: Any, context: Any, event: Any) -> Any:
        active = next((obj for obj in objects_in_scope(self.properties.scope) if obj.type == "MESH"), None)
        # Offering the last name for another object would invite overwriting the wrong file.
        if active and self.properties.file_format != ".scene":
            name = settings_of(active.data).file_name or safe_file_name(active.name)
            folder = Path(self.filepath or bpy.data.filepath).parent
            self.filepath = str(folder / _with_suffix(name, self.properties.file_format))
        elif not self.filepath:
            self.filepath = _with_suffix(
                bpy.data.filepath.removesuffix(".blend") or "untitled", self.properties.file_format
            )
        return ExportHelper.invoke(self, context, event)

    def check(self: Any, _context: Any) -> bool:  # type: ignore[override]
        """Keeps name and format in step; ExportHelper's would turn `a.mesh.xml` into `a.mesh.mesh.xml`."""
        suffix, before = suffix_of(Path(self.filepath)), (self.filepath, self.properties.file_format)
        if suffix not in FORMATS:
            self.filepath = _with_suffix(self.filepath, self.properties.file_format)
        elif suffix != self.properties.file_format:
            self.properties.file_format = suffix
        return before != (self.filepath, self.properties.file_format)

    def _objects(self) -> list[bpy.types.Object] | None:
        if not (name := self.properties.collection):
            return None
        if name not in bpy.data.collections:
            raise OvmeshError(f"there is no collection named {name!r}")
        return completed(bpy.data.collections[name].all_objects)

    def draw(self: Any, context: Any) -> None:
        in_browser = context.space_data and context.space_data.type == "FILE_BROWSER"
        in_scope = (
            objects_in_scope(self.properties.scope, Path(self.filepath))
            if in_browser
            else completed(context.collection.all_objects)
        )
        objects = [obj for obj in in_scope if has_content(obj) or self.properties.file_format == ".scene"]

        def extras(group: str, layout: bpy.types.UILayout) -> None:
            if group == "":
                _draw_names(layout, objects)
            elif group == "Animation" and self.properties.clips == "ACTIONS":
                _draw_actions(layout, objects)

        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "file_format")
        draw_options(self, ExportOptions, PANELS, _idle_options(self.properties, objects, in_browser), extras)

    def execute(self, _context: Any) -> set[Any]:
        from ..exporting.files import export_file

        def work(report: Report) -> str:
            path = absolute(self.filepath)
            if suffix_of(path) not in FORMATS:
                path = path.with_name(path.name + self.properties.file_format)
            return f"Exported {counted(export_file(path, ExportOptions.taken_from(self), report, self._objects()))}"

        return run_reported(self, work)


def _idle_options(options: Any, objects: list[bpy.types.Object], in_browser: bool) -> set[str]:
    kept = next((settings_of(obj.data).version for obj in objects if obj.type == "MESH"), None)
    version = (TARGETS[options.target].version or kept) if options.version == "AUTO" else options.version
    has_rig = any(map(armature_of, objects))
    conditions = (
        (not in_browser, ("scope",)),
        (options.file_format.endswith(".xml"), BINARY_ONLY),
        (options.file_format.startswith(".skeleton"), MESH_ONLY),
        (options.file_format == ".scene", ("split",)),
        (version != "2.1", ("half_floats", "qtangents")),
        (version == "2.1", ("edge_lists", "geometry")),
        (options.vertex_layout == "ENGINE", ("tangents",)),
        (not has_rig, ("skeleton",)),
        (not has_rig or options.skeleton == "NONE", RIG_ONLY),
        (options.clips == "NONE", ("clip_files", "tolerance")),
        (options.generated_lods == 0, ("lod_ratio",)),
    )
    return {name for applies, names in conditions if applies for name in names}


def _draw_names(layout: bpy.types.UILayout, objects: list[bpy.types.Object]) -> None:
    column = layout.box().column(align=True)
    if not objects:
        column.label(text="Nothing to export", icon="ERROR")
    for obj in objects[:MOST_NAMES_SHOWN]:
        column.label(text=obj.name, icon="ARMATURE_DATA" if obj.type == "ARMATURE" else "OBJECT_DATA", translate=False)
    if len(objects) > MOST_NAMES_SHOWN:
        column.label(text=f"and {len(objects) - MOST_NAMES_SHOWN:,} more", icon="BLANK1")


def _draw_actions(layout: bpy.types.UILayout, objects: list[bpy.types.Object]) -> None:
    from ..exporting.takes import actions_for

    keys = [key for obj in objects if (key := access.keys_of(obj))]
    owners = dict.fromkeys([*filter(None, map(armature_of, objects)), *keys])
    if actions := dict.fromkeys(action for owner in owners for action in actions_for(owner)):
        column = layout.column(align=True, heading="Actions")
        for action in actions:
            column.prop(settings_of(action), "export", text=action.name, translate=False)


def _menu_entry(menu: Any, _context: Any) -> None:
    menu.layout.operator(ExportOgre.bl_idname, text="Ogre (.mesh, .skeleton, .scene)")


def register() -> None:
    bpy.utils.register_class(ExportOgre)
    bpy.types.TOPBAR_MT_file_export.append(_menu_entry)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_export.remove(_menu_entry)
    bpy.utils.unregister_class(ExportOgre)
