"""The scene's lights and ambient light, with the values that an exported `.scene` gives them."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...formats.ogre.dotscene.lighting import Lighting, Shading, commonest_shading
from ...geometry.axes import Space
from ...geometry.vectors import unit
from ...model.material import BLACK
from ...model.report import Report
from ...model.scene import Colour, Engine, Light, Node, Scene
from ...model.vertices import Array
from ...textures.panorama import mean_colour
from ...textures.pixels import to_linear_pixels
from ..common import access
from ..common.arrays import pixels_of
from ..common.lights import export_light, world_colour
from ..common.node_axes import NodeAxes
from ..common.selection import visible_objects
from ..common.worlds import surface_nodes
from ..exporter.material.scene_light import DIMMEST_REFLECTED
from ..exporter.scene.lighting import convert_lighting

MAX_LIGHTS = 8
"""Of one pass, by Ogre's default."""
ROWS_PER_LIGHT = 7
KINDS = ("directional", "point", "spot", "rect")
DIMMEST_WORLD = 0.06
"""Just above that of a new file, which alone would show next to nothing."""
HEADLIGHT_AMBIENT = (0.08, 0.08, 0.08)
HEADLIGHT_STRENGTH = 2.8
HEADLIGHT_DIRECTION = (-0.35, 0.45, 0.82)
"""Towards it, as the camera sees it: above the left shoulder."""


@dataclass
class SceneLight:
    """All the light of a picture, in Blender's world and units."""

    ambient: Colour = BLACK
    lights: Array = field(default_factory=lambda: np.empty((0, ROWS_PER_LIGHT, 4), np.float32))
    """The shader's rows for each."""
    is_reflected: bool = False
    """Whether the world is bright enough for export to write a probe."""

    def nearest(self, center: Array, radius: float) -> Array:
        """Returns the lights that Ogre picks for an object: suns, then the nearest of those that reach it."""
        is_sun = self.lights[:, 0, 3] == KINDS.index("directional")
        distances = np.where(is_sun, 0, np.linalg.norm(self.lights[:, 0, :3] - center, axis=1))
        order = np.argsort(distances, kind="stable")
        return self.lights[order[(distances - radius <= self.lights[:, 3, 0])[order]][:MAX_LIGHTS]]


def _light_rows(light: Light, matrix: Array) -> list[tuple[float, ...]]:
    power, (across, up, _), back = light.intensity / math.pi, matrix[:3, :3].T, unit(matrix[:3, 2])
    inner, outer = (math.cos(angle / 2) for angle in light.cone)
    return [
        (*matrix[:3, 3], KINDS.index(light.kind)),
        (*np.multiply(light.colour, power), light.falloff),
        (*np.multiply(light.specular or light.colour, power), 0),
        (light.reach, *light.attenuation),
        (*back, 0),
        (*across * light.size[0] / 2, inner),
        (*up * light.size[1] / 2, outer),
    ]


def _scene_light(scene: Scene, matrices: list[Array]) -> SceneLight:
    rows = [_light_rows(node.lights[0], matrix) for node, matrix in zip(scene.nodes, matrices, strict=False)]
    return SceneLight(scene.ambient or BLACK, np.array(rows, np.float32).reshape(-1, ROWS_PER_LIGHT, 4))


def headlight(shadings: Collection[Shading], view: Array) -> SceneLight:
    """Returns a sun that travels with the camera, and a little ambient light."""
    scene = Scene(nodes=[Node("", lights=[Light("directional", intensity=HEADLIGHT_STRENGTH)])])
    scene.ambient = HEADLIGHT_AMBIENT
    Lighting(commonest_shading(shadings, Shading.FIXED_FUNCTION), scene.ambient).to_file(scene)
    matrix = np.eye(4)
    matrix[:3, 2] = np.array(HEADLIGHT_DIRECTION) @ view[:3, :3]
    return _scene_light(scene, [matrix])


def read_scene_light(depsgraph: bpy.types.Depsgraph, shadings: Collection[tuple[str, Shading]]) -> SceneLight | None:
    """Returns None with no lights and a dim world. `shadings` has each submesh's material, and its shading."""
    scene, matrices, axes = Scene(), [], NodeAxes(Space(), Engine.OGRE)
    for obj, matrix in _lights_of(depsgraph):
        if (light := export_light(obj, axes, Report())).visible:
            scene.nodes.append(Node(obj.name, lights=[light]))
            matrices.append(matrix)
    scene.ambient = _ambient_of(access.scene().world)
    if not matrices and max(scene.ambient or BLACK) <= DIMMEST_WORLD:
        return None
    is_reflected = max(scene.ambient or BLACK) >= DIMMEST_REFLECTED
    convert_lighting(scene, shadings, Shading.FIXED_FUNCTION, Report())
    return replace(_scene_light(scene, matrices), is_reflected=is_reflected)


def _ambient_of(world: bpy.types.World | None) -> Colour | None:
    """Returns the world's colour. The preview only averages an image that export would render."""
    nodes = surface_nodes(world)
    image = next((node.image for node in nodes if node.type == "TEX_ENVIRONMENT" and node.image), None)
    if image is None or not all(image.size):
        return world_colour(world)
    strength = next((node.inputs["Strength"].default_value for node in nodes if node.type == "BACKGROUND"), 1)
    return tuple(strength * part for part in _average_image(image.session_uid, image.filepath_raw))


@lru_cache(maxsize=4)
def _average_image(uid: int, _path: str) -> Colour:
    image: Any = next(image for image in bpy.data.images if image.session_uid == uid)
    width, height = image.size
    panorama = pixels_of(image).reshape(height, width, -1)[..., [0, 1, 2] if image.channels > 2 else [0] * 3]
    return tuple(mean_colour(panorama if image.is_float else to_linear_pixels(panorama)).tolist())


def _lights_of(depsgraph: Any) -> Iterator[tuple[bpy.types.Object, Array]]:
    visible = visible_objects()
    collections = {obj.instance_collection for obj in visible if obj.instance_type == "COLLECTION"}
    yield from ((obj, np.array(obj.matrix_world)) for obj in visible if obj.type == "LIGHT")
    # Walking all instances is slow in a scene that scatters many.
    if any(obj.type == "LIGHT" or obj.is_instancer for found in filter(None, collections) for obj in found.all_objects):
        for instance in depsgraph.object_instances:
            if instance.is_instance and instance.object.type == "LIGHT":
                yield instance.object, np.array(instance.matrix_world)
