"""Samples how objects move below the nodes of their parents."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....geometry.bones import Transforms, below
from ....geometry.placement import compose, decompose
from ....geometry.sampling import Measure, key_errors, refine_tracks
from ....geometry.vectors import lengths
from ....model.budgets import require_within
from ....model.choices import Clips
from ....model.vertices import Array
from ...common import compat
from ...common.clip_sources import (
    MAX_FRAMES,
    SHORTEN,
    ClipSource,
    Playback,
    first_frames,
    held_actions,
    timeline_source,
)
from ...common.temp_scene import TempScene, temp_scene
from ..animation.recall import Recall, recall_all
from ..animation.rest_values import RestValues
from ..reuse.results import Reuse, describe_scene
from .nodes import NodeExporter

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


class NodeSampler:
    def __init__(self, gathered: NodeExporter, tolerance: float, reuse: Reuse) -> None:
        self.gathered, self.nodes, self.tolerance, self.reuse = gathered, gathered.scene.nodes, tolerance, reuse

    def sample_other_actions(self, motion: Motion) -> list[tuple[Motion, Samples]]:
        """Samples an object under each action of the object's targets that the timeline does not play now."""
        player, parent = self.gathered.player_for([motion.obj]), self._parent_of(motion)
        played = [motion.obj, *filter(None, [parent])]

        def read(temp: TempScene, frames: Array) -> Array:
            return _read_matrices([(motion.obj, parent)], frames, temp)

        found = []
        with player:
            for source in player.gather(Clips.ACTIONS):
                if not (source.is_timeline or player.is_assigned(source) or motion.obj in source.playing):
                    with player.measuring(
                        "node", source, played, read, simulates=self._is_simulated(motion)
                    ) as measure:
                        followed = Motion(motion.place, motion.obj, source)
                        found.append((followed, self._sample([followed], measure)[0]))
        return found

    def _parent_of(self, motion: Motion) -> bpy.types.Object | None:
        parent = self.nodes[motion.place].parent
        return None if parent is None else self.gathered.origins[parent].obj

    def sample_all(self, motions: list[Motion]) -> Iterator[tuple[Motion, Samples]]:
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
            yield from zip(group, recall_all(asked, partial(self._play, group)), strict=True)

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
        motions = [group[number] for number in numbers]
        with ExitStack() as stack:
            if self._is_simulated(motions[0]):
                player = stack.enter_context(self.gathered.player_for(led := [motion.obj for motion in motions]))
                temp = stack.enter_context(player.playing(timeline_source(player.owners), led))
            else:
                temp = stack.enter_context(temp_scene())
            pairs = [(_make_playing_copy(motion, temp), self._parent_of(motion)) for motion in motions]
            return self._sample(motions, lambda frames: _read_matrices(pairs, frames, temp))

    def _sample(self, motions: list[Motion], read: Measure) -> list[Samples]:
        frames, coarse = self._first_frames(motions[0]), self._is_simulated(motions[0])
        keys, shears = self._to_local(motions, read(frames))
        sizes = np.maximum(np.ptp(keys[..., :3], axis=0).max(axis=-1), 1 / self.gathered.axes.space.unit_size)

        def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
            turned, moved, scaled = key_errors(before, after, share, measured)
            errors = turned, moved / sizes, scaled / np.maximum(lengths(measured[..., 7:]), 1)
            return np.asarray(np.maximum.reduce(errors) > self.tolerance)

        refined = refine_tracks(frames, keys, lambda between: self._to_local(motions, read(between))[0], strays, coarse)
        return [Samples(*own, shear > MOST_SHEAR) for own, shear in zip(refined, shears.tolist(), strict=True)]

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
