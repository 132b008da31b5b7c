"""Gives each texture the form in which the Standard shader reads it. A file that has it already is copied."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from ...files.digests import digest
from ...files.staging import Staging
from ...formats.overload.ini_files import meta_path, read_ini, stage_ini
from ...formats.overload.ledger import Ledger
from ...formats.overload.material_file import TEXTURE_SUFFIXES
from ...formats.overload.project import Assets
from ...formats.overload.standard_shader import MAPS, sampler_settings
from ...geometry.vectors import unit
from ...model.material import Material, Texture
from ...model.report import Report
from ...model.vertices import Array
from ..materials.images import LUMINANCE, bytes_of, linear_of, pixels_of, png_of

ONE_LEVEL = 1 / 255


class TextureExporter:
    def __init__(self, ledger: Ledger, assets: Assets, staging: Staging, report: Report) -> None:
        self.ledger, self.assets, self.staging, self.report = ledger, assets, staging, report
        self._references: dict[Hashable, str] = {}
        self._staged: dict[Hashable, str] = {}

    def maps_of(self, material: Material) -> dict[str, str]:
        """The reference of each role's texture."""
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
            role: self._reference(texture, forms.get(role, "grey"), material.normal_strength if role == "normal" else 1)
            for role, texture in textures.items()
        }

    def _reference(self, texture: Texture, form: str, strength: float) -> str:
        sampler = sampler_settings(texture)
        key = (texture.source, texture.channel, form, strength, *sampler.items())
        if key not in self._references:
            stem, suffix = PurePath(texture.name).stem, PurePath(texture.name).suffix.lower()
            pixels = _converted(texture, form, strength)
            if pixels is None and suffix in TEXTURE_SUFFIXES:
                content = bytes_of(texture)
            else:
                stem += "" if pixels is None else f"_{form if texture.channel == 'RGB' else texture.channel.lower()}"
                content, suffix = png_of(pixels_of(texture) if pixels is None else pixels), ".png"
            self._references[key] = self._stage(stem, suffix, content, sampler)
        return self._references[key]

    def _stage(self, stem: str, suffix: str, content: bytes, sampler: dict[str, str]) -> str:
        key = (content, *sampler.items())
        if key not in self._staged:
            label = " ".join([stem + suffix, *sampler.values()])
            path = self.ledger.stage("Textures", label, stem, suffix, digest(content), lambda: content)
            stage_ini(self.staging, meta_path(path), sampler | read_ini(meta_path(path)))
            self._staged[key] = self.assets.reference_to(path)
        return self._staged[key]


def _converted(texture: Texture, form: str, strength: float) -> Array | None:
    """None where the file's pixels serve as they are."""
    name = texture.name.lower()
    unchanged = {
        "as_is": True,
        "normal": strength == 1,
        "opaque": name.endswith((".jpg", ".jpeg", ".hdr")),
        "linear": name.endswith(".hdr"),
    }
    if unchanged.get(form) if texture.channel == "RGB" else (form, texture.channel) == ("grey", "R"):
        return None
    pixels = pixels_of(replace(texture, channel="RGB"))
    colours = pixels[..., :3] if texture.channel == "RGB" else pixels[..., ["RGBA".index(texture.channel)]]
    if form == "linear":
        return linear_of(colours)
    if form == "normal":
        # The shader has no strength, so the flat normal is mixed in here as Blender does it.
        flat = np.array([0, 0, 1], np.float32)
        return unit(flat + (2 * colours - 1 - flat) * max(strength, 0), (0.0, 0.0, 1.0)) / 2 + 0.5
    if texture.channel != "RGB":
        return colours
    if form == "opaque":
        return colours if pixels[..., 3].min() < 1 else None
    grey = colours @ LUMINANCE
    return grey if np.abs(grey - colours[..., 0]).max() > ONE_LEVEL else None
