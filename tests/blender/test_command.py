"""`blender --command ovmesh`, and characters that come from or go to other formats."""

import json

import bpy
import pytest

from harness.playback import largest_gap
from io_ovmesh.blender.cli.command import run_command
from io_ovmesh.files import manifest
from io_ovmesh.geometry.comparison import differences
from support import objects, samples
from support.samples import read


def convert(*words):
    return run_command(["convert", *map(str, words)])


def test_a_blend_file_gives_every_visible_mesh_whatever_was_selected(tmp_path):
    objects.add("plane")
    objects.add("cube")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    assert convert(tmp_path / "a.blend", tmp_path / "out" / "a.mesh", "--tangents", "none") == 0
    (submesh,) = read(tmp_path / "out" / "a.mesh").submeshes
    assert (len(submesh.indices), submesh.geometry.tangents) == (42, None)


@pytest.mark.parametrize("options", [("--to", "obj"), ("--generated-lods", "1")])
def test_a_batch_reads_each_line_of_the_record_once(tmp_path, monkeypatch, options):
    for number in range(10):
        samples.write(samples.with_levels(), tmp_path / "in" / f"rock{number}.mesh")
    lines, load = [], manifest.load_record
    monkeypatch.setattr(manifest, "load_record", lambda *given: lines.append(given[:2]) or load(*given))
    assert convert(tmp_path / "in", tmp_path / "out", *options) == 0
    entries = [line for kind, line in lines if kind is manifest.Entry]
    assert len(entries) == len(set(entries)) >= 9


@pytest.mark.slow
@pytest.mark.parametrize("form", ["blend", "glb", "gltf", "fbx", "obj"])
def test_a_folder_goes_to_another_format_and_back(tmp_path, capfd, form):
    samples.write_rig(tmp_path / "in" / "people")
    samples.write(samples.with_levels(), tmp_path / "in" / "rock.mesh")
    (tmp_path / "in" / "bad.mesh").write_bytes(b"junk")
    objects.add("cube")
    capfd.readouterr()
    assert convert(tmp_path / "in", tmp_path / "out", "--to", form, "--json") == 1
    assert [job["status"] for job in json.loads(capfd.readouterr().out)["files"]] == ["failed", "done", "done"]
    assert convert(tmp_path / "out", tmp_path / "back", "--to", "mesh", "--tangents", "none") == 0
    rock = read(tmp_path / "back" / "rock.mesh")
    assert differences(samples.with_levels(), rock) == ([] if form == "blend" else ["levels of detail: 2 against 0"])
    if form != "obj":
        (skeleton,) = map(read, (tmp_path / "back" / "people").glob("*.skeleton"))
        assert sorted(clip.name for clip in skeleton.clips) == ["Bend", "Hop"]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["fbx", "glb"])
def test_a_textured_animated_character_of_another_format_plays_in_ogre_14(tmp_path, judge, form):
    armature, tube = objects.arm()
    armature.scale, armature.rotation_euler.x = (0.01,) * 3, 1.5708
    objects.animate(
        armature.pose.bones["lower"], "rotation_quaternion", {1: (1, 0, 0, 0), 21: (0.8, 0.6, 0, 0)}, "Wave"
    )
    tube.data.uv_layers.new()
    tube.data.materials.append(objects.textured_material("Cloth"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"))
    assert convert(tmp_path / "hero.blend", tmp_path / f"hero.{form}") == 0
    assert convert(tmp_path / f"hero.{form}", tmp_path / "game" / "hero.mesh", "--target", "ogre-14") == 0
    assert {path.suffix for path in (tmp_path / "game").glob("[!.]*")} == {".mesh", ".skeleton", ".material", ".png"}
    meta, dumped = judge.dump(tmp_path / "game" / "hero.mesh")
    assert len(meta["animations"]) == 1
    assert largest_gap(bpy.data.objects["Tube"], meta, dumped) < 1e-3
    assert "ScriptCompiler" not in judge.render(tmp_path / "game" / "hero.mesh", tmp_path / "hero.png")


@pytest.mark.parametrize("name", ["a.blend", "a.glb", "a.fbx", "missing.obj"])
def test_a_bad_file_of_another_format_gives_one_message(tmp_path, capsys, name):
    if "missing" not in name:
        (tmp_path / name).write_bytes(b"junk")
    assert convert(tmp_path / name, tmp_path / "a.mesh") == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert (last.startswith("ovmesh: "), name in last, (tmp_path / "a.mesh").exists()) == (True, True, False)


def test_wrong_usage_is_status_2():
    assert convert("a.blend", "a.mesh", "--scope", "some") == 2


def test_two_different_rigs_of_one_skeleton_name_each_get_a_skeleton(tmp_path):
    armature = objects.imported(samples.write_rig(tmp_path)).parent
    (tmp_path / "in").mkdir()
    for name, size in (("big", 2), ("small", 1)):
        armature.scale = (size,) * 3
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in" / f"{name}.blend"))
    assert convert(tmp_path / "in", tmp_path / "out", "--to", "mesh") == 0
    big, small = (
        read(tmp_path / "out" / read(tmp_path / f"out/{name}.mesh").skeleton_link) for name in ("big", "small")
    )
    assert big.bones[3].position == pytest.approx(2 * small.bones[3].position)


def test_levels_are_generated_from_one_mesh_file_to_another(tmp_path):
    objects.add("uv_sphere")
    objects.exported(tmp_path / "a.mesh")
    assert convert(tmp_path / "a.mesh", tmp_path / "out" / "a.mesh", "--generated-lods", 2) == 0
    assert len(read(tmp_path / "out" / "a.mesh").lods) == 2
