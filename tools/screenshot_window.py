"""Works Blender's window as a user would, and reads the screen. Blender must run with --enable-event-simulate."""

import os
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

SECONDS_PER_STEP = 0.4
SHADOW, SMALLEST_DIALOG = 24, 60
"""In levels of 255, and in pixels."""
STATUS_ROWS = 130
"""At the bottom of the screen, where messages come and go."""
Steps = Iterator[None]
"""Blender handles events and draws wherever they yield."""
Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels from the screen's top left."""
context: Any = bpy.context


def window() -> Any:
    return context.window_manager.windows[-1]


def largest_area() -> Any:
    return max(window().screen.areas, key=lambda area: area.width * area.height)


def region_of(area: Any, kind: str = "WINDOW") -> Any:
    return next(region for region in area.regions if region.type == kind)


def in_largest_area() -> Any:
    """Returns a context in which operators run as from that area's menus."""
    return context.temp_override(window=window(), area=largest_area(), region=region_of(largest_area()))


def wait(steps: int = 2) -> Steps:
    yield from (None,) * steps


def move(x: int, y: int) -> Steps:
    window().event_simulate("MOUSEMOVE", "NOTHING", x=x, y=window().height - y)
    yield


def press(key: str, x: int, y: int, **modifiers: bool) -> Steps:
    """Presses a key or a mouse button, with the pointer at a place on the screen."""
    yield from move(x, y)
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=x, y=window().height - y, **modifiers)
    yield from wait()


def click(x: int, y: int) -> Steps:
    yield from press("LEFTMOUSE", x, y)


def read_screen() -> Any:
    """Returns RGB pixels. Xvfb's file is in the XWD format: a header, a colour table, then rows of BGRX."""
    content = (Path.home() / "Xvfb_screen0").read_bytes()
    header = np.frombuffer(content, ">u4", 25).tolist()
    width, height, start = header[4], header[5], header[0] + 12 * header[19]
    return np.frombuffer(content, np.uint8, height * header[12], start).reshape(height, -1, 4)[:, :width, 2::-1]


def changed_box(before: Any, after: Any) -> Box:
    """Returns where a dialog has appeared over the viewport, without its shadow."""
    changed = (np.abs(before.astype(int) - after) > SHADOW).any(axis=2)[:-STATUS_ROWS]
    rows, columns = (np.flatnonzero(changed.sum(axis=axis) > SMALLEST_DIALOG) for axis in (1, 0))
    return columns[0], rows[0], columns[-1] + 1, rows[-1] + 1


def run(steps: Steps) -> None:
    """Takes the steps once Blender's window is up, and then ends Blender."""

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
    bpy.app.timers.register(step, first_interval=SECONDS_PER_STEP, persistent=True)
