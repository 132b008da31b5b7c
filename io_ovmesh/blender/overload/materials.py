"""Blender's materials to `.ovmat` files, and back."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy

from ...files.digests import digest
from ...files.names import last_part
from ...files.staging import Staging
from ...files.suffixes import IMAGE_SUFFIXES
from ...formats.overload.ini_files import meta_path, read_ini
from ...formats.overload.ledger import Ledger
from ...formats.overload.material_file import parse_ovmat, read_ovmat
from ...formats.overload.project import OVMAT_SUFFIXES, Assets, is_engine_asset
from ...formats.overload.standard_shader import DEFAULT_MATERIAL, as_lit, from_file, to_file, with_sampler
from ...formats.overload.three_way import merged
from ...model.material import Material, Texture
from ...model.report import Report
from ...model.vertices import Array
from ..materials.building import build_material
from ..materials.images import ImageLoader, pixels_of, png_of, srgb_of
from ..materials.reading import MaterialReader, with_uv_sets
from ..names import fitted
from ..scenes.notes import AssetNote
from .references import kept_reference
from .textures import TextureExporter


def _checksum(material: Material) -> str:
    """With its name, so that a copy does not pass for the original."""
    return digest(ascii(material).encode() + b"".join(one.content or b"" for one in material.textures().values()))


def note_reference(material: bpy.types.Material, reference: str, assets: Assets, found: bool = True) -> None:
    looks = MaterialReader().read(material, Report())
    AssetNote(reference, str(assets.folder), _checksum(looks), found).keep_on(material)


class OvmatExporter:
    def __init__(self, ledger: Ledger, assets: Assets, staging: Staging, report: Report) -> None:
        self.ledger, self.assets, self.staging, self.report = ledger, assets, staging, report
        self._reader = MaterialReader()
        self._textures = TextureExporter(ledger, assets, staging, report)
        self._references: dict[bpy.types.Material | None, str] = {None: DEFAULT_MATERIAL}

    def reference_of(self, material: bpy.types.Material | None, mesh: Any) -> str:
        """`mesh` is one that uses it, and says what its UV maps are."""
        if material and material not in self._references:
            looks = self._reader.read(material, self.report)
            kept = kept_reference(material, lambda: _checksum(looks), self.assets)
            layers = list(enumerate(mesh.uv_layers)) if mesh else []
            uv_sets = {layer.name: n for n, layer in layers}
            uv_sets[""] = next((n for n, layer in layers if layer.active_render), 0)
            self._references[material] = kept or self._stage(material, as_lit(with_uv_sets(looks, uv_sets)))
        return self._references[material]

    def _stage(self, material: bpy.types.Material, looks: Material) -> str:
        ours = to_file(looks, self._textures.maps_of(looks), self.report).to_bytes()

        def merge(before: bytes, path: Path) -> bytes:
            return merged(parse_ovmat(before), parse_ovmat(ours), read_ovmat(path)).to_bytes()

        path = self.ledger.stage_merged("Materials", material.name_full, material.name, ".ovmat", ours, merge)
        return self.assets.reference_to(path)


def _recoded(texture: Texture, form: str, pixels: Array) -> Texture:
    """It is packed, since import writes no file."""
    return replace(texture, name=f"{PureWindowsPath(texture.name).stem}_{form}.png", path=None, content=png_of(pixels))


def _inverted(texture: Texture, factor: float) -> Texture:
    return _recoded(texture, "inverted", 1 - factor * pixels_of(texture)[..., 0])


class OvmatImporter:
    def __init__(self, assets: Assets, report: Report) -> None:
        self.assets, self.report = assets, report
        self._images = ImageLoader()
        self._materials: dict[object, bpy.types.Material] = {}

    def material_of(self, reference: str) -> bpy.types.Material | None:
        """One that is not found is a plain material that keeps its reference."""
        if not reference:
            return None
        path = self.assets.find(reference, OVMAT_SUFFIXES)
        if (key := path or reference) not in self._materials:
            looks = Material(PureWindowsPath(reference).stem)
            if path:
                looks = from_file(looks.name, read_ovmat(path), self._texture, _inverted, self.report)
            elif reference.replace("/", "\\") != DEFAULT_MATERIAL:
                self.report.warn("Materials were not found; their references are kept for export", reference)
            if (glow := looks.emission_texture) and glow.found and not glow.name.lower().endswith(".hdr"):
                glow = _recoded(glow, "srgb", srgb_of(pixels_of(glow)[..., :3]))
            material = self._materials[key] = bpy.data.materials.new(fitted(looks.name))
            build_material(material, replace(looks, emission_texture=glow), self._images)
            note_reference(material, reference, self.assets, path is not None)
        return self._materials[key]

    def _texture(self, reference: str) -> Texture:
        path = self.assets.find(reference, IMAGE_SUFFIXES)
        self.report.warn("Textures were not found", reference, path is None and not is_engine_asset(reference))
        return with_sampler(Texture(last_part(reference), path), read_ini(meta_path(path)) if path else {})
