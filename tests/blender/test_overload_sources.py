"""Several `.blend` files that export into one Overload scene."""

import bpy
import pytest

from support.folders import BLUE, RED, new_file, open_file, prop, save_as
from support.materials import backups, contents
from support.objects import last_report
from support.overload import asset, by_name, export, level_in


def ids(scene):
    return {node.name: node.actor_id for node in scene.nodes}


def files_of(scene, actor_id):
    (entity,) = next(node for node in scene.nodes if node.actor_id == actor_id).entities
    return [asset(scene, name).read_bytes() for name in (entity.mesh, *entity.materials.values())]


@pytest.mark.parametrize("saved", [True, False])
def test_a_second_file_leaves_the_actors_and_assets_of_the_first(tmp_path, saved):
    prop("Rock", 3, RED)
    prop("Tree")
    if saved:
        save_as(tmp_path / "a.blend")
    first = export(level_in(tmp_path))
    rock = files_of(first, ids(first)["Rock"])
    new_file()
    prop("Rock", 5, BLUE)
    if saved:
        save_as(tmp_path / "b.blend")
    for _ in range(2):
        second = export(first.path)
    assert sorted(node.name for node in second.nodes) == ["Rock", "Rock", "Tree", "World"]
    assert files_of(second, ids(first)["Rock"]) == rock
    if saved:
        open_file(tmp_path / "a.blend")
        bpy.data.objects.remove(bpy.data.objects["Tree"])
        assert sorted(node.name for node in export(first.path).nodes) == ["Rock", "Rock", "World"]


def test_a_file_that_is_saved_under_a_new_name_keeps_its_actors(tmp_path):
    rock, tree = prop("Rock", 3, RED), prop("Tree")
    save_as(tmp_path / "v1.blend")
    first = export(level_in(tmp_path))
    save_as(tmp_path / "v2.blend")
    rock.data.vertices[0].co.z = 7
    bpy.data.objects.remove(tree)
    second = export(first.path)
    assert ids(second) == ids(first)
    assert "Take Over Files removes them: Tree" in last_report()
    assert by_name(second)["Rock"].entities[0].mesh == by_name(first)["Rock"].entities[0].mesh
    assert len(backups(tmp_path, "Rock.fbx")) == 1
    assert sorted(ids(export(first.path, take_over=True))) == ["Rock", "World"]


def test_a_second_scene_of_one_file_leaves_the_actors_of_the_first(tmp_path):
    prop("Rock")
    path = export(level_in(tmp_path)).path
    other = bpy.data.scenes.new("Other")
    other.collection.objects.link(bpy.data.objects.new("Marker", None))
    with bpy.context.temp_override(scene=other, view_layer=other.view_layers[0]):
        assert sorted(ids(export(path))) == ["Marker", "Rock", "World"]


def test_the_record_and_the_backups_lie_outside_the_assets(tmp_path):
    path = level_in(tmp_path)
    for _ in range(2):
        new_file()
        prop("Rock", colour=RED)
        export(path)
    assert [folder.parent for folder in tmp_path.rglob(".ovmesh")] == [path.parents[1]]
    assert not [name for name in contents(path.parent) if name.endswith((".json", ".bak"))]
