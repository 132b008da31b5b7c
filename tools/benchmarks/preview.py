"""How long the preview takes to rebuild, and how often it does. Runs inside Blender, with the extension registered."""

import statistics
import time
from typing import Any

import bpy
from mathutils import Quaternion

from io_ovmesh.blender.common import compat
from io_ovmesh.blender.preview import drawing, picture
from io_ovmesh.blender.preview.options import Shot, Style
from io_ovmesh.blender.preview.overlay import Overlay
from io_ovmesh.blender.ui import preview_settings
from io_ovmesh.model.errors import OvmeshError

REPEATS = 7
STEPS = 20
context: Any = bpy.context


def _torus(rings: int, sides: int) -> Any:
    """Smooth quads with a UV map, alone in the selection."""
    bpy.ops.mesh.primitive_torus_add(major_segments=rings, minor_segments=sides)
    obj = context.view_layer.objects.active
    obj.data.shade_smooth()
    return obj


def _edit(obj: Any) -> None:
    obj.data.vertices[0].co.z += 0.01
    obj.data.update()
    context.view_layer.update()


def _can_draw() -> bool:
    try:
        compat.start_gpu()
    except OvmeshError:
        return False
    return True


def _rebuild_seconds(overlay: Overlay, obj: Any, uploads: bool) -> float:
    _edit(obj)
    start, before = time.perf_counter(), overlay.tracker.rebuilds
    overlay.refresh()
    (model,) = overlay.placed()
    uploaded = model.content.batches if uploads else model.content.parts
    if overlay.tracker.rebuilds != before + 1 or model.content.triangle_count != 100_000 or not uploaded:
        raise RuntimeError("the edit did not rebuild 100,000 triangles")
    return time.perf_counter() - start


def _orbit(overlay: Overlay, step: int, draws: bool) -> None:
    for area in (area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        space: Any = area.spaces.active
        space.region_3d.view_rotation = Quaternion((0, 0, 1), step)
    if draws:
        models = overlay.placed()
        camera = picture.camera_for(models[0], Style(), Shot(turn=step * 360 / STEPS))
        picture.offscreen_pixels(32, lambda: drawing.draw(models, Style(), camera))


def _settle(overlay: Overlay) -> None:
    while (seconds := overlay.timer()) is not None:
        time.sleep(seconds + 0.005)


def measure() -> dict[str, float]:
    """`rebuild_includes_upload` is 0 where this Blender cannot draw. The scene is left as it was, but for selection."""
    draws, settings = _can_draw(), context.window_manager.ovmesh_preview
    figures = {"rebuild_includes_upload": float(draws)}
    made = [light := _torus(250, 200)]
    overlay, settings.scope = preview_settings.start_overlay(), "SELECTED"
    tracker = overlay.tracker
    try:
        overlay.refresh()
        figures["rebuild_seconds"] = statistics.median(_rebuild_seconds(overlay, light, draws) for _ in range(REPEATS))
        before = tracker.rebuilds
        for step in range(STEPS):
            _orbit(overlay, step, draws)
            overlay.timer()
        _settle(overlay)
        figures["rebuilds_from_orbiting"], before = tracker.rebuilds - before, tracker.rebuilds
        for step in range(STEPS):
            light.location.x = light.rotation_euler.z = step
            overlay.timer()
        _settle(overlay)
        figures["rebuilds_from_moving"] = tracker.rebuilds - before

        made.append(heavy := _torus(500, 250))
        _settle(overlay)
        before = tracker.rebuilds
        for _ in range(STEPS):
            _edit(heavy)
            overlay.timer()
            time.sleep(1 / 30)
        figures["heavy_rebuilds_during_edits"], before = tracker.rebuilds - before, tracker.rebuilds
        _settle(overlay)
        figures["heavy_rebuilds_after_edits"] = tracker.rebuilds - before
    finally:
        settings.enabled = False
        bpy.data.batch_remove([block for obj in made for block in (obj, obj.data)])
    return figures
