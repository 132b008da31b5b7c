"""Makes materials of `.ovmat` files."""

from dataclasses import replace
from pathlib import PureWindowsPath

import bpy

from ....files.names import last_part
from ....files.suffixes import IMAGE_SUFFIXES, OVMAT_SUFFIXES
from ....formats.overload.ini_files import meta_path, read_ini
from ....formats.overload.material_file import read_ovmat
from ....formats.overload.project import Assets, is_engine_asset
from ....formats.overload.standard_shader import DEFAULT_MATERIAL, from_file, with_sampler
from ....model.material import Material, Texture
from ....model.report import Report
from ....textures.convert import TextureConverter
from ...common.images import ImageLoader, decode_texture
from ...common.material_reader import MaterialReader
from ...common.names import blender_name
from ...common.overload_references import material_checksum
from ...common.scene_metadata import AssetMetadata
from ..material.nodes import build_material


def store_reference(material: bpy.types.Material, reference: str, assets: Assets, found: bool = True) -> None:
    appearance = MaterialReader().read(material, Report())
    AssetMetadata(reference, str(assets.folder), material_checksum(appearance), found).store(material)


class OvmatImporter:
    def __init__(self, assets: Assets, report: Report) -> None:
        self.assets, self.report = assets, report
        self._images, self._converter = ImageLoader(), TextureConverter(decode_texture)
        self._materials: dict[object, bpy.types.Material] = {}

    def material_of(self, reference: str) -> bpy.types.Material | None:
        """Imports a material. A missing one becomes a plain material that keeps its reference."""
        if not reference:
            return None
        path = self.assets.find(reference, OVMAT_SUFFIXES)
        if (key := path or reference) not in self._materials:
            appearance = Material(PureWindowsPath(reference).stem)
            if path:
                appearance = from_file(appearance.name, read_ovmat(path), self._texture, self._invert, self.report)
            elif reference.replace("/", "\\") != DEFAULT_MATERIAL:
                self.report.warn("Materials were not found; their references are kept for export", reference)
            if (glow := appearance.emission_texture) and glow.found and not glow.name.lower().endswith(".hdr"):
                glow = self._converter.make_png(glow, "_srgb", self._converter.delinearise, glow)
            material = self._materials[key] = bpy.data.materials.new(blender_name(appearance.name))
            build_material(material, replace(appearance, emission_texture=glow), self._images)
            store_reference(material, reference, self.assets, path is not None)
        return self._materials[key]

    def _invert(self, texture: Texture, factor: float) -> Texture:
        return self._converter.make_png(texture, "_inverted", self._converter.invert, texture, factor)

    def _texture(self, reference: str) -> Texture:
        path = self.assets.find(reference, IMAGE_SUFFIXES)
        self.report.warn("Textures were not found", reference, path is None and not is_engine_asset(reference))
        return with_sampler(Texture(last_part(reference), path), read_ini(meta_path(path)) if path else {})
