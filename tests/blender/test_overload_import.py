import math
import shutil

import bmesh
import bpy
import numpy as np
import pytest
from lxml import etree

import io_ovmesh
from io_ovmesh.blender.cli.command import run_command
from io_ovmesh.formats.overload.actor_reader import unshown_components
from support import assimp
from support.objects import last_report, select
from support.overload import (
    BOX,
    SCRIPT,
    Editor,
    actor_xml,
    asset,
    by_name,
    export,
    files_in,
    furnished,
    level_in,
    load,
    material,
    mirrored_head,
    scene_of,
)
from support.scenes import Y_UP, add, awkward_tree, farthest, shown_points, start_again, wedge


@pytest.mark.parametrize("name", ["level.ovscene", "kit.ovprefab"])
def test_a_scene_survives_export_and_import(tmp_path, name):
    head = furnished()
    awkward_tree(7, 6)
    worn = {
        tuple(np.round(face.center, 3)): head.data.materials[face.material_index].name for face in head.data.polygons
    }
    points, eye = shown_points(), np.array(bpy.data.objects["Eye"].matrix_world)
    parents = {obj.name: obj.parent.name for obj in bpy.data.objects if obj.parent}
    path = export(level_in(tmp_path, name), scope="VISIBLE").path
    start_again()
    objects = load(path)
    assert farthest(shown_points(), points) < 1e-3
    assert all(objects[child].parent.name == parent for child, parent in parents.items())
    assert np.allclose(objects["Eye"].matrix_world, eye, atol=1e-5)
    assert bpy.context.scene.camera == objects["Eye"]
    spot = objects["Spot"].data
    assert (spot.energy, spot.spot_size, spot.spot_blend) == pytest.approx((100, math.radians(80), 0.25), rel=1e-4)
    mesh = objects["Head"].data
    assert [slot.name for slot in mesh.materials] == ["A", "B", "Z"]
    triangles = [face for face in mesh.polygons if tuple(np.round(face.center, 3)) in worn]
    assert triangles
    assert all(worn[tuple(np.round(face.center, 3))] == mesh.materials[face.material_index].name for face in triangles)
    assert sorted(bpy.data.materials.keys()) == ["A", "B", "Default", "Z"]

    before = files_in(path.parent / path.stem / "Models"), {n.name: n.actor_id for n in io_ovmesh.read(path).nodes}
    again = export(path, scope="VISIBLE")
    assert (files_in(path.parent / path.stem / "Models"), {n.name: n.actor_id for n in again.nodes}) == before
    assert len(again.nodes) == len(before[1])


def test_a_missing_model_is_refused_unless_allowed(tmp_path):
    path = scene_of(level_in(tmp_path), actor_xml("Lost", 1, 0, "Models\\gone.fbx", "gone.ovmat"))
    with pytest.raises(RuntimeError, match=r"gone\.fbx' is missing"):
        load(path)
    assert not bpy.data.objects
    assert load(path, allow_missing=True)["Lost"].type == "EMPTY"
    entity = export(path.with_name("other.ovscene")).entities()[0]
    assert (entity.mesh, entity.materials) == ("Models\\gone.fbx", {0: "gone.ovmat"})


@pytest.mark.parametrize("has_engine", [True, False])
def test_the_engines_own_assets_keep_their_references(tmp_path, has_engine):
    (models := tmp_path / "Overload" / "Data" / "Engine" / "Models").mkdir(parents=True)
    add("Cube", wedge())
    shutil.copy(asset(export(level_in(tmp_path)), "level/Models/Cube.fbx"), models)
    start_again()
    actor = actor_xml("Box", 5, 0, ":Models\\Cube.fbx", ":Materials\\Default.ovmat")
    path = scene_of(
        tmp_path / "Game" / "Assets" / "mine.ovscene",
        actor.replace("<behaviours/>", f"<behaviours>{SCRIPT}</behaviours>"),
    )
    box = load(path, engine_folder=str(tmp_path / "Overload") if has_engine else "")["Box"]
    assert (box.type, "placeholders" in last_report()) == (("MESH", False) if has_engine else ("EMPTY", True))
    box.location.x = 2
    for target in (path, path.with_name("copy.ovscene")):
        [node] = [node for node in export(target).nodes if node.entities]
        assert (node.actor_id, node.position[0], unshown_components(node)) == (5, 2, ["Scripts/Spin.lua"])
        assert (node.entities[0].mesh, node.entities[0].materials) == (
            ":Models\\Cube.fbx",
            {0: ":Materials\\Default.ovmat"},
        )


@pytest.mark.parametrize("suffix", [".fbx", ".obj"])
def test_other_peoples_models_are_flattened_and_bound_as_assimp_does(tmp_path, suffix):
    head = mirrored_head()
    head.location, head.scale = (1, 2, 3), (2, 2, 2)
    add("Hat", wedge(), head, location=(0, 0, 1)).data.materials.append(material("Felt"))
    model = level_in(tmp_path, f"model{suffix}")
    if suffix == ".obj":
        bpy.ops.wm.obj_export(filepath=str(model))
    else:
        bpy.ops.preferences.addon_enable(module="io_scene_fbx")
        bpy.ops.export_scene.fbx(filepath=str(model))
    loaded = assimp.load(model, "v1.8")
    start_again()
    names = [f"m{index}.ovmat" for index in range(len(loaded.materials))]
    mesh = load(scene_of(model.with_name("a.ovscene"), actor_xml("Thing", 1, 0, model.name.upper(), *names)))[
        "Thing"
    ].data
    assert len(bpy.data.objects) == len(bpy.data.meshes) == 1
    for part in loaded.parts:
        faces = [face for face in mesh.polygons if mesh.materials[face.material_index].name == f"m{part.material}"]
        points = np.array([mesh.vertices[index].co for index in {index for face in faces for index in face.vertices}])
        assert farthest(points @ Y_UP[:3, :3].T, np.unique(part.corners[..., :3].reshape(-1, 3), axis=0)) < 1e-4


@pytest.mark.slow
def test_an_ogre_asset_becomes_a_prefab_in_one_step(tmp_path, corpus):
    source, output = corpus / "ogre" / "ninja.mesh", tmp_path / "Game" / "Assets" / "ninja.ovprefab"
    assert run_command(["convert", str(source), str(output)]) == 0
    scene = io_ovmesh.read(output)
    [entity] = scene.entities()
    model = assimp.load(asset(scene, entity.mesh), "current")
    clips = io_ovmesh.read(source.with_suffix(".skeleton")).clips
    assert {name: clip[0] for name, clip in model.clips.items()} == pytest.approx(
        {c.name: c.length for c in clips}, abs=0.011
    )
    ours = np.concatenate([part.corners[..., :3].reshape(-1, 3) for part in model.parts])
    assert (
        farthest(
            np.unique(ours, axis=0),
            np.concatenate([p.vertices[:, :3] for p in io_ovmesh.engine_meshes(io_ovmesh.read(source))]),
        )
        < 1e-3
    )
    assert run_command(["check", str(output)]) == 0
    assert run_command(["convert", str(output), str(tmp_path / "back" / "ninja.scene")]) == 0
    assert len(io_ovmesh.read(tmp_path / "back" / "ninja.skeleton").clips) == len(clips)


def test_an_actor_with_a_model_and_a_light_stays_one_actor(tmp_path):
    add("Lamp", wedge())
    path = export(level_in(tmp_path)).path
    with Editor(path) as editor:
        editor["Lamp"].find("components").append(etree.fromstring(BOX.replace("CPhysicalBox", "CSpotLight")))
    start_again()
    load(path)
    bpy.data.lights[0].energy *= 2
    scene = export(path)
    lamp = by_name(scene)["Lamp"]
    assert (len(scene.nodes), lamp.entities[0].mesh) == (2, "level/Models/Lamp.fbx")
    assert lamp.lights[0].intensity == pytest.approx(2)


def test_editing_one_copy_of_an_imported_model_leaves_the_other(tmp_path):
    mesh = wedge()
    add("A", mesh)
    add("B", mesh)
    path = export(level_in(tmp_path)).path
    before = (model := path.parent / "level" / "Models" / "Wedge.fbx").read_bytes()
    start_again()
    edited = load(path)["A"]
    edited.data = edited.data.copy()
    edited.data.vertices[0].co.x = -4
    assert [entity.mesh for entity in export(path).entities()] == ["level/Models/Wedge_2.fbx", "level/Models/Wedge.fbx"]
    assert model.read_bytes() == before


def test_actors_of_another_scene_are_not_taken_for_the_imported_ones(tmp_path):
    first = scene_of(level_in(tmp_path), actor_xml("Cube", 1, 0, ":Models\\Cube.fbx"))
    load(first)
    second = scene_of(first.with_name("second.ovscene"), actor_xml("Cube", 1, 0, ":Models\\Cube.fbx"))
    assert len(export(second).entities()) == 2


def test_a_model_is_written_again_only_when_it_changed(tmp_path):
    rock = add("Rock", wedge())
    scene = export(level_in(tmp_path))
    before = (model := asset(scene, scene.entities()[0].mesh)).read_bytes()
    rock.location.x, rock.rotation_euler.z = 3, 1
    export(scene.path)
    assert model.read_bytes() == before
    rock.data.vertices[0].co.z = -7
    export(scene.path)
    assert assimp.load(model, "current").parts[0].corners[..., 1].min() == pytest.approx(-7)
    assert not list(tmp_path.rglob("*.bak"))


def test_export_leaves_edit_mode_as_it_was_and_takes_its_edits(tmp_path):
    select(rock := add("Rock", wedge()))
    bpy.context.view_layer.objects.active = rock
    bpy.ops.object.mode_set(mode="EDIT")
    bmesh.ops.translate(mesh := bmesh.from_edit_mesh(rock.data), vec=(0, 0, 10), verts=mesh.verts)
    scene = export(level_in(tmp_path))
    assert rock.mode == "EDIT"
    assert assimp.load(asset(scene, scene.entities()[0].mesh), "current").parts[0].corners[..., 1].min() == 10
