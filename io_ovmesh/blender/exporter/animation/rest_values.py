"""The values that animated properties have where no clip plays, whichever frame is shown."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import bpy

from ...common import compat
from ...common.clip_sources import Owner, held_actions
from ...common.dependencies import drivers_of
from ...common.selection import VISIBILITY_PATHS

PROPERTY_PATH = re.compile(r'(?P<holder>.*?)(?:\.?(?P<name>\w+)|\["(?P<key>(?:[^"\\]|\\.)*)"\])')
REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}
OBJECT_REST = REST | {f"delta_{path}": values for path, values in REST.items()}

Channel = tuple[str, int]
"""A property's path, and the index in it."""
Curves = dict[int, bpy.types.FCurve]
"""Those that one action has for one property, by index."""


def value_of(owner: Owner, channel: Channel) -> Any:
    value = owner.path_resolve(channel[0])
    return value[channel[1]] if hasattr(value, "__setitem__") else value


def put_values(owner: Owner, values: dict[Channel, Any]) -> None:
    for (path, index), value in values.items():
        parts = PROPERTY_PATH.fullmatch(path)
        if parts is None or value_of(owner, (path, index)) == value:
            continue
        holder = owner.path_resolve(parts["holder"]) if parts["holder"] else owner
        if hasattr(whole := owner.path_resolve(path), "__setitem__"):
            whole[index] = value
        elif parts["key"]:
            holder[bpy.utils.unescape_identifier(parts["key"])] = value
        else:
            setattr(holder, parts["name"], value)
        owner.update_tag()


def present_values(owner: Owner) -> dict[Channel, Any]:
    """Returns the values that an owner's actions and drivers set."""
    curves = (curve for held in held_actions(owner) for curve in compat.curves_of(*held))
    values = {}
    for channel in ((curve.data_path, curve.array_index) for curve in (*curves, *drivers_of(owner))):
        with suppress(ValueError, IndexError):  # The curve of something that is gone.
            values[channel] = value_of(owner, channel)
    return values


class RestValues:
    """The properties that some curves animate, with their present values and those at rest."""

    def __init__(self, owner: Owner, actions: Iterable[Iterable[bpy.types.FCurve]]) -> None:
        """Takes the curves of each action from `actions`."""
        self.owner = owner
        by_path: dict[str, dict[int, Curves]] = {}
        for number, curves in enumerate(actions):
            for curve in (curve for curve in curves if len(curve.keyframe_points)):
                by_path.setdefault(curve.data_path, {}).setdefault(number, {})[curve.array_index] = curve
        self.present: dict[Channel, Any] = {}
        self.rest: dict[Channel, Any] = {}
        for path, by_action in by_path.items():
            for index, value in self._choose(path, list(by_action.values())).items():
                with suppress(ValueError, IndexError):  # The curve of something that is gone.
                    if isinstance(now := value_of(self.owner, (path, index)), int | float):
                        self.present[path, index], self.rest[path, index] = now, type(now)(value)

    def put(self, values: dict[Channel, Any]) -> None:
        put_values(self.owner, values)

    def _choose(self, path: str, actions: list[Curves]) -> dict[int, float]:
        """Influences, modifier settings and the like have no neutral value, so they start where their curves do."""
        firsts = {index: c.keyframe_points[0].co[1] for curves in reversed(actions) for index, c in curves.items()}
        if path in VISIBILITY_PATHS:
            return {0: 0}
        if path not in OBJECT_REST or not isinstance(self.owner, bpy.types.Object):
            return firsts
        data: Any = self.owner.animation_data
        is_scale, present = path.endswith("scale"), getattr(self.owner, path)
        is_played = data.action or (data.use_nla and any(not track.mute for track in data.nla_tracks))
        if not is_played and not (is_scale and 0 in present[:]):
            return {index: present[index] for index in firsts}
        poses = [
            {index: curves[index].evaluate(frame) if index in curves else firsts[index] for index in firsts}
            for curves in actions
            for frame in _key_frames(curves, every_key=is_scale)
        ]
        if is_scale:
            nearest = min(poses, key=lambda pose: sum(abs(math.log(abs(v) + 1e-30)) for v in pose.values()))
            return {index: value or 1 for index, value in nearest.items()}
        neutral = {index: OBJECT_REST[path][index] for index in firsts}
        return max(poses, key=lambda pose: (pose == neutral, poses.count(pose)))


def _key_frames(curves: Curves, every_key: bool) -> list[float]:
    if every_key:
        return sorted({point.co[0] for curve in curves.values() for point in curve.keyframe_points})
    starts, ends = zip(*(curve.range()[:] for curve in curves.values()), strict=True)
    return [min(starts), max(ends)]
