"""Measures where Blender shows the vertices of a file's meshes while a clip plays."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....geometry.axes import transform
from ....geometry.derived_data import checksum
from ....geometry.vectors import diagonal, lengths
from ....model.options import ExportOptions
from ....model.vertices import POSITION, Array
from ...common import arrays, compat
from ...common.clip_sources import ClipSource, held_actions
from ...common.dependencies import is_hidden_by_keys
from ...common.digests import round_matrix
from ...common.selection import VISIBILITY_PATHS
from ...common.state import override_attributes
from ...common.temp_scene import TempScene
from ..mesh.evaluation import MeshInstance, path_of, walk_depsgraph
from .playback import PART_PATHS, ClipPlayer
from .pose_sampler import Anchor

SHARES = (0.62, 0.24, 0.85, 0.47, 1.0, 0.09, 0.0, 0.35)
"""The moments that are looked at, as shares of a clip. They are uneven, so that no cycle hides between them."""
FEWEST_MOMENTS = 4
MAX_KEY_MOMENTS = 16
VERTEX_BUDGET = 1_000_000
"""Evaluated for all clips together, as far as the fewest moments allow."""
MAX_COMPARED = 4096
"""Vertices of one mesh."""
MAX_REMEMBERED = 1_000_000
"""Vertices times frames. More are handed over frame by frame."""
TOLERANCES_ALLOWED = 3.5
"""Sampling, thinning and a chain of bones may each stray by the tolerance."""


class Shown(NamedTuple):
    """One mesh instance at one moment."""

    matrix: Array
    """From its own space to the file's."""
    points: Array | None
    """In its own space, for the GPU vertices that were asked for; None where it has other vertices now."""
    faces: int
    """A checksum."""
    visible: bool


Moment = dict[int, Shown]
"""By the number of the instance. One that Blender does not have at that moment is absent."""


@dataclass(eq=False)
class Observation:
    """Some moments of one clip."""

    source: ClipSource
    numbers: list[int]
    """The instances that it may move."""
    frames: Array
    moments: list[Moment] = field(default_factory=list)
    newcomers: set[bpy.types.Object] = field(default_factory=set)
    """Objects that show meshes which they do not have at rest."""

    @property
    def times(self) -> Array:
        return self.source.times_of(self.frames)

    def of(self, number: int) -> list[Shown]:
        return [moment[number] for moment in self.moments if number in moment]


def choose_moments(source: ClipSource, count: int) -> Array:
    """Returns some whole frames of a clip, and the keys of what is neither bone nor shape key."""
    spread = [source.start + (source.end - source.start) * share for share in SHARES[:count]]
    keys, switches = list[Array](), list[Array]()
    for owner, playback in source.playing.items():
        for action, slot in [(playback.action, playback.slot)] if playback.action else held_actions(owner):
            if playback.action is None:
                keys.append(np.interp(SHARES[:3], (0, 1), action.frame_range[:]).round())
            for curve in (c for c in compat.curves_of(action, slot) if not c.data_path.startswith(PART_PATHS)):
                frames = arrays.read(curve.keyframe_points, "co", width=2)[:, 0]
                (switches if curve.data_path in VISIBILITY_PATHS else keys).append(frames)
    picked = [np.round(spread)]
    for found in (np.unique(np.concatenate(one)) for one in (keys, switches) if one):
        # Each next to the one after it, since visibility changes from key to key.
        pairs = np.linspace(0, max(len(found) - 2, 0), MAX_KEY_MOMENTS // 2).astype(np.intp)
        picked.append(found[np.union1d(pairs, pairs + 1).clip(max=len(found) - 1)] if len(found) else found)
    return np.unique(np.concatenate(picked).clip(source.start, source.end))


class Probe:
    """For the mesh instances of one file."""

    def __init__(
        self,
        player: ClipPlayer,
        instances: Sequence[MeshInstance],
        to_file: Array,
        anchor: Anchor | None,
        options: ExportOptions,
        rig_size: float = 0,
    ) -> None:
        """Measures instances. Without an anchor, nodes carry all their motion, and only shapes are measured."""
        self.player, self.instances, self.to_file, self.anchor = player, instances, to_file, anchor
        self.apply_modifiers, self.tolerance = options.apply_modifiers, options.tolerance
        self.matrices = [to_file @ instance.matrix for instance in instances]
        self.compared = [
            np.arange(0, len(one.surface.vertices), len(one.surface.vertices) // MAX_COMPARED + 1) for one in instances
        ]
        """The GPU vertices of each instance that observations hold."""
        self.rest_points = [
            i.surface.channels[POSITION][rows] for i, rows in zip(instances, self.compared, strict=True)
        ]
        self.size = max(diagonal(np.concatenate(list(map(transform, self.matrices, self.rest_points)))), rig_size)
        self.limit = TOLERANCES_ALLOWED * options.tolerance * self.size
        """How far a vertex may lie from where Blender shows it."""
        self._numbers = {(instance.owner, instance.path): number for number, instance in enumerate(instances)}

    def observe(self, sources: Sequence[ClipSource]) -> list[Observation]:
        """Looks at as many moments of each clip as the size of the meshes allows."""
        player = self.player
        shown = [obj for obj in player.objects if obj.type != "ARMATURE"]
        only_skinned = len(player.owners) == len(player.own) and all(map(_is_only_skinned, shown))
        vertices = sum(instance.surface.blender_vertex_count for instance in self.instances) * len(sources)
        count = max(VERTEX_BUDGET // max(vertices, 1), 1 if only_skinned else FEWEST_MOMENTS)
        found = []
        for source in sources:
            moved = dict.fromkeys(obj for obj in shown if player.moves(source, obj))
            numbers = [number for number, instance in enumerate(self.instances) if instance.owner in moved]
            found.append(seen := Observation(source, numbers, choose_moments(source, count)))
            if moved:
                rows = {number: self.compared[number] for number in numbers}
                with self._looking(source, list(moved), rows) as look:
                    seen.moments, newcomers = look(seen.frames)
                    seen.newcomers |= newcomers
        return found

    def varies(self, seen: Observation) -> bool:
        """Tells whether the moments differ from each other."""
        for shown in map(seen.of, seen.numbers):
            if len(shown) < len(seen.moments) or len({(one.faces, one.visible) for one in shown}) > 1:
                return True
            if any(one.points is None for one in shown):
                return True
            placed = [transform(one.matrix, one.points) for one in shown if one.points is not None]
            if any(lengths(points - placed[0]).max() > self.limit for points in placed):
                return True
        return bool(seen.newcomers)

    @contextmanager
    def measuring(self, source: ClipSource, numbers: Sequence[int], with_points: bool) -> Iterator[Any]:
        """Gives a function that yields a `Moment` for each of some frames, with every vertex or with none."""
        owners = list(dict.fromkeys(self.instances[number].owner for number in numbers))
        rows = dict.fromkeys(numbers, slice(None) if with_points else None)
        count = with_points * sum(len(self.instances[number].surface.vertices) for number in numbers)
        if count * (source.end - source.start) <= MAX_REMEMBERED:
            with self._looking(source, owners, rows) as look:
                yield lambda frames: look(frames)[0]
        else:
            with self._without_modifiers(owners), self.player.playing(source, self._with_anchor(owners)) as temp:
                yield lambda frames: self._read(temp, frames, owners, rows, set())

    @contextmanager
    def _looking(self, source: ClipSource, owners: list[bpy.types.Object], rows: dict[int, Any]) -> Iterator[Any]:
        """Gives a function that returns the moments at some frames, and the objects that gain meshes in them."""

        def read(temp: TempScene, frames: Array) -> tuple[list[Moment], set[bpy.types.Object]]:
            newcomers: set[bpy.types.Object] = set()
            return list(self._read(temp, frames, owners, rows, newcomers)), newcomers

        wanted = [
            (
                number,
                round_matrix(self.matrices[number]),
                surface.blender_vertex_count,
                own is None or surface.vertices[own],
            )
            for number, own in rows.items()
            for surface in [self.instances[number].surface]
        ]
        details = wanted, self._numbers, self.anchor and self.anchor.describe(self.to_file)
        measuring = self.player.measuring("meshes", source, self._with_anchor(owners), read, details, self.to_file)
        with measuring as look, self._without_modifiers(owners):
            yield look

    def _with_anchor(self, owners: list[bpy.types.Object]) -> list[bpy.types.Object]:
        return [*owners, self.anchor.obj] if self.anchor and self.anchor.obj else owners

    @contextmanager
    def _without_modifiers(self, owners: list[bpy.types.Object]) -> Iterator[None]:
        """Turns off those that the export does not apply."""
        with ExitStack() as stack:
            for modifier in () if self.apply_modifiers else (m for obj in owners for m in obj.modifiers):
                if modifier.type != "ARMATURE":
                    stack.enter_context(override_attributes(modifier, show_viewport=False))
            yield

    def _read(
        self, temp: TempScene, frames: Array, owners: list[Any], rows: dict[int, Any], newcomers: set[Any]
    ) -> Iterator[Moment]:
        for depsgraph in map(temp.evaluate, frames.tolist()):
            undo, moment = self.anchor.undo(depsgraph) if self.anchor else np.eye(4), {}
            for owner, instance in walk_depsgraph(depsgraph, set(owners)):
                evaluated, number = instance.object, self._numbers.get((owner, path_of(instance)))
                if number is None and self.anchor and evaluated.type == "MESH" and len(evaluated.data.polygons):
                    newcomers.add(owner)
                if number is None or number not in rows or evaluated.type != "MESH":
                    continue
                matrix, visible, points, faces = self.matrices[number], True, None, 0
                if self.anchor:
                    visible = not (is_hidden_by_keys(evaluated) or is_hidden_by_keys(owner.evaluated_get(depsgraph)))
                    # Where the anchor has a scale of 0, nothing is seen that could be wrong.
                    matrix = np.full((4, 4), np.nan) if undo is None else self.to_file @ undo @ instance.matrix_world
                surface = self.instances[number].surface
                if rows[number] is not None and len(evaluated.data.vertices) == surface.blender_vertex_count:
                    points = arrays.positions_of(evaluated.data)[surface.vertices[rows[number]]]
                    faces = checksum(arrays.corner_vertices_of(evaluated.data))
                moment[number] = Shown(matrix, points, faces, visible)
            yield moment


def _is_only_skinned(obj: bpy.types.Object) -> bool:
    return not obj.constraints and all(modifier.type == "ARMATURE" for modifier in obj.modifiers)
