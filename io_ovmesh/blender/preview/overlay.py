"""The running overlay: its handlers, its timer, and all that it holds on the GPU."""

from typing import Any

import bpy
import numpy as np

from ...model.options import ExportOptions
from ..common import access
from ..common.selection import armature_of
from ..exporter.baking.cache import CACHE
from .camera import Camera
from .colliders import ColliderOutlines, PlacedOutline
from .content import PlacedMesh
from .drawing import draw, release_shared
from .from_file import FilePreview
from .lighting import SceneLight
from .options import Style
from .tracking import Entry, Tracker, Wanted

LINE_WIDTH = 1.25
# Blender has drawn these modes' edges, selection and paint by the time it calls us, so they must show through.
MAX_OPACITY = {"EDIT": 0.55, "WEIGHT_PAINT": 0.3, "VERTEX_PAINT": 0.3}
EXPORT_SETTINGS = (
    "target",
    "version",
    "materials",
    "bake",
    "bake_size",
    "texture_format",
    "max_texture_size",
    "generated_lods",
    "lod_ratio",
    "lod_distance",
)


class Overlay:
    """Runs from its making until `close`."""

    def __init__(self) -> None:
        self.tracker = Tracker()
        self.file: FilePreview | None = None
        self._layer: tuple[int, str] | None = None
        # Blender knows a timer by its identity, and each access to a method makes a new object.
        self.timer = self._tick
        handlers: Any = bpy.app.handlers
        self._handlers: list[tuple[Any, Any]] = [
            (handlers.depsgraph_update_post, self._on_update),
            (handlers.frame_change_post, self._on_update),
            (handlers.undo_post, self._on_undo),
            (handlers.redo_post, self._on_undo),
        ]
        for listeners, listener in self._handlers:
            listeners.append(listener)
        self._drawer = bpy.types.SpaceView3D.draw_handler_add(self._on_draw, (), "WINDOW", "POST_VIEW")
        self.wake()

    def close(self) -> None:
        bpy.types.SpaceView3D.draw_handler_remove(self._drawer, "WINDOW")
        for listeners, listener in self._handlers:
            if listener in listeners:
                listeners.remove(listener)
        if bpy.app.timers.is_registered(self.timer):
            bpy.app.timers.unregister(self.timer)
        self.tracker.entries.clear()
        self.tracker.colliders = ColliderOutlines()
        self.file = None
        release_shared()
        redraw()

    def wake(self) -> None:
        if not bpy.app.timers.is_registered(self.timer):
            bpy.app.timers.register(self.timer)

    def refresh(self) -> None:
        if self.file:
            self.file.show_level(_settings().level)
        if self.tracker.refresh(_wanted()):
            redraw()

    def placed(self, viewport: Any = None) -> list[PlacedMesh]:
        """Returns what is drawn. A heavy mesh that waits for its rebuild is not, since it would hide the edit."""
        models = [self.file.placed()] if self.file else []
        for entry in self.tracker.entries.values():
            obj: Any = bpy.data.objects.get(entry.key)
            if obj and obj.visible_get(viewport=viewport) and not entry.waiting:
                models.append(self._place(entry, obj))
        return models

    def outlines(self) -> list[PlacedOutline]:
        return [*(self.file.outlines() if self.file else ()), *self.tracker.colliders.placed()]

    def _place(self, entry: Entry, obj: Any) -> PlacedMesh:
        hides_paint = obj.mode == "TEXTURE_PAINT" and _settings().view == "ENGINE"
        opacity = 0 if hides_paint else MAX_OPACITY.get(obj.mode, 1)
        base = entry.built.content if entry.level else None
        volumes, origin = self.tracker.volumes.drawn_with(obj), np.array((armature_of(obj) or obj).matrix_world)[:3, 3]
        return PlacedMesh(entry.shown.content, np.array(obj.matrix_world, np.float64), opacity, base, volumes, origin)

    def described(self) -> Entry | None:
        """Returns the active object's entry, else the first, and whether it is waiting for a pause."""
        entries, active = self.tracker.entries, access.view_layer().objects.active
        return entries.get(active.session_uid if active else -1) or next(iter(entries.values()), None)

    @property
    def light(self) -> SceneLight | None:
        """None where the Engine view has a headlight."""
        return self.tracker.light if _settings().scene_lights else None

    def _tick(self) -> float | None:
        self.refresh()
        # Timers run just before drawing, so one that stays while edits last shows each without a frame's lag.
        return None if self.tracker.is_settled else 0.0

    def _on_update(self, _scene: Any, depsgraph: Any) -> None:
        # Rendering calls the same handlers, from another thread.
        if depsgraph and depsgraph.mode == "VIEWPORT":
            self.tracker.notice(depsgraph)
            self.wake()

    def _on_undo(self, *_: Any) -> None:
        self.tracker.distrust_all()
        self.wake()

    def _on_draw(self) -> None:
        context: Any = bpy.context
        if self._layer != (layer := (context.scene.session_uid, context.view_layer.name)):
            self._layer = layer
            self.tracker.choose_again()
            self.wake()
        if _wanted() != self.tracker.wanted:
            self.wake()
        if context.space_data.overlay.show_overlays:
            view, width = context.region_data, LINE_WIDTH * context.preferences.system.pixel_size
            background = tuple(context.preferences.themes[0].view_3d.space.gradients.high_gradient)
            camera = Camera(
                np.array(view.view_matrix, np.float64),
                np.array(view.window_matrix, np.float64),
                width,
                True,
                background,
            )
            draw(self.placed(context.space_data), Style.taken_from(_settings()), camera, self.light, self.outlines())


def _settings() -> Any:
    return access.window_manager().ovmesh_preview  # type: ignore[attr-defined]


def _wanted() -> Wanted:
    """Materials and levels of detail follow what the export dialog was last set to."""
    settings, last = _settings(), access.window_manager().operator_properties_last("export_scene.ogre")
    export = ExportOptions(**{name: getattr(last, name) for name in EXPORT_SETTINGS})
    return Wanted(settings.scope, settings.level, settings.all_volumes, export, CACHE.count, settings.colliders)


def redraw() -> None:
    for manager in getattr(bpy.data, "window_managers", ()):
        for area in (area for window in manager.windows for area in window.screen.areas if area.type == "VIEW_3D"):
            area.tag_redraw()
