"""Builds materials in Blender as a user would, and exports them."""

import bpy
import numpy as np

from io_ovmesh.blender.common.images import decode_texture
from io_ovmesh.blender.exporter.files import export_file
from io_ovmesh.model.material import Texture
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.report import Report


def shader_of(material):
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def new_material(name, **inputs):
    material = bpy.data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    for key, value in inputs.items():
        feed(material, key.replace("_", " "), value)
    return material


def feed(material, name, value):
    """Sets an input of the Principled BSDF to a number, a colour, an image or a node's output."""
    if isinstance(value, bpy.types.Image):
        value = add_node(material, "TexImage", image=value).outputs["Color"]
        if name == "Normal":
            value = add_node(material, "NormalMap", {"Color": value}).outputs[0]
    if isinstance(value, bpy.types.NodeSocket):
        material.node_tree.links.new(value, shader_of(material).inputs[name])
    else:
        shader_of(material).inputs[name].default_value = value


def add_node(material, kind, inputs=None, **settings):
    node = material.node_tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(node, name, value)
    for name, value in (inputs or {}).items():
        if isinstance(value, bpy.types.NodeSocket):
            material.node_tree.links.new(value, node.inputs[name])
        else:
            node.inputs[name].default_value = value
    return node


def load(path):
    return bpy.data.images.load(str(path))


def squares(*materials, mirrored=()):
    """A row of squares that face Ogre's +Z. Those numbered in `mirrored` have U reversed."""
    corners = ((0, 0), (1, 0), (1, 1), (0, 1))
    count = len(materials)
    mesh = bpy.data.meshes.new("squares")
    points = [(number + x, 0, y) for number in range(count) for x, y in corners]
    mesh.from_pydata(points, [], np.arange(4 * count).reshape(-1, 4).tolist())
    uvs = [(1 - x if number in mirrored else x, y) for number in range(count) for x, y in corners]
    mesh.uv_layers.new().uv.foreach_set("vector", np.ravel(uvs).astype(np.float32))
    for number, material in enumerate(materials):
        mesh.materials.append(material)
        mesh.polygons[number].material_index = number
    obj = bpy.data.objects.new("squares", mesh)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def export(obj, path, **options):
    report = Report()
    export_file(path, ExportOptions(**options), report, [obj])
    return "\n".join(report.lines(None))


def import_mesh(path, **options):
    bpy.ops.import_scene.ogre(filepath=str(path), **options)
    return next(obj for obj in bpy.context.selected_objects if obj.type == "MESH" and obj.visible_get())


def levels_of(path):
    return np.rint(decode_texture(Texture(path.name, path)) * 255).astype(int)
