"""Command-line flags, made from the options dataclasses."""

import argparse
import os
from typing import Any, TypeVar

from ..files.games import Games, with_game
from ..model.errors import OvmeshError
from ..model.game import Game
from ..model.option_fields import Options, described
from ..model.options import ReadOptions

Kind = TypeVar("Kind", bound=Options)
InGame = TypeVar("InGame", bound=ReadOptions)
MAX_DEFAULT_JOBS = 8


class UsageError(Exception):
    """The command line itself is wrong."""


def add_option_flags(parser: argparse.ArgumentParser, *kinds: type[Options]) -> None:
    """Adds a flag for each option. One that is not given is absent, so each kind keeps its own default."""
    options = {name: (default, about) for kind in reversed(kinds) for name, default, about in described(kind)}
    groups: dict[str, Any] = {"": parser}
    for name, (default, about) in options.items():
        details: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS, "help": about.help.replace("%", "%%")}
        if isinstance(default, bool):
            details["action"] = argparse.BooleanOptionalAction
        else:
            details["type"] = str if about.choices else type(default)
            details["metavar"] = name.rpartition("_")[2].upper()
        if about.choices:
            details["help"] += ": " + ", ".join(about.choices).lower().replace("_", "-")
        if about.group not in groups:
            groups[about.group] = parser.add_argument_group(about.group.lower())
        flags = filter(None, (about.other_flag, about.flag or name.replace("_", "-")))
        groups[about.group].add_argument(*(f"--{flag}" for flag in flags), **details)
    words = "a game's ovmesh.toml or its folder, or none; by default, the ovmesh.toml in or above each file's folder"
    parser.add_argument("--game", default="", metavar="FILE", help=words)


def options_from(kind: type[Kind], arguments: argparse.Namespace) -> Kind:
    try:
        return kind.taken_from(arguments)
    except OvmeshError as error:
        raise UsageError(error.cause) from error


def options_in_game(kind: type[InGame], arguments: argparse.Namespace, game: Game | None) -> InGame:
    """Returns the options, with the game's value for each that no flag gives."""
    return with_game(options_from(kind, arguments), game, vars(arguments))


def games_of(arguments: argparse.Namespace) -> Games:
    return Games(arguments.game, arguments.host.kept_games())


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def add_batch_flags(parser: argparse.ArgumentParser) -> None:
    cores = min(os.cpu_count() or 1, MAX_DEFAULT_JOBS)
    parser.add_argument("--jobs", "-j", type=_positive, default=cores, metavar="N", help=f"processes to use ({cores})")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)


def add_search_flag(parser: argparse.ArgumentParser) -> None:
    words = "more folders, zips or resources.cfg files in which to look for linked files, separated by ;"
    parser.add_argument("--search-folders", default="", metavar="FOLDERS", help=words)
