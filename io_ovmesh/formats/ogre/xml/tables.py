"""Parses mesh XML into a small tree, and arrays for its long lists.

Building and freeing a node for every vertex costs more than parsing it, so lxml only records events here. Rows that
follow one pattern are then cut out of the record by stride.
"""

from contextlib import AbstractContextManager
from functools import partial
from itertools import takewhile
from operator import eq
from typing import Any, BinaryIO

import numpy as np
from lxml import etree

from ....model.errors import OvmeshError
from ....model.vertices import Array
from ...common.xml_input import Node, fault, naming_lines, stream_xml
from .lists import Columns, lists_of
from .rows import MAX_EVENTS_IN_ROW, Attributes, Recorder, in_bulk, member_of, one_row, packed, unpacked

DEEPEST_NESTING = 64


class Tables:
    """`root` is the document without the rows of its lists, which `take` gives."""

    def __init__(self, file: BinaryIO, encoding: str) -> None:
        self._file, self._encoding = file, encoding
        self._open: list[Node] = []
        self._lists: dict[Node, dict[str, tuple[list[Columns], list[bytearray]]]] = {}
        self._ordinals: dict[Node, int] = {}
        self._element_count = 0
        recorder = Recorder()
        with self.naming_lines():
            for _ in stream_xml(file, encoding, recorder):
                del recorder.events[: self._consume(recorder.events)]
        self.root = next(iter(self._ordinals))

    def naming_lines(self) -> AbstractContextManager[None]:
        return naming_lines(self._file, self._encoding, self._ordinals.__getitem__)

    def take(self, container: Node | None, tag: str) -> list[Array] | None:
        """Returns an array for each `Columns` of a list, or None where it has no rows."""
        lists = {} if container is None else self._lists.get(container, {})
        groups, rows = lists.pop(tag, ([], []))
        arrays = list(map(unpacked, rows, groups))
        return arrays if arrays and len(arrays[0]) else None

    def packed_rows(self, container: Node, tag: str) -> list[bytearray]:
        """Returns the rows of a list for each of its `Columns`, in a list that may be changed."""
        return self._lists[container][tag][1]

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
            self._lists[node] = {row: (groups, [bytearray() for _ in groups]) for row, groups in lists.items()}

    def _node(self, tag: str, attributes: Attributes, ordinal: int) -> Node:
        try:
            node = etree.Element(tag, dict(attributes))
        except ValueError as error:  # libxml2 lets a name with a stray colon through.
            raise OvmeshError(f"not well-formed XML: {error}", place=f"element {ordinal + 1:,}") from error
        self._ordinals[node] = ordinal
        return node

    def _row_pattern(self, events: list[Any], start: int) -> tuple[list[int], int] | None:
        """Returns where the elements of a row start, from its own start, and its length."""
        starts, depth, length = [], 0, 0
        while start + length < len(events):
            if length > MAX_EVENTS_IN_ROW:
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
        for columns, data in zip(*self._lists[self._open[-1]][tags[0]], strict=True):
            if (member := member_of(tags, columns)) is None:
                row = self._node(tags[0], {}, self._element_count)
                raise fault(row, f"<{tags[0]}> lacks its <{columns.child}>, which its <vertexbuffer> declares")
            rows = events[start + starts[member] : start + count * length : length]
            if (table := in_bulk(rows, columns)) is None:
                read = [self._slowly(tags[member], row, member + n * len(tags), columns) for n, row in enumerate(rows)]
                table = np.array(read)
            data.extend(packed(table, columns))
        self._element_count += count * len(tags)
        return count * length

    def _slowly(self, tag: str, attributes: Attributes, later: int, columns: Columns) -> list[float]:
        node = self._node(tag, attributes, self._element_count + later)
        values = one_row(node, columns)
        del self._ordinals[node]
        return values
