"""Cameras, in both directions."""

import math
from typing import Any

import bpy

from ...model.report import Report
from ...model.scene import Camera, Engine
from . import access
from .names import blender_name
from .node_axes import NodeAxes
from .scene_metadata import CameraMetadata
from .user_data import export_user_data, import_user_data


def export_camera(obj: bpy.types.Object, axes: NodeAxes, report: Report) -> Camera:
    data: Any = obj.data
    metadata, unit, render = CameraMetadata.of(data.original), axes.space.unit_size, access.scene().render
    aspect = metadata.aspect or render.resolution_x * render.pixel_aspect_x / (
        render.resolution_y * render.pixel_aspect_y
    )
    across = data.sensor_fit == "HORIZONTAL" or (data.sensor_fit == "AUTO" and aspect > 1)
    share = 1 / aspect if across else 1
    sensor = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    kind = "Lens shift and panoramic views were left out"
    report.warn(kind, obj.name, bool(data.shift_x or data.shift_y) or data.type not in ("PERSP", "ORTHO"))
    camera = Camera(
        fov=2 * math.atan(sensor * share / (2 * data.lens)),
        aspect=aspect,
        orthographic=data.type == "ORTHO",
        height=data.ortho_scale * share / unit,
        near=data.clip_start / unit,
        far=data.clip_end / unit,
        background=tuple(metadata.background) if metadata.background else None,
    )
    if axes.engine is Engine.OGRE:
        camera.user_data = export_user_data(data.original, report)
        metadata.give_extras(camera)
    return camera


def import_camera(camera: Camera, name: str, axes: NodeAxes, report: Report) -> bpy.types.Camera:
    data, unit = bpy.data.cameras.new(blender_name(name)), axes.space.unit_size
    data.type = "ORTHO" if camera.orthographic else "PERSP"
    data.sensor_fit = "VERTICAL"
    data.angle_y, data.ortho_scale = camera.fov, camera.height * unit
    # To Ogre a far distance of 0 means no limit.
    data.clip_start, data.clip_end = camera.near * unit, (camera.far or Camera.far) * unit
    aspect = camera.aspect if axes.engine is Engine.OGRE else 0
    CameraMetadata(aspect, list(camera.background) if camera.background else None).take_extras(camera).store(data)
    import_user_data(data, camera.user_data, report)
    return data
