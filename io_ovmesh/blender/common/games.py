"""The games that the user keeps in the add-on's preferences, and the options that they give to a run."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from math import isclose
from pathlib import Path
from typing import Any, TypeVar

import bpy

from ...files.games import GameName, Games, holds, with_game
from ...model.errors import OvmeshError
from ...model.game import OUTPUT_FOLDERS, Game
from ...model.options import ExportOptions, ReadOptions
from ...model.report import Report
from .origins import Origin
from .properties import settings_of

# An extension is `bl_ext.REPOSITORY.ID`, and holds the package.
ADDON = (__package__ or "").removesuffix(".blender.common").removesuffix(".io_ovmesh")
UNSET = "UNSET"

Kind = TypeVar("Kind", bound=ReadOptions)


def preferences() -> Any:
    """Returns None where the package is registered without being installed."""
    addons: Any = bpy.context.preferences.addons  # type: ignore[union-attr]
    return addons[ADDON].preferences if ADDON in addons else None


def game_of(stored: Any) -> Game:
    """Returns what an entry of the preferences says. A folder that is no full path is left out."""
    paths = (Path(os.path.normpath(os.path.expanduser(folder.path))) for folder in stored.folders)  # noqa: PTH111
    folders = tuple(path for path in paths if path.is_absolute())
    texts = {key: getattr(stored, key).replace("\\", "/") for key in OUTPUT_FOLDERS if folders}
    outputs: Any = {key: Path(os.path.normpath(folders[0] / text)) for key, text in texts.items() if text}
    return Game(
        name=stored.name,
        folders=folders,
        target=stored.target.replace(UNSET, ""),
        axes=stored.axes.replace(UNSET, ""),
        unit_size=float(f"{stored.unit_size:.7g}"),
        name_encoding=stored.name_encoding.strip(),
        **outputs,
    )


def store_game(game: Game, stored: Any) -> None:
    stored.folders.clear()
    for folder in game.folders:
        stored.folders.add().path = str(folder)
    stored.name, stored.target, stored.axes = game.name, game.target or UNSET, game.axes or UNSET
    stored.unit_size, stored.name_encoding = game.unit_size, game.name_encoding
    for key in OUTPUT_FOLDERS:
        setattr(stored, key, str(getattr(game, key) or ""))


def kept_games() -> list[Game]:
    return [game_of(stored) for stored in getattr(preferences(), "games", ())]


def games_named(named: GameName) -> Games:
    """`named` is the name of a kept game, or the path of a game's file, which may start from the `.blend`."""
    return Games(named and bpy.path.abspath(os.fspath(named)), kept_games())


def options_for_import(
    options: Kind, paths: Sequence[Path], given: Collection[str], named: str, report: Report
) -> Kind:
    games = games_named(named)
    found = [games.for_reading(path, report) for path in {path.parent: path for path in paths}.values()]
    if len({repr(game and game.options()) for game in found if game and game.options()}) > 1:
        raise OvmeshError("the files belong to games with different settings; import them one game at a time")
    return with_game(options, next(filter(None, found), None), given)


def options_for_export(
    options: ExportOptions, game: Game | None, given: Collection[str], objects: Iterable[bpy.types.Object]
) -> ExportOptions:
    """What was imported from the game with other axes, units or encoding than the game's goes back as it came."""
    for data in {obj.data for obj in objects if obj.type in ("MESH", "ARMATURE")} if game else ():
        block: Any = data
        if game and (origin := Origin.find(block)) and holds(game, Path(origin.file)):
            kept = settings_of(block)
            game = replace(
                game,
                axes=game.axes if kept.axes == game.axes else "",
                unit_size=game.unit_size if isclose(kept.unit_size, game.unit_size, rel_tol=1e-6) else 0.0,
                name_encoding=game.name_encoding if kept.name_encoding == game.name_encoding else "",
            )
    return with_game(options, game, given)
