import bpy
import numpy as np
import pytest
from mathutils import Matrix

import io_ovmesh
from harness.playback import largest_gap
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.animation import MorphTrack
from io_ovmesh.model.mesh import Lod
from support import objects, samples
from support.objects import add, animate, exported, imported, select, through_blender
from support.samples import write


def test_one_key_across_submeshes_and_poses_back_in_their_order():
    obj = io_ovmesh.to_object(samples.posed(), report=io_ovmesh.Report())
    assert [(block.name, block.value) for block in obj.data.shape_keys.key_blocks[1:]] == [("Smile", 0), ("Wink", 0)]
    again = io_ovmesh.from_objects([obj])
    assert [(pose.name, pose.target) for pose in again.poses] == [("Smile", 0), ("Wink", 0), ("Smile", 1)]
    assert differences(samples.posed(), again) == []


def test_poses_of_one_name_that_move_apart_get_a_key_each():
    mesh = samples.posed()
    mesh.clips[0].tracks[1].keys[1].influences = [(2, 0.5)]
    assert differences(mesh, through_blender(mesh)) == []
    assert len(bpy.data.shape_keys[0].key_blocks) == 4


def test_stored_pose_normals_and_morphs_come_back_as_they_were():
    mesh = samples.posed()
    for pose in mesh.poses:
        pose.normals = samples.floats([(0, 0.6, 0.8)] * len(pose.vertices))
    assert np.allclose(through_blender(mesh).poses[0].normals, (0, 0.6, 0.8))
    again = through_blender(samples.morphed())
    assert (again.poses, type(again.clips[0].tracks[0])) == ([], MorphTrack)
    assert differences(samples.morphed(), again) == []


@pytest.mark.parametrize("make", [samples.posed, samples.morphed])
def test_blender_plays_them_as_ogre_does(tmp_path, judge, make):
    write(make(), tmp_path / "a.mesh")
    obj = imported(tmp_path / "a.mesh")
    exported(tmp_path / "b.mesh")
    assert judge.same(tmp_path / "a.mesh", tmp_path / "b.mesh") == []
    assert largest_gap(obj, *judge.dump(tmp_path / "a.mesh")) < 1e-5


def test_shape_keys_under_modifiers_have_the_normals_that_blender_shows():
    obj = add("cube", location=(1, 0, 0))
    bpy.ops.object.transform_apply()
    obj.modifiers.new("Mirror", "MIRROR")
    obj.modifiers.new("Subdivision", "SUBSURF").levels = 1
    obj.shape_key_add(name="Basis")
    key = obj.shape_key_add(name="Horn")
    key.data[7].co.z, key.value = 3, 1
    before = objects.snapshot()
    mesh = io_ovmesh.from_objects([obj], report=io_ovmesh.Report())
    assert objects.snapshot() == before
    (pose,), geometry = mesh.poses, mesh.submeshes[0].geometry
    geometry.positions[pose.vertices] += pose.offsets
    geometry.normals[pose.vertices] = pose.normals
    positions, normals = objects.shown_corners(obj)
    # Quads are split anew in the shape, so each of Blender's corners is looked up.
    ours, theirs = np.hstack([geometry.positions, geometry.normals]), np.dstack([positions, normals]).reshape(-1, 1, 6)
    assert np.abs(theirs - ours).max(axis=2).min(axis=1).max() < 3e-3


def test_a_shape_key_driven_by_a_bone_joins_the_bones_clip(tmp_path):
    armature, tube = objects.arm()
    tube.shape_key_add(name="Basis")
    key = tube.shape_key_add(name="Muscle")
    key.data[12].co.x += 0.3
    driver = key.driver_add("value").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = armature, 'pose.bones["lower"].location[0]'
    animate(armature.pose.bones["lower"], "location", {0: (0, 0, 0), 12: (0.5, 0, 0)}, "Push", linear=True)
    select(armature)
    (clip,) = exported(tmp_path / "a.mesh").clips
    assert (clip.name, [key.influences for key in clip.tracks[0].keys]) == (
        "Push",
        [[(0, 0)], [(0, pytest.approx(0.5))]],
    )


def test_shape_keys_raise_a_version_that_cannot_hold_them(tmp_path):
    write(samples.quad(), tmp_path / "a.mesh", version="2.1")
    obj = imported(tmp_path / "a.mesh")
    assert exported(tmp_path / "b.mesh").version == "2.1"
    obj.shape_key_add(name="Basis")
    obj.shape_key_add(name="Dent").data[0].co.y = 1
    mesh = exported(tmp_path / "b.mesh")
    assert (mesh.version, len(mesh.poses), "1.100 was written" in objects.last_report()) == ("1.100", 1, True)


def test_imported_levels_are_hidden_children_and_return_on_the_same_vertices(tmp_path):
    mesh = samples.with_levels()
    mesh.lods.insert(1, Lod(20, mesh_name="far.mesh"))
    write(mesh, tmp_path / "a.mesh")
    write(samples.quad(), tmp_path / "far.mesh")
    obj = imported(tmp_path / "a.mesh")
    assert [(child.name, child.visible_get()) for child in obj.children] == [(f"a_LOD_{n}", False) for n in (1, 2, 3)]
    obj.name = "Renamed"
    again = exported(tmp_path / "out" / "a.mesh")
    assert (differences(mesh, again), len(again.submeshes[0].geometry)) == ([], 16)
    assert differences(samples.quad(), samples.read(tmp_path / "out" / "far.mesh")) == []


def test_objects_named_as_levels_become_levels(tmp_path):
    add("ico_sphere", subdivisions=2).name = "Rock"
    add("ico_sphere", subdivisions=1, location=(5, 0, 0)).name = "Rock_LOD_1"
    add("cube", size=1, location=(9, 0, 0)).name = "Rock_LOD_2"
    bpy.context.object.ovmesh.lod_value = 99
    mesh = exported(tmp_path / "a.mesh", scope="VISIBLE", lod_distance=30)
    assert [(lod.value, len(lod.indices[0]) // 3) for lod in mesh.lods] == [(30, 20), (99, 12)]
    assert (len(mesh.submeshes[0].indices) // 3, mesh.bounds.radius) == (80, pytest.approx(1, abs=1e-4))


def test_generated_levels_stay_skinned(tmp_path, judge):
    armature, tube = objects.arm()
    tube.modifiers.new("Subdivision", "SUBSURF").levels = 1
    select(armature)
    mesh = exported(tmp_path / "a.mesh", generated_lods=2)
    assert [len(lod.indices[0]) // 3 for lod in mesh.lods] == pytest.approx([96, 48], abs=2)
    geometry = mesh.submeshes[0].geometry
    assert np.allclose(np.bincount(geometry.weights.vertices, geometry.weights.values), 1)
    assert set(geometry.weights.bones[geometry.positions[geometry.weights.vertices, 1] > 1.9]) == {1}
    assert judge.dump(tmp_path / "a.mesh")[0]["lods"] == 3


def level_corners(mesh, attribute):
    return getattr(mesh.submeshes[0].geometry, attribute)[mesh.lods[0].indices[0]]


def test_imported_levels_follow_the_edits_of_their_mesh():
    obj = io_ovmesh.to_object(samples.with_levels(), report=io_ovmesh.Report())
    obj.data.transform(Matrix.Scale(2, 4))
    obj.data.color_attributes.new("Paint", "BYTE_COLOR", "CORNER").data.foreach_set("color_srgb", [1, 0, 0, 1] * 54)
    obj.data.materials[0] = bpy.data.materials.new("Gold")
    mesh = io_ovmesh.from_objects([obj])
    assert np.array_equal(level_corners(mesh, "positions"), 2 * level_corners(samples.with_levels(), "positions"))
    assert np.allclose(level_corners(mesh, "colours"), (1, 0, 0, 1))
    assert [(submesh.material, len(submesh.geometry)) for submesh in mesh.submeshes] == [("Gold", 16)]


def test_an_edited_level_goes_out_as_it_is_shown():
    obj = io_ovmesh.to_object(samples.with_levels(), report=io_ovmesh.Report())
    obj.children[0].data.vertices[0].co.x = -7
    assert level_corners(io_ovmesh.from_objects([obj]), "positions").min() == -7


def test_levels_are_decimated_anew_for_other_faces_and_missed_when_gone(tmp_path):
    obj = io_ovmesh.to_object(samples.with_levels(), report=io_ovmesh.Report())
    ball = add("ico_sphere", location=(9, 0, 0))
    ball.data.materials.append(bpy.data.materials.new("Ball"))
    select(obj, ball)
    bpy.ops.object.join()
    mesh = exported(tmp_path / "a.mesh")
    assert (
        0 < len(mesh.lods[0].indices[1]) < len(mesh.submeshes[1].indices),
        "decimated anew" in objects.last_report(),
    ) == (True, True)
    bpy.data.batch_remove(obj.children)
    assert (exported(tmp_path / "a.mesh").lods, "came with levels" in objects.last_report()) == ([], True)


def test_a_key_that_is_held_beside_an_animated_one_plays_and_is_named(tmp_path):
    obj = add("cube")
    _, fat, blink = (obj.shape_key_add(name=name, from_mix=False) for name in ("Basis", "Fat", "Blink"))
    fat.data[0].co.x, blink.data[1].co.x, fat.value = -3, -2, 1
    animate(blink, "value", {0: 0, 6: 1}, "Blink", linear=True)
    (clip,) = exported(tmp_path / "a.mesh").clips
    assert (clip.tracks[0].keys[0].influences, "Fat of Cube" in objects.last_report()) == ([(0, 1), (1, 0)], True)
    obj.data.shape_keys.use_relative = False
    exported(tmp_path / "a.mesh")
    assert "Absolute shape keys" in objects.last_report()
