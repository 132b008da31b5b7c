"""Makes an action of linear keys, and keeps it with its owner."""

from typing import Any

import bpy
import numpy as np

from ...model.vertices import Array
from .. import compat
from ..names import fitted, remember_name
from ..properties import settings_of
from ..state import frames_per_second

LINEAR = 1


class ActionBuilder:
    """A clip's time 0 is frame 0, and its keys stay at their own times."""

    def __init__(self, name: str, length: float, owner: Any, identity: str) -> None:
        self.frame_rate = frames_per_second()
        self.action = action = bpy.data.actions.new(fitted(name))
        remember_name(action, name)
        settings_of(action).owner = identity
        action.use_fake_user = action.use_frame_range = True
        action.frame_start, action.frame_end = 0, length * self.frame_rate if np.isfinite(length) else 0
        self.owner = owner
        self.curves, self.slot = compat.new_curves(action, owner)
        self._groups: dict[str, Any] = {}

    def add(self, path: str, times: Array, values: Array, group: str | None = None) -> None:
        """A curve for each column of `values`."""
        if group and group not in self._groups:
            self._groups[group] = self.curves.groups.new(group)
        points = np.empty((values.shape[1], len(times), 2), np.float32)
        points[..., 0], points[..., 1] = times.astype(np.float64) * self.frame_rate, values.T
        points[~np.isfinite(points)] = 0
        linear = bytes([LINEAR]) * len(times)  # Wider numbers would be set key by key.
        for index, flat in enumerate(points.reshape(len(points), -1)):
            curve = self.curves.fcurves.new(path, index=index)
            if group:
                curve.group = self._groups[group]
            keys = curve.keyframe_points
            keys.add(len(times))
            keys.foreach_set("co", flat)
            keys.foreach_set("interpolation", linear)
            # Not `curve.update()`, which merges keys that lie close together.
            keys.handles_recalc()

    def stash(self) -> None:
        """A muted NLA track lists the clip with its owner, for users and for other exporters."""
        track = (self.owner.animation_data or self.owner.animation_data_create()).nla_tracks.new()
        track.name, track.mute = self.action.name, True
        compat.assign_action(track.strips.new(self.action.name, 0, self.action), self.action, self.slot)
