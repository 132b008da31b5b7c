"""The searchable list of clips, in the armature's panels and in the export dialogs. It loads numpy only when drawn."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty

from ...model.errors import legible
from ..common.properties import settings_of
from ..common.selection import armature_of, expand_selection
from .panels import SidebarPanel

if TYPE_CHECKING:
    from ..common.clip_sources import ClipSource

# The window manager holds the rows, since it may be written to while a panel is drawn.
IN_PANEL, IN_DIALOG = "ovmesh_clips", "ovmesh_export_clips"
FEWEST_ROWS, MAX_ROWS = 3, 10


def model_of(obj: bpy.types.Object | None) -> list[bpy.types.Object]:
    """Returns the object's armature with all of its meshes, or else the object."""
    return expand_selection([armature_of(obj) or obj]) if obj else []


def _active_clips(context: Any) -> "list[ClipSource]":
    from .clip_playing import clips_of

    return clips_of(model_of(getattr(context, "object", None) or context.view_layer.objects.active))


class ClipRow(bpy.types.PropertyGroup):
    """`name` is the clip's."""

    length: StringProperty()
    action_keys: StringProperty(description="The name and library of each action, as JSON")

    def actions(self: Any) -> list[Any]:
        return [action for key in json.loads(self.action_keys) if (action := bpy.data.actions.get(tuple(key)))]


def _play_row(clips: Any, index: int) -> None:
    if 0 <= index < len(clips.rows):
        operators: Any = bpy.ops.anim
        operators.ovmesh_play_clip("INVOKE_DEFAULT", True, name=clips.rows[index].name)


class ClipList(bpy.types.PropertyGroup):
    rows: CollectionProperty(type=ClipRow)
    search: StringProperty(
        name="Search", description="List only clips with this in their name", options={"TEXTEDIT_UPDATE"}
    )
    highlighted: IntProperty(name="Clip", description="Tick a clip to export it", default=-1)
    playing: IntProperty(
        name="Play Clip",
        description="Click a clip to play it, and tick it to export it",
        get=lambda clips: clips.highlighted,
        set=_play_row,
    )

    def matches(self: Any, row: Any) -> bool:
        return all(word in row.name.casefold() for word in self.search.casefold().split())

    def fill(self: Any, clips: "Sequence[ClipSource]") -> None:
        """Changes only what differs, since it runs at each drawing."""
        from ..common.state import frames_per_second
        from .clip_playing import actions_of

        rows = [
            (
                legible(clip.name),
                f"{(clip.end - clip.start) / frames_per_second():.2f} s",
                json.dumps(
                    [(action.name, action.library and action.library.filepath) for action in actions_of([clip])]
                ),
            )
            for clip in clips
        ]
        if rows != [(row.name, row.length, row.action_keys) for row in self.rows]:
            self.rows.clear()
            for values in rows:
                row = self.rows.add()
                row.name, row.length, row.action_keys = values


class ClipRows(bpy.types.UIList):
    bl_idname = "ANIM_UL_ovmesh_clips"

    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _clips: Any, row: Any, _icon: int, _active: Any, _name: str
    ) -> None:
        line = layout.row(align=True)
        line.use_property_split = False
        for action in (actions := row.actions()):
            line.prop(settings_of(action), "export", text="")
        line.label(text=row.name, icon="NONE" if actions else "NLA", translate=False)
        right = line.row()
        right.alignment, right.active = "RIGHT", False
        right.label(text=row.length, translate=False)

    def draw_filter(self, _context: Any, layout: Any) -> None:
        """Draws only the order: the search field lies above the list, where it is always seen."""
        layout.prop(self, "use_filter_sort_reverse", text="Reverse Order")

    def filter_items(self: Any, _context: Any, clips: Any, _name: str) -> Any:
        return [self.bitflag_filter_item * clips.matches(row) for row in clips.rows], []


class TickClips(bpy.types.Operator):
    """Tick or untick, for export, the clips that the search finds"""

    bl_idname = "anim.ovmesh_tick_clips"
    bl_label = "Tick Clips"
    bl_options = {"UNDO", "INTERNAL"}

    export: BoolProperty(name="Export", description="Whether the clips are ticked or unticked", default=True)
    in_dialog: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def execute(self: Any, context: Any) -> set[Any]:
        clips = getattr(context.window_manager, IN_DIALOG if self.in_dialog else IN_PANEL)
        if not self.in_dialog:
            clips.fill(_active_clips(context))
        for action in (action for row in clips.rows if clips.matches(row) for action in row.actions()):
            settings_of(action).export = self.export
        return {"FINISHED"}


class PlayClip(bpy.types.Operator):
    """Play a clip of the active model, and set the timeline's preview range to it"""

    bl_idname = "anim.ovmesh_play_clip"
    bl_label = "Play Clip"
    bl_options = {"UNDO", "INTERNAL"}

    name: StringProperty(
        name="Clip", description="The clip's name; empty puts the model at rest", options={"SKIP_SAVE"}
    )

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return "" if properties.name else "Play no clip, and give the timeline its whole range again"

    def invoke(self: Any, context: Any, _event: Any) -> Any:
        status = self.execute(context)
        if status == {"FINISHED"} and context.screen and context.screen.is_animation_playing != bool(self.name):
            bpy.ops.screen.animation_play()
        return status

    def execute(self: Any, context: Any) -> set[Any]:
        from .clip_playing import play

        clips = _active_clips(context)
        clip = next((clip for clip in clips if legible(clip.name) == self.name), None)
        if self.name and clip is None:
            self.report({"ERROR"}, f"The active object has no clip named {self.name!r}")
            return {"CANCELLED"}
        if linked := next((o for other in clips for o in other.playing if o.library and not o.override_library), None):
            self.report({"ERROR"}, f"{linked.name!r} is linked from another file; make a library override of it")
            return {"CANCELLED"}
        play(clip, clips)
        return {"FINISHED"}


class RetimeClips(bpy.types.Operator):
    """Move the keys of clips that were imported at another frame rate, so that they play at their own speed"""

    bl_idname = "anim.ovmesh_retime_clips"
    bl_label = "Retime Clips"
    bl_options = {"REGISTER", "UNDO"}

    def execute(self, context: Any) -> set[Any]:
        from ..common.clip_timing import has_other_rate, retime
        from .clip_playing import actions_of, is_playing, play

        actions = [a for a in actions_of(_active_clips(context)) if has_other_rate(a) and not a.library]
        for action in actions:
            retime(action)
        clips = _active_clips(context)
        if context.scene.use_preview_range and (playing := next(filter(is_playing, clips), None)):
            play(playing, clips)
        self.report({"INFO"}, f"Retimed {len(actions):,} actions")
        return {"FINISHED"}


def draw_clips(layout: Any, context: Any, objects: Sequence[bpy.types.Object], in_dialog: bool) -> None:
    """Draws the list of clips. In a dialog a click plays nothing, since export leaves the scene as it was."""
    from ..common.clip_timing import has_other_rate
    from .clip_playing import actions_of, clips_of, is_playing

    if not (found := clips_of(objects)):
        layout.label(text="No clips", icon="INFO")
        return
    clips = getattr(context.window_manager, IN_DIALOG if in_dialog else IN_PANEL)
    clips.fill(found)
    playing = next((number for number, clip in enumerate(found) if is_playing(clip)), -1)
    if not in_dialog and clips.highlighted != playing:
        clips.highlighted = playing
    column = layout.column()
    column.use_property_split = False
    ticked = sum(
        any(settings_of(a).export for a in actions) or not actions for actions in (actions_of([c]) for c in found)
    )
    row = column.row(align=True)
    row.label(text=f"{ticked:,} of {len(found):,}")
    for text, export in (("All", True), ("None", False)):
        button = row.operator(TickClips.bl_idname, text=text)
        button.export, button.in_dialog = export, in_dialog
    if not in_dialog:
        row.separator()
        row.operator(PlayClip.bl_idname, text="Rest")
    column.prop(clips, "search", text="", icon="VIEWZOOM")
    height, active = min(max(len(found), FEWEST_ROWS), MAX_ROWS), "highlighted" if in_dialog else "playing"
    column.template_list(ClipRows.bl_idname, active, clips, "rows", clips, active, rows=height)
    if other := next(filter(has_other_rate, actions_of(found)), None):
        box = column.box()
        box.label(text=f"Imported at {settings_of(other).frame_rate:.5g} fps", icon="ERROR")
        if not in_dialog:
            box.operator(RetimeClips.bl_idname)


class ClipsPanel(bpy.types.Panel):
    @classmethod
    def poll(cls, context: Any) -> bool:
        obj = context.object
        return bool(obj and (armature_of(obj) or obj.animation_data or getattr(obj.data, "shape_keys", None)))

    def draw(self, context: Any) -> None:
        draw_clips(self.layout, context, model_of(context.object), in_dialog=False)


class DataClipsPanel(ClipsPanel):
    bl_idname = "DATA_PT_ovmesh_clips"
    bl_label = "Ogre Clips"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "data"


class SidebarClipsPanel(ClipsPanel, SidebarPanel):
    bl_idname = "VIEW3D_PT_ovmesh_clips"
    bl_label = "Clips"
    bl_order = 1


PROPERTIES = [
    (bpy.types.WindowManager, name, bpy.props.PointerProperty(type=ClipList))  # type: ignore[func-returns-value]
    for name in (IN_PANEL, IN_DIALOG)
]
