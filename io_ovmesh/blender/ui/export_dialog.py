"""The options of the Ogre export dialog, with the objects and actions that it will take."""

from typing import Any

import bpy

from ...files.suffixes import COLLISION, DOTSCENE
from ...model.choices import Clips, Dialect, SkeletonOutput, VertexLayout
from ...model.engines import OGRE_14, OGRE_NEXT, engines_suited
from ...model.option_fields import described
from ...model.options import ExportOptions
from ...model.targets import TARGETS
from ..common import access
from ..common.properties import settings_of
from ..common.selection import armature_of, expand_selection, has_content, objects_in_scope
from .clip_list import draw_clips
from .file_operators import is_in_file_browser
from .game_options import draw_game
from .option_properties import draw_options
from .paths import file_name_in
from .shared_materials import draw_sharers

PANELS = dict.fromkeys(
    ("File", "Transform", "Geometry", "Rig", "Animation", "Levels of Detail", "Materials", "Names"), False
)
MAX_NAMES_SHOWN = 5
BINARY_ONLY = ("version", "byte_order", "edge_lists", "half_floats", "qtangents")
MESH_ONLY = (
    *("split", "edge_lists", "half_floats", "qtangents", "weight_limit", "materials"),
    *(name for name, _, about in described(ExportOptions) if about.group in ("Geometry", "Levels of Detail")),
)
RIG_ONLY = ("bones", "renumber_bones", "clip_files", "weight_limit")


def draw_export_options(operator: Any, context: Any) -> None:
    options, in_browser = operator.properties, is_in_file_browser(context)
    chosen = (
        objects_in_scope(options.scope, file_name_in(options.filepath))
        if in_browser
        else expand_selection(context.collection.all_objects)
    )
    objects = [obj for obj in chosen if has_content(obj) or options.file_format in (DOTSCENE, COLLISION)]

    decided = draw_game(operator, objects)

    def extras(group: str, layout: bpy.types.UILayout) -> None:
        if group == "":
            layout.label(
                text=f"Suits {suited_engines(options, objects, decided.get('target'))}", icon="INFO", translate=False
            )
            _draw_names(layout, objects)
            draw_sharers(layout, operator, objects if in_browser else [])
        elif group == "Animation" and options.clips == Clips.ACTIONS:
            draw_clips(layout, context, objects, in_dialog=True)

    draw_options(operator, ExportOptions, PANELS, _idle_options(options, objects, in_browser) | {*decided}, extras)


def _mesh_version(options: Any, objects: list[bpy.types.Object], target: str | None = None) -> str:
    kept = next((settings_of(access.mesh_of(obj)).version for obj in objects if obj.type == "MESH"), "AUTO")
    return (TARGETS[target or options.target].version or kept) if options.version == "AUTO" else options.version


def suited_engines(options: Any, objects: list[bpy.types.Object], target: str | None = None) -> str:
    """Says which engines load the output. A material that was not imported is new, and so is metal-roughness."""
    version = _mesh_version(options, objects, target).replace("AUTO", "1.100")
    asked = TARGETS[target or options.target].materials if options.materials == Dialect.AUTO else options.materials
    slots = (obj.material_slots or [None] for obj in objects if obj.type != "ARMATURE" and has_content(obj))
    has_new = any(not (slot and slot.material and settings_of(slot.material).memory) for own in slots for slot in own)
    has_metal_roughness = asked == Dialect.RTSS or (asked is None and version == "1.100" and has_new)
    return OGRE_NEXT.name if asked == Dialect.NEXT else engines_suited(version, has_metal_roughness)


def _may_pack(options: Any, version: str) -> bool:
    return version == "1.100" and TARGETS[options.target].engine in (None, OGRE_14)


def _idle_options(options: Any, objects: list[bpy.types.Object], in_browser: bool) -> set[str]:
    version = _mesh_version(options, objects)
    has_rig = any(map(armature_of, objects))
    conditions = (
        (not in_browser, ("scope",)),
        (options.file_format.endswith(".xml"), BINARY_ONLY),
        (options.file_format.startswith((".skeleton", COLLISION)), MESH_ONLY),
        (options.file_format == DOTSCENE, ("split",)),
        (version != "2.1" and not _may_pack(options, version), ("half_floats", "qtangents")),
        (version == "2.1", ("edge_lists", "geometry")),
        (options.vertex_layout == VertexLayout.ENGINE, ("tangents",)),
        (not has_rig or options.skeleton == SkeletonOutput.NONE, RIG_ONLY),
        (options.clips == Clips.NONE, ("clip_files", "tolerance", "deformation_limit")),
        (not TARGETS[options.target].has_kenshi_maps, ("kenshi_maps",)),
        (options.generated_lods == 0, ("lod_ratio",)),
    )
    return {name for applies, names in conditions if applies for name in names}


def _draw_names(layout: bpy.types.UILayout, objects: list[bpy.types.Object]) -> None:
    column = layout.box().column(align=True)
    if not objects:
        column.label(text="Nothing to export", icon="ERROR")
    for obj in objects[:MAX_NAMES_SHOWN]:
        column.label(text=obj.name, icon="ARMATURE_DATA" if obj.type == "ARMATURE" else "OBJECT_DATA", translate=False)
    if len(objects) > MAX_NAMES_SHOWN:
        column.label(text=f"and {len(objects) - MAX_NAMES_SHOWN:,} more", icon="BLANK1")
