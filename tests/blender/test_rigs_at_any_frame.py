"""What an export writes must not depend on the frame or the action that happens to be shown."""

import bpy
import pytest

from harness.playback import largest_gap
from io_ovmesh.blender.common import compat
from io_ovmesh.geometry.comparison import differences
from support import objects
from support.objects import animate, arm, exported, select
from support.samples import read


def shrinkwrapped_armour(armature, tube):
    armour = objects.add("cube", size=0.3, location=(0, 0, 1.8))
    armour.modifiers.new("Fit", "SHRINKWRAP").target = tube
    armour.modifiers.new("Armature", "ARMATURE").object = armature
    armour.vertex_groups.new(name="lower").add(range(8), 1, "REPLACE")


def child_of(armature, _tube):
    carrier = objects.add("cube", size=0.3).constraints.new("CHILD_OF")
    carrier.target, carrier.subtarget = armature, "lower"


def turning_object(armature, _tube):
    animate(armature, "rotation_euler", {1: (0, 0, 0), 11: (1.5, 0, 0)})
    animate(armature, "location", {1: (1, 0, 0), 11: (1, -3, 0)})


def animated_influence(armature, _tube):
    aim = armature.pose.bones["upper"].constraints.new("DAMPED_TRACK")
    aim.target = objects.link("Target", None)
    aim.target.location = (5, 0, 0)
    animate(aim, "influence", {1: 0, 11: 1}, "Aim")
    armature["mood"] = 0.0
    armature.keyframe_insert('["mood"]', frame=1)


@pytest.mark.parametrize("extend", [shrinkwrapped_armour, child_of, turning_object, animated_influence])
def test_the_playhead_does_not_matter(tmp_path, extend):
    armature, tube = arm()
    animate(armature.pose.bones["lower"], "rotation_quaternion", {1: (1, 0, 0, 0), 11: (0.8, 0.6, 0, 0)}, "Bend")
    extend(armature, tube)
    select(armature)
    for frame in (1, 9):
        bpy.context.scene.frame_set(frame)
        armature.pose.bones["lower"].rotation_quaternion.y = 0.1  # A change without a key.
        before = objects.snapshot()
        exported(tmp_path / str(frame) / "a.mesh")
        assert objects.snapshot() == before
    for name in ("a.mesh", "a.skeleton"):
        assert differences(read(tmp_path / "1" / name), read(tmp_path / "9" / name)) == []


def test_a_child_of_constraint_carries_an_object_as_a_bone_parent_does(tmp_path, judge):
    armature, tube = arm()
    animate(armature.pose.bones["lower"], "location", {1: (0, 0, 0), 11: (1, 0, 0)}, "Slide")
    child_of(armature, tube)
    prop = bpy.context.object
    select(armature)
    exported(tmp_path / "a.mesh")
    assert largest_gap(tube, *judge.dump(tmp_path / "a.mesh"), prop) < 1e-3


@pytest.mark.skipif(not compat.HAS_ACTION_SLOTS, reason="needs slotted actions")
def test_an_action_moves_the_targets_that_it_has_slots_for(tmp_path):
    armature, _ = arm()
    follow = armature.pose.bones["upper"].constraints.new("COPY_LOCATION")
    follow.target = target = objects.link("Target", None)
    for name, side in (("Left", -1), ("Right", 1)):
        action = animate(armature.pose.bones["lower"], "scale", {0: (1, 1, 1), 6: (1, 1, 1)}, name)
        compat.assign_action(target.animation_data_create(), action, action.slots.new("OBJECT", "Target"))
        animate(target, "location", {0: (0, 0, 0), 6: (side, 0, 0)})
    select(armature)
    clips = exported(tmp_path / "a.skeleton").clips
    assert {clip.name: round(clip.tracks[0].translations[-1, 0]) for clip in clips} == {"Left": -1, "Right": 1}
