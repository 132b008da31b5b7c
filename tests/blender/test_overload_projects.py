import math
import shutil

import bmesh
import bpy
import numpy as np
import pytest
from lxml import etree

import io_ovmesh
from io_ovmesh.blender.command import run_command
from io_ovmesh.formats.overload.actor_reader import additions
from io_ovmesh.formats.overload.ini_files import read_ini
from io_ovmesh.geometry.placement import world_matrices
from support import assimp
from support.objects import last_report, select
from support.overload import asset, by_name, export, files_in, level_in, load, material, mirrored_head
from support.scenes import Y_UP, add, awkward_tree, farthest, shown_points, start_again, wedge

SCRIPT = "<behaviour><type>Scripts/Spin.lua</type><data><speed>3</speed></data></behaviour>"
BOX = "<component><type>class OvCore::ECS::Components::CPhysicalBox</type><data><mass>7</mass></data></component>"
ACTOR = """<actor><name>{}</name><tag/><active>true</active><id>{}</id><parent>{}</parent><components>
<component><type>class OvCore::ECS::Components::CModelRenderer</type><data><model>{}</model></data></component>
<component><type>class OvCore::ECS::Components::CMaterialRenderer</type>
<data><materials>{}</materials></data></component>
</components><behaviours/></actor>"""


def actor_xml(name, own, parent, model, *materials):
    return ACTOR.format(name, own, parent, model, "".join(f"<material>{one}</material>" for one in materials))


class Editor:
    """Changes a scene file as Overload's editor would."""

    def __init__(self, path):
        self.path, self.root = path, etree.parse(path).getroot()

    def __enter__(self):
        return self

    def __getitem__(self, name):
        return self.root.find(f".//actor[name='{name}']")

    def __exit__(self, *_):
        self.path.write_bytes(etree.tostring(self.root))


def furnished():
    head = mirrored_head()
    head.name = "Head"
    add("Hat", wedge(), head, location=(0, 0, 1))
    sun = add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.6, 0.2, 0))
    spot = add("Spot", bpy.data.lights.new("Spot", "SPOT"), head, location=(0, 2, 3))
    sun.data.energy, spot.data.energy, spot.data.spot_size, spot.data.spot_blend = 3, 100, math.radians(80), 0.25
    add("Aerial", bpy.data.cameras.new("Aerial"))
    bpy.context.scene.camera = add("Eye", bpy.data.cameras.new("Eye"), location=(0, -6, 1), rotation_euler=(1.4, 0, 0))
    return head


def test_the_scene_has_what_overloads_loader_needs(tmp_path):
    furnished()
    scene = export(level_in(tmp_path))
    assert scene.path.read_text().startswith("<root>")
    editor = Editor(scene.path)
    spot = {field.tag: field.text for field in editor["Spot"].find(".//component[2]/data")}
    assert [float(spot[name]) for name in ("intensity", "cutoff", "outercutoff", "quadratic")] == pytest.approx(
        [100 / (4 * math.pi), 30, 10, 1], rel=1e-5
    )
    assert float(editor["Eye"].findtext(".//fov")) == pytest.approx(math.degrees(2 * math.atan(18 / 50 * 9 / 16)))
    assert scene.nodes[scene.main_camera].name == "Eye"
    assert additions(by_name(scene)["World"]) == ["CPostProcessStack", "CAmbientSphereLight"]
    for node, matrix in zip(scene.nodes, world_matrices(scene), strict=True):
        if node.name in ("Sun", "Spot", "Eye"):
            assert np.allclose(
                matrix[:, 2], -Y_UP @ np.array(bpy.data.objects[node.name].matrix_world)[:, 2], atol=1e-5
            )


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
    assert additions(nodes["Head"]) == ["CPhysicalBox", "Scripts/Spin.lua"]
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
    assert (hat.entities, additions(hat)) == ([], ["Scripts/Spin.lua"])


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
    assert ours.with_name("Rock_2.fbx.1.bak").read_bytes() == b"edited"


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


def scene_of(path, *actors):
    path.write_text(f"<root><scene><actors>{''.join(actors)}</actors></scene></root>")
    return path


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
        assert (node.actor_id, node.position[0], additions(node)) == (5, 2, ["Scripts/Spin.lua"])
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


def test_export_leaves_edit_mode_as_it_was_and_takes_its_edits(tmp_path):
    select(rock := add("Rock", wedge()))
    bpy.context.view_layer.objects.active = rock
    bpy.ops.object.mode_set(mode="EDIT")
    bmesh.ops.translate(mesh := bmesh.from_edit_mesh(rock.data), vec=(0, 0, 10), verts=mesh.verts)
    scene = export(level_in(tmp_path))
    assert rock.mode == "EDIT"
    assert assimp.load(asset(scene, scene.entities()[0].mesh), "current").parts[0].corners[..., 1].min() == 10


def test_a_collection_can_be_exported_by_name(tmp_path):
    add("Outside", wedge())
    (kit := bpy.data.collections.new("Kit")).objects.link(add("Inside", wedge()))
    assert set(by_name(export(level_in(tmp_path, "kit.ovprefab"), collection=kit.name))) == {"Inside"}
