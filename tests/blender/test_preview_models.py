"""The preview's volumes, levels of detail and totals, and when it converts materials."""

import bpy
import numpy as np
import pytest

from io_ovmesh import Report, engine_meshes
from io_ovmesh.blender.api import from_objects
from io_ovmesh.blender.common.state import datablocks
from io_ovmesh.blender.exporter.baking.cache import CACHE
from io_ovmesh.blender.preview import engine_materials, tracking
from io_ovmesh.blender.ui import preview_settings
from io_ovmesh.blender.ui.preview_panels import totals
from io_ovmesh.geometry.bounds import model_sphere
from io_ovmesh.model.options import ExportOptions
from support import objects, samples
from support.lit_scenes import image_world, plain_world
from support.material_nodes import add_node, feed, load, new_material, squares
from support.materials import png, put
from support.preview import (
    at,
    content,
    covered,
    drawn,
    linked,
    refreshed,
    rigged_islands,
    settings,
    small_bakes,  # noqa: F401
    two_islands,
    volumes,
)


@pytest.fixture(autouse=True)
def clock():
    """The time, which a test sets."""
    now = [0.0]
    preview_settings.start_overlay().tracker = tracking.Tracker(lambda: now[0])
    yield now
    for name in ("level", "all_volumes", "scope", "scene_lights"):
        settings().property_unset(name)


def assert_volumes_are_exported(*chosen):
    shown, mesh = volumes(), from_objects(chosen, report=Report())
    spheres = [part.bounding_sphere for part in engine_meshes(mesh)]
    for ours, theirs in zip(
        [shown.sphere, *shown.submesh_spheres.values()], [model_sphere(spheres), *spheres], strict=True
    ):
        assert [*ours.center, ours.radius] == pytest.approx([*theirs.center, theirs.radius], abs=1e-4)
    assert shown.box.minimum + shown.box.maximum == pytest.approx(mesh.bounds.minimum + mesh.bounds.maximum, abs=1e-4)


def test_volumes_are_measured_with_rotation_and_scale_applied():
    obj, random = two_islands(), np.random.default_rng(0)
    for _ in range(5):
        obj.location, obj.rotation_euler, obj.scale = random.uniform(-3, 3, (3, 3))
        assert_volumes_are_exported(obj)
        assert refreshed().placed()[0].volumes_to_world[:3, 3] == pytest.approx(obj.location[:])


def test_a_rig_has_one_set_of_volumes_at_rest_for_all_its_meshes(clock):
    obj, rig = rigged_islands()
    other = obj.copy()
    bpy.context.scene.collection.objects.link(other)
    other.location.z, rig.location.x, rig.scale.y = 3, 5, 2
    obj.shape_key_add()
    obj.shape_key_add().data[0].co.z = 9
    obj.data.shape_keys.key_blocks[1].value, rig.pose.bones[0].location.x = 1, 4
    assert_volumes_are_exported(rig)
    assert [model.volumes is not None for model in refreshed().placed()] == [True, False]
    before = volumes()
    rig.pose.bones[0].location.x, clock[0] = 2, 1
    refreshed()
    clock[0] = 2
    assert volumes() is before
    other.location.z = 6
    refreshed()
    clock[0] = 3
    assert_volumes_are_exported(rig)


def test_only_the_active_model_has_volumes_unless_asked():
    first, _ = two_islands(), two_islands()
    bpy.context.view_layer.objects.active = first
    assert [model.content.name for model in refreshed().placed() if model.volumes] == [first.name]
    settings().all_volumes = True
    assert all(model.volumes for model in refreshed().placed())


def exported_levels(mesh):
    """Export spaces generated levels by a radius that includes their own vertices, which the preview leaves out."""
    full = sum(len(submesh.indices) for submesh in mesh.submeshes) // 3
    return [(full, 0), *((sum(map(len, lod.indices)) // 3, pytest.approx(lod.value, rel=0.02)) for lod in mesh.lods)]


def stepped_through(count, shown):
    found = []
    for settings().level in range(count):
        found.append((shown().triangle_count, shown().level_value))
    return found


def test_levels_are_those_of_the_file_imported_or_not(tmp_path):
    samples.write(samples.with_levels(), tmp_path / "a.mesh")
    expected = exported_levels(samples.read(tmp_path / "a.mesh"))
    expected.append(expected[-1])
    objects.imported(tmp_path / "a.mesh")
    before = datablocks()
    assert stepped_through(len(expected), content) == expected
    bpy.ops.view3d.ovmesh_preview_file(filepath=str(tmp_path / "a.mesh"))
    assert stepped_through(len(expected), lambda: refreshed().file.content) == expected
    assert datablocks() == before


def test_generated_levels_follow_the_export_dialog():
    obj = objects.add("uv_sphere")
    obj.scale = (1, 3, 2)
    last = bpy.context.window_manager.operator_properties_last("export_scene.ogre")
    last.generated_lods = 2
    try:
        assert stepped_through(3, content) == exported_levels(from_objects([obj], generated_lods=2, report=Report()))
    finally:
        last.property_unset("generated_lods")


@pytest.mark.gpu
@pytest.mark.parametrize("view", ["ENGINE", "SUBMESHES"])
def test_a_level_that_lies_elsewhere_is_drawn_in_place_of_its_mesh(view):
    level, obj = objects.add("plane", size=1, location=(9, 9, 0)), two_islands()
    level.name, settings().level = f"{obj.name}_LOD_1", 1
    pixels = covered(drawn(view=view))
    assert [at(pixels, 0, 0), at(pixels, 1.5, 0)] == [True, False]


def test_totals_count_instances_and_each_texture_once(tmp_path):
    image = load(put(tmp_path / "a.png", png(9, 9, 9)))
    image.scale(256, 128)
    image.save()
    source = squares(*(new_material(name, Base_Color=image) for name in "ab"))
    collection, empty = bpy.data.collections.new("Parts"), linked(None)
    for _ in range(3):
        collection.objects.link(source.copy())
    empty.instance_type, empty.instance_collection, settings().scope = "COLLECTION", collection, "VISIBLE"
    contents = [model.content for model in refreshed().placed()]
    assert totals(contents, ExportOptions(target="KENSHI", max_texture_size=128))["Texture Memory"] == "11 KiB"
    shown = totals(contents, ExportOptions())
    assert shown == {"Triangles": "16", "Draw Calls": "8", "Textures": "1", "Texture Memory": "171 KiB"}


@pytest.mark.gpu
def test_the_engine_view_follows_materials_and_lights(clock):
    obj = two_islands()
    material = obj.data.materials[0] = new_material("Paint", Base_Color=(1, 0, 0, 1), Roughness=1)

    def shown():
        refreshed()
        clock[0] += 1
        return at(drawn(view="ENGINE"), -1, 0)

    assert shown()[0] > 200 > 60 > shown()[2]
    feed(material, "Base Color", (0, 0, 1, 1))
    by_headlight = shown()
    assert by_headlight[2] > 200 > 60 > by_headlight[0]
    sun = objects.link("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy = 0.25 * np.pi
    assert shown()[2] == pytest.approx(137, abs=4)
    sun.rotation_euler.x = np.pi
    assert shown() == [0, 0, 0]
    settings().scene_lights = False
    assert shown() == by_headlight


def test_an_image_world_gives_its_average_as_ambient_light_and_a_dim_one_a_headlight():
    two_islands()
    plain_world(0.05)
    assert refreshed().light is None
    image_world(strength=2)
    assert np.power(refreshed().light.ambient, 2.2) == pytest.approx([2 * (0.25 + 0.45**2 / 3)] * 3, rel=0.02)


def test_only_a_changed_material_is_converted_again_and_a_slow_one_after_a_pause(clock, monkeypatch):
    monkeypatch.setattr(engine_materials, "QUICK_SECONDS", 0)
    obj = squares(new_material("a"), new_material("b"))
    obj.select_set(True)
    first, second = content().engine_materials
    feed(obj.data.materials[0], "Roughness", 0.1)
    assert content().engine_materials == [first, second]
    clock[0] = 1
    assert [new is old for new, old in zip(content().engine_materials, (first, second), strict=True)] == [False, True]
    assert refreshed().timer() is None


def test_measuring_the_rest_pose_keeps_a_pose_that_has_no_key_yet():
    _, rig = rigged_islands()
    objects.animate(rig.pose.bones[0], "location", {1: (1, 0, 0), 9: (2, 0, 0)}, "Walk")
    bpy.context.scene.frame_set(3)
    rig.pose.bones[0].location.x = 7
    before = objects.snapshot()
    assert volumes().sphere.center == pytest.approx([0, 0, 0])
    assert (objects.snapshot(), content().sphere.center[0]) == (before, pytest.approx(7))


@pytest.mark.usefixtures("small_bakes")
def test_it_bakes_only_when_asked_and_the_maps_follow_the_pose_until_the_material_changes(clock):
    def textures():
        refreshed()
        clock[0] += 1
        return [len(material.textures) for material in content().engine_materials]

    obj, rig = rigged_islands()
    material = obj.data.materials[0] = new_material("Marble")
    noise = add_node(material, "TexNoise")
    feed(material, "Base Color", noise.outputs["Color"])
    CACHE.clear()
    before = CACHE.count, datablocks()
    assert (textures(), CACHE.count, datablocks()) == ([0, 0], *before)
    assert content().warnings == [f"{engine_materials.NOT_BAKED_YET}: Noise Texture in Marble"]
    bpy.ops.view3d.ovmesh_preview_bake()
    assert (textures(), content().warnings, datablocks()) == ([1, 0], [], before[1])
    rig.pose.bones[0].location.z = 2
    assert (len(content().engine_materials[0].textures), content().sphere.center[1]) == (1, pytest.approx(2))
    noise.inputs["Scale"].default_value, count = 9, CACHE.count
    assert (textures(), CACHE.count, refreshed().timer()) == ([0, 0], count, None)
