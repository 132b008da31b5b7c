"""Samples what moves inside instancers, and keyed visibility, into the clips of their nodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ....geometry.bones import Transforms, below
from ....geometry.placement import decompose
from ....geometry.playing import STILL_KEY, relative_keys
from ....geometry.sampling import largest_key_errors
from ....geometry.vectors import diagonal
from ....model.scene import NodeClip
from ....model.vertices import Array
from ...common.clip_sources import timeline_source
from ...common.dependencies import is_hidden_by_keys
from ...common.temp_scene import TempScene
from ..animation.object_bones import hold_where_unknown, sample_hiding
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
        self.holders, self._unit = list(gathered.restless), 1 / gathered.axes.space.unit_size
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
            still = np.broadcast_to(STILL_KEY, glimpse[..., :10].shape)
            differs = largest_key_errors(still, still, 0, glimpse[..., :10], self._unit) > self.tolerance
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
        unit, coarse = self._unit, self.player.is_simulated
        tracks = sample_hiding(self.source, measure, unit, self.tolerance, coarse, lambda way: min(diagonal(way), unit))
        for node, track in zip((self.gathered.scene.nodes[place] for place in places), tracks, strict=True):
            node.clips.append(NodeClip(node.name, self.source.length, track, enabled=True))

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
        return np.dstack([relative_keys(local, Transforms.of(nodes)).transpose(1, 0, 2), visible])


def _hold_absent(worlds: Array, order: Array) -> list[Array]:
    """Fills in the matrices of what is absent at times. `order` sorts the frames."""
    return [hold_where_unknown(one[order].swapaxes(0, 1)).swapaxes(0, 1)[np.argsort(order)] for one in worlds]
