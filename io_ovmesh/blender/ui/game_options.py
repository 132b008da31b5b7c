"""What the import and export dialogs take from the game that their file lies in, and show of it."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...files.games import is_chosen
from ...files.zip_paths import is_zip
from ...model.errors import OvmeshError
from ...model.game import Game
from ...model.option_fields import described
from ...model.options import ExportOptions, ImportOptions, ReadOptions
from ...model.report import Report
from ..common.games import games_named, options_for_export, options_for_import
from .file_operators import given_options
from .paths import absolute, file_name_in
from .text_rows import draw_rows, wrap_rows

LINE_LENGTH = 34

Objects = Iterable[bpy.types.Object]


def import_options(operator: Any, paths: Sequence[Path], report: Report) -> ImportOptions:
    options = ImportOptions.taken_from(operator)
    return _noted(options_for_import(options, paths, given_options(operator), operator.game, report), report)


def export_options(
    path: Path, options: ExportOptions, given: Collection[str], objects: Objects | None, report: Report
) -> ExportOptions:
    game = games_named(options.game).for_writing(path / "_" if is_zip(path) else path, report)
    chosen = bpy.data.objects if objects is None else objects
    return _noted(options_for_export(options, game, given, chosen), report)


def _noted(options: Any, report: Report) -> Any:
    if options.known_game:
        report.inform("The game's settings and folders were used", options.known_game.name)
    return options


def mesh_folder_for(operator: Any, name: str) -> str:
    """Returns the file that the dialog offers for a new model: in the game's folder for meshes, if `name` is in one."""
    try:
        game = games_named(operator.game).for_writing(absolute(name), Report())
    except OvmeshError:
        return name
    if game is None or game.mesh_folder is None or absolute(name).is_relative_to(game.mesh_folder):
        return name
    return str(game.mesh_folder / file_name_in(name)) if game.mesh_folder.is_dir() else name


def shown_path(operator: Any) -> Path | None:
    """Returns the file that a dialog shows. The browser tells its operator only once a file is clicked."""
    if browser := getattr(bpy.context.space_data, "params", None):
        return Path(os.fsdecode(browser.directory), browser.filename or "_")
    with suppress(OvmeshError):
        return absolute(operator.filepath)
    return None


def draw_game(operator: Any, objects: Objects | None = None) -> tuple[Any, set[str]]:
    """Says which game applies. `objects` are an export's.

    Returns the options that the run will have, and the names of those that the game decides.
    """
    kind: Any = ImportOptions if objects is None else ExportOptions
    path = shown_path(operator)
    try:
        options = own = kind.taken_from(operator)
        if path and objects is None:
            options = import_options(operator, [path / "_" if is_zip(path) else path], Report())
        elif path:
            options = export_options(path, own, given_options(operator), objects, Report())
    except OvmeshError as error:
        text = f"{error.path.name}: {error.cause}" if error.path else error.cause
        draw_rows(operator.layout.box(), wrap_rows(text, "ERROR", LINE_LENGTH))
        return kind(), set()
    if not (game := options.known_game):
        return options, set()
    decided = {name for name in game.options() if hasattr(own, name)}
    decided -= {name for name in decided if is_chosen(own, name, given_options(operator))}
    rows = [(line, "BLANK1") for line in _describe_game(game, options, decided)]
    draw_rows(operator.layout.box(), [(f"Game: {game.name}", "FILE_FOLDER"), *rows])
    return options, decided


def _describe_game(game: Game, options: ReadOptions, decided: Collection[str]) -> Iterator[str]:
    for name, _, about in (row for row in described(type(options)) if row[0] in game.options()):
        value = getattr(options, name)
        text = about.choices[value][0] if about.choices else f"{value:g}" if isinstance(value, float) else value
        yield f"{about.label}: {text if name in decided else 'as set below'}"
    for label, folder in (("Scripts", game.script_folder), ("Textures", game.texture_folder)):
        if folder and isinstance(options, ExportOptions):
            yield f"{label}: {folder.relative_to(game.folders[0])}"
