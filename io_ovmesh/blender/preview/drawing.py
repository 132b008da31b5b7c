"""Draws the engine's buffers into the active framebuffer, and leaves the GPU's state as it was."""

import colorsys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...geometry.axes import mirrors
from ...model.vertices import Array
from . import outlines
from .batches import blank_texture, picture_textures, shaders, stacks, state, surface_shader, types
from .camera import Camera
from .colliders import PlacedOutline
from .content import PlacedMesh, PreviewMaterial, PreviewMesh
from .engine_drawing import draw_passes, engine_shader
from .lighting import SceneLight
from .options import VIEWS, Style
from .passes import WRAPS

MODEL_SPHERE_COLOUR = (1.0, 1.0, 1.0)
BOX_COLOUR = (1.0, 0.85, 0.2)
FRAME_COLOURS = ((1.0, 0.2, 0.2), (0.2, 1.0, 0.2), (0.25, 0.45, 1.0))
HIDDEN_OUTLINE_OPACITY = 0.35
GOLDEN_TURN = 0.381966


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


def draw(
    models: Sequence[PlacedMesh],
    style: Style,
    camera: Camera,
    light: SceneLight | None = None,
    colliders: Sequence[PlacedOutline] = (),
) -> None:
    """Draws the meshes and colliders. Without `light`, the Engine view has a headlight."""
    surfaces = [model for model in models if model.covered.parts and style.opacity * model.most_opacity > 0]
    with _state_kept():
        # Blender has drawn the objects already. Where we draw less, a picture of our own must cover them.
        needs_picture = style.view == "ENGINE" or any(model.base for model in surfaces)
        picture = _draw_picture(surfaces, style, camera, light) if surfaces and needs_picture else None
        _set_solid_state()
        for model in surfaces:
            _draw_surface(model, model.content, style, camera, picture)
            if model.base:
                _draw_surface(model, model.base, style, camera, picture)
        state.depth_mask_set(False)
        stacks.load_identity()
        stacks.load_projection_matrix(Matrix(camera.to_clip(2).tolist()))
        _draw_lines([lines for model in models for lines in _hidden_by_surfaces(model, style)], camera)
        outlined = () if style.colliders == "NONE" else colliders
        _draw_outlines(outlined, camera, 1)
        state.depth_test_set("NONE")
        _draw_outlines(outlined, camera, HIDDEN_OUTLINE_OPACITY)
        _draw_lines([lines for model in models for lines in _spheres(model, style, camera)], camera)


def release_shared() -> None:
    """Frees the shaders and textures that all models share."""
    for cached in (surface_shader, engine_shader, blank_texture, picture_textures):
        cached.cache_clear()


def _set_solid_state() -> None:
    state.blend_set("ALPHA")
    state.depth_test_set("LESS_EQUAL")
    state.depth_mask_set(True)


def _draw_picture(models: Sequence[PlacedMesh], style: Style, camera: Camera, light: SceneLight | None) -> Any:
    """Returns a texture of the viewport's size, with the models alone and colours as the screen shows them."""
    colours, depths = picture_textures(*state.viewport_get()[2:])
    framebuffer = types.GPUFrameBuffer(depth_slot=depths, color_slots=colours)
    with framebuffer.bind():
        _set_solid_state()
        framebuffer.clear(color=(*camera.background, 1), depth=1.0)
        if style.view == "ENGINE":
            draw_passes(models, style, camera, light)
        else:
            opaque, plain = replace(style, opacity=1), replace(camera, target_is_linear=False)
            for model in models:
                _draw_surface(replace(model, most_opacity=1), model.content, opaque, plain, None)
    return colours


def _draw_surface(model: PlacedMesh, content: PreviewMesh, style: Style, camera: Camera, picture: Any) -> None:
    """Draws the faces. With a picture, both sides of every face show that."""
    to_world, shader = model.matrix @ content.to_blender, surface_shader()
    placement = camera.placement(to_world)
    for number, (part, batch) in enumerate(zip(content.parts, content.batches, strict=True)):
        appearance, is_lit = content.materials[number], style.view == "LIT" and not picture
        texture, is_decoded = _normal_map(appearance) if is_lit and style.normal_maps else (picture, False)
        colour = appearance.colour if is_lit else submesh_colour(part.material_index)
        hidden_side = 0 if style.back_faces or picture else content.engine_materials[number].hidden_side
        shader.bind()
        shader.uniform_block("placement", placement)
        shader.uniform_sampler("image", texture or blank_texture())
        shader.uniform_float("colour", (*colour, min(style.opacity, model.most_opacity)))
        shader.uniform_float("map_u", (*appearance.uv_transform[:3], 0))
        shader.uniform_float("map_v", (*appearance.uv_transform[3:], 0))
        shader.uniform_float("strength", appearance.strength)
        shader.uniform_int("view", list(VIEWS).index("ENGINE" if picture else style.view))
        shader.uniform_int("hidden_side", -hidden_side if mirrors(to_world) else hidden_side)
        shader.uniform_int("wrap", WRAPS.index(appearance.wrap))
        shader.uniform_bool("has_map", [texture is not None])
        shader.uniform_bool("map_is_decoded", [is_decoded])
        shader.uniform_bool("target_is_linear", [camera.target_is_linear])
        batch.draw(shader)


def _normal_map(appearance: PreviewMaterial) -> tuple[Any, bool]:
    """Returns the normal map's texture, which follows painting, and whether sampling it decodes sRGB."""
    if not isinstance(appearance.normal_map, tuple):
        return appearance.normal_map and appearance.normal_map.on_gpu, False
    image: Any = bpy.data.images.get(appearance.normal_map)
    if image is None or not image.size[0]:
        return None, False
    return gpu.texture.from_image(image), image.colorspace_settings.name == "sRGB"


Lines = tuple[Array, tuple[float, ...]]
"""The ends of lines in the world, two rows to a line, and their colour with alpha."""


def _hidden_by_surfaces(model: PlacedMesh, style: Style) -> Iterator[Lines]:
    if style.frames and model.content.parts:
        for ends, colour in zip(outlines.frames(model, style.frame_size), FRAME_COLOURS, strict=True):
            yield ends, (*colour, 1)
    if style.box and model.volumes:
        yield outlines.box(model.volumes.box, model.volumes_to_world), (*BOX_COLOUR, 1)


def _spheres(model: PlacedMesh, style: Style, camera: Camera) -> Iterator[Lines]:
    if (volumes := model.volumes) is None:
        return
    to_world, eye = model.volumes_to_world, camera.eye
    spheres = [(volumes.sphere, MODEL_SPHERE_COLOUR)] if style.model_sphere else []
    if style.submesh_spheres:
        spheres += [(sphere, submesh_colour(number)) for number, sphere in volumes.submesh_spheres.items()]
    for sphere, colour in spheres:
        yield outlines.equator(sphere, volumes.to_blender, to_world), (*colour, 0.3)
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


def _draw_outlines(colliders: Sequence[PlacedOutline], camera: Camera, opacity: float) -> None:
    for placed in (one for one in colliders if len(one.outline.ends)):
        shader = shaders.from_builtin("POLYLINE_UNIFORM_COLOR")
        with stacks.push_pop():
            stacks.load_matrix(Matrix(placed.matrix.tolist()))
            shader.bind()
            shader.uniform_float("viewportSize", state.viewport_get()[2:])
            shader.uniform_float("lineWidth", camera.line_width)
            shader.uniform_float("color", (*placed.outline.colour, opacity))
            placed.outline.batch.draw(shader)
