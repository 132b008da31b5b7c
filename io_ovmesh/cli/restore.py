"""`ovmesh restore`: puts back files that an export or a conversion replaced."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..files.restoring import find_backups, restore
from ..model.errors import legible
from ..model.report import Report
from .host import Host


def add_parser(verbs: Any, _host: Host) -> None:
    words = (
        "Undoes the last export that backed up a file: puts back all that it replaced, and removes what it added. "
        "For a folder, it puts back each file below it. What is there now is backed up in turn."
    )
    parser = verbs.add_parser("restore", help="put back replaced files", description=words)
    parser.add_argument("path", type=Path, help="a file or folder")
    parser.add_argument("--original", action="store_true", help="take the first backup, not the last")
    parser.add_argument("--list", action="store_true", help="only print the backups, the oldest first")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    if arguments.list:
        lines = [f"{backup.original}: {backup.path}" for backups in find_backups(arguments.path) for backup in backups]
    else:
        paths = restore(arguments.path, Report(), arguments.original)
        lines = [f"{path}: {'restored' if path.exists() else 'removed'}" for path in paths]
    for line in lines:
        print(legible(line))
    return 0
