"""Exports to, and looks into, an Overload project."""

import bpy
import numpy as np

import io_ovmesh
from io_ovmesh.formats.overload.project import assets_folder


def export(path, **options):
    assert bpy.ops.export_scene.overload(filepath=str(path), **options) == {"FINISHED"}
    return io_ovmesh.read(path)


def load(path, **options):
    assert bpy.ops.import_scene.overload(filepath=str(path), **options) == {"FINISHED"}
    return bpy.data.objects


def level_in(folder, name="level.ovscene"):
    """A path in a new, empty project."""
    (folder / "Game" / "Assets").mkdir(parents=True)
    (folder / "Game" / "Game.ovproject").touch()
    return folder / "Game" / "Assets" / name


def asset(scene, reference):
    return assets_folder(scene.path) / reference


def by_name(scene):
    return {node.name: node for node in scene.nodes}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def material(name, **inputs):
    made = bpy.data.materials.new(name)
    if made.node_tree is None:
        made.use_nodes = True
    for socket, value in inputs.items():
        made.node_tree.nodes["Principled BSDF"].inputs[socket.replace("_", " ")].default_value = value
    return made


def mirrored_head():
    """Suzanne, smooth, with one half's UVs mirrored onto the other's, and slots out of order."""
    bpy.ops.mesh.primitive_monkey_add()
    obj = bpy.context.view_layer.objects.active
    mesh = obj.data
    for name in ("A", "Unused", "B", "Z"):
        mesh.materials.append(material(name))
    for face in mesh.polygons:
        face.use_smooth, face.material_index = True, (3, 0, 2)[face.index % 3]
    points = np.array([mesh.vertices[loop.vertex_index].co for loop in mesh.loops])
    uvs = np.column_stack([np.abs(points[:, 0]) * (0.6 + 0.2 * points[:, 1]), 0.4 * points[:, 2] + 0.1 * points[:, 1]])
    mesh.uv_layers[0].uv.foreach_set("vector", uvs.astype(np.float32).ravel())
    return obj
