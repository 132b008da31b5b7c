"""Lays out a material's maps as Kenshi's shaders read them. The game takes them from its own editor, not a script."""

from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from ....model.choices import KenshiMaps
from ....model.errors import OvmeshError
from ....model.material import WHITE, Material, Statement, Texture
from ....model.report import Report
from ....model.vertices import Array
from ....textures.convert import TextureConverter
from ....textures.pixels import stack_planes, to_srgb_pixels
from .references import plain_technique

MAP_FIELDS = {"normal_texture", "normal_strength", "metallic", "metallic_texture", "roughness_texture"}
NO_CUT_OUT = "Kenshi cuts a surface out by the alpha of its normal map, and these materials have none"
SCHEME = "kenshi_maps"


def with_maps_named(material: Statement, maps: list[Texture]) -> Statement:
    """Adds a technique that is never drawn, by which the maps go wherever the material does."""
    technique = plain_technique((texture.name for texture in maps), scheme=SCHEME)
    return replace(material, children=(*(material.children or ()), technique)) if maps else material


def _is_dds(texture: Texture | None) -> bool:
    """Tells an image that was made for the game already."""
    return bool(texture and texture.name.lower().endswith(".dds"))


class KenshiLayout:
    def __init__(self, converter: TextureConverter, report: Report) -> None:
        self._converter, self._read, self._report = converter, converter.read_scaled, report

    def apply(self, material: Material, kind: KenshiMaps) -> tuple[Material, list[Texture]]:
        """Returns what a fixed-function script can show of a material, and the other maps."""
        try:
            return self._apply(material, kind)
        except OvmeshError as error:
            self._report.warn("Textures could not be converted", str(error))
            return material, []

    def _apply(self, material: Material, kind: KenshiMaps) -> tuple[Material, list[Texture]]:
        make, base, normal = self._converter.make_png, material.base_texture, material.normal_texture
        like, maps = Texture(f"{PureWindowsPath(base.name).stem if base else material.name}.png"), []
        if normal:
            is_ready = _is_dds(normal) and material.normal_strength == 1 and kind != KenshiMaps.BODY
            maps.append(normal if is_ready else make(normal, "", self._pack_normal, material, kind))
        if material.metallic and kind != KenshiMaps.BODY:
            tail = "_colormap" if kind == KenshiMaps.ARMOUR else "_metal"
            maps.append(make(like, tail, self._pack_metalness, material, kind))
        is_opaque = material.alpha_mode == "OPAQUE" or bool(normal and kind != KenshiMaps.BODY and maps[0] != normal)
        self._report.inform(NO_CUT_OUT, material.name, not (is_opaque or normal))
        is_ready = _is_dds(base) and material.base_colour == WHITE and not material.roughness_texture
        if is_opaque and not is_ready and (base or maps or material.roughness_texture):
            diffuse = make(base or like, "", self._pack_diffuse, material)
            material = replace(material, base_colour=WHITE, base_texture=diffuse, alpha_mode="OPAQUE")
            material = replace(material, alpha=1.0, alpha_texture=None, roughness_texture=None)
        return replace(material, normal_texture=None, metallic=0.0, metallic_texture=None), maps

    def _pack_diffuse(self, material: Material) -> Array:
        """Returns the colour, with gloss as its alpha. An image's alpha that Blender does not show is that."""
        base, gloss = material.base_texture, 1 - self._read(material.roughness_texture, material.roughness)
        if base is None:
            return stack_planes([*to_srgb_pixels(np.array(material.base_colour)).tolist(), gloss])
        pixels = self._converter.read_colours(base)
        has_gloss = pixels[..., 3].min() < 1 and not (material.roughness_texture or material.alpha_texture)
        colours = pixels[..., :3] if material.base_colour == WHITE else self._converter.tint(base, material.base_colour)
        return stack_planes([colours, pixels[..., 3] if has_gloss else gloss])

    def _pack_normal(self, material: Material, kind: KenshiMaps) -> Array:
        assert material.normal_texture is not None
        if _is_dds(material.normal_texture) and kind == KenshiMaps.BODY:
            pixels = self._converter.decode(material.normal_texture)
            if np.abs(pixels[..., 2] - pixels[..., 1]).mean() < 0.05:  # Grey, and so one of the game's own.
                return pixels
        red, green, blue = np.moveaxis(
            self._converter.apply_normal_strength(material.normal_texture, material.normal_strength), 2, 0
        )
        # Only the shaders of what is worn, and of animals, take green to point up.
        green = green if kind == KenshiMaps.ARMOUR else 1 - green
        if kind == KenshiMaps.BODY:
            return stack_planes([green, green, green, red])
        opacity = 1.0 if material.alpha_mode == "OPAQUE" else self._read(material.alpha_texture, material.alpha)
        return stack_planes([red, green, blue, opacity])

    def _pack_metalness(self, material: Material, kind: KenshiMaps) -> Array:
        """Armour has it in the blue of its colour map, whose red and green say where it is dyed."""
        metalness = self._read(material.metallic_texture, material.metallic)
        return stack_planes([0.0, 0.0, metalness] if kind == KenshiMaps.ARMOUR else [metalness] * 3)
