"""Reads the fog of a scene."""

import math
from typing import NamedTuple

from ....model.material import to_linear
from ....model.scene import WHITE, Colour, HasExtras
from .extras import parse_extras
from .values import child, read_colour, read_finite, read_first_of

MODES = {"1": "exp", "2": "exp2", "3": "linear"}


class Fog(NamedTuple):
    """Exponential fog. Other kinds become the one that hides half of a surface at the same distance."""

    colour: Colour
    """Linear."""
    density: float
    """For each of the file's units."""


def read_fog(holder: HasExtras) -> Fog | None:
    """Returns None where Ogre draws none."""
    if (fog := parse_extras(holder).find("environment/fog")) is None:
        return None
    mode, density = fog.get("mode", ""), read_first_of(fog, ("density", "expDensity"), 0.001)
    middle = (read_finite(fog, "start", 0) + read_finite(fog, "end", 1)) / 2
    densities = {
        "exp": density,
        "exp2": density * math.sqrt(math.log(2)),
        # Older exporters give `linearStart` and `linearEnd` as shares of a range that the file does not hold.
        "linear": math.log(2) / middle if "end" in fog.attrib and middle > 0 else 0,
    }
    colour = tuple(map(to_linear, read_colour(child(fog, "colour", "colourDiffuse")) or WHITE))
    return Fog(colour, density) if (density := densities.get(MODES.get(mode, mode), 0)) > 0 else None
