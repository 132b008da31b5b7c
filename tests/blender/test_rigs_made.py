"""Rigs made in Blender must play in Ogre as they do there."""

import bpy
import numpy as np
import pytest

from harness.playback import largest_gap, shown_positions
from support import objects
from support.materials import backups
from support.objects import animate, arm, editing, exported, last_report, select
from support.samples import read


@pytest.fixture
def gap(tmp_path, judge):
    """Exports a rig, and gives how far Ogre's playing strays from Blender's, as a share of the size."""

    def measure(armature, *meshes, **options):
        select(armature)
        before = objects.snapshot()
        exported(tmp_path / "a.mesh", **options)
        assert objects.snapshot() == before
        meta, dumped = judge.dump(tmp_path / "a.mesh")
        assert meta["animations"]
        return largest_gap(meshes[0], meta, dumped, *meshes[1:])

    return measure


def bend(armature, action="Bend", linear=False):
    return animate(
        armature.pose.bones["lower"], "rotation_quaternion", {1: (1, 0, 0, 0), 11: (0.8, 0.6, 0, 0)}, action, linear
    )


def skeleton_of(tmp_path, armature, **options):
    select(armature)
    exported(tmp_path / "a.mesh", **options)
    return read(tmp_path / "a.skeleton")


def test_ik_on_a_scaled_and_turned_armature_with_shape_keys(gap, tmp_path):
    armature, tube = arm()
    armature.scale, armature.rotation_euler = (0.01,) * 3, (np.pi / 2, 0, 0.3)
    with editing(armature) as bones:
        target = bones.new("target")
        target.head, target.tail, target.use_deform = (0, 0, 2), (0, 0.3, 2), False
    reach = armature.pose.bones["lower"].constraints.new("IK")
    reach.target, reach.subtarget = armature, "target"
    animate(
        armature.pose.bones["target"], "location", {1: (0, 0, 0), 9: (0.7, 0.3, -0.9), 20: (-0.5, 0.8, -0.4)}, "Reach"
    )
    tube.modifiers.new("Subdivision", "SUBSURF").levels = 1
    tube.modifiers.move(1, 0)
    tube.shape_key_add(name="Basis")
    bulge = tube.shape_key_add(name="Bulge")
    bulge.data[13].co.x += 0.4
    animate(bulge, "value", {1: 0, 8: 1, 15: 0.2}, "Flex")
    assert gap(armature, tube) < 1e-3
    assert [bone.name for bone in read(tmp_path / "a.skeleton").bones] == ["upper", "lower"]


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "AXIS_ANGLE"])
def test_euler_and_axis_angle_bones_turning_far(gap, mode):
    armature, tube = arm()
    bone = armature.pose.bones["lower"]
    bone.rotation_mode = mode
    keys = {1: (0, 1, 0, 0), 9: (5, 1, 1, 0)} if mode == "AXIS_ANGLE" else {1: (0, 0, 0), 9: (5, 1, 0.5)}
    animate(bone, "rotation_axis_angle" if mode == "AXIS_ANGLE" else "rotation_euler", keys, "Spin", linear=True)
    assert gap(armature, tube) < 1e-3


@pytest.mark.parametrize("scale", [(2, 2, 2), (-1, 1, 1)])
def test_linear_keys_go_out_as_they_are(gap, tmp_path, scale):
    armature, tube = arm()
    armature.scale = scale
    bend(armature)
    animate(armature.pose.bones["lower"], "location", {1: (0, 0, 0), 4.5: (0.2, 0.1, 0.3), 11: (0, 0, 0)}, linear=True)
    assert gap(armature, tube) < 1e-4
    (track,) = read(tmp_path / "a.skeleton").clips[0].tracks
    assert track.times * 24 == pytest.approx([0, 3.5, 10])


def test_props_on_bones_unweighted_vertices_and_several_meshes(gap):
    armature, tube = arm()
    bend(armature)
    animate(armature.pose.bones["upper"], "location", {1: (0, 0, 0), 11: (1, 0, 0)})
    tube.vertex_groups["upper"].remove([0, 1])
    sword, plinth = objects.add("cube", size=0.3), objects.add("cube", size=0.5, location=(2, 0, 0))
    sword.parent, sword.parent_type, sword.parent_bone, plinth.parent = armature, "BONE", "lower", armature
    bpy.context.scene.frame_set(7)
    assert gap(armature, tube, sword, plinth) < 1e-3


def test_bones_below_controls_and_driven_bones(gap):
    armature, tube = arm()
    with editing(armature) as bones:
        control = bones.new("control")
        control.head, control.tail, control.use_deform, control.parent = (0, 1, 1), (0, 2, 1), False, bones["upper"]
        bones["lower"].parent = control
    animate(armature.pose.bones["control"], "location", {1: (0, 0, 0), 11: (0.5, 0, 0)}, "Slide", linear=True)
    armature.pose.bones["upper"].driver_add("location", 1).driver.expression = "frame / 20"
    armature.data.pose_position = "REST"
    assert gap(armature, tube) < 1e-3


def test_stretch_along_a_model_axis_plays_and_off_it_becomes_poses(gap):
    armature, tube = arm()
    with editing(armature) as bones:
        bones["lower"].head = (0, 0, 1)
    animate(armature.pose.bones["lower"], "scale", {1: (1, 1, 1), 11: (0.7, 1, 1.5)}, "Squash", linear=True)
    assert gap(armature, tube) < 1e-3
    assert "pose animation" not in last_report()
    with editing(armature) as bones:
        bones["lower"].tail = (1, 0.5, 2)
    assert gap(armature, tube) < 1e-3
    assert "Tube in Squash" in last_report()


def test_motion_of_the_armature_object_goes_to_its_roots(tmp_path):
    armature, _ = arm()
    animate(armature, "location", {1: (0, 0, 0), 11: (0, -3, 0)}, "Walk")
    (track,) = skeleton_of(tmp_path, armature).clips[0].tracks
    assert (track.bone, track.translations[-1].tolist()) == (0, pytest.approx([0, 0, 3], abs=1e-5))


def test_the_user_chooses_the_clips_and_nla_strips_are_sampled(tmp_path):
    armature, _ = arm()
    bend(armature, "Draft").ovmesh.export = False
    track = armature.animation_data.nla_tracks.new()
    track.name, track.strips.new("Bend", 1, bend(armature)).repeat = "Twice", 2
    bend(armature, "Active")

    def lengths(choice):
        return {clip.name: round(clip.length * 24) for clip in skeleton_of(tmp_path, armature, clips=choice).clips}

    assert lengths("ACTIONS") == {"Bend": 10, "Active": 10, "Twice": 20}
    assert lengths("ACTIVE") == {"Active": 10}
    assert lengths("NONE") == {}
    assert lengths("NLA_TRACKS") == {"Twice": 20}
    keys = read(tmp_path / "a.skeleton").clips[0].tracks[0]
    assert np.interp([5 / 24, 15 / 24], keys.times, keys.rotations[:, 1]) == pytest.approx([0.316] * 2, abs=2e-3)
    bpy.context.scene.frame_end = 31
    assert lengths("TIMELINE") == {"Scene": 30}


def test_handles_stay_when_bones_are_added_or_renamed(tmp_path):
    armature, _ = arm()
    skeleton_of(tmp_path, armature)
    with editing(armature) as bones:
        bones["lower"].name = "forearm"
        root = bones["upper"].parent = bones.new("root")
        root.tail = (0, 1, 0)
    assert [bone.name for bone in skeleton_of(tmp_path, armature).bones] == ["upper", "forearm", "root"]
    assert not backups(tmp_path)


def test_without_a_skeleton_the_shown_pose_goes_out(tmp_path):
    armature, tube = arm()
    armature.pose.bones["lower"].rotation_quaternion = (0.8, 0.6, 0, 0)
    select(tube)
    mesh = exported(tmp_path / "a.mesh", skeleton="NONE")
    assert (mesh.skeleton_link, mesh.bounds.maximum) == ("", pytest.approx(shown_positions([tube]).max(axis=0)))


def test_too_many_bones_or_armatures_are_clear_errors(tmp_path):
    armature, _ = arm()
    select(armature, arm()[0])
    with pytest.raises(RuntimeError, match=r"one armature.*Rig, Rig\.001"):
        exported(tmp_path / "a.mesh", skeleton="LINK")
    with editing(armature) as bones:
        for number in range(255):
            bones.new(f"extra {number}").tail = (0, 1, 0)
    with pytest.raises(RuntimeError, match=r"257 bones.*256"):
        exported(tmp_path / "a.mesh")
    assert not list(tmp_path.iterdir())


def test_a_rig_from_a_library_is_exported_and_left_alone(tmp_path):
    armature, _ = arm()
    bend(armature)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Rig", "Tube"]
    for obj in linked.objects:
        bpy.context.scene.collection.objects.link(obj)
    select(linked.objects[0])
    before = objects.snapshot()
    assert len(skeleton_of(tmp_path, linked.objects[0]).clips[0].tracks[0].times) > 5
    assert objects.snapshot() == before
