"""No edit of what moves is missed, whatever is remembered of the clips that it does not touch."""

import random

import bpy
import numpy as np
import pytest

from io_ovmesh.blender.common import compat
from io_ovmesh.blender.exporter.overload import fbx_model
from io_ovmesh.blender.exporter.reuse.cache import RESULTS
from io_ovmesh.geometry.scale_rules import play_clip
from support import objects
from support.again import again, assert_is_fresh, export, named
from support.folders import prop
from support.materials import contents
from support.objects import animate
from support.samples import read

FILES = ("level.scene", "all.mesh", "Game/Assets/level.ovscene")


@pytest.fixture(autouse=True)
def quick_models(monkeypatch):
    monkeypatch.setattr(fbx_model, "write_fbx", lambda _, *parts: fbx_model.signature(*parts[:3]).encode())


def drive(holder, path, index, expression, source=None, source_path=""):
    driver = holder.driver_add(path, index).driver
    if source:
        target = driver.variables.new().targets[0]
        target.id_type, target.id, target.data_path = source.id_type, source, source_path
    driver.expression = expression
    return driver


def swaying_nodes():
    tree = bpy.data.node_groups.new("Sway", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeInputSceneTime", "ShaderNodeMath", "GeometryNodeSetPosition")
    first, time, speed, move = map(tree.nodes.new, kinds)
    speed.name, speed.operation, speed.inputs[1].default_value = "Speed", "MULTIPLY", 0
    tree.links.new(time.outputs["Frame"], speed.inputs[0])
    tree.links.new(speed.outputs[0], move.inputs["Offset"])
    tree.links.new(first.outputs[0], move.inputs[0])
    tree.links.new(move.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    return tree


def build_stage():
    """On frame 0 all that follows the time is at rest, so no mesh or place shows the edits of its motion."""
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end, scene["wind"] = 0, 3, 1.0
    rig, _ = objects.arm()
    upper, lower = rig.pose.bones
    aim = lower.constraints.new("DAMPED_TRACK")
    aim.target = objects.link("Target", None)
    aim.target.location = 1, 1, 2
    animate(aim, "influence", {0: 0.2, 3: 1}, "Aim", linear=True)
    animate(upper, "location", {0: (0, 0, 0), 3: (0, 1, 0)}, "Hop", linear=True)
    animate(upper, "scale", {0: (1, 1, 1), 3: (2, 2, 2)}, "Grow", linear=True)
    for action in ("Aim", "Hop"):
        track = rig.animation_data.nla_tracks.new()
        track.strips.new(action, 0, bpy.data.actions[action])
        track.mute = True
    drive(prop("Fan", 4), "location", 2, "frame * var", scene, '["wind"]')
    paint = bpy.data.materials.new("Dial")
    drive(prop("Needle", 5), "location", 0, "frame * var", paint, "roughness")
    animate(prop("Ghost", 6), "hide_render", {0: False, 2: True}, "Vanish")
    prop("Reed", 7).modifiers.new("Sway", "NODES").node_group = swaying_nodes()
    wave = prop("Pond", 8).modifiers.new("Wave", "WAVE")
    wave.time_offset = 1
    mill, blade = objects.link("Mill", None), prop("Blade")
    animate(blade, "location", {0: (0, 0, 0), 3: (1, 0, 0)}, "Turn", linear=True)
    mill.instance_type, mill.instance_collection = "COLLECTION", bpy.data.collections.new("Parts")
    mill.instance_collection.objects.link(blade)
    scene.collection.objects.unlink(blade)
    lift = prop("Lift", 9)
    action = animate(lift, "location", {0: (0, 0, 0), 2: (0, 0, 2)}, "Rise", linear=True)
    lift.animation_data.nla_tracks.new().strips.new("Rise", 0, action)
    lift.animation_data.action = None
    scene.frame_set(0)


def curves(name):
    action = bpy.data.actions[name]
    action.update_tag()
    return [curve for slot in getattr(action, "slots", [None]) for curve in compat.curves_of(action, slot)]


def put(path, value):
    holder, _, name = path.rpartition(".")
    return lambda: setattr(bpy.data.path_resolve(holder), name, value)


def shift_key(action, place, by):
    def edit():
        point = curves(action)[0].keyframe_points[place]
        point.co = np.add(point.co, by)

    return edit


def mute_group():
    first = curves("Grow")[0]
    if first.group is None:  # Blender 4.2 leaves it in none.
        first.group = first.id_data.groups.new("upper")
    first.group.mute = True


def key_other_channel():
    """The bone then rests in the other clips, where it had kept its pose."""
    data = named("Rig").animation_data
    before = data.action, compat.slot_of(data)
    compat.assign_action(data, hop := bpy.data.actions["Hop"], next(compat.slots_for(hop, named("Rig"))))
    named("Rig").pose.bones[0].keyframe_insert("rotation_quaternion", frame=1)
    compat.assign_action(data, *before)


def set_wind():
    bpy.context.scene["wind"] = 2.0


EDITS = {
    "a driver's expression": put('objects["Fan"].animation_data.drivers[0].driver.expression', "frame * frame * var"),
    "a property of the scene": set_wind,
    "a material that a driver reads": put('materials["Dial"].roughness', 0.9),
    "keyed visibility": shift_key("Vanish", 1, (1, 0)),
    "nodes that read the time": put('node_groups["Sway"].nodes["Speed"].inputs[1].default_value', 0.5),
    "a wave": put('objects["Pond"].modifiers["Wave"].speed', 0.9),
    "an action in an instance": shift_key("Turn", 1, (0, 1)),
    "a strip": put('objects["Lift"].animation_data.nla_tracks[0].strips[0].scale', 1.5),
    "the influence at which other clips start": shift_key("Aim", 0, (0, 0.5)),
    "a pose that no action keys": put('objects["Rig"].pose.bones[0].rotation_quaternion', (0.9, 0.4, 0, 0)),
    "a new channel in another action": key_other_channel,
    "the scene's range": put("scenes[0].frame_end", 4),
    "the frame": lambda: bpy.context.scene.frame_set(2),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_edits_of_motion_reach_the_files(tmp_path, name):
    build_stage()
    export(tmp_path / name)
    unseen = []
    for label, edit in EDITS.items():
        before = contents(tmp_path)
        edit()
        again()
        unseen += [label] * ((after := contents(tmp_path)) == before)
        RESULTS.clear()
        again()
        assert contents(tmp_path) == after, label
    # Overload has only bones.
    assert unseen == (["nodes that read the time"] if name == FILES[2] else [])


@pytest.mark.parametrize("clips", ["TIMELINE", "ACTIONS"])
def test_a_pose_counts_where_its_keys_are_muted(tmp_path, clips):
    build_stage()
    mute_group()
    export(tmp_path / FILES[1], clips=clips)
    named("Rig").pose.bones[0].scale = 3, 3, 3
    again()
    assert_is_fresh(tmp_path, tmp_path / FILES[1], clips=clips)


def test_a_driver_may_read_the_frame_from_the_scene(tmp_path):
    scene, fan = bpy.context.scene, prop("Fan")
    scene.frame_end = 4
    fan.shape_key_add(name="Basis"), fan.shape_key_add(name="Bent")
    driver = drive(fan, "location", 2, "var", scene, "frame_current")
    for expression, reach in (("var", 3), ("var * var", 15)):
        driver.expression = expression
        export(tmp_path / FILES[0])
        assert np.ptp(read(tmp_path / FILES[0]).nodes[0].clips[0].track.translations) == pytest.approx(reach)
    assert driver.variables[0].targets[0].id == scene


def test_a_driver_that_runs_python_is_sampled_each_time(tmp_path, monkeypatch):
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 0, 3
    bpy.context.scene.frame_set(0)
    monkeypatch.setattr(bpy.context.preferences.filepaths, "use_scripts_auto_execute", True)
    monkeypatch.setitem(bpy.app.driver_namespace, "speed", [1])
    drive(prop("Fan"), "location", 2, "frame * speed[0]")
    export(tmp_path / FILES[0])
    bpy.app.driver_namespace["speed"][0] = 2
    again()
    assert np.abs(read(tmp_path / FILES[0]).nodes[0].clips[0].track.translations).max() == pytest.approx(6)


CONSTRAINTS = (
    *("IK", "DAMPED_TRACK", "TRACK_TO", "LOCKED_TRACK", "STRETCH_TO", "COPY_LOCATION", "COPY_ROTATION", "COPY_SCALE"),
    *("COPY_TRANSFORMS", "LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_DISTANCE", "TRANSFORM", "CHILD_OF", "FLOOR"),
)
SPACES = ("WORLD", "WORLD", "POSE", "LOCAL")


@pytest.mark.parametrize("kind", CONSTRAINTS)
def test_a_rig_that_is_moved_plays_as_a_first_export_has_it(tmp_path, kind):
    """Its clips are kept if its constraints cannot tell where it stands."""
    chance, path = random.Random(kind), tmp_path / "Rig.skeleton"
    rig, _ = objects.arm()
    with objects.editing(rig) as bones:
        goal = bones.new("goal")
        goal.head, goal.tail = (0.3, 1, 1.5), (0, 1, 2)
    animate(rig.pose.bones["goal"], "location", {1: (0, 0, 0), 2: (1, 0.5, 0)}, "Reach", linear=True)
    constraint = rig.pose.bones["lower"].constraints.new(kind)
    if hasattr(constraint, "target"):
        constraint.target, constraint.subtarget = rig, "goal"

    def played():
        skeleton = read(path)
        return play_clip(skeleton, skeleton.clips[0], np.array([0, skeleton.clips[0].length]), False)

    for _ in range(4):
        for name in ("owner_space", "target_space") if hasattr(constraint, "target") else ("owner_space",):
            setattr(constraint, name, chance.choice(SPACES))
        for name in ("use_offset", "invert_x", "use_y", "use_max_x", "use_limit_x"):
            if hasattr(constraint, name):
                setattr(constraint, name, chance.random() < 0.4)
        export(path)
        rig.location = [chance.uniform(-4, 4) for _ in range(3)]
        again()
        remembered = played()
        RESULTS.clear()
        again()
        assert remembered == pytest.approx(played(), abs=2e-3)
