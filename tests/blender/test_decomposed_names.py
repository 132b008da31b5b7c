"""macOS may give `é` back as `e` and an accent, and means the same file."""

import bpy

from io_ovmesh.cli.main import main
from support import samples
from support.objects import add, exported, imported, select

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


def test_with_nothing_selected_a_file_gets_the_object_that_came_from_it(tmp_path):
    samples.write(samples.quad(), tmp_path / f"{COMPOSED}.mesh")
    imported(tmp_path / f"{COMPOSED}.mesh")
    add("cube")
    select()
    assert [len(submesh.indices) for submesh in exported(tmp_path / f"out/{DECOMPOSED}.mesh").submeshes] == [6]


def test_two_meshes_of_one_skeleton_share_its_armature(tmp_path):
    samples.write(samples.skeleton(), tmp_path / f"{COMPOSED}.skeleton")
    for number, name in enumerate((COMPOSED, DECOMPOSED)):
        mesh = samples.skinned()
        mesh.skeleton_link = f"{name}.skeleton"
        samples.write(mesh, tmp_path / f"{number}.mesh")
    for number in range(2):
        imported(tmp_path / f"{number}.mesh")
    assert len(bpy.data.armatures) == 1


def test_two_inputs_never_write_one_output(tmp_path, capsys):
    inputs = [tmp_path / "a" / f"{COMPOSED}.mesh", tmp_path / "b" / f"{DECOMPOSED}.mesh"]
    for path in inputs:
        samples.write(samples.quad(), path)
    assert main(["convert", *map(str, inputs), str(tmp_path / "out")]) == 1
    assert "already that of" in capsys.readouterr().err
