"""Samples what moves inside instancers, and keyed visibility, into the clips of their nodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ....geometry.bones import Transforms, below
from ....geometry.keyframes import reduce_keyframes
from ....geometry.placement import decompose
from ....geometry.playing import STILL_KEY, relative_keys, with_visibility
from ....geometry.sampling import largest_key_errors, sample_adaptively
from ....geometry.vectors import diagonal
from ....model.animation import BoneTrack
from ....model.scene import NodeClip
from ....model.vertices import Array
from ...common.clip_sources import first_frames, timeline_source
from ...common.dependencies import is_hidden_by_keys
from ...common.temp_scene import TempScene
from ..animation.object_bones import hold_where_unknown
from ..animation.probe import SHARES, choose_moments, step_through
from ..mesh.evaluation import path_of, walk_depsgraph
from .nodes import NodeExporter

MAX_SAMPLES = 2_000_000
"""Instances times frames."""
NEWCOMERS = "Instances that come into being while the timeline plays were left out"
TOO_MANY = "Too many instances move to sample them all, so these stand still; shorten the scene's frame range"


class InstanceClipExporter:
    """Each such node gets one clip, of the timeline as Blender plays it."""

    def __init__(self, gathered: NodeExporter, tolerance: float) -> None:
        self.gathered, self.tolerance, self.report = gathered, tolerance, gathered.report
        self.holders = list(gathered.restless)
        self.player = gathered.player_for(self.holders)
        self.source = timeline_source(self.player.owners)
        known = {(origin.obj, origin.path) for origin in gathered.origins}
        known |= {(one.owner, one.path) for shown in gathered.shown for one in shown.instances}
        self._known = {(holder, path) for holder, path in known if holder in gathered.restless}
        self._newcomers: set[str] = set()

    def add_clips(self) -> None:
        origins = self.gathered.origins
        places = [p for p, origin in enumerate(origins) if origin.instance and origin.obj in self.gathered.restless]
        with self.player:
            with self._measuring(places) as measure:
                glimpse = measure(choose_moments(self.source, len(SHARES)))
            still = np.broadcast_to((*STILL_KEY, 1), glimpse.shape)
            differs = self._errors(still, still, 0, glimpse) > self.tolerance
            moving = np.array(places, np.intp)[(differs | (glimpse[..., 10] == 0)).any(axis=0)].tolist()
            if len(moving) * (self.source.end - self.source.start) > MAX_SAMPLES:
                for place in moving:
                    self.report.warn(TOO_MANY, origins[place].obj.name)
            elif moving:
                with self._measuring(moving) as measure:
                    self._sample(moving, measure)
        for name in sorted(self._newcomers):
            self.report.warn(NEWCOMERS, name)

    def _sample(self, places: list[int], measure: Callable[[Array], Array]) -> None:
        whole = first_frames(self.source)
        frames, keys = sample_adaptively(
            whole,
            measure,
            lambda *keys: np.asarray(self._errors(*keys).max(axis=1) > self.tolerance),
            self.player.is_simulated,
        )
        times, at_whole = self.source.times_of(frames), np.isin(frames, whole)
        for place, own in zip(places, keys.transpose(1, 0, 2), strict=True):
            track = BoneTrack(0, times, own[:, :3], own[:, 3:7], own[:, 7:10])
            track = reduce_keyframes(track, min(diagonal(own[:, :3]), self._unit), self.tolerance)
            track = with_visibility(track, times[at_whole], own[at_whole, 10] > 0)
            node = self.gathered.scene.nodes[place]
            node.clips.append(NodeClip(node.name, self.source.length, track, enabled=True))

    @property
    def _unit(self) -> float:
        return 1 / self.gathered.axes.space.unit_size

    def _errors(self, before: Array, after: Array, share: float, measured: Array) -> Array:
        """Returns how far each key lies from a blend of two others, where it is visible."""
        errors = largest_key_errors(before[..., :10], after[..., :10], share, measured[..., :10], self._unit)
        return np.asarray(errors * measured[..., 10])

    @contextmanager
    def _measuring(self, places: Sequence[int]) -> Iterator[Callable[[Array], Array]]:
        """Gives a function that returns (frames, places, 11): each node's key, and 1 where it is visible."""
        origins = [self.gathered.origins[place] for place in places]
        columns = {(origin.obj, origin.path): column for column, origin in enumerate(origins)}
        read, details = partial(self._read, columns, len(places)), (columns, len(places), self._known)
        with self.player.measuring("instances", self.source, self.holders, read, details) as look:
            yield lambda frames: self._to_keys(places, frames, *look(frames))

    def _read(
        self, columns: dict[Any, int], count: int, temp: TempScene, frames: Array
    ) -> tuple[Array, Array, set[str]]:
        """Returns the world matrices of holders and instances, which are visible, and who shows new ones."""
        order, newcomers = np.argsort(frames), set[str]()
        worlds = np.full((2, len(frames), count, 4, 4), np.nan)
        visible = np.zeros((len(frames), count), bool)
        for row, depsgraph in zip(order, step_through(temp, frames[order], self.player.is_simulated), strict=True):
            for holder, instance in walk_depsgraph(depsgraph, self.gathered.restless):
                evaluated, key = instance.object, (holder, path_of(instance))
                if (column := columns.get(key)) is not None:
                    outer = holder.evaluated_get(depsgraph)
                    worlds[:, row, column] = outer.matrix_world, instance.matrix_world
                    visible[row, column] = not (is_hidden_by_keys(evaluated) or is_hidden_by_keys(outer))
                elif key not in self._known and evaluated.type == "MESH" and len(evaluated.data.polygons):
                    newcomers.add(holder.name)
        return worlds, visible, newcomers

    def _to_keys(self, places: Sequence[int], frames: Array, worlds: Array, visible: Array, new: set[str]) -> Array:
        gathered, order = self.gathered, np.argsort(frames)
        nodes = [gathered.scene.nodes[place] for place in places]
        self._newcomers |= new
        if not places:
            return np.empty((len(frames), 0, 11))
        parents = [node.parent or 0 for node in nodes]
        above, own = (
            decompose(
                gathered.axes.to_file(matrices, np.array([gathered.origins[p].aimed for p in rows])),
                gathered.signs[list(rows)],
            )
            for matrices, rows in zip(_hold_absent(worlds, order), (parents, places), strict=True)
        )
        local = Transforms(*(table.transpose(1, 0, 2) for table in below(above, own)))
        rest = Transforms(*(np.array([getattr(n, name) for n in nodes]) for name in ("position", "rotation", "scale")))
        return np.dstack([relative_keys(local, rest).transpose(1, 0, 2), visible])


def _hold_absent(worlds: Array, order: Array) -> list[Array]:
    """Fills in the matrices of what is absent at times. `order` sorts the frames."""
    return [hold_where_unknown(one[order].swapaxes(0, 1)).swapaxes(0, 1)[np.argsort(order)] for one in worlds]
