"""Wardrobes, and `.blend` files that were made for the Kenshi add-ons or blender2ogre."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from harness.playback import largest_gap, shown_positions
from io_ovmesh.geometry import quaternions
from io_ovmesh.geometry.axes import Space
from io_ovmesh.geometry.bones import bind_pose
from io_ovmesh.geometry.comparison import differences
from support import objects, samples
from support.folders import new_file
from support.materials import contents
from support.objects import animate, arm, corners, editing, exported, imported, last_report, select
from support.samples import read, write, write_rig
from support.scenes import farthest, in_ogre, moved


def export(path, **options):
    bpy.ops.export_scene.ogre(filepath=str(path), **options)
    return sorted(name for name in contents(path.parent) if name.lower().endswith((".mesh", ".skeleton")))


def weighted(armature, bone, name="Armour"):
    obj = objects.add("cube")
    obj.name = name
    obj.vertex_groups.new(name=bone).add(range(8), 1, "REPLACE")
    obj.parent = obj.modifiers.new("Armature", "ARMATURE").object = armature
    return obj


def handles_in(mesh):
    return set(mesh.submeshes[0].geometry.weights.bones.tolist())


@pytest.fixture
def stock():
    skeleton = samples.skeleton()
    skeleton.bones[0].scale = np.ones(3, np.float32)
    return skeleton


@pytest.fixture
def foreign(stock):
    """An armature as the other add-ons import it: each bone along Ogre's X, and with its Z along Ogre's Y."""
    armature, bind = objects.link("leg.001", bpy.data.armatures.new("leg")), bind_pose(stock)
    with editing(armature) as bones:
        for handle, bone in reversed(list(enumerate(stock.bones))):
            x, y, _ = (Space().rotation.T @ quaternions.to_matrices(bind.rotations[handle])).T
            made = bones.new(bone.name)
            made.head = bind.positions[handle] @ Space().rotation
            made.tail, made["OGREID"] = np.array(made.head) + x, handle
            made.align_roll(y)
        for bone in (bone for bone in stock.bones if bone.parent is not None):
            bones[bone.name].parent = bones[stock.bones[bone.parent].name]
        helper = bones.new("H_target")
        helper.tail, helper["OGREID"] = (0, 0, 1), 1
    return armature


@pytest.mark.parametrize("skeleton", ["AUTO", "LINK"])
def test_each_garment_gets_the_file_that_it_came_from(tmp_path, skeleton):
    write_rig(tmp_path)
    names = ["BOOTS.MESH", "gloves.mesh"]
    for name in names:
        write(samples.skinned(), tmp_path / name)
    objects.link("gloves", None)
    boots = imported(tmp_path / names[0], directory=str(tmp_path), files=[{"name": name} for name in names])
    weighted(boots.parent, "hip", "Hat")
    bpy.context.scene.collection.objects.link(copy := boots.copy())
    select(boots.parent)
    written = export(tmp_path / "mod/any.mesh", split="OBJECT", skeleton=skeleton)
    assert written == sorted([*names, "Hat.mesh", f"{copy.name}.mesh", *["leg.skeleton"] * (skeleton == "AUTO")])
    assert not any(differences(read(tmp_path / name), read(tmp_path / "mod" / name)) for name in names)


def test_the_meshes_of_a_new_rig_stay_one_model(tmp_path):
    armature, _ = arm()
    weighted(armature, "upper")
    assert export(tmp_path / "x.mesh", split="OBJECT", scope="VISIBLE") == ["Rig.mesh", "Rig.skeleton"]


def test_a_rig_of_another_addon_has_the_stock_handles_and_bind_pose(tmp_path, stock, foreign):
    select(weighted(foreign, "foot"))
    for _ in range(2):
        assert handles_in(exported(tmp_path / "a.mesh")) == {2}
        ours = read(tmp_path / "a.skeleton")
        assert [(bone.name, bone.parent) for bone in ours.bones] == [(bone.name, bone.parent) for bone in stock.bones]
        assert np.allclose(bind_pose(ours).positions, bind_pose(stock).positions, atol=1e-5)
        assert quaternions.angles_between(bind_pose(ours).rotations, bind_pose(stock).rotations).max() < 1e-3


def test_a_clip_for_kenshi_keys_every_bone_and_plays_on_the_stock_skeleton(judge, tmp_path, stock, foreign):
    obj = weighted(foreign, "foot")
    animate(foreign.pose.bones["knee"], "rotation_quaternion", {0: (1, 0, 0, 0), 12: (0.8, 0.6, 0, 0)}, "Sit")
    animate(foreign.pose.bones["knee"], "location", {0: (0, 0, 0), 12: (0.1, 0.2, 0.3)})
    select(foreign)
    (clip,) = exported(tmp_path / "mod/sit.skeleton", target="KENSHI", clips="ACTIVE").clips
    assert [(track.bone, track.times[0], track.times[-1]) for track in clip.tracks] == [(n, 0, 0.5) for n in range(4)]
    stock.clips = [clip]
    write(stock, tmp_path / "leg.skeleton")
    assert exported(tmp_path / "a.mesh", target="KENSHI", skeleton="LINK").skeleton_link == "leg.skeleton"
    assert "linked skeleton" not in last_report()
    assert largest_gap(obj, *judge.dump(tmp_path / "a.mesh")) < 1e-3


def test_link_only_says_when_the_skeleton_is_not_there_or_is_another(tmp_path, stock, foreign):
    select(weighted(foreign, "foot"))
    assert exported(tmp_path / "a.mesh", skeleton="LINK").skeleton_link == "leg.skeleton"
    assert "the game must have one of this name: leg.skeleton" in last_report()
    stock.bones[1].position = stock.bones[1].position + 1
    write(stock, tmp_path / "leg.skeleton")
    exported(tmp_path / "a.mesh", skeleton="LINK")
    assert "has these bones elsewhere" in last_report()


def test_link_only_takes_the_name_that_an_import_gave_and_not_blenders(tmp_path, stock, foreign):
    select(weighted(foreign, "foot"))
    foreign.name = "Armature.001"
    assert exported(tmp_path / "a.mesh", skeleton="LINK").skeleton_link == "leg.skeleton"
    foreign.name = "Hero"
    write(stock, tmp_path / "game/leg.skeleton")
    write(stock, tmp_path / "game/Idle.skeleton")
    assert exported(tmp_path / "game/a.mesh", skeleton="LINK").skeleton_link == "leg.skeleton"
    foreign.name = foreign.data.name = "Armature"
    with pytest.raises(RuntimeError, match="needs a skeleton that exists"):
        exported(tmp_path / "mod/a.mesh", skeleton="LINK")


def test_link_only_finds_the_skeleton_of_a_new_rig_or_refuses(tmp_path):
    armature, tube = arm()
    hat = weighted(armature, "lower")
    select(hat)
    with pytest.raises(RuntimeError, match="needs a skeleton that exists"):
        exported(tmp_path / "hat.mesh", skeleton="LINK")
    assert not contents(tmp_path)
    select(tube)
    exported(tmp_path / "body.mesh")
    select(hat)
    assert exported(tmp_path / "hat.mesh", skeleton="LINK").skeleton_link == "body.skeleton"


@pytest.mark.parametrize(("target", "count"), [("KENSHI", 2), ("OGRE_14", 3)])
def test_helper_bones_are_kenshis(tmp_path, target, count):
    armature, _ = arm()
    with editing(armature) as bones:
        bones.new("H_pole").tail = 0, 1, 0
    assert len(exported(tmp_path / "a.skeleton", target=target).bones) == count


@pytest.mark.parametrize("colour_domain", [None, "POINT", "CORNER"])
@pytest.mark.parametrize("alpha_domain", ["POINT", "CORNER"])
def test_the_red_of_an_alpha_layer_is_the_alpha(tmp_path, colour_domain, alpha_domain):
    mesh = objects.add("cube").data
    for name, domain, value in (("Alpha0", alpha_domain, (0.4, 0, 0, 1)), ("Colour0", colour_domain, (0.2, 1, 1, 1))):
        for item in mesh.color_attributes.new(name, "BYTE_COLOR", domain).data if domain else ():
            item.color_srgb = value
    geometry = exported(tmp_path / "a.mesh", target="KENSHI").submeshes[0].geometry
    (colours,) = (element.values for element in geometry.elements if element.semantic.name in ("COLOUR", "SPECULAR"))
    assert np.allclose(colours, (0.2 if colour_domain else 1, 1, 1, 0.4), atol=1 / 255)


def put_in(name, *members):
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new(name))
    for obj in members:
        obj.users_collection[0].objects.unlink(obj)
        collection.objects.link(obj)
    return collection


@pytest.mark.parametrize("offset", [(0, 0, 0), (1, 2, 3)])
def test_a_merge_collection_is_one_mesh_about_its_origin(judge, tmp_path, offset):
    wall, roof = objects.add("cube", rotation=(0, 0, 1)), objects.add("cone", location=(3, 0, 2))
    put_in("Merge.house", wall, roof).instance_offset = offset
    select(wall)
    assert export(tmp_path / "scene/a.scene", scope="SELECTED") == ["house.mesh"]
    nodes, complaints = in_ogre(judge, tmp_path / "scene/a.scene")
    house = read(tmp_path / "scene/house.mesh")
    assert (list(nodes), complaints) == (["house"], [])
    x, y, z = offset if any(offset) else roof.location
    assert np.allclose(nodes["house"]["matrix"], Matrix.Translation((x, z, -y)))
    points = moved(nodes["house"]["matrix"], corners(house, "positions").reshape(-1, 3))
    assert farthest(points, shown_positions([wall, roof])) < 1e-5
    for split in ("OBJECT", "COLLECTION"):
        assert export(tmp_path / split / "x.mesh", split=split) == ["house.mesh"]
        assert (
            farthest(*(corners(m, "positions").reshape(-1, 3) for m in (house, read(tmp_path / split / "house.mesh"))))
            < 1e-5
        )


def test_what_moves_is_not_merged(tmp_path):
    wall, door = objects.add("cube"), objects.add("cone")
    animate(door, "location", {1: (0, 0, 0), 9: (1, 0, 0)})
    put_in("merge.house", wall, door)
    nodes = exported(tmp_path / "a.scene").nodes
    assert {node.name: len(node.clips) for node in nodes} == {"Cone": 1, "house": 0}


def test_static_and_instanced_collections_come_back_as_they_went(judge, tmp_path):
    def batches(scene):
        return {node.name: node.entities[0].attributes for node in scene.nodes}

    put_in("static.forest", objects.add("cone"))
    objects.add("cube")
    export(tmp_path / "judged/a.scene")
    nodes, complaints = in_ogre(judge, tmp_path / "judged/a.scene")
    assert ({name: "mesh" in node for name, node in nodes.items()}, complaints) == ({"Cone": False, "Cube": True}, [])
    put_in("instanced.rocks.1", objects.add("plane"))
    wanted = {"Cone": {"static": "forest"}, "Cube": {}, "Plane": {"instanced": "rocks.1"}}
    assert batches(exported(tmp_path / "a.scene")) == wanted
    new_file()
    imported(tmp_path / "a.scene")
    assert batches(exported(tmp_path / "again/a.scene")) == wanted
    put_in("Plain", bpy.data.objects["Cone"])
    assert batches(exported(tmp_path / "again/a.scene")) == wanted | {"Cone": {}}


def test_an_extern_material_is_only_named(tmp_path):
    objects.add("cube").data.materials.append(objects.textured_material("extern.Game/Rock"))
    assert exported(tmp_path / "a.mesh").submeshes[0].material == "Game/Rock"
    assert list(contents(tmp_path)) == ["a.mesh"]


def test_an_imported_material_keeps_a_name_that_starts_with_extern():
    mesh = samples.quad()
    mesh.submeshes[0].material = "extern.Rock"
    assert objects.through_blender(mesh).submeshes[0].material == "extern.Rock"


@pytest.mark.parametrize("options", [{}, {"geometry": "SHARED", "generated_lods": 1}])
def test_a_vertex_group_repeats_its_triangles_in_a_named_submesh(judge, tmp_path, options):
    cube = objects.add("cube")
    cube.scale.x = -1
    top = [vertex.index for vertex in cube.data.vertices if vertex.co.z > 0]
    cube.vertex_groups.new(name="ogre.vertex.group.collision").add(top, 1, "REPLACE")
    cube.vertex_groups.new(name="ogre.vertex.group.empty")
    mesh = exported(tmp_path / "a.mesh", **options)
    assert [(len(submesh.indices), submesh.name) for submesh in mesh.submeshes] == [(36, ""), (6, "collision")]
    assert mesh.submeshes[1].material == "none"
    triangles = judge.dump(tmp_path / "a.mesh")[1]["1/position"]
    assert np.allclose(triangles[..., 1], 1)
    assert (np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])[:, 1] > 0).all()
