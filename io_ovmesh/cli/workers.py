"""Runs jobs in worker processes, so that the cores are used and a crash costs one file."""

import json
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from ..files.manifest import HIDDEN_FOLDER, Manifest
from ..files.staging import Staging
from ..model.errors import OvmeshError
from ..model.report import Report

ANSWER_MARK = "ovmesh-result "
SECONDS_TO_STOP = 3
SECONDS_TO_HEAR_CTRL_C = 0.1


@dataclass
class Job:
    """One file's work, and what came of it."""

    file: str
    output: str | None = None
    status: str = "waiting"
    """Then `done`, `failed` or `skipped`."""
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Information that is no warning."""
    details: dict[str, Any] = field(default_factory=dict)

    def fail(self, cause: str) -> "Job":
        self.status, self.error = "failed", f"{self.file}: {cause}"
        return self


Work = Callable[[Job, Report], None]


def attempt(job: Job, work: Work) -> Job:
    report = Report()
    job.status = "done"
    try:
        work(job, report)
    except OvmeshError as error:
        job.status, job.error = "failed", str(error)
        if job.file not in job.error:
            job.error = f"{job.file}: {error}"
    except MemoryError:
        job.fail("there is not enough memory")
    else:
        job.warnings, job.notes = report.lines(), report.information()
    return job


def serve(work: Work) -> int:
    """Works as a worker: reads a job from each line of standard input, and answers on standard output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    for line in sys.stdin:
        print("\n" + ANSWER_MARK + json.dumps(asdict(attempt(Job(**json.loads(line)), work))), flush=True)
    return 0


class Workers:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self._command, self._environment = command, environment
        self._processes: dict[subprocess.Popen[str], Job] = {}
        self._waiting: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._stopping = threading.Event()

    def run(self, jobs: Sequence[Job], count: int) -> Iterator[Job]:
        """Fills in each job, and yields them as they finish."""
        for job in jobs:
            self._waiting.put(job)
        threads = [threading.Thread(target=self._feed, daemon=True) for _ in range(min(count, len(jobs)))]
        try:
            for thread in threads:
                thread.start()
            for _ in jobs:
                yield self._next_finished()
        except BaseException:
            self._stop()
            raise
        for thread in threads:
            thread.join()

    def _next_finished(self) -> Job:
        while True:
            with suppress(queue.Empty):  # On Windows, Ctrl-C does not interrupt a wait.
                return self._finished.get(timeout=SECONDS_TO_HEAR_CTRL_C)

    def _feed(self) -> None:
        process = None
        with suppress(queue.Empty):
            while not self._stopping.is_set():
                job = self._waiting.get_nowait()
                try:
                    process = self._ask(process or self._start(), job)
                except OSError as error:
                    job.fail(f"no worker could be started: {error.strerror}")
                self._finished.put(job)
        if process:
            with suppress(OSError):
                process.communicate()

    def _start(self) -> "subprocess.Popen[str]":
        pipe = subprocess.PIPE
        return subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, env=self._environment, text=True, errors="replace"
        )

    def _ask(self, process: "subprocess.Popen[str]", job: Job) -> "subprocess.Popen[str] | None":
        """Returns the process, unless the job was its end."""
        self._processes[process] = job
        questions: IO[str] = process.stdin  # type: ignore[assignment]
        with suppress(OSError):
            print(json.dumps(asdict(job)), file=questions, flush=True)
        for line in process.stdout or ():
            if line.startswith(ANSWER_MARK):
                vars(job).update(json.loads(line.removeprefix(ANSWER_MARK)))
                return process
        with suppress(OSError):
            process.communicate()
        job.fail(f"the worker crashed, with status {process.wait()}")
        _clear_after(job)
        return None

    def _stop(self) -> None:
        self._stopping.set()
        running = dict(self._processes)
        for process in running:
            process.terminate()
        for process in running:
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_STOP)
            process.kill()
            process.wait()
        for job in running.values():
            _clear_after(job)


def _clear_after(job: Job) -> None:
    """Undoes and removes what a killed worker has left, as the next run would."""
    if job.output:
        output = Path(job.output).absolute()
        for folder in (folder for folder in output.parents if (folder / HIDDEN_FOLDER).is_dir()):
            with suppress(OvmeshError, OSError), Staging(output, Report(), manifest=Manifest(folder)) as staging:
                staging.lock()
