"""A panorama as Ogre's sky box and image-based lighting, and a scene's sky as a panorama."""

import math
from collections.abc import Callable

import numpy as np
from lxml import etree

from ....geometry import quaternions
from ....model.scene import Colour, HasExtras, Scene
from ....model.vertices import Array
from ....textures.panorama import (
    blur_panorama,
    cube_directions,
    sample_cube,
    sample_image,
    sample_panorama,
    shrink_panorama,
)
from ....textures.pixels import to_srgb_pixels
from ....textures.sky_files import encode_cube
from ...common.xml_input import Node as Element
from ...common.xml_trees import ensure_child
from .extras import parse_extras, store_extras
from .values import child, read_bool, read_finite, read_rotation

SKIES = ("skyPlane", "skyDome", "skyBox")
"""Of several, Ogre shows the one that is first here."""
MIRROR_Z = np.array([1, 1, -1], np.float32)
"""Ogre looks up a cube map with Z reversed."""
USUAL_DISTANCE = 5000.0
PROBE_SIZES = (256, 128, 64, 32, 16, 8)
SHARP_LEVELS = 3
"""The reflections of these are about as wide as their pixels."""


def encode_sky_box(panorama: Array, to_file: Array) -> bytes:
    """Encodes a sky box. `to_file` is the rotation from Blender's axes to the scene's."""
    directions = cube_directions(panorama.shape[1] // 4) * MIRROR_Z @ to_file.astype(np.float32)
    return encode_cube([np.array([to_srgb_pixels(sample_panorama(panorama, face)) for face in directions])], False)


def encode_probe(panorama: Array, to_file: Array) -> bytes:
    """Returns the cube map for `image_based_lighting`, whose mipmaps are the reflections of rougher surfaces."""
    levels, last = [], len(PROBE_SIZES) - 1
    for number, size in enumerate(PROBE_SIZES):
        # Ogre takes diffuse light from the last level, and there alone does not reverse Z.
        directions = cube_directions(size) * (1 if number == last else MIRROR_Z) @ to_file
        if number < SHARP_LEVELS:
            levels.append(sample_panorama(shrink_panorama(panorama, 4 * size >> number), directions))
        else:
            levels.append(blur_panorama(panorama, directions, 1 - math.sqrt(1 - number / last)))
    return encode_cube(levels, True)


def encode_even_probe(colour: Colour) -> bytes:
    """Returns the cube map for `image_based_lighting` of a world of one colour."""
    return encode_cube([np.full((6, size, size, 3), colour) for size in (2, 1)], True)


def find_sky(holder: HasExtras) -> Element | None:
    """Returns the element of the sky that Ogre shows."""
    environment = parse_extras(holder).find("environment")
    found = (sky for tag in SKIES if environment is not None and (sky := environment.find(tag)) is not None)
    return next((sky for sky in found if sky.tag != "skyDome" or read_bool(sky.get("active"), False)), None)


def replace_sky(scene: Scene, material: str) -> None:
    """Gives a scene a sky box in place of any sky that it has; with no material, none."""
    kept = parse_extras(scene)
    environment = ensure_child(kept, "environment")
    environment[:] = [element for element in environment if element.tag not in SKIES]
    if material:
        # The box's corners must lie within the far clip distance.
        distance = min(
            [USUAL_DISTANCE, *(camera.far / 2 for node in scene.nodes for camera in node.cameras if camera.far)]
        )
        etree.SubElement(environment, "skyBox", material=material, distance=f"{distance:.6g}", active="true")
    store_extras(kept, scene)


def rename_sky_material(scene: Scene, material: str) -> None:
    if (sky := find_sky(scene)) is not None and sky.get("material") != material:
        sky.set("material", material)
        store_extras(sky.getroottree().getroot(), scene)


def sample_sky(sky: Element, images: list[Array], directions: Array, behind: Array) -> Array:
    """Returns a sky's colour in directions of the file. A box has six images, and others one."""
    turn = quaternions.inverse(quaternions.normalise(read_rotation(child(sky, "rotation"))))
    local = (
        directions if sky.tag == "skyPlane" else directions @ np.array([quaternions.rotate(turn, a) for a in np.eye(3)])
    )
    if sky.tag == "skyBox":
        return sample_cube(images, local * MIRROR_Z)
    project: Callable[[Element, Array], tuple[Array, Array, Array]] = _on_dome if sky.tag == "skyDome" else _on_plane
    across, down, is_hit = project(sky, local)
    return np.where(is_hit[..., None], sample_image(images[0], across, down, (True, True)), behind)


def _on_dome(sky: Element, directions: Array) -> tuple[Array, Array, Array]:
    """Maps directions as Ogre's dome does: a sphere seen from 5 units below its top, on a box with no floor."""
    x, y, z = np.moveaxis(directions, -1, 0)
    radius = max(100 - read_finite(sky, "curvature", 10), 5)
    height = radius - 5
    reach = (np.sqrt(height**2 * (y**2 - 1) + radius**2) - height * y) * read_finite(sky, "tiling", 8) / 100
    return x * reach, 1 - z * reach, -y < np.maximum(abs(x), abs(z))


def _on_plane(sky: Element, directions: Array) -> tuple[Array, Array, Array]:
    normal = np.array([read_finite(sky, f"plane{axis}", -1.0 if axis == "Y" else 0.0) for axis in "XYZ"])
    normal /= np.linalg.norm(normal) or 1
    up = np.cross(normal, (1, 0, 0) if normal[1:].any() else (0, 0, -1))
    up /= np.linalg.norm(up) or 1
    facing, side = -directions @ normal, 100 * read_finite(sky, "scale", 1000) or 1
    reach = read_finite(sky, "planeD", USUAL_DISTANCE) / np.maximum(facing, 1e-6) / side
    x, y = (np.clip(directions @ axis * reach, -1, 1) for axis in (np.cross(up, normal), up))
    tiling = read_finite(sky, "tiling", 10)
    return (x + 0.5) * tiling, 1 - (y + 0.5) * tiling, (facing > 0) & (np.maximum(abs(x), abs(y)) <= 0.5)
