"""Worlds as skies, and skies and fog as worlds."""

import bpy
import numpy as np
import pytest
from lxml import etree
from mathutils import Vector

import io_ovmesh
from harness.pictures import LIMIT, VIEW, Comparison, draw_in_cycles, draw_in_ogre, frame_meshes
from io_ovmesh.blender.common.images import decode_texture
from io_ovmesh.formats.overload.material_file import read_ovmat
from io_ovmesh.model.material import Texture
from io_ovmesh.textures.panorama import panorama_directions
from io_ovmesh.textures.pixels import encode_pixels
from support.lit_scenes import SIZE, assert_alike, ball, feed_world, image_world, lamp, plain_world
from support.material_nodes import add_node
from support.objects import exported, imported, last_report, snapshot
from support.scenes import start_again

FACES = ("fr", "bk", "lf", "rt", "up", "dn")
SKY_SCRIPT = "material Sky { technique { pass { lighting off\n texture_unit {\n%s\n} } } }"


def open_afresh(path):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    imported(path)


def skies_of(path):
    return [element.tag for element in etree.parse(path).iterfind("environment/*") if element.tag.startswith("sky")]


@pytest.mark.parametrize(
    ("inputs", "view", "options"),
    [
        ({"Metallic": 1, "Roughness": 0.05}, VIEW, {}),
        ({"Metallic": 1, "Roughness": 0.4}, Vector((-1, 0.3, -0.6)), {"axes": "Z_UP"}),
        ({"Roughness": 0.8}, Vector((1, 1, 0.5)), {}),
    ],
)
def test_an_image_world_is_the_sky_and_lights_the_scene(judge, tmp_path, inputs, view, options):
    ball(**inputs), image_world()
    comparison = assert_alike(judge, tmp_path, 4, view, shows_sky=True, **options)
    on_ball = (slice(SIZE * 5 // 16, SIZE * 11 // 16),) * 2
    assert Comparison(comparison.blender[on_ball], comparison.ogre[on_ball], [], "").difference < 7


def test_a_world_may_show_the_camera_a_procedural_sky_and_light_evenly(judge, tmp_path):
    world = plain_world(0)
    checks = add_node(world, "TexChecker", {"Scale": 1.5, "Color1": (0.9, 0.1, 0, 1)}).outputs[0]
    is_seen = add_node(world, "LightPath").outputs["Is Camera Ray"]
    feed_world(world, add_node(world, "MixRGB", {0: is_seen, 1: (0.1, 0.2, 0.4, 1), 2: checks}).outputs[0])
    ball()
    assert_alike(judge, tmp_path, 4, shows_sky=True)
    assert [path.name for path in tmp_path.glob("*.dds")] == ["a_sky.dds"]


def test_an_even_world_of_nodes_is_a_colour_and_the_file_stays_as_it_was(tmp_path):
    ball()
    world = plain_world(0)
    feed_world(world, add_node(world, "Invert", {"Color": (0.75, 0.75, 0.75, 1)}).outputs[0])
    before = snapshot(), len(bpy.data.worlds), len(bpy.data.cameras)
    assert exported(tmp_path / "a.scene").ambient == pytest.approx((0.25 ** (1 / 2.2),) * 3, 1e-3)
    assert (snapshot(), len(bpy.data.worlds), len(bpy.data.cameras)) == before
    assert not skies_of(tmp_path / "a.scene")


def test_a_changed_world_replaces_its_files(tmp_path):
    ball(), image_world()
    exported(tmp_path / "a.scene")
    before = {path.name: path.read_bytes() for path in tmp_path.glob("*.dds")}
    image_world(0.5)
    exported(tmp_path / "a.scene")
    assert {path.name for path in tmp_path.glob("*.dds") if path.read_bytes() != before[path.name]} == set(before)


def test_an_imported_sky_goes_out_as_it_came_until_the_world_is_edited(judge, tmp_path):
    ball(Metallic=1, Roughness=0.2), image_world()
    first = assert_alike(judge, tmp_path / "a", shows_sky=True)
    open_afresh(tmp_path / "a" / "a.scene")
    assert Comparison(draw_in_cycles(tmp_path / "again.png", SIZE, True), first.blender, [], "").difference < 3
    exported(tmp_path / "b" / "a.scene")
    for name in ("a_sky.dds", "a_light.dds"):
        assert (tmp_path / "b" / name).read_bytes() == (tmp_path / "a" / name).read_bytes()
    background = next(node for node in bpy.context.scene.world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs["Strength"].default_value = 0.4
    assert_alike(judge, tmp_path / "c", shows_sky=True)
    plain_world(0.5)
    assert_alike(judge, tmp_path / "d", shows_sky=True)
    assert not skies_of(tmp_path / "d" / "a.scene")


def game_scene(folder, environment, unit="texture sky_up.png", view=VIEW):
    """A scene of fixed-function materials, with random images for a sky."""
    ball(Roughness=1), plain_world(0.1), lamp("SUN", 2), frame_meshes(view)
    bpy.context.scene.camera.data.lens, bpy.context.scene.camera.data.clip_end = 15, 1e6
    bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y
    exported(path := folder / "a.scene", materials="FIXED_FUNCTION")
    path.write_text(path.read_text().replace("<environment>", f"<environment>{environment}"))
    (folder / "sky.material").write_text(SKY_SCRIPT % unit)
    for seed, face in enumerate(FACES):
        tiles = np.random.default_rng(seed).random((2, 2, 3)).repeat(32, 0).repeat(32, 1)
        (folder / f"sky_{face}.png").write_bytes(encode_pixels(tiles))
    return path


@pytest.mark.parametrize(
    ("environment", "unit", "view"),
    [
        ('<skyBox material="Sky"/>', "texture sky.png cubic", (1, -1, 1)),
        (
            '<skyBox material="Sky"><rotation qw="0.9" qx="0" qy="0.436" qz="0"/></skyBox>',
            f"cubic_texture {' '.join(f'sky_{face}.png' for face in FACES)} separateUV",
            (-1, 1, -1),
        ),
        ('<skyDome material="Sky" active="true" tiling="4" curvature="50"/>', "texture sky_up.png", (0.1, 0.2, -1)),
        ('<skyPlane material="Sky" planeD="5000" scale="300" tiling="3"/>', "texture sky_up.png", (0.1, 0.2, -1)),
    ],
    ids=["box", "turned box", "dome", "plane"],
)
def test_import_shows_a_sky_as_ogre_draws_it(judge, tmp_path, environment, unit, view):
    path = game_scene(tmp_path, environment, unit, Vector(view))
    ogre, log = draw_in_ogre(judge, path, SIZE)
    open_afresh(path)
    comparison = Comparison(draw_in_cycles(tmp_path / "blender.png", SIZE, True), ogre, [], log)
    comparison.write_pair(tmp_path / "pair.png")
    assert comparison.difference < LIMIT, tmp_path
    exported(again := tmp_path.with_name(f"{tmp_path.name} again") / "a.scene")
    assert Comparison(draw_in_ogre(judge, again, SIZE)[0], ogre, [], "").difference < 0.1


@pytest.mark.parametrize("sky", ["", '<skyBox material="Sky"/>'])
def test_import_shows_fog_and_exports_it_as_it_came(tmp_path, sky):
    fog = '<fog mode="exp" density="0.2"><colour r="1" g="0" b="0"/></fog>'
    path = game_scene(tmp_path, fog + sky, "texture sky.png cubic")
    start_again()
    own = bpy.context.scene.world
    imported(path)
    assert bpy.context.scene.world != own
    assert own.use_fake_user
    bpy.data.objects["SUN"].hide_render = True
    picture = draw_in_cycles(tmp_path / "blender.png", SIZE, True)
    hidden = 1 - np.exp(-0.2 * (bpy.context.scene.camera.location.length - 1))
    red, green, _ = picture[30:34, 30:34, :3].mean(axis=(0, 1)) ** 2.2
    assert red - green == pytest.approx(hidden, abs=0.06)
    assert (picture[:8, :, 1].mean() > 0.2) == bool(sky)
    assert len(exported(tmp_path / "out" / "a.scene").entities()) == 1
    assert etree.parse(tmp_path / "out" / "a.scene").xpath("environment/fog/@density") == ["0.2"]
    assert "volume" not in last_report()


def test_a_sky_with_a_broken_image_is_reported_and_kept(tmp_path):
    path = game_scene(tmp_path, '<skyBox material="Sky"/>', "texture sky.png cubic")
    (tmp_path / "sky_lf.png").write_bytes(b"no image")
    open_afresh(path)
    assert "are not shown: Sky" in last_report()
    exported(tmp_path / "out" / "a.scene")
    assert skies_of(tmp_path / "out" / "a.scene") == ["skyBox"]


def test_overload_gets_a_sky_sphere_that_imports_as_the_world(tmp_path):
    ball(), image_world(3)
    path = tmp_path / "Assets" / "a.ovscene"

    def skies():
        bpy.ops.export_scene.overload(filepath=str(path))
        return [entity for entity in io_ovmesh.read(path).entities() if entity.mesh == ":Models\\Sphere.fbx"]

    (sky,) = skies()
    material = read_ovmat(path.parent / sky.materials[0].replace("\\", "/"))
    assert material.shader == ":Shaders\\Skysphere.ovfx"
    assert "<frustum_behaviour>0<" in path.read_text()
    pixels = decode_texture(Texture("Sky.hdr", path.parent / material.textures()[0].replace("\\", "/")))[..., :3]
    wanted = 3 * (0.5 + 0.45 * panorama_directions(pixels.shape[1])) ** 2
    assert np.abs(pixels - wanted).mean() < 0.02

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    bpy.ops.import_scene.overload(filepath=str(path))
    image = next(node.image for node in bpy.context.scene.world.node_tree.nodes if node.type == "TEX_ENVIRONMENT")
    assert np.abs(np.reshape(image.pixels[:], (*pixels.shape[:2], 4))[::-1, :, :3] - wanted).mean() < 0.02
    assert skies() == [sky]


def test_overloads_sky_goes_when_the_world_becomes_plain(tmp_path):
    ball(), image_world()
    bpy.ops.export_scene.overload(filepath=str(path := tmp_path / "Assets" / "a.ovscene"))
    plain_world(0.1)
    bpy.ops.export_scene.overload(filepath=str(path))
    assert sorted(node.name for node in io_ovmesh.read(path).nodes) == ["Sphere", "World"]


def test_a_sky_from_one_engine_goes_to_the_other_within_the_largest_texture(tmp_path):
    ball(), image_world()
    bpy.ops.export_scene.overload(filepath=str(path := tmp_path / "Assets" / "a.ovscene"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    bpy.ops.import_scene.overload(filepath=str(path))
    exported(tmp_path / "ogre" / "a.scene", max_texture_size=40)
    assert skies_of(tmp_path / "ogre" / "a.scene") == ["skyBox"]
    assert decode_texture(Texture("a_sky.dds", tmp_path / "ogre" / "a_sky.dds")).shape[:2] == (6 * 32, 32)
