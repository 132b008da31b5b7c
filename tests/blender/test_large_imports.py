"""What keeps large imports fast must not change their result."""

import bpy
import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.blender.common import arrays
from io_ovmesh.blender.common.names import name_in_file
from io_ovmesh.blender.common.selection import lod_of
from io_ovmesh.blender.importer.overload import actors
from io_ovmesh.blender.importer.scene.object_names import number_repeats
from io_ovmesh.model.mesh import Lod
from io_ovmesh.model.scene import Engine, Entity, Light, Node, Scene
from support import samples
from support.collision_files import GAME_FILE
from support.objects import add, corners, exported, imported, link, shown_corners


@pytest.mark.parametrize("seed", range(20))
def test_repeated_names_are_numbered_and_the_others_stay(seed):
    chance = np.random.default_rng(seed)
    pool = ["a", "a.001", "a.002", "b.1000", "é" * 31, "x" * 63, "x" * 59 + ".001"]
    names, taken = chance.choice(pool, 30).tolist(), set(chance.choice(pool, 2).tolist())
    result = number_repeats(names, taken)
    assert len(set(result) - taken) == len(names)
    assert all(len(name.encode()) <= 63 for name in result)
    assert all(result[names.index(name)] == name for name in set(names) - taken)


@pytest.mark.parametrize("seed", range(3))
def test_each_node_gets_its_own_objects_whatever_the_order_of_names(tmp_path, seed):
    chance, scene = np.random.default_rng(seed), Scene()
    rig = samples.write_rig(tmp_path).name
    samples.write(samples.quad(), tmp_path / "quad.mesh")
    samples.write(samples.with_levels(), tmp_path / "levels.mesh")
    meshes = chance.choice(["quad.mesh", "levels.mesh", "levels.mesh", rig, "absent.mesh", ""], 60).tolist()
    for place, mesh in enumerate(meshes):
        name = chance.choice(["quad", "Taken", f"Node{chance.integers(100)}"]).item()
        entities, lights = [Entity(mesh, visible=place % 3 > 0)] if mesh else [], [Light()] if place % 7 == 0 else []
        scene.nodes.append(Node(name, position=np.array([place + 1.0, 0, 0]), entities=entities, lights=lights))
    samples.write(scene, tmp_path / "a.scene")
    own = link("Taken", None)
    imported(tmp_path / "a.scene")
    assert own.name == "Taken"
    assert all(obj.name.isprintable() for obj in bpy.data.objects)
    tops = sorted((obj for obj in bpy.data.objects if obj != own and not obj.parent), key=lambda obj: obj.location.x)
    for top, node, mesh in zip(tops, samples.read(tmp_path / "a.scene").nodes, meshes, strict=True):
        assert name_in_file(top) == node.name
        family = [top, *top.children_recursive]
        levels = [obj for obj in family if lod_of(obj)]
        assert len(levels) == len(samples.with_levels().lods) * (mesh == "levels.mesh")
        assert all(obj.hide_get() == (obj in levels) != obj.select_get() for obj in family)
        shown = [obj for obj in family if obj.type == "MESH" and obj not in levels]
        assert [obj.data.ovmesh.file_name for obj in shown] == ([] if mesh in ("", "absent.mesh") else [mesh])
        assert all(obj.hide_render != node.entities[0].visible for obj in shown)
        assert all(modifier.object in family for obj in shown for modifier in obj.modifiers)


def test_the_scene_is_evaluated_no_more_often_for_more_rigs_with_levels_and_colliders(tmp_path):
    mesh = samples.skinned()
    mesh.lods = [Lod(10, [submesh.indices[:3] for submesh in mesh.submeshes])]

    def count_updates(rigs):
        paths = [samples.write_rig(tmp_path / f"{rigs}-{number}", mesh) for number in range(rigs)]
        for path in paths:
            path.with_suffix(".xml").write_text(GAME_FILE)
        files, seen = [{"name": str(path.relative_to(tmp_path))} for path in paths], []
        bpy.app.handlers.depsgraph_update_post.append(listener := lambda scene, _: seen.append(scene.name))
        try:
            bpy.ops.import_scene.ogre(directory=f"{tmp_path}/", files=files, armature="NEW")
        finally:
            bpy.app.handlers.depsgraph_update_post.remove(listener)
        return seen.count(bpy.context.scene.name)

    count_updates(1)
    assert count_updates(2) == count_updates(5) > 0
    assert len(bpy.data.armatures) == 8
    assert len(bpy.data.scenes) == 1
    assert len({obj.parent for obj in bpy.data.objects if obj.rigid_body and not obj.parent.rigid_body}) == 8
    assert sum(obj.hide_get() for obj in bpy.data.objects) == 8


@pytest.mark.parametrize(("side", "tilt"), [(8, 0), (8, 0.002), (190, 0.3)])
def test_custom_normals_are_set_only_where_blender_would_shade_otherwise(tmp_path, side, tilt):
    grid = add("grid", x_subdivisions=side, y_subdivisions=side).data
    grid.shade_smooth()
    mesh = exported(tmp_path / "a.mesh", tangents="NONE")
    normals = mesh.geometry_of(mesh.submeshes[0]).normals
    normals += np.random.default_rng(0).uniform(-tilt, tilt, normals.shape).astype(np.float32)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    obj = io_ovmesh.to_object(mesh)
    assert obj.data.has_custom_normals == bool(tilt)
    assert np.allclose(shown_corners(obj)[1], corners(mesh, "normals"), atol=0.015 if tilt else 1e-6)
    assert len(arrays.positions_of(obj.data)) == len(grid.vertices)
    assert np.array_equal(corners(io_ovmesh.from_objects([obj]), "normals"), corners(mesh, "normals"))


def test_unused_materials_of_models_are_dropped_early_and_those_that_an_actor_names_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(actors, "MOST_UNUSED_MATERIALS", 0)
    (assets := tmp_path / "Assets").mkdir()
    scene = Scene(engine=Engine.OVERLOAD)
    for name in "abc":
        (assets / f"{name}.mtl").write_text("newmtl Own\nKd 1 0 0\n")
        (assets / f"{name}.obj").write_text(f"mtllib {name}.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl Own\nf 1 2 3\n")
        scene.nodes.append(
            Node(name, entities=[Entity(f"{name}.obj", materials={1: "b.obj:embedded_material_1.ovmat"})])
        )
    samples.write(scene, assets / "a.ovscene")
    assert bpy.ops.import_scene.overload(filepath=str(assets / "a.ovscene")) == {"FINISHED"}
    assert [material.name for material in bpy.data.materials] == ["b:Own"]
    assert all(bpy.data.objects[name].material_slots[1].material.name == "b:Own" for name in "abc")
