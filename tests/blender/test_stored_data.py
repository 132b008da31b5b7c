"""What users stored with a release must open whole. Its fixtures are never made again."""

import json
import zipfile
from pathlib import Path

import bpy
import pytest

from io_ovmesh.blender.common.last_export import LastExport
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.report import Report
from support import overload, samples
from support.folders import new_file, open_file, prop, shown
from support.material_nodes import feed
from support.materials import backups, contents, defined_in
from support.objects import exported, link, select

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def stored():
    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / "stored-0.1.0.blend"), load_ui=False)
    select()
    return bpy.data.objects


@pytest.mark.parametrize("name", ["rich", "posed", "morphed", "with_levels", "skinned"])
def test_each_imported_mesh_still_goes_out_as_it_came(stored, tmp_path, name):
    assert name in stored
    assert differences(getattr(samples, name)(), exported(tmp_path / f"{name}.mesh")) == []


def test_settings_of_meshes_bones_and_actions(stored, tmp_path):
    mesh = exported(tmp_path / "rich.mesh")
    assert (mesh.version, mesh.byte_order, bool(mesh.shared_geometry)) == ("1.41", "big", True)
    settings = stored["skinned"].data.ovmesh
    assert (settings.axes, settings.unit_size, settings.name_encoding) == ("Z_UP", 0.5, "cp1251")
    assert (stored["leg_rig"].data.bones["renamed"].ovmesh.handle, bpy.data.actions["Hop"].ovmesh.export) == (3, False)
    exported(tmp_path / "skinned.mesh")
    skeleton = samples.read(tmp_path / "leg.skeleton")
    assert differences(samples.skeleton(), skeleton) == [
        "bone 3 name: 'prop' against 'renamed'",
        "clip 'Hop' is only in the first",
    ]


def test_materials_keep_what_blender_cannot_show(stored, tmp_path):
    exported(tmp_path / "skinned.mesh")
    assert (tmp_path / "skinned.material").read_text().count("depth_bias 3") == 1
    assert bpy.data.materials["Rock"].ovmesh.name_only


def test_an_imported_spot_keeps_its_angles(stored, tmp_path):
    # What 0.1.0 made of inner="0.3" outer="0.9".
    light = bpy.data.lights.new("Spot", "SPOT")
    light.spot_size, light.spot_blend = 0.9, 2 / 3
    light["_ovmesh_scene"] = '{"attenuation": [1.0, 0.0, 0.0], "reach": 100000.0, "specular": [0.0, 0.0, 0.0]}'
    select(link("Spot", light))
    (spot,) = [
        light
        for node in exported(tmp_path / "a.scene", scope="SELECTED").nodes
        for light in node.lights[:1]
        if light.kind == "spot"
    ]
    assert spot.cone == pytest.approx((0.3, 0.9))


def test_scene_nodes_keep_what_blender_cannot_show(stored, tmp_path):
    select(stored["Chimney"])
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "a.scene"), scope="SELECTED")
    assert 'template="Smoke"' in (tmp_path / "a.scene").read_text()


@pytest.mark.parametrize(
    ("operator", "values"),
    [item for path in sorted(FIXTURES.glob("presets-*.json")) for item in json.loads(path.read_text()).items()],
)
def test_every_value_that_a_preset_may_hold_can_still_be_set(operator, values):
    properties = bpy.context.window_manager.operator_properties_last(operator)
    for name, choices in values.items():
        for choice in choices:
            setattr(properties, name, choice)
            assert getattr(properties, name) == pytest.approx(choice)
        properties.property_unset(name)


@pytest.fixture
def project(tmp_path):
    """A `.blend`, and what 0.1.0 exported from it for Ogre, Ogre-Next and Overload."""
    with zipfile.ZipFile(FIXTURES / "exports-0.1.0.zip") as archive:
        archive.extractall(tmp_path)
    open_file(tmp_path / "level.blend")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "target"),
    [("ogre/crate.mesh", "AS_IMPORTED"), ("next/crate.mesh", "OGRE_NEXT"), ("level/level.scene", "AS_IMPORTED")],
)
def test_scripts_and_textures_are_still_ours_to_update(project, name, target):
    folder = (project / name).parent
    before = contents(folder)
    for roughness in (0.25, 0.75):
        feed(bpy.data.materials["Stone"], "Roughness", roughness)
        bpy.data.images["stone"].pixels[0] = roughness
        bpy.data.objects["Crate"].data.vertices[0].co.z = roughness
        select(bpy.data.objects["Crate"])
        exported(project / name, target=target)
    assert contents(folder).keys() == before.keys()
    assert contents(folder)["stone.png"] != before["stone.png"]
    assert defined_in(folder)["Stone"].roughness == 0.75


def test_a_scripts_users_are_still_known(project):
    before = shown(project / "ogre/both.mesh")
    bpy.data.materials["Stone"].name = "Old"
    select(prop("Other", colour=(0, 0, 1), material="Stone"))
    exported(project / "ogre/crate.mesh")
    assert shown(project / "ogre/both.mesh") == before


@pytest.mark.parametrize("was_saved", [True, False])
def test_an_overload_project_keeps_its_actors_and_files(project, was_saved):
    path = project / "Game/Assets/level.ovscene"
    before, ids = contents(path.parent), {node.name: node.actor_id for node in samples.read(path).nodes}
    for obj in [] if was_saved else bpy.data.objects:
        del obj["_ovmesh_scene"]
    if was_saved:
        bpy.data.objects.remove(bpy.data.objects["Rock"])
        del ids["Rock"]
    for height in (1, 2):
        bpy.data.objects["Crate"].data.vertices[0].co.z = height
        assert {node.name: node.actor_id for node in overload.export(path).nodes} == ids
    assert contents(path.parent).keys() == before.keys() - {"level/ovmesh.json"}


def test_another_file_does_not_take_the_actors_of_an_overload_project(project):
    new_file()
    prop("Tree")
    names = [node.name for node in overload.export(project / "Game/Assets/level.ovscene").nodes]
    assert sorted(names) == ["Crate", "Rock", "Tree", "World"]


@pytest.fixture
def project_of_0_2(tmp_path):
    """Two `.blend` files with what 0.2.0 added, their exports, and a game's file."""
    with zipfile.ZipFile(FIXTURES / "exports-0.2.0.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_the_last_export_and_a_games_file_still_lead_to_the_same_files(project_of_0_2):
    open_file(project_of_0_2 / "level.blend")
    game, door, record = project_of_0_2 / "mod", bpy.data.objects["Door"], LastExport.of(bpy.context.scene)
    assert bpy.context.scene.ovmesh.export_on_save
    assert (record.operator, record.file, record.find_objects(Report())) == ("ogre", "//mod/models/door.mesh", [door])
    before = contents(game)
    door.data.vertices[0].co.z = -2
    feed(bpy.data.materials["Oak"], "Base Color", (0, 1, 0, 1))
    select(door)
    mesh = exported(game / "models/door.mesh", **record.options)
    assert (mesh.version, len(mesh.lods), mesh.submeshes[0].geometry.positions[:, 2].min()) == ("1.8", 1, -4)
    changed = [name for name, content in contents(game).items() if content != before.get(name)]
    assert (sorted(changed), backups(game)) == (["models/door.mesh", "scripts/door.material"], [])


def test_actors_keep_their_tags_scripts_and_components(project_of_0_2):
    open_file(project_of_0_2 / "level.blend")
    path, named = project_of_0_2 / "Game/Assets/level.ovscene", bpy.data.objects
    actor = named["Door"].ovmesh.actor
    assert (actor.tag, [script.name for script in actor.scripts]) == ("exit", ["Scripts/Door.lua"])
    assert named["Bell"].ovmesh.actor.loops
    assert named["Mirror"].ovmesh.actor.is_global
    before, names = samples.read(path), contents(path.parent).keys()
    after = overload.export(path)
    assert [(node.name, node.actor_id) for node in after.nodes] == [(node.name, node.actor_id) for node in before.nodes]
    assert [collider.trigger for node in after.nodes for collider in node.colliders] == [True]
    assert contents(path.parent).keys() == names


def test_attachments_clip_lists_and_collision_files_still_go_out_as_they_came(project_of_0_2):
    open_file(project_of_0_2 / "models.blend")
    assert bpy.data.objects["sword"].constraints[0].subtarget == "lower"
    for game, name in (("torchlight", "sword"), ("torchlight", "hero"), ("kenshi", "hut")):
        select(bpy.data.objects[name])
        mesh = exported(project_of_0_2 / "out" / f"{name}.mesh", target=game.upper())
        assert differences(samples.read(project_of_0_2 / game / f"{name}.mesh"), mesh) == []
    written = contents(project_of_0_2 / "out")
    assert written["hero.animation"] == (project_of_0_2 / "torchlight/hero.animation").read_bytes()
    assert written["hut.xml"] == (project_of_0_2 / "kenshi/hut.xml").read_bytes()
