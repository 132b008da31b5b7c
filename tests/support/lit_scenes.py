"""Makes lights and worlds, for scenes whose pictures are compared."""

import bpy
import numpy as np

from harness.pictures import LIMIT, VIEW, compare, frame_meshes
from io_ovmesh.blender.common.lights import import_world
from io_ovmesh.textures.panorama import panorama_directions
from support.material_nodes import add_node, new_material
from support.objects import add
from support.scenes import add as add_object

SIZE = 64


def ball(material=None, **inputs):
    obj = add("uv_sphere")
    obj.data.shade_smooth()
    obj.data.materials.append(material or new_material("Paint", **inputs))
    return obj


def lamp(kind, energy, **settings):
    data = bpy.data.lights.new(kind, kind)
    for name, value in {"energy": energy, **settings}.items():
        setattr(data, name, value)
    return add_object(kind, data, location=(1, -4, 2), rotation_euler=(1.1, 0, 0.25))


def plain_world(level):
    bpy.context.scene.world = import_world("World", (level,) * 3)
    return bpy.context.scene.world


def feed_world(world, socket, name="Color"):
    world.node_tree.links.new(socket, world.node_tree.nodes["Background"].inputs[name])


def image_world(strength=1.0):
    """A sky whose red, green and blue grow along X, Y and Z, so that no turn or mirror of it looks the same."""
    world, image = plain_world(0), bpy.data.images.new("Sky", 64, 32, float_buffer=True)
    colours = (0.5 + 0.45 * panorama_directions(64)[::-1]) ** 2 * strength
    image.pixels.foreach_set(np.dstack([colours, np.ones((32, 64))]).astype(np.float32).ravel())
    image.pack()
    feed_world(world, add_node(world, "TexEnvironment", image=image).outputs[0])
    return world


def assert_alike(judge, folder, limit=LIMIT, view=VIEW, **options):
    """Asserts that Ogre draws the export as Cycles draws the scene, and that this is not black."""
    frame_meshes(view)
    comparison = compare(judge, folder, SIZE, **options)
    comparison.write_pair(folder / "pair.png")
    assert "Error" not in comparison.log
    assert comparison.blender[..., :3].max() > 0.25
    assert comparison.difference <= limit, folder
    return comparison
