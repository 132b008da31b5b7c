"""How many texels a bake gets."""

from math import ceil, floor, log2, sqrt

from ...common.images import size_of
from .abilities import Sampling
from .dependencies import Dependencies

SMALLEST, LARGEST = 4, 4096
PROCEDURAL_TILE = 1024
TEXELS_PER_UNIT = 256
LEAST_ON_MESH, MAX_ON_MESH = 256, 2048
TEXELS_OF_ALL_MESHES = 4096 * 4096
"""For each role, shared by the bakes on meshes of one export."""


def _power_of_two(texels: float, least: int, most: int) -> int:
    """Returns the next power of two that is not much smaller."""
    return min(max(1 << max(ceil(log2(max(texels, 1)) - 0.2), 0), least), most)


def largest_on_mesh(bake_count: int) -> int:
    return max(1 << floor(log2(sqrt(TEXELS_OF_ALL_MESHES / max(bake_count, 1)))), LEAST_ON_MESH // 2)


def size_in_uv_space(found: Dependencies, sampling: Sampling) -> tuple[int, int]:
    """Gives every source image its own texels, and procedural detail `PROCEDURAL_TILE` of them."""
    wanted: list[tuple[float, ...]] = []
    is_tiled = any(node.image.source == "TILED" for node, _ in found.images)
    if found.is_procedural or not found.images:
        wanted.append(tuple(min(PROCEDURAL_TILE / abs(scale), MAX_ON_MESH) for scale in sampling.scale))
    for node, texture in found.images:
        scales = zip(texture.scale if texture else (1, 1), sampling.scale, strict=True)
        tiles = [tile.size[:] for tile in node.image.tiles] if is_tiled else []
        size = map(max, zip(size_of(node.image), *tiles, strict=True))
        wanted.append(tuple(texels * abs(own / shared) for texels, (own, shared) in zip(size, scales, strict=True)))
    # Bump takes its slope from the texels on either side, which a very small image lacks.
    least = LEAST_ON_MESH if found.on_size else SMALLEST
    wide, high = (_power_of_two(max(sizes), least, LARGEST) for sizes in zip(*wanted, strict=True))
    return wide, high


def size_on_mesh(found: Dependencies, area: float, largest: int) -> int:
    """Follows the surface's area in the world, and is no less than the source images."""
    of_images = max((max(size_of(node.image)) for node, _ in found.images), default=0)
    of_surface = _power_of_two(sqrt(area) * TEXELS_PER_UNIT, LEAST_ON_MESH, MAX_ON_MESH)
    return min(max(of_surface, _power_of_two(of_images, SMALLEST, LARGEST)), largest)
