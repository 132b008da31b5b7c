"""XML that is kept as text, so that what the model has no place for can be edited and written back."""

import io

from lxml import etree

from .xml_input import Node as Element
from .xml_input import parse_xml


def parse_element(content: str | bytes, root: str, huge: bool = False) -> Element:
    """Parses kept text, and refuses what was broken in a `.blend`."""
    return parse_xml(io.BytesIO(content.encode() if isinstance(content, str) else content), (root,), huge=huge)


def as_text(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def encode_document(root: Element, indent: str) -> bytes:
    etree.indent(root, indent)
    return etree.tostring(root, encoding="UTF-8", doctype='<?xml version="1.0" encoding="UTF-8"?>') + b"\n"


def ensure_child(parent: Element, tag: str, /, **attributes: str) -> Element:
    """Returns the child of this tag, which is made with these attributes if it is missing."""
    found = parent.find(tag)
    return etree.SubElement(parent, tag, attributes) if found is None else found
