"""Scales images, and makes their mipmaps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.vectors import unit
from ..model.material import Material
from ..model.vertices import Array
from .pixels import to_linear_pixels, to_srgb_pixels

Size = tuple[int, int]
"""Height and width."""


@dataclass(frozen=True)
class Usage:
    """What an image's pixels mean, which decides how they are averaged."""

    is_colour: bool = False
    is_normal: bool = False
    is_transparent: bool = False
    """Alpha is opacity, and not data such as gloss."""
    cut_off: float | None = None
    """The alpha above which a cut-out is drawn."""
    nearest: bool = False


def usage_of(name: str, material: Material) -> Usage:
    """Returns how a material uses the texture of a name."""
    roles = {role: texture for role, texture in material.textures().items() if texture.name == name}
    is_transparent = "alpha" in roles and roles["alpha"].channel == "A" and material.alpha_mode != "OPAQUE"
    return Usage(
        is_colour=not roles.keys().isdisjoint(("base", "detail", "emission")),
        is_normal=roles.keys() == {"normal"},
        is_transparent=is_transparent,
        cut_off=material.alpha_threshold if is_transparent and material.alpha_mode == "CLIP" else None,
        nearest=any(texture.nearest for texture in roles.values()),
    )


def capped_size(size: Size, cap: int) -> Size:
    """Returns a size of the same shape whose sides are at most `cap`, which is 0 for any."""
    scale = min(1, cap / max(size)) if cap else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize(pixels: Array, size: Size, usage: Usage) -> Array:
    """Scales RGBA pixels to a size."""
    return next(mipmaps(pixels, size, usage))


def mipmaps(pixels: Array, size: Size, usage: Usage) -> Iterator[Array]:
    """Yields RGBA pixels at a size, and then at each half of it down to one pixel."""
    if usage.nearest and size != pixels.shape[:2]:
        rows, columns = (
            (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(size, pixels.shape, strict=False)
        )
        pixels = pixels[rows][:, columns]
    if size == pixels.shape[:2]:
        yield pixels
    covered = None if usage.cut_off is None else float((pixels[..., 3] > usage.cut_off).mean())
    summed = _to_summable(pixels, usage)
    while True:
        if size != summed.shape[:2]:
            summed = _scale_axis(_scale_axis(summed, size[0], 0), size[1], 1)
            yield _from_summable(summed, usage, covered)
        if size == (1, 1):
            return
        size = max(1, size[0] // 2), max(1, size[1] // 2)


def _weights(alpha: Array) -> Array:
    """Weights pixels by alpha, so that what cannot be seen leaves no dark fringe."""
    return alpha + np.float32(1 / 1024)


def _to_summable(pixels: Array, usage: Usage) -> Array:
    summable = pixels.astype(np.float32)
    if usage.is_colour:
        summable[..., :3] = to_linear_pixels(summable[..., :3])
    if usage.is_transparent:
        summable[..., :3] *= _weights(summable[..., 3:])
    return summable


def _from_summable(summed: Array, usage: Usage, covered: float | None) -> Array:
    colours, alpha = summed[..., :3], summed[..., 3:]
    if usage.is_transparent:
        colours = colours / _weights(alpha)
    if usage.is_colour:
        colours = to_srgb_pixels(colours)
    if usage.is_normal:
        colours = unit(colours * 2 - 1, (0.0, 0.0, 1.0)) / 2 + 0.5
    if usage.cut_off and covered and (alpha > usage.cut_off).mean() < covered:
        # Thin leaves would fade below the threshold, and vanish with distance.
        values, counts = np.unique(alpha, return_counts=True)
        edge = float(values[np.abs(counts[::-1].cumsum()[::-1] / alpha.size - covered).argmin()])
        alpha = np.minimum(alpha * max(1, (usage.cut_off + 2 / 255) / max(edge, 1 / 255)), 1)
    return np.concatenate([colours, alpha], axis=2)


def _scale_axis(pixels: Array, new: int, axis: int) -> Array:
    """Averages the old pixels under each new one. A window of at least one old pixel interpolates when enlarging."""
    old = pixels.shape[axis]
    if old % new == 0:
        return pixels.reshape(*pixels.shape[:axis], new, -1, *pixels.shape[axis + 1 :]).mean(axis=axis + 1)
    width = max(old / new, 1)
    starts = (np.arange(new) + 0.5) * old / new - width / 2
    result = np.zeros((*pixels.shape[:axis], new, *pixels.shape[axis + 1 :]), np.float32)
    for step in range(int(width) + 2):
        taps = np.floor(starts) + step
        shares = np.clip(np.minimum(taps + 1, starts + width) - np.maximum(taps, starts), 0, 1) / width
        taken = pixels.take(taps.astype(int), axis, mode="clip")
        result += taken * shares.astype(np.float32).reshape(-1, *[1] * (2 - axis))
    return result
