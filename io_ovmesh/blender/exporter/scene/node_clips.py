"""Samples the motion of objects into the clips of their nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....geometry import quaternions
from ....geometry.bones import Transforms, below
from ....geometry.keyframes import gaps, reduce_keyframes, still_track
from ....geometry.placement import compose, decompose
from ....geometry.sampling import key_errors, sample_adaptively
from ....geometry.vectors import diagonal, lengths
from ....model.animation import BoneTrack
from ....model.budgets import require_within
from ....model.choices import Clips, SkeletonOutput
from ....model.options import ExportOptions
from ....model.scene import NodeClip
from ....model.vertices import Array
from ...common import access, compat
from ...common.clip_sources import MAX_FRAMES, SHORTEN, ClipSource, Playback, first_frames
from ...common.clip_timing import report_speed
from ...common.names import name_in_file
from ...common.properties import settings_of
from ...common.scene_metadata import ElementMetadata
from ...common.temp_scene import TempScene, temp_scene
from ..animation.playback import REST
from .nodes import NodeExporter

MOVING_PATHS = (*REST, *(f"delta_{path}" for path in REST), "constraints[")


@dataclass
class Motion:
    place: int
    obj: bpy.types.Object
    clip_source: ClipSource

    @property
    def playback(self) -> Playback:
        return self.clip_source.playing[self.obj]


def _own_clip_sources(obj: bpy.types.Object, choice: Clips) -> Iterator[ClipSource]:
    data = obj.animation_data
    if data is None or choice == Clips.TIMELINE:
        return
    tracks = [] if choice == Clips.ACTIVE else [(n, t) for n, t in enumerate(data.nla_tracks) if len(t.strips)]
    # A muted track only keeps its actions; one that plays arranges them in time.
    played = [(n, t) for n, t in tracks if choice == Clips.NLA_TRACKS or not t.mute]
    players: list[Any] = (
        [] if choice == Clips.NLA_TRACKS else [data, *(s for _, t in tracks if t.mute for s in t.strips)]
    )
    for action, slot in {player.action: compat.slot_of(player) for player in players if player.action}.items():
        playback = Playback(action, slot)
        if (choice == Clips.ACTIVE or settings_of(action).export) and _moves(playback):
            start, end = action.frame_range if action.use_frame_range else action.curve_frame_range
            # Objects move in concert, so the assigned actions of all start with the scene.
            if action == data.action and not action.use_frame_range:
                start = min(start, access.scene().frame_start)
            yield ClipSource(name_in_file(action), start, end, {obj: playback})
    for number, track in played:
        if any(_moves(Playback(strip.action, compat.slot_of(strip))) for strip in track.strips):
            yield ClipSource(
                track.name, track.strips[0].frame_start, track.strips[-1].frame_end, {obj: Playback(track=number)}
            )


def _moves(playback: Playback) -> bool:
    return any(curve.data_path.startswith(MOVING_PATHS) for curve in playback.curves)


def _clip_sources(obj: bpy.types.Object, has_its_parent: bool, choice: Clips) -> list[ClipSource]:
    data, scene = obj.animation_data, access.scene()
    follows_path = obj.parent and obj.parent.type == "CURVE"
    led = obj.constraints or not has_its_parent or obj.parent_type != "OBJECT" or follows_path
    may_move = led or (data and (data.drivers or choice == Clips.TIMELINE))
    timeline = ClipSource(obj.name, scene.frame_start, scene.frame_end, {obj: Playback()})
    return list(_own_clip_sources(obj, choice)) or ([timeline] if may_move else [])


def is_animated(obj: bpy.types.Object) -> bool:
    return any(_own_clip_sources(obj, Clips.ACTIONS))


class NodeClipExporter:
    """By Ogre's rule of inheritance; Overload's scenes hold no motion."""

    def __init__(self, gathered: NodeExporter, options: ExportOptions) -> None:
        self.gathered, self.options, self.report = gathered, options, gathered.report
        self.nodes = gathered.scene.nodes

    def add_clips(self) -> None:
        if self.options.clips == Clips.NONE:
            return
        gathered, groups = self.gathered, dict[bytes, list[Motion]]()
        rigs = set(gathered.rigs.values()) if self.options.skeleton == SkeletonOutput.WRITE else set()
        for obj in gathered.rigs:
            self.report.warn("Objects in a rig move only with its bones", obj.name, is_animated(obj))
        total = 0
        for obj, place in gathered.places.items():
            for clip_source in _clip_sources(
                obj, obj.parent is None or obj.parent in gathered.places, self.options.clips
            ):
                # The skeleton's clips already hold what an armature's actions do to the object.
                in_skeleton = obj in rigs and (
                    clip_source.playing[obj] != Playback() or self.options.clips == Clips.TIMELINE
                )
                if not in_skeleton and obj not in gathered.rigs:
                    frames = first_frames(clip_source)
                    total += 0 if frames.tobytes() in groups else len(frames)
                    require_within(MAX_FRAMES, total, "or more frames of moving objects need sampling", SHORTEN)
                    groups.setdefault(frames.tobytes(), []).append(Motion(place, obj, clip_source))
        for motions in groups.values():
            self._sample(motions)

    def _sample(self, motions: list[Motion]) -> None:
        """The motions have the same frames, so one pass measures them all."""
        with temp_scene() as temp:
            players = [_make_playing_copy(motion, temp) for motion in motions]
            frames, keys = sample_adaptively(
                first_frames(motions[0].clip_source),
                lambda frames: self._measure(frames, motions, players, temp),
                self._exceeds_tolerance,
            )
        for motion, own in zip(motions, keys.transpose(1, 0, 2), strict=True):
            node, action, data = self.nodes[motion.place], motion.playback.action, motion.obj.animation_data
            times = (frames - frames[0]) / motion.clip_source.frame_rate
            report_speed(motion.clip_source.name, [action], self.report)
            turns = quaternions.multiply(quaternions.inverse(node.rotation), own[:, 3:7])
            track = BoneTrack(0, times, own[:, :3] - node.position, turns, own[:, 7:] / node.scale)
            size = diagonal(own[:, :3]) + 1e-3 * (np.abs(own[:, :3]).max() + 1)
            if action or gaps(track, still_track(0, times), size).max() > 4 * self.options.tolerance:
                enabled = not any(clip.enabled for clip in node.clips) and (
                    data is None or data.action == action or motion.playback == Playback()
                )
                track = reduce_keyframes(track, size, self.options.tolerance)
                clip = NodeClip(motion.clip_source.name, times[-1], track, enabled, bool(action and action.use_cyclic))
                if action:
                    ElementMetadata.of(action).give_extras(clip)
                node.clips.append(clip)

    def _measure(self, frames: Array, motions: list[Motion], players: list[bpy.types.Object], temp: TempScene) -> Array:
        """(frames, motions, 10) local transforms."""
        origins, signs = self.gathered.origins, self.gathered.signs
        places = [motion.place for motion in motions]
        parents = [self.nodes[place].parent for place in places]
        above = list(dict.fromkeys(parent for parent in parents if parent is not None))
        watched = [*players, *(origins[place].obj for place in above)]
        matrices = np.empty((len(frames), len(watched), 4, 4))
        for frame, row in zip(frames.tolist(), matrices, strict=True):
            depsgraph = temp.evaluate(frame)
            row[:] = [np.array(obj.evaluated_get(depsgraph).matrix_world) for obj in watched]
        matrices = self.gathered.axes.to_file(matrices, np.array([origins[place].aimed for place in places + above]))
        matrices = np.concatenate([matrices, np.tile(np.eye(4), (len(frames), 1, 1, 1))], axis=1)
        worlds = decompose(matrices, np.vstack([signs[places + above], np.ones(3)]))
        shears = np.abs(compose(worlds) - matrices).max(axis=(2, 3)) / np.abs(worlds.scales).max(axis=(0, 2))
        for motion, shear in zip(motions, shears.max(axis=0), strict=False):
            self.report.warn("Ogre's nodes cannot shear as these do while they move", motion.obj.name, shear > 1e-3)
        columns = {parent: column for column, parent in enumerate([*above, None], len(players))}
        of_parents = Transforms(*(table[:, [columns[parent] for parent in parents]] for table in worlds))
        return np.concatenate(below(of_parents, Transforms(*(table[:, : len(players)] for table in worlds))), axis=2)

    def _exceeds_tolerance(self, before: Array, after: Array, share: float, measured: Array) -> Array:
        turned, moved, scaled = key_errors(before, after, share, measured)
        size = np.maximum(np.ptp(before[..., :3], axis=0).max(axis=-1), 1 / self.gathered.axes.space.unit_size)
        moved, scaled = moved / size, scaled / np.maximum(lengths(measured[..., 7:]), 1)
        return np.asarray(np.maximum.reduce([turned, moved, scaled]).max(axis=1) > self.options.tolerance)


def _make_playing_copy(motion: Motion, temp: TempScene) -> bpy.types.Object:
    """A copy that plays the motion, so that the user's object is not touched."""
    copy, playback = temp.temp_copy(motion.obj), motion.playback
    copy.modifiers.clear()
    if playback != Playback():
        data: Any = copy.animation_data
        data.use_tweak_mode, data.use_nla = False, playback.track is not None
        compat.assign_action(data, playback.action, playback.slot)
        for number, track in enumerate(data.nla_tracks):
            track.is_solo, track.mute = False, number != playback.track
    return copy
