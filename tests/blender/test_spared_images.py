"""Bakes, skies and converted textures are made once, and again after each edit that they show."""

from collections import Counter
from zipfile import ZIP_DEFLATED, ZipFile

import bpy
import numpy as np
import pytest

from io_ovmesh.blender.common import images
from io_ovmesh.blender.exporter.baking import archive, job
from io_ovmesh.blender.exporter.baking.cache import CACHE
from io_ovmesh.blender.exporter.reuse.cache import RESULTS
from io_ovmesh.blender.exporter.scene import back_faces, world
from io_ovmesh.textures import pixels
from io_ovmesh.textures.cache import ENCODED
from support.again import again, assert_is_fresh, export, named, stamps, touched
from support.baking import ball, coordinates, output_of, position_material
from support.folders import open_file, prop, save_as
from support.lit_scenes import image_world, lamp
from support.material_nodes import add_node, feed, load, new_material
from support.materials import png, put
from support.objects import add, animate
from support.samples import read

OGRE, OVERLOAD = "level.scene", "Game/Assets/level.ovscene"


def forget():
    for cache in (CACHE, ENCODED, RESULTS):
        cache.clear()


@pytest.fixture(autouse=True)
def work(monkeypatch):
    forget()
    counts = Counter()
    for module, name in (
        *((job, "bake_pass"), (world, "_render"), (back_faces, "_cast_rays")),
        *((images, "load_into"), (pixels, "encode_png")),
    ):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, name=name, call=original: counts.update([name]) or call(*a))
    return counts


def build_baked():
    """A bake on the mesh, one of roughness alone in UV space, and one that packs two maps."""
    ball(position_material("Marble"), uvs=False).name = "Statue"
    for name, roles in (("Floor", ["Roughness"]), ("Wall", ["Roughness", "Metallic"])):
        material = new_material(name)
        noise = output_of(material, "TexNoise", {"Vector": coordinates(material, "UV")})
        noise.node.name = "Noise"
        for role in roles:
            feed(material, role, noise)
        ball(material).name = name
    prop("Rock")


def build_textured(folder):
    material = new_material("Brick")
    for role, levels in (("Base Color", (200, 9, 9, 99)), ("Roughness", (9, 99, 200))):
        image = load(put(folder / f"{role}.png", png(*levels, size=16)))
        image.colorspace_settings.is_data = role == "Roughness"
        feed(material, role, output_of(material, "TexImage", image=image))
    bumps = output_of(material, "TexImage", image=load(put(folder / "Normal.png", png(128, 140, 250))))
    feed(material, "Normal", output_of(material, "NormalMap", {"Color": bumps}))
    add("monkey").data.materials.append(material)
    add("cube").name = "Rock"
    image_world(), lamp("SUN", 1)


@pytest.mark.parametrize(("name", "options"), [
    (OGRE, {}), (OGRE, {"texture_format": "DDS"}), (OGRE, {"max_texture_size": 8}), (OGRE, {"target": "KENSHI"}),
    (OVERLOAD, {}), (OVERLOAD, {"max_texture_size": 8}),
])  # fmt: skip
def test_no_image_is_made_again_when_a_prop_moves(tmp_path, work, name, options):
    build_textured(tmp_path)
    export((out := tmp_path / "out") / name, **options)
    assert {"_render", "load_into"} <= work.keys()
    before = stamps(out)
    work.clear()
    named("Rock").location.x += 1
    again()
    assert (touched(out, before), work) == ([name], {})
    put(tmp_path / "Base Color.png", png(9, 200, 9, 99, size=16))
    again()
    assert len(touched(out, before)) > 1
    assert_is_fresh(out, out / name, **options)


def brighten():
    bpy.context.scene.world.node_tree.nodes["Background"].inputs["Strength"].default_value = 0.5


def repaint_sky():
    bpy.data.images["Sky"].pixels[: 64 * 4 * 16] = [0.1] * (64 * 4 * 16)


def key_strength():
    animate(bpy.context.scene.world.node_tree.nodes["Background"].inputs["Strength"], "default_value", {1: 1, 9: 0.2})


@pytest.mark.parametrize("name", [OGRE, OVERLOAD])
def test_edits_of_the_world_reach_its_sky(tmp_path, name):
    image_world(), prop("Rock")
    export(tmp_path / name)
    for edit in (
        brighten,
        repaint_sky,
        lambda: (key_strength(), bpy.context.scene.frame_set(9)),
        lambda: image_world(2),
    ):
        before = stamps(tmp_path)
        edit()
        again()
        assert any("sky" in file.lower() for file in touched(tmp_path, before))
        assert_is_fresh(tmp_path, tmp_path / name)


@pytest.mark.parametrize("name", [OGRE, OVERLOAD, "all.mesh"])
def test_a_newly_opened_blender_bakes_only_what_was_edited(tmp_path, work, name):
    build_baked()
    save_as(tmp_path / "level.blend")
    export((out := tmp_path / "out") / name)
    save_as(tmp_path / "level.blend")
    all_passes, before = work["bake_pass"], stamps(out)
    forget(), work.clear(), open_file(tmp_path / "level.blend")
    again()
    assert (work["bake_pass"], touched(out, before)) == (0, [])
    forget()
    bpy.data.materials["Floor"].node_tree.nodes["Noise"].inputs["Scale"].default_value = 2
    again()
    assert 0 < work["bake_pass"] < all_passes
    assert touched(out, before)
    edited = stamps(out)
    [kept] = out.rglob("*.bakes")
    forget(), kept.unlink()
    again()
    assert touched(out, edited) == []


def test_an_export_with_levels_and_nothing_to_bake_keeps_no_bakes(tmp_path):
    rock = prop("Rock")
    prop("Rock_LOD_1").parent = rock
    export(tmp_path / "a.mesh")
    assert read(tmp_path / "a.mesh").lods
    assert not list(tmp_path.rglob("*.bakes"))


def test_kept_bakes_go_once_their_export_bakes_nothing(tmp_path):
    build_baked()
    for name in (OGRE, "other.scene"):
        export(tmp_path / name)
    assert len(list(tmp_path.rglob("*.bakes"))) == 2
    for name in ("Statue", "Floor", "Wall"):
        named(name).data.materials.clear()
    again()
    assert len(list(tmp_path.rglob("*.bakes"))) == 1


def compress(path):
    with ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with ZipFile(path, "w", ZIP_DEFLATED) as new:
        for name, content in members.items():
            new.writestr(name, content)


def flip_bytes(path):
    content = np.frombuffer(path.read_bytes(), np.uint8).copy()
    content[100:-400:50] ^= 1
    path.write_bytes(content.tobytes())


@pytest.mark.parametrize("damage", [compress, flip_bytes, lambda path: path.write_bytes(b"PK")])
def test_kept_bakes_that_are_damaged_are_made_and_kept_anew(tmp_path, work, damage):
    build_baked()
    export(tmp_path / OGRE)
    before = stamps(tmp_path)
    damage(*tmp_path.rglob("*.bakes"))
    for is_baked in (True, False):
        forget(), work.clear()
        again()
        assert (bool(work["bake_pass"]), touched(tmp_path, before)) == (is_baked, [])


def test_another_release_bakes_again(tmp_path, work, monkeypatch):
    build_baked()
    export(tmp_path / OGRE)
    first = work["bake_pass"]
    forget(), monkeypatch.setattr(archive, "_digest_programs", lambda: "later")
    again()
    assert work["bake_pass"] == 2 * first


@pytest.mark.parametrize("holder", ["view_layer", "scene", "scene.world"])
def test_a_bake_follows_a_property_that_the_scene_gives(tmp_path, holder):
    image_world()
    material, owner = new_material("Wet"), bpy.context.path_resolve(holder)
    feed(
        material,
        "Roughness",
        add_node(material, "Attribute", attribute_type="VIEW_LAYER", attribute_name="wet").outputs[2],
    )
    ball(material)
    for value in (0.25, 0.75):
        owner["wet"] = value
        export(tmp_path / "a.mesh")
        assert f"specular {value} " in (tmp_path / "a.material").read_text()
