"""Renders the scene's world with Cycles, as panoramas of what the camera sees and of what lights the objects."""

import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....model.material import Texture
from ....model.report import Report
from ....model.scene import Colour, Engine, Scene
from ....model.vertices import Array
from ....textures.panorama import mean_colour
from ...common import access
from ...common.compat import turn_on_nodes
from ...common.images import decode_texture
from ...common.scene_metadata import SceneMetadata
from ...common.state import datablocks, remove_all
from ...common.unsaved_paint import keep_unsaved_paint
from ...common.worlds import cycles_output, is_plain, surface_nodes, world_checksum
from ..reuse.results import Reuse

SMALLEST_WIDTH, TRIAL_WIDTH, LIGHT_WIDTH, PROCEDURAL_WIDTH, LARGEST_WIDTH = 16, 128, 512, 2048, 4096
EVEN = 1e-3
"""A panorama that varies by less than this share of its brightness is one colour."""


@dataclass
class RenderedWorld:
    """A panorama is None where it would be one colour."""

    name: str
    background: Colour
    ambient: Colour
    sky: Array | None = None
    light: Array | None = None
    _files: dict[str, bytes] = field(default_factory=dict, init=False)

    def file(self, kind: str, encode: Callable[[], bytes]) -> bytes:
        """Returns what `encode` first gave for this kind of file. Later exports of the same world ask too."""
        if kind not in self._files:
            self._files[kind] = encode()
        return self._files[kind]

    def give_colours(self, scene: Scene) -> None:
        scene.ambient, scene.background = self.ambient, self.background


def is_as_imported(engine: Engine) -> bool:
    """Tells whether the world is as the import of an engine's scene with a sky left it."""
    source = access.scene()
    metadata = SceneMetadata.of(source)
    return metadata.sky_engine == engine and metadata.world_checksum == world_checksum(source.world)


def render_world(engine: Engine, max_width: int, reuse: Reuse, report: Report) -> RenderedWorld | None:
    """Returns None for a world that is plainly one colour, or as it was imported. A `max_width` of 0 is no limit."""
    if is_as_imported(engine):
        return None
    world: Any = access.scene().world
    output = cycles_output(world)
    is_foggy = bool(output and output.inputs["Volume"].is_linked and not SceneMetadata.of(access.scene()).shows_fog)
    report.warn("The world's volume was left out", world.name if is_foggy else "", is_foggy)
    if is_plain(world):
        return None
    if "cycles" not in bpy.context.preferences.addons:  # type: ignore[union-attr]
        report.warn("The sky was left out, since the Cycles add-on is off", world.name)
        return None

    def describe() -> object:
        return world.name, max_width, reuse.digests.shaders.of(world.node_tree)

    return reuse.get("world", describe, partial(_render_panoramas, world, max_width, report), report)


def _render_panoramas(world: Any, max_width: int, report: Report) -> RenderedWorld:
    nodes, before = surface_nodes(world), datablocks()
    for image in filter(None, (getattr(node, "image", None) for node in nodes)):
        report.warn("Images of the world were not found, and are pink in its sky", image.name, not all(image.size))
    try:
        scene = _build_scene(world)
        sky = light = _render_varying(scene, _width_for(nodes, max_width))
        if any(node.type == "LIGHT_PATH" for node in nodes):
            _enclose_camera(scene)
            light = _render_varying(scene, LIGHT_WIDTH)
    finally:
        remove_all(datablocks() - before)
    background, ambient = (tuple(mean_colour(panorama).tolist()) for panorama in (sky, light))
    return RenderedWorld(world.name, background, ambient, *(None if _is_even(p) else p for p in (sky, light)))


def _width_for(nodes: list[Any], max_width: int) -> int:
    widths = [node.image.size[0] for node in nodes if node.type == "TEX_ENVIRONMENT" and node.image]
    has_others = any(
        node.type.startswith("TEX_") and node.type not in ("TEX_ENVIRONMENT", "TEX_COORD") for node in nodes
    )
    wanted = max(LIGHT_WIDTH, *widths, PROCEDURAL_WIDTH if has_others or not widths else 0)
    largest = min(max(max_width or LARGEST_WIDTH, SMALLEST_WIDTH), LARGEST_WIDTH)
    return 1 << min(math.ceil(math.log2(wanted)), largest.bit_length() - 1)


def _is_even(panorama: Array) -> bool:
    return bool(np.ptp(panorama, axis=(0, 1)).max() <= EVEN * panorama.max())


def _build_scene(world: Any) -> Any:
    source = access.scene()
    scene: Any = bpy.data.scenes.new("io_ovmesh sky")
    scene.world = world.copy()
    for link in cycles_output(scene.world).inputs["Volume"].links:
        scene.world.node_tree.links.remove(link)
    scene.world.cycles.sampling_method = "NONE"
    scene.world.cycles_visibility.camera = True
    lens: Any = bpy.data.cameras.new(scene.name)
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    scene.camera = bpy.data.objects.new(scene.name, lens)
    scene.camera.rotation_euler = (math.pi / 2, 0, -math.pi / 2)
    scene.collection.objects.link(scene.camera)
    scene.frame_current = source.frame_current
    render, cycles = scene.render, scene.cycles
    render.engine, render.resolution_percentage, render.use_compositing = "CYCLES", 100, False
    cycles.samples, cycles.use_denoising, cycles.filter_width, cycles.sample_clamp_indirect = 1, False, 0.01, 0
    render.image_settings.file_format, render.image_settings.exr_codec = "OPEN_EXR", "NONE"
    return scene


def _enclose_camera(scene: Any) -> None:
    """Puts the camera inside clear glass, since a ray that has passed it is no camera ray."""
    tree = turn_on_nodes(material := bpy.data.materials.new(scene.name))
    glass = tree.nodes.new("ShaderNodeBsdfRefraction")
    glass.inputs["IOR"].default_value, glass.inputs["Roughness"].default_value = 1.0001, 0
    glass.inputs["Color"].default_value = (1, 1, 1, 1)
    tree.links.new(glass.outputs[0], tree.get_output_node("CYCLES").inputs["Surface"])
    mesh = bpy.data.meshes.new(scene.name)
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    mesh.from_pydata(corners, [], [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])
    mesh.materials.append(material)
    scene.collection.objects.link(bpy.data.objects.new(scene.name, mesh))


def _render_varying(scene: Any, width: int) -> Array:
    """Renders the world, unless a small trial shows that it is even."""
    trial = _render(scene, TRIAL_WIDTH)
    return trial if _is_even(trial) else _render(scene, width)


def _render(scene: Any, width: int) -> Array:
    scene.render.resolution_x, scene.render.resolution_y = width, width // 2
    # Python can read a render only from a file.
    with tempfile.TemporaryDirectory() as scratch, keep_unsaved_paint():
        scene.render.filepath = str(path := Path(scratch, "sky.exr"))
        # Afterwards the operator sets the frame of the context's scene again, which drops all poses that are not keyed.
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            bpy.ops.render.render(scene=scene.name, write_still=True)
        return np.nan_to_num(decode_texture(Texture(path.name, path))[..., :3]).clip(0)
