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

FILE_SUFFIX = re.compile(rb"\.(?:mesh|skeleton)")
LONGEST_LINK = 256


def _read_folded(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes().lower()
    return b""


def _plain_part(name: str) -> bytes:
    """Returns the longest part of a name that is spelled alike in every encoding, letter case and format."""
    return max(re.split(rb"[?&<>\"']", name.encode("ascii", "replace").lower()), key=len)


def may_name(path: Path, names: Iterable[str]) -> bool:
    content = _read_folded(path)
    return any(_plain_part(name) in content for name in names)


def _read_file_names(path: Path) -> bytes:
    """Returns the stretches of a file that end in the suffix of a mesh or skeleton."""
    content = _read_folded(path)
    return b"\n".join(content[max(end.end() - LONGEST_LINK, 0) : end.end()] for end in FILE_SUFFIX.finditer(content))


class Users:
    """For the game that loads the file `beside`."""

    def __init__(self, finder: ResourceFinder, beside: Path, encoding: str) -> None:
        self._files = cache(lambda suffixes: list(finder.with_suffix(suffixes, beside)))
        self._file_names = cache(lambda suffixes: list(map(_read_file_names, self._files(suffixes))))
        self._encoding, self.links_of = encoding, cache(self._read_links)

    def find(self, suffixes: Suffixes, names: list[str], uses: Callable[[Links], bool]) -> Iterator[Path]:
        """Yields the files whose links pass a test, and the unreadable ones that hold one of the names."""
        if len(names) == 1 and names[0].lower().endswith((".mesh", ".skeleton")):
            # An export asks this for each of its skeletons, so the game's files are read only once.
            part, files = _plain_part(names[0]), zip(self._files(suffixes), self._file_names(suffixes), strict=True)
            likely = (path for path, file_names in files if part in file_names)
        else:
            likely = (path for path in self._files(suffixes) if may_name(path, names))
        return (path for path in likely if (links := self.links_of(path)) is None or uses(links))

    def _read_links(self, path: Path) -> Links | None:
        with suppress(OvmeshError):
            return links_of(read_ogre_file(path, self._encoding))
        return None
