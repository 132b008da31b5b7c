"""Gives each entity its model file, and its materials in the order of that file."""

from collections.abc import Sequence

import numpy as np

from ...formats.overload.ini_files import meta_path, stage_ini
from ...formats.overload.ledger import Ledger
from ...formats.overload.project import Assets
from ...formats.staging import Staging
from ...geometry.axes import Space
from ...geometry.weights import ENGINE_LIMIT
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.skeleton import Skeleton
from .. import access
from ..exporting.skinning import skins_of
from ..rig import Rig
from ..scenes.showing import Shown
from . import fbx_model
from .geometry import model_geometry
from .materials import OvmatExporter
from .poses import sampled_clips
from .references import kept_reference, mesh_checksum


class ModelExporter:
    def __init__(self, ledger: Ledger, assets: Assets, staging: Staging, clips: str, report: Report) -> None:
        self.ledger, self.assets, self.staging, self.clips, self.report = ledger, assets, staging, clips, report
        self._materials = OvmatExporter(ledger, assets, staging, report)

    def add(self, group: Sequence[Shown]) -> None:
        """Entities of one geometry, which may differ in their materials."""
        first = group[0]
        if reference := self._unedited(first):
            slots = [(0, slot) for slot in range(len(first.pieces[0].slots))]
        else:
            reference, slots = self._stage(group)
        for shown in group:
            pieces = shown.pieces
            shown.entity.mesh = reference
            shown.entity.materials = {
                index: self._materials.reference_of(pieces[piece].slots[slot].material, pieces[piece].source)
                for index, (piece, slot) in enumerate(slots)
            }

    def _unedited(self, shown: Shown) -> str:
        source = shown.pieces[0].source
        if source is None or shown.armature or shown.is_reshaped or shown.is_modified or source.shape_keys:
            return ""
        return kept_reference(source, lambda: mesh_checksum(source), self.assets)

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
        material_names = [pieces[piece].slots[slot].material for piece, slot in geometry.slots]
        content = fbx_model.model_bytes(
            name, geometry, [m.name if m else "Default" for m in material_names], skeleton, report
        )
        path = self.ledger.stage("Models", name, name, fbx_model.SUFFIX, content)
        stage_ini(self.staging, meta_path(path), fbx_model.META | (fbx_model.SKINNED_META if skeleton else {}))
        for shown in group:
            shown.entity.clip = _clip_to_play(shown, skeleton) if skeleton else None
        return self.assets.reference_to(path), geometry.slots


def _clip_to_play(shown: Shown, skeleton: fbx_model.Skeleton) -> str:
    """The one that the armature plays in Blender; with none it rests."""
    data = shown.holder.animation_data
    assigned = data.action if data else None
    return next((clip.name for clip in skeleton.clips if clip.is_timeline or (assigned and clip.action == assigned)), "")
