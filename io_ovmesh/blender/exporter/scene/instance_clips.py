"""Samples what moves inside instancers, and keyed visibility, into the clips of their nodes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, compress, pairwise
from typing import Any

import bpy
import numpy as np

from ....geometry.bones import Transforms, below
from ....geometry.placement import decompose
from ....geometry.playing import STILL_KEY, relative_keys
from ....geometry.sampling import Measure, largest_key_errors
from ....geometry.vectors import diagonal
from ....model.animation import BoneTrack
from ....model.scene import NodeClip
from ....model.vertices import Array
from ...common.clip_sources import timeline_source
from ...common.dependencies import is_hidden_by_keys
from ...common.temp_scene import TempScene
from ..animation.object_bones import hold_where_unknown, sample_hiding
from ..animation.probe import SHARES, choose_moments
from ..animation.recall import recall_all
from ..mesh.evaluation import path_of, walk_depsgraph
from .nodes import NodeExporter

MAX_SAMPLES = 2_000_000
"""Instances times frames."""
NEWCOMERS = "Instances that come into being while the timeline plays were left out"
TOO_MANY = "Too many instances move to sample them all, so these stand still; shorten the scene's frame range"


Places = dict[bpy.types.Object, list[int]]
"""The nodes of each holder."""


class InstanceClipExporter:
    """Each such node gets one clip, of the timeline as Blender plays it."""

    def __init__(self, gathered: NodeExporter, tolerance: float) -> None:
        self.gathered, self.tolerance, self.report = gathered, tolerance, gathered.report
        self.nodes, self._unit = gathered.scene.nodes, 1 / gathered.axes.space.unit_size
        self.player = gathered.player_for(list(gathered.restless))
        self.source = timeline_source(self.player.owners)
        self._known = {holder: set[tuple[int, ...]]() for holder in gathered.restless}
        """The paths of the meshes that each holder shows at rest."""
        shown = ((one.owner, one.path) for entity in gathered.shown for one in entity.instances)
        for holder, path in (*((origin.obj, origin.path) for origin in gathered.origins), *shown):
            if holder in self._known:
                self._known[holder].add(path)
        self._gaining: set[str] = set()

    def add_clips(self) -> None:
        places: Places = {holder: [] for holder in self._known}
        for place, origin in enumerate(self.gathered.origins):
            if origin.instance and origin.obj in places:
                places[origin.obj].append(place)
        moments = choose_moments(self.source, len(SHARES))
        with self.player:
            found = self._recall("moving instances", places, partial(self._find_moving, moments), moments)
            moving = {holder: own for holder, moves in found if (own := list(compress(places[holder], moves)))}
            if sum(map(len, moving.values())) * (self.source.end - self.source.start) > MAX_SAMPLES:
                for holder, own in moving.items():
                    self.report.warn(TOO_MANY, holder.name, len(own))
            else:
                for holder, tracks in self._recall("instances", moving, self._sample):
                    for node, track in zip((self.nodes[place] for place in moving[holder]), tracks, strict=True):
                        node.clips.append(NodeClip(node.name, self.source.length, track, enabled=True))
        for name in sorted(self._gaining):
            self.report.warn(NEWCOMERS, name)

    def _find_moving(self, moments: Array, measure: Measure, _simulates: bool) -> Array:
        seen = measure(moments)
        still = np.broadcast_to(STILL_KEY, seen[..., :10].shape)
        differs = largest_key_errors(still, still, 0, seen[..., :10], self._unit) > self.tolerance
        return np.asarray((differs | (seen[..., 10] == 0)).any(axis=0))

    def _sample(self, measure: Measure, coarse: bool) -> list[BoneTrack]:
        unit = self._unit
        return sample_hiding(self.source, measure, unit, self.tolerance, coarse, lambda way: min(diagonal(way), unit))

    def _recall(
        self, subject: str, places: Places, make: Callable[[Measure, bool], Any], details: object = ()
    ) -> Iterator[tuple[bpy.types.Object, Any]]:
        """Yields each holder with its part of what `make` gives, which is an item for each node that is measured."""
        batches: dict[bool, list[bpy.types.Object]] = {}
        for holder in places:
            # Simulations have no values between frames, which others may need.
            batches.setdefault(self.gathered.dependencies.follows_simulation(holder), []).append(holder)

        def make_parts(holders: list[bpy.types.Object], simulates: bool, numbers: list[int]) -> list[tuple[Any, bool]]:
            own, gaining = {holders[number]: places[holders[number]] for number in numbers}, set[bpy.types.Object]()
            with self.player.playing(self.source, list(own), simulates) as temp:
                made = make(partial(self._measure, temp, own, gaining), simulates)
            bounds = pairwise(accumulate(map(len, own.values()), initial=0))
            return [(made[start:end], holder in gaining) for holder, (start, end) in zip(own, bounds, strict=True)]

        for simulates, holders in batches.items():
            asked = [
                (self.player.recall(subject, self.source, [holder]), (details, self._describe(holder, places[holder])))
                for holder in holders
            ]
            for holder, (part, gains) in zip(
                holders, recall_all(asked, partial(make_parts, holders, simulates)), strict=True
            ):
                if gains:
                    self._gaining.add(holder.name)
                yield holder, part

    def _describe(self, holder: bpy.types.Object, places: list[int]) -> object:
        """Returns what decides the keys of a holder's nodes, besides its motion."""
        gathered, nodes = self.gathered, [self.nodes[place] for place in places]
        rows = [*places, *(node.parent or 0 for node in nodes)]
        paths = frozenset(enumerate(gathered.origins[place].path for place in places)), self._known[holder]
        aimed = np.array([gathered.origins[row].aimed for row in rows])
        return paths, Transforms.of(nodes), aimed, gathered.signs[rows], gathered.axes.space.to_file

    def _measure(self, temp: TempScene, own: Places, gaining: set[bpy.types.Object], frames: Array) -> Array:
        """Returns (frames, nodes, 11): each node's key, and 1 where it is visible. Adds who shows new meshes."""
        places, origins, order = list(chain(*own.values())), self.gathered.origins, np.argsort(frames)
        columns = {(origins[place].obj, origins[place].path): column for column, place in enumerate(places)}
        worlds = np.full((2, len(frames), len(places), 4, 4), np.nan)
        visible = np.zeros((len(frames), len(places)), bool)
        for row in order:
            depsgraph = temp.evaluate(float(frames[row]))
            for holder, instance in walk_depsgraph(depsgraph, own):
                evaluated, path = instance.object, path_of(instance)
                if (column := columns.get((holder, path))) is not None:
                    outer = holder.evaluated_get(depsgraph)
                    worlds[:, row, column] = outer.matrix_world, instance.matrix_world
                    visible[row, column] = not (is_hidden_by_keys(evaluated) or is_hidden_by_keys(outer))
                elif path not in self._known[holder] and evaluated.type == "MESH" and len(evaluated.data.polygons):
                    gaining.add(holder)
        return self._to_keys(places, frames, worlds, visible)

    def _to_keys(self, places: Sequence[int], frames: Array, worlds: Array, visible: Array) -> Array:
        gathered, order = self.gathered, np.argsort(frames)
        nodes = [self.nodes[place] for place in places]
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
