import math

import bpy
import numpy as np
import pytest
from lxml import etree

import io_ovmesh
from io_ovmesh.formats.overload.actor_reader import unshown_components
from io_ovmesh.formats.overload.ini_files import read_ini
from io_ovmesh.geometry.placement import world_matrices
from support.materials import backups
from support.objects import select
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
    scene_of,
)
from support.scenes import Y_UP, add, wedge


def test_the_scene_has_what_overloads_loader_needs(tmp_path):
    furnished()
    scene = export(level_in(tmp_path))
    assert scene.path.read_text().startswith("<root>")
    editor = Editor(scene.path)
    spot = {field.tag: field.text for field in editor["Spot"].find(".//component[2]/data")}
    # In Cycles, a Blend of 0.25 fades over a quarter of the way from the cone's cosine to 1.
    inner = math.degrees(math.acos(0.75 * math.cos(math.radians(40)) + 0.25))
    assert [float(spot[name]) for name in ("intensity", "cutoff", "outercutoff", "quadratic")] == pytest.approx(
        [100 / (4 * math.pi), inner, 40 - inner, 1], rel=1e-5
    )
    assert float(editor["Eye"].findtext(".//fov")) == pytest.approx(math.degrees(2 * math.atan(18 / 50 * 9 / 16)))
    assert scene.nodes[scene.main_camera].name == "Eye"
    assert unshown_components(by_name(scene)["World"]) == ["CPostProcessStack", "CAmbientSphereLight"]
    for node, matrix in zip(scene.nodes, world_matrices(scene), strict=True):
        if node.name in ("Sun", "Spot", "Eye"):
            assert np.allclose(
                matrix[:, 2], -Y_UP @ np.array(bpy.data.objects[node.name].matrix_world)[:, 2], atol=1e-5
            )


def test_a_prefab_has_one_top_actor_that_stays(tmp_path):
    add("A", wedge())
    add("B", wedge())
    path = level_in(tmp_path, "kit.ovprefab")
    export(path)
    add("C", wedge())
    scene = export(path)
    assert {node.name: node.parent is not None and scene.nodes[node.parent].name for node in scene.nodes} == {
        "A": "kit", "B": "kit", "C": "kit", "kit": False,
    }  # fmt: skip


@pytest.mark.parametrize("keeps_guids", [True, False])
def test_exporting_again_keeps_the_work_done_in_the_editor(tmp_path, keeps_guids):
    head = furnished()
    first = export(level_in(tmp_path))
    ids = {node.name: node.actor_id for node in first.nodes}
    entity = by_name(first)["Head"].entities[0]
    with Editor(first.path) as editor:
        editor["Head"].find("behaviours").append(etree.fromstring(SCRIPT))
        editor["Head"].find("components").append(etree.fromstring(BOX))
        editor["Head"].findall(".//material")[1].text = "Mine\\Fur.ovmat"
        editor["Hat"].find(".//position/x").text = "9"
        editor["Sun"].find(".//shadow_area_size").text = "75"
        twin = actor_xml("Twin", 40, ids["Hat"], entity.mesh, *entity.materials.values())
        editor.root.find(".//actors").append(etree.fromstring(twin))
        etree.strip_elements(editor.root, *(() if keeps_guids else ["guid"]))
    meta = asset(first, f"{entity.mesh}.meta")
    meta.write_text("FLIP_UVS=true\nGENERATE_EMBEDDED_ASSETS=false\n")

    head.data.polygons[0].material_index, head.location.z = 1, 2
    bpy.data.objects["Sun"].data.energy, bpy.data.objects["Sun"].name = 5, "Daylight"
    bpy.data.objects.remove(bpy.data.objects["Aerial"])
    add("New", wedge())
    nodes = by_name(scene := export(first.path))
    assert set(nodes) == {"Head", "Hat", "Daylight", "Spot", "Eye", "World", "Twin", "New"}
    assert [nodes[name].actor_id for name in ("Head", "Hat", "Daylight")] == [ids["Head"], ids["Hat"], ids["Sun"]]
    assert nodes["New"].actor_id == 41
    assert (nodes["Head"].colliders[0].mass, unshown_components(nodes["Head"])) == (7, ["Scripts/Spin.lua"])
    stems = {
        name: [one.split("/")[-1] for one in nodes[name].entities[0].materials.values()] for name in ("Head", "Twin")
    }
    assert stems["Head"] == ["A.ovmat", "Unused.ovmat", "Mine\\Fur.ovmat", "Z.ovmat"]
    assert stems["Twin"] == ["A.ovmat", "Unused.ovmat", "B.ovmat", "Z.ovmat"]
    assert (nodes["Head"].position[1], nodes["Hat"].position[0], nodes["Daylight"].lights[0].intensity) == (2, 9, 5)
    assert scene.nodes[nodes["Twin"].parent].name == "Hat"
    assert Editor(scene.path)["Daylight"].findtext(".//shadow_area_size") == "75"
    assert (read_ini(meta)["FLIP_UVS"], read_ini(meta)["GENERATE_EMBEDDED_ASSETS"]) == ("false", "false")


def test_a_deleted_objects_actor_stays_for_its_script(tmp_path):
    furnished()
    path = export(level_in(tmp_path)).path
    with Editor(path) as editor:
        editor["Hat"].find("behaviours").append(etree.fromstring(SCRIPT))
    bpy.data.objects.remove(bpy.data.objects["Hat"])
    hat = by_name(export(path))["Hat"]
    assert (hat.entities, unshown_components(hat)) == ([], ["Scripts/Spin.lua"])


def test_an_id_that_the_editor_gave_to_another_actor_is_not_taken_back(tmp_path):
    add("Rock", wedge())
    path = export(level_in(tmp_path)).path
    with Editor(path) as editor:
        mine = etree.fromstring(actor_xml("Mine", editor["Rock"].findtext("id"), 0, ":Models\\Cube.fbx"))
        editor.root.find(".//actors").replace(editor["Rock"], mine)
    nodes = by_name(export(path))
    assert (nodes["Mine"].entities[0].mesh, nodes["Rock"].entities[0].mesh) == (
        ":Models\\Cube.fbx",
        "level/Models/Rock.fbx",
    )


def test_exporting_a_selection_leaves_the_other_actors(tmp_path):
    furnished()
    first = export(level_in(tmp_path))
    bpy.data.objects["Sun"].location.x = 4
    select(bpy.data.objects["Hat"])
    for _ in range(2):
        scene = export(first.path, scope="SELECTED")
    assert {n.name: (n.actor_id, n.parent) for n in scene.nodes} == {
        n.name: (n.actor_id, n.parent) for n in first.nodes
    }
    assert np.allclose(by_name(scene)["Hat"].position, by_name(first)["Hat"].position)
    assert (by_name(scene)["Sun"].position[0], by_name(export(first.path))["Sun"].position[0]) == (0, 4)


def test_files_of_the_user_are_not_replaced(tmp_path):
    add("Rock", wedge())
    path = level_in(tmp_path)
    (theirs := path.parent / "level" / "Models" / "rock.fbx").parent.mkdir(parents=True)
    theirs.write_bytes(b"theirs")
    ours = asset(scene := export(path), scene.entities()[0].mesh)
    assert (theirs.read_bytes(), ours.name) == (b"theirs", "Rock_2.fbx")
    ours.write_bytes(b"edited")
    bpy.data.objects["Rock"].data.vertices[0].co.x = -1
    export(path)
    assert backups(tmp_path, "Rock_2.fbx") == [b"edited"]


@pytest.mark.parametrize(
    ("chosen", "written"), [("a.ovscene", "Assets/a.ovscene"), ("Assets/Scenes/a.ovscene", "Assets/Scenes/a.ovscene")]
)
def test_a_project_is_made_where_there_is_none(tmp_path, chosen, written):
    add("../Rock", wedge())
    with pytest.raises(RuntimeError, match="no Overload project"):
        export(tmp_path / "Game" / chosen, create_project=False)
    assert not list(tmp_path.iterdir())
    bpy.ops.export_scene.overload(filepath=str(tmp_path / "Game" / chosen))
    scene = io_ovmesh.read(tmp_path / "Game" / written)
    assert asset(scene, read_ini(tmp_path / "Game" / "Game.ovproject")["start_scene"]) == scene.path
    assert asset(scene, scene.entities()[0].mesh).parent == scene.path.parent / "a" / "Models"


def test_a_broken_scene_is_not_overwritten(tmp_path):
    add("Rock", wedge())
    (path := level_in(tmp_path)).write_text("<root><scene><actors><actor>")
    before = files_in(tmp_path)
    for operation in (export, load):
        with pytest.raises(RuntimeError, match=r"level\.ovscene: line 1: not well-formed"):
            operation(path)
    assert files_in(tmp_path) == before


def test_collection_instances_keep_their_actors(tmp_path):
    kit = bpy.data.collections.new("Kit")
    for number in range(2):
        kit.objects.link(post := bpy.data.objects.new(f"Post{number}", wedge()))
        post.location.x = number + 1
    add("Fence", instance_type="COLLECTION", instance_collection=kit)
    first = export(level_in(tmp_path))
    kit.objects.unlink(post)
    ids = {node.name: node.actor_id for node in first.nodes if node.name != "Fence/Post1.1"}
    assert (len(first.entities()), {node.name: node.actor_id for node in export(first.path).nodes}) == (2, ids)


def test_a_scene_with_its_own_post_processing_gets_no_world(tmp_path):
    stack = BOX.replace("CPhysicalBox", "CPostProcessStack")
    path = scene_of(level_in(tmp_path), f"<actor><name>Look</name><id>1</id><components>{stack}</components></actor>")
    add("Rock", wedge())
    assert set(by_name(export(path))) == {"Look", "Rock"}


def test_a_collection_can_be_exported_by_name(tmp_path):
    add("Outside", wedge())
    (kit := bpy.data.collections.new("Kit")).objects.link(add("Inside", wedge()))
    assert set(by_name(export(level_in(tmp_path, "kit.ovprefab"), collection=kit.name))) == {"Inside"}
