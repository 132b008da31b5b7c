"""The Engine view against the real Ogre's picture of the exported scene."""

import bpy
import numpy as np
import pytest

from harness.pictures import draw_in_ogre, frame_meshes, light_evenly
from io_ovmesh.blender.common.lights import import_world
from io_ovmesh.blender.common.state import datablocks
from io_ovmesh.blender.preview import drawing, picture
from io_ovmesh.blender.preview.camera import Camera
from io_ovmesh.blender.preview.options import Style
from io_ovmesh.textures.pixels import encode_pixels
from support import preview
from support.material_nodes import add_node, feed, import_mesh, load, new_material, squares
from support.materials import put
from support.objects import add, link, select
from support.preview import small_bakes  # noqa: F401

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("small_bakes")]
SIZE, BLOCK = 128, 4


def pattern(folder, name, low=0.0, high=1.0):
    """An image of 4 by 4 random squares, with alpha."""
    values = np.random.default_rng(sum(name.encode())).uniform(low, high, (4, 4, 4))
    return put(folder / f"{name}.png", encode_pixels(values.repeat(16, 0).repeat(16, 1)))


def image_node(material, folder, name, vector=None, **settings):
    inputs = {"Vector": vector} if vector else {}
    return add_node(material, "TexImage", inputs, image=load(pattern(folder, name)), **settings)


def ball(material, x=0, z=0):
    obj = add("uv_sphere", location=(x, 0, z), radius=0.9)
    obj.data.shade_smooth()
    if material:
        obj.data.materials.append(material)
    return obj


def lamp(kind, energy, location, **settings):
    obj = link(kind, bpy.data.lights.new(kind, kind))
    obj.location, obj.rotation_euler = location, (1.2, 0, 0.3)
    for name, value in {"energy": energy, **settings}.items():
        setattr(obj.data, name, value)


def maps(folder):
    bumps = np.random.default_rng(1).uniform((0.3, 0.3, 0.9), (0.7, 0.7, 1), (4, 4, 3)).repeat(16, 0).repeat(16, 1)
    normals = load(put(folder / "normals.png", encode_pixels(bumps)))
    normals.colorspace_settings.name = "Non-Color"
    ball(new_material("Bumpy", Base_Color=load(pattern(folder, "a")), Normal=normals), -1, 1)
    ball(new_material("Metal", Roughness=load(pattern(folder, "b", 0.3)), Metallic=0.7), 1, 1)
    ball(new_material("Glow", Emission_Color=load(pattern(folder, "c")), Emission_Strength=0.4, Roughness=0.3), -1, -1)
    ball(None, 1, -1)


def alpha(folder):
    cut, glass = new_material("Cut"), new_material("Glass", Base_Color=(0.1, 0.3, 0.9, 1), Alpha=0.4)
    image = image_node(cut, folder, "leaf")
    feed(cut, "Base Color", image.outputs[0])
    feed(cut, "Alpha", add_node(cut, "Math", {0: image.outputs[1]}, operation="ROUND").outputs[0])
    squares(glass, cut).location = (-1, -1.2, -0.5)
    ball(new_material("Behind", Base_Color=(0.9, 0.2, 0.1, 1)))


def soft_alpha(folder):
    """The nearer ball comes first, and is a decal."""
    for name, place in ("Near", (0.3, -2, 0.5)), ("Far", (0, 0, 0)):
        material = new_material(name)
        uvs = add_node(material, "Mapping", {"Vector": add_node(material, "UVMap").outputs[0], "Scale": (1, 1.6, 1)})
        image = image_node(material, folder, name, uvs.outputs[0], extension="CLIP" if name == "Near" else "REPEAT")
        feed(material, "Base Color", image.outputs[0]), feed(material, "Alpha", image.outputs[1])
        ball(material).location = place


def mirrored(folder):
    maps(folder)
    bpy.data.objects["Sphere"].scale.x = -1


def scaled_lamps(folder):
    lamps(folder)
    bpy.data.objects["AREA"].scale, bpy.data.objects["SPOT"].scale = (2, 1, 1), (1.5, 1.5, 1)


def mapping(folder):
    materials = [new_material(name) for name in ("Mirrored", "Second", "Painted")]
    uvs = add_node(materials[0], "UVMap").outputs[0]
    turned = add_node(materials[0], "Mapping", {"Vector": uvs, "Scale": (2, 1.5, 1), "Rotation": (0, 0, 0.5)})
    feed(
        materials[0],
        "Base Color",
        image_node(materials[0], folder, "a", turned.outputs[0], extension="MIRROR").outputs[0],
    )
    second = add_node(materials[1], "UVMap", uv_map="Second").outputs[0]
    feed(materials[1], "Base Color", image_node(materials[1], folder, "b", second, interpolation="Closest").outputs[0])
    feed(materials[2], "Base Color", add_node(materials[2], "VertexColor", layer_name="Paint").outputs[0])
    mesh, random = squares(*materials).data, np.random.default_rng(2)
    mesh.uv_layers.new(name="Second").uv.foreach_set("vector", random.random(24, np.float32))
    mesh.color_attributes.new("Paint", "BYTE_COLOR", "POINT").data.foreach_set("color", random.random(48, np.float32))


def culling(_folder):
    materials = [new_material(name, Base_Color=(0.2, 0.8, 0.3, 1)) for name in "ab"]
    materials[0].use_backface_culling = True
    squares(*materials).rotation_euler.z = np.pi


def lamps(_folder):
    squares(new_material("Wall", Roughness=0.7)).matrix_world = np.array(
        [[5, 0, 0, -2.5], [0, 1, 0, 1], [0, 0, 4, -2], [0, 0, 0, 1]]
    ).T
    ball(new_material("Ball", Roughness=0.4))
    bpy.context.scene.world = import_world("World", (0.03, 0.04, 0.08))
    lamp("POINT", 200, (-2, -2, 1), color=(1, 0.4, 0.2))
    lamp("SPOT", 500, (2, -4, 1), color=(0.2, 1, 0.4), spot_size=0.6, spot_blend=0.4)
    lamp("AREA", 30, (1, -3, 2), color=(0.3, 0.4, 1), size=1.5)


def procedural(_folder):
    """Its maps come from the export that Ogre draws."""
    on_uvs, in_space = new_material("Tiles"), new_material("Marble")
    uvs = add_node(on_uvs, "UVMap").outputs[0]
    feed(on_uvs, "Base Color", add_node(on_uvs, "TexChecker", {"Vector": uvs, "Scale": 4}).outputs[0])
    feed(in_space, "Base Color", add_node(in_space, "TexChecker", {"Scale": 2, "Color1": (1, 0, 0, 1)}).outputs[0])
    ball(on_uvs, -1)
    ball(in_space, 1)


SCRIPT = """
material Layers { technique { pass {
    diffuse 0.9 0.8 0.7
    specular 0.6 0.6 0.6 30
    texture_unit { texture a.png }
    texture_unit {
        texture b.png
        colour_op alpha_blend
        scale 0.5 2
    }
    texture_unit {
        texture c.png
        env_map spherical
        colour_op_ex blend_manual src_texture src_current 0.3
    }
} } }
material Passes { technique {
    pass { texture_unit { texture a.png } }
    pass {
        lighting off
        scene_blend modulate
        texture_unit { texture b.png }
    }
    pass {
        scene_blend add
        diffuse 0.4 0.1 0
        ambient 0 0 0
    }
} }
"""


def scripts(folder):
    for name in "abc":
        pattern(folder, name)
    select(ball(new_material("Layers"), -1), ball(new_material("Passes"), 1))
    bpy.ops.export_scene.ogre(filepath=str(folder / "balls.mesh"), materials="NONE")
    put(folder / "balls.material", SCRIPT.encode())
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.materials])
    import_mesh(folder / "balls.mesh")


def difference_from_ogre(judge, folder):
    """Returns the mean and the 99th percentile, out of 255, where either picture shows something."""
    scene = bpy.context.scene
    if not bpy.data.lights:
        light_evenly()
    frame_meshes()
    scene.render.resolution_x = scene.render.resolution_y = SIZE
    select(*scene.objects)
    bpy.ops.export_scene.ogre(filepath=str(folder / "out/a.scene"), bake_size=preview.BAKE_SIZE)
    theirs = draw_in_ogre(judge, folder / "out/a.scene", SIZE)[0][..., :3] * 255
    before, overlay = datablocks(), preview.refreshed()
    assert datablocks() == before
    projection = scene.camera.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), x=SIZE, y=SIZE)
    background = theirs[0, 0]
    camera = Camera(np.linalg.inv(scene.camera.matrix_world), np.array(projection), background=tuple(background / 255))
    style = Style(model_sphere=False)
    ours = picture.offscreen_pixels(SIZE, lambda: drawing.draw(overlay.placed(), style, camera, overlay.light))
    ours = np.where((ours == preview.BACKGROUND).all(axis=2, keepdims=True), background, ours)
    (folder / "pair.png").write_bytes(encode_pixels(np.hstack([ours, theirs]) / 255))
    blocks = [p.reshape(SIZE // BLOCK, BLOCK, -1, BLOCK, 3).mean(axis=(1, 3)) for p in (ours, theirs)]
    shown = np.maximum(*(np.abs(p - background).max(axis=2) for p in blocks)) > 2
    assert shown.mean() > 0.04
    errors = np.abs(blocks[0] - blocks[1])[shown]
    return errors.mean(), np.percentile(errors, 99)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [maps, alpha, soft_alpha, mirrored, scaled_lamps, mapping, culling, lamps, procedural, scripts]
)
def test_it_draws_a_scene_as_ogre_does(judge, tmp_path, make):
    make(tmp_path)
    mean, worst = difference_from_ogre(judge, tmp_path)
    assert mean < 2
    assert worst < 15


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ogre-sinbad/Sinbad", "ogre/ogrehead"])
def test_it_draws_real_models_as_ogre_does(judge, corpus, tmp_path, name):
    import_mesh(corpus / f"{name}.mesh")
    mean, worst = difference_from_ogre(judge, tmp_path)
    assert mean < 2
    assert worst < 15
