"""`ovmesh diff`: whether two files mean the same."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..formats.assets import read_file
from ..geometry.comparison import differences
from ..model.errors import legible
from ..model.options import ViewOptions
from ..model.report import Report
from .flags import add_option_flags, games_of, options_in_game
from .host import Host


def add_parser(verbs: Any, _host: Host) -> None:
    words = "Compares two files by meaning. Format, version, byte order, buffers and vertex order do not count."
    parser = verbs.add_parser("diff", help="compare two files", description=words)
    parser.add_argument("first", type=Path)
    parser.add_argument("second", type=Path)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_option_flags(parser, ViewOptions)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    games, report = games_of(arguments), Report()
    first, second = (
        read_file(path, options_in_game(ViewOptions, arguments, games.for_reading(path, report)), report)
        for path in (arguments.first, arguments.second)
    )
    lines = differences(first, second)
    for line in report.lines():
        print(f"ovmesh: warning: {line}", file=sys.stderr)
    if arguments.json:
        print(json.dumps({"same": not lines, "differences": lines}, indent=2))
    else:
        print("\n".join(map(legible, lines)) or "the same")
    return int(bool(lines))
