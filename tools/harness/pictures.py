"""Compares Cycles' picture of the open scene with Ogre's picture of its export. It runs inside Blender."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from io_ovmesh.blender.common import arrays
from io_ovmesh.blender.common.images import decode_texture
from io_ovmesh.blender.common.lights import import_world
from io_ovmesh.blender.exporter.files import export_file
from io_ovmesh.geometry.axes import transform
from io_ovmesh.model.choices import Scope
from io_ovmesh.model.material import Texture
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.report import Report
from io_ovmesh.textures.pixels import encode_pixels

from .judge import Judge

LIMIT = 10
"""The mean difference, out of 255, up to which two pictures match."""
BLOCK = 4
"""Pixels are compared in squares of this side, so that filtering and noise do not count."""
VIEW = Vector((0.5, -1.15, 0.4)).normalized()


@dataclass
class Comparison:
    """The pictures are RGBA, of 0 to 1."""

    blender: Any
    ogre: Any
    notes: list[str]
    """The warnings of the export."""
    log: str
    """Ogre's warnings and errors."""
    information: Sequence[str] = ()
    """The export's other notes."""

    @property
    def difference(self) -> float:
        """The mean, out of 255, wherever Blender's picture is opaque; NaN if it is so nowhere."""
        side = len(self.blender) // BLOCK
        ours, theirs = (p.reshape(side, BLOCK, side, BLOCK, 4).mean(axis=(1, 3)) for p in (self.blender, self.ogre))
        inside = ours[..., 3] > 0.9995
        return float(np.abs(ours - theirs)[inside, :3].mean() * 255) if inside.any() else float("nan")

    def write_pair(self, path: Path) -> None:
        """Writes Blender's picture with Ogre's on its right."""
        alpha = self.blender[..., 3:]
        left = self.blender[..., :3] * alpha + self.ogre[0, 0, :3] * (1 - alpha)
        path.write_bytes(encode_pixels(np.hstack([left, self.ogre[..., :3]])))


def put_at_rest(keeps_frame: bool = False) -> None:
    """Has Cycles show what the viewport does, and what Ogre draws on loading: rigs at rest, and nodes' clips at 0."""
    data: Any = bpy.data
    if not keeps_frame:
        _scene().frame_set(_scene().frame_start)
    for obj in _scene().objects:
        obj.hide_render = not obj.visible_get()
        for modifier in obj.modifiers:
            modifier.show_render = modifier.show_viewport
            if hasattr(modifier, "render_levels"):
                modifier.render_levels = modifier.levels
    for armature in data.armatures:
        armature.pose_position = "REST"
    for keys in data.shape_keys:
        keys.animation_data_clear()
        for block in keys.key_blocks:
            block.value = 0


def frame_meshes(view: Vector = VIEW) -> bool:
    """Replaces the scene's cameras by one that shows all faces, from a direction. False if there are none."""
    scene, parts = _scene(), [np.empty((0, 3))]
    bpy.data.batch_remove([obj for obj in scene.objects if obj.type == "CAMERA"])
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj: Any = instance.object
        if obj.type == "MESH" and instance.show_self:
            used = arrays.positions_of(obj.data)[np.unique(arrays.corner_vertices_of(obj.data))]
            parts.append(transform(np.array(instance.matrix_world), used))
    if not len(points := np.concatenate(parts)):
        return False
    size, lens = float(np.linalg.norm(np.ptp(points, axis=0))), bpy.data.cameras.new("Camera")
    lens.clip_start, lens.clip_end = size / 100, size * 10
    scene.camera = _add_aimed(lens, view)
    scene.camera.location = Vector((points.min(axis=0) + points.max(axis=0)) / 2) + view.normalized() * size * 1.25
    return True


def light_evenly() -> None:
    """Replaces the scene's lights and world by a sun and a grey world."""
    scene = _scene()
    bpy.data.batch_remove([obj for obj in scene.objects if obj.type == "LIGHT"])
    sun: Any = bpy.data.lights.new("Sun", "SUN")
    sun.energy = 2.5
    _add_aimed(sun, VIEW + Vector((-0.6, 0, 0.5)))
    scene.world = import_world("World", (0.2, 0.2, 0.2))


def compare(judge: Judge, folder: Path, size: int = 256, shows_sky: bool = False, **options: Any) -> Comparison:
    """Exports the scene into a folder, with the options of an export, and draws it in both."""
    render, report = _scene().render, Report()
    render.resolution_x = render.resolution_y = size
    render.resolution_percentage, render.pixel_aspect_x, render.pixel_aspect_y = 100, 1, 1
    export_file(folder / "a.scene", ExportOptions(scope=Scope.VISIBLE, **options), report)
    ogre, log = draw_in_ogre(judge, folder / "a.scene", size)
    return Comparison(
        draw_in_cycles(folder / "blender.png", size, shows_sky), ogre, report.lines(), log, report.information()
    )


def draw_in_ogre(judge: Judge, path: Path, size: int, clip: str = "", time: float = 0) -> tuple[Any, str]:
    log = judge.picture(path, png := path.with_name("ogre.png"), size, clip, time)
    return decode_texture(Texture(png.name, png)), log


def draw_in_cycles(png: Path, size: int, shows_sky: bool) -> Any:
    """Renders without shadows or bounces, which Ogre's default renderer lacks too."""
    scene = _scene()
    for obj in (obj for obj in scene.objects if obj.type != "LIGHT"):
        obj.visible_shadow = obj.visible_diffuse = obj.visible_glossy = False
    render, view, image = scene.render, scene.view_settings, scene.render.image_settings
    render.resolution_x = render.resolution_y = size
    render.engine, render.film_transparent, render.filepath = "CYCLES", not shows_sky, str(png)
    render.use_compositing = render.use_sequencer = render.use_border = scene.cycles.use_denoising = False
    scene.cycles.samples = 8 if size <= 256 else 64
    view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1
    if hasattr(image, "media_type"):
        image.media_type = "IMAGE"
    image.file_format, image.color_mode, image.color_depth = "PNG", "RGBA", "8"
    bpy.ops.render.render(write_still=True)
    return decode_texture(Texture(png.name, png))


def _scene() -> Any:
    return bpy.context.scene


def _add_aimed(data: Any, towards: Vector) -> bpy.types.Object:
    obj = bpy.data.objects.new(data.name, data)
    obj.rotation_euler = towards.to_track_quat("Z", "Y").to_euler()
    _scene().collection.objects.link(obj)
    return obj
