"""Writes XML text: quoted names, and rows of numbers in blocks."""

import re
from collections.abc import Collection, Iterator
from typing import BinaryIO, Self, TypeVar

import numpy as np

from ...model.errors import OvmeshError, legible
from ...model.vertices import Array
from .names import ENCODING_ADVICE, UNDECODED

Item = TypeVar("Item")
FLOAT = "%.9g"  # Nine digits bring every float32 back exactly.
ROWS_PER_BLOCK = 4096
ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
)
PLAIN = re.compile(r"[\w ./-]*", re.ASCII)
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _quoted(value: object) -> str:
    if isinstance(value, str) and PLAIN.fullmatch(value):
        return f'"{value}"'
    if isinstance(value, bool):
        return f'"{str(value).lower()}"'
    if isinstance(value, float | np.floating):
        return f'"{FLOAT % value}"'
    words = str(value)
    if UNDECODED.search(words):
        raise OvmeshError(f"XML cannot hold the name '{legible(words)}', which did not decode; {ENCODING_ADVICE}")
    if NOT_IN_XML.search(words):
        raise OvmeshError(f"XML cannot hold the control character in the name {words!r}")
    return f'"{words.translate(ESCAPES)}"'


def row_template(tag: str, names: str | list[str], form: str = FLOAT) -> str:
    """Returns an empty element with a placeholder in each attribute."""
    return f"<{tag} " + " ".join(f'{name}="{form}"' for name in names) + "/>"


class XmlWriter:
    """Indented UTF-8 XML. Attributes whose value is None are left out."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.depth = 0
        self._open: list[str] = []
        self.line('<?xml version="1.0" encoding="UTF-8"?>')

    def line(self, content: str) -> None:
        self.file.write(("\t" * self.depth + content + "\n").encode())

    def _opening(self, tag: str, attributes: dict[str, object]) -> str:
        text = f"<{tag}"
        for name, value in attributes.items():
            if value is not None:
                text += f" {name}={_quoted(value)}"
        return text

    def leaf(self, tag: str, /, **attributes: object) -> None:
        self.line(self._opening(tag, attributes) + "/>")

    def element(self, tag: str, /, **attributes: object) -> Self:
        """Opens an element for a `with` block."""
        self.line(self._opening(tag, attributes) + ">")
        self._open.append(tag)
        return self

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        self.line(f"</{self._open.pop()}>")

    def each_in(self, tag: str, items: Collection[Item]) -> Iterator[Item]:
        """Yields the items while an element is open. With no items there is no element."""
        if items:
            with self.element(tag):
                yield from items

    def rows(self, template: str, *tables: Array) -> None:
        """Writes a line for each row of the tables, whose columns fill the template's placeholders."""
        line = ("\t" * self.depth + template + "\n").encode()
        for start in range(0, len(tables[0]), ROWS_PER_BLOCK):
            with np.errstate(invalid="ignore"):
                block = np.column_stack([table[start : start + ROWS_PER_BLOCK] for table in tables])
            self.file.write(line * len(block) % tuple(block.ravel().tolist()))
