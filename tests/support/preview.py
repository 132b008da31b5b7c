"""Small scenes for the preview's tests, and a camera that looks down on them."""

import bpy
import numpy as np
import pytest

from io_ovmesh.blender.preview import drawing, picture
from io_ovmesh.blender.preview.options import Style
from io_ovmesh.blender.ui import preview_settings

SIZE = 96
BAKE_SIZE = 128
HALF_WIDTH = 3
BACKGROUND = np.round(np.array(picture.BACKGROUND) * 255)
SQUARE = ((0, 0), (1, 0), (1, 1), (0, 1))


@pytest.fixture
def small_bakes():
    """As if the export dialog had been set to them."""
    last = bpy.context.window_manager.operator_properties_last("export_scene.ogre")
    last.bake_size = BAKE_SIZE
    yield
    last.property_unset("bake_size")


def linked(data, name="Thing"):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj
    return obj


def two_islands():
    """Two squares of side 2 that face +Z, each with a material. The left one's UVs are plain; the right, mirrored."""
    mesh = bpy.data.meshes.new("Islands")
    points = [(left + 2 * x, 2 * y - 1, 0) for left in (-2, 0) for x, y in SQUARE]
    mesh.from_pydata(points, [], [(0, 1, 2, 3), (4, 5, 6, 7)])
    mesh.uv_layers.new().uv.foreach_set("vector", np.ravel([SQUARE, [(1 - u, v) for u, v in SQUARE]]).tolist())
    for name in ("Left", "Right"):
        mesh.materials.append(bpy.data.materials.new(name))
    mesh.polygons[1].material_index = 1
    return linked(mesh, "Islands")


def rigged_islands():
    obj, rig = two_islands(), linked(bpy.data.armatures.new("Rig"), "Rig")
    obj.select_set(False)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="POSE")
    obj.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = obj.parent = rig
    return obj, rig


def give_normal_map(material, direction, is_data=True):
    image = bpy.data.images.new("Normals", 4, 4, is_data=is_data)
    image.pixels = [*(np.array(direction) / 2 + 0.5), 1] * 16
    if not material.node_tree:
        material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture, normal_map = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeNormalMap")
    texture.image = image
    links.new(texture.outputs["Color"], normal_map.inputs["Color"])
    links.new(normal_map.outputs["Normal"], nodes["Principled BSDF"].inputs["Normal"])
    return normal_map


def settings():
    return bpy.context.window_manager.ovmesh_preview


def refreshed():
    """The running overlay, after what its timer would do."""
    settings().enabled = True
    preview_settings.running_overlay().timer()
    return preview_settings.running_overlay()


def content():
    return refreshed().described().shown.content


def volumes():
    return refreshed().tracker.volumes.of(refreshed().described().key)


def from_above(perspective=False, distance=10.0, near=0.01, far=1000.0):
    """Sees the plane z = 0 from -HALF_WIDTH to HALF_WIDTH."""
    view = np.eye(4)
    view[2, 3] = -distance
    if perspective:
        zoom = distance / HALF_WIDTH
        projection = np.diag([zoom, zoom, (near + far) / (near - far), 0])
        projection[2, 3], projection[3, 2] = 2 * near * far / (near - far), -1
    else:
        projection = np.diag([1 / HALF_WIDTH, 1 / HALF_WIDTH, -1 / far, 1])
    return drawing.Camera(view, projection, line_width=2)


def drawn(camera=None, **style):
    models, style = refreshed().placed(), Style(**{"model_sphere": False, "view": "LIT", **style})
    camera, light = camera or from_above(), preview_settings.running_overlay().light
    return picture.offscreen_pixels(SIZE, lambda: drawing.draw(models, style, camera, light)).astype(int)


def at(pixels, x, y):
    scale = len(pixels) / (2 * HALF_WIDTH)
    return pixels[int((HALF_WIDTH - y) * scale), int((HALF_WIDTH + x) * scale)].tolist()


def covered(pixels):
    return np.abs(pixels - BACKGROUND).max(axis=2) > 12


def places(mask):
    """The x and y, in the plane z = 0, of the pixels of a mask."""
    rows, columns = np.nonzero(mask)
    return (np.column_stack([columns + 0.5, SIZE - rows - 0.5]) / SIZE * 2 - 1) * HALF_WIDTH
