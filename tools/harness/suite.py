"""Runs the tests: in Blender, then in a window those that need one, then on the host those that start programs."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from . import ROOT, TOOLS, packages
from .blenders import Blender, environment

_JOB = TOOLS / "jobs" / "pytest_job.py"
_TESTS = ROOT / "tests"
_ON_HOST = (_TESTS / "processes", _TESTS / "packaging")


def run_tests(blender: Blender, pytest_arguments: Sequence[str], blender_name: str | None = None) -> bool:
    """Runs the tests, and ends with a line that counts all passes together. A run in which none passed fails."""
    targets, options = _split_targets(pytest_arguments)
    on_host = [target for target in targets if any(map(Path(target).is_relative_to, _ON_HOST))]
    in_blender = [target for target in targets if target not in on_host]
    selection = "subset" if blender.emulated else "background" if blender.has_virtual_screen else "all"
    if blender_name in ("windows", "vulkan"):
        # The host is neither, so Blender's own Python starts the programs.
        in_blender += [target for target in on_host if Path(target).is_relative_to(_TESTS / "processes")]
        selection, on_host = blender_name, []
    tally: Counter[str] = Counter()
    if in_blender:
        tally += _run_pass(blender.script_command(_JOB, selection), [*options, *in_blender])
    if tally["need_window"]:
        tally += _run_pass(blender.script_command(_JOB, "window", window=True), [*options, *in_blender])
    if on_host and not blender.emulated:
        packages.install_group("test")
        host = [str(packages.venv_program("python")), "-P", str(_JOB), "--", "all"]
        tally += _run_pass(host, [*options, *on_host], OVMESH_BLENDER=blender_name or "")
    if not tally["passed"]:
        print("No test passed, so nothing was shown to work")
    print(f"Passed by Ogre: {tally['judge']} with the judge, {tally['ogre_converter']} with the converter")
    print(f"{tally['passed']} passed, {tally['failed']} failed, {tally['skipped']} skipped")
    return not tally["failed"] and bool(tally["passed"])


def _split_targets(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Tells the tests that are named from pytest's options. Naming none means all but tests/engines."""
    targets, options = [], []
    for argument in arguments:
        file, separator, test = argument.partition("::")
        path = Path(file).resolve()
        if not path.is_relative_to(_TESTS) or not path.exists():
            options.append(argument)
        elif path != _TESTS:
            targets.append(f"{path}{separator}{test}")
    folders = (_TESTS / "core", _TESTS / "blender", *_ON_HOST)
    return targets or [str(folder) for folder in folders if folder.is_dir()], options


def _run_pass(job: list[str], pytest_arguments: list[str], **variables: str) -> Counter[str]:
    if corpus := os.environ.get("OVMESH_CORPUS"):
        variables["OVMESH_CORPUS"] = str(Path(corpus).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "tally.json")
        status = subprocess.call([*job, report, *pytest_arguments], cwd=ROOT, env=environment() | variables)
        if not report.exists():
            print(f"The tests stopped early, with status {status}")
            return Counter(failed=1)
        return Counter(json.loads(report.read_text()))
