"""`ovmesh info`: what files hold, as a tree or as JSON."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..formats.assets import KINDS, read_file
from ..model.errors import legible
from ..model.options import ViewOptions
from ..model.report import Report
from .batch import finish, run_jobs, spare_cores
from .flags import add_batch_flags, add_option_flags, games_of, options_from, options_in_game
from .host import Host
from .inputs import is_one_file, require_inputs
from .workers import Job, serve

LONGEST_ROW = 90


def add_parser(verbs: Any, _host: Host) -> None:
    parser = verbs.add_parser("info", help="describe files", description="Prints what files hold.")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    add_batch_flags(parser)
    add_option_flags(parser, ViewOptions)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    from .descriptions import describe

    options_from(ViewOptions, arguments)  # Wrong usage ends the run before any job.
    games = games_of(arguments)

    def work(job: Job, report: Report) -> None:
        options = options_in_game(ViewOptions, arguments, games.for_reading(Path(job.file), report))
        job.details = describe(read_file(Path(job.file), options, report, spare_cores(arguments)))

    if arguments.worker:
        return serve(work)
    jobs = [Job(str(item.path)) for item in require_inputs(arguments.paths, KINDS)]
    run_jobs(jobs, work, arguments)
    for job in jobs:
        if job.status == "done" and not arguments.json:
            print("\n".join(map(legible, [job.file, *_tree(job.details, "  ")])))
    return finish(jobs, arguments, "read", is_one_file(arguments.paths))


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return "; ".join(f"{name.replace('_', ' ')} {_text(part)}" for name, part in value.items() if _is_set(part))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _is_set(value: object) -> bool:
    return value not in (None, "", [], {}) and value is not False


def _tree(fields: dict[str, Any], indent: str) -> Iterator[str]:
    for name, value in fields.items():
        label = indent + name.replace("_", " ")
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield f"{label} ({len(value)})"
            for number, item in enumerate(value):
                yield from _branch(f"{indent}  {number}", item, indent + "    ")
        elif _is_set(value):
            yield from _branch(label, value, indent + "  ") if isinstance(value, dict) else [f"{label}: {_text(value)}"]


def _branch(label: str, fields: dict[str, Any], indent: str) -> Iterator[str]:
    if len(_text(fields)) <= LONGEST_ROW:
        yield f"{label}: {_text(fields)}"
    else:
        yield label
        yield from _tree(fields, indent)
