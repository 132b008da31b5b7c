import bpy
import numpy as np
import pytest

from io_ovmesh.blender.preview.from_object import build
from io_ovmesh.geometry.placement import world_matrices
from support import assimp
from support.objects import animate, arm, snapshot
from support.overload import asset, by_name, export, files_in, level_in, load, material, mirrored_head
from support.scenes import Y_UP, add, awkward_tree, farthest, moved, shown_points, start_again, wedge

both_versions = pytest.mark.parametrize("version", assimp.MASKS)


def previewed(obj):
    """The preview's corners, by material."""
    built = build([obj], bpy.context.evaluated_depsgraph_get())[0]
    names = [slot.material.name for slot in obj.material_slots if slot.material and slot.material.name != "Unused"]
    return {
        name: part.vertices[part.indices].reshape(-1, 3, 14)
        for name, part in zip(names, built.content.parts, strict=True)
    }


def in_world(corners, matrix):
    """What the shader makes of a mesh's corners. A mirror must not be left to it, as that turns faces inside out."""
    corners, linear = corners.astype(np.float64), matrix[:3, :3]
    corners[..., :3] = moved(matrix, corners[..., :3])
    corners[..., 5:8] = corners[..., 5:8] @ np.linalg.inv(linear)
    corners[..., 8:11], corners[..., 11:] = corners[..., 8:11] @ linear.T, corners[..., 11:] @ linear.T
    return corners[:, ::-1] if np.linalg.det(linear) < 0 else corners


def paired(found, expected):
    """`found`, with its triangles and their first corners in the order of `expected`."""
    assert len(found) == len(expected)
    turned = np.concatenate([np.roll(found, turn, axis=1) for turn in range(3)])
    distances = np.abs(turned[None, ..., :3] - expected[:, None, :, :3]).max(axis=(2, 3))
    return turned[distances.argmin(axis=1)]


def degrees_apart(first, second):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(axis=-1))).max()


def assert_as_previewed(obj, path, version):
    expected = previewed(obj)
    scene = export(path)
    node, matrix = next((n, m) for n, m in zip(scene.nodes, world_matrices(scene), strict=True) if n.name == obj.name)
    assert np.linalg.det(matrix) > 0
    model = assimp.load(asset(scene, node.entities[0].mesh), version)
    assert len(model.parts) == len(expected)
    for part in model.parts:
        name = asset(scene, node.entities[0].materials[part.material]).stem
        assert model.materials[part.material] == name
        wanted = in_world(expected[name], Y_UP @ np.array(obj.matrix_world) @ Y_UP.T)
        found = paired(in_world(part.corners, matrix), wanted)
        assert np.abs(found[..., :3] - wanted[..., :3]).max() < 1e-5 * max(obj.dimensions)
        assert np.abs(found[..., 3:5] - wanted[..., 3:5]).max() < 1e-5
        for start in (5, 8, 11):
            assert degrees_apart(found[..., start : start + 3], wanted[..., start : start + 3]) < 0.1
            assert np.allclose(np.linalg.norm(part.corners[..., start : start + 3], axis=-1), 1, atol=1e-4)


@both_versions
@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 3, 0.5), (-1, 1, 1), (2, -1, 0.5), (-1, -1, -1)])
def test_assimp_gives_the_previews_vertices(tmp_path, version, scale):
    head = mirrored_head()
    head.location, head.rotation_euler, head.scale = (5, 2, 1), (0.3, 0.2, 0.9), scale
    bpy.context.scene.unit_settings.scale_length = 0.01
    assert_as_previewed(head, level_in(tmp_path), version)


@both_versions
@pytest.mark.parametrize("kind", ["plane", "cylinder", "uv_sphere"])
def test_equal_tangents_and_ngons_survive_assimp(tmp_path, version, kind):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")()
    obj = bpy.context.view_layer.objects.active
    obj.data.materials.append(material("A"))
    assert_as_previewed(obj, level_in(tmp_path), version)


@both_versions
def test_a_mesh_without_uvs_has_the_previews_tangents(tmp_path, version):
    obj = add("Wedge", wedge())
    obj.data.materials.append(material("A"))
    assert_as_previewed(obj, level_in(tmp_path), version)


@pytest.mark.parametrize("seed", range(3))
def test_no_actor_is_sheared_wrongly_or_inside_out(tmp_path, seed):
    objects = awkward_tree(seed)
    scene = export(level_in(tmp_path))
    matrices = dict(zip(by_name(scene), world_matrices(scene), strict=True))
    for obj in objects:
        [part] = assimp.load(asset(scene, by_name(scene)[obj.name].entities[0].mesh), "current").parts
        corners = moved(matrices[obj.name], part.corners[..., :3])
        expected = moved(Y_UP @ np.array(obj.matrix_world), [vertex.co for vertex in obj.data.vertices])
        assert farthest(corners.reshape(-1, 3), expected) < 1e-3
        assert np.linalg.det(corners - expected.mean(axis=0)).min() > 0
    assert len({entity.mesh for entity in scene.entities()}) == 2


def waving_arm():
    armature, skin = arm()
    upper, lower = armature.pose.bones
    animate(upper, "location", {1: (0, 0, 0), 13: (0.5, 0, 0.2)}, "Slide")
    lower.rotation_mode = "XYZ"
    animate(lower, "rotation_euler", {1: (0, 0, 0), 10: (1.2, 0.3, 0), 25: (-0.5, 0, 1)}, "Wave")
    upper.location = (0, 0, 0)
    follow = upper.constraints.new("COPY_ROTATION")
    follow.target, follow.influence = add("Lead", rotation_euler=(1, 0.4, 0)), 0.5
    return armature, skin


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 2, 2)])
def test_a_moved_rig_plays_its_clips_as_in_blender(tmp_path, scale):
    armature, skin = waving_arm()
    armature.location, armature.rotation_euler, armature.scale = (3, 1, 0), (0, 0, 0.7), scale
    before = snapshot()
    scene = export(level_in(tmp_path))
    assert snapshot() == before
    node, matrix = next((n, m) for n, m in zip(scene.nodes, world_matrices(scene), strict=True) if n.entities)
    assert (node.name, node.entities[0].clip) == (armature.name, "Wave")
    model = assimp.load(asset(scene, node.entities[0].mesh), "current")
    assert {name: clip[0] for name, clip in model.clips.items()} == pytest.approx({"Slide": 0.5, "Wave": 1})
    for frame in (1, 6, 10, 18.5, 25):
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        assert farthest(moved(matrix, model.posed("Wave", (frame - 1) / 24)), moved(Y_UP, shown_points())) < 2e-3
    rest = assimp.load(asset(scene, node.entities[0].mesh), "v1.8").parts[0].corners[..., :3].reshape(-1, 3)
    expected = moved(Y_UP @ np.array(skin.matrix_world), [vertex.co for vertex in skin.data.vertices])
    assert farthest(moved(matrix, rest), expected) < 1e-4


def test_a_clip_that_ends_between_frames_keeps_its_pace(tmp_path):
    armature, _ = waving_arm()
    action = armature.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 1, 12.2
    scene = export(level_in(tmp_path))
    model = assimp.load(asset(scene, scene.entities()[0].mesh), "current")
    bpy.context.scene.frame_set(6)
    assert farthest(model.posed("Wave", 5 / 24), moved(Y_UP, shown_points())) < 1e-3


def test_a_rig_survives_export_and_import(tmp_path):
    armature, _ = waving_arm()
    armature.location, expected = (3, 1, 0), {}
    for frame in (1, 10, 19):
        bpy.context.scene.frame_set(frame)
        expected[frame - 1] = shown_points()
    path = export(level_in(tmp_path)).path
    start_again()
    assert load(path)["Rig"].animation_data.action.name == "Wave"
    assert (sorted(bpy.data.actions.keys()), bpy.context.scene.render.fps) == (["Slide", "Wave"], 24)
    for frame, points in expected.items():
        bpy.context.scene.frame_set(frame)
        assert farthest(shown_points(), points) < 2e-3


def test_objects_with_their_own_materials_share_a_model(tmp_path):
    mesh = wedge()
    for face in mesh.polygons[:2]:
        mesh.materials.append(bpy.data.materials.get("Stone") or material("Stone"))
        face.material_index = face.index
    add("Plain", mesh)
    slot = add("Gilded", mesh).material_slots[1]
    slot.link, slot.material = "OBJECT", material("Gold")
    scene = export(level_in(tmp_path))
    assert {entity.mesh for entity in scene.entities()} == {"level/Models/Wedge.fbx"}
    names = [[asset(scene, name).stem for name in entity.materials.values()] for entity in scene.entities()]
    assert names == [["Stone", "Gold"], ["Stone", "Stone"]]
    assert len(assimp.load(asset(scene, "level/Models/Wedge.fbx"), "v1.8").parts) == 2


def test_too_many_materials_are_refused_and_nothing_is_written(tmp_path):
    add("Fine", wedge())
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=16, y_subdivisions=16)
    mesh = bpy.context.view_layer.objects.active.data
    for face in mesh.polygons:
        mesh.materials.append(bpy.data.materials.new("Tile"))
        face.material_index = face.index
    path = level_in(tmp_path)
    before = files_in(tmp_path), snapshot()
    with pytest.raises(RuntimeError, match="'Grid' has 256 materials, and Overload allows 255"):
        export(path)
    assert (files_in(tmp_path), snapshot()) == before
    assert not list(path.parent.iterdir())


def test_an_imported_rig_is_written_again_only_once_it_is_edited(tmp_path):
    waving_arm()
    scene = export(level_in(tmp_path))
    start_again()
    rig = load(scene.path)["Rig"]
    rig.location.x = 1
    assert export(scene.path.with_name("same.ovscene")).entities() == scene.entities()
    rig.children[0].data.vertices[0].groups[0].weight = 0.3
    assert export(scene.path.with_name("edited.ovscene")).entities()[0].mesh == "edited/Models/Rig.fbx"
