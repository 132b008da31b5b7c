"""What Windows' shells and its Python leave to the program."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from io_ovmesh.cli.host import Host
from io_ovmesh.cli.main import main
from support import samples
from support.materials import contents

windows = pytest.mark.skipif(sys.platform != "win32", reason="is about Windows")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command line beside a folder of meshes, with `/` as the system's own separator."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Host, "worker_command", lambda *_: None)  # Under Wine, each would take seconds to start.
    samples.write(samples.quad(), tmp_path / "mod[1]/a.mesh")
    samples.write(samples.with_levels(), tmp_path / "mod[1]/b.mesh")
    return lambda line: (main(line.replace("/", os.sep).split()), "".join(capsys.readouterr()))


@pytest.mark.parametrize("pattern", ["mod[1]/*.mesh", "mod[1]/?.mesh", "mod*", "*/a.* */b.mesh"])
def test_wildcards_name_files_and_folders(run, pattern):
    assert "2 passed, 0 failed" in run(f"check {pattern}")[1]
    assert "2 read, 0 failed" in run(f"info {pattern}")[1]


def test_a_match_is_never_taken_for_the_output(run, tmp_path):
    before = contents(tmp_path / "mod[1]")
    assert run("convert mod[1]/*.mesh")[0] == 0
    after = contents(tmp_path / "mod[1]")
    assert (after.keys() - before.keys(), after["b.mesh"]) == ({"a.mesh.xml", "b.mesh.xml"}, before["b.mesh"])
    assert "--force replaces it" in run("convert mod[1]/*.mesh")[1]


@pytest.mark.parametrize(("pattern", "names"), [("*.mesh", ["a.mesh", "b.mesh"]), ("a*", ["a.mesh"])])
def test_matches_go_into_a_folder_however_few(run, tmp_path, pattern, names):
    assert run(f"convert mod[1]/{pattern} out")[0] == 0
    assert sorted(contents(tmp_path / "out")) == names


def test_a_wildcard_without_matches_fails_by_name(run):
    status, printed = run("check mod[1]/*.skeleton")
    assert (status, printed.count("\n"), "*.skeleton: " in printed) == (1, 1, True)


@windows
def test_a_quoted_folder_may_end_with_a_backslash(run, tmp_path):
    assert run('convert mod[1]/a.mesh out"')[0] == 0  # As Windows hands over "out\".
    assert list(contents(tmp_path / "out")) == ["a.mesh"]


@windows
def test_the_worker_of_a_venv_is_the_process_that_was_started(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    script = """
import subprocess, sys
from io_ovmesh.cli.host import Host
(python, *_), environment = Host().worker_command([])
worker = subprocess.Popen([python, "-c", "import os, sys; print(os.getpid(), sys.prefix)"], env=environment, stdout=-1)
assert worker.communicate()[0].decode().strip() == f"{worker.pid} {sys.prefix}"
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])}
    subprocess.run([tmp_path / "Scripts/python.exe", "-c", script], env=environment, check=True)
