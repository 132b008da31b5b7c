"""Expands the files, folders and wildcards of a command line."""

import glob
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..files.suffixes import suffix_of
from ..model.errors import OvmeshError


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
        yield from (Input(path, path.relative_to(top)) for path in paths if suffix_of(path) in suffixes)
    # A folder that cannot be listed fails as an input of its own, and stops nothing else.
    yield from (Input(Path(error.filename), Path(Path(error.filename).name)) for error in refusals)


def expand_inputs(paths: Iterable[Path], suffixes: Collection[str], excluded: Path | None = None) -> list[Input]:
    """Lists each file once: those named, and in folders those with one of the suffixes, hidden ones aside."""
    found: dict[Path, Input] = {}
    for path in paths:
        for item in (
            _list_folder(path, suffixes, excluded and excluded.resolve())
            if path.is_dir()
            else [Input(path, Path(path.name))]
        ):
            found.setdefault(item.path.absolute(), item)
    return list(found.values())


def is_one_file(paths: list[Path]) -> bool:
    return len(paths) == 1 and not paths[0].is_dir()


def require_inputs(paths: list[Path], suffixes: Collection[str], excluded: Path | None = None) -> list[Input]:
    if inputs := expand_inputs(paths, suffixes, excluded):
        return inputs
    raise OvmeshError(f"there are no {', '.join(suffixes)} files here", paths[0])
