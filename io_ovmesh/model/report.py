"""Warnings as data, so that a million bad faces make one line."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .errors import legible

SUBJECTS_PER_LINE = 8


class Notice(NamedTuple):
    """`kind` is a fixed sentence, `subject` names what it happened to, `count` says how often."""

    kind: str
    subject: str
    count: int  # type: ignore[assignment]


class Report:
    """What a run changed or could not keep. What left the result as it is, is kept apart as information."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self.backed_up: list[Path] = []
        """The files that were replaced, and can be restored."""
        self._information: Counter[tuple[str, str]] = Counter()

    def warn(self, kind: str, subject: str = "", count: int = 1) -> None:
        """Records a notice, unless `count` is zero."""
        if count:
            self._counts[kind, legible(subject)] += int(count)

    def inform(self, kind: str, subject: str = "", count: int = 1) -> None:
        """Records what is worth knowing but did not change the result, unless `count` is zero."""
        if count:
            self._information[kind, legible(subject)] += int(count)

    def extend(self, other: "Report") -> None:
        if other._counts or other._information:
            self._counts.update(other._counts)
            self._information.update(other._information)

    @contextmanager
    def recording(self) -> Iterator["Report"]:
        """Returns a report that gets a copy of the notices of the block."""
        earlier, notices = (self._counts, self._information), Report()
        self._counts, self._information = notices._counts, notices._information
        try:
            yield notices
        finally:
            self._counts, self._information = earlier
            self.extend(notices)

    def __iter__(self) -> Iterator[Notice]:
        return (Notice(kind, subject, count) for (kind, subject), count in self._counts.items())

    def __len__(self) -> int:
        return len(self._counts)

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *self.information()]) or "Report(nothing to report)"

    def lines(self, most_subjects: int | None = SUBJECTS_PER_LINE) -> list[str]:
        """Returns one line for each kind of warning."""
        return _join_subjects(self._counts, most_subjects)

    def information(self) -> list[str]:
        """Returns one line for each kind of information."""
        return _join_subjects(self._information, SUBJECTS_PER_LINE)


def _join_subjects(counts: Counter[tuple[str, str]], most: int | None) -> list[str]:
    by_kind: dict[str, list[str]] = {}
    for (kind, subject), count in counts.items():
        by_kind.setdefault(kind, []).append(f"{subject} ({count:,})".strip() if count > 1 else subject)
    return [f"{kind}: {list_some(own, most)}" if any(own[:most]) else kind for kind, own in by_kind.items()]


def list_some(items: Sequence[object], most: int | None = SUBJECTS_PER_LINE) -> str:
    """Lists the first items, as in `a, b and 3 more`."""
    shown = items[:most]
    rest = f" and {len(items) - len(shown):,} more" if len(items) > len(shown) else ""
    return ", ".join(filter(None, map(str, shown))) + rest


class OvmeshWarning(UserWarning):
    """A line of a report that the caller did not ask for."""


@contextmanager
def reporting(report: Report | None) -> Iterator[Report]:
    """Returns the caller's report; without one, its lines become Python warnings."""
    used = Report() if report is None else report
    yield used
    if report is None:
        for line in used.lines():
            warnings.warn(line, OvmeshWarning, stacklevel=4)
