"""Paths as Blender gives them."""

import os
from pathlib import Path
from typing import Any

import bpy

from ...model.errors import OvmeshError


def absolute(text: str) -> Path:
    """Resolves `//`, which starts from the `.blend` file."""
    if not Path(text).name:
        raise OvmeshError("no file is named")
    if text.startswith("//") and not bpy.data.filepath:
        raise OvmeshError(f"{text} starts from the .blend file, which is not saved yet; save it, or give a full path")
    return Path(os.path.normpath(Path(bpy.path.abspath(text)).absolute()))


def chosen_files(operator: Any) -> list[Path]:
    """Of an operator with `filepath`, `directory` and `files`."""
    folder = operator.directory or os.path.dirname(operator.filepath)  # noqa: PTH120 - Path would fold `//`.
    names = [os.path.join(folder, file.name) for file in operator.files if file.name]  # noqa: PTH118
    return [absolute(name) for name in names or [operator.filepath]]


def describe_files(paths: list[Path]) -> str:
    """`a.mesh`, or `a.mesh and 2 more files`."""
    more = len(paths) - 1
    return paths[0].name + (f" and {more} more file{'s' if more > 1 else ''}" if more else "")
