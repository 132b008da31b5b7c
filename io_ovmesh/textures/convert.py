"""Makes the images that an engine needs of those that a material has."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from ..geometry.vectors import unit
from ..model.material import Colour, Texture
from ..model.vertices import Array
from .cache import ENCODED
from .headers import is_grey_file
from .pixels import LUMINANCE, encode_pixels, stack_planes, to_linear_pixels, to_srgb_pixels

LINEAR_FORMATS = (".exr", ".hdr")
ONE_LEVEL = 1 / 255


def srgb_difference(base: Array, emission: Array) -> Array:
    """Returns how much brighter in sRGB the sum of two linear colours is than the second."""
    return to_srgb_pixels(np.minimum(base + emission, 1)) - to_srgb_pixels(np.minimum(emission, 1))


class TextureConverter:
    """`decode` gives the RGBA pixels that a texture's file stores. It raises for one that it cannot."""

    def __init__(self, decode: Callable[[Texture], Array]) -> None:
        self.decode = decode
        self._files: dict[object, bytes] = {}

    def make_png(self, like: Texture, tail: str, make: Callable[..., Array], *arguments: object) -> Texture:
        """Returns a texture of `make(*arguments)`, named and sampled after `like`. `make` may read nothing else."""
        if (key := (make, arguments)) not in self._files:
            self._files[key] = ENCODED.get((make.__qualname__, arguments), lambda: encode_pixels(make(*arguments)))
        name = f"{PureWindowsPath(like.name).stem}{tail}.png"
        return replace(like, name=name, path=None, content=self._files[key], channel="RGB")

    def read_channel(self, texture: Texture) -> Array:
        """Returns the texture's own channel, or for `RGB` its brightness, as (height, width)."""
        pixels = self.decode(texture)
        return pixels[..., :3] @ LUMINANCE if texture.channel == "RGB" else pixels[..., "RGBA".index(texture.channel)]

    def has_colour(self, texture: Texture) -> bool:
        """Tells whether its red, which engines take for a value, is not the brightness that Blender takes."""

        def measure() -> bool:
            pixels = self.decode(texture)
            return bool(np.abs(pixels[..., :3] @ LUMINANCE - pixels[..., 0]).max() > ONE_LEVEL)

        return not is_grey_file(texture) and ENCODED.get(("has_colour", texture), measure, int)

    def read_scaled(self, texture: Texture | None, factor: float) -> Array | float:
        return self.read_channel(texture) * factor if texture else factor

    def read_colours(self, texture: Texture) -> Array:
        """Returns sRGB and alpha; a single channel becomes grey."""
        if texture.channel != "RGB":
            return stack_planes([self.read_channel(texture)] * 3 + [1.0])
        pixels = self.decode(texture)
        if texture.name.lower().endswith(LINEAR_FORMATS):
            pixels[..., :3] = to_srgb_pixels(pixels[..., :3])
        return pixels

    def linearise(self, texture: Texture) -> Array:
        return to_linear_pixels(self.read_colours(texture)[..., :3])

    def delinearise(self, texture: Texture) -> Array:
        return to_srgb_pixels(self.decode(texture)[..., :3])

    def tint(self, texture: Texture, colour: Colour) -> Array:
        return to_srgb_pixels(self.linearise(texture) * np.array(colour, np.float32))

    def subtract_glow(self, base: Texture | None, tint: Colour, glow: Texture | None, emission: Colour) -> Array:
        """Returns the sRGB that gives the sum of base colour and emission, if the emission is added to it in sRGB."""
        planes = [
            (self.linearise(texture) if texture else np.ones((1, 1, 3), np.float32)) * np.array(factor, np.float32)
            for texture, factor in ((base, tint), (glow, emission))
        ]
        lit, dark = np.split(stack_planes(planes), 2, axis=2)
        return srgb_difference(lit, dark)

    def invert(self, texture: Texture, factor: float) -> Array:
        return 1 - factor * self.read_channel(texture)

    def pack_alpha(self, base: Texture | None, alpha: Texture) -> Array:
        return stack_planes([*([self.read_colours(base)[..., :3]] if base else [1.0] * 3), self.read_channel(alpha)])

    def pack_metal_roughness(
        self, roughness: Texture | None, rough: float, metallic: Texture | None, metal: float
    ) -> Array:
        """Returns roughness in green and metalness in blue, each with its factor applied."""
        return stack_planes([1.0, self.read_scaled(roughness, rough), self.read_scaled(metallic, metal)])

    def apply_normal_strength(self, texture: Texture, strength: float) -> Array:
        """Does what Blender's Normal Map node does with its strength."""
        normals = self.decode(texture)[..., :3] * 2 - 1
        normals[..., :2] *= strength
        normals[..., 2] = 1 + (normals[..., 2] - 1) * min(max(strength, 0), 1)
        return unit(normals, (0.0, 0.0, 1.0)) / 2 + 0.5
