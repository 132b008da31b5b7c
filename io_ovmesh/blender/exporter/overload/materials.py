"""Blender's materials to `.ovmat` files, and back."""

from functools import cache, partial
from pathlib import Path

import bpy

from ....files.names import numbered
from ....files.staging import Staging
from ....formats.overload.ledger import Ledger
from ....formats.overload.material_file import MaterialFile, parse_ovmat, read_ovmat
from ....formats.overload.project import Assets
from ....formats.overload.standard_shader import DEFAULT_MATERIAL, as_lit, to_file
from ....formats.overload.textures import TextureExporter
from ....formats.overload.three_way import merge_changes
from ....geometry.facing import points_inward
from ....model.material import Material
from ....model.report import Report
from ....model.vertices import POSITION
from ....textures.convert import TextureConverter
from ...common.images import decode_texture
from ...common.material_reader import MaterialReader, with_uv_sets
from ...common.overload_references import material_checksum, unedited_reference
from ..animation.recall import Recall
from ..baking.abilities import OVERLOAD, Abilities
from ..material.scene_light import INWARD
from ..mesh.evaluation import MeshInstance
from ..reuse.results import Reuse


class OvmatExporter:
    def __init__(self, ledger: Ledger, assets: Assets, staging: Staging, max_size: int, report: Report) -> None:
        self.ledger, self.assets, self.staging, self.report = ledger, assets, staging, report
        self.read, self._kept = cache(MaterialReader().examine), cache(self._unedited_reference)
        self._textures = TextureExporter(ledger, assets, staging, TextureConverter(decode_texture), max_size, report)
        self._references: dict[tuple[bpy.types.Material, Material], str] = {}
        self._with_uv_sets = cache(lambda material, sets: with_uv_sets(self.read(material).appearance, dict(sets)))
        self._labels: set[str] = set()
        self.blended: set[str] = set()
        """The references of the materials whose picture depends on the order of their triangles."""
        self.has_metal = False

    def _unedited_reference(self, material: bpy.types.Material) -> str:
        return unedited_reference(material, lambda: material_checksum(self.read(material).appearance), self.assets)

    def abilities_for(self, material: bpy.types.Material, _mesh: object) -> Abilities | None:
        """Returns what a material is to be baked for; None if it goes out as the reference that it came from."""
        return None if self._kept(material) else OVERLOAD

    def check_faces(self, instance: MeshInstance, reuse: Reuse | None) -> None:
        """Warns if faces of new, two-sided materials point inward, since Overload lights only their front."""
        parts = {
            slot: (instance.surface.channels[POSITION], triangles)
            for (slot, corners), triangles in instance.surface.parts.items()
            if corners == 3
            and (one := instance.slots[slot].material)
            and not (one.use_backface_culling or self._kept(one))
        }
        if parts:
            subject = "inward", instance.name
            recall = reuse.recall(subject, partial(reuse.describe_surface, instance.surface)) if reuse else Recall()
            self.report.warn(INWARD, instance.name, recall(list(parts), lambda: points_inward(list(parts.values()))))

    def export_material(self, instance: MeshInstance, slot: int) -> str:
        """Returns the reference of a slot's material."""
        if (material := instance.slots[slot].material) is None:
            return DEFAULT_MATERIAL
        reading, baked = self.read(material), instance.surface.appearances.get(slot)
        appearance = baked or self._with_uv_sets(material, tuple(instance.surface.uv_sets.items()))
        if (key := (material, appearance)) not in self._references:
            reading.report_losses(material.name, self.report, is_baked=baked is not None)
            own_name = "" if appearance.name == reading.appearance.name else appearance.name
            self._references[key] = self._kept(material) or self._stage(material, own_name, as_lit(appearance))
            self.has_metal |= appearance.metallic > 0 and not appearance.unlit
            if appearance.alpha_mode in ("BLEND", "ADD"):
                self.blended.add(self._references[key])
        return self._references[key]

    def _stage(self, material: bpy.types.Material, own_name: str, appearance: Material) -> str:
        """Stages a material. `own_name` is that of one that was baked for one mesh."""
        file = to_file(appearance, self._textures.export_maps(appearance), self.report)
        label = next(label for label in numbered(own_name or material.name_full) if label not in self._labels)
        self._labels.add(label)
        return self.stage_own(file, label, own_name or material.name)

    def stage_own(self, file: MaterialFile, label: str, name: str) -> str:
        """Stages a material file, merged with what the editor changed in it, and returns its reference."""
        ours = file.to_bytes()

        def merge(before: bytes, path: Path) -> bytes:
            return merge_changes(parse_ovmat(before), parse_ovmat(ours), read_ovmat(path)).to_bytes()

        return self.assets.reference_to(self.ledger.stage_merged("Materials", label, name, ".ovmat", ours, merge))
