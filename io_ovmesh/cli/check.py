"""`ovmesh check`: what would break or mislead the engine, and how to mend it."""

from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..files.resource_finder import ResourceFinder, split_search_folders
from ..files.zip_paths import as_folder, is_folder, through_zips
from ..formats.assets import KINDS
from ..model.errors import legible
from ..model.options import CheckOptions
from ..model.report import Report
from .batch import finish, run_jobs, spare_cores
from .flags import add_batch_flags, add_option_flags, add_search_flag, games_of, options_from, options_in_game
from .host import Host
from .inputs import is_one_file, require_inputs
from .workers import Job, serve


def add_parser(verbs: Any, _host: Host) -> None:
    words = "Finds what would break or mislead the engine. Faults give exit status 1; notes do not."
    parser = verbs.add_parser("check", help="find faults in files", description=words)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    add_batch_flags(parser)
    add_option_flags(parser, CheckOptions)
    add_search_flag(parser)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    from ..checks.issues import CheckContext
    from ..checks.rules import check_file

    options_from(CheckOptions, arguments)  # Wrong usage ends the run before any job.
    named = split_search_folders(arguments.search_folders)
    games, finder_for = games_of(arguments), cache(partial(ResourceFinder, Report(), named))
    finder_for(None, "utf-8")  # So does a search folder that is missing.
    folders = [as_folder(path) for path in arguments.paths if is_folder(path)]

    def work(job: Job, report: Report) -> None:
        game = games.for_reading(path := through_zips(job.file), report)
        options = options_in_game(CheckOptions, arguments, game)
        finder = finder_for(game, options.encoding)
        finder.start_job(report)
        context = CheckContext(path, finder, options, folders)
        issues = check_file(context, report, spare_cores(arguments))
        job.details["findings"] = [issue._asdict() for issue in issues]
        if faults := sum(issue.is_fault for issue in issues):
            job.fail(f"{faults} fault{'s' if faults > 1 else ''}")

    if arguments.worker:
        return serve(work)
    jobs = [Job(str(item.path)) for item in require_inputs(arguments.paths, KINDS)]
    run_jobs(jobs, work, arguments)
    for job in [] if arguments.json else jobs:
        for issue in job.details.get("findings", ()):
            level = "fault" if issue["is_fault"] else "note"
            print(legible(f"{job.file}: {level}: {issue['problem']}. {issue['remedy']}."))
        if job.status == "done" and is_one_file(arguments.paths):
            print(legible(f"{job.file}: ok"))
    return finish(jobs, arguments, "passed", is_one_file(arguments.paths))
