"""Progress at the mouse cursor, as Blender's own importers show it, and pauses in which to cancel."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from . import access

Item = TypeVar("Item")
LEAST_RUN = 1.0
"""Seconds between pauses."""
RUN_PER_REPEAT = 4
"""A run lasts this many times as long as it took to get back to the last pause."""
LARGE_MESH = 150_000
"""The face corners from which a mesh takes long enough to show progress of its own."""


class Paused(Exception):  # noqa: N818
    """Ends a run so that Blender can handle events. Its text says what is being done."""


class Pauses:
    """Divides work that can be started again into runs, each of which gets further than the one before."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._done = self._step = 0
        self._start = self._end = 0.0

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._step, self._start = 0, self._clock()
        token = _PAUSES.set(self)
        try:
            yield
        finally:
            _PAUSES.reset(token)

    def count_step(self, doing: str) -> None:
        now = self._clock()
        if self._step == self._done:
            self._end = now + max(LEAST_RUN, (now - self._start) * RUN_PER_REPEAT)
        elif self._step > self._done and now > self._end:
            self._done = self._step
            raise Paused(doing)
        self._step += 1


_PAUSES: ContextVar[Pauses | None] = ContextVar("pauses", default=None)


class Progress:
    """Nested loops each divide the share of the step that they run in."""

    def __init__(self) -> None:
        self._start, self._span = 0.0, 100.0
        self._percent = -1

    @contextmanager
    def shown(self) -> Iterator[None]:
        access.window_manager().progress_begin(0, 100)
        token = _SHOWN.set(self)
        try:
            yield
        finally:
            _SHOWN.reset(token)
            access.window_manager().progress_end()

    def offer_pause(self, doing: str) -> None:
        """Raises `Paused` if `Pauses.allowed`. Call it before a slow step whose result is cached."""
        if pauses := _PAUSES.get():
            pauses.count_step(doing)

    def step_through(self, items: Sequence[Item]) -> Iterator[Item]:
        start, span = self._start, self._span
        try:
            for done, item in enumerate(items):
                self._start, self._span = start + span * done / len(items), span / len(items)
                self._show()
                yield item
        finally:
            self._start, self._span = start, span

    def advance(self, share: float) -> None:
        """Counts a share of what is left of the present step as done."""
        self._start, self._span = self._start + self._span * share, self._span * (1 - share)
        self._show()

    @contextmanager
    def part(self, share: float) -> Iterator[None]:
        """Gives the block a share of what is left of the present step."""
        start, span = self._start, self._span
        self._span *= share
        try:
            yield
        finally:
            self._start, self._span = start, span
        self.advance(share)

    def _show(self) -> None:
        if int(self._start) != self._percent:
            self._percent = int(self._start)
            access.window_manager().progress_update(self._percent)


_SHOWN: ContextVar[Progress | None] = ContextVar("progress", default=None)


def advance_if_large(corners: int, share: float) -> None:
    """Advances the progress that is shown, if any, after a stage of the work on a large mesh."""
    if corners >= LARGE_MESH and (progress := _SHOWN.get()):
        progress.advance(share)


def part_if_large(corners: int, share: float) -> AbstractContextManager[None]:
    """Gives the work on a large mesh a part of the progress that is shown, if any."""
    progress = _SHOWN.get()
    return progress.part(share) if progress and corners >= LARGE_MESH else nullcontext()
