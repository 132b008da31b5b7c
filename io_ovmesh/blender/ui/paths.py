"""Paths as Blender gives them."""

import os
from pathlib import Path
from typing import Any

import bpy

from ...model.errors import OvmeshError


def file_name_in(text: str) -> Path:
    """Returns the last part alone. To `Path` on Windows, `//out/a.mesh` is a network share, and has none."""
    return Path(Path(text.removeprefix("//")).name)


def absolute(text: str) -> Path:
    """Resolves `//`, which starts from the `.blend` file."""
    if not file_name_in(text).name:
        raise OvmeshError("no file is named")
    return Path(os.path.normpath(Path(_from_blend_file(text)).absolute()))


def _from_blend_file(text: str) -> str:
    if text.startswith("//") and not bpy.data.filepath:
        raise OvmeshError(f"{text} starts from the .blend file, which is not saved yet; save it, or give a full path")
    return bpy.path.abspath(text)


def chosen_files(operator: Any) -> list[Path]:
    """Returns the files of an operator with `filepath`, `directory` and `files`."""
    if not (names := [file.name for file in operator.files if file.name]):
        return [absolute(operator.filepath)]
    folder = _from_blend_file(operator.directory) or os.path.dirname(_from_blend_file(operator.filepath))  # noqa: PTH120
    return [absolute(str(Path(folder, name))) for name in names]


def describe_files(paths: list[Path]) -> str:
    """Returns `a.mesh`, or `a.mesh and 2 more files`."""
    more = len(paths) - 1
    return paths[0].name + (f" and {more} more file{'s' if more > 1 else ''}" if more else "")
