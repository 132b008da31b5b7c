"""Gives each entity its model file, and its materials in the order of that file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ....files.suffixes import MODEL_SUFFIXES
from ....formats.overload.ini_files import meta_path, stage_ini
from ....geometry.axes import Space
from ....geometry.placement import is_flat
from ....model.choices import Clips
from ....model.errors import OvmeshError
from ....model.report import Report
from ...common.digests import round_matrix
from ...common.names import name_in_file
from ...common.overload_references import model_checksum, unedited_reference
from ...common.progress import Progress
from ...common.selection import deforming_armature
from ..builder import MeshExportBuilder
from ..reuse.results import Reuse
from ..scene.instances import EntityGeometry
from . import fbx_model
from .clips import ModelSampler, player_for
from .geometry import build_model_geometry
from .materials import OvmatExporter


@dataclass(frozen=True)
class _Model:
    """What the next export needs to know of a model that has not changed."""

    signature: str
    slots: list[tuple[int, int]]
    clips: list[str]
    """The one that each of its entities plays; empty for a model without bones."""


class ModelExporter:
    def __init__(self, builder: MeshExportBuilder, materials: OvmatExporter) -> None:
        self.builder, self.clips, self.report = builder, builder.options.clips, builder.report
        self.materials, self.ledger, self.assets = materials, materials.ledger, materials.assets

    def add_all(self, groups: Sequence[Sequence[EntityGeometry]], progress: Progress) -> None:
        """Exports groups of entities that have one geometry, and may differ in their materials."""
        kept = [self._unedited_reference(group[0]) for group in groups]
        for path in filter(None, (self.assets.find(reference, MODEL_SUFFIXES) for reference in kept if reference)):
            self.ledger.hold(path)
        for group, kept_as in progress.step_through(list(zip(groups, kept, strict=True))):
            if kept_as:
                self._keep(group, kept_as)
            else:
                self._stage(group)

    def _give_model(self, group: Sequence[EntityGeometry], reference: str, slots: Sequence[tuple[int, int]]) -> None:
        """Gives entities a model, and the material of each instance and slot in it."""
        self.materials.check_faces(group[0].instances[0], self.builder.reuse)
        for shown in group:
            shown.entity.mesh = reference
            shown.entity.materials = {
                index: self.materials.export_material(shown.instances[instance], slot)
                for index, (instance, slot) in enumerate(slots)
            }

    def _unedited_reference(self, shown: EntityGeometry) -> str:
        instance = shown.instances[0]
        if instance.source is None or shown.is_reshaped or shown.is_modified or shown.movers:
            return ""
        if instance.surface.has_made_uvs:
            return ""
        if shown.armature and (self.clips != Clips.ACTIONS or deforming_armature(instance.owner) != shown.armature):
            return ""
        obj = instance.owner if shown.armature else shown.maker()
        return unedited_reference(instance.source, lambda: model_checksum(obj), self.assets)

    def _keep(self, group: Sequence[EntityGeometry], reference: str) -> None:
        for shown in group:
            if action := shown.armature and _assigned_action(shown):
                shown.entity.clip = name_in_file(action)
        self._give_model(group, reference, [(0, slot) for slot in range(len(group[0].instances[0].slots))])

    def _stage(self, group: Sequence[EntityGeometry]) -> None:
        first, report, reuse = group[0], self.report, self.builder.reuse
        name = first.file_stem()
        for instance in first.instances:
            kind = "Overload has no shape keys, so these were exported with their present mix"
            report.warn(kind, instance.name, bool(instance.source and instance.source.shape_keys))
        if first.armature and not abs(np.linalg.det(first.matrix)) > 0:
            raise OvmeshError(f"{first.armature.name!r} has a scale of 0")
        writers: list[Callable[[], bytes]] = []

        def build(notices: Report = report) -> _Model:
            model, write = self._build(group, name, notices)
            writers.append(write)
            return model

        def write() -> bytes:
            if not writers:  # The model was remembered, but its file is gone.
                build(Report())
            return writers[0]()

        model = reuse.get(("model", name), lambda: self._describe(group, reuse), build, report) if reuse else build()
        path = self.ledger.stage("Models", name, name, fbx_model.SUFFIX, model.signature, write)
        self._give_model(group, self.assets.reference_to(path), model.slots)
        for number, shown in enumerate(group):
            shown.entity.clip = model.clips[number] if model.clips else None
        blends = any(name in self.materials.blended for shown in group for name in shown.entity.materials.values())
        flags = (fbx_model.SKINNED_META if model.clips else {}) | (fbx_model.BLENDED_META if blends else {})
        stage_ini(self.materials.staging, meta_path(path), fbx_model.META | flags)

    def _describe(self, group: Sequence[EntityGeometry], reuse: Reuse) -> object:
        """Returns all that `_build` reads."""
        first = group[0]
        geometry = reuse.describe_instances(*first.in_file(Space()))
        if not _is_sampled(first):
            return geometry
        player, to_file = (
            player_for(first, self.builder),
            first.leftover @ Space().to_file @ np.linalg.inv(first.matrix),
        )
        return (
            *(geometry, first.has_instances, list(map(_assigned_action, group))),
            round_matrix(first.matrix * [1, 1, 1, 0]),
            reuse.describe_instances(first.instances, to_file),
            reuse.describe_motion([*player.objects, *player.owners], to_file),
        )

    def _build(self, group: Sequence[EntityGeometry], name: str, report: Report) -> tuple[_Model, Callable[[], bytes]]:
        """Returns a model, and what writes its file."""
        first = group[0]
        instances, matrix = first.in_file(Space())
        sampler = ModelSampler(first, first.leftover @ Space().to_file, self.builder) if _is_sampled(first) else None
        skins = sampler.sample(report) if sampler else None
        skeleton = sampler.rig if sampler and skins else None
        geometry = build_model_geometry(instances, matrix, skins, name, report)
        materials = [instances[instance].slots[slot].material for instance, slot in geometry.slots]
        names = [material.name if material else "Default" for material in materials]
        clips = list(map(sampler.clip_of, group)) if sampler and skeleton else []
        model = _Model(fbx_model.signature(geometry, names, skeleton), geometry.slots, clips)
        return model, lambda: fbx_model.write_fbx(name, geometry, names, skeleton, self.report)


def _is_sampled(shown: EntityGeometry) -> bool:
    return bool(shown.armature or (shown.movers and not is_flat(shown.matrix)))


def _assigned_action(shown: EntityGeometry) -> bpy.types.Action | None:
    return shown.holder.animation_data.action if shown.holder.animation_data else None
