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
from ...model.game import Game
from ...model.options import ExportOptions, ReadOptions
from ...model.report import Report
from .kept_games import kept_games
from .origins import Origin
from .properties import settings_of

Kind = TypeVar("Kind", bound=ReadOptions)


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
