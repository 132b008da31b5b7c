"""Blender's materials to `.ovmat` files, and back."""

from pathlib import Path
from typing import Any

import bpy

from ....files.staging import Staging
from ....formats.overload.ledger import Ledger
from ....formats.overload.material_file import parse_ovmat, read_ovmat
from ....formats.overload.project import Assets
from ....formats.overload.standard_shader import DEFAULT_MATERIAL, as_lit, to_file
from ....formats.overload.textures import TextureExporter
from ....formats.overload.three_way import merge_changes
from ....model.material import Material
from ....model.report import Report
from ....textures.convert import TextureConverter
from ...common.images import decode_texture
from ...common.material_reader import MaterialReader, with_uv_sets
from ...common.overload_references import material_checksum, unedited_reference


class OvmatExporter:
    def __init__(self, ledger: Ledger, assets: Assets, staging: Staging, max_size: int, report: Report) -> None:
        self.ledger, self.assets, self.staging, self.report = ledger, assets, staging, report
        self._reader = MaterialReader()
        self._textures = TextureExporter(ledger, assets, staging, TextureConverter(decode_texture), max_size, report)
        self._references: dict[bpy.types.Material | None, str] = {None: DEFAULT_MATERIAL}

    def export_material(self, material: bpy.types.Material | None, mesh: Any) -> str:
        """`mesh` is one that uses it, and says what its UV maps are."""
        if material and material not in self._references:
            appearance = self._reader.read(material, self.report)
            kept = unedited_reference(material, lambda: material_checksum(appearance), self.assets)
            layers = list(enumerate(mesh.uv_layers)) if mesh else []
            uv_sets = {layer.name: n for n, layer in layers}
            uv_sets[""] = next((n for n, layer in layers if layer.active_render), 0)
            self._references[material] = kept or self._stage(material, as_lit(with_uv_sets(appearance, uv_sets)))
        return self._references[material]

    def _stage(self, material: bpy.types.Material, appearance: Material) -> str:
        ours = to_file(appearance, self._textures.export_maps(appearance), self.report).to_bytes()

        def merge(before: bytes, path: Path) -> bytes:
            return merge_changes(parse_ovmat(before), parse_ovmat(ours), read_ovmat(path)).to_bytes()

        path = self.ledger.stage_merged("Materials", material.name_full, material.name, ".ovmat", ours, merge)
        return self.assets.reference_to(path)
