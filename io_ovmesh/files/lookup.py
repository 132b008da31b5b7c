"""Finds the files that a mesh refers to, whatever their letter case, with a bounded search that is done once."""

import os
import re
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from ..model.errors import OvmeshError
from ..model.report import Report
from .names import last_part

USUAL_FOLDERS = (
    *("materials", "materials/scripts", "materials/textures", "materials/programs"),
    *("textures", "skeletons", "models", "meshes"),
)
SORTED_FOLDERS = ("textures", "programs")
"""Their files are often sorted into subfolders."""
LEVELS_UP = 2
CONFIGURATIONS = ("resources.cfg", "resources2.cfg")
FILE_SYSTEM_ENTRY = re.compile(r"^\s*FileSystem\s*=\s*(.+?)\s*$", re.MULTILINE)
MOST_FOLDERS = 2_000
MOST_ENTRIES = 200_000
Kept = TypeVar("Kept")


class ResourceFinder:
    """Looks beside a file, in the user's folders, in the usual layouts, then in those of a nearby `resources.cfg`."""

    def __init__(self, search_folders: str, report: Report) -> None:
        self._report = report
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._places: dict[Path, list[Path]] = {}
        self._kept: dict[Hashable, Any] = {}
        self._chosen: list[Path] = []
        for entry in filter(None, map(str.strip, search_folders.split(";"))):
            path = Path(entry).expanduser()
            if not path.exists():
                raise OvmeshError("this search folder does not exist", path)
            self._chosen += self._configured(path) if path.is_file() else self._tree(path.absolute())

    def kept(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What is learnt from the files, made once for as long as this search lasts."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def find(self, reference: str, beside: Path) -> Path | None:
        """The file that `beside` means by a name: in the subfolder that the name gives, else by its last part."""
        name = last_part(reference)
        subfolder = reference[: len(reference) - len(name)]
        places = self.places(beside)

        def folders() -> Iterator[Path | None]:
            if subfolder and ".." not in subfolder:
                yield from (self._below(base, subfolder) for base in (*places, *islice(places[0].parents, LEVELS_UP)))
            yield from places
            for place in (place for place in places if place.name.casefold() in SORTED_FOLDERS):
                yield from self.kept(("tree", place), partial(self._tree, place))

        return next((found for folder in folders() if folder and (found := self.in_folder(folder, name))), None)

    def find_ogre_file(self, reference: str, beside: Path) -> Path | None:
        """A mesh or skeleton in either form; of two in one folder, the form that `beside` has."""
        name = re.sub(r"\.xml$", "", last_part(reference), flags=re.IGNORECASE)
        names = (f"{name}.xml", name) if beside.suffix.lower() == ".xml" else (name, f"{name}.xml")
        return next(
            (found for folder in self.places(beside) for n in names if (found := self.in_folder(folder, n))), None
        )

    def in_folder(self, folder: Path, name: str) -> Path | None:
        files = [path for path in self._listing(folder).get(name.casefold(), ()) if os.path.isfile(path)]  # noqa: PTH113
        return next((path for path in files if path.name == name), files[0] if files else None)

    def files_in(self, folder: Path, suffixes: str | tuple[str, ...]) -> Iterator[Path]:
        for name, paths in self._listing(folder).items():
            if name.endswith(suffixes):
                yield from filter(os.path.isfile, paths)

    def with_suffix(self, suffixes: str | tuple[str, ...], beside: Path) -> Iterator[Path]:
        """Every file of a kind that `beside` can reach, the nearest first."""
        for folder in self.places(beside):
            yield from self.files_in(folder, suffixes)

    def places(self, beside: Path) -> list[Path]:
        home = Path(os.path.normpath(beside.absolute())).parent
        if home not in self._places:
            ancestors = [home, *islice(home.parents, LEVELS_UP)]
            usual = [found for base in ancestors for layout in USUAL_FOLDERS if (found := self._below(base, layout))]
            bases = [*ancestors, *(found for base in ancestors if (found := self._below(base, "bin")))]
            configurations = [
                found for base in bases for name in CONFIGURATIONS if (found := self.in_folder(base, name))
            ]
            configured = [folder for path in configurations for folder in self._configured(path)]
            self._places[home] = list(dict.fromkeys([home, *self._chosen, *usual, *configured]))
        return self._places[home]

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            try:
                with os.scandir(folder) as entries:
                    names = sorted(entry.name for entry in islice(entries, MOST_ENTRIES))
            except (OSError, ValueError):
                return listing
            self._report.warn(f"Only {MOST_ENTRIES:,} files were searched in", str(folder), len(names) == MOST_ENTRIES)
            for name in names:
                listing.setdefault(name.casefold(), []).append(folder / name)
        return self._listings[folder]

    def _below(self, base: Path, relative: str) -> Path | None:
        for part in filter(None, relative.replace("\\", "/").split("/")):
            if part in (".", ".."):
                base = base.parent if part == ".." else base
            elif folders := list(filter(os.path.isdir, self._listing(base).get(part.casefold(), ()))):
                base = folders[0]
            else:
                return None
        return base

    def _tree(self, top: Path) -> list[Path]:
        folders = [Path(folder) for folder, _, _ in islice(os.walk(top), MOST_FOLDERS)]
        self._report.warn(f"Only {MOST_FOLDERS:,} folders were searched under", str(top), len(folders) == MOST_FOLDERS)
        return sorted(folders, key=lambda folder: (len(folder.parts), folder))

    def _configured(self, configuration: Path) -> list[Path]:
        try:
            entries = FILE_SYSTEM_ENTRY.findall(configuration.read_text("utf-8-sig", "surrogateescape"))[:MOST_FOLDERS]
        except OSError as error:
            self._report.warn("Could not be read", f"{configuration} ({error.strerror})")
            return []
        base = configuration.absolute().parent
        folders = [Path(entry) if Path(entry).is_absolute() else self._below(base, entry) for entry in entries]
        return [folder for folder in folders if folder]
