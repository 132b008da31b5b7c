"""What a rig's skeleton file and its files of one clip share: how they are encoded, and which are our own."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...files.digests import digest_file
from ...files.staging import Status
from ...formats.ogre.output_folder import OutputFolder
from ...geometry.keyframes import still_track
from ...model.animation import Clip
from ...model.choices import ByteOrder
from ...model.options import VERSIONS, ExportOptions
from ...model.report import Report
from ...model.skeleton import Skeleton
from ..common import access
from ..common.properties import settings_of
from .animation.skeleton import ExportedSkeleton
from .assembly import MeshExport

CHANGED_THERE = "The skeleton file has changed since it was imported, and stays as it is now"


class RigFiles:
    """The skeleton of one model, and the folder that its files go to."""

    def __init__(self, model: MeshExport, exported: ExportedSkeleton, folder: OutputFolder, report: Report) -> None:
        self.exported, self.folder, self.report, self.staging = exported, folder, report, folder.staging
        self.armature = access.armature_data(exported.rig.object)
        self.settings, self.options = settings_of(self.armature), skeleton_options(model)
        self.skeleton, self.objects = exported.skeleton, [exported.rig.object.name, self.armature.name]
        self.converts = folder.as_xml or model.options.resolved.version or model.options.byte_order != ByteOrder.AUTO
        """Whether even an unedited file must be encoded anew."""

    def encode(self, skeleton: Skeleton, name: str) -> bytes:
        if self.options.resolved.keys_every_bone:
            stock, count = self.exported.rig.known.clips, len(skeleton.bones)
            clips = [clip if clip in stock else _with_every_bone(clip, count) for clip in skeleton.clips]
            skeleton = replace(skeleton, clips=clips)
        return self.folder.encode(skeleton, self.options, name, self.report)

    def read(self, path: Path) -> Skeleton:
        asset = self.folder.read(path)
        return asset if isinstance(asset, Skeleton) else Skeleton()

    def is_ours(self, there: Path) -> bool:
        if (status := self.staging.status(there, self.objects)) is not Status.FOREIGN:
            return self.exported.edited or status is Status.OURS
        outputs_of_0_1 = json.loads(self.settings.outputs or "{}")
        return self.staging.manifest.get(there) is None and outputs_of_0_1.get(there.name) == digest_file(there)


def _with_every_bone(clip: Clip, bone_count: int) -> Clip:
    """Returns the clip with keys at rest, at its start and end, for each bone that has none."""
    tracks, ends = {track.bone: track for track in clip.tracks if len(track.times)}, np.unique([0, clip.length])
    return replace(clip, tracks=[tracks.get(handle) or still_track(handle, ends) for handle in range(bone_count)])


def skeleton_options(model: MeshExport) -> ExportOptions:
    """Returns the options of writing, in which a new skeleton takes the version that goes with its mesh."""
    is_new = not (model.skeleton and settings_of(access.armature_data(model.skeleton.rig.object)).imported)
    if is_new and model.mesh and model.mesh.version in VERSIONS and not model.options.resolved.version:
        return replace(model.options, version=model.mesh.version)
    return model.options
