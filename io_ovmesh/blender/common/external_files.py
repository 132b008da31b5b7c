"""Holds what Blender's own importers load to the same rule as our references: only within the game's folders."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

import bpy

from ...files.resource_finder import ResourceFinder
from ...files.suffixes import IMAGE_SUFFIXES, suffix_of
from ...model.errors import OvmeshError
from .images import NOT_FOUND, path_of

MATERIAL_LIBRARY = re.compile(r"^[ \t]*mtllib[ \t]+(.+?)[ \t]*$", re.MULTILINE)


def follow_side_files(path: Path, finder: ResourceFinder, beside: Path) -> list[Path]:
    """Returns the buffers of a glTF file or the material libraries of an OBJ, and refuses one that lies outside."""
    if suffix_of(path) == ".obj":
        names, suffix = MATERIAL_LIBRARY.findall(path.read_text(errors="replace")), ".mtl"
    elif suffix_of(path) in (".gltf", ".glb"):
        names, suffix = _buffer_names(path), ".bin"
    else:
        return []
    files = [path.parent / name for name in names if os.path.isfile(path.parent / name)]  # noqa: PTH113
    for file in files:
        if finder.follow([file], (suffix,), beside) is None:
            raise OvmeshError(
                f"it reads {file}, which is no {suffix} file of its own folders; "
                "to allow that, add the folder to Search Folders"
            )
    return files


def _buffer_names(path: Path) -> list[str]:
    with path.open("rb") as file:
        start = file.read(20)
        text = file.read(int.from_bytes(start[12:16], "little")) if start.startswith(b"glTF") else start + file.read()
    try:
        uris = [buffer.get("uri", "data:") for buffer in json.loads(text).get("buffers", ())]
        return [unquote(uri).replace("\\", "/") for uri in uris if not uri.startswith("data:")]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return []  # Blender's importer will say what is wrong.


def follow_images(images: Iterable[bpy.types.Image], named_by: Path, finder: ResourceFinder) -> None:
    """Leaves only its name to each image that is missing, or that a file may not refer to."""
    for image in images:
        if image.filepath_raw and not image.packed_file:
            path = path_of(image)
            if not (os.path.isfile(path) and finder.follow([path], IMAGE_SUFFIXES, named_by)):  # noqa: PTH113
                image.filepath = NOT_FOUND + path.name
