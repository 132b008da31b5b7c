"""Tells which game applies to a file, and gives options that game's values."""

import os
from collections.abc import Collection, Iterable
from dataclasses import fields, replace
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from ..model.errors import OvmeshError
from ..model.game import GAME_FILE, OUTPUT_FOLDERS, Game
from ..model.options import ReadOptions
from ..model.report import Report
from .folders import is_hidden
from .game_layout import is_same_path, real_path
from .game_roots import folders_above
from .resource_finder import folder_of
from .zip_paths import as_folder, is_file, is_folder, through_zips, zip_around

NO_GAME = "none"
NOT_TRUSTED = (
    "An ovmesh.toml lists folders outside its own; to search them, use Load Game File in the preferences, or --game"
)

GameName = str | os.PathLike[str] | None
"""A kept game's name, a game's file or its folder, or `none`. With no name, a file's place decides."""
Kind = TypeVar("Kind", bound=ReadOptions)


def is_inside(path: Path, folder: Path) -> bool:
    return real_path(path).is_relative_to(real_path(folder))


def holds(game: Game, path: Path) -> bool:
    return any(is_inside(path, folder) for folder in game.folders)


class Games:
    """The games of one run: the one whose file the user `named`, else those that they keep and those found in place."""

    def __init__(self, named: GameName = None, kept: Iterable[Game] = ()) -> None:
        self._named, self._kept = os.fspath(named or ""), [game for game in kept if game.folders]
        self._files: dict[Path, Game] = {}

    def for_reading(self, path: Path, report: Report) -> Game | None:
        game = self._find(folder_of(path), report)
        return game and game.without_output_folders()

    def for_writing(self, path: Path, report: Report) -> Game | None:
        """Its folders count only for an output among them, and where files go only for one in its own folder."""
        if (game := self._find(home := folder_of(path), report)) is None:
            return None
        own = game.folders[0]
        top = next((base for base in (home, *home.parents) if is_same_path(base, own)), None)
        # A zip in the game's folder is a package of its own.
        if top is None or zip_around(home / "_") != zip_around(top / "_"):
            return replace(game.without_output_folders(), folders=game.folders if holds(game, home) else ())
        moved: dict[str, Any] = {"folders": (top, *game.folders[1:])}
        for key in (key for key in OUTPUT_FOLDERS if getattr(game, key)):
            if not _is_writable_in(folder := getattr(game, key), own):
                raise OvmeshError(f"{key} of the game {game.name!r} must lie in its folder, {own}", folder)
            moved[key] = top / folder.relative_to(own)  # The output may have been named by way of a link.
        return replace(game, **moved)

    def _find(self, home: Path, report: Report) -> Game | None:
        if self._named:
            return self.named(report)
        paths = (through_zips(base / GAME_FILE) for base in folders_above(home))
        found = [(path.parent, _confine(self._read(path, report), path)) for path in paths if _is_own_file(path)]
        kept = [(folder, game) for game in self._kept for folder in game.folders if is_inside(home, folder)]
        # Of a mod and its base game, each is the one for its own folder.
        best = sorted(kept, key=lambda pair: (-_depth(pair[0]), pair[0] != pair[1].folders[0]))[:1]
        for folder, (_, left_out) in found if not best else ():
            for other in left_out:
                report.inform(NOT_TRUSTED, f"{other} in {folder / GAME_FILE}")
        nearest = sorted([*best, *((folder, game) for folder, (game, _) in found)], key=lambda pair: -_depth(pair[0]))
        return reduce(_merge, (game for _, game in nearest)) if nearest else None

    def named(self, report: Report) -> Game | None:
        if self._named.lower() in ("", NO_GAME):
            return None
        for game in (game for game in self._kept if game.name.casefold() == self._named.casefold()):
            return game
        path = as_folder(Path(self._named).expanduser())
        game = self._read(through_zips(path / GAME_FILE if is_folder(path) else path), report)
        for folder in (folder for folder in game.folders if not is_folder(folder)):
            raise OvmeshError(f"the game's folder {folder} does not exist", path)
        return game

    def _read(self, path: Path, report: Report) -> Game:
        from .game_file import read_game  # Slow to load.

        if path not in self._files:
            self._files[path] = read_game(path, notes := Report())
            report.extend(notes)
        return self._files[path]


def _depth(folder: Path) -> int:
    return len(real_path(folder).parts)


def _merge(own: Game, base: Game) -> Game:
    """Two descriptions of one folder also share where files go."""
    if is_same_path(own.folders[0], base.folders[0]):
        own = replace(own, **{key: getattr(own, key) or getattr(base, key) for key in OUTPUT_FOLDERS})
    return own.over(base)


def _is_own_file(path: Path) -> bool:
    return is_file(path) and not path.is_symlink()


def _is_writable_in(folder: Path, top: Path) -> bool:
    if not (folder.is_relative_to(top) and is_inside(folder, top)):
        return False
    return not any(map(is_hidden, real_path(folder).relative_to(real_path(top)).parts))


def _confine(game: Game, path: Path) -> tuple[Game, list[Path]]:
    """Keeps a file that came with a download to its own folder. Returns the folders that it names elsewhere too."""
    home = Path(path.parent)
    inside = tuple(folder for folder in game.folders if _is_writable_in(folder, home))
    return replace(game, folders=inside or (home,)), [folder for folder in game.folders if folder not in inside]


def is_chosen(options: ReadOptions, name: str, given: Collection[str]) -> bool:
    """Tells whether the user has given an option, and another value than Automatic."""
    return name in given and getattr(options, name) not in ("", 0, "AUTO")


def with_game(options: Kind, game: Game | None, given: Collection[str]) -> Kind:
    """Returns the options with the game's value for each one that the user has not chosen."""
    if game is None:
        return options
    names = (item.name for item in fields(options) if not is_chosen(options, item.name, given))
    values = {name: game.options()[name] for name in names if name in game.options()}
    return replace(options, known_game=game, **values)  # type: ignore[arg-type]
