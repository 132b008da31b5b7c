"""Numbers and colours as scripts hold them."""

import math
import re
from collections.abc import Iterable

from ....model.material import Colour, to_linear, to_srgb

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
LARGEST = 1e6


def numbers(values: Iterable[object]) -> list[float]:
    """Reads numbers as Ogre does, `1.0f` as 1; what is no number is skipped."""
    found = (float(match[0]) for value in values if (match := NUMBER.match(str(value))))
    return [max(-LARGEST, min(value, LARGEST)) for value in found]


def number(values: Iterable[object], default: float) -> float:
    return (*numbers(values), default)[0]


def share(value: float) -> float:
    return max(0.0, min(value, 1.0))


def colour(values: Iterable[object], default: Colour) -> Colour:
    found = [max(0.0, value) for value in numbers(values)]
    return (found[0], found[1], found[2]) if len(found) >= 3 else default


def linear_colour(values: Iterable[object], default: Colour) -> Colour:
    """Converts one of Ogre's colours, which are as the screen shows them."""
    red, green, blue = map(to_linear, colour(values, default))
    return red, green, blue


def rounded(value: float) -> float:
    return round(value, 6) + 0.0 if math.isfinite(value) else 0.0


def words(*values: float) -> tuple[str, ...]:
    return tuple(f"{rounded(value):.6f}".rstrip("0").rstrip(".") for value in values)


def colour_words(linear: Colour, *more: float) -> tuple[str, ...]:
    return words(*(to_srgb(share(value)) for value in linear), *more)


def roughness_of(shininess: float) -> float:
    """Returns the roughness whose highlight is as wide as Blinn-Phong's."""
    return float((2 / (max(shininess, 0) + 2)) ** 0.25)


def shininess_of(roughness: float) -> float:
    return max(1, min(2 / max(roughness, 0.1) ** 4 - 2, 128))


def wave_start(values: tuple[str, ...]) -> float:
    """Returns the first value of a wave, given as its shape, base, frequency, phase and amplitude."""
    base, _, phase, amplitude, *_ = (*numbers(values[1:]), 0, 0, 0, 0)
    phase %= 1
    heights = {
        "triangle": 1 - abs((2 * phase + 0.5) % 2 - 1),
        "square": float(phase <= 0.5),
        "sawtooth": phase,
        "inverse_sawtooth": 1 - phase,
    }
    return base + amplitude * heights.get((*values, "")[0], (1 + math.sin(2 * math.pi * phase)) / 2)


def script_transform(scale: tuple[float, float], rotation: float, offset: tuple[float, float]) -> list[float]:
    """Returns the `scale` (2), `scroll` (2) and `rotate` that sample as Blender's mapping does.

    Ogre, whose V points down, divides by the scale about the middle, scrolls, then turns about the middle.
    """
    u, v = _turned(offset[0] - 0.5, offset[1] - 0.5, -rotation)
    inverse = [1 / value if value else LARGEST for value in scale]
    return [*inverse, u + scale[0] / 2, -v - scale[1] / 2, -math.degrees(rotation)]


def model_transform(
    scale: list[float], scroll: list[float], degrees: float
) -> tuple[tuple[float, float], float, tuple[float, float]]:
    """Returns the inverse of `script_transform`."""
    across, up = (1 / value if value else 1 for value in scale)
    rotation = -math.radians(degrees)
    u, v = _turned(scroll[0] - across / 2, -scroll[1] - up / 2, rotation)
    return (across, up), rotation + 0.0, (u + 0.5, v + 0.5)


def _turned(u: float, v: float, angle: float) -> tuple[float, float]:
    return u * math.cos(angle) - v * math.sin(angle), u * math.sin(angle) + v * math.cos(angle)
