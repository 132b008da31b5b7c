import tracemalloc
from dataclasses import replace

import bpy
import numpy as np
import pytest

import io_ovmesh
from harness.playback import largest_gap, play, shown_positions
from io_ovmesh.blender.common import arrays
from io_ovmesh.geometry.cache_order import count_misses
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.mesh import Mesh, Submesh
from support import objects, samples
from support.objects import add, animate, corners, exported, imported, select
from support.scenes import farthest


def head(levels=1):
    obj = add("monkey")
    obj.data.shade_smooth()
    obj.modifiers.new("Subdivision", "SUBSURF").levels = levels
    return obj


def misses(indices):
    return count_misses(indices.reshape(-1, 3)) / (len(indices) / 3)


def with_material(obj):
    obj.data.materials.append(material := objects.textured_material("Paint"))
    return material.node_tree, material.node_tree.nodes["Principled BSDF"]


def bending_arm():
    armature, tube = objects.arm()
    tube.data.shade_smooth()
    tube.data.uv_layers.new()
    tube.modifiers.new("Subdivision", "SUBSURF").levels = 2
    tube.modifiers.move(1, 0)
    tube.shape_key_add(name="Basis")
    muscle = tube.shape_key_add(name="Muscle")
    muscle.data[12].co.x += 0.3
    animate(muscle, "value", {0: 0, 12: 1}, "Flex", linear=True)
    animate(armature.pose.bones["lower"], "location", {0: (0, 0, 0), 12: (0.5, 0, 0)}, "Push", linear=True)
    select(armature)
    return tube


def as_level(mesh, number):
    lists = mesh.lods[number].indices
    return replace(mesh, lods=[], submeshes=[replace(s, indices=lists[n]) for n, s in enumerate(mesh.submeshes)])


def test_a_made_mesh_is_ordered_with_its_levels_and_shows_the_same(tmp_path):
    obj = head(2)
    mesh = exported(tmp_path / "a.mesh", generated_lods=1)
    indices = mesh.submeshes[0].indices
    assert misses(indices) < 0.85  # meshoptimizer gets 0.72, and Blender's order 0.92.
    assert misses(mesh.lods[0].indices[0]) < 0.95  # meshoptimizer gets 0.79.
    assert np.diff(np.maximum.accumulate(indices.astype(int))).max() == 1
    ours, shown = corners(mesh, "positions"), objects.shown_corners(obj)[0]
    assert sorted(ours.reshape(-1, 9).tolist()) == sorted(shown.reshape(-1, 9).tolist())


def test_an_import_keeps_its_order_until_it_is_edited():
    geometry, indices = samples.sheet(20)
    mesh = Mesh([Submesh("Rock", np.random.default_rng(0).permutation(indices.reshape(-1, 3)).ravel(), geometry)])
    obj = io_ovmesh.to_object(mesh, report=io_ovmesh.Report())
    assert np.array_equal(corners(io_ovmesh.from_objects([obj]), "positions"), corners(mesh, "positions"))
    obj.data.vertices[0].co.z += 1
    obj.data.update()
    assert misses(io_ovmesh.from_objects([obj]).submeshes[0].indices) < 0.8


@pytest.mark.parametrize("seed", range(4))
def test_an_unedited_import_keeps_its_vertices_and_indices(seed):
    chance, (sheet, indices) = np.random.default_rng(seed), samples.sheet(6)
    # Each vertex is there twice, and the triangles choose between the two.
    order = chance.permutation(2 * len(sheet))
    used, indices = np.unique(
        np.argsort(order)[indices + len(sheet) * chance.integers(2, size=len(indices))], False, True
    )
    geometry = replace(sheet, elements=[replace(e, values=e.values[order[used] % len(sheet)]) for e in sheet.elements])
    mesh = Mesh([Submesh("Rock", indices, geometry), Submesh("Moss", indices[::-1], geometry)][: 1 + seed % 2])
    back = io_ovmesh.from_objects([io_ovmesh.to_object(mesh, report=io_ovmesh.Report())])
    for submesh, before in zip(back.submeshes, mesh.submeshes, strict=True):
        assert np.array_equal(submesh.indices, before.indices)
        assert np.array_equal(submesh.geometry.positions, geometry.positions)


@pytest.mark.parametrize("alpha", ["opaque", "value", "baked"])
def test_blended_materials_keep_the_artists_order(tmp_path, alpha):
    obj = head()
    tree, shader = with_material(obj)
    shader.inputs["Alpha"].default_value = 0.5 if alpha == "value" else 1
    if alpha == "baked":
        tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[0], shader.inputs["Alpha"])
    mesh = exported(tmp_path / "a.mesh", bake_size=16)
    assert np.allclose(corners(mesh, "positions"), objects.shown_corners(obj)[0], atol=1e-6) == (alpha != "opaque")


@pytest.mark.parametrize("smooth", [True, False])
def test_generated_levels_add_only_indices(tmp_path, smooth):
    obj = head()
    if not smooth:
        obj.data.shade_flat()
    plain, mesh = exported(tmp_path / "a.mesh"), exported(tmp_path / "b.mesh", generated_lods=3)
    assert differences(plain, replace(mesh, lods=[])) == []
    assert len(mesh.submeshes[0].geometry) == len(plain.submeshes[0].geometry)
    assert [len(lod.indices[0]) // 3 for lod in mesh.lods] == pytest.approx([1968, 984, 492], abs=2)
    assert (tmp_path / "b.mesh").stat().st_size < 1.2 * (tmp_path / "a.mesh").stat().st_size


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mesh", {}),
        ("a.mesh", {"half_floats": True, "qtangents": True}),
        ("a.mesh", {"target": "OGRE_NEXT"}),
        ("a.mesh", {"target": "TORCHLIGHT", "geometry": "SHARED"}),
        ("a.mesh.xml", {}),
    ],
)
def test_levels_add_at_most_35_percent_where_vertices_are_small(tmp_path, name, options):
    obj = add("ico_sphere", subdivisions=4, calc_uvs=False)
    obj.data.shade_smooth()
    points = arrays.positions_of(obj.data)
    arrays.write(obj.data.vertices, "co", points * np.random.default_rng(0).uniform(0.7, 1, (len(points), 1)))
    for number in range(12 * ("geometry" in options)):
        obj.data.materials.append(bpy.data.materials.new(f"M{number}"))
    obj.data.polygons.foreach_set("material_index", np.arange(1280, dtype=np.int32) // 107)
    obj.data.update()
    sizes = []
    for levels in (0, 3):
        assert len(exported(tmp_path / name, generated_lods=levels, **options).lods) == levels
        sizes.append((tmp_path / name).stat().st_size)
    assert 1.2 < sizes[1] / sizes[0] <= 1.35


@pytest.mark.parametrize("shape", ["ico_sphere", "cylinder", "cone"])
def test_the_headers_of_levels_count_on_a_small_mesh(tmp_path, shape):
    add(shape, calc_uvs=False).data.shade_smooth()
    for levels in (0, 3):
        exported(tmp_path / f"{levels}.mesh", generated_lods=levels)
    assert (tmp_path / "3.mesh").stat().st_size <= 1.35 * (tmp_path / "0.mesh").stat().st_size


def test_a_vertex_group_is_not_repeated_in_levels(tmp_path):
    head().vertex_groups.new(name="ogre.vertex.group.hit").add(range(507), 1, "REPLACE")
    mesh = exported(tmp_path / "a.mesh", generated_lods=1)
    assert [len(indices) // 3 for indices in (mesh.submeshes[1].indices, *mesh.lods[0].indices)] == [
        3936,
        pytest.approx(1968, abs=2),
        1,
    ]


def test_generated_levels_open_no_edge_between_submeshes_or_objects(tmp_path):
    ball = add("uv_sphere")
    for name in "AB":
        ball.data.materials.append(bpy.data.materials.new(name))
    with_second = [face.center.x > 0.3 for face in ball.data.polygons]
    ball.data.polygons.foreach_set("material_index", with_second)
    for separate in (False, True):
        if separate:
            bpy.ops.mesh.separate(type="MATERIAL")
        mesh = exported(tmp_path / "a.mesh", generated_lods=3, scope="VISIBLE")
        assert (len(mesh.submeshes), len(bpy.data.objects)) == (2, 1 + separate)
        for number in range(3):
            points = corners(as_level(mesh, number), "positions").reshape(-1, 3) + 0
            faces = np.unique(points, axis=0, return_inverse=True)[1].reshape(-1, 3)
            sides = np.stack([faces, np.roll(faces, 1, axis=1)], axis=2).reshape(-1, 2)
            assert sorted(sides.tolist()) == sorted(sides[:, ::-1].tolist())
            assert (480 >> number) - 2 <= len(faces) <= 1.5 * (480 >> number)


@pytest.mark.parametrize("options", [{}, {"half_floats": True, "qtangents": True}])
def test_ogre_plays_an_ordered_mesh_with_levels_as_blender_does(tmp_path, judge, options):
    bending_arm()
    mesh = exported(tmp_path / "a.mesh", generated_lods=2, edge_lists="BUILD", deformation_limit=0, **options)
    (pose,) = mesh.poses
    assert pose.vertices[np.abs(pose.offsets).sum(axis=1).argmax()] in mesh.lods[0].indices[0]
    bpy.data.materials.new("Glass").surface_render_method = "BLENDED"
    bpy.data.objects["Tube"].data.materials.append(bpy.data.materials["Glass"])
    unordered = exported(tmp_path / "plain" / "a.mesh", generated_lods=2, deformation_limit=0)
    assert misses(mesh.submeshes[0].indices) <= misses(unordered.submeshes[0].indices)
    assert set(judge.same(tmp_path / "plain" / "a.mesh", tmp_path / "a.mesh")) <= {"submesh 0: tangent lost"}
    assert largest_gap(imported(tmp_path / "a.mesh"), *judge.dump(tmp_path / "a.mesh")) < 1e-3


@pytest.mark.parametrize("animation", [None, "Push", "Flex"])
def test_ogre_draws_a_packed_mesh_as_a_full_one(tmp_path, judge, animation):
    tree, shader = with_material(bending_arm() if animation else head())
    bumps, image = tree.nodes.new("ShaderNodeNormalMap"), tree.nodes.new("ShaderNodeTexImage")
    image.image = bpy.data.images.new("Bumps", 4, 4, is_data=True)
    image.image.pixels = [0.8, 0.7, 0.85, 1] * 16
    tree.links.new(image.outputs[0], bumps.inputs["Color"])
    tree.links.new(bumps.outputs[0], shader.inputs["Normal"])
    pictures, sizes = [], []
    for packs in (False, True):
        exported(path := tmp_path / str(packs) / "a.mesh", half_floats=packs, qtangents=packs, deformation_limit=0)
        assert "rror" not in judge.render(path, path.with_name("picture.png"), animation, 0.3)
        pictures.append(np.array(bpy.data.images.load(str(path.with_name("picture.png"))).pixels[:]))
        sizes.append(path.stat().st_size)
    drawn = (pictures[0].reshape(-1, 4) != pictures[0][:4]).any(axis=1)
    assert (drawn.mean() > 0.02, sizes[1] < (0.9 if animation else 0.6) * sizes[0]) == (True, True)
    assert np.abs(pictures[0] - pictures[1]).reshape(-1, 4)[drawn].mean() < 1 / 255


def test_a_packed_mesh_comes_back_packed(tmp_path):
    head()
    first = exported(tmp_path / "a.mesh", half_floats=True, qtangents=True)
    imported(tmp_path / "a.mesh")
    again = exported(tmp_path / "b.mesh")
    assert repr(again.submeshes[0].geometry.elements) == repr(first.submeshes[0].geometry.elements)
    assert differences(first, again) == []


def test_keys_count_from_their_relative_key_within_their_group():
    obj = add("cube")
    obj.vertex_groups.new(name="Half").add([0, 1], 0.5, "REPLACE")
    _, first, second = (obj.shape_key_add(name=name, from_mix=False) for name in ("Basis", "First", "Second"))
    first.data[0].co.x -= 1
    second.data[1].co.x -= 3
    second.data[2].co.x -= 3
    second.relative_key, second.vertex_group, second.mute = first, "Half", True
    before = objects.snapshot()
    poses = io_ovmesh.from_objects([obj], report=io_ovmesh.Report()).poses
    assert [set(pose.offsets[:, 0].tolist()) - {0} for pose in poses] == [{-1}, {0.5, -1.5}]
    assert objects.snapshot() == before


@pytest.mark.parametrize("group", ["", "upper"])
def test_held_keys_show_in_the_engine_as_in_blender(tmp_path, judge, group):
    tube = bending_arm()
    for name, value, axis in (("Fat", 0.6, 0), ("Tall", 1, 2)):
        block = tube.shape_key_add(name=name, from_mix=False)
        block.value, block.vertex_group = value, group * (name == "Fat")
        for point in block.data:
            point.co[axis] *= 2
    before = objects.snapshot()
    mesh = exported(tmp_path / "a.mesh")
    assert objects.snapshot() == before
    assert "as these shape keys show it" in objects.last_report()
    assert [pose.name for pose in mesh.poses if pose.offsets.any()][:3] == ["Muscle", "Fat", "Tall"]
    meta, dumped = judge.dump(tmp_path / "a.mesh")
    bpy.data.shape_keys[0].animation_data.action = None
    bpy.data.shape_keys[0].key_blocks["Muscle"].value = 0
    for clip, owner in (("Push", tube.parent), ("Flex", bpy.data.shape_keys[0])):
        tube.parent.animation_data.action = None
        tube.parent.pose.bones["lower"].location = 0, 0, 0
        play([owner], clip, meta["animations"][clip][1])
        assert farthest(shown_positions([tube]), dumped[f"0/anim/{clip}/1"].reshape(-1, 3)) < 5e-3


def test_new_keys_at_1_and_imported_poses_stay_out_of_the_mesh(tmp_path):
    obj = add("cube")
    obj.shape_key_add(name="Basis")
    block = obj.shape_key_add(name="Smile")
    block.data[0].co.x, block.value = -3, 1
    first = exported(tmp_path / "a.mesh")
    assert np.abs(corners(first, "positions")).max() == 1
    assert "poses for the game to apply" in objects.last_report()
    imported(tmp_path / "a.mesh").data.shape_keys.key_blocks["Smile"].value = 0.5
    assert differences(first, exported(tmp_path / "b.mesh")) == []
    assert "poses for the game to apply" in objects.last_report()


@pytest.mark.parametrize("mirrored", [False, True])
def test_memory_follows_the_vertices_that_keys_move(mirrored):
    obj = add("grid", x_subdivisions=50, y_subdivisions=50)
    obj.data.transform(obj.matrix_world.Translation((2, 0, 0)))
    if mirrored:
        obj.modifiers.new("Mirror", "MIRROR")
    obj.shape_key_add(name="Basis")
    peaks = []
    for count in (1, 100):
        for number in range(count):
            obj.shape_key_add(from_mix=False).data[number * 20].co.z = 0.1
        tracemalloc.start()
        mesh = io_ovmesh.from_objects([obj], report=io_ovmesh.Report())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert [bool(pose.offsets.any()) for pose in mesh.poses] == [True] * 101
    dense_offsets = 100 * arrays.positions_of(obj.data).nbytes * (1 + mirrored)
    assert peaks[1] - peaks[0] < dense_offsets / 3


def test_a_key_that_is_being_edited_goes_out_as_it_is_shown(tmp_path):
    obj = add("cube")
    for name in ("Basis", "Wide"):
        obj.shape_key_add(name=name).value = 0
    obj.active_shape_key_index = 1
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.transform.resize(value=(3, 1, 1))
    mesh = exported(tmp_path / "a.mesh")
    assert (np.abs(corners(mesh, "positions")).max(), np.abs(mesh.poses[0].offsets).max()) == (1, 2)
