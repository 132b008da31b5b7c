import bpy
import numpy as np
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from mathutils import Vector

import io_ovmesh
from harness.playback import largest_gap
from io_ovmesh.blender.common import compat
from io_ovmesh.blender.common.clip_sources import find_actions
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.animation import BaseKey, Clip
from io_ovmesh.model.skeleton import AnimationLink
from io_ovmesh.model.vertices import Weights
from support import objects, samples, strategies
from support.materials import backups
from support.objects import editing, exported, imported, last_report, select
from support.samples import read, write


@pytest.fixture
def leg(tmp_path):
    return samples.write_rig(tmp_path / "in")


def names(items):
    return [item.name for item in items]


def test_the_armature_and_its_actions(leg):
    armature = imported(leg).parent
    bones = armature.data.bones
    assert [bone.name for bone in bones if bone.parent is None] == ["hip", "prop"]
    assert bones["knee"].head_local[:] == pytest.approx((0.5, 0, 1), abs=1e-6)
    assert bones["hip"].tail_local[:] == pytest.approx(bones["knee"].head_local[:], abs=1e-5)
    action = bpy.data.actions["Bend"]
    assert action.frame_range[:] == pytest.approx((0, 1.27 * 24))
    curve = next(c for c in compat.curves_of(action, find_actions(armature)[action]) if '"knee"].rot' in c.data_path)
    assert [point.co.x for point in curve.keyframe_points] == pytest.approx([0, 0.31 * 24, 1.27 * 24])


def test_blender_plays_it_as_ogre_does(leg, judge):
    mesh = samples.skinned()
    weights = mesh.submeshes[0].geometry.weights
    mesh.submeshes[0].geometry.weights = Weights(weights.vertices[4:], weights.bones[4:] + 1, weights.values[4:] * 3)
    write(mesh, leg)
    assert largest_gap(imported(leg), *judge.dump(leg)) < 1e-5


def test_an_unedited_rig_comes_back_to_the_byte_after_saving(leg, tmp_path):
    armature = imported(leg).parent
    with editing(armature):
        pass
    armature.location, armature.pose.bones["prop"].location = (5, 5, 5), (1, 0, 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert differences(read(leg), exported(tmp_path / "leg.mesh")) == []
    assert (tmp_path / "leg.skeleton").read_bytes() == leg.with_suffix(".skeleton").read_bytes()


@settings(max_examples=15, phases=[Phase.generate])
@given(strategies.skeletons(st.floats(-4, 4, width=32), st.floats(0.5, 2, width=32)))
def test_any_skeleton_is_rebuilt_from_blenders_own_data(tmp_path_factory, skeleton):
    turns = [track.rotations for clip in skeleton.clips for track in clip.tracks]
    assume(
        all(np.abs((keys[1:] * keys[:-1]).sum(axis=1)).min() > 1e-5 for keys in turns)
    )  # A half turn has no short way.
    skeleton.links = []
    for track in (track for clip in skeleton.clips for track in clip.tracks):
        track.scales[:] = track.scales[:, :1]  # Uneven scale is sampled, and has its own test.
    armature = io_ovmesh.to_object(skeleton, report=io_ovmesh.Report(), armature="NEW")
    # Without its stored clips, export has only the actions to go by.
    bare = io_ovmesh.to_object(io_ovmesh.Skeleton(skeleton.bones), armature="NEW")
    armature.data.ovmesh.files[0].content = bare.data.ovmesh.files[0].content
    select(armature)
    assert differences(skeleton, exported(tmp_path_factory.mktemp("rig") / "a.skeleton")) == []


def test_a_skeleton_in_the_folder_is_left_alone_unless_edited(leg):
    imported(leg)
    leg.with_suffix(".skeleton").write_bytes(b"someone else's")
    link = exported(leg).skeleton_link
    assert leg.with_suffix(".skeleton").read_bytes() == b"someone else's"
    assert not differences(samples.skeleton(), read(leg.with_name(link)))


def test_a_new_bone_and_clip_keep_handles_and_make_one_backup(leg):
    original = leg.with_suffix(".skeleton").read_bytes()
    armature = imported(leg, import_clips=False).parent
    with editing(armature) as bones:
        bones["knee"].name = "shin"
        tail = bones.new("a tail")
        tail.head, tail.tail, tail.parent = (0, 0, 0), (0, 1, 0), bones["hip"]
    for height in (1, 2):
        objects.animate(
            armature.pose.bones["a tail"], "location", {0: (0, 0, 0), 12: (0, 0, height)}, "Wag" * (height == 1)
        )
        assert not differences(samples.skinned(), exported(leg))
    skeleton = read(leg.with_suffix(".skeleton"))
    assert (names(skeleton.bones), names(skeleton.clips)) == (
        ["hip", "shin", "foot", "prop", "a tail"],
        ["Bend", "Hop", "Wag"],
    )
    assert backups(leg.parent, "leg.skeleton") == [original]


def test_a_duplicated_bone_does_not_take_the_handle(leg, tmp_path):
    with editing(imported(leg).parent) as bones:
        for bone in bones:
            bone.select = bone.select_head = bone.select_tail = bone.name == "prop"
        bpy.ops.armature.duplicate()
        bones["prop.001"].name = "a copy"
    assert names(exported(tmp_path / "a.skeleton").bones) == ["hip", "knee", "foot", "prop", "a copy"]


def test_a_deleted_bone_moves_no_handle_unless_asked(leg, tmp_path):
    with editing(imported(leg).parent) as bones:
        bones.remove(bones["foot"])
    assert differences(samples.skeleton(), exported(tmp_path / "a.skeleton")) == []
    assert "Deleted bones stay" in last_report()
    for renumber in (True, False):
        skeleton = exported(tmp_path / "a.skeleton", renumber_bones=renumber)
        assert names(skeleton.bones) == ["hip", "knee", "prop"]
        assert [track.bone for track in skeleton.clips[1].tracks] == [0, 2]


@pytest.mark.parametrize(
    ("link", "name"), [("LEG.Skeleton", "leg.skeleton"), (r"C:\art\leg.skeleton", "leg.skeleton.xml")]
)
def test_links_as_people_have_them(tmp_path, link, name):
    mesh = samples.skinned()
    mesh.skeleton_link = link
    write(mesh, tmp_path / "a.mesh")
    write(samples.skeleton(), tmp_path / name)
    assert imported(tmp_path / "a.mesh").parent.type == "ARMATURE"
    assert exported(tmp_path / "out" / "a.mesh").skeleton_link == link
    assert [path.name.lower() for path in (tmp_path / "out").glob("*.[sS]keleton")] == ["leg.skeleton"]


def test_a_link_never_decides_where_we_write(tmp_path):
    mesh = samples.skinned()
    mesh.skeleton_link = "../../leg.skeleton"
    imported(samples.write_rig(tmp_path / "in", mesh))
    exported(tmp_path / "a" / "b" / "leg.mesh")
    assert {path.parent.name for path in tmp_path.rglob("*.skeleton")} == {"in", "b"}


def test_a_missing_skeleton_keeps_weights_and_link(leg, tmp_path):
    leg.with_suffix(".skeleton").unlink()
    assert imported(leg).parent is None
    assert "leg.skeleton" in last_report()
    assert differences(read(leg), exported(tmp_path / "a.mesh")) == []


def test_a_second_mesh_binds_to_the_selected_armature(leg):
    assert imported(leg).parent == imported(leg).parent
    assert len(bpy.data.actions) == 2
    assert imported(leg, armature="NEW").parent.name == "leg_rig.001"
    assert names(exported(leg.with_name("b.skeleton")).clips) == ["Bend", "Hop"]


def test_a_skeleton_adds_its_clips_to_the_selected_armature_in_their_own_bind_pose(leg, tmp_path):
    extra = samples.skeleton()
    extra.bones[3].position, extra.clips = (
        samples.floats([2, 4, 0]),
        [Clip("Idle", 1, [samples.track(1, [0, 1], angles=[0, 1])])],
    )
    write(extra, tmp_path / "idle.skeleton")
    imported(leg)
    imported(tmp_path / "idle.skeleton")
    skeleton = exported(tmp_path / "all.skeleton")
    assert (len(bpy.data.armatures), names(skeleton.clips)) == (1, ["Bend", "Hop", "Idle"])
    assert skeleton.clips[2].tracks[-1].translations[0] == pytest.approx([0, 3, 0], abs=1e-5)


def test_linked_and_additive_clips_play_and_come_back(leg, tmp_path, judge):
    own, borrowed = samples.skeleton(), samples.skeleton()
    own.clips, own.links, borrowed.clips = own.clips[:1], [AnimationLink("moves.skeleton", 0.5)], borrowed.clips[1:]
    own.clips[0].base_key = BaseKey("", 0.31)
    write(own, leg.with_suffix(".skeleton"))
    write(borrowed, leg.with_name("moves.skeleton"))
    obj = imported(leg)
    assert names(bpy.data.actions) == ["Bend", "Hop"]
    exported(tmp_path / "leg.mesh")
    for name in ("leg.skeleton", "moves.skeleton"):
        assert (tmp_path / name).read_bytes() == leg.with_name(name).read_bytes()
    assert largest_gap(obj, *judge.dump(leg)) < 1e-5


def stretching():
    skeleton = samples.skeleton()
    skeleton.clips[0].tracks[0].scales[1] = (1, 2, 0.7)
    return skeleton


@pytest.mark.parametrize("edited", [False, True])
def test_uneven_scale_shows_as_in_ogre_and_goes_back(leg, tmp_path, judge, edited):
    write(stretching(), leg.with_suffix(".skeleton"))
    obj = imported(leg)
    if edited:
        bpy.data.actions["Bend"].name = "Stretch"
    exported(tmp_path / "leg.mesh")
    assert ((tmp_path / "leg.skeleton").read_bytes() == leg.with_suffix(".skeleton").read_bytes()) != edited
    assert largest_gap(obj, *judge.dump(tmp_path / "leg.mesh")) < 5e-4


def test_scale_that_an_armature_cannot_show_names_bone_and_clip(leg, tmp_path):
    write(stretching(), tmp_path / "more.skeleton")
    imported(leg)
    imported(tmp_path / "more.skeleton")
    assert "knee in Bend" in last_report()


def test_new_armour_on_a_stock_skeleton_for_kenshi(leg, tmp_path):
    armature = imported(leg.with_suffix(".skeleton"))
    armour = objects.add("cube")
    armour.modifiers.new("Armature", "ARMATURE").object = armature
    for name in ("prop", "foot", "knee", "hip", "not a bone"):
        armour.vertex_groups.new(name=name).add(range(8), 0.1 if name == "hip" else 0.5, "REPLACE")
    mesh = exported(tmp_path / "armour.mesh", target="KENSHI", skeleton="LINK", materials="NONE")
    weights = mesh.submeshes[0].geometry.weights
    assert (mesh.skeleton_link, set(weights.bones), names(tmp_path.glob("[!.]*.*"))) == (
        "leg.skeleton",
        {1, 2, 3},
        ["armour.mesh"],
    )
    assert np.allclose(weights.values, 1 / 3)


def test_a_file_for_each_clip(leg, tmp_path):
    imported(leg)
    assert exported(tmp_path / "leg.mesh", target="TORCHLIGHT").version == "1.40"
    hop = read(tmp_path / "Hop.skeleton")
    assert (hop.version, names(hop.clips), len(hop.bones)) == ("1.10", ["Hop"], 4)


def add_bone(armature, name):
    with editing(armature) as bones:
        bones.new(name).tail = (0, 1, 0)


def test_the_handle_of_an_added_bone_is_never_given_to_another(leg, tmp_path):
    armature = imported(leg).parent
    add_bone(armature, "hat")
    exported(tmp_path / "a.skeleton")
    with editing(armature) as bones:
        bones.remove(bones["hat"])
    assert names(exported(tmp_path / "a.skeleton").bones)[4:] == ["hat"]
    add_bone(armature, "tail")
    assert names(exported(tmp_path / "a.skeleton").bones)[4:] == ["hat", "tail"]


def test_a_new_armature_does_not_take_the_old_skeletons_name(leg):
    obj = imported(leg)
    obj.parent = obj.modifiers[0].object = objects.rig({"hip": ((0, 0, 0), (0, 0, 1), None)})
    select(obj)
    assert exported(leg.with_name("mine.mesh")).skeleton_link == "mine.skeleton"


def test_imported_clips_that_are_left_out_are_named_and_backed_up(leg, tmp_path):
    imported(leg)
    exported(tmp_path / "leg.mesh")
    whole = (tmp_path / "leg.skeleton").read_bytes()
    exported(tmp_path / "leg.mesh", clips="NONE")
    assert "Bend, Hop" in last_report()
    assert backups(tmp_path, "leg.skeleton") == [whole]


def test_edits_that_the_engine_will_not_show_are_named(leg, tmp_path):
    armature = imported(leg).parent
    armature.pose.bones["knee"].rotation_mode = "XYZ"
    bpy.data.actions["Hop"].frame_end = 3
    with editing(armature) as bones:
        bones["prop"].translate(Vector((1, 0, 0)))
    exported(tmp_path / "leg.mesh")
    assert all(said in last_report() for said in ("knee in Bend", "lengthen it: Hop", "new rest pose"))


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "AXIS_ANGLE"])
def test_clips_turn_bones_of_another_rotation_mode(leg, mode):
    def pose_with(rotation_mode):
        select()
        armature = imported(leg, import_clips=False).parent
        for bone in armature.pose.bones:
            bone.rotation_mode = rotation_mode
        select(armature)
        imported(leg.with_suffix(".skeleton"))
        bpy.ops.anim.ovmesh_play_clip(name="Bend")
        bpy.context.scene.frame_set(17)
        return np.array([bone.matrix for bone in armature.pose.bones])

    assert pose_with(mode) == pytest.approx(pose_with("QUATERNION"), abs=1e-4)


@pytest.mark.parametrize(
    "clips", [[], [samples.Clip("All", 1, [samples.track(n, [0, 1], angles=[0, 1]) for n in (0, 3)])]]
)
def test_unweighted_vertices_stay_still_on_an_imported_rig_with_no_still_bone(tmp_path, clips):
    path = samples.write_rig(tmp_path, rig=samples.Skeleton(samples.skeleton().bones, clips))
    imported(path).vertex_groups.clear()
    handles = exported(path).submeshes[0].geometry.weights.bones
    assert set(handles) == {4}
    assert read(tmp_path / "leg.skeleton").bones[4].name == "ovmesh_static"
