import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support import samples
from support.commands import run, start
from support.materials import put
from support.samples import read, write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and pipes")


def files(folder):
    """All but the manifest, so that a part or a lock that is left shows."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "written.jsonl")
    return sorted(path.relative_to(folder).as_posix() for path in paths)


@pytest.fixture
def mod(tmp_path):
    for name in ("a.mesh", "props/B.MESH"):
        write(samples.quad(), tmp_path / "in" / name, version="1.40")
    samples.write_rig(tmp_path / "in" / "people")
    write(samples.skinned(), tmp_path / "in" / "people" / "boot.mesh")
    return tmp_path


def test_a_tree_is_mirrored_and_one_bad_file_stops_nothing(mod):
    (mod / "in" / "bad.mesh").write_bytes(b"junk")
    status, output, errors = run(mod, "convert in out --mesh-version 1.8 --jobs 2 --json")
    assert files(mod / "out") == [name for name in files(mod / "in") if name != "bad.mesh"]
    assert read(mod / "out" / "props" / "B.MESH").version == "1.8"
    assert (status, json.loads(output)["done"], "bad.mesh" in errors) == (1, 5, True)
    assert errors.endswith("5 converted, 1 failed\n")


def test_a_skeleton_comes_along_once_in_the_output_form(mod):
    assert run(mod, "convert in/people/leg.mesh in/people/boot.mesh out --to xml")[0] == 0
    assert files(mod / "out") == ["boot.mesh.xml", "leg.mesh.xml", "leg.skeleton.xml"]


def test_up_to_date_files_are_skipped(mod):
    run(mod, "convert in in/out")
    os.utime(mod / "in" / "out" / "a.mesh", (0, 0))
    assert run(mod, "convert in in/out --update")[2] == "1 converted, 4 skipped, 0 failed\n"


def test_two_inputs_never_write_one_output(mod):
    write(samples.skinned(), mod / "in" / "a.mesh.xml")
    status, _, errors = run(mod, "convert in out --to mesh")
    assert (status, "already that of" in errors) == (1, True)
    assert read(mod / "out" / "a.mesh").submeshes[0].material == "Stone"


def test_a_folder_is_converted_in_place_only_with_force(mod):
    assert run(mod, "convert in in --mesh-version 1.100")[0] == 1
    assert read(mod / "in" / "a.mesh").version == "1.40"
    assert run(mod, "convert in in --mesh-version 1.100 --force")[0] == 0
    assert read(mod / "in" / "a.mesh").version == "1.100"


def test_info_and_check_take_folders(mod):
    assert len(json.loads(run(mod, "info in --json")[1])["files"]) == 5
    assert run(mod, "check in")[::2] == (0, "5 passed, 0 failed\n")


def blocked_on_pipe(mod):
    """Starts a batch, and returns once its worker waits for the input that is a pipe."""
    os.mkfifo(mod / "in" / "b.mesh")
    process = start(mod, "convert in out --jobs 1")
    return process, (mod / "in" / "b.mesh").open("wb")


def child_of(process):
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"PPid:\t{process.pid}\n" in status.read_text():
                return int(status.parent.name)
    return None


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")
def test_a_crashed_worker_costs_one_file(mod):
    process, pipe = blocked_on_pipe(mod)
    with pipe:
        worker = child_of(process)
        put(mod / "out/.ovmesh/of-the-worker.part/0.new", "half")
        os.kill(worker, signal.SIGKILL)
        errors = process.communicate()[1]
    assert (process.returncode, "b.mesh: the worker crashed" in errors, len(files(mod / "out"))) == (1, True, 5)


@posix
def test_ctrl_c_leaves_no_partial_file(mod):
    process, pipe = blocked_on_pipe(mod)
    with pipe:
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert (process.returncode, errors, files(mod / "out")) == (130, "ovmesh: interrupted\n", ["a.mesh"])


@posix
def test_a_terminal_gets_a_progress_bar(mod):
    screen, terminal = os.openpty()
    start(mod, "convert in out", stderr=terminal).communicate()
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert "[########################] 5/5" in shown
