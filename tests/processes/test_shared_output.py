"""Runs that are killed, or that write into one folder at once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import samples
from support.commands import run, start
from support.materials import contents, defined_in, names_in, put, quads, script

KILLED = """
import os, sys
from io_ovmesh.cli.main import main

left = int(sys.argv[1])
def count_down(event, arguments):
    global left
    if event == "os.rename" and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(count_down)
main(["convert", "in/leg.mesh", "out/", "--mesh-version", "1.41"])
"""


@pytest.mark.parametrize("renames", [0, 1])
def test_the_next_run_undoes_and_clears_a_killed_one(tmp_path, renames):
    samples.write_rig(tmp_path / "in")
    run(tmp_path, "convert in/leg.mesh out/")
    before = contents(tmp_path / "out")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    assert subprocess.call([sys.executable, "-c", KILLED, str(renames)], cwd=tmp_path, env=environment) == 9
    assert (contents(tmp_path / "out") == before) == (renames == 0)
    put(tmp_path / "out/.123-abc.ovmesh-part", "of release 0.1.0")
    assert run(tmp_path, "convert in/leg.skeleton out/other.skeleton")[0] == 0
    (tmp_path / "out/other.skeleton").unlink()
    assert contents(tmp_path / "out") == before
    assert [path.name for path in (tmp_path / "out/.ovmesh").iterdir()] == ["written.jsonl"]


def test_runs_into_one_folder_at_once_each_keep_their_material(tmp_path):
    for number in range(6):
        quads(tmp_path / f"{number}/m{number}.mesh", "M")
        put(tmp_path / f"{number}/all.material", script("M", f"diffuse 1 1 1 0.{number}", "scene_blend alpha_blend"))
    processes = [start(tmp_path, f"convert {number}/m{number}.mesh out/ --with-materials") for number in range(6)]
    printed = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 6, printed
    materials = defined_in(tmp_path / "out")
    alphas = [materials[names_in(tmp_path / f"out/m{number}.mesh")[0]].alpha for number in range(6)]
    assert alphas == pytest.approx([number / 10 for number in range(6)])
