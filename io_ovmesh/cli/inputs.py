"""Expands the files, folders and wildcards of a command line."""

import glob
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..files.collision_files import is_of_kind
from ..files.folders import is_hidden
from ..files.names import fold
from ..files.zip_paths import is_folder, locate, through_zips, zip_around
from ..model.errors import OvmeshError, about_file


class Input(NamedTuple):
    path: Path
    relative: Path
    """Its place below the folder that was named, or just its name."""


def wildcard_matches(word: str) -> list[str]:
    """Returns what a path with `*` or `?` stands for, since Windows' shells leave that to each program."""
    if {"*", "?"}.isdisjoint(os.path.splitdrive(word)[1]) or os.path.lexists(word):
        return []
    matches = sorted(glob.glob(word.replace("[", "[[]")))  # noqa: PTH207 - Path's takes no absolute pattern.
    if not matches and sys.platform == "win32":  # Elsewhere, a file may have such a name.
        raise OvmeshError("no file matches", Path(word))
    return matches


def _list_folder(top: Path, suffixes: Collection[str], excluded: Path | None) -> Iterator[Input]:
    refusals: list[OSError] = []
    for folder, subfolders, names in os.walk(top, onerror=refusals.append):
        subfolders[:] = sorted(n for n in subfolders if not n.startswith(".") and Path(folder, n).resolve() != excluded)
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from (Input(path, path.relative_to(top)) for path in paths if is_of_kind(path, suffixes))
    # A folder that cannot be listed fails as an input of its own, and stops nothing else.
    yield from (Input(Path(error.filename), Path(Path(error.filename).name)) for error in refusals)


def _list_zip(top: Path, suffixes: Collection[str]) -> Iterator[Input]:
    with about_file(top):
        archive, prefix = locate(top / "_") or (None, "")
    assert archive is not None
    depth = prefix.count("/")
    for name in (name for name in archive.names() if fold(name).startswith(fold(prefix[:-1]))):
        relative = Path(*name.split("/")[depth:])
        if is_of_kind(top / relative, suffixes) and not any(map(is_hidden, relative.parts)):
            yield Input(through_zips(top / relative), relative)


def _list_inputs(path: Path, suffixes: Collection[str], excluded: Path | None) -> Iterable[Input]:
    if not is_folder(path):
        return [Input(through_zips(path), Path(path.name))]
    if zip_around(path / "_"):
        return _list_zip(path, suffixes)
    return _list_folder(path, suffixes, excluded and excluded.resolve())


def expand_inputs(paths: Iterable[Path], suffixes: Collection[str], excluded: Path | None = None) -> list[Input]:
    """Lists each file once: those named, and in folders and zips those with one of the suffixes, hidden ones aside."""
    found: dict[Path, Input] = {}
    for path in paths:
        for item in _list_inputs(path, suffixes, excluded):
            found.setdefault(item.path.absolute(), item)
    return list(found.values())


def is_one_file(paths: list[Path]) -> bool:
    return len(paths) == 1 and not is_folder(paths[0])


def require_inputs(paths: list[Path], suffixes: Collection[str], excluded: Path | None = None) -> list[Input]:
    if inputs := expand_inputs(paths, suffixes, excluded):
        return inputs
    raise OvmeshError(f"there are no {', '.join(suffixes)} files here", paths[0])
