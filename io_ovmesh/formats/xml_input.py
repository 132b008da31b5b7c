"""Reads XML with lxml, a block at a time and with nothing loaded from outside, and the values in it."""

import codecs
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
from lxml import etree

from ..model.errors import OvmeshError
from ..model.vertices import Array
from .ogre.names import ENCODING_ADVICE

Node = etree._Element

BLOCK_SIZE = 1 << 17
STATES_ITS_ENCODING = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|<\x00|\x00<|<\?xml[^>]*encoding")
WINDOWS_NOT_A_NUMBER = re.compile(r"\s*-?(1\.#(IND|QNAN|SNAN)\d*|nan\(\w+\))\s*", re.IGNORECASE)
TRUE_WORDS = ("true", "yes", "on", "1")


def _blocks(file: BinaryIO, encoding: str) -> Iterator[bytes] | Iterator[str]:
    start = file.read(200)
    stated = STATES_ITS_ENCODING.match(start.lstrip())
    # Ogre takes blank lines before the declaration; XML does not.
    file.seek(len(start) - len(start.lstrip()) if start.lstrip().startswith(b"<?xml") else 0)
    blocks = iter(lambda: file.read(BLOCK_SIZE), b"")
    # Ogre's converter copies the bytes of names into XML without saying what they are.
    return blocks if stated or codecs.lookup(encoding).name == "utf-8" else codecs.iterdecode(blocks, encoding)


def parse_xml(
    file: BinaryIO, roots: tuple[str, ...], encoding: str = "utf-8", after_block: Callable[[Node], None] | None = None
) -> Node:
    """The root element, which must be one of `roots`. `after_block` may empty the tree while it grows."""
    parser = etree.XMLPullParser(
        ("start",), tag=roots, resolve_entities=False, load_dtd=False, no_network=True,
        remove_blank_text=True, remove_comments=True, remove_pis=True, collect_ids=False,
    )  # fmt: skip
    root: Node | None = None

    def notice_root() -> None:
        nonlocal root
        for _, node in parser.read_events():
            if root is None:
                root = _checked_root(node.getroottree().getroot(), roots)

    try:
        for block in _blocks(file, encoding):
            try:
                parser.feed(block)
            finally:
                notice_root()
            if root is not None and after_block:
                after_block(root)
        return _checked_root(parser.close(), roots)
    except etree.XMLSyntaxError as error:
        message = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
        advice = f"; if its names are not UTF-8, {ENCODING_ADVICE}" if re.search("encoding|UTF-8", message) else ""
        raise OvmeshError(f"not well-formed XML: {message}{advice}", place=f"line {error.lineno}") from error
    except UnicodeError as error:
        raise OvmeshError(f"the file is not {encoding} text; {ENCODING_ADVICE}") from error


def _checked_root(root: Node, roots: tuple[str, ...]) -> Node:
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise OvmeshError("its DOCTYPE declares entities, which are refused because they can read files or fill memory")
    if root.tag not in roots:
        raise fault(root, f"the root element is <{root.tag!s}>, not {' or '.join(f'<{tag}>' for tag in roots)}")
    return root


def fault(node: Node, cause: str) -> OvmeshError:
    return OvmeshError(cause, place=f"line {node.sourceline}")


def text(node: Node, name: str) -> str:
    """An attribute that must be there."""
    value = node.get(name)
    if value is None:
        raise fault(node, f"<{node.tag!s}> lacks its {name} attribute")
    return value


def flag(node: Node, name: str, default: bool = False) -> bool:
    value = node.get(name)
    return default if value is None else value.strip().lower().startswith(TRUE_WORDS)


def to_number(node: Node, name: str, value: str) -> float:
    """Exporters write numbers as their locale and C library do: with a decimal comma, or as `-1.#IND`."""
    try:
        return float("nan" if WINDOWS_NOT_A_NUMBER.fullmatch(value) else value.replace(",", "."))
    except ValueError:
        raise fault(node, f"{name}={value[:40]!r} of <{node.tag!s}> is not a number") from None


def number(node: Node, name: str, default: float | None = None) -> float:
    value = text(node, name) if default is None else node.get(name)
    return default or 0.0 if value is None else to_number(node, name, value)


def whole(node: Node, name: str, default: int | None = None) -> int:
    value = number(node, name, default)
    if not (0 <= value < 2**32 and value == int(value)):
        raise fault(node, f"{name}={node.get(name)!r} of <{node.tag!s}> is not a whole number from 0 to {2**32 - 1:,}")
    return int(value)


def single(values: Array) -> Array:
    """As float32; what is too large becomes infinite, as it does in the engine."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def real(node: Node, name: str, default: float | None = None) -> float:
    """A number as the engine holds it, in 32 bits."""
    return float(single(np.array(number(node, name, default))))
