"""The speed of imported actions in a scene whose frame rate has changed since."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from ...model.report import Report
from . import arrays, compat
from .actions import LINEAR, add_to_checksum
from .properties import settings_of
from .state import frames_per_second

KEPT_SPEED = "The frame rate has changed since import. These unedited clips keep their own speed, unlike in Blender"
NEW_SPEED = "The frame rate has changed since import, and so has the speed of these edited clips"


def _curves(action: Any) -> Iterator[bpy.types.FCurve]:
    return (curve for slot in getattr(action, "slots", [None]) for curve in compat.curves_of(action, slot))


def _checksum(action: bpy.types.Action) -> int:
    """Returns a checksum of the frame range and keys; -1 if the curves are not as plain as import makes them."""
    checksum = add_to_checksum(0, np.array(action.frame_range[:]))
    for curve in _curves(action):
        keys = curve.keyframe_points
        if curve.mute or len(curve.modifiers) or (arrays.read(keys, "interpolation", np.uint8) != LINEAR).any():
            return -1
        checksum = add_to_checksum(checksum, arrays.read(keys, "co", width=2))
    return checksum


def is_unedited(action: bpy.types.Action) -> bool:
    return _checksum(action) == settings_of(action).checksum


def has_other_rate(action: bpy.types.Action) -> bool:
    """Tells whether the action was imported at another frame rate than the scene's."""
    rate = settings_of(action).frame_rate
    return bool(rate) and not math.isclose(rate, frames_per_second(), rel_tol=1e-6)


def frame_rate_of(actions: Iterable[bpy.types.Action | None]) -> float:
    """Returns the rate at which actions that play together go out: their own if none was edited, else the scene's."""
    distinct = set(actions)
    rates = {settings_of(action).frame_rate if action and has_other_rate(action) else 0 for action in distinct}
    if len(rates) == 1 and (rate := rates.pop()) and all(map(is_unedited, filter(None, distinct))):
        return rate
    return frames_per_second()


def report_speed(name: str, actions: Iterable[bpy.types.Action | None], report: Report) -> None:
    """Names a clip that goes out at another speed than Blender shows, or than it came with."""
    actions = list(actions)
    if any(map(has_other_rate, filter(None, actions))):
        if frame_rate_of(actions) == frames_per_second():
            report.warn(NEW_SPEED, name)
        else:
            report.inform(KEPT_SPEED, name)


def retime(action: bpy.types.Action) -> None:
    """Moves an imported action's keys so that it takes as long at the scene's frame rate as it did at its own."""
    settings, was_unedited = settings_of(action), is_unedited(action)
    factor = frames_per_second() / settings.frame_rate
    for curve in _curves(action):
        for name in ("co", "handle_left", "handle_right"):
            arrays.write(curve.keyframe_points, name, arrays.read(curve.keyframe_points, name, width=2) * (factor, 1))
    if action.use_frame_range:
        action.frame_range = action.frame_start * factor, action.frame_end * factor
    for marker in action.pose_markers:
        marker.frame = round(marker.frame * factor)
    settings.frame_rate, settings.checksum = frames_per_second(), _checksum(action) if was_unedited else 0
    action.update_tag()
