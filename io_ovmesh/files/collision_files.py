"""Collision files in a game's folder: telling them from other XML, the one beside a mesh, and Kenshi's caches."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from .names import fold
from .resource_finder import ResourceFinder, folder_of
from .suffixes import COLLISION, stem_of, suffix_of
from .zip_paths import is_file, through_zips, zip_around

CACHE_START = b"NXUSTREAM\0"


def is_collision_file(path: Path) -> bool:
    """Tells a PhysX collision file from other XML by its root element."""
    if suffix_of(path) != COLLISION or not is_file(path):
        return False
    with suppress(OSError), through_zips(path).open("rb") as file:
        return b"<NXUSTREAM" in file.read(4096).replace(b"\0", b"")
    return False


def is_of_kind(path: Path, suffixes: Collection[str]) -> bool:
    """Tells whether a file has one of some suffixes. Plain `.xml` counts only for a collision file."""
    return (suffix := suffix_of(path)) in suffixes and (suffix != COLLISION or is_collision_file(path))


def find_collision_file(mesh: Path, finder: ResourceFinder) -> Path | None:
    """Finds the collision file beside a mesh, under either of the names that the game's own have."""
    found = (finder.folders.file(folder_of(mesh), stem_of(mesh) + end + COLLISION) for end in ("", "_COL"))
    followed = (finder.follow([path], (COLLISION,), mesh) for path in found if path)
    return next((path for path in followed if path and is_collision_file(path)), None)


def find_caches(path: Path) -> list[Path]:
    """Returns `wall.bin` of `wall.xml`, and `wall_0.85.bin`, which is for a building of that scale."""
    beside = (
        {fold(file.name): file for file in path.parent.iterdir()}
        if path.parent.is_dir() and not zip_around(path)
        else {}
    )
    scale = r"(_\d+(\.\d+)?)?" if fold(path.name) in beside else ""
    pattern = re.compile(re.escape(fold(stem_of(path))) + scale + r"\.bin")
    return [
        file
        for name, file in sorted(beside.items())
        if pattern.fullmatch(name)
        and ((source := name.removesuffix(".bin") + COLLISION) == fold(path.name) or source not in beside)
        and file.is_file()
        and not file.is_symlink()
        and file.read_bytes().startswith(CACHE_START)
    ]
