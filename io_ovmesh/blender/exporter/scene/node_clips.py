"""Chooses the clips of objects' nodes, and which of them are enabled."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ....geometry import quaternions
from ....geometry.keyframes import gaps, reduce_keyframes, still_track
from ....geometry.vectors import diagonal
from ....model.animation import BoneTrack
from ....model.choices import Clips
from ....model.options import ExportOptions
from ....model.scene import NodeClip
from ...common import access
from ...common.clip_sources import (
    ClipSource,
    Playback,
    action_source,
    played_slot,
    timeline_source,
    track_source,
)
from ...common.clip_timing import report_speed
from ...common.dependencies import is_animated
from ...common.properties import settings_of
from ...common.scene_metadata import ElementMetadata
from ..animation.motion import anchor_of
from ..animation.rest_values import OBJECT_REST
from ..reuse.results import Reuse, describe_value
from .instance_clips import InstanceClipExporter
from .node_check import find_straying_nodes
from .node_sampling import Motion, NodeSampler, Samples
from .nodes import NodeExporter

TRANSFORM_PATHS = (*OBJECT_REST, "constraints[")
MOVING_PATHS = (*TRANSFORM_PATHS, '["')  # Drivers may read custom properties.
STRAYS = "With their enabled clips these nodes stray from Blender's timeline, mostly since Ogre's cannot shear"
SHEARS = "Ogre's nodes cannot shear as these do while they move"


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
        self.nodes, self._sampler = gathered.scene.nodes, NodeSampler(gathered, options.tolerance, reuse)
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
                for followed in self._sampler.sample_other_actions(motion):
                    self._add_clip(*followed)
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

    def _sample_all(self, motions: list[Motion]) -> None:
        for motion, samples in self._sampler.sample_all(motions):
            self._add_clip(motion, samples)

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
