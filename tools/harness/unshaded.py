"""Compares the unshaded colours of an imported mesh, in Cycles and in the Engine view, with the real Ogre's."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np

from io_ovmesh.blender.common.images import decode_texture
from io_ovmesh.blender.preview import drawing, picture
from io_ovmesh.blender.preview.camera import Camera
from io_ovmesh.blender.preview.lighting import SceneLight
from io_ovmesh.blender.preview.options import Style
from io_ovmesh.blender.ui.preview_settings import start_overlay
from io_ovmesh.model.material import WHITE, Texture
from io_ovmesh.model.vertices import Array
from io_ovmesh.textures.pixels import to_srgb_pixels

from . import TOOLS
from .judge import Judge

BACKGROUND = np.array([0.2, 0.22, 0.26])
CELLS = 64
"""Both pictures are averaged to this width, so that a pixel more or less at an edge counts little."""
TOLERANCE = 10
"""The mean difference, in levels of 255, up to which two pictures match."""


@dataclass(frozen=True)
class OgrePictures:
    ambient: Array
    """In white ambient light."""
    diffuse: Array
    """The same with each pass's diffuse colour for its ambient one, which Blender has no place for."""
    centre: list[float]
    size: float
    log: str


def draw_in_ogre(judge: Judge, folders: Mapping[Path, Path], scratch: Path) -> None:
    """Draws each mesh into its folder, for `read_pictures`."""
    listing = scratch / "jobs.json"
    listing.write_text(json.dumps(list(folders.items()), default=os.fspath))
    command = ["xvfb-run", "-a", "python3", "-B", "-m", "ogre_judge.flat", str(listing)]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    command = judge.tree.command(*command) if judge.tree else command
    subprocess.run(command, env=inherited | {"PYTHONPATH": str(TOOLS)}, check=True)


def read_pictures(folder: Path) -> OgrePictures | None:
    """None for a mesh that Ogre did not draw."""
    if not (folder / "view.json").exists():
        return None
    view = json.loads((folder / "view.json").read_text())
    ambient, diffuse = (
        _average(decode_texture(Texture(name, folder / name))[: view["pixels"], : view["pixels"], :3])
        for name in ("ambient.png", "diffuse.png")
    )
    return OgrePictures(ambient, diffuse, view["centre"], view["size"], (folder / "log.txt").read_text("latin-1"))


def draw_in_blender(view: OgrePictures, scratch: Path) -> Array:
    """Renders Base Color plus Emission of the scene, whose materials and meshes are changed for it."""
    scene: Any = bpy.context.scene
    for material in bpy.data.materials:
        _remove_shading(material)
    for mesh in bpy.data.meshes:
        _cull_back_faces(mesh)
    data = bpy.data.cameras.new("camera")
    data.type, data.ortho_scale, data.clip_start, data.clip_end = "ORTHO", view.size, view.size / 100, view.size * 2
    scene.camera = bpy.data.objects.new("camera", data)
    scene.collection.objects.link(scene.camera)
    x, y, z = view.centre
    scene.camera.location, scene.camera.rotation_euler = (x, -z - view.size, y), (np.pi / 2, 0, 0)
    for armature in bpy.data.armatures:
        armature.pose_position = "REST"
    render, cycles = scene.render, scene.cycles
    render.engine, render.film_transparent, render.filepath = "CYCLES", True, str(scratch / "blender.exr")
    render.resolution_x = render.resolution_y = 4 * CELLS
    render.image_settings.file_format, render.image_settings.color_mode = "OPEN_EXR", "RGBA"
    cycles.samples, cycles.use_denoising, cycles.filter_width, cycles.transparent_max_bounces = 1, False, 0.01, 64
    cycles.min_transparent_bounces = 64
    bpy.ops.render.render(write_still=True)
    pixels = decode_texture(Texture("blender.exr", scratch / "blender.exr"))
    # Ogre lays a surface over the background in sRGB, and Blender would in linear light.
    alpha = pixels[..., 3:]
    cover = np.where(alpha > 0.004, alpha, 1)
    colours = to_srgb_pixels(np.clip(pixels[..., :3] / cover, 0, 1))
    return _average(np.clip(colours * cover + (1 - alpha) * BACKGROUND, 0, 1))


def draw_in_engine_view(view: OgrePictures, _scratch: Path) -> Array:
    """Draws the selection as the preview does, in white ambient light alone. It needs a `gpu` context."""
    (overlay := start_overlay()).timer()
    x, y, z = view.centre
    to_view = np.array([[1, 0, 0, -x], [0, 0, 1, -y], [0, -1, 0, -z - view.size], [0, 0, 0, 1]])
    camera = Camera(to_view, np.diag([2, 2, -0.5, view.size]) / view.size, background=tuple(BACKGROUND))
    style, light = Style(model_sphere=False), SceneLight(WHITE)
    pixels = picture.offscreen_pixels(4 * CELLS, lambda: drawing.draw(overlay.placed(), style, camera, light)) / 255
    bpy.context.window_manager.ovmesh_preview.enabled = False  # type: ignore[union-attr]
    is_empty = (np.abs(pixels - np.array(Camera.background)) < 0.5 / 255).all(axis=2, keepdims=True)
    return _average(np.where(is_empty, BACKGROUND, pixels))


def difference(first: Array, second: Array) -> float:
    """The mean, over the cells that either picture draws on, of the largest channel's difference in levels."""
    drawn = np.maximum(np.abs(first - BACKGROUND), np.abs(second - BACKGROUND)).max(axis=2) > 1 / 255
    return float(np.abs(first - second).max(axis=2)[drawn].mean() * 255) if drawn.any() else 0.0


def _average(pixels: Array) -> Array:
    return pixels.reshape(CELLS, len(pixels) // CELLS, CELLS, -1, 3).mean(axis=(1, 3))


def _remove_shading(material: Any) -> None:
    tree = material.node_tree
    material.cycles.emission_sampling = "NONE"

    def add(kind: str, *values: Any, **settings: Any) -> Any:
        node = tree.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, value in zip(node.inputs, values, strict=False):
            if value.is_output or value.links:
                tree.links.new(value if value.is_output else value.links[0].from_socket, socket)
            else:
                socket.default_value = value.default_value
        return node.outputs[0]

    for shader in [node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]:
        inputs = shader.inputs
        glow = add("Emission", inputs["Emission Color"], inputs["Emission Strength"])
        flat = add("AddShader", add("Emission", inputs["Base Color"]), glow)
        tree.links.new(
            add("MixShader", inputs["Alpha"], add("BsdfTransparent"), flat), shader.outputs[0].links[0].to_socket
        )


def _cull_back_faces(mesh: Any) -> None:
    """Cycles itself culls nothing."""
    culls = [bool(material and material.use_backface_culling) for material in mesh.materials] or [False]
    faces = bmesh.new()
    faces.from_mesh(mesh)
    hidden = [face for face in faces.faces if face.normal.y > 0 and culls[face.material_index]]
    bmesh.ops.delete(faces, geom=hidden, context="FACES_ONLY")
    faces.to_mesh(mesh)
    faces.free()
