"""The running overlay: its handlers, its timer, and all that it holds on the GPU."""

from typing import Any

import bpy
import numpy as np

from ..common import access
from .batches import release_shared
from .content import PlacedMesh, PreviewMesh
from .drawing import Camera, draw
from .options import Style
from .tracking import Tracker

LINE_WIDTH = 1.25
# Blender has drawn these modes' edges, selection and paint by the time it calls us, so they must show through.
MAX_OPACITY = {"EDIT": 0.55, "WEIGHT_PAINT": 0.3, "VERTEX_PAINT": 0.3}


class Overlay:
    """Runs from its making until `close`."""

    def __init__(self) -> None:
        self.tracker = Tracker()
        self.file: PlacedMesh | None = None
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
        self.file = None
        release_shared()
        redraw()

    def wake(self) -> None:
        if not bpy.app.timers.is_registered(self.timer):
            bpy.app.timers.register(self.timer)

    def refresh(self) -> None:
        if self.tracker.refresh(_settings().scope):
            redraw()

    def placed(self, viewport: Any = None) -> list[PlacedMesh]:
        """What is drawn. A heavy mesh that waits for its rebuild is not, since it would hide the edit."""
        models = [self.file] if self.file else []
        for entry in self.tracker.entries.values():
            obj: Any = bpy.data.objects.get(entry.key)
            if obj and obj.visible_get(viewport=viewport) and not entry.waiting:
                matrix = np.array(obj.matrix_world, np.float64)
                models.append(PlacedMesh(entry.built.content, matrix, MAX_OPACITY.get(obj.mode, 1)))
        return models

    def described(self) -> tuple[PreviewMesh, bool] | None:
        """The active object's content, else the first, and whether it is waiting for a pause."""
        entries, active = self.tracker.entries, access.view_layer().objects.active
        entry = entries.get(active.session_uid if active else -1) or next(iter(entries.values()), None)
        return (entry.built.content, entry.waiting) if entry else None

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
        if context.space_data.overlay.show_overlays:
            view, width = context.region_data, LINE_WIDTH * context.preferences.system.pixel_size
            camera = Camera(
                np.array(view.view_matrix, np.float64), np.array(view.window_matrix, np.float64), width, True
            )
            draw(self.placed(context.space_data), Style.taken_from(_settings()), camera)


def _settings() -> Any:
    return access.window_manager().ovmesh_preview  # type: ignore[attr-defined]


def redraw() -> None:
    for manager in getattr(bpy.data, "window_managers", ()):
        for area in (area for window in manager.windows for area in window.screen.areas if area.type == "VIEW_3D"):
            area.tag_redraw()
