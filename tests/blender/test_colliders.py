"""Colliders on their way through Kenshi's files and Ogre's scenes."""

from zipfile import ZipFile

import bpy
import numpy as np
import pytest
from lxml import etree

import io_ovmesh
from io_ovmesh.blender.cli.command import run_command
from io_ovmesh.geometry.colliders import bounds_of, colliders_in_world, count_faces, surface_of
from io_ovmesh.geometry.comparison import differences
from support import objects
from support.colliders import add_body, assert_same_bodies, awkward_bodies, block, colliders_in_blender, make_solid
from support.collision_files import GAME_FILE
from support.objects import imported, last_report, select, snapshot
from support.scenes import Y_UP, add, farthest, in_ogre, moved, start_again, wedge

SPACES = [("Y_UP", 1.0), ("Z_UP", 0.01), ("Y_UP_TURNED", 10.0), ("Y_UP_FACING_X", 0.1)]


def export(path, **options):
    assert bpy.ops.export_scene.ogre(filepath=str(path), **{"scope": "VISIBLE", **options}) == {"FINISHED"}
    return io_ovmesh.read(path)


def positions(path):
    return np.concatenate([geometry.positions for geometry in io_ovmesh.read(path).geometries().values()])


def in_world(collision):
    return [one for actor in collision.actors for one in colliders_in_world(actor)]


def names(folder, pattern="[!.]*"):
    return sorted(path.name for path in folder.glob(pattern))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", ["a.mesh", "a.scene"])
def test_every_shape_survives_export_and_import(tmp_path, name, seed):
    awkward_bodies(seed)
    (axes, unit_size), before, state = SPACES[seed % 4], colliders_in_blender(), snapshot()
    first = export(tmp_path / "1" / name, axes=axes, unit_size=unit_size, target="KENSHI")
    assert snapshot() == state
    start_again()
    imported(tmp_path / "1" / name, axes=axes, unit_size=unit_size)
    assert_same_bodies(before, colliders_in_blender())
    if name == "a.mesh":
        export(tmp_path / "2" / name)
        assert not differences(*(io_ovmesh.read(tmp_path / folder / "a.xml") for folder in "12"))
    else:
        second = export(tmp_path / "2" / name)
        assert sorted(node.name for node in first.nodes) == sorted(node.name for node in second.nodes)
        assert sorted(first.collision_meshes()) == sorted(second.collision_meshes())
        start_again()
        imported(tmp_path / "2" / name, axes=axes, unit_size=unit_size)
        assert_same_bodies(before, colliders_in_blender())


@pytest.mark.parametrize(("mass", "motion"), [(1, "static"), (2.5, "dynamic")])
def test_an_active_body_is_dynamic_in_kenshi_only_once_it_has_a_mass(tmp_path, mass, motion):
    make_solid(add("Hut", block()), "BOX", "ACTIVE", mass=mass)
    assert export(tmp_path / "a.xml").colliders()[0].motion == motion
    assert f"are {motion} in Kenshi" in last_report()


def test_an_imported_dynamic_actor_of_one_kilogram_stays_dynamic(tmp_path):
    door = io_ovmesh.Actor("Door", [io_ovmesh.Collider("box", motion="dynamic")])
    io_ovmesh.write(io_ovmesh.Collision([door]), tmp_path / "a.xml")
    imported(tmp_path / "a.xml")
    assert export(tmp_path / "b.xml").colliders()[0].motion == "dynamic"


def test_an_unedited_file_of_the_game_keeps_its_bytes_and_its_cache(tmp_path):
    (tmp_path / "hut.xml").write_text(GAME_FILE)
    (tmp_path / "hut.bin").write_bytes(b"NXUSTREAM\0")
    imported(tmp_path / "hut.xml")
    export(tmp_path / "hut.xml")
    assert ((tmp_path / "hut.xml").read_text(), names(tmp_path)) == (GAME_FILE, ["hut.bin", "hut.xml"])


@pytest.mark.parametrize(
    ("collider", "owner"),
    [
        *((name, "Crate") for name in ("UCX_Crate", "UCX_Crate_7", "UCX_Crate.003", "UCX_Crate_01.003")),
        *((name, "Crate.001") for name in ("UCX_Crate.001", "UCX_Crate_01.001", "UCX_Crate.001_02")),
        *((name, "Crate_02") for name in ("UCX_Crate_02", "UCX_Crate_02_01", "UCX_Crate_02_01.001")),
    ],
)
def test_a_collider_finds_its_owner_by_name(tmp_path, collider, owner):
    for name in ("Crate", "Crate.001", "Crate_02", collider):
        add(name, wedge())
    assert [node.name for node in export(tmp_path / "a.scene").nodes if node.colliders] == [owner]


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("place", ["hidden", "outside"])
def test_an_instance_has_the_colliders_that_its_collection_does_not_show(tmp_path, place, is_linked):
    prop = bpy.data.collections.new("Prop")
    rock = add("Rock", wedge(), location=(1, 0, 0))
    box = add("UBX_Rock", block((2, 2, 2)), rock, location=(0, 0, 3), hide_viewport=place == "hidden")
    for obj in (rock, box):
        (prop if obj == rock or place == "hidden" else bpy.data.collections.new("Solid")).objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    if is_linked:
        bpy.data.libraries.write(str(tmp_path / "kit.blend"), set(bpy.data.collections))
        start_again()
        with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (there, here):
            here.collections = there.collections
        prop = bpy.data.collections["Prop"]
    for x in (10, 20):
        add(f"Copy{x}", instance_type="COLLECTION", instance_collection=prop, location=(x, 0, 0))
    state, boxes = snapshot(), in_world(export(tmp_path / "a.xml"))
    assert snapshot() == state
    assert np.allclose(sorted(box.position.tolist() for box in boxes), [(11, 0, 3), (21, 0, 3)])
    assert [len(node.colliders) for node in export(tmp_path / "a.scene").nodes if node.entities] == [1, 1]


@pytest.mark.parametrize("prefix", ["merge.", "static.", "instanced."])
def test_colliders_stay_in_place_in_blender2ogre_s_collections(tmp_path, prefix):
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new(f"{prefix}Wall"))
    stone = add("Stone", wedge(), location=(1, 2, 3), scale=(1, 2, 3))
    for obj in (stone, add("UCX_Stone", wedge(), stone), add("UBX_Post", block()), add_body("Gate", "BOX")):
        collection.objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    before = colliders_in_blender()
    assert len(export(tmp_path / "a.scene").entities()) == 2
    start_again()
    imported(tmp_path / "a.scene")
    assert_same_bodies(before, colliders_in_blender())


@pytest.mark.parametrize("name", ["a.mesh", "a.xml", "a.scene"])
def test_a_collection_s_exporter_takes_its_colliders_and_no_others(tmp_path, name):
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Hut"))
    collection.objects.link(add("Hut", wedge()))
    add("UBX_Hut", block()), add("UBX_Tower", block())
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / name), collection="Hut", target="KENSHI")
    (box,) = io_ovmesh.read(tmp_path / name.replace(".mesh", ".xml")).colliders()
    assert box.name == "UBX_Hut"


def test_a_collection_that_is_disabled_in_renders_is_solid_and_not_drawn(tmp_path):
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Solid"))
    for obj in (add_body("Wall", "BOX"), add("Lamp", bpy.data.lights.new("Lamp", "POINT"))):
        collection.objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    collection.hide_render = True
    lamp, wall = export(tmp_path / "a.scene").nodes
    assert (lamp.lights[0].visible, wall.entities[0].visible, len(wall.colliders)) == (False, False, 1)


def test_a_collision_file_has_half_sizes_rows_and_capsules_along_y(tmp_path):
    add_body("Box", "BOX", location=(1, 2, 3), rotation_euler=(0, 0, np.pi / 2), scale=(2, 1, 1))
    add_body("Capsule", "CAPSULE")
    add_body("Sphere", "SPHERE", scale=(2, 2, 2))
    export(tmp_path / "a.xml")
    tree = etree.parse(tmp_path / "a.xml")

    def numbers(path):
        return pytest.approx([float(word) for word in tree.xpath(f"string({path})").split()], abs=1e-6)

    assert numbers("//NxBoxShapeDesc/@dimensions") == [1, 0.7, 1.5]
    assert numbers("//NxActorDesc[@name='Box']/globalPose") == [0, -1, 0, 1, 0, 0, 0, 0, 1, 1, 2, 3]
    assert (numbers("//NxCapsuleShapeDesc/@radius"), numbers("//NxCapsuleShapeDesc/@height")) == ([0.7], [1.6])
    assert numbers("//NxCapsuleShapeDesc//localPose") == [1, 0, 0, 0, 0, -1, 0, 1, 0, 0, 0, 0]
    assert numbers("//NxSphereShapeDesc/@radius") == [3]
    assert tree.xpath("//NxActorDesc/@hasBody") == ["false"] * 3


@pytest.mark.parametrize(("axes", "unit_size"), SPACES)
def test_a_collision_file_lies_on_its_mesh_as_the_game_turns_it(tmp_path, axes, unit_size):
    house = add("House", wedge(), location=(5, 6, 7), rotation_euler=(0.1, 0.2, 0.3), scale=(1, -2, 3))
    hull = add("UCX_House", wedge(), house)
    hull.hide_viewport = True
    select(house)
    export(tmp_path / "a.mesh", target="KENSHI", axes=axes, unit_size=unit_size, scope="SELECTED")
    hull.hide_viewport = False
    select(hull)
    alone = export(tmp_path / "b.xml", axes=axes, unit_size=unit_size, scope="AUTO")
    for collision in (io_ovmesh.read(tmp_path / "a.xml"), alone):
        points = moved(Y_UP, surface_of(in_world(collision)[0])[0])
        assert farthest(points, positions(tmp_path / "a.mesh")) < 1e-4 / unit_size


def test_each_object_s_file_gets_its_own_colliders(tmp_path):
    for name, x in (("Hut", 10), ("Tower", -10)):
        add(name, wedge(), location=(x, 0, 0))
        add(f"UBX_{name}_01", block((2, 2, 2)), location=(x, 0, 1))
    add("UBX_Nothing", block())
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "a.mesh"), scope="VISIBLE", split="OBJECT", target="KENSHI")
    assert names(tmp_path, "*.xml") == ["Hut.xml", "Tower.xml"]
    assert np.allclose(bounds_of(in_world(io_ovmesh.read(tmp_path / "Tower.xml"))), [(-1, -1, 0), (1, 1, 2)])
    assert "belong to no mesh, and were left out: UBX_Nothing" in last_report()


def test_a_mesh_draws_no_collider_and_names_those_that_it_cannot_hold(tmp_path):
    add_body("Crate", "CONVEX_HULL")
    add_body("Wall", "BOX", hide_render=True)
    add("USP_Ball", block())
    export(tmp_path / "a.mesh")
    assert len(np.unique(positions(tmp_path / "a.mesh"), axis=0)) == 4
    assert not names(tmp_path, "*.xml")
    assert "holds no colliders" in last_report()
    assert "Crate, USP_Ball, Wall" in last_report()


def test_an_imported_mesh_with_a_collider_s_name_is_drawn(tmp_path):
    add("Pistol", wedge())
    export(tmp_path / "USP_45.mesh")
    start_again()
    assert imported(tmp_path / "USP_45.mesh").name == "USP_45"
    assert not differences(export(tmp_path / "b.mesh"), io_ovmesh.read(tmp_path / "USP_45.mesh"))


def test_named_colliders_stand_in_for_their_owner_s_shape_and_take_its_mass(tmp_path):
    crate = make_solid(add("Crate", wedge()), "CONVEX_HULL", "ACTIVE", mass=6)
    add("UBX_Crate_01", block((1, 1, 1), (0, 0, 5)), crate)
    add("UCP_Crate_02", block((4, 1, 1)))
    (node,) = export(tmp_path / "a.scene").nodes
    box, capsule = node.colliders
    assert (box.shape, capsule.shape, box.motion, box.mass + capsule.mass) == ("box", "capsule", "dynamic", 6)
    assert np.allclose(box.position, (0, 5, 0))
    assert np.allclose(bounds_of([capsule]), [(-2, -0.5, -0.5), (2, 0.5, 0.5)])


def test_a_game_s_file_keeps_what_blender_does_not_show(tmp_path):
    (tmp_path / "hut_COL.xml").write_text(GAME_FILE)
    add("Hut", wedge())
    export(tmp_path / "hut.mesh")
    start_again()
    files = [{"name": "hut_COL.xml"}, {"name": "hut.mesh"}]
    bpy.ops.import_scene.ogre(directory=str(tmp_path), files=files)
    assert sorted(obj.name for obj in bpy.data.objects["hut"].children) == ["Door", "Walls"]
    before = io_ovmesh.read(tmp_path / "hut_COL.xml")
    bpy.data.objects["Door"].location.x += 1
    before.actors[1].position[0] += 1
    export(tmp_path / "hut.mesh")
    assert names(tmp_path, "*.xml") == ["hut_COL.xml"]
    after, tree = io_ovmesh.read(tmp_path / "hut_COL.xml"), etree.parse(tmp_path / "hut_COL.xml")
    assert not differences(before, after)
    for ours, theirs in zip(after.actors, before.actors, strict=True):
        assert np.allclose([*ours.position, *ours.rotation], [*theirs.position, *theirs.rotation], atol=1e-5)
        assert [one.name for one in ours.colliders] == [one.name for one in theirs.colliders]
    kept = ("skinWidth", "NxPlaneShapeDesc/@d", "gravity", "NxActorDesc[@name='Door']/density", "NxMaterialDesc[2]/@id")
    assert [tree.xpath(f"string(//{path})") for path in kept] == ["0.1", "0", "0 0 -981", "2", "Material_1"]


def test_another_s_collision_file_is_not_replaced(tmp_path):
    (tmp_path / "a.xml").write_text(GAME_FILE)
    add_body("Crate", "BOX")
    for _ in range(2):
        export(tmp_path / "a.mesh", target="KENSHI")
    assert (tmp_path / "a.xml").read_text() == GAME_FILE
    assert names(tmp_path, "*.xml") == ["a.xml", "a_2.xml"]


def test_a_hull_that_physx_would_refuse_is_simplified(tmp_path):
    make_solid(objects.add("uv_sphere"), "CONVEX_HULL")
    (hull,) = export(tmp_path / "a.xml").colliders()
    corners = hull.vertices[hull.triangles]
    volume = np.einsum("ij,ij", corners[:, 0], np.cross(corners[:, 1], corners[:, 2])) / 6
    assert max(len(hull.vertices), count_faces(hull)) <= 256
    assert volume > 0.93 * 4 / 3 * np.pi
    assert not io_ovmesh.check(tmp_path / "a.xml")


def test_a_failed_import_leaves_no_rigid_body_world(tmp_path):
    (tmp_path / "a.xml").write_text(GAME_FILE)
    (tmp_path / "b.xml").write_text(GAME_FILE.replace("1 2 3", "1 2"))
    with pytest.raises(RuntimeError, match=r"b\.xml"):
        bpy.ops.import_scene.ogre(directory=str(tmp_path), files=[{"name": "a.xml"}, {"name": "b.xml"}])
    assert not any([bpy.data.objects, bpy.data.collections, bpy.context.scene.rigidbody_world])


def test_an_imported_ball_falls_on_an_imported_floor(tmp_path):
    make_solid(add("Floor", block((9, 9, 1)), hide_render=True), "BOX")
    make_solid(add("Ball", block((1, 1, 1)), location=(0, 0, 3)), "SPHERE", "ACTIVE")
    make_solid(add("Gate", block((9, 9, 0.2)), location=(0, 0, 2), hide_render=True), "BOX").ovmesh_trigger = True
    export(tmp_path / "a.scene")
    start_again()
    imported(tmp_path / "a.scene")
    assert sorted(obj.name for obj in bpy.data.objects) == ["Ball", "Floor", "Gate"]
    for frame in range(1, 50):
        bpy.context.scene.frame_set(frame)
    assert bpy.data.objects["Ball"].matrix_world.translation.z == pytest.approx(1, abs=0.01)


def test_ogre_loads_the_scene_and_draws_no_collider(tmp_path, judge):
    rock = add("Rock", wedge(), location=(1, 2, 3), rotation_euler=(0.3, 0.2, 0.1), scale=(1, -2, 3))
    add("UCX_Rock", wedge(), rock)
    add_body("Wall", "BOX", hide_render=True)
    export(tmp_path / "a.scene")
    nodes, complaints = in_ogre(judge, tmp_path / "a.scene")
    assert not complaints
    assert {name: node.get("mesh") for name, node in nodes.items()} == {"Rock": "Rock.mesh", "Wall": None}
    # The collision mesh lies in its node as an entity's does.
    shown = moved(Y_UP @ np.array(rock.matrix_world), [vertex.co for vertex in rock.data.vertices])
    assert farthest(moved(nodes["Rock"]["matrix"], positions(tmp_path / "UCX_Rock_collision.mesh")), shown) < 1e-4


def test_instances_are_solid_and_share_their_collision_mesh(tmp_path):
    prop = bpy.data.collections.new("Prop")
    rock = add("Rock", wedge())
    for obj in (rock, add("UCX_Rock", wedge(), rock, location=(0, 0, 1)), add("UBX_Fence", block())):
        prop.objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    for n in range(1, 4):
        add(f"Copy{n}", instance_type="COLLECTION", instance_collection=prop, location=(9 * n, 0, 0), scale=(n, 1, 1))
    before, scene = colliders_in_blender(), export(tmp_path / "a.scene")
    assert (len(scene.entities()), len(scene.colliders())) == (3, 6)
    assert all(node.colliders for node in scene.nodes if node.entities)
    assert names(tmp_path, "*.mesh") == ["Rock.mesh", "UCX_Rock_collision.mesh"]
    start_again()
    imported(tmp_path / "a.scene")
    assert_same_bodies(before, colliders_in_blender())


def test_a_second_export_replaces_its_own_collision_mesh(tmp_path):
    hull = add("UCX_Rock", wedge())
    export(tmp_path / "a.scene")
    hull.data.vertices[3].co.z = 8
    export(tmp_path / "a.scene")
    assert names(tmp_path, "*.mesh") == ["UCX_Rock_collision.mesh"]
    assert positions(tmp_path / "UCX_Rock_collision.mesh").max() == 8


def test_a_body_whose_collision_mesh_is_missing_comes_out_again(tmp_path):
    add_body("Rock", "MESH")
    export(tmp_path / "a.scene")
    (tmp_path / "Rock_collision.mesh").unlink()
    start_again()
    imported(tmp_path / "a.scene")
    assert "Collision meshes were not found" in last_report()
    assert export(tmp_path / "b.scene").collision_meshes() == ["Rock_collision.mesh"]


def test_exporting_again_after_a_move_keeps_the_colliders_on_the_mesh(tmp_path):
    crate = add_body("Crate", "BOX")
    for x in (0, 5):
        crate.location.x = x
        export(tmp_path / "a.mesh", target="KENSHI")
        assert np.allclose(io_ovmesh.read(tmp_path / "a.xml").actors[0].position, 0)


def test_a_zip_holds_a_mesh_with_its_collision_file(tmp_path):
    add_body("Crate", "BOX")
    before = colliders_in_blender()
    for _ in range(2):
        bpy.ops.export_scene.ogre(filepath=str(tmp_path / "mod.zip"), target="KENSHI", scope="VISIBLE")
    assert [name for name in ZipFile(tmp_path / "mod.zip").namelist() if name.endswith(".xml")] == ["Crate.xml"]
    start_again()
    imported(tmp_path / "mod.zip")
    assert_same_bodies(before, colliders_in_blender())


def test_a_plane_s_flat_hull_gets_a_volume_for_physx(tmp_path):
    make_solid(objects.add("plane", size=10), "CONVEX_HULL")
    assert np.allclose(bounds_of(export(tmp_path / "a.xml").colliders()), [(-5, -5, -0.01), (5, 5, 0.01)])
    assert not io_ovmesh.check(tmp_path / "a.xml")


def test_a_level_of_detail_that_was_copied_from_a_solid_object_is_no_collider(tmp_path):
    add_body("Rock_LOD_1", "MESH", add_body("Rock", "MESH"), hide_render=True)
    (level,) = export(tmp_path / "a.mesh", target="KENSHI").lods
    assert len(level.indices[0]) == 12
    assert len(io_ovmesh.read(tmp_path / "a.xml").actors) == 1


def test_each_collection_s_file_gets_the_colliders_in_it(tmp_path):
    for name in ("Hut", "Tower"):
        bpy.context.scene.collection.children.link(collection := bpy.data.collections.new(name))
        for obj in (add(f"{name} roof", wedge()), add_body(f"{name} wall", "BOX", hide_render=True)):
            collection.objects.link(obj)
            bpy.context.scene.collection.objects.unlink(obj)
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "a.mesh"), scope="VISIBLE", split="COLLECTION", target="KENSHI")
    found = {path.stem: [actor.name for actor in io_ovmesh.read(path).actors] for path in tmp_path.glob("*.xml")}
    assert found == {"Hut": ["Hut wall"], "Tower": ["Tower wall"]}


def test_an_import_joins_the_user_s_rigid_body_world_on_any_frame(tmp_path):
    add_body("Ball", "SPHERE", kind="ACTIVE", location=(0, 0, 9)).rigid_body.mass = 2
    export(tmp_path / "a.xml")
    for frame in range(1, 10):
        bpy.context.scene.frame_set(frame)
    copy = imported(tmp_path / "a.xml")
    assert (copy.rigid_body.type, copy.matrix_world.translation.z) == ("ACTIVE", pytest.approx(9))
    assert len(bpy.context.scene.rigidbody_world.collection.objects) == 2


def test_a_falling_body_gets_no_clip_and_a_keyed_one_keeps_its_own(tmp_path):
    add_body("Ball", "SPHERE", kind="ACTIVE", location=(0, 0, 9))
    lift = add_body("Lift", "BOX", hide_render=True)
    lift.rigid_body.kinematic, bpy.context.scene.frame_end = True, 20
    objects.animate(lift, "location", {1: (0, 0, 0), 20: (0, 0, 2)})
    state = snapshot()
    ball, lift = export(tmp_path / "a.scene").nodes
    assert snapshot() == state
    assert (ball.colliders[0].motion, ball.clips, ball.position[1]) == ("dynamic", [], 9)
    assert (lift.colliders[0].motion, len(lift.clips), lift.entities) == ("kinematic", 1, [])
    assert "The engine's physics moves these" in last_report()


@pytest.mark.parametrize(("name", "pose"), [("a.mesh", (3, 0, 0)), ("a.scene", (0, 0, 0))])
def test_the_colliders_of_a_rig_lie_on_its_mesh_and_are_not_drawn(tmp_path, name, pose):
    armature, skin = objects.arm()
    bone = armature.pose.bones[0]
    add("UBX_Hand", block(), armature, parent_type="BONE", parent_bone=bone.name)
    add(f"UCX_{skin.name}", wedge())
    before = colliders_in_blender()
    bone.location = pose
    export(tmp_path / name, target="KENSHI")
    start_again()
    imported(tmp_path / name)
    assert_same_bodies(before, colliders_in_blender())
    assert sum(obj.type == "MESH" and not obj.hide_render for obj in bpy.data.objects) == 1


def test_the_command_converts_collision_files_and_draws_them_in_no_other_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hut.xml").write_text(GAME_FILE)
    add("Hut", wedge())
    export(tmp_path / "hut.mesh")
    for line in ("hut.xml a.blend", "a.blend a.xml", "hut.mesh a.obj"):
        assert run_command(["convert", *line.split()]) == 0
    assert not differences(io_ovmesh.read("hut.xml"), io_ovmesh.read("a.xml"))
    assert (tmp_path / "a.obj").read_text().count("\nf ") == 4
