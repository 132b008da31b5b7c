"""The list of clips, the frame rate of imports, and exporting one clip alone."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from io_ovmesh.blender.common import arrays, compat
from io_ovmesh.blender.common.clip_sources import find_actions
from io_ovmesh.blender.common.clip_timing import KEPT_SPEED, NEW_SPEED
from io_ovmesh.blender.importer.frame_rate import USUAL_RATES, choose_frame_rate
from io_ovmesh.blender.ui import clip_list
from io_ovmesh.blender.ui.clip_playing import clips_of, is_playing
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.animation import Clip, Pose, PoseKey, PoseTrack, VertexClip
from support import objects, samples
from support.objects import animate, exported, imported, last_report, select
from support.samples import read


def write_walker(folder, rate=25, mesh=None):
    """Clips Walk and Wave, with a key on each of 11 and 6 frames."""
    rig = samples.skeleton()
    rig.clips = [
        Clip(name, last / rate, [samples.track(bone, np.arange(last + 1) / rate, angles=[*np.arange(last + 1) / 10])])
        for name, bone, last in (("Walk", 1, 10), ("Wave", 2, 5))
    ]
    return samples.write_rig(folder, mesh, rig)


def frame_rate():
    return bpy.context.scene.render.fps / bpy.context.scene.render.fps_base


def curves(armature, name):
    return compat.curves_of(bpy.data.actions[name], find_actions(armature)[bpy.data.actions[name]])


def key_frames(armature):
    found = (curve for action in find_actions(armature) for curve in curves(armature, action.name))
    return np.concatenate([arrays.read(curve.keyframe_points, "co", width=2)[:, 0] for curve in found])


def lengths(path):
    return {clip.name: pytest.approx(clip.length) for clip in read(path).clips}


@given(st.sampled_from([*USUAL_RATES, 15, 20, 59, 120]), st.lists(st.integers(1, 400), min_size=9, unique=True))
def test_keys_made_at_any_rate_come_to_lie_on_frames(rate, frames):
    times = np.float32(np.array(frames) / rate)
    placed = times * choose_frame_rate(times, 24)
    assert placed == pytest.approx(np.rint(placed), abs=0.021)


@pytest.mark.parametrize("times", [[], [0], [1, 2], [0.31, 1.27], [np.nan], np.random.default_rng(0).random(500) * 9])
def test_keys_that_fit_already_or_fit_no_rate_change_nothing(times):
    assert choose_frame_rate(np.array(times, float), 12) == 12


@pytest.mark.parametrize("rate", [25, 30, 60])
def test_import_sets_the_frame_rate_of_a_still_scene_and_the_file_comes_back(tmp_path, rate):
    objects.add("cube")
    path = write_walker(tmp_path / "in", rate)
    frames = key_frames(imported(path).parent)
    assert (frame_rate(), frames) == (rate, pytest.approx(np.rint(frames), abs=1e-4))
    assert f"{rate} fps" in last_report()
    exported(tmp_path / "leg.mesh")
    assert (tmp_path / "leg.skeleton").read_bytes() == path.with_suffix(".skeleton").read_bytes()


@pytest.mark.parametrize(
    ("name", "rate"), [("opendungeons/Kobold", 25), ("ogre-sinbad/Sinbad", 30), ("ogre/robot", 24)]
)
def test_the_keys_of_real_characters_lie_on_frames(corpus, name, rate):
    frames = key_frames(imported(corpus / f"{name}.mesh").parent)
    assert (frame_rate(), np.abs(frames - np.rint(frames)).max() < 0.01) == (rate, True)


ANIMATIONS = {
    "keys": lambda cube: cube.keyframe_insert("location"),
    "driver": lambda cube: cube.driver_add("location", 0),
    "cloth": lambda cube: cube.modifiers.new("Cloth", "CLOTH"),
}


@pytest.mark.parametrize("move", ANIMATIONS.values(), ids=ANIMATIONS)
def test_a_scene_with_animation_keeps_its_frame_rate(tmp_path, move):
    move(objects.add("cube"))
    imported(write_walker(tmp_path))
    assert frame_rate() == 24


def test_a_second_model_keeps_the_rate_of_the_first_unless_that_was_deleted(tmp_path):
    imported(write_walker(tmp_path / "a", 25))
    imported(write_walker(tmp_path / "b", 30), armature="NEW")
    assert frame_rate() == 25
    bpy.data.batch_remove(list(bpy.data.objects))
    imported(tmp_path / "b/leg.mesh")
    assert frame_rate() == 30


def test_a_failed_import_puts_the_frame_rate_back(tmp_path):
    write_walker(tmp_path)
    (tmp_path / "z.mesh").write_bytes(b"no mesh")
    with pytest.raises(RuntimeError, match=r"z\.mesh"):
        bpy.ops.import_scene.ogre(directory=str(tmp_path), files=[{"name": "leg.mesh"}, {"name": "z.mesh"}])
    assert frame_rate() == 24


@pytest.mark.parametrize("retimes", [False, True])
def test_unedited_clips_keep_their_speed_at_another_frame_rate(tmp_path, retimes):
    path = write_walker(tmp_path / "in")
    imported(path)
    bpy.context.scene.render.fps = 60
    if retimes:
        bpy.ops.anim.ovmesh_retime_clips()
    assert bpy.data.actions["Walk"].frame_end == pytest.approx(24 if retimes else 10)
    exported(tmp_path / "leg.mesh")
    assert (tmp_path / "leg.skeleton").read_bytes() == path.with_suffix(".skeleton").read_bytes()
    assert (f"{KEPT_SPEED}: Walk, Wave" in last_report()) != retimes


def test_an_edited_clip_takes_the_speed_that_blender_shows_and_is_named(tmp_path):
    armature = imported(write_walker(tmp_path / "in")).parent
    bpy.context.scene.render.fps = 50
    curves(armature, "Walk")[0].keyframe_points[0].co.y += 0.1
    exported(tmp_path / "leg.mesh")
    assert lengths(tmp_path / "leg.skeleton") == {"Walk": 0.2, "Wave": 0.2}
    assert f"{NEW_SPEED}: Walk\n" in last_report()


@pytest.mark.parametrize("make", [samples.posed, samples.morphed])
def test_pose_and_morph_clips_keep_their_speed_too(tmp_path, make):
    samples.write(make(), tmp_path / "in.mesh")
    imported(tmp_path / "in.mesh")
    bpy.context.scene.render.fps = 77
    assert differences(read(tmp_path / "in.mesh"), exported(tmp_path / "out.mesh")) == []


def test_clips_keep_their_speed_in_overload(tmp_path):
    imported(write_walker(tmp_path / "in"))
    bpy.context.scene.render.fps = 100
    bpy.ops.export_scene.overload(filepath=str(tmp_path / "Game/a.ovscene"))
    assert KEPT_SPEED in last_report()
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    bpy.ops.import_scene.overload(filepath=str(next(tmp_path.rglob("*.ovscene"))))
    assert bpy.data.actions["Walk"].frame_end / frame_rate() == pytest.approx(0.4, abs=0.005)


def test_node_clips_set_the_rate_and_keep_their_speed(tmp_path):
    keys = "".join(f'<keyframe time="{n / 25}"><position x="{n * n}" y="0" z="0"/></keyframe>' for n in range(4))
    clip = f'<animations><animation name="Slide" length="0.12">{keys}</animation></animations>'
    (tmp_path / "in.scene").write_text(
        f'<scene formatVersion="1.1"><nodes><node name="N">{clip}</node></nodes></scene>'
    )
    imported(tmp_path / "in.scene")
    assert frame_rate() == 25
    bpy.context.scene.render.fps = 50
    assert exported(tmp_path / "out.scene").nodes[0].clips[0].length == pytest.approx(0.12)


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("mod/sit.skeleton", "mod/sit.skeleton", ["Sit"]),
        ("mod/leg.mesh", "mod/leg.skeleton", ["Sit"]),
        ("game/leg.skeleton", "game/leg.skeleton", ["Walk", "Wave", "Sit"]),
        ("game/leg.mesh", "game/leg.skeleton", ["Walk", "Wave", "Sit"]),
    ],
)
def test_the_active_clip_goes_alone_into_a_new_file_and_joins_those_of_the_stock_one(tmp_path, name, written, expected):
    armature = imported(write_walker(tmp_path / "game"), import_clips=False).parent
    animate(armature.pose.bones["knee"], "location", {0: (0, 0, 0), 9: (0, 1, 0)}, "Sit")
    for _ in range(2):
        exported(tmp_path / name, clips="ACTIVE")
        assert list(lengths(tmp_path / written)) == expected
    exported(tmp_path / "all/leg.skeleton")
    assert list(lengths(tmp_path / "all/leg.skeleton")) == ["Walk", "Wave", "Sit"]


def listed():
    return clips_of(clip_list.model_of(bpy.context.view_layer.objects.active))


@pytest.fixture
def rows():
    yield bpy.context.window_manager.ovmesh_clips
    bpy.context.window_manager.ovmesh_clips.search = ""


def test_ticking_follows_the_search_and_export_follows_the_ticks(tmp_path, rows):
    imported(write_walker(tmp_path / "in"))
    bpy.ops.anim.ovmesh_tick_clips(export=False)
    assert [(row.name, row.length) for row in rows.rows] == [("Walk", "0.40 s"), ("Wave", "0.20 s")]
    rows.search = "AV"
    bpy.ops.anim.ovmesh_tick_clips(export=True)
    exported(tmp_path / "leg.mesh")
    assert list(lengths(tmp_path / "leg.skeleton")) == ["Wave"]
    assert [clip.name for clip in listed()] == ["Walk", "Wave"]


def test_playing_a_clip_sets_the_timeline_and_leaves_nothing_of_the_one_before(tmp_path):
    armature, _ = objects.arm()
    upper, lower = armature.pose.bones
    animate(upper, "location", {30: (1, 0, 0), 40: (2, 0, 0)}, "Late")
    animate(lower, "location", {0: (0, 3, 0), 5: (0, 4, 0)}, "Early").use_fake_user = False
    select(armature)
    scene = bpy.context.scene
    for name, span, shown in (("Late", (30, 40), [1, 0]), ("Early", (0, 5), [0, 3]), ("Late", (30, 40), [1, 0])):
        bpy.ops.anim.ovmesh_play_clip(name=name)
        assert (scene.frame_preview_start, scene.frame_preview_end, scene.frame_current) == (*span, span[0])
        assert [upper.location.x, lower.location.y] == shown
        assert [clip.name for clip in listed() if is_playing(clip)] == [name]
    bpy.ops.anim.ovmesh_play_clip()
    assert (scene.use_preview_range, scene.frame_end, upper.location.x) == (False, 250, 0)
    assert bpy.data.actions["Early"].users
    with pytest.raises(RuntimeError, match="no clip named 'Other'"):
        bpy.ops.anim.ovmesh_play_clip(name="Other")


def test_bones_and_shape_keys_of_one_name_are_one_row_and_play_together(tmp_path):
    mesh = samples.skinned()
    mesh.poses = [Pose("Smile", 0, np.uint32([0]), np.float32([[0, 1, 0]]))]
    mesh.clips = [VertexClip("Walk", 0.4, [PoseTrack(0, [PoseKey(0, [(0, 0)]), PoseKey(0.4, [(0, 1)])])])]
    obj = imported(write_walker(tmp_path, mesh=mesh))
    assert [(clip.name, len(clip.playing)) for clip in listed()] == [("Walk", 2), ("Wave", 1)]
    bpy.ops.anim.ovmesh_play_clip(name="Walk")
    assert obj.data.shape_keys.animation_data.action
    bpy.ops.anim.ovmesh_play_clip(name="Wave")
    assert (obj.data.shape_keys.animation_data.action, obj.parent.animation_data.action.name) == (None, "Wave")


def test_an_arranged_nla_track_is_listed_and_plays_alone():
    armature, _ = objects.arm()
    action = animate(armature.pose.bones[0], "location", {0: (1, 0, 0), 4: (2, 0, 0)}, "Step")
    track = armature.animation_data.nla_tracks.new()
    track.name, track.strips.new("Step", 10, action).repeat = "Steps", 2
    select(armature)
    bpy.ops.anim.ovmesh_play_clip(name="Steps")
    assert (bpy.context.scene.frame_preview_end, armature.pose.bones[0].location.x) == (18, 1)
    assert [clip.name for clip in listed() if is_playing(clip)] == ["Steps"]


def test_the_clips_of_a_target_stay_listed_while_others_play():
    armature, _ = objects.arm()
    target = objects.link("Target", None)
    armature.pose.bones[0].constraints.new("COPY_LOCATION").target = target
    animate(armature.pose.bones[1], "location", {0: (0, 0, 0), 5: (0, 1, 0)}, "Nod")
    animate(target, "location", {0: (2, 0, 0), 5: (3, 0, 0)}, "Reach").use_fake_user = False
    select(armature)
    for name in ("Nod", "", "Reach"):
        bpy.ops.anim.ovmesh_play_clip(name=name)
        assert [(clip.name, is_playing(clip)) for clip in listed()] == [(n, n == name) for n in ("Nod", "Reach")]
    assert armature.pose.bones[0].head.x == pytest.approx(2)
