"""What a second export makes again after each kind of edit, counted for a level with rigs, bakes and moving props."""

import bpy
import pytest

from io_ovmesh.blender.common import collider_shapes, compat
from io_ovmesh.blender.exporter.animation.playback import ClipPlayer
from io_ovmesh.blender.exporter.baking import job
from io_ovmesh.blender.exporter.mesh import evaluation, generated_lods
from io_ovmesh.blender.exporter.overload import fbx_model
from io_ovmesh.blender.exporter.reuse import evaluation as reusing_evaluation
from io_ovmesh.blender.exporter.scene import node_sampling
from io_ovmesh.geometry import facing
from support import objects
from support.again import again, assert_is_fresh, export, named, stamps, touched
from support.baking import position_material
from support.folders import RED, prop, save_as
from support.material_nodes import add_node, feed, new_material
from support.objects import animate, select

OGRE, OVERLOAD = "level.scene", "Game/Assets/level.ovscene"


def character(name, x):
    """A rig with two clips, a bone that follows another, a driven shape key and a keyed one."""
    rig, skin = objects.arm()
    rig.name, skin.name, rig.location.x = name, f"{name}Skin", x
    with objects.editing(rig) as bones:
        goal = bones.new("goal")
        goal.head, goal.tail, goal.use_deform = (0, 1, 1.5), (0, 1, 2), False
    upper, lower, goal = (rig.pose.bones[bone] for bone in ("upper", "lower", "goal"))
    reach = lower.constraints.new("IK")
    reach.target, reach.subtarget, reach.chain_count = rig, "goal", 1
    animate(goal, "location", {1: (0, 0, 0), 4: (1, 0, 0)}, f"{name}Wave")
    animate(upper, "rotation_quaternion", {1: (1, 0, 0, 0), 4: (0.9, 0.4, 0, 0)}, f"{name}Bend")
    animate(reach, "influence", {1: 1, 4: 0.5})
    for action in (f"{name}Wave", f"{name}Bend"):
        bpy.data.actions[action].ovmesh.owner = rig.data.ovmesh.identity = name
    skin.shape_key_add(name="Basis")
    fat = skin.shape_key_add(name="Fat", from_mix=False)
    fat.data[0].co.x += 0.3
    animate(fat, "value", {1: 0, 4: 1}, f"{name}Swell")
    skin.data.uv_layers.new()
    skin.data.materials.append(new_material(f"{name}Coat", Base_Color=(*RED, 1)))
    return rig


def build_level():
    scene = bpy.context.scene
    scene.frame_end = 4
    character("Ann", 3), character("Bob", 6)
    coat = bpy.data.materials["BobCoat"]
    checker = add_node(coat, "TexChecker")
    checker.name = "Checker"
    coat.node_tree.links.new(add_node(coat, "TexCoord").outputs["UV"], checker.inputs["Vector"])
    feed(coat, "Base Color", checker.outputs[0])
    objects.add("ico_sphere", subdivisions=2).name = "Rock"
    named("Rock").data.materials.append(bpy.data.materials["AnnCoat"])
    animate(prop("Door", 4), "rotation_euler", {1: (0, 0, 0), 4: (0, 0, 1)}, "Open")
    animate(prop("Lift", 5), "location", {1: (0, 0, 0), 4: (0, 0, 2)}, "Rise")
    animate(prop("Ghost", 6), "hide_viewport", {1: False, 3: True}, "Vanish")
    prop("Fan", 7).driver_add("rotation_euler", 2).driver.expression = "frame / 9"
    mill, blade = objects.link("Mill", None), prop("Blade")
    animate(blade, "rotation_euler", {1: (0, 0, 0), 4: (1, 0, 0)}, "Turn")
    mill.instance_type, mill.instance_collection = "COLLECTION", bpy.data.collections.new("Parts")
    mill.instance_collection.objects.link(blade)
    scene.collection.objects.unlink(blade)
    scene.frame_set(1)


def without_rigs(played):
    """A skin is measured along with its rig."""
    return [obj for obj in played if not any(other.parent == obj for other in played)]


@pytest.fixture
def work(monkeypatch):
    """Collects the clips that are played on objects, and the meshes that are extracted, simplified or baked."""
    done = set()

    def record(holder, name, label):
        original = getattr(holder, name)
        monkeypatch.setattr(holder, name, lambda *arguments: done.update(label(*arguments)) or original(*arguments))

    record(
        ClipPlayer,
        "playing",
        lambda _, source, played, *__: [f"{source.name} on {obj.name}" for obj in without_rigs(played)],
    )
    record(node_sampling, "_make_playing_copy", lambda motion, _: [f"node {motion.obj.name}"])
    record(reusing_evaluation, "extract", lambda _mesh, _slots, _metadata, name, *_: [f"mesh {name}"])
    record(evaluation, "measure_shapes", lambda _, obj, *__: [f"shapes {obj.name}"])
    record(generated_lods, "generate_levels", lambda instances, *_: [f"levels {instances[0].name}"])
    record(job, "bake_pass", lambda *_: ["bake"])
    # No check may go through the triangles of an unchanged mesh.
    record(facing, "_sample", lambda *_: ["triangles"])
    # Blender's FBX exporter takes most of the time, and its bytes differ each time.
    monkeypatch.setattr(fbx_model, "write_fbx", lambda _, *parts: fbx_model.signature(*parts[:3]).encode())
    return done


def raise_last_key(name):
    action = bpy.data.actions[name]
    for slot in getattr(action, "slots", [None]):
        compat.curves_of(action, slot)[0].keyframe_points[-1].co.y -= 0.25
    action.update_tag()


def recolour(material, node, socket):
    bpy.data.materials[material].node_tree.nodes[node].inputs[socket].default_value = 0, 0.5, 1, 1


def move(name):
    named(name).location.y += 4


def stretch(name):
    keys = named(name).data.shape_keys
    for points in [block.data for block in keys.key_blocks] if keys else [named(name).data.vertices]:
        points[2].co.z += 0.1
    named(name).data.update()


def play_other_action():
    compat.assign_action(data := named("Ann").animation_data, action := bpy.data.actions["AnnWave"], None)
    compat.assign_action(data, action, next(compat.slots_for(action, named("Ann"))))


def steps(folder):
    """Each edit, with all that is made again for Ogre and for Overload, and the files that change for Ogre."""
    skin = "mesh AnnSkin; AnnBend on AnnSkin; AnnSwell on AnnSkin; AnnWave on AnnSkin"
    wave = "AnnWave on Ann; AnnWave on AnnSkin"
    return [
        (lambda: None, "", "", ""),
        (lambda: select(named("Ann"), named("Door")), "", "", ""),
        (lambda: save_as(folder / "level.blend"), "", "", ""),
        (lambda: move("Rock"), "", "", OGRE),
        (lambda: setattr(named("Rock"), "rotation_euler", (1, 2, 3)), "", "", OGRE),
        (lambda: recolour("AnnCoat", "Principled BSDF", "Base Color"), "", "", "level.material"),
        (lambda: recolour("BobCoat", "Checker", "Color1"), "bake", "bake", "BobCoat_colour.png"),
        (lambda: raise_last_key("AnnWave"), wave, wave, "Ann.skeleton"),
        (
            lambda: raise_last_key("BobSwell"),
            "BobSwell on BobSkin",
            "BobSwell on BobSkin; Scene on BobSkin",
            "Bob.mesh",
        ),
        (lambda: raise_last_key("Rise"), "node Lift; Scene on Lift", "Rise on Lift", OGRE),
        (lambda: raise_last_key("Turn"), "Scene on Mill", "Turn on Mill", OGRE),
        (lambda: stretch("Rock"), "mesh Rock; levels Rock", "mesh Rock", "Rock.mesh"),
        (
            lambda: stretch("AnnSkin"),
            f"{skin}; shapes AnnSkin; levels AnnSkin",
            f"{skin}; Scene on AnnSkin",
            "Ann.mesh",
        ),
        (play_other_action, "Scene on Ann", "Scene on Ann; Scene on AnnSkin", ""),
    ]


def check(out, work, edit, expected, files=None):
    work.clear()
    before = stamps(out)
    edit()
    again()
    assert expected or "triangles" not in work
    assert work - {"triangles"} == set(filter(None, expected.split("; ")))
    assert files is None or touched(out, before) == files.split()


@pytest.mark.parametrize("name", [OGRE, OVERLOAD])
def test_only_what_an_edit_touches_is_made_again(tmp_path, name, work):
    build_level()
    save_as(tmp_path / "level.blend")
    out, options = tmp_path / "out", {"generated_lods": 1} if name == OGRE else {}
    export(out / name, **options)
    for edit, for_ogre, for_overload, files in steps(tmp_path):
        check(out, work, edit, *((for_ogre, files) if name == OGRE else (for_overload,)))
    assert_is_fresh(out, out / name, **options)
    # Its node is checked against the timeline.
    check(out, work, lambda: move("Ann"), "Scene on Ann" if name == OGRE else "", name)


@pytest.mark.parametrize("name", [OGRE, OVERLOAD])
def test_another_frame_makes_nothing_again(tmp_path, name, work):
    build_level()
    # Where these are on the present frame is part of their files.
    bpy.data.objects.remove(named("Fan"))
    for skin in ("AnnSkin", "BobSkin") if name == OVERLOAD else ():
        named(skin).shape_key_clear()
    export(tmp_path / name)
    for frame in (3, 2):
        check(tmp_path, work, lambda frame=frame: bpy.context.scene.frame_set(frame), "", "")
    assert_is_fresh(tmp_path, tmp_path / name)


@pytest.mark.parametrize("name", [OGRE, OVERLOAD])
def test_a_mesh_that_got_uvs_for_its_bake_is_not_extracted_again(tmp_path, name, work):
    (rock := objects.add("ico_sphere", subdivisions=1, calc_uvs=False)).name = "Rock"
    rock.data.materials.append(position_material())
    export(tmp_path / name)
    check(tmp_path, work, lambda: move("Rock"), "", name)
    check(tmp_path, work, lambda: stretch("Rock"), "mesh Rock; bake")
    assert_is_fresh(tmp_path, tmp_path / name)


@pytest.mark.parametrize("name", [OGRE, OVERLOAD])
def test_a_rig_as_artists_keep_it_is_not_played_again(tmp_path, name, work):
    """It has its clips on muted tracks, a script for its panel, and a Bevel, whose UVs differ in their last digit."""
    rig = character("Ann", 0)
    rig["panel"], data = bpy.data.texts.new("rig_ui.py"), rig.animation_data
    for action in ("AnnWave", "AnnBend"):
        data.nla_tracks.new().strips.new(action, 1, bpy.data.actions[action])
        data.nla_tracks[-1].mute = True
    data.action = None
    if hasattr(data, "last_slot_identifier"):
        data.last_slot_identifier = ""
    head = objects.add("monkey")
    head.parent, head.parent_type, head.parent_bone = rig, "BONE", "lower"
    head.modifiers.new("Bevel", "BEVEL").segments = 3
    head.data.materials.append(position_material())
    export(tmp_path / name)
    for _ in range(4):
        check(tmp_path, work, lambda: None, "", "")
    head.data.uv_layers[0].uv[0].vector.x += 1e-5
    head.data.update()
    again()
    assert f"mesh {head.name}" in work


@pytest.mark.parametrize("name", [OGRE, OVERLOAD])
def test_a_hull_is_found_again_only_when_its_mesh_is_edited(tmp_path, name, monkeypatch):
    collider_shapes._HULLS.clear()
    (rock := objects.add("monkey")).name = "Rock"
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    export(tmp_path / name)
    found, convex_hull = [], collider_shapes.convex_hull
    monkeypatch.setattr(collider_shapes, "convex_hull", lambda points: found.append(1) or convex_hull(points))
    move("Rock"), again()
    assert not found
    rock.data.vertices[0].co.z = 3.21
    rock.data.update(), again()
    assert found
