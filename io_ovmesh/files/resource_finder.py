"""Finds the files that a file refers to, within its game's folders and those that the user named."""

import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from ..model.errors import OvmeshError, about_file
from ..model.game import Game
from ..model.report import Report
from .folders import Folders
from .game_layout import (
    NETWORK_PATH,
    ancestors_of,
    configurations_in,
    configured_folders,
    game_trees,
    is_personal,
    real_path,
    usual_folders,
)
from .game_roots import GameFolders, GameRoots, find_roots
from .names import fold, last_part
from .suffixes import MESH_SUFFIXES, SKELETON_SUFFIXES
from .zip_paths import as_folder, is_folder, list_zipped, through_zips, zip_around

SORTED_FOLDERS = ("textures", "programs")
"""Their files are often sorted into subfolders."""
OUTSIDE = "Files outside the game's folders were not read; to allow one, add its folder to Search Folders"
WRONG_KIND = "Files whose suffix is not that of an image, script, shader or mesh, as needed, were not read; rename them"

Cached = TypeVar("Cached")
Suffixes = tuple[str, ...]


def folder_of(path: Path) -> Path:
    return through_zips(os.path.normpath(path.absolute())).parent


def file_at(reference: str) -> Iterator[Path]:
    """Yields the file at an absolute path. Merely looking at a network share would log in to it."""
    if Path(reference).is_absolute() and not NETWORK_PATH.match(reference) and os.path.isfile(reference):  # noqa: PTH113
        yield Path(reference)


def split_search_folders(text: str) -> list[Path]:
    return [Path(entry).expanduser().absolute() for part in text.split(";") if (entry := part.strip(' \t"'))]


def _is_searchable(path: Path) -> bool:
    with suppress(OSError):
        return bool(list_zipped(path)) or path.exists()
    return False


class ResourceFinder:
    """Looks beside a file, in the user's folders, in the usual layouts, by `resources.cfg`, then all over its game.

    It lists each folder once, so one serves a whole run.
    """

    def __init__(
        self, report: Report, search_folders: Iterable[Path] = (), game: Game | None = None, encoding: str = "utf-8"
    ) -> None:
        self.folders, self.game = Folders(report, encoding), game
        self._game_folders = GameFolders(self.folders)
        self.search_folders = list(search_folders)
        self.followed: set[Path] = set()
        """Every file that a reference has led to."""
        self.named_by: dict[Path, Path] = {}
        """The file that last led to each mesh or skeleton."""
        self._places: dict[Path, list[Path]] = {}
        self._cache: dict[Hashable, Any] = {}
        self._named_places: list[Path] = []
        self._named_trees: list[Path] = []
        for path in map(as_folder, self.search_folders):
            if not path.exists():
                raise OvmeshError("this search folder does not exist", path)
            with about_file(path):
                list_zipped(path)  # A zip that the user named is refused, not just passed over.
            tops = [path] if is_folder(path) else configured_folders(path, self.folders, with_shares=True)
            self._named_places += self.folders.tree(path) if is_folder(path) else tops
            self._named_trees += map(real_path, tops)

    def allow(self, top: Path) -> None:
        """Lets references lead anywhere below a folder that the user named as an input."""
        self._named_trees += [] if is_personal(top) else [real_path(top)]

    def start_job(self, report: Report) -> None:
        """Gives the next file of a batch a report, and a list of followed files, of its own."""
        self.folders.report, self.followed = report, set()

    def cached(self, key: Hashable, make: Callable[[], Cached]) -> Cached:
        """Returns what is learnt from the files, made once for as long as this search lasts."""
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def places(self, beside: Path) -> list[Path]:
        """Returns the folders that the engine is taken to load along with a file, the nearest first."""
        home = folder_of(beside)
        if home not in self._places:
            self._places[home] = [*dict.fromkeys([*self.certain_places(beside), *self._game_places(home)])]
        return self._places[home]

    def certain_places(self, beside: Path) -> list[Path]:
        """Returns those of `places` that do not merely lie somewhere in the game."""
        home = folder_of(beside)
        usual = [folder for base in self._bases(home) for folder in usual_folders(base, self.folders)]
        return [*dict.fromkeys([home, *self._named_places, *usual, *self._configured_places(home)])]

    def roots_of(self, beside: Path) -> GameRoots:
        """Returns the roots of the game and the mod around a file."""
        return self._roots(folder_of(beside))

    def adopt_imports(self, target: Path, imported_from: Iterable[Path], search_folders: Iterable[Path]) -> None:
        """Takes up the places in which imports from some folders looked, where `target` lies in the same game."""
        earlier = ResourceFinder(Report(), filter(_is_searchable, search_folders))
        home, sources = real_path(folder_of(target)), sorted(imported_from)
        places = list(self.places(target))
        if home in map(real_path, sources) or any(map(home.is_relative_to, earlier._named_trees)):
            places += earlier._named_places
            self._named_trees += earlier._named_trees
        for configured in map(earlier._configured_places, sources):
            if home in map(real_path, configured):
                places += configured
        # A folder that holds a zip is taken to be loaded with it, unless it is one that holds all sorts of things.
        for archive in dict.fromkeys(filter(None, (zip_around(source / "_") for source in sources))):
            if real_path(archive.parent) == home and not is_personal(home):
                places += self.folders.tree(as_folder(archive))
        self._places[folder_of(target)] = list(dict.fromkeys(places))

    def find(self, reference: str, suffixes: Suffixes, *besides: Path) -> Path | None:
        """Finds the file that a name means: in the subfolder that it gives, else by its last part."""
        name = last_part(reference)
        subfolder = reference[: len(reference) - len(name)]
        folders: Iterable[Path] = (folder for beside in besides for folder in self._searched_folders(beside, subfolder))
        if len(besides) > 1 and (mod := self.roots_of(besides[-1]).mod) and not besides[0].is_relative_to(mod):
            # A mod's file takes the place of the base game's, also in the base game's scripts.
            in_mod = (folder for folder in self._searched_folders(besides[-1], subfolder) if folder.is_relative_to(mod))
            folders = chain(in_mod, folders)
        files = (self.folders.file(folder, name) for folder in folders)
        return self.follow(chain(files, file_at(reference)), suffixes, *besides)

    def find_ogre_file(self, reference: str, beside: Path) -> Path | None:
        """Finds a mesh or skeleton in either form; of two in one folder, the form that `beside` has."""
        name = re.sub(r"\.xml$", "", last_part(reference), flags=re.IGNORECASE)
        names = (f"{name}.xml", name) if beside.suffix.lower() == ".xml" else (name, f"{name}.xml")
        candidates = (self.folders.file(folder, name) for folder in self.places(beside) for name in names)
        if found := self.follow(candidates, MESH_SUFFIXES + SKELETON_SUFFIXES, beside):
            self.named_by[found] = beside
        return found

    def find_namesake(self, name: str, beside: Path) -> Path | None:
        """Finds whatever takes a name from a new file in the folder of `beside`, be it readable or not."""
        is_model = fold(name).endswith(MESH_SUFFIXES + SKELETON_SUFFIXES)  # None is sought among sorted textures.
        folders = self.places(beside) if is_model else self._searched_folders(beside, "")
        return next((entry for folder in folders for entry in self.folders.entries(folder, name)), None)

    def with_suffix(self, suffixes: str | Suffixes, beside: Path) -> Iterator[Path]:
        """Yields every file of a kind that is loaded along with `beside`, the nearest first."""
        for folder in self.places(beside):
            yield from self.folders.files(folder, suffixes)

    def follow(self, candidates: Iterable[Path | None], suffixes: Suffixes, *besides: Path) -> Path | None:
        """Returns the first file that a reference may lead to. If there is none, the report says what was refused."""
        refusal = None
        for path in filter(None, candidates):
            real = real_path(path)
            if not all(fold(name).endswith(suffixes) for name in (path.name, real.name)):
                refusal = refusal or (WRONG_KIND, str(real))
            elif not any(self._may_read(real, folder_of(beside)) for beside in besides):
                refusal = refusal or (OUTSIDE, str(real))
            else:
                self.followed.add(path)
                return path
        if refusal:
            self.folders.report.warn(*refusal)
        return None

    def _roots(self, home: Path) -> GameRoots:
        named = self.game.folders if self.game else ()
        return self.cached((find_roots, home), lambda: find_roots(home, self.folders, named))

    def _bases(self, home: Path) -> list[Path]:
        return [*dict.fromkeys([*ancestors_of(home), *self._roots(home).roots])]

    def _game_places(self, home: Path) -> list[Path]:
        return self.cached((GameFolders, home), lambda: self._game_folders.around(home, self._roots(home).tops))

    def _real_game_places(self, home: Path) -> set[Path]:
        """Returns where the game's folders lie. Only a root is resolved, as no link below one is followed."""
        places = set(self._game_places(home))
        for top in (top for top in self._roots(home).tops if real_path(top) != top):
            real = real_path(top)
            places |= {real / place.relative_to(top) for place in places if place.is_relative_to(top)}
        return places

    def _configured_places(self, home: Path) -> list[Path]:
        configurations = (path for base in self._bases(home) for path in configurations_in(base, self.folders))
        return [folder for path in configurations for folder in configured_folders(path, self.folders)]

    def _may_read(self, real: Path, home: Path) -> bool:
        real_home, trees = self.cached((game_trees, home), lambda: (real_path(home), game_trees(home, self.folders)))
        tops = filter(real.is_relative_to, (*trees, *self._named_trees))
        if real.parent == real_home or any("/." not in f"/{real.relative_to(top).as_posix()}" for top in tops):
            return True
        return real.parent in self.cached((real_path, home), lambda: self._real_game_places(home))

    def _searched_folders(self, beside: Path, subfolder: str) -> Iterator[Path]:
        places = self.places(beside)
        if subfolder:
            bases = (*places, *ancestors_of(places[0])[1:])
            yield from filter(None, (self.folders.subfolder(base, subfolder) for base in bases))
        yield from places
        for place in places:
            if fold(place.name) in SORTED_FOLDERS:
                yield from self.folders.tree(place)
