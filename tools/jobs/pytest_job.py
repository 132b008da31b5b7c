"""One pass of pytest, which leaves its counts in a file. Its arguments: -- SELECTION REPORT PYTEST_ARGUMENTS...

The selections:
  all         every test
  background  leaves the gpu tests to a `window` pass, if this Blender cannot draw without a window
  window      only the gpu tests
  subset      what an emulated Blender has time for
  vulkan      only the gpu tests, which must have drawn with Vulkan
  windows     those that touch paths, files and processes, as far as Wine has time for them
"""

import json
import math
import os
import sys
from collections import Counter
from collections.abc import Generator
from pathlib import Path

import pytest

TESTS_PER_FILE_IN_SUBSET = {"core": 2, "blender": 4}
FILES_ON_WINDOWS = {
    "core": ("cli", "convert_safety", "real_life_files", "resources", "staging"),
    "blender": ("command", "export", "material_folders", "overload_projects", "relative_paths", "shared_folders"),
    "processes": ("shared_output", "shells"),
}
# These start many processes or repeat one case many times, which under Wine takes minutes.
NOT_ON_WINDOWS = ("test_update_notices", "test_force_with_update", "test_one_scene_never_changes_another")
OGRE_FIXTURES = ("judge", "ogre_converter")


class Pass:
    """The pytest plugin that selects and counts."""

    def __init__(self, selection: str) -> None:
        self.selection = selection
        self.tally: Counter[str] = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and report.passed:
            self.tally.update(name for name in OGRE_FIXTURES if name in getattr(item, "fixturenames", ()))
        return report

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Under Wine, merely collecting the other files takes most of a minute."""
        if self.selection != "windows" or not collection_path.match("test_*.py"):
            return None
        return collection_path.stem.removeprefix("test_") not in FILES_ON_WINDOWS.get(collection_path.parent.name, ())

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        drawing = {item for item in items if item.get_closest_marker("gpu")}
        if self.selection == "subset":
            kept = quick_subset([item for item in items if item not in drawing])
        elif self.selection == "windows":
            kept = set(filter(is_for_windows, items)) - drawing
        elif self.selection in ("window", "vulkan"):
            kept = drawing
        elif self.selection == "background" and not draws_in_background():
            kept = set(items) - drawing
            self.tally["need_window"] = len(drawing)
        else:
            return
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = [item for item in items if item in kept]

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        counted_as = {"xpassed": "passed", "xfailed": "skipped", "error": "failed"}
        for outcome in ("passed", "failed", "skipped", *counted_as):
            self.tally[counted_as.get(outcome, outcome)] += len(terminalreporter.stats.get(outcome, ()))


def draws_in_background() -> bool:
    import gpu

    return hasattr(gpu, "init")


def draws_with_vulkan() -> bool:
    import gpu

    return gpu.platform.backend_type_get() == "VULKAN"


def is_for_windows(item: pytest.Item) -> bool:
    return not item.name.startswith(NOT_ON_WINDOWS) and "corpus" not in getattr(item, "fixturenames", ())


def quick_subset(items: list[pytest.Item]) -> set[pytest.Item]:
    """Takes a few tests from all over each file."""
    by_file: dict[Path, list[pytest.Item]] = {}
    for item in items:
        if not item.get_closest_marker("slow") and {"corpus", "judge"}.isdisjoint(getattr(item, "fixturenames", ())):
            by_file.setdefault(item.path, []).append(item)
    steps = {path: len(own) / TESTS_PER_FILE_IN_SUBSET.get(path.parent.name, 1) for path, own in by_file.items()}
    return {item for path, own in by_file.items() for item in own[:: math.ceil(steps[path])]}


def run(selection: str, report: str, *pytest_arguments: str) -> None:
    plugin = Pass(selection)
    status = pytest.main(list(pytest_arguments), plugins=[plugin])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        plugin.tally["failed"] = max(plugin.tally["failed"], 1)
    if selection == "vulkan" and plugin.tally["passed"] and not draws_with_vulkan():
        print("Blender fell back from Vulkan to another backend")
        plugin.tally["failed"] += 1
    Path(report).write_text(json.dumps(plugin.tally))


def run_in_window(arguments: list[str]) -> None:
    """Waits for the window, without which there is nothing to draw with."""
    import bpy

    def run_and_quit() -> None:
        try:
            run(*arguments)
        finally:
            sys.stdout.flush()
            os._exit(0)  # wm.quit_blender would write quit.blend over the user's own

    bpy.app.timers.register(run_and_quit, first_interval=0.1, persistent=True)


if __name__ == "__main__":
    job_arguments = sys.argv[sys.argv.index("--") + 1 :]
    if job_arguments[0] == "window":
        run_in_window(job_arguments)
    else:
        run(*job_arguments)
