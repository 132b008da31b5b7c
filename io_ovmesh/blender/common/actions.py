"""Makes an action of linear keys, and keeps it with its owner."""

import zlib
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...model.animation import Clip
from ...model.budgets import require_within
from ...model.vertices import Array
from . import compat
from .names import blender_name, store_name
from .properties import settings_of
from .state import frames_per_second, override_attributes

LINEAR = 1
KEYED = ("location", "rotation_quaternion", "scale")
LONGEST_CLIP_SECONDS = 3600  # Exporters sample every frame, and Blender's frames end at about a million.
SHORTEST_STRIP_FRAMES = 0.01
MAX_CLIPS = 4096
MAX_HELD_AT_REST = 100_000
NO_ACTION = f"Clips that do not lie within 0 to {LONGEST_CLIP_SECONDS:,} seconds get no action"


def fits_timeline(length: float, key_times: Iterable[Array]) -> bool:
    """Tells whether a clip can become an action."""
    beyond = any((np.abs(times) > LONGEST_CLIP_SECONDS).any() for times in key_times)
    return 0 <= length <= LONGEST_CLIP_SECONDS and not beyond


def limit_actions(clips: int, moved: int, tracks: int, advice: str = "") -> None:
    """Raises on too many actions or curves: each action has curves for all that any clip moves."""
    require_within(MAX_CLIPS, clips, "clips", advice)
    what = "bones or shape keys would be held at rest by clips that do not move them"
    require_within(MAX_HELD_AT_REST, clips * moved - tracks, what, advice)


def key_points(times: Array, values: Array) -> Array:
    """Returns, for each column of `values`, a row with the frame and the value of each key in turn."""
    points = np.empty((values.shape[1], 2 * len(times)), np.float32)
    points[:, ::2], points[:, 1::2] = times.astype(np.float64) * frames_per_second(), values.T
    points[~np.isfinite(points)] = 0
    return points


def add_to_checksum(checksum: int, values: Array) -> int:
    """Adds keys to an action's checksum. It is a sum, since Blender reorders curves as they are grouped."""
    return (checksum + zlib.crc32(np.ascontiguousarray(values, np.float32).data)) % 2**31


class ActionBuilder:
    """A clip's time 0 is frame 0, and its keys stay at their own times."""

    def __init__(self, name: str, length: float, owner: Any, identity: str) -> None:
        self.action = action = bpy.data.actions.new(blender_name(name))
        store_name(action, name)
        settings_of(action).owner = identity
        action.use_fake_user = action.use_frame_range = True
        action.frame_start, action.frame_end = 0, length * frames_per_second()
        settings_of(action).frame_rate = frames_per_second()
        self._checksum = add_to_checksum(0, np.array(action.frame_range[:]))
        self.owner = owner
        self.curves, self.slot = compat.new_curves(action, owner)
        self._groups: dict[str, Any] = {}

    def add(self, path: str, times: Array, values: Array, group: str | None = None) -> None:
        """Adds a curve for each column of `values`."""
        self.add_points(path, key_points(times, values), group)

    def add_points(self, path: str, points: Array, group: str | None) -> None:
        """Adds a curve for each row of `key_points`."""
        if group and group not in self._groups:
            self._groups[group] = self.curves.groups.new(group)
        new_curve, count = self.curves.fcurves.new, points.shape[1] // 2
        linear = bytes([LINEAR]) * count  # Wider numbers would be set key by key.
        for index in range(len(points)):
            curve = new_curve(path, index=index)
            if group:
                curve.group = self._groups[group]
            keys = curve.keyframe_points
            keys.add(count)
            keys.foreach_set("co", points[index])
            keys.foreach_set("interpolation", linear)
            # Not `curve.update()`, which merges keys that lie close together.
            keys.handles_recalc()
            self._checksum = add_to_checksum(self._checksum, points[index])

    def stash(self) -> None:
        """Puts the action on a muted NLA track, which lists it with its owner for users and other exporters."""
        settings_of(self.action).checksum = self._checksum
        stash_action(self.owner.animation_data or self.owner.animation_data_create(), self.action, self.slot)


def stash_action(data: Any, action: bpy.types.Action, slot: compat.Slot) -> None:
    """Keeps an action on a muted NLA track of some animation data."""
    track = data.nla_tracks.new()
    track.name, track.mute = action.name, True
    # Blender lengthens a strip of no length, but refuses one of almost none.
    end = action.frame_end
    with override_attributes(action, frame_end=end if end > SHORTEST_STRIP_FRAMES else 0):
        compat.assign_action(track.strips.new(action.name, 0, action), action, slot)


def becomes_action(clip: Clip) -> bool:
    return fits_timeline(clip.length, (track.times for track in clip.tracks))
