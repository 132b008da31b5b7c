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
        self._patterns: dict[tuple[int, int, int], Any] = {}

    def add(self, path: str, times: Array, values: Array, group: str | None = None) -> None:
        """A curve for each column of `values`."""
        if group and group not in self._groups:
            self._groups[group] = self.curves.groups.new(group)
        points = np.empty((values.shape[1], len(times), 2), np.float32)
        points[..., 0], points[..., 1] = times.astype(np.float64) * self.frame_rate, values.T
        points[~np.isfinite(points)] = 0
        for index, flat in enumerate(points.reshape(len(points), -1)):
            curve = self._linear_curve(path, index, len(points), len(times))
            if group:
                curve.group = self._groups[group]
            keys = curve.keyframe_points
            keys.foreach_set("co", flat)
            # Not `curve.update()`, which merges keys that lie close together.
            keys.handles_recalc()

    def _linear_curve(self, path: str, index: int, width: int, key_count: int) -> Any:
        """Copying a curve of the same shape is much faster than setting the interpolation of each key."""
        fcurves, shape = self.curves.fcurves, (index, width, key_count)
        if shape in self._patterns:
            return fcurves.new_from_fcurve(self._patterns[shape], data_path=path)
        curve = fcurves.new(path, index=index)
        curve.keyframe_points.add(key_count)
        curve.keyframe_points.foreach_set("interpolation", np.full(key_count, LINEAR, np.int32))
        if compat.COPIES_CURVES and len(fcurves) > 1:  # The first is the active one, which its copies would be too.
            self._patterns[shape] = curve
        return curve

    def stash(self) -> None:
        """A muted NLA track lists the clip with its owner, for users and for other exporters."""
        track = (self.owner.animation_data or self.owner.animation_data_create()).nla_tracks.new()
        track.name, track.mute = self.action.name, True
        compat.assign_action(track.strips.new(self.action.name, 0, self.action), self.action, self.slot)
