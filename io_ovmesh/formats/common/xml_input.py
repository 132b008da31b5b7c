"""Reads XML with lxml, a block at a time and with nothing loaded from outside, and the values in it."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from operator import indexOf
from typing import Any, BinaryIO

import numpy as np
from lxml import etree

from ...model.errors import OvmeshError
from ...model.vertices import Array
from .names import ENCODING_ADVICE

Node = etree._Element

BLOCK_SIZE = 1 << 16  # What is made of one block then stays in the processor's cache.
LAST_LINE_IN_TREE = 65_535
SHORTEST_ELEMENT = len("<a>")
SAFE: dict[str, Any] = {"load_dtd": False, "no_network": True, "remove_blank_text": True, "collect_ids": False}
STATES_ITS_ENCODING = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|<\x00|\x00<|<\?xml[^>]*encoding")
WINDOWS_NOT_A_NUMBER = re.compile(r"\s*-?(1\.#(IND|QNAN|SNAN)\d*|nan\(\w+\))\s*", re.IGNORECASE)
TRUE_WORDS = ("true", "yes", "on", "1")


def _blocks(file: BinaryIO, encoding: str) -> Iterator[bytes] | Iterator[str]:
    file.seek(0)
    start = file.read(200)
    stated = STATES_ITS_ENCODING.match(start.lstrip())
    # Ogre takes blank lines before the declaration; XML does not.
    file.seek(len(start) - len(start.lstrip()) if start.lstrip().startswith(b"<?xml") else 0)
    blocks = iter(lambda: file.read(BLOCK_SIZE), b"")
    # Ogre's converter copies the bytes of names into XML without saying what they are.
    return blocks if stated or codecs.lookup(encoding).name == "utf-8" else codecs.iterdecode(blocks, encoding)


@contextmanager
def syntax_errors(encoding: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        message = re.sub(r", line \d+, column \d+$", "", error.msg or "").strip()
        advice = f"; if its names are not UTF-8, {ENCODING_ADVICE}" if re.search("encoding|UTF-8", message) else ""
        raise OvmeshError(f"not well-formed XML: {message}{advice}", place=f"line {error.lineno}") from error
    except UnicodeError as error:
        raise OvmeshError(f"the file is not {encoding} text; {ENCODING_ADVICE}") from error


def _elements(file: BinaryIO, encoding: str, huge: bool = False) -> Iterator[Node]:
    """Yields each element as it starts, also before a syntax error, so that an entity bomb is named as such."""
    parser = etree.XMLPullParser(
        ("start",), resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=huge, **SAFE
    )
    with syntax_errors(encoding):
        for block in chain(_blocks(file, encoding), [None]):
            try:
                if block is None:
                    parser.close()
                else:
                    parser.feed(block)
            except etree.XMLSyntaxError:
                yield from (node for _, node in parser.read_events())
                raise
            yield from (node for _, node in parser.read_events())


def root_of(file: BinaryIO, roots: tuple[str, ...], encoding: str) -> Node:
    """Returns the root element, which must be one of `roots`, from the file's first blocks."""
    return _checked_root(next(_elements(file, encoding)), roots)


def parse_xml(file: BinaryIO, roots: tuple[str, ...], encoding: str = "utf-8", huge: bool = False) -> Node:
    """Returns the whole tree, whose root must be one of `roots`. `huge` allows a text of more than 10 MB."""
    if huge:
        root_of(file, roots, encoding)  # Entities are refused while lxml's limits still hold.
    elements = _elements(file, encoding, huge)
    root = _checked_root(next(elements), roots)
    deque(elements, maxlen=0)
    return root


def parser_for(target: Any) -> Any:
    """Makes a parser that loads entities: only for XML with no DOCTYPE, or that `root_of` has vouched for."""
    # With entities unresolved, a target would be handed `&#38;` for `&amp;`.
    return etree.XMLParser(target=target, resolve_entities=True, **SAFE)


def stream_xml(file: BinaryIO, encoding: str, target: Any) -> Iterator[None]:
    """Feeds an lxml parser target, pausing after each block."""
    parser = parser_for(target)
    with syntax_errors(encoding):
        for block in _blocks(file, encoding):
            parser.feed(block)
            yield
        parser.close()
    yield


class _ElementCounter:
    """An lxml parser target."""

    count = 0

    def start(self, _tag: str, _attributes: Any) -> None:
        self.count += 1

    def close(self) -> None:
        """Does nothing; lxml requires it."""


def _line_of_element(file: BinaryIO, encoding: str, ordinal: int) -> int:
    """Finds the line of the element that starts after `ordinal` others."""
    counter, line = _ElementCounter(), 1
    parser = parser_for(counter)
    block: Any
    for block in _blocks(file, encoding):
        newline = "\n" if isinstance(block, str) else b"\n"
        is_near = counter.count + len(block) // SHORTEST_ELEMENT + 1 > ordinal
        for part in block.splitlines(keepends=True) if is_near else [block]:
            parser.feed(part)
            if counter.count > ordinal:
                return line
            line += part.count(newline)
    return line


def _ordinal_in_tree(node: Node) -> int:
    return indexOf(node.getroottree().iter("*"), node)


@contextmanager
def naming_lines(file: BinaryIO, encoding: str, ordinal_of: Callable[[Node], int] = _ordinal_in_tree) -> Iterator[None]:
    """Looks up the line of an error in the file: lxml tells a target none, and a tree only the early ones."""
    try:
        yield
    except ElementError as error:
        if not 0 < (error.node.sourceline or 0) < LAST_LINE_IN_TREE:
            error.place = f"line {_line_of_element(file, encoding, ordinal_of(error.node))}"
        raise


def _checked_root(root: Node, roots: tuple[str, ...]) -> Node:
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise OvmeshError("its DOCTYPE declares entities, which are refused because they can read files or fill memory")
    if root.tag not in roots:
        raise fault(root, f"the root element is <{root.tag!s}>, not {' or '.join(f'<{tag}>' for tag in roots)}")
    return root


class ElementError(OvmeshError):
    node: Node


def fault(node: Node, cause: str) -> OvmeshError:
    error = ElementError(cause, place=f"line {node.sourceline}")
    error.node = node
    return error


def read_text(node: Node, name: str) -> str:
    """Reads an attribute that must be there."""
    value = node.get(name)
    if value is None:
        raise fault(node, f"<{node.tag!s}> lacks its {name} attribute")
    return value


def read_bool(node: Node, name: str, default: bool = False) -> bool:
    value = node.get(name)
    return default if value is None else value.strip().lower().startswith(TRUE_WORDS)


def to_number(node: Node, name: str, value: str) -> float:
    """Exporters write numbers as their locale and C library do: with a decimal comma, or as `-1.#IND`."""
    try:
        return float("nan" if WINDOWS_NOT_A_NUMBER.fullmatch(value) else value.replace(",", "."))
    except ValueError:
        raise fault(node, f"{name}={value[:40]!r} of <{node.tag!s}> is not a number") from None


def read_number(node: Node, name: str, default: float | None = None) -> float:
    value = read_text(node, name) if default is None else node.get(name)
    return default or 0.0 if value is None else to_number(node, name, value)


def read_int(node: Node, name: str, default: int | None = None) -> int:
    value = read_number(node, name, default)
    if not (0 <= value < 2**32 and value == int(value)):
        raise fault(node, f"{name}={node.get(name)!r} of <{node.tag!s}> is not a whole number from 0 to {2**32 - 1:,}")
    return int(value)


def to_float32(values: Array) -> Array:
    """Converts to float32; what is too large becomes infinite, as it does in the engine."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def read_float(node: Node, name: str, default: float | None = None) -> float:
    """Reads a number as the engine holds it, in 32 bits."""
    return float(to_float32(np.array(read_number(node, name, default))))
