"""Moves channels to where a target reads them, and bakes into images the factors that it lacks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ....files.suffixes import NOT_LOADED_BY_OGRE
from ....model.choices import Dialect
from ....model.errors import OvmeshError
from ....model.material import WHITE, Material, Texture, to_linear
from ....model.report import Report
from ....model.vertices import Array
from ....textures.convert import TextureConverter, srgb_difference
from ....textures.headers import is_grey_file
from .dialects import COLOUR_ROLES, drop_unsupported, misplaced_roles, without_texture
from .script_writer import is_plain_emissive


def _sampling(texture: Texture) -> tuple[object, ...]:
    return texture.uv_set, texture.scale, texture.rotation, texture.offset, texture.spherical


def _with_factor_in_threshold(material: Material) -> Material:
    """Returns the same cut-out with an alpha factor of 1, since physically based shaders test alpha without it."""
    if material.alpha_mode != "CLIP" or material.alpha >= 1:
        return material
    if material.alpha <= max(material.alpha_threshold, 0):
        return replace(material, alpha=0.0, alpha_mode="BLEND")
    return replace(material, alpha=1.0, alpha_threshold=material.alpha_threshold / material.alpha)


class TextureLayout:
    def __init__(self, converter: TextureConverter, report: Report) -> None:
        self.converter, self.report = converter, report

    def apply(self, material: Material, dialect: Dialect, metal_roughness: bool) -> Material:
        material = drop_unsupported(material, dialect, self.report)
        if metal_roughness or dialect == Dialect.NEXT:
            material = _with_factor_in_threshold(material)
        roles = misplaced_roles(material, dialect)
        if alpha := material.alpha_texture if "alpha" in roles else None:
            base = material.base_texture
            self._warn_of_sampling(material, base, alpha)
            made = self._make_image(base or alpha, "_alpha", self.converter.pack_alpha, base, alpha)
            material = replace(material, base_texture=made or base, alpha_texture=made and replace(made, channel="A"))
        if dialect == Dialect.RTSS and {"metallic", "roughness"} & set(roles):
            material = self._with_packed_map(material)
        if dialect != Dialect.NEXT:
            material = self._with_factors_baked(material, metal_roughness)
        for role, texture in material.textures().items():
            is_foreign = texture.found and texture.name.lower().endswith(NOT_LOADED_BY_OGRE)
            is_foreign = is_foreign or (dialect == Dialect.NEXT and self._is_misread_by_next(role, texture))
            if role != "alpha" and (is_foreign or role in misplaced_roles(material, dialect)):
                material = self._convert(material, role, texture, dialect)
        return material

    def _is_misread_by_next(self, role: str, texture: Texture) -> bool:
        """Ogre-Next shows an image of one channel in red, and takes a value from red alone."""
        with suppress(OvmeshError):
            if role in ("metallic", "roughness") and texture.channel == "RGB":
                return self.converter.has_colour(texture)
        return role in COLOUR_ROLES and is_grey_file(texture)

    def with_srgb_sum(self, material: Material) -> Material:
        """Darkens the base colour so that fixed function, which adds emission in sRGB, shows their sum as Blender does.

        Import splits texture blending into these two, and this joins them again.
        """
        base, glow = material.base_texture, material.emission_texture
        if material.unlit or not any(material.emission) or material.detail_texture or material.vertex_colour:
            return material
        like = base or glow
        if like is None or base == glow:
            rest = srgb_difference(np.array(material.base_colour), np.array(material.emission))
            red, green, blue = map(to_linear, rest.tolist())
            return replace(material, base_colour=(red, green, blue))
        if base and glow and _sampling(base) != _sampling(glow):
            return material
        made = self._make_image(
            like, "_lit", self.converter.subtract_glow, base, material.base_colour, glow, material.emission
        )
        return replace(material, base_colour=WHITE, base_texture=made) if made else material

    def _convert(self, material: Material, role: str, texture: Texture, dialect: Dialect) -> Material:
        if role in ("metallic", "roughness") and dialect == Dialect.NEXT:
            made = self._make_image(texture, f"_{role}", self.converter.read_channel, texture)
        else:
            is_grey = role in COLOUR_ROLES and texture.channel != "RGB"
            source = texture if is_grey else replace(texture, channel="RGB")
            read = self.converter.read_colours if role in COLOUR_ROLES else self.converter.decode
            made = self._make_image(source, "_grey" * is_grey, read, source)
            made = made and (made if is_grey else replace(made, channel=texture.channel))
        changes: dict[str, Any] = {f"{role}_texture": made}
        return replace(material, **changes) if made else without_texture(material, role)

    def _with_packed_map(self, material: Material) -> Material:
        roughness, metallic = material.roughness_texture, material.metallic_texture
        self._warn_of_sampling(material, roughness, metallic)
        like = roughness or metallic
        assert like is not None
        made = self._make_image(
            like, "_mr", self.converter.pack_metal_roughness, roughness, material.roughness, metallic, material.metallic
        )
        if made is None:
            return without_texture(without_texture(material, "metallic"), "roughness")
        textures = replace(made, channel="G"), replace(made, channel="B")
        return replace(
            material, roughness=1.0, roughness_texture=textures[0], metallic=1.0, metallic_texture=textures[1]
        )

    def _with_factors_baked(self, material: Material, metal_roughness: bool) -> Material:
        glow = material.emission_texture
        if glow and material.emission != WHITE and (metal_roughness or not is_plain_emissive(material)):
            made = self._make_image(glow, "_emission", self.converter.tint, glow, material.emission)
            material = replace(material, emission=WHITE, emission_texture=made or glow)
        if (normal := material.normal_texture) and material.normal_strength != 1:
            made = self._make_image(
                normal, "_scaled", self.converter.apply_normal_strength, normal, material.normal_strength
            )
            material = replace(material, normal_strength=1.0, normal_texture=made or normal)
        return material

    def _warn_of_sampling(self, material: Material, first: Texture | None, second: Texture | None) -> None:
        differs = first and second and _sampling(first) != _sampling(second)
        self.report.warn(
            "Textures with different UV maps or mappings were packed into one, which can have only one mapping",
            material.name,
            bool(differs),
        )

    def _make_image(self, like: Texture, tail: str, make: Callable[..., Array], *arguments: object) -> Texture | None:
        """Makes an image from textures; None, with a warning, if one is missing or cannot be decoded."""
        try:
            return self.converter.make_png(like, tail, make, *arguments)
        except OvmeshError as error:
            self.report.warn("Textures could not be converted", str(error))
            return None
