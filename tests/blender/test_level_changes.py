"""A level with colliders, sounds, probes and scripts that is exported more than once."""

import bpy
import pytest
from lxml import etree

from support.colliders import add_body, assert_same_bodies, awkward_bodies, block, colliders_in_blender, make_solid
from support.objects import arm
from support.overload import BOX, Editor, data_of, files_in, hum, probe, reported, speaker
from support.scenes import add, start_again, wedge

FILES = ["a.mesh", "a.scene", "Assets/a.ovscene"]


def export(path):
    if path.suffix == ".ovscene":
        assert bpy.ops.export_scene.overload(filepath=str(path)) == {"FINISHED"}
    else:
        assert bpy.ops.export_scene.ogre(filepath=str(path), scope="VISIBLE", target="KENSHI") == {"FINISHED"}
    return {file: content for file, content in files_in(path.parent).items() if ".ovmesh" not in file.parts}


def reopen(path):
    start_again()
    (bpy.ops.import_scene.overload if path.suffix == ".ovscene" else bpy.ops.import_scene.ogre)(filepath=str(path))


def setting(name, path, value):
    def edit():
        owner, _, attribute = path.rpartition(".")
        obj = bpy.data.objects[name]
        setattr(obj.path_resolve(owner) if owner else obj, attribute, value)

    return f"{name}.{path}", edit


def remove_body():
    with bpy.context.temp_override(object=bpy.data.objects["Crate"]):
        bpy.ops.rigidbody.object_remove()


COLLIDER_EDITS = [
    setting("Crate", "rigid_body.collision_shape", "SPHERE"),
    setting("Crate", "rigid_body.friction", 0.9),
    setting("Crate", "rigid_body.restitution", 0.3),
    setting("Crate", "rigid_body.mass", 4),
    setting("Crate", "rigid_body.kinematic", True),
    setting("Crate", "rigid_body.kinematic", False),
    setting("Crate", "rigid_body.type", "PASSIVE"),
    setting("Crate", "ovmesh_trigger", True),
    setting("Crate", "hide_render", True),
    setting("Crate", "hide_render", False),
    setting("UCX_Rock_01", "location", (0, 1, 2)),
    setting("UCX_Rock_01", "scale", (1, 2, 1)),
    setting("UCX_Rock_01", "data.vertices[3].co", (0, 0, 9)),
    setting("UCX_Rock_01", "name", "USP_Rock_01"),
    setting("USP_Rock_01", "name", "Pebble"),
    ("a new collider", lambda: add("UBX_Rock_02", block())),
    ("a deleted collider", lambda: bpy.data.objects.remove(bpy.data.objects["UBX_Rock_02"])),
    ("a removed rigid body", remove_body),
]
ACTOR_EDITS = [
    setting("Radio", "data.volume", 0.25),
    setting("Radio", "data.muted", True),
    setting("Radio", "ovmesh.actor.loops", True),
    setting("Radio", "data.sound", None),
    setting("Room", "data.influence_distance", 7),
    setting("Room", "scale", (1, 2, 3)),
    setting("Room", "ovmesh.actor.is_global", True),
    setting("Rock", "ovmesh.actor.tag", "stone"),
    ("a script", lambda: setattr(bpy.data.objects["Rock"].ovmesh.actor.scripts.add(), "name", "Roll.lua")),
    setting("Rock", "ovmesh.actor.scripts[0].name", "Slide.lua"),
]


@pytest.mark.parametrize("name", FILES)
def test_exporting_again_notices_each_edit(tmp_path, name):
    add("Rock", wedge()), add("UCX_Rock_01", wedge()), add_body("Wall", "BOX")
    make_solid(add("Crate", block()), "BOX", "ACTIVE", mass=2)
    is_overload = name.endswith(".ovscene")
    if is_overload:
        speaker("Radio", hum(tmp_path / "hum.wav")), probe("Room")
    before = export(tmp_path / name)
    for label, edit in COLLIDER_EDITS + ACTOR_EDITS * is_overload:
        edit()
        after = export(tmp_path / name)
        assert after != before, label
        before = export(tmp_path / name)
        assert before == after, label


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", FILES)
def test_a_level_that_is_imported_and_exported_unedited_changes_no_file(tmp_path, name, seed):
    awkward_bodies(seed)
    add("Rock", wedge()), add("UCX_Rock", wedge()), add("Crate", block()), add("UBX_Crate_01", block())
    speaker("Radio", hum(tmp_path / "hum.wav"), location=(1, 2, 3)), probe("Room", scale=(1, 2, 3))
    add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.6, 0.2, 0))
    bpy.context.scene.camera = add("Eye", bpy.data.cameras.new("Eye"), rotation_euler=(1.4, 0, 0.3))
    before = export(path := tmp_path / "out" / name)
    reopen(path)
    after = export(path)
    assert [file.name for file in after if after[file] != before.get(file)] == []


@pytest.mark.parametrize("name", FILES[:2])
def test_a_small_edit_of_an_imported_level_is_written(tmp_path, name):
    add("Rock", wedge()), add("UCX_Rock", wedge()), add("UBX_Wall", block())
    before = export(path := tmp_path / name)
    reopen(path)
    for obj in list(bpy.data.objects):
        # A lone model is written about its own origin.
        for edited in (obj.data.vertices[0].co, *([] if obj.children and name == "a.mesh" else [obj.location])):
            edited.x -= 0.0005
            before, earlier = export(path), before
            assert before != earlier, obj.name


def test_a_collider_that_joins_a_body_leaves_no_actor_behind(tmp_path):
    house, wall = add("House", wedge()), add("UBX_Wall", block())
    export(path := tmp_path / FILES[2])
    wall.parent = house
    export(path)
    assert Editor(path)["UBX_Wall"] is None
    assert path.read_text().count("CPhysicalBox") == 1


@pytest.mark.parametrize("shape", ["BOX", "SPHERE"])
def test_a_shape_from_the_editor_stays_until_it_is_removed_there(tmp_path, shape):
    crate = add("Crate", block())
    export(path := tmp_path / FILES[2])
    with Editor(path) as editor:
        editor["Crate"].find("components").append(etree.fromstring(BOX))
    make_solid(crate, shape, "ACTIVE")
    for crate.rigid_body.mass in (2, 3):
        export(path)
        assert [mass.text for mass in Editor(path)["Crate"].iter("mass")] == ["7"]
        assert "Crate" in reported("added in Overload")
    with Editor(path) as editor:
        editor["Crate"].find("components").remove(data_of(editor["Crate"], "CPhysicalBox").getparent())
    export(path)
    assert data_of(Editor(path)["Crate"], f"CPhysical{shape.title()}").findtext("mass") == "3"


def test_a_camera_that_is_not_the_active_one_hears_too(tmp_path):
    speaker("Radio", hum(tmp_path / "hum.wav")), add("Eye", bpy.data.cameras.new("Eye"))
    export(path := tmp_path / FILES[2])
    assert data_of(Editor(path)["Eye"], "CAudioListener") is not None


def rig_and_levels():
    armature, skin = arm()
    add("UBX_Hand", block(), armature, parent_type="BONE", parent_bone=armature.pose.bones[0].name)
    add(f"UCP_{skin.name}", block(), location=(3, 0, 1))
    add("Rock_LOD_1", wedge(), add_body("Rock", "SPHERE", location=(0, 5, 0)))


def nested_instances():
    rock, prop, row = add("Rock", wedge()), bpy.data.collections.new("Prop"), bpy.data.collections.new("Row")
    members = [rock, add("UBX_Rock", block(), rock, hide_viewport=True), add_body("Ball", "SPHERE", kind="ACTIVE")]
    members += [add("In", instance_type="COLLECTION", instance_collection=prop, location=(0, y, 0)) for y in (0, 9)]
    for obj in members:
        (row if obj.instance_collection else prop).objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    for x in (0, 20):
        add("Out", instance_type="COLLECTION", instance_collection=row, location=(x, 0, 0))


@pytest.mark.parametrize(("build", "count"), [(rig_and_levels, 3), (nested_instances, 8)])
@pytest.mark.parametrize("name", FILES[1:])
def test_the_bodies_of_rigs_and_instances_come_back(tmp_path, name, build, count):
    build()
    before = colliders_in_blender()
    assert len(before) == count
    export(tmp_path / name)
    reopen(tmp_path / name)
    assert_same_bodies(before, colliders_in_blender())
