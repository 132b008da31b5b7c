"""Arranges Blender's window and saves it. Its arguments: -- XVFB_SCREEN_FILE PICTURE SUBJECT"""

import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler
from screenshot_model import add_rig, amphora

from io_ovmesh.blender import registration
from io_ovmesh.blender.ui import export_dialog
from io_ovmesh.textures.png import encode_png

SECONDS_PER_STEP = 0.7
context: Any = bpy.context


def save_screen(screen: Path, picture: Path) -> None:
    """`screen` is in the XWD format: a header, a colour table, then rows of BGRX."""
    content = screen.read_bytes()
    header = np.frombuffer(content, ">u4", 25).tolist()
    width, height, start = header[4], header[5], header[0] + 12 * header[19]
    rows = np.frombuffer(content, np.uint8, height * header[12], start).reshape(height, -1, 4)
    picture.write_bytes(encode_png(rows[:, :width, 2::-1]))


def viewport() -> Any:
    return next(area for area in context.window_manager.windows[0].screen.areas if area.type == "VIEW_3D")


def show_model() -> Iterator[None]:
    """Lets Blender draw wherever it yields."""
    bpy.data.batch_remove(list(bpy.data.objects))
    amphora()
    context.scene.render.dither_intensity = 0  # Noise makes a PNG large.
    with context.temp_override(window=context.window_manager.windows[0], area=viewport()):
        bpy.ops.screen.screen_full_area()
    yield
    space = viewport().spaces.active
    space.show_region_ui, space.overlay.show_cursor, space.overlay.show_outline_selected = True, False, False
    space.overlay.show_floor = space.overlay.show_axis_x = space.overlay.show_axis_y = False
    view = space.region_3d
    view.view_rotation = Euler(np.radians([68, 0, 24]).tolist()).to_quaternion()
    view.view_location, view.view_distance = (0.4, 0.18, 1.5), 6


def show_sidebar() -> Iterator[None]:
    yield
    next(region for region in viewport().regions if region.type == "UI").active_panel_category = "Engine"
    viewport().tag_redraw()
    yield
    yield


def show_clips() -> Iterator[None]:
    add_rig(context.view_layer.objects.active)
    bpy.ops.anim.ovmesh_play_clip(name="Wobble")  # type: ignore[attr-defined]
    context.scene.frame_set(12)
    yield from show_sidebar()


def show_dialog() -> Iterator[None]:
    add_rig(context.view_layer.objects.active)
    context.preferences.view.filebrowser_display_type = "SCREEN"
    export_dialog.PANELS["Animation"] = True
    with context.temp_override(window=context.window_manager.windows[0], area=viewport()):
        bpy.ops.export_scene.ogre("INVOKE_DEFAULT")  # type: ignore[attr-defined]
    yield from (None,) * 3


def show_preview() -> Iterator[None]:
    for turn, energy in (((55, 0, -25), 3.5), ((70, 0, 130), 2)):
        sun: Any = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
        sun.rotation_euler, sun.data.energy = np.radians(turn), energy
        context.scene.collection.objects.link(sun)
    viewport().spaces.active.overlay.show_extras = False
    settings = context.window_manager.ovmesh_preview
    settings.enabled = settings.box = settings.submesh_spheres = True
    settings.model_sphere = False
    yield from show_sidebar()


def run(steps: Iterator[None]) -> None:
    def step() -> float:
        try:
            next(steps)
        except StopIteration:
            os._exit(0)  # wm.quit_blender would write quit.blend over the user's own
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            os._exit(1)
        return SECONDS_PER_STEP

    context.preferences.view.show_splash = False
    registration.register()
    bpy.app.timers.register(step, first_interval=SECONDS_PER_STEP, persistent=True)


def shoot(screen: str, picture: str, subject: str) -> Iterator[None]:
    yield from show_model()
    yield from {"preview": show_preview, "clips": show_clips, "dialog": show_dialog}[subject]()
    save_screen(Path(screen), Path(picture))


if __name__ == "__main__":
    run(shoot(*sys.argv[sys.argv.index("--") + 1 :]))
