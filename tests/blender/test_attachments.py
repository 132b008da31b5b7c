"""Meshes on bones lie where Ogre attaches them, and Empties on bones go out as bones."""

import shutil

import bpy
import numpy as np
import pytest

import io_ovmesh
from harness.playback import play, shown_positions
from io_ovmesh.geometry.bones import bind_pose
from io_ovmesh.geometry.comparison import differences
from support import objects, samples
from support.materials import contents
from support.objects import animate, arm, editing, exported, imported, last_report, select
from support.samples import read, write, write_rig
from support.scenes import farthest, moved


def attach(obj, carrier, bone):
    select(carrier, obj)
    assert bpy.ops.object.ovmesh_attach_to_bone(bone=bone) == {"FINISHED"}


def gap(obj, frame, mesh, scale=1):
    """How far Blender shows an object from a mesh with the matrix that Ogre gave it."""
    bpy.context.view_layer.update()
    return farthest(shown_positions([obj]) / scale, moved(frame, mesh.submeshes[0].geometry.positions))


def empty_on(armature, bone, name, location=(0.1, 0.2, 0.3)):
    empty = objects.link(name, None)
    empty.parent, empty.parent_type, empty.parent_bone = armature, "BONE", bone
    empty.location, empty.rotation_euler = location, (0.3, -0.8, 1.9)
    return empty


def names_in(path):
    return [bone.name for bone in read(path).bones]


@pytest.fixture
def sword(tmp_path):
    mesh = samples.mesh_of([(0, 0, 0), (0.1, 2, 0), (0.3, 0.2, 0.5)], [0, 1, 2])
    write(mesh, tmp_path / "sword.mesh")
    return read(tmp_path / "sword.mesh")


@pytest.mark.parametrize(("bone", "unit"), [("foot", 1), ("knee", 0.1)])
def test_a_sword_lies_where_ogre_attaches_it_and_goes_out_as_it_came(judge, tmp_path, sword, bone, unit):
    leg = imported(write_rig(tmp_path), unit_size=unit)
    obj = imported(tmp_path / "sword.mesh", unit_size=unit)
    obj.location = 5, 0, 0
    attach(obj, leg, bone)
    play([leg.parent], "Bend", 0.8)
    assert gap(obj, judge.attached(tmp_path / "leg.mesh", "Bend", 0.8)[bone], sword, unit) < 1e-4

    select(obj)
    before = objects.snapshot()
    assert not differences(sword, exported(tmp_path / "alone/sword.mesh", materials="NONE"))
    assert not differences(sword, io_ovmesh.from_objects([obj]))
    assert objects.snapshot() == before
    assert list(contents(tmp_path / "alone")) == ["sword.mesh"]
    select(leg.parent)
    assert not differences(read(tmp_path / "leg.mesh"), exported(tmp_path / "rig/leg.mesh", materials="NONE"))
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "each/x.mesh"), scope="VISIBLE", split="OBJECT")
    for name in ("sword.mesh", "leg.mesh", "leg.skeleton"):
        assert not differences(read(tmp_path / name), read(tmp_path / "each" / name))
    joined = exported(tmp_path / "both/a.mesh", scope="VISIBLE")
    assert set(joined.submeshes[-1].geometry.weights.bones) | set(joined.submeshes[0].geometry.weights.bones) <= {
        0,
        1,
        2,
    }
    assert names_in(tmp_path / "both/leg.skeleton") == names_in(tmp_path / "leg.skeleton")


def test_in_a_scene_a_sword_joins_a_copy_of_its_characters_mesh(tmp_path, sword):
    leg = imported(write_rig(tmp_path))
    leg.name, leg.parent.name = "skin", "leg"
    (node,) = exported(tmp_path / "a.scene").nodes
    before = (tmp_path / node.entities[0].mesh).read_bytes()
    attach(imported(tmp_path / "sword.mesh"), leg, "foot")
    (armed,) = exported(tmp_path / "a.scene").nodes
    assert "cannot attach to bones" in last_report()
    assert (armed.entities[0].mesh, (tmp_path / node.entities[0].mesh).read_bytes()) == ("leg_sword.mesh", before)
    counts = [len(objects.corners(read(tmp_path / name), "positions")) for name in ("leg.mesh", "leg_sword.mesh")]
    assert counts[1] == counts[0] + 1
    select(obj := bpy.data.objects["sword"])
    before = objects.snapshot()
    (node,) = exported(tmp_path / "alone/a.scene", scope="SELECTED", materials="NONE").nodes
    x, y, z = obj.matrix_world.translation
    assert (objects.snapshot(), tuple(node.position)) == (before, pytest.approx((x, z, -y), abs=1e-5))
    assert sorted(contents(tmp_path / "alone")) == ["a.scene", "sword.mesh"]
    assert not differences(sword, read(tmp_path / "alone/sword.mesh"))


def test_a_sword_moved_in_the_hand_of_a_scaled_rig_goes_out_as_it_is_shown(judge, tmp_path):
    armature, _ = arm()
    armature.scale, armature.rotation_euler = (0.5,) * 3, (1, 0, 0.3)
    animate(armature.pose.bones["lower"], "rotation_quaternion", {0: (1, 0, 0, 0), 12: (0.8, 0.6, 0, 0)}, "Bend")
    obj = objects.add("cone")
    attach(obj, armature, "lower")
    obj.location, obj.rotation_euler = (0.1, 0.2, 0), (0.4, 0, 0)
    select(armature)
    exported(tmp_path / "arm.mesh")
    select(obj)
    mesh = exported(tmp_path / "sword.mesh")
    play([armature], "Bend", 0.25)
    assert gap(obj, judge.attached(tmp_path / "arm.mesh", "Bend", 0.25)["lower"], mesh) < 2e-3
    bpy.ops.object.ovmesh_detach_from_bone()
    assert not obj.constraints


def test_import_onto_the_active_bone_takes_a_rigged_model_too(judge, tmp_path):
    armature = imported(write_rig(tmp_path)).parent
    select()
    with pytest.raises(RuntimeError, match="needs a selected armature"):
        imported(tmp_path / "leg.mesh", on_active_bone=True)
    select(armature)
    armature.data.bones.active = armature.data.bones["foot"]
    bow = imported(tmp_path / "leg.mesh", on_active_bone=True, armature="NEW")
    assert gap(bow, judge.attached(tmp_path / "leg.mesh")["foot"], read(tmp_path / "leg.mesh")) < 1e-4
    exported(tmp_path / "out/leg.mesh")
    for name in ("leg.mesh", "leg.skeleton"):
        assert not differences(read(tmp_path / name), read(tmp_path / "out" / name))
    select(bow, armature)
    with pytest.raises(RuntimeError, match="cannot hang on"):
        bpy.ops.object.ovmesh_attach_to_bone(bone="foot")


def test_an_empty_goes_out_as_the_bone_on_which_ogre_shows_its_sword(judge, tmp_path, sword):
    leg = imported(write_rig(tmp_path))
    empty_on(leg.parent, "foot", "tag_lefthand").scale = (0.2,) * 3
    obj = imported(tmp_path / "sword.mesh")
    attach(obj, leg, "tag_lefthand")
    play([leg.parent], "Hop", 0.1)
    select(leg)
    exported(tmp_path / "out/leg.mesh")
    play([leg.parent], "Bend", 0.8)
    assert gap(obj, judge.attached(tmp_path / "out/leg.mesh", "Bend", 0.8)["tag_lefthand"], sword) < 1e-4
    select(obj)
    assert not differences(sword, exported(tmp_path / "out/sword.mesh"))


def test_the_bone_of_an_empty_keeps_its_handle_and_its_file(tmp_path):
    leg = imported(write_rig(tmp_path))
    shutil.copy(tmp_path / "leg.mesh", tmp_path / "boots.mesh")
    stock, tag = names_in(tmp_path / "leg.skeleton"), empty_on(leg.parent, "foot", "Empty")

    def again():
        select(leg)
        assert exported(tmp_path / "leg.mesh").skeleton_link == "leg.skeleton"
        assert "Deleted bones" not in last_report()
        return names_in(tmp_path / "leg.skeleton")

    assert again() == again() == [*stock, "Empty"]
    tag.name = "tag_lefthand"
    assert again() == [*stock, "tag_lefthand"]
    before = read(tmp_path / "leg.skeleton").bones[-1].position
    tag.location.x += 1
    empty_on(leg.parent, "hip", "tag_back")
    with editing(leg.parent) as bones:
        bones.new("tail").tail = 0, 0, 1
    assert again() == again() == [*stock, "tag_lefthand", "tail", "tag_back"]
    assert not np.allclose(read(tmp_path / "leg.skeleton").bones[4].position, before)


def test_an_empty_on_a_child_of_constraint_goes_out_where_it_is_now(tmp_path):
    armature, _ = arm()
    tag = objects.link("tag_head", None)
    constraint = tag.constraints.new("CHILD_OF")
    constraint.target, constraint.subtarget = armature, "lower"
    select(armature)
    for tag.location.z in (2, 3, 4):
        exported(tmp_path / "a.mesh")
        assert np.allclose(bind_pose(read(tmp_path / "a.skeleton")).positions[2], (0, tag.location.z, 0), atol=1e-5)


def test_an_empty_that_steers_the_rig_is_no_bone(tmp_path):
    armature, _ = arm()
    armature.pose.bones["lower"].constraints.new("DAMPED_TRACK").target = empty_on(armature, "upper", "aim")
    select(armature)
    exported(tmp_path / "a.mesh")
    assert names_in(tmp_path / "a.skeleton") == ["upper", "lower"]
