"""Draws offscreen, with a camera that frames the model."""

from collections.abc import Callable, Sequence

import numpy as np
from mathutils import Euler

from ...geometry.axes import transform
from ...model.errors import OvmeshError
from ...model.vertices import Array
from . import outlines
from .batches import state, types
from .camera import BACKGROUND, Camera
from .colliders import PlacedOutline
from .content import PlacedMesh
from .drawing import draw
from .options import Shot, Style

HALF_ANGLE = np.radians(15)
MARGIN = 1.06
SAMPLES_PER_SIDE = 2


def offscreen_pixels(size: int, paint: Callable[[], None]) -> Array:
    """Returns (size, size, 3) bytes, with the top row first."""
    try:
        offscreen = types.GPUOffScreen(size, size)
    except RuntimeError as error:
        raise OvmeshError(f"the graphics driver refuses a picture of this size: {error}") from error
    try:
        with offscreen.bind():
            framebuffer = state.active_framebuffer_get()
            framebuffer.clear(color=(*BACKGROUND, 1), depth=1.0)
            paint()
            pixels = framebuffer.read_color(0, 0, size, size, 4, 0, "UBYTE")
    finally:
        offscreen.free()
    pixels.dimensions = size * size * 4  # Blender 4 gives a buffer of several dimensions the wrong strides.
    return np.array(pixels, np.uint8).reshape(size, size, 4)[::-1, :, :3]


def camera_for(model: PlacedMesh, style: Style, shot: Shot, colliders: Sequence[PlacedOutline] = ()) -> Camera:
    """Sees all that is drawn of a model that is not stretched."""
    volumes, to_world = model.volumes or model.content.stored_volumes, model.to_world
    middle = volumes.sphere.center
    reach = max(np.linalg.norm(s.center - middle) + s.radius for s in volumes.submesh_spheres.values())
    if style.model_sphere:
        reach = max(reach, volumes.sphere.radius)
    if style.box:
        corners = np.linalg.norm(outlines.box(volumes.box, np.eye(4)) - middle, axis=1)
        reach = max(reach, corners.max(initial=0, where=np.isfinite(corners)))
    for placed in colliders if style.colliders != "NONE" else ():
        ends = transform(np.linalg.inv(to_world) @ placed.matrix, placed.outline.ends)
        reach = max(reach, np.linalg.norm(ends - middle, axis=1).max(initial=0))
    radius = MARGIN * (reach or 1) * np.linalg.norm(to_world[:3, 0])
    distance = radius / np.sin(HALF_ANGLE)
    pose = np.eye(4)
    pose[:3, :3] = np.array(Euler(np.radians([90 - shot.tilt, 0, shot.turn]).tolist()).to_matrix())
    pose[:3, 3] = (to_world @ (*middle, 1))[:3] + distance * pose[:3, 2]
    near, far, zoom = distance - 2 * radius, distance + 2 * radius, 1 / np.tan(HALF_ANGLE)
    projection = np.diag([zoom, zoom, (near + far) / (near - far), 0])
    projection[2, 3], projection[3, 2] = 2 * near * far / (near - far), -1
    return Camera(np.linalg.inv(pose), projection, line_width=1.5 * SAMPLES_PER_SIDE)


def render_picture(model: PlacedMesh, style: Style, shot: Shot, colliders: Sequence[PlacedOutline] = ()) -> Array:
    camera = camera_for(model, style, shot, colliders)
    large = offscreen_pixels(shot.size * SAMPLES_PER_SIDE, lambda: draw([model], style, camera, None, colliders))
    sums = large.reshape(shot.size, SAMPLES_PER_SIDE, shot.size, SAMPLES_PER_SIDE, 3).sum(axis=(1, 3), dtype=np.uint16)
    return (sums // SAMPLES_PER_SIDE**2).astype(np.uint8)
