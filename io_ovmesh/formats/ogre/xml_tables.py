"""Parses mesh XML into a small tree, and arrays for its long lists.

Building and freeing a node for every vertex costs more than parsing it, so lxml only records events here. Rows that
follow one pattern are then cut out of the record by stride.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain, takewhile
from operator import eq, itemgetter
from typing import Any, BinaryIO

import numpy as np
from lxml import etree

from ...model.errors import OvmeshError
from ...model.vertices import Array
from ..xml_input import ElementError, Node, fault, line_of_element, number, single, stream_xml, text, to_number, whole
from .xml_lists import Columns, lists_of

DEEPEST_NESTING = 64
MOST_EVENTS_IN_ROW = 300

Attributes = Mapping[str, str]


class Recorder:
    """An lxml parser target. An element's start is its attributes and then its tag; its end is its tag alone."""

    def __init__(self) -> None:
        self.events: list[Any] = []
        record = self.events.append

        def start(tag: str, attributes: Attributes) -> None:
            record(attributes)
            record(tag)

        self.start, self.end = start, record

    def close(self) -> None:
        """lxml requires it."""


def _in_bulk(rows: list[Attributes], columns: Columns) -> Array | None:
    """None unless every row has the first row's attributes, with plain numbers in them."""
    names = [name for name in columns.names if columns.default is None or name in rows[0]]
    if len(names) < len(columns.names) and any(name in row for name in {*columns.names} - {*names} for row in rows):
        return None
    table = np.full((len(rows), columns.width), columns.default or 0, np.float64)
    if not names:
        return table
    texts = chain.from_iterable(map(itemgetter(name), rows) for name in names)
    try:
        if columns.kind == "colour":
            return np.array(list(map(str.split, texts)), np.float64).reshape(table.shape)
        values = np.fromiter(map(float, texts), np.float64, len(names) * len(rows))
    except (KeyError, ValueError):
        return None
    table[:, [columns.names.index(name) for name in names]] = values.reshape(len(names), -1).T
    is_plain = columns.kind == "real" or ((values >= 0) & (values < 2**32) & (values == np.floor(values))).all()
    return table if is_plain else None


def _one_row(node: Node, columns: Columns) -> list[float]:
    if columns.kind == "colour":
        name = columns.names[0]
        parts = text(node, name).split()
        if len(parts) not in (3, 4):
            raise fault(node, f"the colour {node.get(name)!r} is not three or four numbers")
        return [*(to_number(node, name, part.rstrip(",")) for part in parts), 1][:4]
    read, absent = whole if columns.kind == "index" else number, columns.default
    return [read(node, name) if absent is None or name in node.attrib else absent for name in columns.names]


class Tables:
    """`root` is the document without the rows of its lists, which `take` gives."""

    def __init__(self, file: BinaryIO, encoding: str) -> None:
        self._file, self._encoding = file, encoding
        self._open: list[Node] = []
        self._lists: dict[Node, dict[str, list[tuple[Columns, bytearray]]]] = {}
        self._ordinals: dict[Node, int] = {}
        self._element_count = 0
        recorder = Recorder()
        with self.naming_lines():
            for _ in stream_xml(file, encoding, recorder):
                del recorder.events[: self._consume(recorder.events)]
        self.root = next(iter(self._ordinals))

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """A target is told no line numbers, so an error's is looked up afterwards."""
        try:
            yield
        except ElementError as error:
            error.place = f"line {line_of_element(self._file, self._encoding, self._ordinals[error.node])}"
            raise

    def take(self, container: Node | None, tag: str) -> list[Array] | None:
        """An array for each `Columns` of a list, or None where it has no rows."""
        groups = [] if container is None else self._lists.get(container, {}).pop(tag, [])
        arrays = [
            np.frombuffer(data, np.int64 if c.kind == "index" else np.float32).reshape(-1, c.width)
            for c, data in groups
        ]
        return arrays if arrays and len(arrays[0]) else None

    def _consume(self, events: list[Any]) -> int:
        """Returns how many events were used; a row that is not complete waits for the next block."""
        place = 0
        while place < len(events):
            if isinstance(events[place], str):
                self._open.pop()
                place += 1
            elif self._open and events[place + 1] in self._lists.get(self._open[-1], ()):
                if not (used := self._take_rows(events, place)):
                    break
                place += used
            else:
                self._open_element(events[place + 1], events[place])
                place += 2
        return place

    def _open_element(self, tag: str, attributes: Attributes) -> None:
        node = self._node(tag, attributes, self._element_count)
        self._element_count += 1
        if self._open:
            self._open[-1].append(node)
        self._open.append(node)
        if len(self._open) > DEEPEST_NESTING:
            raise fault(node, f"elements are nested more than {DEEPEST_NESTING} deep")
        if lists := lists_of(node):
            self._lists[node] = {row: [(columns, bytearray()) for columns in groups] for row, groups in lists}

    def _node(self, tag: str, attributes: Attributes, ordinal: int) -> Node:
        try:
            node = etree.Element(tag, dict(attributes))
        except ValueError as error:  # libxml2 lets a name with a stray colon through.
            raise OvmeshError(f"not well-formed XML: {error}", place=f"element {ordinal + 1:,}") from error
        self._ordinals[node] = ordinal
        return node

    def _row_pattern(self, events: list[Any], start: int) -> tuple[list[int], int] | None:
        """Where the elements of a row start, from its own start, and its length."""
        starts, depth, length = [], 0, 0
        while start + length < len(events):
            if length > MOST_EVENTS_IN_ROW:
                raise fault(self._open[-1], f"a <{events[start + 1]}> in it holds far too many elements")
            if isinstance(events[start + length], str):
                depth, length = depth - 1, length + 1
            else:
                starts.append(length)
                depth, length = depth + 1, length + 2
            if depth == 0:
                return starts, length
        return None

    def _take_rows(self, events: list[Any], start: int) -> int:
        """Takes a row and all like it that follow, and returns how many events they were."""
        if (pattern := self._row_pattern(events, start)) is None:
            return 0
        starts, length = pattern
        count = (len(events) - start) // length
        if events[start + length + 1 : start + length + 2] != events[start + 1 : start + 2]:
            count = 1
        for offset in sorted(set(range(length)) - set(starts)):
            column = events[start + offset : start + count * length : length]
            if column.count(column[0]) < count:
                count = len(list(takewhile(partial(eq, column[0]), column)))
        tags = [events[start + offset + 1] for offset in starts]
        for columns, data in self._lists[self._open[-1]][tags[0]]:
            members = [0] if columns.child == "." else [n for n, tag in enumerate(tags) if tag == columns.child]
            if len(members) <= columns.place:
                row = self._node(tags[0], {}, self._element_count)
                raise fault(row, f"<{tags[0]}> lacks its <{columns.child}>, which its <vertexbuffer> declares")
            member = members[columns.place]
            rows = events[start + starts[member] : start + count * length : length]
            if (table := _in_bulk(rows, columns)) is None:
                table = np.array(
                    [self._slowly(tags[member], row, member + n * len(tags), columns) for n, row in enumerate(rows)]
                )
            data.extend((table.astype(np.int64) if columns.kind == "index" else single(table)).tobytes())
        self._element_count += count * len(tags)
        return count * length

    def _slowly(self, tag: str, attributes: Attributes, later: int, columns: Columns) -> list[float]:
        node = self._node(tag, attributes, self._element_count + later)
        values = _one_row(node, columns)
        del self._ordinals[node]
        return values
