"""Converts a scene's light between physical values and those that give the same picture with a kind of material."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from ....model.material import to_linear, to_srgb
from ....model.scene import Colour, Light, Node, Scene

GAMMA = 2.2
"""The power by which Ogre's shaders make a colour linear."""
RECT_GAIN = 4
"""Metal-roughness multiplies a rect light by this."""
NEXT_GAIN = 1.2
"""Ogre-Next divides diffuse light by 1 to 1.51, as a surface gets rougher; by this at Blender's usual roughness."""
FITTED_SHARES = (0.5, 0.04)
"""Fixed function's attenuation is exact where a light adds these shares of what is left below white."""
WORLD_LIGHT = "World light"


class Shading(StrEnum):
    """How a material turns light into colour."""

    FIXED_FUNCTION = "fixed function"
    METAL_ROUGHNESS = "metal-roughness"
    NEXT = "Ogre-Next"
    UNLIT = "unlit"
    UNKNOWN = ""
    """Of a material that is only a name. Light for it is not converted."""


def commonest_shading(shadings: Iterable[Shading], default: Shading) -> Shading:
    counts = Counter(shading for shading in shadings if shading not in (Shading.UNLIT, Shading.UNKNOWN))
    return max(sorted(counts), key=counts.__getitem__, default=default)


def _power(value: float, exponent: float) -> float:
    return float(value**exponent) if value > 0 else value


def _below_white(value: float, exponent: float) -> float:
    """Applies the curve below white only, where fixed function clips."""
    return _power(value, exponent) if value < 1 else value


@dataclass(frozen=True)
class Lighting:
    """The light of a scene whose materials have one shading. `ambient` is linear."""

    shading: Shading
    ambient: Colour | None = None

    def to_file(self, scene: Scene) -> None:
        """Converts the physical values of a scene."""
        for node in (node for node in scene.nodes if node.lights):
            node.lights = [self._fit_attenuation(self._convert(one, True), one.intensity) for one in node.lights]
        if self.shading not in (Shading.NEXT, Shading.UNKNOWN):
            scene.ambient = scene.ambient and tuple(_power(part, 1 / GAMMA) for part in scene.ambient)
            scene.background = scene.background and tuple(map(to_srgb, scene.background))
        elif self.shading is Shading.NEXT:
            # Its materials hold their colour divided by pi, for ambient light too.
            scene.ambient = scene.ambient and tuple(part * math.pi for part in scene.ambient)

    def to_physical(self, light: Light) -> Light:
        return self._convert(light, to_file=False)

    def _convert(self, light: Light, to_file: bool) -> Light:
        light = replace(light, intensity=self._convert_intensity(light, to_file))
        if self.shading is Shading.FIXED_FUNCTION:
            # The colour is exact where the light makes a surface white.
            white = self._left_below_white()
            given = white if to_file else self._convert_fixed_sun(white, True)
            full = self._convert_fixed_sun(given, to_file)

            def convert(colour: Colour) -> Colour:
                return tuple(self._convert_fixed_sun(given * part, to_file) / full for part in colour)

            light.colour, light.specular = convert(light.colour), light.specular and convert(light.specular)
        return light

    def _fit_attenuation(self, light: Light, physical: float) -> Light:
        """Gives a new light the terms that look like the inverse square in sRGB, where it fades more slowly."""
        constant, linear, quadratic = light.attenuation
        is_free = self.shading is Shading.FIXED_FUNCTION and light.kind in ("point", "spot") and not light.matched_at
        if not is_free or constant or linear or quadratic <= 0 or abs(physical) < 1e-9:
            return light
        wanted = [share * self._left_below_white() for share in FITTED_SHARES]
        near, far = (math.sqrt(abs(physical) / quadratic / one) for one in wanted)
        first, second = (abs(light.intensity) / self._convert_fixed_sun(one, True) for one in wanted)
        if (quadratic := (second / far - first / near) / (far - near)) > 0:
            return replace(light, attenuation=(0.0, max(first / near - quadratic * near, 0), quadratic))
        linear = (second - first) / (far - near)
        return replace(light, attenuation=(first - linear * near, linear, 0.0))

    def _convert_intensity(self, light: Light, to_file: bool) -> float:
        if self.shading is Shading.UNKNOWN:
            return light.intensity
        if self.shading is Shading.NEXT:
            factor = math.pi * (1 if light.kind == "rect" else NEXT_GAIN)
        elif self.shading is not Shading.FIXED_FUNCTION:
            factor = 1 / RECT_GAIN if (light.kind, self.shading) == ("rect", Shading.METAL_ROUGHNESS) else math.pi
        elif light.kind == "directional":
            return self._convert_fixed_sun(light.intensity, to_file)
        elif light.matched_at and light.kind != "rect":
            divisor = light.divisor_at(light.matched_at)
            return self._convert_fixed_sun(light.intensity / divisor, to_file) * divisor
        else:
            # Ambient light is added after the gamma curve, so less is left before a surface is white.
            level = min(self._ambient_level(), 0.99)
            factor = (1 - _power(level, 1 / GAMMA)) / (1 - level)
        return light.intensity * factor if to_file else light.intensity / factor

    def _convert_fixed_sun(self, intensity: float, to_file: bool) -> float:
        """Converts a sun for fixed function, which adds light in sRGB. This is exact for faces that look at it."""
        linear = self._ambient_level()
        level, exponent = (linear, 1 / GAMMA) if to_file else (_below_white(linear, 1 / GAMMA), GAMMA)
        added = _below_white(level + abs(intensity) / math.pi, exponent) - _below_white(level, exponent)
        return math.copysign(added * math.pi, intensity)

    def _left_below_white(self) -> float:
        return math.pi * max(1 - self._ambient_level(), 0.01)

    def _ambient_level(self) -> float:
        return max(sum(self.ambient or ()) / 3, 0)


def physical_colours(scene: Scene, shading: Shading) -> tuple[Colour | None, Colour | None]:
    """Returns the linear ambient and background colours of a scene that was read from a file."""
    if shading is Shading.NEXT:
        return scene.ambient and tuple(part / math.pi for part in scene.ambient), scene.background
    if shading is Shading.UNKNOWN:
        return scene.ambient, scene.background
    ambient = scene.ambient and tuple(_power(part, GAMMA) for part in scene.ambient)
    return ambient, scene.background and tuple(map(to_linear, scene.background))


def add_world_light(scene: Scene) -> None:
    """Adds a sun of no strength if there is none: with no light in view, metal-roughness drops ambient light."""
    has_sun = any(light.kind == "directional" and light.visible for node in scene.nodes for light in node.lights)
    if any(scene.ambient or ()) and not has_sun:
        scene.nodes.append(Node(WORLD_LIGHT, lights=[Light("directional", intensity=0.0, casts_shadows=False)]))
