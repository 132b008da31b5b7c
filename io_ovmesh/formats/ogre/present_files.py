"""Leaves a mesh file as it is where an export would write the same in other bytes."""

from collections.abc import Callable
from pathlib import Path

from .output_folder import OutputFolder

HEADER_BYTES = 2
"""They tell the byte order."""


def keep_present(folder: OutputFolder, name: str, content: bytes, holds_same: Callable[[Path, bytes], bool]) -> bytes:
    """Returns the content of the folder's file of this name if it holds the same in the same layout, else `content`."""
    there = next(folder.candidates(name))[1]
    if there is None or not folder.is_writable(there) or there.stat().st_size != len(content):
        return content
    present = there.read_bytes()
    is_same = present == content or (present[:HEADER_BYTES] == content[:HEADER_BYTES] and holds_same(there, content))
    return present if is_same else content
