"""Progress at the mouse cursor, as Blender's own importers show it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from . import access

Item = TypeVar("Item")


class Progress:
    """Nested loops each divide the share of the step that they run in."""

    def __init__(self) -> None:
        self._start, self._span = 0.0, 100.0

    @contextmanager
    def shown(self) -> Iterator[None]:
        access.window_manager().progress_begin(0, 100)
        try:
            yield
        finally:
            access.window_manager().progress_end()

    def step_through(self, items: Sequence[Item]) -> Iterator[Item]:
        start, span = self._start, self._span
        try:
            for done, item in enumerate(items):
                self._start, self._span = start + span * done / len(items), span / len(items)
                access.window_manager().progress_update(self._start)
                yield item
        finally:
            self._start, self._span = start, span
