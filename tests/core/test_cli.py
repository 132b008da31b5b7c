import json
import os

import numpy as np
import pytest

from io_ovmesh.cli.host import Host
from io_ovmesh.cli.main import main
from io_ovmesh.model.mesh import Bounds
from io_ovmesh.model.vertices import Weights
from support import samples
from support.samples import read, write


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return call


def test_with_no_output_the_form_is_swapped_but_nothing_replaced(run, tmp_path):
    write(samples.quad(), "ROBOT.MESH")
    assert run("convert ROBOT.MESH") == (0, "", "")
    assert (tmp_path / "ROBOT.MESH.xml").read_text().startswith("<?xml")
    (tmp_path / "ROBOT.MESH").write_bytes(b"mine")
    status, _, errors = run("convert ROBOT.MESH.xml")
    assert (status, "--force" in errors, (tmp_path / "ROBOT.MESH").read_bytes()) == (1, True, b"mine")
    assert run("convert ROBOT.MESH.xml --force")[0] == 0
    assert read("ROBOT.MESH").version == "1.100"


def test_version_and_byte_order_anywhere_on_the_line(run):
    write(samples.quad(), "a.mesh")
    assert run("convert a.mesh --mesh-version 1.8 out/b.mesh --byte-order big")[0] == 0
    assert (read("out/b.mesh").version, read("out/b.mesh").byte_order) == ("1.8", "big")


def test_bad_input_gives_one_line_and_keeps_the_output(run, tmp_path):
    (tmp_path / "cut.mesh").write_bytes(b"\x00\x10[MeshSerializer_v1.100]\n\x00\x30")
    (tmp_path / "out.mesh").write_bytes(b"old")
    status, output, errors = run("convert cut.mesh out.mesh")
    assert (status, output, errors.count("\n"), (tmp_path / "out.mesh").read_bytes()) == (1, "", 1, b"old")
    assert errors.startswith("ovmesh: cut.mesh: byte 26")


def test_formats_that_need_blender_say_so(run):
    assert "blender --command ovmesh" in run("convert a.blend a.mesh")[2]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "convert",
        "convert a.mesh --mesh-version 7",
        "convert a.mesh b.mesh c.mesh",
        "info a --x",
        "convert a.mesh b.mesh --to xml",
    ],
)
def test_wrong_usage_is_status_2(run, line):
    with pytest.raises(SystemExit, match="2"):
        run(line)


def test_info_as_a_tree_and_as_json(run):
    write(samples.everything(), "a.mesh")
    write(samples.skeleton(), "a.skeleton")
    tree = run("info a.mesh")[1]
    assert all(part in tree for part in ("version: 1.100", "submeshes (3)", "colour colour_argb x4", "Smile"))
    assert json.loads(run("info a.mesh --json")[1])["triangles"] == 54
    assert json.loads(run("info a.skeleton --json")[1])["bones"][1] == {"name": "knee", "parent": "hip"}


def test_diff_across_formats(run):
    write(samples.quad(), "a.mesh", version="2.1")
    write(samples.quad(), "a.mesh.xml")
    write(samples.skinned(), "b.mesh")
    assert run("diff a.mesh a.mesh.xml")[:2] == (0, "the same\n")
    status, output, _ = run("diff a.mesh b.mesh")
    assert (status, "2 triangles against 18" in output) == (1, True)


FAULTS = {
    "NaN": lambda mesh, geometry: geometry.normals.fill(np.nan),
    "do not enclose": lambda mesh, geometry: setattr(mesh, "bounds", Bounds((0, 0, 0), (1, 1, 1), 9)),
    "radius": lambda mesh, geometry: setattr(mesh, "bounds", Bounds((0, 0, 0), (9, 9, 9), 1)),
    "16 unweighted": lambda mesh, geometry: setattr(geometry, "weights", Weights()),
    "'gone.skeleton' is missing": lambda mesh, geometry: setattr(mesh, "skeleton_link", "gone.skeleton"),
    "missing bones (9)": lambda mesh, geometry: geometry.weights.bones.fill(9),
}


@pytest.mark.parametrize("said", FAULTS)
def test_check_finds(run, tmp_path, said):
    mesh = samples.skinned()
    samples.write_rig(tmp_path, mesh)
    assert run("check leg.mesh")[0] == 0
    FAULTS[said](mesh, mesh.submeshes[0].geometry)
    write(mesh, "leg.mesh")
    status, output, _ = run("check leg.mesh")
    assert (status, said in output) == (1, True)


def test_check_finds_a_morph_layout_and_its_remedy_works(run):
    mesh = samples.morphed()
    mesh.version = "1.100"
    write(mesh, "a.mesh")
    assert "cannot play the morph" in run("check a.mesh")[1]
    assert [run(line)[0] for line in ("convert a.mesh", "convert a.mesh.xml b.mesh", "check b.mesh")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("link", "name"), [("LEG.Skeleton", "leg.skeleton"), (r"C:\art\leg.skeleton", "leg.skeleton.xml")]
)
def test_check_finds_skeletons_as_people_name_them(run, link, name):
    mesh = samples.skinned()
    mesh.skeleton_link = link
    write(mesh, "a.mesh")
    write(samples.skeleton(), name)
    status, output, _ = run("check a.mesh")
    assert (status, "note: the skeleton" in output) == (0, True)


def test_update_replaces_an_older_output(run):
    write(samples.quad(), "a.mesh")
    write(samples.skinned(), "a.mesh.xml")
    os.utime("a.mesh.xml", (0, 0))
    assert (run("convert a.mesh --update")[0], run("diff a.mesh a.mesh.xml")[0]) == (0, 0)


def test_a_folder_that_cannot_be_listed_stops_nothing_else(run, monkeypatch):
    for folder in ("locked", "open"):
        write(samples.quad(), f"in/{folder}/a.mesh")
    scan = os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", refusing)
    monkeypatch.setattr(Host, "worker_command", lambda *_: None)
    status, _, errors = run("convert in out")
    assert (status, "locked" in errors, errors.endswith("1 converted, 1 failed\n")) == (1, True, True)
