"""Lists folders and zips once, and finds names in them whatever their letter case."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from ..model.report import Report
from .names import fold
from .zip_paths import ZIP, as_folder, is_file, is_folder, list_zipped, through_zips

MAX_FOLDERS = 2_000
MAX_ENTRIES = 200_000


def is_hidden(name: str) -> bool:
    """Tells whether a file or folder is a program's own, such as `.git`, or what macOS adds to a zip."""
    return name.startswith(".") or name == "__MACOSX"


class Folders:
    def __init__(self, report: Report, encoding: str = "utf-8") -> None:
        self.report, self._encoding = report, encoding
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._subfolders: dict[Path, list[Path]] = {}
        self.tree = cache(self._find_tree)

    def entries(self, folder: Path, name: str) -> list[Path]:
        """Returns whatever has this name in a folder, the one in the same letter case first."""
        listing = self._listing(folder)
        names = listing.get(fold(name)) or ([] if name.isascii() else listing.get(fold(self._as_stored(name)), []))
        return [through_zips(folder / found) for found in sorted(names, key=lambda found: found != name)]

    def file(self, folder: Path, name: str) -> Path | None:
        return next(filter(is_file, self.entries(folder, name)), None)

    def files(self, folder: Path, suffixes: str | tuple[str, ...]) -> Iterator[Path]:
        for key, names in self._listing(folder).items():
            if key.endswith(suffixes):
                yield from filter(is_file, (through_zips(folder / name) for name in names))

    def subfolder(self, base: Path, relative: str) -> Path | None:
        """Follows a relative path that has either kind of slash."""
        for part in filter(None, relative.replace("\\", "/").split("/")):
            if part in (".", ".."):
                base = base.parent if part == ".." else base
            elif folders := list(filter(is_folder, self.entries(base, part))):
                base = as_folder(folders[0])
            else:
                return None
        return base

    def subfolders(self, folder: Path) -> list[Path]:
        """Returns the folders and zips in one that are neither hidden nor links."""
        self._listing(folder)
        return self._subfolders.get(folder, [])

    def _find_tree(self, top: Path) -> list[Path]:
        """Returns a folder and those below it that are not hidden, the nearest first."""
        found = [top]
        for folder in found:
            found += self.subfolders(folder)[: MAX_FOLDERS - len(found)]
            if len(found) == MAX_FOLDERS:
                self.report.warn(f"Only {MAX_FOLDERS:,} folders were searched under", str(top))
                break
        return found

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            holds_files = self._list(folder)
            if len(names := sorted(holds_files)) == MAX_ENTRIES:
                self.report.warn(f"Only {MAX_ENTRIES:,} files were searched in", str(folder))
            for name in names:
                listing.setdefault(fold(name), []).append(name)
            shown = (name for name in names if holds_files[name] and not is_hidden(name))
            self._subfolders[folder] = [as_folder(folder / name) for name in shown]
        return self._listings[folder]

    def _as_stored(self, name: str) -> str:
        """Returns a name as it is listed where its bytes are in the game's encoding, as they are in an old zip."""
        with suppress(UnicodeError):
            return name.encode(self._encoding, "surrogateescape").decode("utf-8", "surrogateescape")
        return name

    def _list(self, folder: Path) -> dict[str, bool]:
        """Tells of each name in a folder whether files lie below it."""
        try:
            if (zipped := list_zipped(folder)) is not None:
                return zipped
        except FileNotFoundError:
            return {}
        except OSError as error:
            self.report.warn("Zips were not searched", f"{folder}: {error.strerror}")
            return {}
        try:
            with os.scandir(folder) as entries:
                return {
                    entry.name: not entry.is_symlink() and (entry.is_dir() or entry.name.lower().endswith(ZIP))
                    for entry in islice(entries, MAX_ENTRIES)
                }
        except (OSError, ValueError):
            return {}
