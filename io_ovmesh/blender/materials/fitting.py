"""Moves channels to where a target reads them, and bakes into images the factors that it lacks."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from ...formats.materials.dialects import COLOUR_ROLES, misplaced_roles, supported, without
from ...formats.materials.script_writing import is_plain_emissive
from ...model.errors import OvmeshError
from ...model.material import WHITE, Colour, Material, Texture
from ...model.report import Report
from ...model.vertices import Array
from .images import channel_of, linear_of, pixels_of, png_of, srgb_of, stacked

NOT_LOADED_BY_OGRE = (".webp", ".tif", ".tiff", ".exr", ".jp2", ".avif", ".cin", ".dpx", ".rgb", ".sgi")


def _sampling(texture: Texture) -> tuple[object, ...]:
    return texture.uv_set, texture.scale, texture.rotation, texture.offset, texture.spherical


def _colours(texture: Texture) -> Array:
    if texture.channel != "RGB":
        return stacked([channel_of(texture)] * 3 + [1.0])
    pixels = pixels_of(texture)
    if texture.name.lower().endswith((".exr", ".hdr")):
        pixels[..., :3] = srgb_of(pixels[..., :3])
    return pixels


def _tinted(texture: Texture, tint: Colour) -> Array:
    return srgb_of(linear_of(_colours(texture)[..., :3]) * np.array(tint, np.float32))


def _with_alpha(base: Texture | None, alpha: Texture) -> Array:
    return stacked([*([_colours(base)[..., :3]] if base else [1.0] * 3), channel_of(alpha)])


def _packed(roughness: Texture | None, rough: float, metallic: Texture | None, metal: float) -> Array:
    planes = (
        channel_of(texture) * factor if texture else factor
        for texture, factor in ((roughness, rough), (metallic, metal))
    )
    return stacked([1.0, *planes])


def _with_strength(texture: Texture, strength: float) -> Array:
    normals = pixels_of(texture)[..., :3] * 2 - 1
    normals[..., :2] *= strength
    normals[..., 2] = 1 + (normals[..., 2] - 1) * min(strength, 1)
    return normals / np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-6) / 2 + 0.5


class TextureFitter:
    """Makes each image once, however many materials want it."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._made: dict[object, bytes | None] = {}

    def fitted(self, material: Material, dialect: str, metal_roughness: bool) -> Material:
        material = supported(material, dialect, self.report)
        roles = misplaced_roles(material, dialect)
        if alpha := material.alpha_texture if "alpha" in roles else None:
            base = material.base_texture
            self._warn_of_sampling(material, base, alpha)
            made = self._image(base or alpha, "_alpha", _with_alpha, base, alpha)
            material = replace(material, base_texture=made or base, alpha_texture=made and replace(made, channel="A"))
        if dialect == "RTSS" and {"metallic", "roughness"} & set(roles):
            material = self._with_packed_map(material)
        if dialect != "NEXT":
            material = self._with_factors_baked(material, metal_roughness)
        for role, texture in material.textures().items():
            is_foreign = texture.found and texture.name.lower().endswith(NOT_LOADED_BY_OGRE)
            if role != "alpha" and (is_foreign or role in misplaced_roles(material, dialect)):
                material = self._converted(material, role, texture, dialect)
        return material

    def _converted(self, material: Material, role: str, texture: Texture, dialect: str) -> Material:
        if role in ("metallic", "roughness") and dialect == "NEXT":
            made = self._image(texture, f"_{role}", channel_of, texture)
        else:
            is_grey = role in COLOUR_ROLES and texture.channel != "RGB"
            source = texture if is_grey else replace(texture, channel="RGB")
            made = self._image(source, "_grey" * is_grey, _colours if role in COLOUR_ROLES else pixels_of, source)
            made = made and (made if is_grey else replace(made, channel=texture.channel))
        changes: dict[str, Any] = {f"{role}_texture": made}
        return replace(material, **changes) if made else without(material, role)

    def _with_packed_map(self, material: Material) -> Material:
        roughness, metallic = material.roughness_texture, material.metallic_texture
        self._warn_of_sampling(material, roughness, metallic)
        like = roughness or metallic
        assert like is not None
        made = self._image(like, "_mr", _packed, roughness, material.roughness, metallic, material.metallic)
        if made is None:
            return without(without(material, "metallic"), "roughness")
        textures = replace(made, channel="G"), replace(made, channel="B")
        return replace(
            material, roughness=1.0, roughness_texture=textures[0], metallic=1.0, metallic_texture=textures[1]
        )

    def _with_factors_baked(self, material: Material, metal_roughness: bool) -> Material:
        glow = material.emission_texture
        if glow and material.emission != WHITE and (metal_roughness or not is_plain_emissive(material)):
            made = self._image(glow, "_emission", _tinted, glow, material.emission)
            material = replace(material, emission=WHITE, emission_texture=made or glow)
        if (normal := material.normal_texture) and material.normal_strength != 1:
            made = self._image(normal, "_scaled", _with_strength, normal, material.normal_strength)
            material = replace(material, normal_strength=1.0, normal_texture=made or normal)
        return material

    def _warn_of_sampling(self, material: Material, first: Texture | None, second: Texture | None) -> None:
        differs = first and second and _sampling(first) != _sampling(second)
        self.report.warn("Textures that had to become one were mapped differently", material.name, bool(differs))

    def _image(self, like: Texture, tail: str, make: Callable[..., Array], *arguments: object) -> Texture | None:
        """None, with a warning, if a texture is missing or cannot be decoded."""
        key = make, arguments
        if key not in self._made:
            try:
                self._made[key] = png_of(make(*arguments))
            except OvmeshError as error:
                self._made[key] = None
                self.report.warn("Textures could not be converted", str(error))
        content = self._made[key]
        name = f"{PurePath(like.name).stem}{tail}.png"
        return replace(like, name=name, path=None, content=content, channel="RGB") if content else None
