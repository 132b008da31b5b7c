"""Whatever moves in Blender moves in the engine, or the report names it."""

import addon_utils
import bpy
import numpy as np
import pytest

from io_ovmesh.blender.common import compat
from io_ovmesh.geometry.comparison import differences
from support import objects
from support.motion import LIMIT, gap_in_ogre, gap_in_overload, scatter, warnings
from support.objects import animate, arm, exported, last_report, select
from support.samples import read
from support.scenes import add, wedge

TURN = {1: (0, 0, 0), 12: (0.2, 0, 1.5)}
SLIDE = {1: (0, 0, 0), 12: (1, 0, 0)}


def bent_arm():
    armature, tube = arm()
    animate(armature.pose.bones["lower"], "rotation_quaternion", {1: (1, 0, 0, 0), 12: (0.8, 0.6, 0, 0)}, "Bend")
    return armature, tube


def grid():
    return objects.add("grid", x_subdivisions=4, y_subdivisions=4)


def door():
    animate(add("Door", wedge(), scale=(1, 2, 0.5)), "rotation_euler", TURN, "Open")


def delta_transform():
    armature, _ = bent_arm()
    animate(armature, "delta_location", SLIDE)


def growing_parent():
    box = add("Box", wedge())
    add("Lid", wedge(), box, location=(2, 0, 0), rotation_euler=(0, 1, 0))
    animate(box, "scale", {1: (0, 0, 0), 2: (0.3,) * 3, 12: (1, 1, 1)}, "Grow")
    add("Floor", wedge(), location=(0, 3, 0))
    bpy.context.scene.frame_set(1)


def prop_on_a_bone():
    armature, _ = bent_arm()
    prop = add("Prop", wedge(), armature, parent_type="BONE", parent_bone="lower")
    animate(prop, "location", SLIDE, "Throw")


def two_armatures():
    bent_arm()
    other, _ = arm()
    other.location.x = 2
    animate(other.pose.bones["upper"], "location", SLIDE, "Slide")


def rig_on_a_moving_parent():
    armature, _ = bent_arm()
    armature.parent = cart = add("Cart")
    animate(cart, "location", SLIDE, "Drive")


def fan_in_an_instance():
    blade, kit = bpy.data.objects.new("Blade", wedge()), bpy.data.collections.new("Kit")
    kit.objects.link(blade)
    animate(blade, "rotation_euler", TURN, "Spin")
    for number in range(2):
        add("Fan", instance_type="COLLECTION", instance_collection=kit, location=(3 * number, 0, 0))


def instances_on_vertices():
    field = objects.add("grid", x_subdivisions=2, y_subdivisions=2, size=8)
    field.instance_type, field.show_instancer_for_viewport = "VERTS", False
    animate(add("Blade", wedge(), field), "rotation_euler", TURN, "Spin")


def hidden_at_times():
    ghost = add("Ghost", wedge())
    add("Child", wedge(), ghost, location=(3, 0, 0))
    animate(ghost, "hide_viewport", {1: True, 5: False, 8: True}, "Blink")
    bpy.context.scene.frame_set(1)


def driven_by_the_frame():
    add("Wheel", wedge()).driver_add("rotation_euler", 2).driver.expression = "frame / 5"


def driven_by_the_scene():
    scene = bpy.context.scene
    scene["speed"] = 0.25
    driver = add("Wheel", wedge()).driver_add("rotation_euler", 2).driver
    variable = driver.variables.new()
    variable.type, variable.targets[0].data_path, driver.expression = "CONTEXT_PROP", '["speed"]', "frame * var"


def driven_by_keys_on_the_scene():
    scene = bpy.context.scene
    for frame, value in ((12, 1.0), (1, 0.0)):
        scene["open"] = value
        scene.keyframe_insert('["open"]', frame=frame)
    driver = add("Gate", wedge()).driver_add("location", 0).driver
    target, driver.expression = driver.variables.new().targets[0], "var"
    target.id_type = "SCENE"
    target.id, target.data_path = scene, '["open"]'


def rig_in_an_instance():
    kit = bpy.data.collections.new("Kit")
    for obj in bent_arm():
        kit.objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    for number in range(2):
        add("Guard", instance_type="COLLECTION", instance_collection=kit, location=(2 * number, 0, 0))


def wave():
    grid().modifiers.new("Flag", "WAVE")


def keyed_modifier():
    animate(add("Post", wedge()).modifiers.new("Twist", "SIMPLE_DEFORM"), "angle", {1: 0, 12: 1}, "Sway")


def lattice_on_a_bone():
    armature, tube = bent_arm()
    cage = add("Cage", bpy.data.lattices.new("Cage"), location=(0, 0, 1), scale=(2, 2, 2))
    cage.vertex_groups.new(name="lower").add(range(4, 8), 1, "REPLACE")
    cage.modifiers.new("Armature", "ARMATURE").object = armature
    tube.modifiers.new("Lattice", "LATTICE").object = cage


def bendy_bone_with_a_shape_key():
    armature, tube = bent_arm()
    armature.data.bones["lower"].bbone_segments = 6
    animate(armature.pose.bones["lower"], "bbone_curveinx", {1: 0, 12: 0.6})
    tube.shape_key_add(name="Basis")
    bulge = tube.shape_key_add(name="Bulge")
    bulge.data[13].co.x += 0.4
    bulge.value = 0
    driver = bulge.driver_add("value").driver
    driver.expression = "frame / 12"


def hidden_skin():
    _, tube = bent_arm()
    add("Floor", wedge())
    animate(tube, "hide_viewport", {1: False, 5: True, 8: False}, "Blink")


def cloth():
    sheet = grid()
    sheet.vertex_groups.new(name="Pin").add(range(5), 1, "REPLACE")
    sheet.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    add("Table", wedge(), location=(0, 0, -3.3)).modifiers.new("Collision", "COLLISION")


def geometry_nodes():
    tree = bpy.data.node_groups.new("Swell", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeInputSceneTime", "GeometryNodeSetPosition", "NodeGroupOutput")
    start, time, place, end = map(tree.nodes.new, kinds)
    tree.links.new(start.outputs[0], place.inputs["Geometry"])
    tree.links.new(time.outputs["Seconds"], place.inputs["Offset"])
    tree.links.new(place.outputs[0], end.inputs[0])
    add("Blob", wedge()).modifiers.new("Swell", "NODES").node_group = tree


RIGID = [
    *(door, delta_transform, growing_parent, prop_on_a_bone, two_armatures, rig_on_a_moving_parent),
    *(fan_in_an_instance, instances_on_vertices, hidden_at_times, driven_by_the_frame, driven_by_the_scene),
    driven_by_keys_on_the_scene,
]
DEFORMED = [
    wave,
    keyed_modifier,
    lattice_on_a_bone,
    bendy_bone_with_a_shape_key,
    cloth,
    geometry_nodes,
    hidden_skin,
    rig_in_an_instance,
]


@pytest.mark.parametrize("name", ["a.mesh", "a.scene"])
@pytest.mark.parametrize("build", RIGID + DEFORMED)
def test_ogre_plays_what_blender_shows(tmp_path, judge, build, name):
    build()
    # These have two clips that move the same vertices, and so do not add up.
    options = (
        {"clips": "TIMELINE"} if build == hidden_skin or (build, name) == (rig_on_a_moving_parent, "a.mesh") else {}
    )
    assert gap_in_ogre(judge, tmp_path / name, **options) < LIMIT
    assert warnings() == []
    assert ("bytes for" in last_report()) == (build in DEFORMED)


@pytest.mark.parametrize("build", RIGID)
def test_overload_plays_what_blender_shows(tmp_path, build):
    build()
    assert gap_in_overload(tmp_path) < LIMIT
    assert warnings() == []


def test_overload_names_deformation_and_moving_lights(tmp_path):
    keyed_modifier()
    animate(add("Lamp", bpy.data.lights.new("Lamp", "POINT")), "location", SLIDE)
    assert gap_in_overload(tmp_path) > LIMIT
    assert "Post in Sway by" in last_report()
    assert "stand still: Lamp" in last_report()


@pytest.mark.parametrize(("options", "reason"), [
    ({"deformation_limit": 0}, "Limit is 0"), ({"deformation_limit": 1e-4}, "would pass"), ({"version": "2.1"}, "2.1"),
])  # fmt: skip
def test_deformation_that_is_left_out_is_named_with_its_size(tmp_path, options, reason):
    keyed_modifier()
    assert not exported(tmp_path / "a.mesh", **options).poses
    [line] = warnings()
    assert reason in line
    assert "Post in Sway by" in line


def test_a_flag_beside_a_rig_gets_the_timeline(tmp_path):
    bent_arm()
    wave()
    bpy.context.scene.frame_end = 12
    assert [clip.name for clip in exported(tmp_path / "a.mesh", scope="VISIBLE").clips] == ["Scene"]


def test_the_bytes_that_poses_cost_are_told(tmp_path):
    wave()
    bpy.context.scene.frame_end = 12
    exported(tmp_path / "b.mesh", deformation_limit=0)
    mesh = exported(tmp_path / "a.mesh")
    told = int(last_report().split(" bytes for")[0].split()[-1].replace(",", ""))
    assert (tmp_path / "a.mesh").stat().st_size - (tmp_path / "b.mesh").stat().st_size == pytest.approx(told, rel=0.15)
    assert min(pose.normals[:, 1].min() for pose in mesh.poses) < 0.95
    assert exported(tmp_path / "a.mesh", target="OGRE_1_9").poses[0].normals is None


@pytest.mark.parametrize("name", ["a.mesh", "a.scene"])
def test_what_no_file_can_hold_is_named(tmp_path, name):
    wall = grid()
    wall.modifiers.new("Build", "BUILD").frame_duration = 12
    wall.data.materials.append(material := bpy.data.materials.new("Paint"))
    animate(material, "roughness", {1: 0, 12: 1})
    animate(add("Lamp", bpy.data.lights.new("Glow", "POINT")).data, "energy", {1: 0, 12: 1})
    bpy.context.scene.frame_set(8)
    exported(tmp_path / name, scope="VISIBLE")
    assert "have now: Grid in Scene" in last_report()
    assert "Paint" in last_report()
    assert ("Glow" in last_report()) == (name == "a.scene")


def test_actions_that_nla_mixes_give_a_node_a_clip_of_the_timeline(tmp_path, judge):
    cart = add("Cart", wedge())
    cart.animation_data_create().nla_tracks.new().strips.new("Drive", 1, animate(cart, "location", SLIDE, "Drive"))
    animate(cart, "rotation_euler", TURN, "Turn")
    assert gap_in_ogre(judge, tmp_path / "a.scene") < LIMIT
    assert [clip.name for clip in read(tmp_path / "a.scene").nodes[0].clips if clip.enabled] == ["Cart"]


def test_overload_gets_many_moving_instances_in_few_models(tmp_path):
    field = objects.add("grid", x_subdivisions=15, y_subdivisions=15, size=30)
    field.modifiers.new("Scatter", "NODES").node_group = scatter(bpy.data.objects.new("Post", wedge()))
    animate(field, "location", SLIDE, "Drift")
    assert gap_in_overload(tmp_path) < LIMIT
    assert warnings() == []
    assert len(list(tmp_path.rglob("*.fbx"))) == 2


def travel(skeleton):
    return {c.name: round(sum(float(t.translations[-1, 0]) for t in c.tracks), 3) for c in skeleton.clips}


@pytest.mark.parametrize("stashed", [False, True])
def test_each_action_of_a_control_rig_is_a_clip(tmp_path, stashed):
    game, _ = arm()
    control = objects.rig({"upper": ((0, 0, 0), (0, 0.05, 1), None)}, "Control")
    follow = game.pose.bones["upper"].constraints.new("COPY_TRANSFORMS")
    follow.target, follow.subtarget = control, "upper"
    walk = animate(control.pose.bones["upper"], "location", SLIDE, "Walk")
    animate(control.pose.bones["upper"], "location", {1: (0, 0, 0), 12: (-2, 0, 0)}, "Slide")
    if stashed:
        track = control.animation_data.nla_tracks.new()
        track.mute, _ = True, track.strips.new("Walk", 1, walk)
    select(game)
    assert travel(exported(tmp_path / "a.skeleton")) == {"Walk": 1, "Slide": -2}


def test_a_target_gives_clips_to_a_rig_and_to_a_node(tmp_path):
    armature, _ = arm()
    target, follower = add("Target"), add("Follower", wedge())
    for holder in (armature.pose.bones["upper"], follower):
        holder.constraints.new("COPY_LOCATION").target = target
    reach = animate(target, "location", SLIDE, "Reach")
    animate(target, "location", {1: (0, 0, 0), 12: (-2, 0, 0)}, "Back")
    track = target.animation_data.nla_tracks.new()
    track.mute, _ = True, track.strips.new("Reach", 1, reach)
    select(armature)
    assert travel(exported(tmp_path / "a.skeleton")) == {"Reach": 1, "Back": -2}
    node = next(node for node in exported(tmp_path / "a.scene").nodes if node.name == "Follower")
    assert {(c.enabled, round(c.track.translations[-1, 0])) for c in node.clips} == {(True, -2), (False, 1)}


@pytest.mark.skipif(not compat.HAS_ACTION_SLOTS, reason="needs slotted actions")
def test_an_action_with_no_slot_chosen_plays(tmp_path):
    armature, _ = arm()
    animate(armature.pose.bones["upper"], "location", SLIDE, "Walk")
    armature.animation_data.action_slot = None
    assert travel(exported(tmp_path / "a.skeleton", scope="VISIBLE")) == {"Walk": 1}
    assert armature.animation_data.action_slot is None


@pytest.mark.parametrize("frame", [1, 6, 12])
def test_an_action_that_grows_the_rig_does_not_shrink_the_others(tmp_path, frame):
    armature, _ = arm()
    animate(armature.pose.bones["upper"], "location", SLIDE, "Walk")
    animate(armature, "scale", {1: (0, 0, 0), 12: (1, 1, 1)}, "Spawn")
    bpy.context.scene.frame_set(frame)
    assert exported(tmp_path / "a.mesh", scope="VISIBLE").bounds.maximum[1] == pytest.approx(2)
    assert travel(read(tmp_path / "a.skeleton"))["Walk"] == 1


@pytest.mark.parametrize("build", [door, prop_on_a_bone, two_armatures, keyed_modifier])
def test_exporting_again_at_another_frame_gives_the_same_files(tmp_path, build):
    build()
    contents = []
    for frame in (1, 7):
        bpy.context.scene.frame_set(frame)
        exported(tmp_path / "a.mesh", scope="VISIBLE")
        contents.append({path.name: read(path) for path in tmp_path.glob("a*") if path.suffix != ".material"})
        assert "Deleted bones" not in last_report()
    assert contents[0].keys() == contents[1].keys()
    assert not any(differences(contents[0][name], contents[1][name]) for name in contents[0])


def test_without_clips_or_skeleton_a_door_stays_a_static_mesh(tmp_path):
    door()
    for options in ({"clips": "NONE"}, {"skeleton": "NONE"}):
        assert not exported(tmp_path / "a.mesh", **options).skeleton_link


@pytest.mark.parametrize("build", [door, keyed_modifier])
def test_levels_of_detail_move_with_their_mesh(tmp_path, judge, build):
    build()
    bpy.context.scene.objects[0].modifiers.new("Rings", "SUBSURF").subdivision_type = "SIMPLE"
    assert gap_in_ogre(judge, tmp_path / "a.mesh", generated_lods=1) < LIMIT
    assert warnings() == []


def test_rigify_gives_one_hierarchy_that_plays_right(tmp_path, judge):
    if not addon_utils.enable("rigify", default_set=True):
        pytest.skip("this Blender has no Rigify")
    try:
        bpy.ops.object.armature_basic_human_metarig_add()
        meta = bpy.context.object
        bpy.ops.pose.rigify_generate()
        rig = bpy.context.object
        bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        addon_utils.disable("rigify", default_set=True)
    bpy.data.objects.remove(meta)
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    points = [np.add(b.head_local.lerp(b.tail_local, 0.5), corner) for b in bones for corner in np.eye(3) / 20]
    body = objects.mesh_object("Body", points, np.arange(len(points)).reshape(-1, 3).tolist())
    for number, bone in enumerate(bones):
        body.vertex_groups.new(name=bone.name).add(range(3 * number, 3 * number + 3), 1, "REPLACE")
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = rig
    for name in ("hand_ik.L", "torso"):
        animate(rig.pose.bones[name], "location", {1: (0, 0, 0), 12: (0.1, -0.2, -0.1)})
    assert gap_in_ogre(judge, tmp_path / "a.mesh") < LIMIT
    written = read(tmp_path / "a.skeleton").bones
    parents = {bone.name: None if bone.parent is None else written[bone.parent].name for bone in written}
    assert [name for name, parent in parents.items() if parent is None] == ["DEF-spine"]
    assert (parents["DEF-thigh.L"], parents["DEF-upper_arm.R"]) == ("DEF-spine", "DEF-shoulder.R")
    assert parents["DEF-shoulder.R"] == "DEF-spine.003"


@pytest.mark.parametrize("channel", ["scale", "delta_scale"])
def test_a_grandparent_that_starts_at_no_size_above_a_turning_parent(judge, tmp_path, channel):
    objects.add("cube", location=(0, 0, -4))
    top, middle, leaf = (objects.add("cube", location=place) for place in ((0, 0, 0), (3, 0, 0), (0, 3, 0)))
    middle.parent, leaf.parent = top, middle
    for obj, name, last in ((top, channel, (1, 1, 1)), (middle, "rotation_euler", (0, 0, 1))):
        for frame, value in ((1, (0, 0, 0)), (12, last)):
            setattr(obj, name, value)
            obj.keyframe_insert(name, frame=frame)
    assert gap_in_ogre(judge, tmp_path / "scene/a.scene") < LIMIT
    assert gap_in_ogre(judge, tmp_path / "timeline/a.mesh", clips="TIMELINE") < LIMIT
    assert "one at a time" not in last_report()
    assert gap_in_ogre(judge, tmp_path / "actions/a.mesh") < LIMIT
    assert "one at a time" not in last_report()


def test_one_mesh_below_a_moving_empty_plays_both_clips_at_once(judge, tmp_path):
    cart, wheel = objects.link("Cart", None), objects.add("cube", location=(2, 0, 1))
    wheel.parent, cart.location = cart, (-2, 0, -1)
    animate(cart, "rotation_euler", {1: (0, 0, 0), 12: (0, 0, 1.5)}, "Steer")
    animate(wheel, "rotation_euler", {1: (0, 0, 0), 12: (2, 0, 0)}, "Spin")
    assert gap_in_ogre(judge, tmp_path / "a.mesh") < LIMIT
    assert [(bone.name, bone.parent) for bone in read(tmp_path / "a.skeleton").bones] == [
        ("Cube/Cart", None),
        ("Cube", 0),
    ]
    assert "one at a time" not in last_report()


def test_clips_that_shear_only_together_are_named(tmp_path):
    top, leaf = objects.link("Top", None), objects.add("cube", location=(2, 0, 1))
    leaf.parent = top
    animate(top, "scale", {1: (1, 1, 1), 12: (3, 1, 1)}, "Stretch")
    animate(leaf, "rotation_euler", {1: (0, 0, 0), 12: (0, 0, 0.8)}, "Turn")
    exported(tmp_path / "a.mesh", scope="VISIBLE")
    assert "right only one at a time" in last_report()


@pytest.mark.skipif(compat.HAS_ACTION_SLOTS, reason="only Blender before 4.4 ties an action to one kind of datablock")
def test_an_action_that_a_later_blender_shared_with_a_material_stays_assigned(tmp_path, judge):
    door()
    bpy.data.actions["Open"].id_root = "MATERIAL"
    assert gap_in_ogre(judge, tmp_path / "a.scene") < LIMIT
    assert bpy.data.actions["Open"].id_root == "MATERIAL"


def test_bones_do_not_lag_on_a_rig_that_has_drivers_on_itself_too(tmp_path):
    rig, _ = arm()
    for holder, path in ((rig, "rotation_euler"), *((bone, "location") for bone in rig.pose.bones)):
        holder.driver_add(path, 0).driver.expression = "sin(frame / 4)"
    bpy.context.scene.frame_end = 100
    exported(tmp_path / "a.mesh")
    track = next(track for track in read(tmp_path / "a.skeleton").clips[0].tracks if track.bone == 1)
    expected = np.abs(np.sin((track.times * 24 + 1) / 4))
    assert np.linalg.norm(track.translations, axis=1) == pytest.approx(expected, abs=2e-3)
