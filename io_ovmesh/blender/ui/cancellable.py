"""Lets the user cancel a long export with Esc.

Blender handles no events while Python runs. So an export that was started from the dialog pauses between bakes, having
written nothing, and is started again from a timer. The bakes that it had finished then come from the cache.
"""

from collections.abc import Callable
from typing import Any

import bpy

from ...model.report import Report
from ..common.progress import Paused, Pauses
from .reports import run_reported

TICK = 0.05


class Cancellable:
    """For an operator whose `execute` returns `self.run_cancellable(context, work)`."""

    def run_cancellable(self: Any, context: Any, work: Callable[[Report], str]) -> set[Any]:
        # A script expects its files when the call returns.
        if not self.options.is_invoke or bpy.app.background:
            return run_reported(self, work)
        self._work, self._pauses, self._timer = work, Pauses(), None
        if (outcome := self._resume(context)) == {"RUNNING_MODAL"}:
            self._timer = context.window_manager.event_timer_add(TICK, window=context.window)
            context.window_manager.modal_handler_add(self)
        return set(outcome)

    def modal(self: Any, context: Any, event: Any) -> set[Any]:
        """Takes every event, so that the scene stays as it is."""
        outcome = {"CANCELLED"}
        try:
            if event.type == "ESC":
                self.report({"WARNING"}, "The export was cancelled, and wrote nothing")
            else:
                outcome = self._resume(context) if event.type == "TIMER" else {"RUNNING_MODAL"}
        finally:
            if outcome != {"RUNNING_MODAL"}:
                self.cancel(context)
        return outcome

    def cancel(self: Any, context: Any) -> None:
        """Stops the export. Blender also calls it when the file browser is closed."""
        if timer := getattr(self, "_timer", None):
            context.window_manager.event_timer_remove(timer)
            context.workspace.status_text_set(None)
            self._timer = None

    def _resume(self: Any, context: Any) -> set[Any]:
        try:
            with self._pauses.allowed():
                return run_reported(self, self._work)
        except Paused as paused:
            context.workspace.status_text_set(f"{paused}. Esc cancels the export")
            return {"RUNNING_MODAL"}
