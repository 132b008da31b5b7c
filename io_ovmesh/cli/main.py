"""Parses the command line. Exit status: 0 done; 1 a file was refused, failed its check or differs; 2 wrong usage."""

import argparse
import errno
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..model.errors import OvmeshError, legible
from . import check, convert, diff, info, restore  # Each loads what it alone needs when it runs.
from .flags import UsageError
from .host import Host
from .inputs import wildcard_matches

INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(legible(message))  # It may quote the names of files.


def build_parser(host: Host) -> argparse.ArgumentParser:
    parser = Parser(prog=host.program, description="Converts, describes, checks and compares Ogre files.")
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for verb in (convert, info, check, diff, restore):
        verb.add_parser(verbs, host)
    host.add_verbs(verbs)
    for verb_parser in verbs.choices.values():
        verb_parser.set_defaults(parser=verb_parser)
    return parser


def _expand_paths(parsed: argparse.Namespace) -> None:
    """Replaces wildcards by their matches. `wildcards` tells which of the given paths had any."""
    matches = [wildcard_matches(str(path)) for path in parsed.paths]
    parsed.wildcards = [bool(found) for found in matches]
    parsed.paths = [
        type(path)(name) for path, found in zip(parsed.paths, matches, strict=True) for name in found or [path]
    ]


def _is_closed_pipe(error: OSError) -> bool:
    is_windows_way = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or is_windows_way


def main(arguments: Sequence[str] | None = None, host: Host | None = None) -> int:
    host = host or Host()
    words = list(sys.argv[1:] if arguments is None else arguments)
    if sys.platform == "win32" and words and words[-1].endswith('"'):
        words[-1] = words[-1][:-1] + os.sep  # Windows takes the end of "my mod\" for an escaped quote.
    parser = build_parser(host)
    # Options may stand between the paths.
    parsed, rest = parser.parse_known_args(words)
    if rest:
        parsed = parsed.parser.parse_intermixed_args(words[1:])
    parsed.words, parsed.host = words, host
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if hasattr(parsed, "paths"):
            _expand_paths(parsed)
        status: int = parsed.run(parsed)
        sys.stdout.flush()
        return status
    except UsageError as error:
        parsed.parser.error(str(error))
        raise
    except OvmeshError as error:
        print(f"ovmesh: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        if not getattr(parsed, "worker", False):
            print("ovmesh: interrupted", file=sys.stderr)
        return INTERRUPTED
    except OSError as error:
        if not _is_closed_pipe(error):
            print(legible(f"ovmesh: {error}"), file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)
