"""Turns the rows of a long list, as lxml reports them, into numbers."""

from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from ....model.vertices import Array
from ...common.xml_input import Node, fault, read_int, read_number, read_text, to_float32, to_number
from .lists import Columns

MAX_EVENTS_IN_ROW = 300

Attributes = Mapping[str, str]


class Recorder:
    """An lxml parser target. An element's start is its attributes and then its tag; its end is its tag alone."""

    def __init__(self, with_ends: bool = True) -> None:
        self.events: list[Any] = []
        record = self.events.append

        def start(tag: str, attributes: Attributes) -> None:
            record(attributes)
            record(tag)

        self.start = start
        if with_ends:
            self.end = record

    def close(self) -> None:
        """Does nothing; lxml requires it."""


def in_bulk(rows: list[Attributes], columns: Columns) -> Array | None:
    """Reads rows at once; None unless each has the first row's attributes, with plain numbers in them."""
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
        values = np.fromiter(texts, np.float64, len(names) * len(rows))
    except (KeyError, ValueError):
        return None
    table[:, [columns.names.index(name) for name in names]] = values.reshape(len(names), -1).T
    is_plain = columns.kind == "real" or ((values >= 0) & (values < 2**32) & (values == np.floor(values))).all()
    return table if is_plain else None


def one_row(node: Node, columns: Columns) -> list[float]:
    if columns.kind == "colour":
        name = columns.names[0]
        parts = read_text(node, name).split()
        if len(parts) not in (3, 4):
            raise fault(node, f"the colour {node.get(name)!r} is not three or four numbers")
        return [*(to_number(node, name, part.rstrip(",")) for part in parts), 1][:4]
    read, absent = read_int if columns.kind == "index" else read_number, columns.default
    return [read(node, name) if absent is None or name in node.attrib else absent for name in columns.names]


def member_of(tags: Sequence[str], columns: Columns) -> int | None:
    """Returns which element of a row has the columns, if any."""
    members = [0] if columns.child == "." else [n for n, tag in enumerate(tags) if tag == columns.child]
    return members[columns.place] if columns.place < len(members) else None


def packed(table: Array, columns: Columns) -> bytes:
    return (table.astype(np.int64) if columns.kind == "index" else to_float32(table)).tobytes()


def unpacked(data: bytearray, columns: Columns) -> Array:
    return np.frombuffer(data, np.int64 if columns.kind == "index" else np.float32).reshape(-1, columns.width)
