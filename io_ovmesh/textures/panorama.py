"""Panoramas and cube maps of linear light, as float arrays with the top row first.

A panorama is equirectangular, as Blender's Environment Texture reads it: Z is up, and +X is in the middle.
"""

import numpy as np

from ..model.vertices import Array

# For +X, -X, +Y, -Y, +Z and -Z: the directions of a face's columns, of its rows, and of its middle.
FACE_AXES = np.array(
    [
        [(0, 0, -1), (0, -1, 0), (1, 0, 0)],
        [(0, 0, 1), (0, -1, 0), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(1, 0, 0), (0, -1, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ],
    np.float32,
)
BLUR_WIDTH = 128
BLUR_BATCH = 256


def _centres(count: int) -> Array:
    return (np.arange(count, dtype=np.float32) + 0.5) / count


def panorama_directions(width: int) -> Array:
    """Returns the direction of each pixel, as (width / 2, width, 3)."""
    longitude, latitude = np.meshgrid((0.5 - _centres(width)) * 2 * np.pi, (0.5 - _centres(width // 2)) * np.pi)
    return np.dstack([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])


def cube_directions(size: int) -> Array:
    """Returns the direction of each pixel of a cube map, as (6, size, size, 3)."""
    across, down = np.meshgrid(*[2 * _centres(size) - 1] * 2)
    local = np.dstack([across, down, np.ones_like(across)])
    return np.asarray((local / np.linalg.norm(local, axis=2, keepdims=True)) @ FACE_AXES[:, None])


def sample_image(image: Array, across: Array, down: Array, wraps: tuple[bool, bool] = (False, False)) -> Array:
    """Interpolates an image at coordinates of 0 to 1."""

    def neighbours(coordinate: Array, count: int, wrap: bool) -> tuple[Array, Array, Array]:
        place = coordinate * count - 0.5
        low = np.floor(place).astype(np.int64)
        first, second = (index % count if wrap else index.clip(0, count - 1) for index in (low, low + 1))
        return first, second, (place - low).astype(np.float32)[..., None]

    left, right, x = neighbours(across, image.shape[1], wraps[0])
    top, bottom, y = neighbours(down, image.shape[0], wraps[1])
    upper, lower = (image[row, left] * (1 - x) + image[row, right] * x for row in (top, bottom))
    return np.asarray(upper * (1 - y) + lower * y)


def sample_panorama(panorama: Array, directions: Array) -> Array:
    x, y, z = np.moveaxis(directions, -1, 0)
    return sample_image(panorama, 0.5 - np.arctan2(y, x) / (2 * np.pi), np.arccos(z.clip(-1, 1)) / np.pi, (True, False))


def sample_cube(faces: list[Array], directions: Array) -> Array:
    """Samples a cube map, whose six faces may differ in size."""
    nearest = (directions @ FACE_AXES[:, 2].T).argmax(axis=-1)
    colours = np.empty((*nearest.shape, faces[0].shape[2]), np.float32)
    for number, face in enumerate(faces):
        across, down, depth = FACE_AXES[number] @ directions[nearest == number].T
        colours[nearest == number] = sample_image(face, (across / depth + 1) / 2, (down / depth + 1) / 2)
    return colours


def _solid_angles(panorama: Array) -> Array:
    """Returns a weight for each row, as (height, 1, 1)."""
    return np.sin(_centres(len(panorama)) * np.pi)[:, None, None]


def mean_colour(panorama: Array) -> Array:
    weights = _solid_angles(panorama)
    return np.asarray((panorama * weights).sum(axis=(0, 1), dtype=np.float64) / (weights.sum() * panorama.shape[1]))


def shrink_panorama(panorama: Array, width: int) -> Array:
    """Averages blocks of pixels, which keeps the light of a small sun. Both widths are powers of two."""
    if (step := panorama.shape[1] // width) <= 1:
        return panorama
    weights = _solid_angles(panorama)
    sums = (panorama * weights).reshape(width // 2, step, width, step, -1).sum(axis=(1, 3))
    return np.asarray(sums / (weights.reshape(-1, step, 1).sum(axis=1, keepdims=True) * step))


def blur_panorama(panorama: Array, directions: Array, roughness: float) -> Array:
    """Returns what a GGX surface reflects straight back. At a roughness of 1 that is the light on a matte one."""
    source = shrink_panorama(panorama, BLUR_WIDTH if roughness < 0.4 else BLUR_WIDTH // 2)
    towards = panorama_directions(source.shape[1]).reshape(-1, 3).T
    weighted = (np.dstack([source, np.ones(source.shape[:2], np.float32)]) * _solid_angles(source)).reshape(-1, 4)
    flat, sums = directions.reshape(-1, 3).astype(np.float32), []
    for start in range(0, len(flat), BLUR_BATCH):
        cosines = np.maximum(flat[start : start + BLUR_BATCH] @ towards, 0)
        sums.append((cosines / ((1 + cosines) * ((roughness**4 - 1) / 2) + 1) ** 2) @ weighted)
    total = np.concatenate(sums)
    return np.asarray(total[:, :3] / total[:, 3:]).reshape(directions.shape)
