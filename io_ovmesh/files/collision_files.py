"""Collision files in a game's folder: the one beside a mesh, and the caches that Kenshi makes of them."""

import re
from pathlib import Path

from .names import fold
from .resource_finder import ResourceFinder, folder_of
from .suffixes import COLLISION, is_collision_file, stem_of

CACHE_START = b"NXUSTREAM\0"


def find_collision_file(mesh: Path, finder: ResourceFinder) -> Path | None:
    """Finds the collision file beside a mesh, under either of the names that the game's own have."""
    found = (finder.folders.file(folder_of(mesh), stem_of(mesh) + end + COLLISION) for end in ("", "_COL"))
    followed = (finder.follow([path], (COLLISION,), mesh) for path in found if path)
    return next((path for path in followed if path and is_collision_file(path)), None)


def find_caches(path: Path) -> list[Path]:
    """Returns `wall.bin` of `wall.xml`, and `wall_0.85.bin`, which is for a building of that scale."""
    beside = {fold(file.name): file for file in path.parent.iterdir()} if path.parent.is_dir() else {}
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
