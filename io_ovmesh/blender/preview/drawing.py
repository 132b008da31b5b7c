"""Draws the engine's buffers into the active framebuffer, and leaves the GPU's state as it was."""

import colorsys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...geometry.axes import mirrors, normal_matrix
from ...model.vertices import Array
from . import outlines
from .batches import WRAPS, blank_texture, shaders, stacks, state, surface_shader, types
from .content import PlacedMesh, PreviewMaterial
from .options import VIEWS, Style

MODEL_SPHERE_COLOUR = (1.0, 1.0, 1.0)
BOX_COLOUR = (1.0, 0.85, 0.2)
FRAME_COLOURS = ((1.0, 0.2, 0.2), (0.2, 1.0, 0.2), (0.25, 0.45, 1.0))
GOLDEN_TURN = 0.381966
# How far the surface is drawn in front of the object's own: a share of its distance, and some steps of depth.
NEARER_BY = 5e-4
DEPTH_STEPS = 4 * 2 / 2**24


@dataclass(frozen=True)
class Camera:
    view: Array
    projection: Array
    line_width: float = 1.0
    target_is_linear: bool = False
    """The viewport's framebuffer encodes what it is given as sRGB; an offscreen one does not."""

    @property
    def is_perspective(self) -> bool:
        return bool(self.projection[3, 2])

    @property
    def eye(self) -> Array:
        """Homogeneous, in the world: an orthographic camera's is a direction."""
        return np.linalg.inv(self.view)[:, 3 if self.is_perspective else 2]

    def to_clip(self, layer: int) -> Array:
        """From the world. Each layer lies in front of the one before, on the same pixels; the object is layer 0."""
        nearer = np.eye(4)
        if self.is_perspective:
            nearer[:3, :3] *= 1 - layer * NEARER_BY
        else:
            nearer[2, 3] = 4 * layer * NEARER_BY / abs(self.projection[1, 1])
        projection = self.projection.copy()
        projection[2] -= layer * DEPTH_STEPS * projection[3]
        return projection @ nearer @ self.view


def submesh_colour(number: int) -> tuple[float, float, float]:
    return colorsys.hsv_to_rgb((0.58 + number * GOLDEN_TURN) % 1, 0.65, 0.95)


@contextmanager
def _state_kept() -> Iterator[None]:
    blend, depth_test, depth_mask = state.blend_get(), state.depth_test_get(), state.depth_mask_get()
    try:
        with stacks.push_pop(), stacks.push_pop_projection():
            yield
    finally:
        # Blender 5 goes back to the last bound shader after making mipmaps, and crashes if that one was freed.
        shaders.unbind()
        state.blend_set(blend)
        state.depth_test_set(depth_test)
        state.depth_mask_set(depth_mask)


def draw(models: Sequence[PlacedMesh], style: Style, camera: Camera) -> None:
    models = [model for model in models if model.content.parts]
    with _state_kept():
        state.blend_set("ALPHA")
        state.depth_test_set("LESS_EQUAL")
        state.depth_mask_set(True)
        for model in models if style.opacity else ():
            _draw_surface(model, style, camera)
        state.depth_mask_set(False)
        stacks.load_identity()
        stacks.load_projection_matrix(Matrix(camera.to_clip(2).tolist()))
        _draw_lines([lines for model in models for lines in _hidden_by_surfaces(model, style)], camera)
        state.depth_test_set("NONE")
        _draw_lines([lines for model in models for lines in _spheres(model, style, camera)], camera)


def _draw_surface(model: PlacedMesh, style: Style, camera: Camera) -> None:
    to_world, normals_to_world = model.to_world, np.eye(4)
    normals_to_world[:3, :3] = normal_matrix(to_world)
    matrices = np.array([camera.to_clip(1) @ to_world, to_world, normals_to_world, camera.view], np.float32)
    placement = types.GPUUniformBuf(matrices.transpose(0, 2, 1).tobytes())
    content, shader = model.content, surface_shader()
    for part, batch, appearance in zip(content.parts, content.batches, content.materials, strict=True):
        texture, is_decoded = _normal_map(appearance) if style.view == "LIT" and style.normal_maps else (None, False)
        colour = appearance.colour if style.view == "LIT" else submesh_colour(part.material_index)
        shader.bind()
        shader.uniform_block("placement", placement)
        shader.uniform_sampler("normal_map", texture or blank_texture())
        shader.uniform_float("colour", (*colour, min(style.opacity, model.most_opacity)))
        shader.uniform_float("map_u", (*appearance.uv_transform[:3], 0))
        shader.uniform_float("map_v", (*appearance.uv_transform[3:], 0))
        shader.uniform_float("strength", appearance.strength)
        shader.uniform_int("view", list(VIEWS).index(style.view))
        shader.uniform_int("hidden_side", 0 if style.back_faces else 1 if mirrors(to_world) else -1)
        shader.uniform_int("wrap", WRAPS.index(appearance.wrap))
        shader.uniform_bool("has_map", [texture is not None])
        shader.uniform_bool("map_is_decoded", [is_decoded])
        shader.uniform_bool("target_is_linear", [camera.target_is_linear])
        batch.draw(shader)


def _normal_map(appearance: PreviewMaterial) -> tuple[Any, bool]:
    """The texture, and whether sampling it decodes sRGB. Blender keeps an image's texture up with painting."""
    if not isinstance(appearance.normal_map, tuple):
        return appearance.normal_map, False
    image: Any = bpy.data.images.get(appearance.normal_map)
    if image is None or not image.size[0]:
        return None, False
    return gpu.texture.from_image(image), image.colorspace_settings.name == "sRGB"


Lines = tuple[Array, tuple[float, ...]]
"""The ends of lines in the world, two rows to a line, and their colour with alpha."""


def _hidden_by_surfaces(model: PlacedMesh, style: Style) -> Iterator[Lines]:
    if style.frames:
        for ends, colour in zip(outlines.frames(model, style.frame_size), FRAME_COLOURS, strict=True):
            yield ends, (*colour, 1)
    if style.box:
        yield outlines.box(model.content.box, model.to_world), (*BOX_COLOUR, 1)


def _spheres(model: PlacedMesh, style: Style, camera: Camera) -> Iterator[Lines]:
    content, to_world, eye = model.content, model.to_world, camera.eye
    spheres = [(content.sphere, MODEL_SPHERE_COLOUR)] if style.model_sphere else []
    if style.submesh_spheres:
        spheres += [(part.bounding_sphere, submesh_colour(part.material_index)) for part in content.parts]
    for sphere, colour in spheres:
        yield outlines.equator(sphere, content.to_blender, to_world), (*colour, 0.3)
        yield outlines.silhouette(sphere, to_world, eye), (*colour, 1)


def _draw_lines(lines: Sequence[Lines], camera: Camera) -> None:
    if not lines:
        return
    ends = np.concatenate([points for points, _ in lines]).astype(np.float32)
    colours = np.repeat(np.array([colour for _, colour in lines], np.float32), [len(p) for p, _ in lines], axis=0)
    shader = shaders.from_builtin("POLYLINE_FLAT_COLOR")
    batch: Any = batch_for_shader(shader, "LINES", {"pos": ends, "color": colours})
    shader.bind()
    shader.uniform_float("viewportSize", state.viewport_get()[2:])
    shader.uniform_float("lineWidth", camera.line_width)
    batch.draw(shader)
