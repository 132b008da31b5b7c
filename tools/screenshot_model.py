"""An amphora with scales and twisted handles, both in normal maps, for the screenshot."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from io_ovmesh.model.vertices import Array

MAP_SIZE = 256
CLIPS = ("Break", "Drop", "Fall", "Fill", "Idle", "Pour", "Roll", "Spin", "Tip", "Wobble", "Wobble Hard", "Zigzag")
# Radius and height.
FOOT = [(0, 0), (0.42, 0), (0.48, 0), (0.48, 0.1), (0.3, 0.14), (0.22, 0.26), (0.34, 0.32), (0.3, 0.38)]
BODY = [(0.27, 0.34), (0.6, 0.65), (0.9, 1.25), (0.92, 1.7), (0.6, 2.0), (0.3, 2.1)]
NECK = [(0.44, 2.04), (0.44, 2.13), (0.28, 2.16), (0.25, 2.45), (0.4, 2.64), (0.52, 2.66), (0.5, 2.77), (0.34, 2.74),
        (0.18, 2.45), (0, 2.3)]  # fmt: skip
HANDLE = [(0.24, 2.42), (0.55, 2.55), (0.95, 2.62), (1.15, 2.25), (0.98, 1.92), (0.72, 1.78)]


def _rounded(points: Any, times: int) -> Array:
    """Cuts the corners of a line."""
    line = np.array(points, np.float64)
    for _ in range(times):
        cuts = np.stack([0.75 * line[:-1] + 0.25 * line[1:], 0.25 * line[:-1] + 0.75 * line[1:]], axis=1)
        line = np.concatenate([line[:1], cuts.reshape(-1, 2)[1:-1], line[-1:]])
    return line


def _turned(profile: Any) -> Array:
    radii, heights = _rounded(profile, 2).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, 49)
    return np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=2)


def _handle() -> Array:
    path = np.insert(_rounded(HANDLE, 2), 1, 0, axis=1)
    across = np.cross((0, 1, 0), np.gradient(path, axis=0))
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, 13)[:, None]
    return path[:, None] + 0.075 * (across[:, None] * np.cos(angles) + np.array([0, 1, 0]) * np.sin(angles))


def _scales(u: Array, v: Array) -> Array:
    heights = np.zeros_like(u)
    for row in range(-1, 4):
        distance = np.hypot((u + row / 2) % 1 - 0.5, v - row / 2) / 0.54
        heights = np.where(distance < 1, 0.16 * (row / 2 - v) + 0.1 * np.sqrt(np.abs(1 - distance**4)), heights)
    return heights


def _material(name: str, colour: tuple[float, ...], height: Callable[[Array, Array], Array] | None = None) -> Any:
    material: Any = bpy.data.materials.new(name)
    if not material.node_tree:
        material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    surface = nodes["Principled BSDF"]
    material.diffuse_color = surface.inputs["Base Color"].default_value = (*colour, 1)
    if height:
        heights = height(*np.meshgrid(*[np.arange(MAP_SIZE) / MAP_SIZE] * 2))
        slopes = [(np.roll(heights, 1, axis) - np.roll(heights, -1, axis)) * MAP_SIZE / 2 for axis in (1, 0)]
        normals = np.dstack([*slopes, np.ones_like(heights)])
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        image: Any = bpy.data.images.new(f"{name} normals", MAP_SIZE, MAP_SIZE, is_data=True)
        image.pixels.foreach_set(np.dstack([normals / 2 + 0.5, np.ones_like(heights)]).astype(np.float32).ravel())
        texture, normal_map = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeNormalMap")
        texture.image = image
        links.new(texture.outputs["Color"], normal_map.inputs["Color"])
        links.new(normal_map.outputs["Normal"], surface.inputs["Normal"])
    return material


def amphora() -> Any:
    # The points of each sheet, its material, and how often the map repeats across and along it.
    sheets = [(_turned(BODY), 0, (16, 8)), (_turned(FOOT), 1, (1, 1)), (_turned(NECK), 1, (1, 1))]
    sheets += [(_handle() * (side, side, 1), 2, (3, 9)) for side in (1, -1)]
    points: list[Any] = []
    faces, uvs, slots = [], [], []
    for grid, slot, (across, along) in sheets:
        rows, columns = grid.shape[0], grid.shape[1] - 1
        lengths = np.cumsum([0, *np.linalg.norm(np.diff(grid[:, 0], axis=0), axis=1)])
        for row, column in np.ndindex(rows - 1, columns):
            corners = ((row, column), (row, column + 1), (row + 1, column + 1), (row + 1, column))
            faces.append([len(points) + r * columns + c % columns for r, c in corners])
            uvs += [(across * c / columns, along * lengths[r] / lengths[-1]) for r, c in corners]
            slots.append(slot)
        points += grid[:, :-1].reshape(-1, 3).tolist()
    mesh: Any = bpy.data.meshes.new("Amphora")
    mesh.from_pydata(points, [], faces, shade_flat=False)
    mesh.uv_layers.new().uv.foreach_set("vector", np.ravel(uvs))
    mesh.polygons.foreach_set("material_index", slots)
    mesh.materials.append(_material("Glaze", (0.02, 0.36, 0.42), _scales))
    mesh.materials.append(_material("Brass", (0.8, 0.5, 0.14)))
    mesh.materials.append(_material("Rope", (0.62, 0.24, 0.09), lambda u, v: 0.17 * np.abs(np.sin(np.pi * (u + v)))))
    obj = bpy.data.objects.new("Amphora", mesh)
    context: Any = bpy.context
    context.scene.collection.objects.link(obj)
    obj.select_set(True)
    context.view_layer.objects.active = obj
    return obj


def add_rig(obj: Any) -> None:
    """Puts the object on one bone, with some clips that tilt it."""
    context: Any = bpy.context
    bpy.ops.object.armature_add()
    obj.parent = rig = context.view_layer.objects.active
    obj.vertex_groups.new(name="Bone").add(range(len(obj.data.vertices)), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    bone = rig.pose.bones[0]
    for number, name in enumerate(CLIPS):
        rig.animation_data_clear()
        for frame, tilt in enumerate((0, 0.12, 0)):
            bone.rotation_quaternion.z = tilt
            bone.keyframe_insert("rotation_quaternion", frame=frame * (6 + 7 * number % 23))
        action = rig.animation_data.action
        action.name, action.use_fake_user, action.ovmesh.export = name, True, number % 5 != 3
