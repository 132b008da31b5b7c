"""Torchlight's clips come in through the .ANIMATION file, and go back to their own files."""

import shutil
import zipfile
from dataclasses import replace

import bpy
import pytest

from harness.playback import largest_gap
from io_ovmesh.blender.common import compat
from io_ovmesh.formats.ogre.clip_list import events_of, read_clip_list
from support import samples
from support.folders import new_file, open_file, save_as
from support.materials import backups, contents
from support.objects import animate, arm, exported, imported, last_report, select
from support.samples import read
from support.torchlight import LIST, encoded, write_model


@pytest.fixture
def game(tmp_path):
    write_model(tmp_path / "game")
    return tmp_path / "game"


def changed_by_export(folder, name="leg.mesh", **options):
    before = contents(folder)
    exported(folder / name, materials="NONE", **options)
    return {name for name, content in contents(folder).items() if content != before.get(name)} - {"leg.mesh"}


def markers_of(name):
    rate = bpy.context.scene.render.fps
    return {marker.name: marker.frame / rate for marker in bpy.data.actions[name].pose_markers}


def lift_first_key(name):
    action = bpy.data.actions[name]
    curve = next(iter(compat.curves_of(action, next(iter(getattr(action, "slots", ())), None))))
    curve.keyframe_points[0].co.y += 0.5


def test_listed_clips_play_as_their_files_do_and_events_are_markers(judge, game):
    leg = imported(game / "leg.mesh")
    assert sorted(bpy.data.actions.keys()) == ["Bend", "Hop"]
    assert markers_of("Bend") == pytest.approx(
        {"HIT": 10.88 / 30, "PLAYSOUND": 0.1}, abs=0.5 / bpy.context.scene.render.fps
    )
    exported(game.parent / "ogre/leg.mesh", target="OGRE_14")
    assert [clip.name for clip in read(game.parent / "ogre/leg.skeleton").clips] == ["Bend", "Hop"]
    assert largest_gap(leg, *judge.dump(game.parent / "ogre/leg.mesh")) < 1e-3


def test_an_unedited_model_changes_nothing_and_takes_its_files_along(game):
    imported(game / "leg.mesh")
    save_as(game.parent / "a.blend")
    open_file(game.parent / "a.blend")
    assert not changed_by_export(game)
    assert not changed_by_export(game, target="TORCHLIGHT")
    exported(game.parent / "mod/leg.mesh", materials="NONE")
    theirs, ours = (
        {n.lower(): c for n, c in contents(f).items() if n != "leg.mesh"} for f in (game, game.parent / "mod")
    )
    assert ours == theirs


def test_a_model_comes_out_of_the_games_zip_and_goes_into_a_mods(game):
    archive = shutil.make_archive(game.parent / "pak", "zip", game.parent, "game")
    stock = contents(game)
    shutil.rmtree(game)
    imported(f"{archive}/game/leg.mesh")
    assert "HIT" in markers_of("Bend")
    bpy.ops.export_scene.ogre(filepath=str(game.parent / "mod.zip/leg.mesh"), materials="NONE")
    with zipfile.ZipFile(game.parent / "mod.zip") as mod:
        assert mod.read("Bend.skeleton") == stock["BEND.SKELETON"]
        assert mod.read("LEG.ANIMATION") == stock["LEG.ANIMATION"]


def test_a_garment_leaves_the_clips_in_the_folder_of_its_skeleton(game):
    (wardrobe := game.parent / "wardrobe").mkdir()
    shutil.move(game / "leg.mesh", wardrobe)
    imported(wardrobe / "leg.mesh", search_folders=str(game.parent))
    assert "HIT" in markers_of("Bend")
    assert not changed_by_export(wardrobe)


def test_a_moved_marker_changes_one_line(game):
    bpy.context.scene.render.fps = 30
    animate(bpy.context.scene, "gravity", {1: (0, 0, -9)})
    imported(game / "leg.mesh")
    hit = bpy.data.actions["Bend"].pose_markers["HIT"]
    for hit.frame in (15, 20):
        assert changed_by_export(game) == {"LEG.ANIMATION"}
        assert (game / "LEG.ANIMATION").read_bytes() == encoded(LIST.replace("10.88", str(hit.frame)))
    assert backups(game, "LEG.ANIMATION") == [encoded(LIST)]


def test_an_edited_clip_goes_back_to_its_file_and_a_new_one_is_listed(game):
    leg = imported(game / "leg.mesh")
    lift_first_key("Hop")
    lift_first_key("Bend")
    assert changed_by_export(game) == {"BEND.SKELETON", "HOP.SKELETON"}
    assert [clip.name for clip in read(game / "HOP.SKELETON").clips] == ["Take 1"]
    rate = bpy.context.scene.render.fps
    sit = animate(leg.parent.pose.bones["hip"], "location", {5: (0, 0, 0), 5 + rate: (0, 1, 0)}, "Sit")
    sit.pose_markers.new("FOOTSTEP").frame = 5 + rate
    copy = bpy.data.actions["Bend"].copy()
    copy.name, copy.use_fake_user = "Bend2", True
    assert changed_by_export(game) == {"Sit.skeleton", "Bend2.skeleton", "LEG.ANIMATION"}
    listed = read_clip_list(game / "LEG.ANIMATION")
    assert list(events_of(listed.find("Sit.skeleton")).values()) == [("FOOTSTEP", 30)]
    assert listed.find("Sit.skeleton").get("DURATION") == "1"
    assert listed.find("Bend2.skeleton").sections("KEY")[1].get("SOUND") == "Épée"
    assert not changed_by_export(game)


def test_one_clip_is_exported_under_the_name_of_its_file(game):
    armature = imported(game / "leg.mesh").parent
    lift_first_key("Bend")
    bpy.ops.anim.ovmesh_play_clip(name="Bend")
    select(armature)
    assert changed_by_export(game, "BEND.SKELETON", clips="ACTIVE") == {"BEND.SKELETON"}
    assert [clip.name for clip in read(game / "BEND.SKELETON").clips] == ["Bend"]


def test_a_new_model_gets_a_list_and_comes_back_through_it(tmp_path):
    armature, _ = arm()
    animate(armature.pose.bones["lower"], "location", {0: (0, 0, 0), 24: (0, 1, 0)}, "Idle").pose_markers.new(
        "HIT"
    ).frame = 12
    select(armature)
    exported(tmp_path / "ARM.MESH", target="TORCHLIGHT_2", materials="NONE")
    assert (
        (tmp_path / "ARM.ANIMATION")
        .read_bytes()
        .startswith(encoded("[ANIMATIONS]\n\t[ANIMATION]\n\t\t<STRING>FILE:Idle"))
    )
    new_file()
    imported(tmp_path / "ARM.MESH")
    assert markers_of("Idle") == {"HIT": 0.5}


def test_a_clip_file_of_another_model_is_neither_taken_nor_in_the_way(game):
    shutil.move(game / "HOP.SKELETON", game.parent / "HOP.SKELETON")
    leg = imported(game / "leg.mesh", search_folders=str(game.parent))
    assert "Hop.skeleton was not found" in last_report()
    animate(leg.parent.pose.bones["hip"], "location", {0: (0, 0, 0), 5: (0, 1, 0)}, "Hop")
    assert changed_by_export(game) == {"Hop.skeleton"}


@pytest.mark.parametrize("content", [None, b"\x01\xff compiled"])
def test_without_a_readable_list_the_clip_files_of_the_folder_come_in(game, content):
    samples.write(read(game / "leg.skeleton"), game / "leg.skeleton", version="1.41")
    (game / "LEG.ANIMATION").write_bytes(content) if content else (game / "LEG.ANIMATION").unlink()
    for name in ("other.mesh", "other.skeleton"):
        shutil.copy(game / ("HOP.SKELETON" if "skeleton" in name else "leg.mesh"), game / name)
    imported(game / "leg.mesh")
    assert sorted(bpy.data.actions.keys()) == ["Bend", "HOP"]
    assert not changed_by_export(game)


def test_clip_files_that_are_chosen_with_their_mesh_come_in_once(game):
    imported(game / "leg.mesh", directory=str(game), files=[{"name": "leg.mesh"}, {"name": "BEND.SKELETON"}])
    assert sorted(bpy.data.actions.keys()) == ["Bend", "Hop"]


def test_a_broken_list_or_clip_costs_only_itself(game):
    samples.write(replace(samples.skeleton(), clips=[]), game / "HOP.SKELETON")
    (game / "BEND.SKELETON").write_bytes(b"junk")
    imported(game / "leg.mesh")
    assert "BEND.SKELETON" in last_report()
    assert "Hop.skeleton holds no clip" in last_report()
    (game / "LEG.ANIMATION").write_bytes(encoded(LIST[:-15]))
    new_file()
    leg = imported(game / "leg.mesh")
    assert "ends before [/ANIMATIONS]" in last_report()
    animate(leg.parent.pose.bones["hip"], "location", {0: (0, 0, 0), 5: (0, 1, 0)}, "Sit")
    assert "LEG.ANIMATION" not in changed_by_export(game, target="TORCHLIGHT")
    assert "was not updated" in last_report()
