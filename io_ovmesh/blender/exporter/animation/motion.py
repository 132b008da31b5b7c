"""The motion of one mesh file: which clips it gets, and the bones that play them."""

from collections.abc import Mapping, Sequence

import bpy
import numpy as np

from ....model.animation import Clip
from ....model.choices import Clips, SkeletonOutput
from ....model.options import ExportOptions
from ....model.report import Report
from ....model.skeleton import Skeleton
from ....model.vertices import Array
from ...common import access, compat
from ...common.clip_sources import ClipSource, find_actions, is_armature
from ...common.clip_timing import report_speed
from ...common.progress import Progress
from ...common.properties import settings_of
from ...common.rig import Rig
from ..mesh.evaluation import MeshInstance
from .bone_tracks import ClipExporter
from .check import report_unchecked_skins
from .object_bones import add_object_bones
from .playback import ClipPlayer
from .pose_sampler import Anchor
from .probe import Observation, Probe
from .rest_values import OBJECT_REST
from .skeleton import ExportedSkeleton, FileSkeleton, build_skeleton
from .tags import find_tags


def anchor_of(armature: bpy.types.Object, options: ExportOptions) -> bpy.types.Object | None:
    """Returns the object whose motion a scene's nodes carry for a rig.

    What the armature's own actions do to it belongs to the skeleton's clips; its node then just follows its parent.
    """
    in_skeleton = options.skeleton == SkeletonOutput.WRITE and options.clips != Clips.TIMELINE
    curves = (curve for found in find_actions(armature).items() for curve in compat.curves_of(*found))
    return armature.parent if in_skeleton and any(curve.data_path in OBJECT_REST for curve in curves) else armature


class MotionExporter:
    def __init__(self, player: ClipPlayer, anchor: Anchor | None, options: ExportOptions, report: Report) -> None:
        """Gathers the clips. See `Probe` for the anchor."""
        self.player, self.anchor, self.options, self.report = player, anchor, options, report
        self.sources = player.gather(options.clips)
        for source in self.sources:
            report_speed(source.name, (playback.action for playback in source.playing.values()), report)
        self.writes_bones = options.skeleton == SkeletonOutput.WRITE
        self.probe: Probe | None = None
        self.observations: list[Observation] = []
        """Of the clips that are to be checked."""
        self._exporters: list[ClipExporter] = []
        self._clips: list[dict[str, Clip]] = []
        """Of each rig."""

    def sample_rigs(self, rigs: Sequence[Rig], resting: Mapping[bpy.types.Object, Array], progress: Progress) -> None:
        """Makes each rig's tracks, for the clips that may move it."""
        for rig in rigs:
            anchor, tolerance = self.anchor or Anchor(), self.options.tolerance
            exporter = ClipExporter(rig, resting[rig.object], anchor, self.player, tolerance, self.report)
            moving = [source for source in self.sources if self.writes_bones and self.player.moves(source, rig.object)]
            self._exporters.append(exporter)
            self._clips.append({source.name: exporter.export_clip(source) for source in progress.step_through(moving)})

    def observe(self, instances: Sequence[MeshInstance], to_file: Array) -> None:
        """Looks at what Blender shows in the clips that are not just as they were imported."""
        checked = [source for source in self.sources if self.writes_bones and not self._is_unedited(source, instances)]
        if instances and checked:
            size = max((exporter.rig.size for exporter in self._exporters), default=0)
            self.probe = Probe(self.player, instances, to_file, self.anchor, self.options, size)
            self.observations = self.probe.observe(checked)
        elif self._exporters:
            report_unchecked_skins(instances, self.report)
        seen = {one.source.name: one for one in self.observations}
        idle = {source.name for source in checked if self._is_idle(source, seen.get(source.name))}
        self.sources = [source for source in self.sources if source.name not in idle]
        self.observations = [one for one in self.observations if one.source.name not in idle]

    def build_bones(self, may_add: bool) -> FileSkeleton | None:
        """Returns the skeleton of all rigs and moving objects; without a rig, only where `may_add` allows one."""
        bones: FileSkeleton = FileSkeleton(Skeleton(), [])
        for exporter, by_name in zip(self._exporters, self._clips, strict=True):
            clips = [
                clip
                for source in self.sources
                if (clip := by_name.get(source.name)) and (clip.tracks or exporter.rig.object in source.playing)
            ]
            if bones.rigs:
                bones.join(exporter.rig, clips)
            else:
                bones = build_skeleton(
                    exporter.rig, clips, exporter.imported, self.report if self.writes_bones else Report()
                )
                bones.sources, bones.unedited_clips = {one.name: one for one in self.sources}, exporter.unedited
            if self.writes_bones:
                bones.add_tags(exporter.rig, find_tags(exporter.rig, self.options, self.report), self.report)
        first_for_objects = len(bones.skeleton.bones)
        if self.probe and self.anchor and (bones.rigs or may_add):
            add_object_bones(bones, self.probe, self.observations, self.report)
        is_stock = isinstance(bones, ExportedSkeleton) and settings_of(access.armature_data(bones.rig.object)).imported
        movers = len(bones.rigs) + max(len(bones.object_bones), len(bones.skeleton.bones) - first_for_objects)
        if movers > 1 and len(bones.clips) > 1 and not is_stock:
            # Clips of different objects are meant to play at once, which averaging would halve.
            bones.skeleton.cumulative = True
        return bones if bones.skeleton.bones else None

    def _is_unedited(self, source: ClipSource, instances: Sequence[MeshInstance]) -> bool:
        if not (source.imported and all(owner in self.player.own for owner in source.playing)):
            return False
        played = [exporter for exporter in self._exporters if exporter.rig.object in source.playing]
        if played:
            return all(source.name in exporter.unedited for exporter in played)
        return not any(m.type != "ARMATURE" for instance in instances for m in instance.owner.modifiers)

    def _is_idle(self, source: ClipSource, seen: Observation | None) -> bool:
        """Tells whether a clip that only might have moved something shows no more than a pose that was there anyway."""
        if self.player.is_own(source) or self.options.clips == Clips.TIMELINE:
            return False
        tracks = [track for clips in self._clips if source.name in clips for track in clips[source.name].tracks]
        if not source.is_timeline and (not tracks or any(map(is_armature, source.playing))):
            return False
        tables = (table for track in tracks for table in (track.translations, track.rotations, track.scales))
        bones_move = any(np.ptp(table, axis=0).max() > 1e-5 for table in tables)
        return not (bones_move or (self.probe and seen and self.probe.varies(seen)))
