"""Puts exact normals, tangents and names into a file of Blender's FBX exporter, with that add-on's own codec.

The exporter would compute tangents again, from rounded normals and triangles in place of quads, and write bitangents
that Overload then reverses.
"""

import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.engine import COLUMNS
from ...model.vertices import BINORMAL, NORMAL, TANGENT, Array

NAME_END = b"\x00\x01"
PATH_FIELDS = (
    *(b"DocumentUrl", b"SrcDocumentUrl", b"Original|FileName", b"Original|ApplicationNativeFile"),
    *(b"FileName", b"Filename", b"RelativeFilename", b"Path", b"RelPath"),
)
ADDERS = {
    "B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64", "F": "float32", "D": "float64",
    "R": "bytes", "S": "string", "i": "int32_array", "l": "int64_array", "f": "float32_array", "d": "float64_array",
    "b": "bool_array", "c": "byte_array",
}  # fmt: skip


def fbx_module(name: str) -> Any:
    """Returns a module of the FBX add-on, which comes with Blender and serves even if it is not enabled."""
    return import_module(f"io_scene_fbx.{name}")


def _element(name: str, kind: str = "", value: object = None, *children: Any) -> Any:
    return fbx_module("parse_fbx").FBXElem(name.encode(), [value] if kind else [], kind.encode(), list(children))


def _layer(name: str, vectors: Array, corners: Array) -> Any:
    return _element(
        f"LayerElement{name}", "I", 0,
        _element("Version", "I", 101),
        _element("Name", "S", b""),
        _element("MappingInformationType", "S", b"ByPolygonVertex"),
        _element("ReferenceInformationType", "S", b"IndexToDirect"),
        _element(f"{name}s", "d", vectors.astype(np.float64).ravel()),
        _element(f"{name}sIndex", "i", corners),
    )  # fmt: skip


def _without_folders(element: Any) -> list[Any]:
    """Returns an element's values, with only the file's name where they hold a path."""
    values = list(element.props)
    if (values[0] if element.id == b"P" else element.id) in PATH_FIELDS:
        values[-1] = re.split(rb"[\\/]", values[-1])[-1]
    return values


def _to_encodable(element: Any, names: Mapping[bytes, bytes]) -> Any:
    copy = fbx_module("encode_bin").FBXElem(element.id)
    for kind, value in zip(element.props_type.decode(), _without_folders(element), strict=True):
        name, end, rest = value.partition(NAME_END) if kind == "S" else (b"", b"", b"")
        getattr(copy, f"add_{ADDERS[kind]}")(names.get(name, name) + end + rest if end else value)
    copy.elems.extend(_to_encodable(inner, names) for inner in element.elems)
    return copy


def patch_fbx(path: Path, vertices: Array, triangles: Array, names: Mapping[str, str]) -> None:
    """Patches a file of one mesh, of these triangles. `names` replaces those that Blender made unique."""
    root, version = fbx_module("parse_fbx").parse(str(path))
    objects = next(element for element in root.elems if element.id == b"Objects")
    geometry = next(element for element in objects.elems if element.id == b"Geometry")
    corners = triangles.astype(np.int32).ravel()
    place = next(n for n, element in enumerate(geometry.elems) if element.id == b"LayerElementNormal")
    geometry.elems[place : place + 1] = [
        _layer("Normal", vertices[:, COLUMNS[NORMAL]], corners),
        # Overload negates whatever bitangent it is given.
        _layer("Binormal", -vertices[:, COLUMNS[BINORMAL]], corners),
        _layer("Tangent", vertices[:, COLUMNS[TANGENT]], corners),
    ]
    next(element for element in geometry.elems if element.id == b"Layer").elems.extend(
        _element("LayerElement", "", None, _element("Type", "S", kind), _element("TypedIndex", "I", 0))
        for kind in (b"LayerElementBinormal", b"LayerElementTangent")
    )
    encoded = {shown.encode(): wanted.encode() for shown, wanted in names.items()}
    fbx_module("encode_bin").write(str(path), _to_encodable(root, encoded), version)


def remove_folders(path: Path) -> None:
    """Rewrites a file without the paths of this machine, which the exporter puts into every one."""
    root, version = fbx_module("parse_fbx").parse(str(path))
    fbx_module("encode_bin").write(str(path), _to_encodable(root, {}), version)
