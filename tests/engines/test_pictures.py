"""Ogre-Next draws baked materials, under the light that export gives a scene, as Cycles draws their nodes."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

from harness.pictures import Comparison, draw_in_cycles, frame_meshes
from io_ovmesh.textures.pixels import encode_pixels
from support.baking import coordinates, image_of, output_of, position_material
from support.lit_scenes import ball, lamp, plain_world
from support.material_nodes import feed, levels_of, new_material
from support.objects import exported

TOWARDS_CAMERA = Vector((0.5, -1.15, 0.35))
"""Of the judge, whose sun shines from there too."""


def bumpy():
    material = new_material("Bumpy", Base_Color=(0.6, 0.3, 0.1, 1))
    height = output_of(material, "TexNoise", {"Scale": 3, "Detail": 0})
    feed(material, "Normal", output_of(material, "Bump", {"Height": height, "Distance": 0.2}))
    return material


def chequered_metal():
    material = new_material("Metal", Base_Color=(0.8, 0.5, 0.2, 1))
    feed(material, "Metallic", output_of(material, "TexChecker", {"Scale": 2, "Color1": (1,) * 4, "Color2": (0,) * 4}))
    return material


def grey():
    return new_material("Grey", Base_Color=(0.4, 0.4, 0.4, 1))


def matte():
    return new_material("Matte", Base_Color=(0.02, 0.02, 0.02, 1), Specular_IOR_Level=0, Roughness=0.4)


def grey_file():
    image, content = bpy.data.images.new("grey.png", 1, 1), encode_pixels(np.full((4, 4), 0.6))
    image.pack(data=content, data_len=len(content))
    image.source = "FILE"
    return new_material("Grey file", Base_Color=image)


def red_as_metalness():
    image = image_of(np.tile([0.4, 0.0, 0.0], (4, 4, 1)))
    image.colorspace_settings.name = "Non-Color"
    return new_material("Red", Base_Color=(0.4, 0.4, 0.4, 1), Metallic=image)


def clipped():
    material = new_material("Clipped")
    uvs = output_of(material, "Mapping", {"Vector": coordinates(material, "UV"), "Scale": (1, 2, 1)})
    image = image_of(np.full((64, 64, 3), 0.6))
    feed(material, "Base Color", output_of(material, "TexImage", {"Vector": uvs}, image=image, extension="CLIP"))
    return material


@pytest.mark.parametrize("engine", ["ogre-next"], indirect=True)
@pytest.mark.parametrize(
    "make", [grey, position_material, bumpy, chequered_metal, matte, grey_file, red_as_metalness, clipped]
)
def test_ogre_next_draws_what_cycles_does(engine, empty_scene, tmp_path, make):
    ball(make()), plain_world(0.2 / math.pi)
    lamp("SUN", math.pi / 1.2).rotation_euler = TOWARDS_CAMERA.to_track_quat("Z", "Y").to_euler()
    scene = exported(tmp_path / "a.scene", version="2.1", bake_size=256)
    (sun,) = (light for node in scene.nodes for light in node.lights)
    # These are the judge's own values: a `powerScale` of pi, and its ambient colour.
    assert (sun.intensity / math.pi, *scene.ambient) == pytest.approx((math.pi, 0.2, 0.2, 0.2), 1e-4)
    assert engine.render(next(tmp_path.glob("*.mesh")), tmp_path / "ogre.png") == []
    frame_meshes(TOWARDS_CAMERA)
    camera = bpy.context.scene.camera
    camera.location, camera.data.angle = TOWARDS_CAMERA * 1.1 * math.sqrt(12), math.pi / 4
    ogre = levels_of(tmp_path / "ogre.png") / np.float32(255)
    comparison = Comparison(draw_in_cycles(tmp_path / "blender.png", len(ogre), False), ogre, [], "")
    comparison.write_pair(tmp_path / "pair.png")
    assert comparison.difference <= (8 if make in (chequered_metal, clipped) else 3), tmp_path
