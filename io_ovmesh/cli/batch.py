"""Runs a verb's jobs, with progress, messages and a summary."""

import json
import shutil
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Any

from ..formats.common.parallel_map import ParallelMap
from ..model.errors import legible
from .workers import Job, Work, Workers, attempt

BAR_WIDTH = 24


def _results(jobs: Sequence[Job], work: Work, arguments: Namespace) -> Iterator[Job]:
    yield from [job for job in jobs if job.status != "waiting"]
    waiting = [job for job in jobs if job.status == "waiting"]
    words = [arguments.words[0], "--worker", *arguments.words[1:]]
    if len(waiting) > 1 and (command := arguments.host.worker_command(words)):
        yield from Workers(*command).run(waiting, arguments.jobs)
    else:
        yield from (attempt(job, work) for job in waiting)


def spare_cores(arguments: Namespace) -> ParallelMap | None:
    """Lends all of `--jobs` to a file that is read alone."""
    if arguments.worker or arguments.jobs == 1 or not arguments.host.can_fork:
        return None

    def parallel_map(work: Any, pieces: Any) -> Any:
        from .cores import map_over  # Few files are large enough, and this takes time to load.

        return map_over(arguments.jobs, work, pieces)

    return parallel_map


def run_jobs(jobs: Sequence[Job], work: Work, arguments: Namespace) -> None:
    """Errors and warnings go to standard error as they come."""
    shows_bar = len(jobs) > 1 and sys.stderr.isatty()
    width = shutil.get_terminal_size().columns - 1
    clear = f"\r{' ' * width}\r" if shows_bar else ""  # Windows' console shows ANSI codes as text.
    with closing(_results(jobs, work, arguments)) as results:  # type: ignore[type-var]
        for done, job in enumerate(results, 1):
            remarks = [*(f"warning: {line}" for line in job.warnings), *(f"note: {line}" for line in job.notes)]
            for line in [*filter(None, [job.error]), *(f"{job.file}: {remark}" for remark in remarks)]:
                print(f"{clear}ovmesh: {legible(line)}", file=sys.stderr)
            if shows_bar:
                bar = f"[{'#' * (BAR_WIDTH * done // len(jobs)):<{BAR_WIDTH}}] {done}/{len(jobs)} {legible(job.file)}"
                print(clear + bar[:width], end="", file=sys.stderr, flush=True)
    print(end=clear, file=sys.stderr)


def as_json(job: Job) -> dict[str, Any]:
    fields = asdict(job)
    return {name: value for name, value in (fields | fields.pop("details")).items() if name != "details"}


def finish(jobs: Sequence[Job], arguments: Namespace, done_word: str, one_file: bool) -> int:
    """Prints the JSON or the summary, and returns the exit status."""
    counts = Counter(job.status for job in jobs)
    if arguments.json:
        summary = {status: counts[status] for status in ("done", "skipped", "failed")}
        print(json.dumps(as_json(jobs[0]) if one_file else {"files": list(map(as_json, jobs)), **summary}, indent=2))
    if not one_file:
        warned = sum(bool(job.warnings) for job in jobs)
        parts = [f"{counts['done']} {done_word}" + (f" ({warned} with warnings)" if warned else "")]
        parts += [f"{counts['skipped']} skipped"] if counts["skipped"] else []
        print(f"{', '.join(parts)}, {counts['failed']} failed", file=sys.stderr)
    return int(counts["failed"] > 0)
