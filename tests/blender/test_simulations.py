"""Simulations go out as Blender plays them from their start. Cloth is run again only after an edit that it feels."""

from itertools import pairwise

import bpy
import pytest

from io_ovmesh.blender.common.temp_scene import TempScene
from io_ovmesh.blender.exporter.reuse.cache import RESULTS
from support import objects
from support.again import again, export, named, stamps, touched
from support.baking import ball, position_material
from support.lit_scenes import image_world
from support.material_nodes import new_material, shader_of
from support.materials import contents
from support.motion import LIMIT, gap_in_ogre, gap_in_overload, warnings
from support.objects import animate
from support.scenes import add, wedge

KINDS = ("CLOTH", "SOFT_BODY")


def flag(kind="CLOTH"):
    sheet = objects.add("grid", x_subdivisions=4, y_subdivisions=4)
    sheet.name = "Flag"
    sheet.vertex_groups.new(name="Pin").add(range(5), 1, "REPLACE")
    sheet.vertex_groups.new(name="Tip").add([22], 1, "REPLACE")
    modifier = sheet.modifiers.new("Simulation", kind)
    setattr(modifier.settings, "vertex_group_mass" if kind == "CLOTH" else "vertex_group_goal", "Pin")
    return sheet


def simulation():
    return named("Flag").modifiers["Simulation"]


def tassel():
    add("Tassel", wedge(), flag(), parent_type="VERTEX", parent_vertices=(22, 0, 0))


def bone_led_by_cloth():
    aim = objects.arm()[0].pose.bones["lower"].constraints.new("DAMPED_TRACK")
    aim.target, aim.subtarget = flag(), "Tip"


def settling_cloth():
    flag().modifiers[0].point_cache.frame_start = -5


def cape_with_keys_between_frames():
    rig, _ = objects.arm()
    animate(
        rig.pose.bones["upper"], "location", {1: (0, 0, 0), 2.5: (0.2, 0, 0), 6.25: (0, 0, 0), 12: (0, 1, 0)}, "Walk"
    )
    cape = flag()
    cape.parent, cape.modifiers.new("Armature", "ARMATURE").object = rig, rig
    cape.modifiers.move(1, 0)
    cape.vertex_groups.new(name="upper").add(range(25), 1, "REPLACE")


def falling_nodes():
    tree = bpy.data.node_groups.new("Fall", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    zone = ("GeometryNodeSimulationInput", "GeometryNodeSetPosition", "GeometryNodeSimulationOutput")
    chain = list(map(tree.nodes.new, ("NodeGroupInput", *zone, "NodeGroupOutput")))
    chain[1].pair_with_output(chain[3])
    chain[2].inputs["Offset"].default_value = 0, 0, -0.1
    for first, second in pairwise(chain):
        tree.links.new(first.outputs["Geometry"], second.inputs["Geometry"])
    add("Drop", wedge()).modifiers.new("Fall", "NODES").node_group = tree
    scene = bpy.context.scene
    scene.use_custom_simulation_range, scene.simulation_frame_start = True, -5


@pytest.mark.parametrize("name", ["a.mesh", "a.scene"])
@pytest.mark.parametrize("build", [tassel, bone_led_by_cloth, settling_cloth, falling_nodes])
def test_ogre_plays_what_a_simulation_moves(tmp_path, judge, build, name):
    build()
    assert gap_in_ogre(judge, tmp_path / name, first=-5, clips="TIMELINE") < LIMIT
    assert warnings() == []


def test_keys_between_frames_do_not_disturb_cloth(tmp_path, judge):
    cape_with_keys_between_frames()
    assert gap_in_ogre(judge, tmp_path / "a.mesh") < LIMIT


def test_shape_keys_under_cloth_are_sampled_between_frames_too(tmp_path):
    def keys():
        [clip] = objects.exported(tmp_path / "a.mesh", deformation_limit=0).clips
        return len(clip.tracks[0].keys)

    sheet = flag()
    sheet.shape_key_add(name="Basis")
    key = sheet.shape_key_add(name="Bulge")
    key.data[7].co.z = 1
    animate(key, "value", {1: 0, 3: 1}, "Swell")
    with_cloth = keys()
    sheet.modifiers.clear()
    assert with_cloth == keys() > 3


@pytest.mark.parametrize("build", [tassel, bone_led_by_cloth])
def test_overload_plays_what_follows_settling_cloth(tmp_path, build):
    build()
    simulation().point_cache.frame_start = -5
    named("Flag").modifiers.new("Faceless", "MASK").vertex_group = "Tip"  # Overload cannot bend it.
    for frame in range(-5, 2):
        bpy.context.scene.frame_set(frame)
    assert gap_in_overload(tmp_path, first=-5) < LIMIT


def baked_ball():
    ball(position_material(), uvs=False)


def ball_under_a_sky():
    ball(None), image_world()


def walking_rig():
    animate(objects.arm()[0].pose.bones["upper"], "location", {1: (0, 0, 0), 9: (1, 0, 0)}, "Walk")


@pytest.mark.parametrize("name", ["level.scene", "Game/Assets/level.ovscene"])
@pytest.mark.parametrize("build", [flag, baked_ball, walking_rig, ball_under_a_sky])
def test_what_is_keyed_stays_on_the_present_frame(tmp_path, build, name):
    """Simulating, baking, rendering and writing FBX have Blender write animated values back to the datablocks."""
    scene, camera = bpy.context.scene, add("Camera", bpy.data.cameras.new("Camera"))
    scene.camera, scene.frame_end = camera, 9
    build()
    paint = new_material("Paint")
    rough = shader_of(paint).inputs["Roughness"]
    next(obj for obj in scene.objects if obj.type == "MESH").data.materials.append(paint)
    animate(camera, "location", {1: (0, 0, 0), 9: (8, 0, 0)}, "Pan", linear=True)
    animate(camera.data, "lens", {1: 20, 9: 100}, "Zoom", linear=True)
    animate(rough, "default_value", {1: 0, 9: 1}, "Dry", linear=True)
    scene.frame_set(5)
    camera.data.lens = 61  # Not keyed.
    export(tmp_path / name)
    assert (camera.data.lens, camera.matrix_world[0][3], rough.default_value) == (61, 4, 0.5)


def add_wind():
    bpy.ops.object.effector_add(type="WIND")
    bpy.context.object.name, bpy.context.object.field.strength = "Wind", 50


def put(find, name, value):
    return lambda: setattr(find(), name, value)


def raise_table():
    animate(named("Table"), "location", {1: (0, 0, -0.3), 8: (0, 0, 0.2)}, "Rise")


def unpin():
    named("Flag").vertex_groups["Pin"].add([0, 1], 0.2, "REPLACE")


EDITS = {
    "gravity": put(lambda: bpy.context.scene, "gravity", (0, 3, -9)),
    "its mass": put(lambda: simulation().settings, "mass", 3),
    "a weight": unpin,
    "its turn": put(lambda: named("Flag"), "rotation_euler", (0.1, 0, 0)),
    "its place": put(lambda: named("Flag"), "location", (0, 0, -0.05)),
    "an obstacle's place": put(lambda: named("Table"), "location", (0, 0, -0.15)),
    "an obstacle's motion": raise_table,
    "an obstacle less": lambda: bpy.data.objects.remove(named("Table")),
    "a new force": add_wind,
    "a force's strength": put(lambda: named("Wind").field, "strength", 200),
    "its first frame": put(lambda: simulation().point_cache, "frame_start", 3),
    "no gravity": put(lambda: bpy.context.scene, "use_gravity", False),
}


def build_yard(kind):
    bpy.context.scene.frame_end = 8
    settings = flag(kind).modifiers[0].settings
    if kind == "SOFT_BODY":
        settings.goal_default = 1
    table = objects.add("plane", size=6, location=(0, 0, -0.3))
    table.name = "Table"
    table.modifiers.new("Collision", "COLLISION")
    add("Rock", wedge(), location=(9, 0, 0))


def flag_file(folder):
    return next(content for name, content in contents(folder).items() if name in ("Flag.mesh", "Grid.mesh"))


@pytest.mark.parametrize("kind", KINDS)
def test_each_edit_that_a_simulation_feels_reaches_its_file(tmp_path, kind):
    build_yard(kind)
    export(tmp_path / "level.scene")
    for label, edit in EDITS.items():
        before = flag_file(tmp_path)
        edit()
        again()
        assert flag_file(tmp_path) != before, label
        after = contents(tmp_path)
        RESULTS.clear()
        again()
        assert contents(tmp_path) == after, label


@pytest.mark.parametrize("kind", KINDS)
def test_a_simulation_is_not_run_again_and_keeps_its_cache_when_a_prop_moves(tmp_path, monkeypatch, kind):
    build_yard(kind)
    export(tmp_path / "level.scene")
    for frame in (*range(1, 9), 1):
        bpy.context.scene.frame_set(frame)
    before, cached = stamps(tmp_path), simulation().point_cache.info
    monkeypatch.setattr(TempScene, "evaluate", lambda *_: pytest.fail("a frame was evaluated"))
    named("Rock").location.y += 1
    again()
    assert touched(tmp_path, before) == ["level.scene"]
    assert simulation().point_cache.info == cached


def test_a_simulation_that_starts_far_too_early_is_refused(tmp_path):
    flag().modifiers[0].point_cache.frame_start = -1_000_000
    with pytest.raises(RuntimeError, match="Start its cache later"):
        export(tmp_path / "level.scene")
    assert contents(tmp_path) == {}


def bake():
    with bpy.context.temp_override(point_cache=simulation().point_cache):
        bpy.ops.ptcache.free_bake()
        bpy.ops.ptcache.bake(bake=True)


def test_a_bake_goes_out_as_it_is_until_it_is_made_again(tmp_path):
    build_yard("CLOTH")
    simulation().point_cache.frame_end = 8
    bake()
    export(tmp_path / "level.scene")
    first = flag_file(tmp_path)
    named("Table").location.z = -0.15
    again()
    assert flag_file(tmp_path) == first
    bake()
    again()
    assert flag_file(tmp_path) != first
