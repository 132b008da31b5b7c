"""Cameras, in both directions."""

import math
from typing import Any

import bpy

from ...model.report import Report
from ...model.scene import Camera, Engine
from .. import access
from ..names import fitted
from .frames import Frames
from .notes import CameraNote
from .user_data import add_user_data, user_data_of


def camera_of(obj: bpy.types.Object, frames: Frames, report: Report) -> Camera:
    data: Any = obj.data
    note, unit, render = CameraNote.of(data.original), frames.space.unit_size, access.scene().render
    aspect = note.aspect or render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)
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
        background=tuple(note.background) if note.background else None,
    )
    if frames.engine is Engine.OGRE:
        camera.user_data = user_data_of(data.original, report)
        note.give_extras(camera)
    return camera


def new_camera(camera: Camera, name: str, frames: Frames, report: Report) -> bpy.types.Camera:
    data, unit = bpy.data.cameras.new(fitted(name)), frames.space.unit_size
    data.type = "ORTHO" if camera.orthographic else "PERSP"
    data.sensor_fit = "VERTICAL"
    data.angle_y, data.ortho_scale = camera.fov, camera.height * unit
    # To Ogre a far distance of 0 means no limit.
    data.clip_start, data.clip_end = camera.near * unit, (camera.far or Camera.far) * unit
    aspect = camera.aspect if frames.engine is Engine.OGRE else 0
    CameraNote(aspect, list(camera.background) if camera.background else None).take_extras(camera).keep_on(data)
    add_user_data(data, camera.user_data, report)
    return data
