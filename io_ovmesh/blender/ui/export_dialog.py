"""The options of the Ogre export dialog, with the objects and actions that it will take."""

from typing import Any

import bpy

from ...files.suffixes import COLLISION, DOTSCENE
from ...model.choices import Clips, Dialect, SkeletonOutput, VertexLayout
from ...model.engines import OGRE_14, OGRE_NEXT, engines_suited
from ...model.option_fields import described
from ...model.options import ExportOptions
from ..common import access
from ..common.properties import settings_of
from ..common.selection import armature_of, expand_selection, has_content, objects_in_scope
from .clip_list import draw_clips
from .file_operators import is_in_file_browser
from .game_options import draw_game
from .option_properties import draw_options
from .paths import file_name_in
from .shared_materials import draw_sharers
from .text_rows import draw_rows, first_rows

PANELS = ("File", "Transform", "Geometry", "Rig", "Animation", "Levels of Detail", "Materials", "Names")
BINARY_ONLY = ("version", "byte_order", "edge_lists", "half_floats", "qtangents")
MESH_ONLY = (
    *("split", "edge_lists", "half_floats", "qtangents", "weight_limit", "materials"),
    *(name for name, _, about in described(ExportOptions) if about.group in ("Geometry", "Levels of Detail")),
)
RIG_ONLY = ("bones", "renumber_bones", "clip_files", "weight_limit")


def draw_export_options(operator: Any, context: Any) -> None:
    own, in_browser = operator.properties, is_in_file_browser(context)
    chosen = (
        objects_in_scope(own.scope, file_name_in(own.filepath))
        if in_browser
        else expand_selection(context.collection.all_objects)
    )
    objects = [obj for obj in chosen if has_content(obj) or own.file_format in (DOTSCENE, COLLISION)]
    options, decided = draw_game(operator, objects)

    def extras(group: str, layout: bpy.types.UILayout) -> None:
        if group == "":
            if own.file_format != COLLISION:
                layout.label(text=f"Suits {suited_engines(options, objects)}", icon="INFO", translate=False)
            names = [(obj.name, "ARMATURE_DATA" if obj.type == "ARMATURE" else "OBJECT_DATA") for obj in objects]
            draw_rows(layout.box(), first_rows(names) or [("Nothing to export", "ERROR")])
            if in_browser:
                draw_sharers(layout, operator, options, objects)
        elif group == "Animation" and options.clips == Clips.ACTIONS:
            draw_clips(layout, context, objects, in_dialog=True)

    idle = idle_options(options, own.file_format, objects) | decided | (set() if in_browser else {"scope"})
    draw_options(operator, ExportOptions, PANELS, idle, extras)


def _mesh_version(options: ExportOptions, objects: list[bpy.types.Object]) -> str:
    kept = next((settings_of(access.mesh_of(obj)).version for obj in objects if obj.type == "MESH"), "AUTO")
    return (options.resolved.version or kept).replace("AUTO", "1.100")


def suited_engines(options: ExportOptions, objects: list[bpy.types.Object]) -> str:
    """Says which engines load the output. A material that was not imported is new, and so is metal-roughness."""
    version, asked = _mesh_version(options, objects), options.resolved.materials
    slots = (obj.material_slots or [None] for obj in objects if obj.type != "ARMATURE" and has_content(obj))
    has_new = any(not (slot and slot.material and settings_of(slot.material).memory) for own in slots for slot in own)
    has_metal_roughness = asked == Dialect.RTSS or (asked is None and version == "1.100" and has_new)
    return OGRE_NEXT.name if asked == Dialect.NEXT else engines_suited(version, has_metal_roughness)


def idle_options(options: ExportOptions, suffix: str, objects: list[bpy.types.Object]) -> set[str]:
    """Returns the options that would change nothing in this export, which the dialog greys."""
    version, target = _mesh_version(options, objects), options.resolved
    may_pack = version == "2.1" or (version == "1.100" and target.engine in (None, OGRE_14))
    has_rig = any(map(armature_of, objects))
    conditions = (
        (suffix.endswith(".xml"), BINARY_ONLY),
        (suffix.startswith((".skeleton", COLLISION)), MESH_ONLY),
        (suffix == DOTSCENE, ("split",)),
        (not may_pack, ("half_floats", "qtangents")),
        (version == "2.1", ("edge_lists", "geometry")),
        (options.vertex_layout == VertexLayout.ENGINE, ("tangents",)),
        (not has_rig or options.skeleton == SkeletonOutput.NONE, RIG_ONLY),
        (options.clips == Clips.NONE, ("clip_files", "tolerance", "deformation_limit")),
        (not target.has_kenshi_maps, ("kenshi_maps",)),
        (options.generated_lods == 0, ("lod_ratio",)),
    )
    return {name for applies, names in conditions if applies for name in names}
