"""Lists folders once, and finds names in them whatever their letter case."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ..model.report import Report
from .names import fold

MAX_FOLDERS = 2_000
MAX_ENTRIES = 200_000


class Folders:
    def __init__(self, report: Report) -> None:
        self.report = report
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._subfolders: dict[Path, list[Path]] = {}
        self._trees: dict[Path, list[Path]] = {}

    def entries(self, folder: Path, name: str) -> list[Path]:
        """Returns whatever has this name in a folder, the one in the same letter case first."""
        names = self._listing(folder).get(fold(name), ())
        return [folder / found for found in sorted(names, key=lambda found: found != name)]

    def file(self, folder: Path, name: str) -> Path | None:
        return next(filter(os.path.isfile, self.entries(folder, name)), None)

    def files(self, folder: Path, suffixes: str | tuple[str, ...]) -> Iterator[Path]:
        for key, names in self._listing(folder).items():
            if key.endswith(suffixes):
                yield from filter(os.path.isfile, (folder / name for name in names))

    def subfolder(self, base: Path, relative: str) -> Path | None:
        """Follows a relative path that has either kind of slash."""
        for part in filter(None, relative.replace("\\", "/").split("/")):
            if part in (".", ".."):
                base = base.parent if part == ".." else base
            elif folders := list(filter(os.path.isdir, self.entries(base, part))):
                base = folders[0]
            else:
                return None
        return base

    def subfolders(self, folder: Path) -> list[Path]:
        """Returns the folders in one that are neither hidden nor links."""
        self._listing(folder)
        return self._subfolders.get(folder, [])

    def tree(self, top: Path) -> list[Path]:
        """Returns a folder and those below it that are not hidden, the nearest first."""
        if top not in self._trees:
            found = [top]
            for folder in found:
                found += self.subfolders(folder)[: MAX_FOLDERS - len(found)]
                if len(found) == MAX_FOLDERS:
                    self.report.warn(f"Only {MAX_FOLDERS:,} folders were searched under", str(top))
                    break
            self._trees[top] = found
        return self._trees[top]

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            try:
                with os.scandir(folder) as entries:
                    is_folder = {e.name: e.is_dir(follow_symlinks=False) for e in islice(entries, MAX_ENTRIES)}
            except (OSError, ValueError):
                return listing
            if len(names := sorted(is_folder)) == MAX_ENTRIES:
                self.report.warn(f"Only {MAX_ENTRIES:,} files were searched in", str(folder))
            for name in names:
                listing.setdefault(fold(name), []).append(name)
            self._subfolders[folder] = [folder / name for name in names if is_folder[name] and name[0] != "."]
        return self._listings[folder]
