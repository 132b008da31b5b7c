"""Reads and writes `ovmesh.toml`, the file in which a team describes its game."""

import json
import os
import tomllib
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..model.errors import CONTROLS, OvmeshError, about_file
from ..model.game import OUTPUT_FOLDERS, Game
from ..model.options import ExportOptions
from ..model.report import Report

LARGEST_FILE = 1 << 16
UNKNOWN = "Unknown settings in ovmesh.toml were ignored; check their spelling, or update io_ovmesh"
SLASHES = "write paths with / or in 'single quotes'"


def read_game(path: Path, report: Report) -> Game:
    """Reads a game's file. Its paths start from the file's folder, which is the game's unless it names others."""
    home = Path(os.path.normpath(path.absolute())).parent
    with about_file(path):
        table = _parse(path)
        known = [item.name for item in fields(Game)]
        for key in (key for key in table if key not in known):
            report.warn(UNKNOWN, f"{key} in {path}")
        values = {key: _convert(key, table[key], home) for key in known if key in table}
        game = check_game(Game(**values))
    return replace(game, name=game.name or home.name, folders=game.folders or (home,))


def check_game(game: Game) -> Game:
    """Refuses values that no option takes, and spells the others as the options do."""
    options = ExportOptions(**game.options())  # type: ignore[arg-type]
    axes = "" if options.axes == "AUTO" else options.axes.value
    return replace(game, target=game.target and options.target, axes=axes)


def _parse(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise OvmeshError(f"an ovmesh.toml may hold at most {LARGEST_FILE >> 10} kB")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise OvmeshError("an ovmesh.toml must be saved as UTF-8") from error
    except (ValueError, RecursionError) as error:
        advice = SLASHES if b"\\" in content else 'its lines look like target = "kenshi" or unit_size = 0.1'
        raise OvmeshError(f"this is not TOML: {error}; {advice}") from error


def _convert(key: str, value: object, home: Path) -> Any:
    if key == "unit_size":
        if isinstance(value, bool) or not isinstance(value, int | float) or not 1e-6 <= value <= 1e6:
            raise OvmeshError("unit_size must be a number between 0.000001 and 1000000, with no quotes")
        return float(value)
    if key == "folders":
        return tuple(_path(key, item, home) for item in (value if isinstance(value, list) else [value]))
    if key in OUTPUT_FOLDERS:
        return None if value == "" else _path(key, value, home)
    return _text(key, value)


def _text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise OvmeshError(f"{key} must be text in quotes")
    if CONTROLS.search(value):
        raise OvmeshError(f"{key} holds a control character; {SLASHES}")
    return value.strip()


def _path(key: str, value: object, home: Path) -> Path:
    return Path(os.path.normpath(home / _text(key, value).replace("\\", "/")))


def format_game(game: Game, path: Path) -> bytes:
    """Returns the content of a game's file at `path`, with every path relative to it."""

    def spell(value: object) -> object:
        if isinstance(value, tuple):
            return list(map(spell, value))
        if isinstance(value, Path):
            with suppress(ValueError):
                return Path(os.path.relpath(value, path.parent)).as_posix()
            raise OvmeshError(f"{value} is on another drive, and an ovmesh.toml holds only relative paths", path)
        return value

    game = replace(game, target=game.target.lower().replace("_", "-"), axes=game.axes.lower().replace("_", "-"))
    values = ((item.name, getattr(game, item.name)) for item in fields(Game))
    # JSON's numbers, lists and strings are TOML's too.
    lines = [f"{key} = {json.dumps(spell(value), ensure_ascii=False)}\n" for key, value in values if value]
    return "".join(lines).encode(errors="replace")
