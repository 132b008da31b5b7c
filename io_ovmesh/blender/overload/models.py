"""Gives each entity its model file, and its materials in the order of that file."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...files.staging import Staging
from ...formats.overload.ini_files import meta_path, stage_ini
from ...formats.overload.ledger import Ledger
from ...formats.overload.project import MODEL_SUFFIXES, Assets
from ...geometry.axes import Space
from ...geometry.weights import ENGINE_LIMIT
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.skeleton import Skeleton
from .. import access
from ..exporting.selection import deforming_armature
from ..exporting.skinning import skins_of
from ..names import name_in_file
from ..progress import Progress
from ..rig import Rig
from ..scenes.showing import Shown
from . import fbx_model
from .geometry import model_geometry
from .materials import OvmatExporter
from .poses import sampled_clips
from .references import kept_reference, model_checksum


class ModelExporter:
    def __init__(self, ledger: Ledger, assets: Assets, staging: Staging, clips: str, report: Report) -> None:
        self.ledger, self.assets, self.staging, self.clips, self.report = ledger, assets, staging, clips, report
        self._materials = OvmatExporter(ledger, assets, staging, report)

    def add_all(self, groups: Sequence[Sequence[Shown]], progress: Progress) -> None:
        """The entities of a group have one geometry, and may differ in their materials."""
        kept = [self._unedited(group[0]) for group in groups]
        for path in filter(None, (self.assets.find(reference, MODEL_SUFFIXES) for reference in kept if reference)):
            self.ledger.hold(path)
        for group, kept_as in progress.through(list(zip(groups, kept, strict=True))):
            reference, slots = self._keep(group, kept_as) if kept_as else self._stage(group)
            for shown in group:
                pieces = shown.pieces
                shown.entity.mesh = reference
                shown.entity.materials = {
                    index: self._materials.reference_of(pieces[piece].slots[slot].material, pieces[piece].source)
                    for index, (piece, slot) in enumerate(slots)
                }

    def _unedited(self, shown: Shown) -> str:
        piece = shown.pieces[0]
        if piece.source is None or shown.is_reshaped or shown.is_modified:
            return ""
        if shown.armature and (self.clips != "ACTIONS" or deforming_armature(piece.owner) != shown.armature):
            return ""
        obj = piece.owner if shown.armature else shown.maker()
        return kept_reference(piece.source, lambda: model_checksum(obj), self.assets)

    def _keep(self, group: Sequence[Shown], reference: str) -> tuple[str, list[tuple[int, int]]]:
        for shown in group:
            if action := shown.armature and _assigned_action(shown):
                shown.entity.clip = name_in_file(action)
        return reference, [(0, slot) for slot in range(len(group[0].pieces[0].slots))]

    def _stage(self, group: Sequence[Shown]) -> tuple[str, list[tuple[int, int]]]:
        first, report = group[0], self.report
        name, (pieces, matrix) = first.file_stem(), first.in_file(Space())
        for piece in pieces:
            kind = "Overload has no shape keys, so these have the shape that they show"
            report.warn(kind, piece.name, bool(piece.source and piece.source.shape_keys))
        skeleton, skins = None, None
        if armature := first.armature:
            if not abs(np.linalg.det(first.matrix)) > 0:
                raise OvmeshError(f"{armature.name!r} has a scale of 0")
            rig = Rig(armature, list(access.armature_data(armature).bones), np.eye(4), Skeleton())
            skins = skins_of(pieces, rig, ENGINE_LIMIT, report)
            skeleton = fbx_model.Skeleton(armature, matrix @ first.matrix, sampled_clips(armature, self.clips))
        geometry = model_geometry(pieces, matrix, skins, name, report)
        materials = [pieces[piece].slots[slot].material for piece, slot in geometry.slots]
        names = [material.name if material else "Default" for material in materials]
        path = self.ledger.stage(
            "Models", name, name, fbx_model.SUFFIX, fbx_model.signature(geometry, names, skeleton),
            lambda: fbx_model.model_bytes(name, geometry, names, skeleton, report),
        )  # fmt: skip
        stage_ini(self.staging, meta_path(path), fbx_model.META | (fbx_model.SKINNED_META if skeleton else {}))
        for shown in group:
            shown.entity.clip = _clip_to_play(shown, skeleton) if skeleton else None
        return self.assets.reference_to(path), geometry.slots


def _assigned_action(shown: Shown) -> bpy.types.Action | None:
    return shown.holder.animation_data.action if shown.holder.animation_data else None


def _clip_to_play(shown: Shown, skeleton: fbx_model.Skeleton) -> str:
    """The one that the armature plays in Blender; with none it rests."""
    action = _assigned_action(shown)
    return next((clip.name for clip in skeleton.clips if clip.is_timeline or (action and clip.action == action)), "")
