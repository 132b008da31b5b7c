"""Samples the motion of objects into the clips of their nodes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....geometry import quaternions
from ....geometry.bones import Transforms, below
from ....geometry.keyframes import gaps, reduce_keyframes, still_track
from ....geometry.placement import compose, decompose
from ....geometry.sampling import Measure, key_errors, refine_tracks
from ....geometry.vectors import diagonal, lengths
from ....model.animation import BoneTrack
from ....model.budgets import require_within
from ....model.choices import Clips
from ....model.options import ExportOptions
from ....model.scene import NodeClip
from ....model.vertices import Array
from ...common import access, compat
from ...common.clip_sources import (
    MAX_FRAMES,
    SHORTEN,
    ClipSource,
    Playback,
    action_source,
    first_frames,
    held_actions,
    played_slot,
    timeline_source,
    track_source,
)
from ...common.clip_timing import report_speed
from ...common.dependencies import is_animated
from ...common.properties import settings_of
from ...common.scene_metadata import ElementMetadata
from ...common.temp_scene import TempScene, temp_scene
from ..animation.motion import anchor_of
from ..animation.recall import Recall, recall_all
from ..animation.rest_values import OBJECT_REST, RestValues
from ..animation.simulations import prepare_simulations
from ..reuse.results import Reuse, describe_scene, describe_value
from .instance_clips import InstanceClipExporter
from .node_check import find_straying_nodes
from .nodes import NodeExporter

TRANSFORM_PATHS = (*OBJECT_REST, "constraints[")
MOVING_PATHS = (*TRANSFORM_PATHS, '["')  # Drivers may read custom properties.
STRAYS = "With their enabled clips these nodes stray from Blender's timeline, mostly since Ogre's cannot shear"
SHEARS = "Ogre's nodes cannot shear as these do while they move"
MOST_SHEAR = 1e-3


class Samples(NamedTuple):
    frames: Array
    keys: Array
    """The node's position, rotation and scale at each."""
    shears: bool


@dataclass
class Motion:
    place: int
    obj: bpy.types.Object
    clip_source: ClipSource

    @property
    def playback(self) -> Playback:
        return self.clip_source.playing.get(self.obj, Playback())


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
    for action, slot in {player.action: played_slot(player, obj) for player in players if player.action}.items():
        if (choice == Clips.ACTIVE or settings_of(action).export) and _moves(Playback(action, slot)):
            source = action_source(obj, action, slot)
            # Objects move in concert, so the assigned actions of all start with the scene.
            if action == data.action and not action.use_frame_range:
                source.start = min(source.start, access.scene().frame_start)
            yield source
    for number, track in played:
        if any(_moves(Playback(strip.action, played_slot(strip, obj))) for strip in track.strips if strip.action):
            yield track_source(obj, number)


def _moves(playback: Playback, paths: tuple[str, ...] = MOVING_PATHS) -> bool:
    return any(curve.data_path.startswith(paths) for curve in playback.curves)


def _clip_sources(obj: bpy.types.Object, has_its_parent: bool, choice: Clips) -> list[ClipSource]:
    data = obj.animation_data
    follows_path = obj.parent and obj.parent.type == "CURVE"
    led = obj.constraints or not has_its_parent or obj.parent_type != "OBJECT" or follows_path
    may_move = led or (data and (data.drivers or choice == Clips.TIMELINE))
    return list(_own_clip_sources(obj, choice)) or ([timeline_source([obj], obj.name)] if may_move else [])


class NodeClipExporter:
    """By Ogre's rule of inheritance; Overload's scenes hold no motion."""

    def __init__(self, gathered: NodeExporter, options: ExportOptions, reuse: Reuse) -> None:
        self.gathered, self.options, self.reuse, self.report = gathered, options, reuse, gathered.report
        self.nodes = gathered.scene.nodes
        self._valid_until: dict[int, float] = {}
        """The seconds for which a node's enabled clip stands for the timeline, where that is not all of it."""
        self._shifted: set[int] = set()
        """The nodes whose own clip does not start with the timeline, and so would play out of step."""

    def add_clips(self) -> None:
        if self.options.clips == Clips.NONE or not (places := self._find_moving()):
            return
        made = self.reuse.get(
            "node clips", lambda: self._describe(places), lambda: self._make_clips(places), self.report
        )
        for place, clips in zip(places, made, strict=True):
            self.nodes[place].clips = list(clips)

    def _find_moving(self) -> list[int]:
        """Returns the nodes that may move, and those above them."""
        may_move = self.gathered.dependencies.may_move
        return sorted(self._with_parents({n for n, one in enumerate(self.gathered.origins) if may_move(one.obj)}))

    def _with_parents(self, places: set[int]) -> set[int]:
        while parents := {parent for place in places if (parent := self.nodes[place].parent) is not None} - places:
            places = places | parents
        return places

    def _describe(self, places: list[int]) -> object:
        """Returns all that decides the clips of some nodes."""
        gathered, numbers = self.gathered, {place: number for number, place in enumerate(places)}
        to_file, origins = gathered.axes.space.to_file, [gathered.origins[place] for place in places]
        shown = [one for one in gathered.shown if one.place in numbers]
        instances = [instance for one in shown for instance in one.instances]
        nodes = [
            (node.name, numbers.get(node.parent), node.position, node.rotation, node.scale)  # type: ignore[arg-type]
            for node in (self.nodes[place] for place in places)
        ]
        return (
            describe_value([nodes, origins, [(numbers[one.place], one.leftover) for one in shown], to_file]),
            self.reuse.describe_instances(instances, to_file),
            self.reuse.describe_motion([origin.obj for origin in origins], to_file),
        )

    def _make_clips(self, places: list[int]) -> list[list[NodeClip]]:
        gathered, motions = self.gathered, []
        # The clips of these skeletons already hold what the armature's actions do to the object.
        in_skeleton = {rig for rig in set(gathered.rigs.values()) if anchor_of(rig, self.options) != rig}
        leaders = gathered.places.keys() - in_skeleton - gathered.rigs.keys()
        for obj, place in gathered.places.items():
            if obj not in in_skeleton and obj not in gathered.rigs and gathered.dependencies.may_move(obj):
                sources = _clip_sources(obj, obj.parent is None or obj.parent in leaders, self.options.clips)
                motions += [Motion(place, obj, source) for source in sources]
            is_played = obj.type != "ARMATURE" or obj in in_skeleton
            if is_played and is_animated(obj) and self.options.clips != Clips.TIMELINE:
                self._valid_until[place] = -1
        self._sample_all(motions)
        for motion in motions if self.options.clips == Clips.ACTIONS else ():
            if motion.clip_source.is_timeline:
                self._follow_other_actions(motion)
        if gathered.restless:
            InstanceClipExporter(gathered, self.options.tolerance).add_clips()
        self._check()
        return [list(self.nodes[place].clips) for place in places]

    def _check(self) -> None:
        """Checks every node: one may stray without motion of its own, as a turned child of a stretching parent."""
        origins, tolerance = self.gathered.origins, self.options.tolerance
        straying = find_straying_nodes(self.gathered, self._valid_until, tolerance)
        above = self._with_parents(set(straying))
        again = [(p, origins[p].obj) for p in sorted(above | self._shifted) if not origins[p].instance]
        if again := [
            (p, obj) for p, obj in again if not self.nodes[p].clips or p in self._shifted or self._mixes_actions(obj)
        ]:
            for clip in (clip for place, _ in again for clip in self.nodes[place].clips):
                clip.enabled = False
            self._sample_all([Motion(place, obj, timeline_source([obj], obj.name)) for place, obj in again])
            straying = find_straying_nodes(self.gathered, self._valid_until, tolerance)
        for place, share in straying.items():
            self.report.warn(STRAYS, f"{self.nodes[place].name} in the timeline by {100 * share:.2g}% of what moves")

    def _mixes_actions(self, obj: bpy.types.Object) -> bool:
        """Tells whether NLA tracks play beside the assigned action, so that no one clip is what Blender shows."""
        data = obj.animation_data
        plays_tracks = data and data.use_nla and any(track.strips and not track.mute for track in data.nla_tracks)
        return bool(plays_tracks) and self.options.clips == Clips.ACTIONS

    def _follow_other_actions(self, motion: Motion) -> None:
        """Adds a clip for each action of the object's targets that the timeline does not play now."""
        player, parent = self.gathered.player_for([motion.obj]), self._parent_of(motion)
        played = [motion.obj, *filter(None, [parent])]

        def read(temp: TempScene, frames: Array) -> Array:
            return _read_matrices([(motion.obj, parent)], frames, temp)

        with player:
            for source in player.gather(Clips.ACTIONS):
                if not (source.is_timeline or player.is_assigned(source) or motion.obj in source.playing):
                    with player.measuring(
                        "node", source, played, read, simulates=self._is_simulated(motion)
                    ) as measure:
                        followed = Motion(motion.place, motion.obj, source)
                        self._add_clip(followed, self._sample([followed], measure)[0])

    def _parent_of(self, motion: Motion) -> bpy.types.Object | None:
        parent = self.nodes[motion.place].parent
        return None if parent is None else self.gathered.origins[parent].obj

    def _sample_all(self, motions: list[Motion]) -> None:
        """Samples the motions, in one pass for all that have the same frames."""
        groups, total = dict[object, list[Motion]](), 0
        for motion in motions:
            frames = self._first_frames(motion)
            key = self._is_simulated(motion), frames.tobytes()
            total += 0 if key in groups else len(frames)
            require_within(MAX_FRAMES, total, "or more frames of moving objects need sampling", SHORTEN)
            groups.setdefault(key, []).append(motion)
        for group in groups.values():
            asked = [(self._recall(motion), self._describe_node(motion)) for motion in group]
            for motion, samples in zip(group, recall_all(asked, partial(self._play, group)), strict=True):
                self._add_clip(motion, samples)

    def _is_simulated(self, motion: Motion) -> bool:
        return self.gathered.dependencies.follows_simulation(motion.obj)

    def _first_frames(self, motion: Motion) -> Array:
        return first_frames(motion.clip_source, self._is_simulated(motion))

    def _recall(self, motion: Motion) -> Recall:
        def describe() -> object:
            playback = motion.playback
            played = playback.action, playback.slot and playback.slot.handle, playback.track
            return played, self._parent_of(motion), self.reuse.digests.of_all([motion.obj]), describe_scene()

        return self.reuse.recall(("node", motion.obj.name, motion.clip_source.name), describe)

    def _describe_node(self, motion: Motion) -> object:
        """Returns what decides a motion's samples, besides how its object moves."""
        gathered, parent = self.gathered, self.nodes[motion.place].parent
        places = [motion.place] if parent is None else [motion.place, parent]
        aimed = [gathered.origins[place].aimed for place in places]
        return self._first_frames(motion), aimed, gathered.signs[places], gathered.axes.space.to_file

    def _play(self, group: list[Motion], numbers: list[int]) -> list[Samples]:
        """Samples some of a group's motions on copies of their objects."""
        motions, dependencies = [group[number] for number in numbers], self.gathered.dependencies
        with ExitStack() as stack:
            temp = stack.enter_context(temp_scene())
            pairs = [(_make_playing_copy(motion, temp), self._parent_of(motion)) for motion in motions]
            if self._is_simulated(motions[0]):
                prepare_simulations(temp, {block for one in motions for block in dependencies.of(one.obj)}, stack)
            return self._sample(motions, lambda frames: _read_matrices(pairs, frames, temp))

    def _sample(self, motions: list[Motion], read: Measure) -> list[Samples]:
        frames, coarse = self._first_frames(motions[0]), self._is_simulated(motions[0])
        keys, shears = self._to_local(motions, read(frames))
        sizes = np.maximum(np.ptp(keys[..., :3], axis=0).max(axis=-1), 1 / self.gathered.axes.space.unit_size)

        def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
            turned, moved, scaled = key_errors(before, after, share, measured)
            errors = turned, moved / sizes, scaled / np.maximum(lengths(measured[..., 7:]), 1)
            return np.asarray(np.maximum.reduce(errors) > self.options.tolerance)

        refined = refine_tracks(frames, keys, lambda between: self._to_local(motions, read(between))[0], strays, coarse)
        return [Samples(*own, shear > MOST_SHEAR) for own, shear in zip(refined, shears.tolist(), strict=True)]

    def _add_clip(self, motion: Motion, samples: Samples) -> None:
        node, source, action, keys = self.nodes[motion.place], motion.clip_source, motion.playback.action, samples.keys
        report_speed(source.name, [action], self.report)
        # The check of the timeline covers the others, with the size of the error.
        self.report.warn(SHEARS, f"{motion.obj.name} in {source.name}", samples.shears and not source.is_timeline)
        times, turns = (
            source.times_of(samples.frames),
            quaternions.multiply(quaternions.inverse(node.rotation), keys[:, 3:7]),
        )
        track = BoneTrack(0, times, keys[:, :3] - node.position, turns, keys[:, 7:] / node.scale)
        size = diagonal(keys[:, :3]) + 1e-3 * (np.abs(keys[:, :3]).max() + 1)
        data: Any = motion.obj.animation_data
        is_assigned = source.is_timeline or (motion.obj in source.playing and data.action == action)
        enabled = is_assigned and not any(clip.enabled for clip in node.clips)
        lead = access.scene().frame_start - source.start
        is_free = self.options.clips == Clips.ACTIONS and not (action and action.use_frame_range)
        if enabled and is_free and abs(lead) > 1:
            self._shifted.add(motion.place)
        elif enabled:
            self._valid_until[motion.place] = -1 if lead else source.length
        moves = gaps(track, still_track(0, times), size).max() > 2 * self.options.tolerance
        if moves or (action and _moves(motion.playback, TRANSFORM_PATHS)):
            track = reduce_keyframes(track, size, self.options.tolerance)
            clip = NodeClip(source.name, times[-1], track, enabled, bool(action and action.use_cyclic))
            if action:
                ElementMetadata.of(action).give_extras(clip)
            node.clips.append(clip)

    def _to_local(self, motions: list[Motion], measured: Array) -> tuple[Array, Array]:
        """Returns (frames, motions, 10) local transforms from what `_read_matrices` gives, and each motion's shear."""
        origins, signs = self.gathered.origins, self.gathered.signs
        places = [motion.place for motion in motions]
        parents = [self.nodes[place].parent for place in places]
        children = {parent: number for number, parent in enumerate(parents) if parent is not None}
        above = list(children)
        matrices = np.concatenate([measured[:, 0], measured[list(children.values()), 1]]).swapaxes(0, 1)
        matrices = self.gathered.axes.to_file(matrices, np.array([origins[place].aimed for place in places + above]))
        matrices = np.concatenate([matrices, np.tile(np.eye(4), (len(matrices), 1, 1, 1))], axis=1)
        worlds = decompose(matrices, np.vstack([signs[places + above], np.ones(3)]))
        shears = np.abs(compose(worlds) - matrices).max(axis=(0, 2, 3)) / np.abs(worlds.scales).max(axis=(0, 2))
        columns = {parent: column for column, parent in enumerate([*above, None], len(motions))}
        of_parents = Transforms(*(table[:, [columns[parent] for parent in parents]] for table in worlds))
        local = below(of_parents, Transforms(*(table[:, : len(motions)] for table in worlds)))
        return np.concatenate(local, axis=2), shears[: len(motions)]


def _read_matrices(pairs: Sequence[tuple[Any, Any]], frames: Array, temp: TempScene) -> Array:
    """Returns (pairs, 2, frames, 4, 4): the world matrices of objects and their parents, which may be None."""
    columns = {obj: n for n, obj in enumerate(dict.fromkeys(obj for pair in pairs for obj in pair if obj))}
    matrices = np.empty((len(frames), len(columns), 4, 4))
    for frame, row in zip(frames.tolist(), matrices, strict=True):
        depsgraph = temp.evaluate(frame)
        row[:] = [np.array(obj.evaluated_get(depsgraph).matrix_world) for obj in columns]
    return np.asarray(matrices.swapaxes(0, 1)[[[columns[obj], columns[parent or obj]] for obj, parent in pairs]])


def _make_playing_copy(motion: Motion, temp: TempScene) -> bpy.types.Object:
    """Makes a copy that plays the motion, so that the user's object is not touched."""
    copy, playback = temp.temp_copy(motion.obj), motion.playback
    copy.modifiers.clear()
    if playback != Playback():
        values = RestValues(copy, (compat.curves_of(*held) for held in held_actions(copy)))
        values.put(values.rest)
        data: Any = copy.animation_data
        data.use_tweak_mode, data.use_nla = False, playback.track is not None
        compat.assign_action(data, playback.action, playback.slot)
        for number, track in enumerate(data.nla_tracks):
            track.is_solo, track.mute = False, number != playback.track
    return copy
