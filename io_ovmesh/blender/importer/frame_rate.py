"""Gives a scene that has no animation yet the frame rate at which imported keys lie on frames."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.dependencies import drivers_of
from ..common.names import was_imported
from ..common.state import frames_per_second

USUAL_RATES = (24, 25, 30, 48, 50, 60, 24 / 1.001, 30 / 1.001, 60 / 1.001)
OTHER_RATES = tuple(range(10, 121))
FEWEST_TIMES_FOR_OTHER_RATES = 8  # Fewer fit one of so many rates by chance.
ON_FRAME = 0.02
LEAST_SHARE = 0.75
MAX_KEYS_TRIED = 20_000
SIMULATIONS = {"CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "PARTICLE_SYSTEM", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}


def choose_frame_rate(times: Array, present: float) -> float:
    """Returns the rate that puts most keys on frames; the present one where none is better or puts most there."""
    times = times[np.isfinite(times) & (times != 0)].astype(np.float64)
    distinct, counts = np.unique(times[:: len(times) // MAX_KEYS_TRIED + 1], return_counts=True)
    rates = [present, *USUAL_RATES, *(OTHER_RATES if len(distinct) >= FEWEST_TIMES_FOR_OTHER_RATES else ())]
    frames = np.outer(rates, distinct)
    fitting = (np.abs(frames - np.rint(frames)) <= ON_FRAME) @ counts
    return rates[fitting.argmax()] if fitting.max() >= LEAST_SHARE * counts.sum() else present


def has_animation(scene: Any) -> bool:
    """Tells whether another frame rate would change the speed of anything."""
    # The clips of a model that was imported and deleted stay in the file, by their fake user.
    if any(action.users > (action.use_fake_user and was_imported(action)) for action in bpy.data.actions):
        return True
    editor = scene.sequence_editor
    if scene.rigidbody_world or (editor and len(editor.strips if hasattr(editor, "strips") else editor.sequences)):
        return True
    owners = (*scene.objects, *bpy.data.shape_keys, *bpy.data.node_groups)
    return any(map(drivers_of, owners)) or any(
        obj.type in ("GPENCIL", "GREASEPENCIL") or any(modifier.type in SIMULATIONS for modifier in obj.modifiers)
        for obj in scene.objects
    )


class FrameRateChooser:
    """For one import, whose first clips decide."""

    def __init__(self, report: Report) -> None:
        self.report, self.render = report, access.scene().render
        self._before = self.render.fps, self.render.fps_base
        self._is_open = not access.scene().library and not has_animation(access.scene())

    def settle(self, key_times: Iterable[Array]) -> None:
        """Sets the rate. Call it before actions are made."""
        rate = self._is_open and choose_frame_rate(np.concatenate([[0], *key_times]), frames_per_second())
        self._is_open = False
        if rate and rate != frames_per_second():
            self.render.fps, self.render.fps_base = round(rate), round(rate) / rate
            self.report.inform("The scene's frame rate was set, so that keys lie on frames", f"{rate:.5g} fps")

    def restore(self) -> None:
        if (self.render.fps, self.render.fps_base) != self._before:
            self.render.fps, self.render.fps_base = self._before
