"""`ovmesh convert` into folders that hold other things, `--update` and `restore`."""

import json
import os
import sys
from dataclasses import replace

import pytest

from io_ovmesh.cli.main import main
from io_ovmesh.geometry.comparison import differences
from support import samples
from support.materials import backups, contents, defined_in, names_in, png, put, quads, script
from support.samples import read


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main([*line.split(), *(["-j", "1"] if "restore" not in line else [])]) == status
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def mod(tmp_path):
    samples.write_rig(tmp_path / "mod")
    put(tmp_path / "mod/skin.material", script("Skin", unit="texture skin.png"))
    put(tmp_path / "mod/skin.png", png(1))
    return tmp_path / "mod"


def texture_shown_by(mesh):
    return defined_in(mesh.parent)[names_in(mesh)[0]].base_texture.path.read_bytes()


def test_a_hand_edit_stays_until_it_is_forced_aside(run, mod, tmp_path):
    run("convert mod/leg.mesh out/ --with-materials")
    edited = put(tmp_path / "out/skin.material", script("Skin", "lighting off")).read_bytes()
    assert "--force" in run("convert mod/leg.mesh out/ --with-materials")
    assert (tmp_path / "out/skin.material").read_bytes() == edited
    run("convert mod/leg.mesh out/ --with-materials --force")
    assert contents(tmp_path / "out") == contents(mod)
    assert backups(tmp_path, "skin.material") == [edited]


@pytest.mark.parametrize(
    "theirs",
    [
        {"skin.png": png(9)},
        {"skin.material": script("Other")},
        {"all.material": script("Skin", unit="texture skin.png"), "skin.png": png(9)},
        {"materials/scripts/all.material": script("Skin")},
    ],
    ids=range(4),
)
def test_another_models_files_stay_and_the_mesh_still_looks_right(run, mod, tmp_path, theirs):
    before = {
        put(tmp_path / "out" / name, content): (tmp_path / "out" / name).read_bytes()
        for name, content in theirs.items()
    }
    run("convert mod/leg.mesh out/ --with-materials")
    assert {path: path.read_bytes() for path in before} == before
    assert texture_shown_by(tmp_path / "out/leg.mesh") == png(1)
    written = contents(tmp_path / "out")
    run("convert mod/leg.mesh out/ --with-materials")
    assert contents(tmp_path / "out") == written


@pytest.mark.parametrize("output", ["out/", "out/leg.mesh"])
def test_a_skeleton_that_lacks_the_bones_is_not_linked(run, mod, tmp_path, output):
    small = samples.Skeleton(samples.skeleton().bones[:1])
    samples.write(small, tmp_path / "out/leg.skeleton")
    run(f"convert mod/leg.mesh {output}")
    assert not differences(samples.skeleton(), read(tmp_path / "out" / read(tmp_path / "out/leg.mesh").skeleton_link))
    assert not differences(small, read(tmp_path / "out/leg.skeleton"))


@pytest.mark.parametrize("inputs", ["mod", "mod/leg.mesh"])
@pytest.mark.parametrize("change", ["leg.skeleton", "skin.material", "skin.png", "option", "output"])
def test_update_notices(run, mod, tmp_path, inputs, change):
    line = f"convert {inputs} out/ --with-materials --update --json"
    run(line)
    assert json.JSONDecoder().raw_decode(run(line))[0]["done"] == 0
    if change == "option":
        run(f"{line} --mesh-version 1.41")
        assert read(tmp_path / "out/leg.mesh").version == "1.41"
        assert read(tmp_path / "out/leg.skeleton").version == "1.10"
        return
    if change == "leg.skeleton":
        samples.write(samples.Skeleton(samples.skeleton().bones), mod / change)
    elif change == "output":
        (tmp_path / "out/skin.png").unlink()
    else:
        put(mod / change, (mod / change).read_bytes() + b"\n")
    run(line)
    assert contents(tmp_path / "out") == contents(mod)
    assert not backups(tmp_path / "out")


def test_update_notices_a_texture_that_was_missing(run, mod, tmp_path):
    (mod / "skin.png").rename(tmp_path / "away")
    run("convert mod out --with-materials")
    (tmp_path / "away").rename(mod / "skin.png")
    run("convert mod out --with-materials --update")
    assert contents(tmp_path / "out") == contents(mod)


def test_a_folder_that_was_converted_in_place_is_restored(run, mod):
    before = contents(mod)
    assert "ovmesh restore" in run("convert mod mod --mesh-version 1.41 --force")
    assert "leg.skeleton" in run("restore mod --list")
    assert contents(mod) != before
    run("restore mod")
    assert contents(mod) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_in_an_input_folder_brings_no_private_mesh(run, mod, tmp_path):
    os.symlink(quads(tmp_path / "private/secret.mesh", "M"), mod / "free.mesh")  # noqa: PTH211
    assert "Search Folders" in run("convert mod out")
    assert "free.mesh" not in contents(tmp_path / "out")
    run("convert mod out --search-folders private")
    assert "free.mesh" in contents(tmp_path / "out")


@pytest.mark.parametrize("checked", ["res", "res/models/a/b/hero.mesh --search-folders res"])
def test_check_finds_a_material_that_two_scripts_define(run, tmp_path, checked):
    quads(tmp_path / "res/models/a/b/hero.mesh", "M")
    for name in ("res/models/a/b/hero.material", "res/materials/scripts/people.material"):
        put(tmp_path / name, script("M"))
    assert "'M' is defined in both" in run(f"check {checked}", status=1)


def test_separate_mods_may_each_define_a_name(run, tmp_path):
    for name in ("mods/one/a.material", "mods/two/a.material"):
        put(tmp_path / name, script("M"))
    assert "2 passed" in run("check mods")


def test_a_scene_named_just_by_its_suffix(run, tmp_path):
    put(tmp_path / ".scene", '<scene formatVersion="1.1"><nodes><node name="A"/></nodes></scene>')
    assert "nodes: 1" in run("info .scene")
    run("convert .scene out/a.scene")
    assert [node.name for node in read(tmp_path / "out/a.scene").nodes] == ["A"]


def other_rig():
    rig = samples.skeleton()
    return replace(rig, bones=[replace(bone, position=bone.position + 5) for bone in rig.bones])


def test_a_second_folder_leaves_the_skeleton_of_the_first(run, mod, tmp_path):
    samples.write_rig(tmp_path / "other", rig=other_rig()).rename(tmp_path / "other/paw.mesh")
    run("convert mod out")
    assert "2 converted" in run("convert other out")
    for mesh, rig in (("leg", "mod"), ("paw", "other")):
        linked = read(tmp_path / "out" / read(tmp_path / f"out/{mesh}.mesh").skeleton_link)
        assert not differences(linked, read(tmp_path / rig / "leg.skeleton"))


def test_a_mesh_that_goes_alone_does_not_land_on_as_many_other_bones(run, mod, tmp_path):
    samples.write_rig(tmp_path / "out", rig=other_rig())
    run("convert mod/leg.mesh out/paw.mesh")
    assert not differences(read(tmp_path / "out" / read(tmp_path / "out/paw.mesh").skeleton_link), samples.skeleton())


@pytest.mark.parametrize(
    ("reference", "given", "is_copied"),
    [("../own/t.png", "a/models", False), ("../.own/t.png", "a", False), ("../own/t.png", "a", True)],
)
def test_a_folders_name_does_not_open_its_neighbours(run, tmp_path, reference, given, is_copied):
    quads(tmp_path / "a/models/x.mesh", "M")
    put(tmp_path / "a/models/x.material", script("M", unit=f"texture {reference}"))
    put(tmp_path / "a" / reference[3:], png(7))
    run(f"convert {given} out --with-materials")
    assert (png(7) in contents(tmp_path / "out").values()) == is_copied


def test_force_with_update_replaces_a_hand_edit_that_had_stayed(run, mod, tmp_path):
    run("convert mod out --with-materials")
    put(tmp_path / "out/skin.material", script("Skin", "lighting off"))
    run("convert mod out --with-materials --update --force")
    assert contents(tmp_path / "out") == contents(mod)


def test_a_record_that_lost_its_last_line_end_goes_on(run, mod, tmp_path):
    run("convert mod/leg.mesh out/a.mesh")
    record = tmp_path / "out/.ovmesh/written.jsonl"
    record.write_text(record.read_text().rstrip())
    run("convert mod/leg.mesh out/b.mesh")
    run("convert mod/leg.mesh out/b.mesh --mesh-version 1.8")
    assert not backups(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_to_itself_and_an_impossible_folder_fail_no_other_file(run, mod, tmp_path):
    (mod / "loop.mesh").symlink_to("loop.mesh")
    put(mod / "resources.cfg", "FileSystem=/a\0b/textures\n")
    (mod / "skin.png").unlink()
    assert "1 failed" in run("convert mod out --with-materials", 1)
    assert "leg.mesh" in contents(tmp_path / "out")


def test_check_notes_a_name_that_two_far_folders_define(run, tmp_path):
    for folder in ("art/people/heroes", "scripts/deep"):
        put(tmp_path / "game" / folder / "a.material", script("M"))
    assert "'M' is defined in both" in run("check game")
