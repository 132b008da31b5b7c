"""Samples all motion of a model into bones, at the steady rate that Overload's models have."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import bpy
import numpy as np

from ....geometry.axes import transform
from ....geometry.keyframes import interpolate
from ....geometry.placement import compose, decompose
from ....geometry.playing import blend_bones, move_each
from ....geometry.vectors import lengths
from ....geometry.weights import ENGINE_LIMIT, Skin
from ....model.budgets import require_within
from ....model.choices import Clips, SkeletonOutput
from ....model.report import Report
from ....model.skeleton import Skeleton
from ....model.vertices import Array
from ...common import access
from ...common.clip_sources import MAX_FRAMES, SHORTEN, ClipSource, first_frames, is_armature, timeline_source
from ...common.clip_timing import report_speed
from ...common.names import distinct_blender_names
from ...common.node_axes import AIMED_TYPES
from ...common.rig import Rig
from ...common.state import frames_per_second
from ...common.temp_scene import TempScene
from ..animation.check import find_unhidden, measure_errors, report_errors, report_other_changes, report_unchecked_skins
from ..animation.object_bones import find_loose, group_by_motion, measure_deformations
from ..animation.playback import ClipPlayer
from ..animation.pose_sampler import Anchor, sample_deformations
from ..animation.probe import Observation, Probe
from ..animation.skeleton import FileSkeleton
from ..animation.skinning import build_skins
from ..builder import MeshExportBuilder
from ..scene.instances import EntityGeometry

LOWEST_RATE = 48
MAX_BONE_SAMPLES = 2_000_000
HIDDEN_SCALE = 1e-5
STRAYS = "Overload has only bones, with four weights a vertex, so these play otherwise than in Blender"


@dataclass
class SampledClip:
    name: str
    deformations: Array
    """(samples, bones, 4, 4), in the model's space."""


@dataclass
class SampledRig:
    """The bones of a model: an armature's, then those of the objects that move by themselves."""

    armature: bpy.types.Object | None
    matrix: Array
    """From the armature's space to the model's."""
    object_bones: dict[str, Array] = field(default_factory=dict)
    """The rest matrix of each, in the model's space."""
    object_parent: str = ""
    """The one among them, if any, that is the parent of the others."""
    clips: list[SampledClip] = field(default_factory=list)

    @property
    def bone_names(self) -> list[str]:
        bones = access.armature_data(self.armature).bones if self.armature else ()
        return [*(bone.name for bone in bones), *self.object_bones]


def samples_per_second() -> float:
    """Returns a multiple of the frame rate, so that every frame is among the samples."""
    return frames_per_second() * math.ceil(LOWEST_RATE / frames_per_second() - 0.01)


def loses_motion(obj: bpy.types.Object, builder: MeshExportBuilder) -> bool:
    """Tells whether an object moves in Blender, and no model's bones can take that over."""
    has_model = builder.options.skeleton != SkeletonOutput.NONE and (obj.type != "EMPTY" or obj.instance_collection)
    is_carried = obj.type not in AIMED_TYPES and (has_model or obj.type == "ARMATURE")
    if is_carried or builder.options.clips == Clips.NONE or not builder.dependencies.may_move(obj):
        return False
    return obj.type != "EMPTY" or not obj.children


def _frames_of(source: ClipSource) -> Array:
    step = source.frame_rate / samples_per_second()
    # The last sample is the clip's end, also where that lies between two steps.
    return np.append(source.start + step * np.arange(max(round((source.end - source.start) / step), 1)), source.end)


def player_for(shown: EntityGeometry, builder: MeshExportBuilder) -> ClipPlayer:
    owners = dict.fromkeys(filter(None, [shown.armature, *(instance.owner for instance in shown.instances)]))
    return builder.player(list(owners))


class ModelSampler:
    """For one entity, whose actor stands still."""

    def __init__(self, shown: EntityGeometry, matrix: Array, builder: MeshExportBuilder) -> None:
        """Samples in the model's space, to which `matrix` takes the entity's own."""
        self.shown, self.options, self.armature = shown, builder.options, shown.armature
        self.player = player_for(shown, builder)
        self.probe = Probe(self.player, shown.instances, matrix @ np.linalg.inv(shown.matrix), Anchor(), self.options)
        self.rig, self.bones = SampledRig(self.armature, matrix), FileSkeleton(Skeleton(), [])
        if self.armature:
            bones = list(access.armature_data(self.armature).bones)
            self.bones.rigs[self.armature] = Rig(self.armature, list(bones), np.eye(4), Skeleton()), 0
        self.sources = self.player.gather(self.options.clips)
        if self.options.clips == Clips.ACTIONS and len(self._assigned_sources()) > 1:
            # An actor plays one clip, so actions that play at once in Blender also go into one together.
            self.sources.append(timeline_source(self.player.owners))

    def _assigned_sources(self) -> list[ClipSource]:
        return [source for source in self.sources if self.player.is_assigned(source)]

    def clip_of(self, shown: EntityGeometry) -> str:
        """Returns the clip that Blender plays now on one of the model's users; with none it rests."""
        data = shown.holder.animation_data
        if shown is self.shown:
            playing = self._assigned_sources()
        else:
            playing = [
                s
                for s in self.sources
                if data and data.action and data.action in (p.action for p in s.playing.values())
            ]
        return next((source.name for source in (*(s for s in self.sources if s.is_timeline), *playing)), "")

    def sample(self, report: Report) -> list[Skin] | None:
        """Fills in `rig`, and returns the skin of each instance; None for a model that needs no bones."""
        counts = [source.length * samples_per_second() for source in self.sources]
        name = self.shown.holder.name
        for source in self.sources:
            report_speed(source.name, (playback.action for playback in source.playing.values()), report)
        require_within(MAX_FRAMES, sum(counts), f"samples are needed of the clips of {name!r}", SHORTEN)
        most = max(counts, default=0) * len(self.rig.bone_names)
        require_within(MAX_BONE_SAMPLES, most, f"samples of bones are needed for one clip of {name!r}", SHORTEN)
        if self.armature and not self.sources:
            report_unchecked_skins(self.shown.instances, report)
        with self.player:
            observations = self.probe.observe(self.sources)
            sampled = {seen: self._sample_armature(seen.source) for seen in observations}
            self._add_object_bones(sampled)
        for seen in observations if self.shown.has_instances else ():
            seen.newcomers.clear()  # They are in the holder's other models.
        skins = build_skins(self.shown.instances, self.bones, ENGINE_LIMIT, report) if self.rig.bone_names else None
        kept = [seen for seen in observations if self._is_clip(seen.source) or self.probe.varies(seen)]
        for seen in kept:
            self._check(seen, sampled[seen], skins, report)
        self.sources = [seen.source for seen in kept]
        self.rig.clips = [SampledClip(seen.source.name, sampled[seen]) for seen in kept]
        return skins

    def _is_clip(self, source: ClipSource) -> bool:
        """Tells whether it is one even if nothing is seen to move in it."""
        is_asked_for = self.options.clips == Clips.TIMELINE or not source.is_timeline
        return bool(self.armature) and is_asked_for and any(map(is_armature, source.playing))

    def _sample_armature(self, source: ClipSource) -> Array:
        if self.armature is None or not self.player.moves(source, self.armature):
            return np.tile(np.eye(4), (len(_frames_of(source)), len(self.rig.bone_names), 1, 1))
        armature, resting = self.armature, self.shown.matrix

        def read(temp: TempScene, frames: Array) -> Array:
            return sample_deformations(armature, source, frames, temp, resting, Anchor())

        with self.player.measuring("bones", source, [armature], read, (), np.linalg.inv(resting)) as measure:
            own = _sample_evenly(source, measure, self.player.dependencies.follows_simulation(armature))
        return np.asarray(self.rig.matrix @ own @ np.linalg.inv(self.rig.matrix))

    def _add_object_bones(self, sampled: dict[Observation, Array]) -> None:
        probe = self.probe

        def play(seen: Observation, bone: int) -> Array:
            return _at_frames(sampled[seen][:, bone], _frames_of(seen.source), seen.frames)

        groups = group_by_motion(probe, find_loose(probe, list(sampled), self.bones, play))
        leaders, taken = [group[0] for group in groups], self.rig.bone_names
        # Assimp finds a bone's node by name, so none may be called as the mesh is.
        names = distinct_blender_names((f"{probe.instances[number].name}_bone" for number in leaders), taken)
        for handle, (name, group) in enumerate(zip(names, groups, strict=True), len(taken)):
            placed = decompose(probe.matrices[group[0]], np.ones(3))
            self.rig.object_bones[name] = compose(placed._replace(scales=np.ones(3)))
            self.bones.object_bones |= {(probe.instances[n].owner, probe.instances[n].path): handle for n in group}
        rests, unstretch = list(self.rig.object_bones.values()), self._find_unstretch()
        if groups and unstretch is not None:
            self.rig.object_parent = distinct_blender_names(["Actor_scale"], self.rig.bone_names)[0]
            self.rig.object_bones[self.rig.object_parent] = np.eye(4)

        def measure_moves(measure: Any, frames: Array) -> Array:
            moves, visible = measure_deformations(probe, measure, leaders, frames)
            for own, shown, rest in zip(moves, visible, rests, strict=True):
                own[~shown] = own[~shown] @ rest @ np.diag([*[HIDDEN_SCALE] * 3, 1]) @ np.linalg.inv(rest)
            return moves.swapaxes(0, 1)

        for seen in sampled if groups else ():
            with probe.measuring(seen.source, leaders, with_points=False) as measure:
                moves = _sample_evenly(seen.source, partial(measure_moves, measure), self.player.is_simulated)
            parents = [] if unstretch is None else [np.broadcast_to(unstretch, moves[:, :1].shape)]
            sampled[seen] = np.concatenate([sampled[seen], moves, *parents], axis=1)

    def _find_unstretch(self) -> Array | None:
        """Returns the matrix that undoes an uneven scale of the actor, under which a turning bone would shear."""
        scales = lengths((self.shown.matrix @ np.linalg.inv(self.rig.matrix))[:3, :3].T)
        return np.diag([*(1 / scales), 1]) if np.ptp(scales) > 1e-4 * scales.max() else None

    def _check(self, seen: Observation, deformations: Array, skins: list[Skin] | None, report: Report) -> None:
        probe = self.probe

        def play(time: float) -> Callable[[int], Array]:
            def at(number: int) -> Array:
                points = transform(probe.matrices[number], probe.rest_points[number])
                if skins is None:
                    return points
                bones = _at_frames(
                    deformations, _frames_of(seen.source), np.array([seen.source.start + time * seen.source.frame_rate])
                )
                return move_each(
                    blend_bones(bones[0], Skin(*(t[probe.compared[number]] for t in skins[number]))), points
                )

            return at

        report_other_changes(probe, seen, find_unhidden(probe, seen, self.bones), report)
        report_errors(probe, seen, measure_errors(probe, seen, play), STRAYS, report)


def _sample_evenly(source: ClipSource, measure: Callable[[Array], Array], is_simulated: bool) -> Array:
    """Returns matrices for `_frames_of` a clip. Those of a simulation are blended from whole frames."""
    if not is_simulated:
        return measure(_frames_of(source))
    whole = first_frames(source, is_simulated)
    return _at_frames(measure(whole), whole, _frames_of(source))


def _at_frames(samples: Array, sampled_frames: Array, frames: Array) -> Array:
    """Returns sampled matrices at other frames."""
    places = interpolate(sampled_frames, np.arange(len(samples))[:, None], frames)[:, 0]
    before, shares = places.astype(np.intp), (places % 1).reshape(-1, *[1] * (samples.ndim - 1))
    return np.asarray(samples[before] * (1 - shares) + samples[np.minimum(before + 1, len(samples) - 1)] * shares)
