"""A level with colliders, sounds, probes and scripts that is exported more than once."""

import bpy
import pytest

from support.colliders import add_body, awkward_bodies, block, make_solid
from support.overload import files_in, hum, probe, speaker
from support.scenes import add, start_again, wedge

FILES = ["a.mesh", "a.scene", "Assets/a.ovscene"]


def export(path):
    if path.suffix == ".ovscene":
        assert bpy.ops.export_scene.overload(filepath=str(path)) == {"FINISHED"}
    else:
        assert bpy.ops.export_scene.ogre(filepath=str(path), scope="VISIBLE", target="KENSHI") == {"FINISHED"}
    return {file: content for file, content in files_in(path.parent).items() if ".ovmesh" not in file.parts}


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
    speaker("Radio", hum(tmp_path / "hum.wav"), location=(1, 2, 3)), probe("Room", scale=(1, 2, 3))
    add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.6, 0.2, 0))
    bpy.context.scene.camera = add("Eye", bpy.data.cameras.new("Eye"), rotation_euler=(1.4, 0, 0.3))
    before = export(path := tmp_path / "out" / name)
    start_again()
    (bpy.ops.import_scene.overload if path.suffix == ".ovscene" else bpy.ops.import_scene.ogre)(filepath=str(path))
    after = export(path)
    # A mesh that is exported by its name is written, and its vertices may come in another order.
    assert [file.name for file in after if after[file] != before.get(file) and file.name != "a.mesh"] == []


@pytest.mark.parametrize("name", FILES[:2])
def test_a_small_edit_of_an_imported_level_is_written(tmp_path, name):
    add("Rock", wedge()), add("UCX_Rock", wedge()), add("UBX_Wall", block())
    before = export(path := tmp_path / name)
    start_again()
    bpy.ops.import_scene.ogre(filepath=str(path))
    for obj in list(bpy.data.objects):
        for edited in (obj.location, obj.data.vertices[0].co):
            if edited is obj.location and obj.children and name == "a.mesh":
                continue  # A lone model is written about its own origin.
            edited.x -= 0.0005
            before, earlier = export(path), before
            assert before != earlier, obj.name
