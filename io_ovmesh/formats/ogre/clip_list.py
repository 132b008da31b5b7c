"""Torchlight's `.ANIMATION` file, which lists a model's clip files and their events. Edits leave other lines alone."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ...files.names import fold
from ...model.budgets import require_within
from ...model.errors import OvmeshError, about_file

FRAMES_PER_SECOND = 30
MAX_BYTES = 1 << 22
MAX_DEPTH = 16
MAX_EVENTS = 500
"""Of one clip."""
MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF8: "utf-8", b"": "utf-8"}
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
TAG = re.compile(r"\[(/?)(\w+)\]")
PROPERTY = re.compile(r"([ \t]*<[\w ]+>[ \t]*(\w+)[ \t]*:)([^\r\n]*)")
NUMBER = re.compile(r"[-+]?([0-9]{1,6}(\.[0-9]*)?|\.[0-9]+)([eE]-[0-9]{1,3})?")


class Event(NamedTuple):
    name: str
    frame: float
    """At `FRAMES_PER_SECOND`."""


@dataclass(eq=False)
class Section:
    """`[NAME]`, lines and sections, and `[/NAME]`. Each line has its own indent and ending."""

    name: str
    opening: str = ""
    items: list[str | Section] = field(default_factory=list)
    closing: str = ""

    def lines(self) -> Iterator[str]:
        yield self.opening
        for item in self.items:
            yield from [item] if isinstance(item, str) else item.lines()
        yield self.closing

    def sections(self, name: str) -> list[Section]:
        return [item for item in self.items if isinstance(item, Section) and item.name == name]

    def get(self, name: str) -> str:
        return next((match[3].strip() for _, match in self._properties(name)), "")

    def set(self, kind: str, name: str, value: str) -> None:
        if found := next(self._properties(name), None):
            place, match = found
            if match[3].strip() != value:
                self.items[place] = match[1] + value + match.string[match.end() :]
        else:
            place = next((n for n, item in enumerate(self.items) if isinstance(item, Section)), len(self.items))
            self.items.insert(place, self._inner_line(f"<{kind}>{name}:{value}"))

    def add(self, name: str) -> Section:
        self.items.append(added := Section(name, self._inner_line(f"[{name}]"), [], self._inner_line(f"[/{name}]")))
        return added

    def _properties(self, name: str) -> Iterator[tuple[int, re.Match[str]]]:
        matches = ((n, PROPERTY.match(item)) for n, item in enumerate(self.items) if isinstance(item, str))
        return ((place, match) for place, match in matches if match and match[2].upper() == name)

    def _inner_line(self, text: str) -> str:
        indent = self.opening[: self.opening.index("[")]
        return f"{indent}\t{text}{self.opening[len(self.opening.rstrip(chr(13) + chr(10))) :]}"


class ClipList:
    """Its entries are the `[ANIMATION]` sections, each with a `FILE` and any number of `[KEY]` events."""

    def __init__(self, content: bytes | None = None) -> None:
        """Parses a file's bytes; without them, the list is empty."""
        content = "\ufeff[ANIMATIONS]\r\n[/ANIMATIONS]\r\n".encode("utf-16-le") if content is None else content
        self._mark = next(mark for mark in MARKS if content.startswith(mark))
        try:
            text = content[len(self._mark) :].decode(MARKS[self._mark])
        except UnicodeDecodeError as error:
            raise OvmeshError("this is not Unicode text; save it as UTF-16 LE with a byte order mark") from error
        self._top = _parse(text)
        if len(roots := self._top.sections("ANIMATIONS")) != 1:
            raise OvmeshError("it must have one [ANIMATIONS] section, in UTF-16 LE with a byte order mark")
        self._root = roots[0]
        for entry in self.entries:
            require_within(MAX_EVENTS, len(entry.sections("KEY")), "events in one clip")

    @property
    def entries(self) -> list[Section]:
        return self._root.sections("ANIMATION")

    def find(self, file: str) -> Section | None:
        return next((entry for entry in self.entries if fold(entry.get("FILE")) == fold(file)), None)

    def add(self, file: str, like: Section | None = None) -> Section:
        """Adds an entry, which is empty or else a copy of another."""
        if like:
            self._root.items.append(entry := deepcopy(like))
        else:
            entry = self._root.add("ANIMATION")
        entry.set("STRING", "FILE", file)
        return entry

    def to_bytes(self) -> bytes:
        return self._mark + "".join(self._top.lines()).encode(MARKS[self._mark])


def read_clip_list(path: Path) -> ClipList:
    with about_file(path):
        require_within(MAX_BYTES, path.stat().st_size, "bytes in a list of clips")
        return ClipList(path.read_bytes())


def _parse(text: str) -> Section:
    open_sections = [Section("")]
    for number, line in enumerate(LINE.findall(text), 1):
        tag, current = TAG.fullmatch(line.strip()), open_sections[-1]
        if tag is None:
            current.items.append(line)
        elif not tag[1]:
            require_within(MAX_DEPTH, len(open_sections), "sections inside each other")
            current.items.append(section := Section(tag[2].upper(), line))
            open_sections.append(section)
        elif tag[2].upper() == current.name:
            open_sections.pop().closing = line
        else:
            still_open = f", and [{current.name}] is still open" if current.name else ""
            raise OvmeshError(f"{tag[0]} closes nothing{still_open}", place=f"line {number}")
    if len(open_sections) > 1:
        raise OvmeshError(f"the file ends before [/{open_sections[-1].name}]")
    return open_sections[0]


def events_of(entry: Section) -> dict[Section, Event]:
    """Returns the event of each `[KEY]` that has a name and a frame."""
    keys = (key for key in entry.sections("KEY") if key.get("NAME") and NUMBER.fullmatch(key.get("FRAME")))
    return {key: Event(key.get("NAME"), float(key.get("FRAME"))) for key in keys}


def pair_events(old: Sequence[Event], new: Sequence[Event], reach: float) -> list[tuple[int, int, bool]]:
    """Returns the places of the events that stand for each other, and whether they are the same.

    Frames are the same within `reach`. Of the others, an event is taken to be moved before it is taken to be renamed.
    """
    ranked = []
    for (first, before), (second, after) in product(enumerate(old), enumerate(new)):
        gap, is_renamed = abs(before.frame - after.frame), before.name != after.name
        if gap <= reach or not is_renamed:
            ranked.append((is_renamed, gap, first, second))
    pairs, olds, news = [], set(), set()
    for is_renamed, gap, first, second in sorted(ranked):
        if first not in olds and second not in news:
            olds.add(first)
            news.add(second)
            pairs.append((first, second, gap <= reach and not is_renamed))
    return pairs


def set_events(
    entry: Section, events: Sequence[Event], reach: float, imported: Sequence[Event], written: Sequence[Event] = ()
) -> list[Event]:
    """Gives an entry these events, and returns those that it has changed, added or removed.

    A `[KEY]` keeps its sound, particles and exact frame wherever it can. One that was neither `imported` nor
    `written` earlier is someone else's work, which stays unless the user has moved that very event.
    """
    require_within(MAX_EVENTS, len(events), "events in one clip")
    sections, old, known = list(events_of(entry)), list(events_of(entry).values()), {*imported, *written}
    untouched = {place for _, place, is_same in pair_events(imported, events, reach) if is_same}
    paired = {
        second: (first, is_same)
        for first, second, is_same in pair_events(old, events, reach)
        if old[first] in known or old[first].name == events[second].name
    }
    changed = []
    for place, event in enumerate(events):
        first, is_same = paired.get(place, (None, False))
        is_theirs = not written if first is None else old[first] not in known
        if is_same or (place in untouched and is_theirs):
            continue
        key = entry.add("KEY") if first is None else sections[first]
        key.set("STRING", "NAME", event.name)
        if first is None or abs(old[first].frame - event.frame) > reach:
            key.set("FLOAT", "FRAME", f"{event.frame:.7g}")
        changed.append(Event(event.name, float(key.get("FRAME"))))
    for first in set(range(len(old))).difference(first for first, _ in paired.values()):
        if old[first] in known:
            entry.items.remove(sections[first])
            changed.append(old[first])
    return changed
