"""Reads blocks of whole rows that were cut out of a long list, each as a document of its own."""

import io

from lxml import etree

from ...common.xml_input import parser_for, syntax_errors
from .lists import lists_of
from .rows import MAX_EVENTS_IN_ROW, Recorder, in_bulk, member_of, packed
from .tables import Tables


class BlockReader:
    """Hearing of each element's end takes a sixth of lxml's time, and rows that are all alike can do without."""

    def __init__(self, start_tag: bytes, tag: str, row_tag: str) -> None:
        self._start_tag, self._end_tag, self._row_tag = start_tag, f"</{tag}>".encode(), row_tag
        self._groups = lists_of(self._tables(b"").root)[row_tag]
        self._recorder = Recorder(with_ends=False)
        self._parser = parser_for(self._recorder)

    def rows(self, block: bytes) -> list[bytes] | list[bytearray]:
        """Returns the packed rows of each `Columns` of the list."""
        if alike := self._rows_alike(block):
            return alike
        tables = self._tables(block)
        return tables.packed_rows(tables.root, self._row_tag)

    def _tables(self, block: bytes) -> Tables:
        return Tables(io.BytesIO(self._start_tag + block + self._end_tag), "utf-8")

    def _rows_alike(self, block: bytes) -> list[bytes] | None:
        events = self._recorder.events
        events.clear()
        with syntax_errors("utf-8"):
            etree.fromstring(self._start_tag + block + self._end_tag, self._parser)
        tags = events[3::2]
        if self._row_tag not in tags[1 : MAX_EVENTS_IN_ROW // 3] or tags[0] != self._row_tag:
            return None
        pattern = tags[: tags.index(self._row_tag, 1)]
        count = len(tags) // len(pattern)
        if tags != pattern * count or not self._side_by_side(block, count, has_children=len(pattern) > 1):
            return None
        rows = []
        for columns in self._groups:
            member = member_of(pattern, columns)
            if member is None or (table := in_bulk(events[2 + 2 * member :: 2 * len(pattern)], columns)) is None:
                return None
            rows.append(packed(table, columns))
        return rows

    def _side_by_side(self, block: bytes, count: int, has_children: bool) -> bool:
        """Tells whether each row ends just before the next starts, so that the starts alone tell what is in which."""
        if not has_children:
            return b"</" not in block
        end_tag, start_tag = f"</{self._row_tag}>".encode(), f"<{self._row_tag}>".encode()
        tail = block[block.rfind(end_tag) :]
        may_have_comments = b"!" in block or b"?" in block
        return tail.rstrip() == end_tag and block.count(tail + start_tag) == count - 1 and not may_have_comments
