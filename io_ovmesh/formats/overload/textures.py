"""Gives each texture the form in which the Standard shader reads it. A file that has it already is copied."""

from collections.abc import Hashable
from functools import partial
from pathlib import PurePath

import numpy as np

from ...files.digests import digest
from ...files.staging import Staging
from ...files.suffixes import OVERLOAD_IMAGE_SUFFIXES
from ...model.material import Material, Texture
from ...model.report import Report
from ...model.vertices import Array
from ...textures.cache import ENCODED
from ...textures.convert import TextureConverter
from ...textures.pixels import encode_pixels, read_bytes, stack_planes
from ...textures.resize import Usage, capped_size, resize, usage_of
from .ini_files import meta_path, read_ini, stage_ini
from .ledger import Ledger
from .project import Assets
from .standard_shader import MAPS, sampler_settings


class TextureExporter:
    def __init__(
        self,
        ledger: Ledger,
        assets: Assets,
        staging: Staging,
        converter: TextureConverter,
        max_size: int,
        report: Report,
    ) -> None:
        self.converter, self.max_size = converter, max_size
        self.ledger, self.assets, self.staging, self.report = ledger, assets, staging, report
        self._references: dict[Hashable, str] = {}
        self._staged: dict[Hashable, str] = {}

    def export_maps(self, material: Material) -> dict[str, str]:
        """Exports a material's textures, and returns the reference of each role's."""
        textures = {role: texture for role, texture in material.textures().items() if role in MAPS}
        for role in [role for role, texture in textures.items() if not texture.found]:
            self.report.warn("Textures were not found", textures.pop(role).name)
        base, alpha = textures.get("base"), textures.pop("alpha", None)
        alpha = None if material.alpha_mode == "OPAQUE" else alpha
        # The shader always takes the colour map's alpha, also for shadows.
        in_base = bool(base and alpha and (base.source, base.channel, alpha.channel) == (alpha.source, "RGB", "A"))
        if alpha and not in_base:
            textures["alpha"] = alpha
        forms = {"base": "as_is" if in_base else "opaque", "normal": "normal", "emission": "linear"}
        return {
            role: self._export_texture(
                texture,
                forms.get(role, "grey"),
                material.normal_strength if role == "normal" else 1,
                usage_of(texture.name, material) if role in ("base", "normal") else Usage(nearest=texture.nearest),
            )
            for role, texture in textures.items()
        }

    def _export_texture(self, texture: Texture, form: str, strength: float, usage: Usage) -> str:
        sampler = sampler_settings(texture)
        key = (texture.source, texture.channel, form, strength, usage, *sampler.items())
        if key not in self._references:
            inputs = "overload", texture, form, strength, usage, self.max_size
            make = partial(self._encode, texture, form, strength, usage)
            content, tail = ENCODED.get(inputs, make, lambda made: len(made[0] or b""))
            name = PurePath(texture.name)
            suffix = ".png" if content else name.suffix.lower()
            self._references[key] = self._stage(name.stem + tail, suffix, content or read_bytes(texture), sampler)
        return self._references[key]

    def _encode(self, texture: Texture, form: str, strength: float, usage: Usage) -> tuple[bytes | None, str]:
        """Returns a PNG, or None where the file serves as it is; and what its name gains."""
        pixels, suffix = self._convert(texture, form, strength), PurePath(texture.name).suffix.lower()
        tail = "" if pixels is None else f"_{form if texture.channel == 'RGB' else texture.channel.lower()}"
        if self.max_size and suffix != ".hdr":
            pixels = self._shrink(texture, pixels, usage)
        if pixels is None and suffix in OVERLOAD_IMAGE_SUFFIXES:
            return None, tail
        return encode_pixels(self.converter.decode(texture) if pixels is None else pixels), tail

    def _shrink(self, texture: Texture, converted: Array | None, usage: Usage) -> Array | None:
        """Returns `converted` itself unless the image is too large."""
        pixels = np.atleast_3d(self.converter.decode(texture) if converted is None else converted)
        size, channels = capped_size(pixels.shape[:2], self.max_size), pixels.shape[2]
        if size == pixels.shape[:2]:
            return converted
        return resize(stack_planes([pixels, *[1.0] * (4 - channels)]), size, usage)[..., :channels]

    def _stage(self, stem: str, suffix: str, content: bytes, sampler: dict[str, str]) -> str:
        key = (content, *sampler.items())
        if key not in self._staged:
            label = " ".join([stem + suffix, *sampler.values()])
            path = self.ledger.stage("Textures", label, stem, suffix, digest(content), lambda: content)
            stage_ini(self.staging, meta_path(path), sampler | read_ini(meta_path(path)))
            self._staged[key] = self.assets.reference_to(path)
        return self._staged[key]

    def _convert(self, texture: Texture, form: str, strength: float) -> Array | None:
        """Returns the pixels that the shader needs; None where the file's serve as they are."""
        name, converter = texture.name.lower(), self.converter
        unchanged = {
            "as_is": True,
            "normal": strength == 1,
            "opaque": name.endswith((".jpg", ".jpeg", ".hdr")),
            "linear": name.endswith(".hdr"),
        }
        if unchanged.get(form) if texture.channel == "RGB" else (form, texture.channel) == ("grey", "R"):
            return None
        if form == "linear":
            return converter.linearise(texture)
        if form == "normal":
            return converter.apply_normal_strength(texture, strength)
        if texture.channel != "RGB":
            return converter.read_channel(texture)
        if form == "opaque":
            pixels = converter.read_colours(texture)
            return pixels[..., :3] if pixels[..., 3].min() < 1 or name.endswith(".exr") else None
        return converter.read_channel(texture) if converter.has_colour(texture) else None
