"""Remembers the results of exports until another `.blend` is opened, each with all that went into it."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from ....model.report import Report

Result = TypeVar("Result")
MAX_BYTES = 512 << 20


@dataclass
class _Entry:
    inputs: object
    result: Any
    report: Report
    size: int
    export: int


class ResultCache:
    """Holds the last result for each subject. When it is full, what earlier exports used longest ago goes first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._size = self._export = 0
        self._asked: Counter[Hashable] = Counter()

    def start_export(self) -> None:
        self._export += 1
        self._asked.clear()

    def get(
        self,
        subject: Hashable,
        inputs: object,
        make: Callable[[], Result],
        size_of: Callable[[Result], int],
        report: Report,
    ) -> Result:
        """Returns what `make` gave for equal inputs, and repeats what it told the report."""
        self._asked[subject] += 1
        place = subject, self._asked[subject]
        if entry := self._entries.pop(place, None):
            self._size -= entry.size
        if entry is None or entry.inputs != inputs:
            entry = None  # Frees the old result before the new one is made.
            with report.recording() as notices:
                result = make()
            entry = _Entry(inputs, result, notices, size_of(result), self._export)
        else:
            report.extend(entry.report)
        entry.export = self._export
        self._keep(place, entry)
        return entry.result

    def holds(self, subject: Hashable, inputs: object) -> bool:
        """Tells whether the next `get` of a subject will make nothing."""
        entry = self._entries.get((subject, self._asked[subject] + 1))
        return entry is not None and entry.inputs == inputs

    def _keep(self, place: Hashable, entry: _Entry) -> None:
        while self._size + entry.size > MAX_BYTES:
            # Dropping this export's own would leave the next one nothing, as it asks in the same order.
            if not self._entries or next(iter(self._entries.values())).export == self._export:
                return
            self._size -= self._entries.popitem(last=False)[1].size
        self._entries[place] = entry
        self._size += entry.size

    def clear(self) -> None:
        self._entries.clear()
        self._size = 0


RESULTS = ResultCache()
