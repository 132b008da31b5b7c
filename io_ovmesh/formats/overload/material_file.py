"""The content of an `.ovmat` file: a shader with its settings, uniforms and features."""

import string
from dataclasses import dataclass, field
from pathlib import Path

from lxml import etree

from ...files.suffixes import OVERLOAD_IMAGE_SUFFIXES
from ...model.errors import about_file
from ..common.xml_input import Node as Element
from ..common.xml_input import fault
from ..common.xml_trees import as_text, ensure_child, parse_element
from .fields import NO_ASSET, put, read_reference, read_text, read_vector

Uniform = str | tuple[float, ...]
"""Only the shader knows whether a text is a number or a texture."""


@dataclass
class MaterialFile:
    shader: str
    settings: dict[str, str] = field(default_factory=dict)
    uniforms: dict[str, Uniform] = field(default_factory=dict)
    features: set[str] = field(default_factory=set)

    def textures(self) -> list[str]:
        return [v for v in self.uniforms.values() if isinstance(v, str) and v.lower().endswith(OVERLOAD_IMAGE_SUFFIXES)]

    def to_bytes(self) -> bytes:
        root = etree.Element("root")
        put(root, shader=self.shader or NO_ASSET)
        put(ensure_child(root, "settings"), **self.settings)
        uniforms = ensure_child(root, "uniforms")
        for name, value in self.uniforms.items():
            put(etree.SubElement(uniforms, "uniform"), name=name, value=value)
        put(root, features=",".join(sorted(self.features)))
        etree.indent(root, "    ")
        return as_text(root).encode() + b"\n"  # With no declaration: Overload takes whatever comes first for the root.


def parse_ovmat(content: bytes) -> MaterialFile:
    root = parse_element(content, "root")
    if root.find("shader") is None:
        raise fault(root, "<root> holds no <shader>, so this is no material")
    return MaterialFile(
        read_reference(root, "shader"),
        {str(setting.tag): read_text(setting, ".").strip() for setting in root.iterfind("settings/*")},
        {read_text(uniform, "name").strip(): _value(uniform) for uniform in root.iterfind("uniforms/uniform")},
        {feature.strip() for feature in read_text(root, "features").split(",")} - {""},
    )


def _value(uniform: Element) -> Uniform:
    if width := len(uniform.findall("value/*")):
        return read_vector(uniform, "value", [0.0] * width)
    return read_text(uniform, "value").strip(string.whitespace)


def read_ovmat(path: Path) -> MaterialFile:
    with about_file(path):
        return parse_ovmat(path.read_bytes())
