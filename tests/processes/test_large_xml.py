import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness.processes import children_of, field_of
from io_ovmesh.formats.ogre.xml import pieces
from io_ovmesh.model.mesh import Mesh, Submesh
from support import samples
from support.commands import run, start

linux = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    geometry, indices = samples.sheet(250)
    samples.write(Mesh([Submesh(name, indices, geometry) for name in "AB"]), folder / "a.mesh.xml")
    assert (folder / "a.mesh.xml").stat().st_size > pieces.SMALLEST_FILE
    assert run(folder, "convert a.mesh.xml alone.mesh --jobs 1") == (0, "", "")
    return folder


def paused_helpers(process):
    """Paused, so that the command cannot finish meanwhile."""
    while process.poll() is None:
        if len(helpers := children_of(process.pid)) == 2:
            signal_all(helpers, signal.SIGSTOP)
            return helpers
    return pytest.fail("it started no two processes")


def signal_all(numbers, kind):
    for number in numbers:
        with suppress(ProcessLookupError):
            os.kill(number, kind)


@pytest.mark.parametrize("method", ["spawn", *(["fork"] if sys.platform == "linux" else [])])
def test_processes_give_the_rows_themselves(large, method):
    script = f"""
import sys
from io_ovmesh.cli import cores, main
from io_ovmesh.formats.ogre.xml import mesh_reader
cores.START_METHOD, mesh_reader.Tables = {method!r}, None
sys.exit(main.main("convert a.mesh.xml shared.mesh --jobs 2".split()))
"""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([sys.executable, "-c", script], cwd=large, env=environment, check=True)
    assert (large / "shared.mesh").read_bytes() == (large / "alone.mesh").read_bytes()


@linux
def test_a_killed_process_costs_only_time(large):
    process = start(large, "convert a.mesh.xml survived.mesh --jobs 2")
    helpers = paused_helpers(process)
    os.kill(helpers[0], signal.SIGKILL)
    signal_all(helpers, signal.SIGCONT)
    assert (process.communicate(), process.returncode) == (("", ""), 0)
    assert (large / "survived.mesh").read_bytes() == (large / "alone.mesh").read_bytes()


@linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_stopping_leaves_no_process_and_no_file(large, name):
    process = start(large, f"convert a.mesh.xml {name}/a.mesh --jobs 2")
    helpers = paused_helpers(process)
    process.send_signal(getattr(signal, name))
    signal_all(helpers, signal.SIGCONT)
    assert process.communicate(timeout=60)[1] == ("" if name == "SIGKILL" else "ovmesh: interrupted\n")
    deadline = time.monotonic() + 60
    while any(field_of(number, "status", "State") not in (None, "Z") for number in helpers):
        assert time.monotonic() < deadline
    assert not (large / name).exists()


@pytest.mark.parametrize(
    ("verb", "damage", "cause"),
    [
        ("convert", b'<normal q="', "lacks its x"),
        ("check", b'<normal x="?', "not a number"),
        ("info", b"<", "well-formed"),
    ],
)
def test_a_fault_is_named_with_its_line(large, tmp_path, verb, damage, cause):
    content = (large / "a.mesh.xml").read_bytes()
    place = content.index(b'<normal x="', len(content) // 4)
    (tmp_path / "a.mesh.xml").write_bytes(content[:place] + content[place:].replace(b'<normal x="', damage, 1))
    line = content.count(b"\n", 0, place) + 1
    status, _, errors = run(tmp_path, f"{verb} a.mesh.xml --jobs 2")
    assert (status, errors.count("\n")) == (1, 1)
    assert f"a.mesh.xml: line {line}: " in errors
    assert cause in errors
