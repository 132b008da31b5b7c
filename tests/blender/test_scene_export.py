import math

import bpy
import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.geometry.placement import world_matrices
from support import objects
from support.motion import scatter
from support.scenes import Y_UP, add, awkward_tree, farthest, in_ogre, moved, shown_points, start_again, wedge


def export(path, **options):
    assert bpy.ops.export_scene.ogre(filepath=str(path), **{"scope": "VISIBLE", **options}) == {"FINISHED"}
    return io_ovmesh.read(path)


def mesh_points(path):
    return np.concatenate([geometry.positions for geometry in io_ovmesh.read(path).geometries().values()])


def points_of(scene):
    placed = zip(scene.nodes, world_matrices(scene), strict=True)
    folder = scene.path.parent
    return np.concatenate([moved(m, mesh_points(folder / e.mesh)) for node, m in placed for e in node.entities])


def mesh_files(folder):
    return sorted(path.name for path in folder.glob("*.mesh"))


def test_ogre_places_every_node_as_blender_does(tmp_path, judge):
    mesh = wedge()
    top = add("Top", location=(1, 2, 3), rotation_euler=(0.3, 0.4, 0.5), scale=(2, 2, 2))
    arm = add("Arm", mesh, top, location=(0, 1, 0), rotation_euler=(1, 0, 0.2), scale=(-1, 1, 1))
    add("Hand", mesh, arm, location=(1, 1, 1), rotation_euler=(0.2, 0.9, 0), scale=(1, 2, 3))
    spot = add("Spot", bpy.data.lights.new("Spot", "SPOT"), arm, location=(0, 0, 4), rotation_euler=(0.5, 0.1, 0))
    spot.data.spot_size, spot.data.energy = 1.0, 400
    add("Held", mesh, spot, location=(1, 0, 0), hide_render=True)
    add("Eye", bpy.data.cameras.new("Eye"), top).data.clip_start = 0.25
    export(tmp_path / "a.scene")
    nodes, complaints = in_ogre(judge, tmp_path / "a.scene")
    assert not complaints
    assert mesh_files(tmp_path) == ["Wedge.mesh"]
    for obj in bpy.data.objects:
        own_axes = np.eye(4) if obj.type in ("LIGHT", "CAMERA") else Y_UP.T
        assert np.allclose(nodes[obj.name]["matrix"], Y_UP @ np.array(obj.matrix_world) @ own_axes, atol=1e-4)
        assert not obj.parent or nodes[obj.name]["parent"] == obj.parent.name
    aim = Y_UP @ np.array(spot.matrix_world)[:, 2]
    assert np.allclose(nodes["Spot"]["direction"], -aim[:3] / np.linalg.norm(aim), atol=1e-5)
    assert (nodes["Spot"]["outer"], nodes["Spot"]["power"]) == pytest.approx((1.0, 100 / math.pi))
    assert (nodes["Eye"]["near"], nodes["Held"]["visible"], nodes["Hand"]["visible"]) == (0.25, False, True)


@pytest.mark.parametrize("seed", range(3))
def test_sheared_and_mirrored_objects_arrive_right_in_ogre(tmp_path, judge, seed):
    objects = awkward_tree(seed)
    export(tmp_path / "a.scene")
    nodes, _ = in_ogre(judge, tmp_path / "a.scene")
    assert any("sheared" in name for name in mesh_files(tmp_path))
    for obj in objects:
        node = nodes[obj.name]
        expected = moved(Y_UP @ np.array(obj.matrix_world), [vertex.co for vertex in obj.data.vertices])
        assert farthest(moved(node["matrix"], mesh_points(tmp_path / node["mesh"])), expected) < 1e-3


@pytest.mark.parametrize(("seed", "axes", "unit_size"), [(3, "Y_UP", 1), (4, "Z_UP", 0.01), (5, "Y_UP_FACING_X", 3)])
def test_a_scene_survives_export_and_import(tmp_path, seed, axes, unit_size):
    objects = awkward_tree(seed)
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "SPOT"), location=(4, 5, 6), rotation_euler=(1, 0.2, 0))
    lamp.data.energy, lamp.data.spot_blend = 321, 0.4
    add("Shade", objects[0].data, lamp, location=(0, 1, 0))
    points, aim = shown_points(), np.array(lamp.matrix_world)
    parents = {obj.name: obj.parent and obj.parent.name for obj in bpy.data.objects}
    export(tmp_path / "a.scene", axes=axes, unit_size=unit_size)
    start_again()
    bpy.ops.import_scene.ogre(filepath=str(tmp_path / "a.scene"), axes=axes, unit_size=unit_size)
    assert farthest(shown_points(), points) < 1e-3
    assert {obj.name: obj.parent and obj.parent.name for obj in bpy.data.objects} == parents
    lamp = bpy.data.objects["Lamp"]
    assert np.allclose(lamp.matrix_world, aim, atol=1e-5)
    assert (lamp.data.energy, lamp.data.spot_blend) == pytest.approx((321, 0.4), rel=1e-4)


def test_names_that_no_file_can_have_get_files_of_their_own(tmp_path):
    names = ["rock", "ROCK", "../up", "con", 'a<b>&"c"']
    for number, name in enumerate(names):
        add(name, wedge(), location=(number, 0, 0))
    scene = export(tmp_path / "out" / "a.scene")
    assert sorted(node.name for node in scene.nodes) == sorted(names)
    assert len({name.casefold() for name in mesh_files(tmp_path / "out")}) == len(names)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_equal_modifiers_share_a_file_and_others_do_not(tmp_path):
    mesh = wedge()
    for name, levels in (("A", 1), ("B", 1), ("C", 2)):
        add(name, mesh).modifiers.new("Smooth", "SUBSURF").levels = levels
    add("D", mesh)
    scene = export(tmp_path / "a.scene")
    assert [entity.mesh for entity in scene.entities()] == ["A.mesh", "A.mesh", "C.mesh", "Wedge.mesh"]


def test_an_objects_own_material_overrides_the_shared_mesh(tmp_path):
    mesh = wedge()
    mesh.materials.append(bpy.data.materials.new("Stone"))
    slot = add("Gilded", mesh).material_slots[0]
    slot.link, slot.material = "OBJECT", bpy.data.materials.new("Gold")
    add("Plain", mesh)
    scene = export(tmp_path / "a.scene")
    assert [(entity.mesh, entity.material) for entity in scene.entities()] == [
        ("Wedge.mesh", "Gold"),
        ("Wedge.mesh", ""),
    ]
    assert io_ovmesh.read(tmp_path / "Wedge.mesh").submeshes[0].material == "Stone"
    start_again()
    bpy.ops.import_scene.ogre(filepath=str(tmp_path / "a.scene"))
    assert len(bpy.data.meshes) == 1
    assert [obj.material_slots[0].material.name for obj in bpy.data.objects] == ["Gold", "Stone"]


def test_instances_become_nodes_that_share_files(tmp_path):
    kit = bpy.data.collections.new("Kit")
    post = bpy.data.objects.new("Post", wedge("PostMesh"))
    bulb = bpy.data.objects.new("Bulb", bpy.data.lights.new("Bulb", "POINT"))
    post.location, bulb.location = (1, 0, 0), (1, 0, 3)
    kit.objects.link(post)
    kit.objects.link(bulb)
    for number in range(2):
        add(f"Lamp{number}", instance_type="COLLECTION", instance_collection=kit, location=(0, 5 * number, 0))
    field = add("Field", wedge("Points"), rotation_euler=(0, 0, 1), scale=(2, 2, 2))
    field.modifiers.new("Scatter", "NODES").node_group = scatter(post)
    scene = export(tmp_path / "a.scene")
    assert (len(scene.entities()), mesh_files(tmp_path)) == (6, ["Post.mesh"])
    assert farthest(points_of(scene), moved(Y_UP, shown_points())) < 1e-4
    lights = [matrix[:3, 3] for node, matrix in zip(scene.nodes, world_matrices(scene), strict=True) if node.lights]
    assert np.allclose(lights, [(1, 3, 0), (1, 3, -5)])


def test_custom_properties_keep_their_types(tmp_path):
    values = {"alive": True, "count": -3, "mass": 0.1, "note": '<a href="x">&\n'}
    obj = add("Thing", wedge())
    obj.ovmesh.lod_value = 2
    for name, value in {**values, "spawn": [1.5, 2.0, 3.0], "group": {"a": 1}}.items():
        obj[name] = value
    assert export(tmp_path / "a.scene").nodes[0].user_data == {**values, "spawn": "1.5 2 3"}
    assert "group of Thing" in bpy.context.window_manager.ovmesh_report
    start_again()
    bpy.ops.import_scene.ogre(filepath=str(tmp_path / "a.scene"))
    thing = bpy.data.objects["Thing"]
    assert [(thing[name], type(thing[name])) for name in values] == [(v, type(v)) for v in values.values()]


def animated_objects():
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 0, 24
    door = add("Door", wedge(), add("Frame", rotation_euler=(0.4, 0, 0), scale=(2, 2, 2)))
    for frame, turn, size in ((0, 0, 0), (10, 2, 1), (24, 5, 1.5)):
        door.rotation_euler.z, door.location.x, door.scale = turn, frame / 10, (size, size, size)
        for path in ("rotation_euler", "location", "scale"):
            door.keyframe_insert(path, frame=frame)
    watcher = add("Watcher", bpy.data.cameras.new("Watcher"), location=(0, -5, 2))
    watcher.constraints.new("TRACK_TO").target = door
    return door, watcher


def played(names, frames):
    matrices = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        matrices.append([np.array(bpy.data.objects[name].matrix_world) for name in names])
    return np.array(matrices)


@pytest.mark.parametrize("present_frame", [0, 7])
def test_ogre_plays_node_animation_as_blender_does(tmp_path, judge, present_frame):
    door, _ = animated_objects()
    frames = (1, 3.5, 10, 17.25, 23)
    expected = played(["Door", "Watcher"], frames)
    bpy.context.scene.frame_set(present_frame)
    before = np.array(door.matrix_world), door.animation_data.action, len(bpy.data.objects), len(bpy.data.scenes)
    export(tmp_path / "a.scene")
    assert np.array_equal(door.matrix_world, before[0])
    assert (door.animation_data.action, len(bpy.data.objects), len(bpy.data.scenes)) == before[1:]
    assert bpy.context.scene.frame_current == present_frame
    nodes, complaints = in_ogre(judge, tmp_path / "a.scene", *(frame / 24 for frame in frames))
    assert not complaints
    assert np.allclose(nodes["Door"]["played"], Y_UP @ expected[:, 0] @ Y_UP.T, atol=5e-3)
    assert np.allclose(nodes["Watcher"]["played"], Y_UP @ expected[:, 1], atol=5e-3)
    start_again()
    bpy.ops.import_scene.ogre(filepath=str(tmp_path / "a.scene"))
    assert np.allclose(played(["Door", "Watcher"], frames), expected, atol=5e-3)


def test_clips_can_be_left_out(tmp_path):
    animated_objects()
    assert not any(node.clips for node in export(tmp_path / "a.scene", clips="NONE").nodes)


def test_an_empty_choice_is_refused_and_writes_nothing(tmp_path):
    with pytest.raises(RuntimeError, match="nothing to export"):
        export(tmp_path / "a.scene")
    assert not list(tmp_path.iterdir())


def test_levels_of_detail_stay_in_their_meshs_space(tmp_path):
    rock = add("Rock", wedge(), location=(5, 0, 0), rotation_euler=(1, 0, 0), scale=(2, 2, 2))
    add("Rock_LOD_1", wedge(), rock)
    assert len(export(tmp_path / "a.scene").nodes) == 1
    assert len(io_ovmesh.read(tmp_path / "Rock.mesh").lods) == 1
    assert farthest(mesh_points(tmp_path / "Rock.mesh"), moved(Y_UP, [v.co for v in rock.data.vertices])) < 1e-5


def test_a_mesh_of_the_scenes_name_does_not_stand_for_the_scene(tmp_path):
    add("Imported", wedge()).data.ovmesh.file_name = "a.mesh"
    add("Other", wedge())
    assert len(export(tmp_path / "a.scene", scope="AUTO").nodes) == 2


def test_a_mesh_of_another_scene_is_shared_if_equal_and_never_replaced(tmp_path):
    rock = add("Rock", wedge())
    export(tmp_path / "a.scene")
    before = (tmp_path / "Rock.mesh").read_bytes()
    assert export(tmp_path / "b.scene").entities()[0].mesh == "Rock.mesh"
    for height in (5, 6):
        rock.data.vertices[3].co.z = height
        assert export(tmp_path / "c.scene").entities()[0].mesh == "Rock_2.mesh"
        assert mesh_points(tmp_path / "Rock_2.mesh")[:, 1].max() == height
    assert (tmp_path / "Rock.mesh").read_bytes() == before


def test_the_active_camera_is_active_again_after_import(tmp_path):
    add("A", bpy.data.cameras.new("A"))
    holder = add("B")
    add("C", bpy.data.cameras.new("C"), holder)
    bpy.context.scene.camera = add("D", bpy.data.cameras.new("D"), holder)
    export(tmp_path / "a.scene")
    start_again()
    bpy.ops.import_scene.ogre(filepath=str(tmp_path / "a.scene"))
    assert bpy.context.scene.camera.name == "D"


@pytest.mark.parametrize("frame", [1, 3])
def test_a_scene_that_is_shown_in_mid_motion_says_where_the_engine_starts(tmp_path, frame):
    objects.animate(objects.add("cube"), "location", {1: (0, 0, 0), 5: (2, 0, 0)}, "Slide")
    bpy.context.scene.frame_set(frame)
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "a.scene"))
    assert ("Blender now shows: frame 3" in objects.last_report()) == (frame == 3)
