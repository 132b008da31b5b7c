"""The games that the user keeps in the add-on's preferences."""

import os
from pathlib import Path
from typing import Any

import bpy

from ...model.game import OUTPUT_FOLDERS, Game

# An extension is `bl_ext.REPOSITORY.ID`, and holds the package.
ADDON = (__package__ or "").removesuffix(".blender.common").removesuffix(".io_ovmesh")
UNSET = "UNSET"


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
