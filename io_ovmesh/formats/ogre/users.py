"""Finds the meshes and skeletons of a game that name a material or a file, and parses only those that may."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...files.resource_finder import ResourceFinder, Suffixes
from ...model.errors import OvmeshError
from ...model.links import Links, links_of
from .codec import read_ogre_file


def may_name(path: Path, names: Iterable[str]) -> bool:
    """Tells whether a file holds the part of a name that is spelled alike in every encoding, letter case and format."""
    with suppress(OSError):
        content = path.read_bytes().lower()
        parts = (re.split(rb"[?&<>\"']", name.encode("ascii", "replace").lower()) for name in names)
        return any(max(some, key=len) in content for some in parts)
    return False


class Users:
    """For the game that loads the file `beside`."""

    def __init__(self, finder: ResourceFinder, beside: Path, encoding: str) -> None:
        self._finder, self._beside, self._encoding = finder, beside, encoding
        self.links_of = cache(self._read_links)

    def find(self, suffixes: Suffixes, names: list[str], uses: Callable[[Links], bool]) -> Iterator[Path]:
        """Yields the files whose links pass a test, and the unreadable ones that hold one of the names."""
        for path in self._finder.with_suffix(suffixes, self._beside):
            if may_name(path, names) and ((links := self.links_of(path)) is None or uses(links)):
                yield path

    def _read_links(self, path: Path) -> Links | None:
        with suppress(OvmeshError):
            return links_of(read_ogre_file(path, self._encoding))
        return None
