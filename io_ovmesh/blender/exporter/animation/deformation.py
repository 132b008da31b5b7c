"""Turns the motion that bones and shape keys do not give into pose animation."""

from collections.abc import Callable, Sequence

import numpy as np

from ....geometry.axes import transform
from ....geometry.baked_poses import BYTES_PER_VERTEX, add_pose_keys, build_poses, choose_shapes, undo_skinning
from ....geometry.playing import blend_bones, move_each, play_vertex_track
from ....geometry.rows import group_rows
from ....geometry.sampling import sample_adaptively
from ....geometry.vectors import lengths
from ....geometry.weights import ENGINE_LIMIT, Skin
from ....model.animation import MorphTrack, VertexClip
from ....model.mesh import Mesh
from ....model.options import ExportOptions
from ....model.report import Report
from ....model.vertices import NORMAL, POSITION, Array
from ...common.clip_sources import ClipSource, first_frames
from ..mesh.merging import MergedVertices, find_nearest_points
from .check import find_unhidden, keeps_faces, measure_errors, report_errors, report_other_changes
from .probe import Observation, Probe
from .skeleton import FileSkeleton
from .skinning import count_influences

MEGABYTE = 1_000_000
MAX_POSES = 0xFFFF
MAX_SAMPLED_VERTICES = 20_000_000
"""Of one clip, which are all in memory at once."""
STRAYS = "These play otherwise in the engine than in Blender"
COST = "Motion that bones cannot give became pose animation, which a Deformation Limit of 0 leaves out"


class DeformationExporter:
    """Checks a mesh that is otherwise complete, and adds poses where it strays."""

    def __init__(
        self,
        mesh: Mesh,
        merged: MergedVertices,
        rows: dict[int | None, Array],
        bones: FileSkeleton | None,
        probe: Probe,
        options: ExportOptions,
    ) -> None:
        self.mesh, self.merged, self.rows, self.bones = mesh, merged, rows, bones
        self.probe, self.options = probe, options
        self.room = options.deformation_limit * MEGABYTE
        """The bytes that poses may still take."""
        engine = options.resolved.engine
        self.with_normals = NORMAL in merged.channels and (
            all(pose.normals is not None for pose in mesh.poses)
            and options.resolved.version in (None, "1.8", "1.100")
            and (engine is None or engine.plays_pose_normals)
        )

    def export(self, observations: Sequence[Observation], report: Report) -> None:
        """Bakes poses for the clips that stray, the worst first."""
        errors = {seen: self._measure_errors(seen) for seen in observations}
        for seen in sorted(observations, key=lambda seen: -max(map(np.max, errors[seen].values()), default=0)):
            unhidden = find_unhidden(self.probe, seen, self.bones)
            wanted = {number: found for number, found in errors[seen].items() if self._wants_poses(number, found)}
            wanted |= {n: np.full(len(self.probe.compared[n]), np.inf) for n in unhidden if keeps_faces(seen, n)}
            reason = self._find_obstacle(wanted) if wanted else "as their vertices have more weights than it takes"
            if wanted and not reason:
                if (cost := self._add_poses(seen.source, wanted)) is None:
                    reason = "as their poses would pass the Deformation Limit"
                else:
                    names = ", ".join(dict.fromkeys(self.probe.instances[number].name for number in wanted))
                    report.inform(COST, f"{cost:,} bytes for {names} in {seen.source.name}")
                    errors[seen], unhidden = self._measure_errors(seen), [n for n in unhidden if n not in wanted]
            report_other_changes(self.probe, seen, unhidden, report)
            report_errors(self.probe, seen, errors[seen], ", ".join(filter(None, (STRAYS, reason))), report)

    def _wants_poses(self, number: int, errors: Array) -> bool:
        """Tells whether poses are needed. They do not make up for the weight limit alone, which is meant."""
        instance = self.probe.instances[number]
        counts = count_influences(instance, self.bones)[instance.surface.vertices[self.probe.compared[number]]]
        return bool((errors[counts <= (self.options.resolved.weight_limit or ENGINE_LIMIT)] > self.probe.limit).any())

    def _find_obstacle(self, wanted: dict[int, Array]) -> str:
        """Returns why these instances can have no poses, if so."""
        if not self.options.deformation_limit:
            return "as the Deformation Limit is 0"
        if self.options.resolved.version == "2.1":
            return "as version 2.1 holds no poses"
        if not self.options.shape_keys and any(i.source and i.source.shape_keys for i in self.probe.instances):
            return "as Shape Keys is off"
        morphed = {track.target for clip in self.mesh.clips for track in clip.tracks if isinstance(track, MorphTrack)}
        if any(np.isin(self.rows[target], self._rows_of(list(wanted))).any() for target in morphed):
            return "as Ogre cannot add poses to morph animation"
        return ""

    def _rows_of(self, numbers: list[int]) -> Array:
        return np.concatenate([np.arange(self.merged.starts[n], self.merged.starts[n + 1]) for n in numbers])

    def _play(self, source: ClipSource, time: float) -> Callable[[Array], tuple[Array, Array]]:
        """Returns a function that gives, for some rows, their matrices from the bones and their final positions."""
        merged, offsets = self.merged, None
        for track in (track for clip in self.mesh.clips if clip.name == source.name for track in clip.tracks):
            offsets = np.zeros((len(merged), 3), np.float32) if offsets is None else offsets
            offsets[self.rows[track.target]] = play_vertex_track(self.mesh, track, time)
        deformations = self.bones.play(source, np.array([time]))[:, 0] if self.bones else None

        def at(rows: Array) -> tuple[Array, Array]:
            points = merged.channels[POSITION][rows] + (0 if offsets is None else offsets[rows])
            if deformations is None or merged.skin is None:
                return np.broadcast_to(np.eye(4), (len(rows), 4, 4)), points
            matrices = blend_bones(deformations, Skin(*(table[rows] for table in merged.skin)))
            return matrices, move_each(matrices, points)

        return at

    def _measure_errors(self, seen: Observation) -> dict[int, Array]:
        def play(time: float) -> Callable[[int], Array]:
            at = self._play(seen.source, time)
            return lambda number: at(self.merged.starts[number] + self.probe.compared[number])[1]

        return measure_errors(self.probe, seen, play)

    def _add_poses(self, source: ClipSource, errors: dict[int, Array]) -> int | None:
        """Returns the bytes that the poses take, or None where there is no room for them."""
        numbers, frames, limit = list(errors), first_frames(source, self.probe.player.is_simulated), self.probe.limit
        rows = self._rows_of(numbers)
        share = np.mean(np.concatenate(list(errors.values())) > limit)
        # Thinning seldom saves more than this, and sampling in vain takes long.
        if len(frames) * len(rows) > MAX_SAMPLED_VERTICES or len(frames) * len(rows) * share > self.room:
            return None
        is_large = len(frames) * len(rows) * BYTES_PER_VERTEX > self.room / 8
        frames, offsets = self._sample_offsets(source, numbers, frames, is_large or self.probe.player.is_simulated)
        kept = choose_shapes(frames, offsets, limit / 2)
        normals = self._prepare_normals() if self.with_normals else None
        shapes = (self._spread(rows, offsets[key]) for key in kept)
        poses, cost = build_poses(source.name, shapes, self.merged.channels[POSITION], self.rows, normals, self.room)
        if cost > self.room or len(self.mesh.poses) + sum(map(len, poses)) > MAX_POSES:
            self.room /= 2  # This bounds the time that further clips are sampled in vain.
            return None
        self.room -= cost
        clip = next((clip for clip in self.mesh.clips if clip.name == source.name), None)
        if clip is None:
            self.mesh.clips.append(clip := VertexClip(source.name, source.length))
        add_pose_keys(self.mesh, clip, source.times_of(frames[kept]), poses)
        return cost

    def _sample_offsets(
        self, source: ClipSource, numbers: list[int], frames: Array, coarse: bool
    ) -> tuple[Array, Array]:
        """Returns frames, and what must be added to the instances' vertices before skinning: (frames, rows, 3)."""
        rows, limit = {number: self._rows_of([number]) for number in numbers}, self.probe.limit

        def measure_offsets(frames: Array) -> Array:
            found = np.empty((len(frames), sum(map(len, rows.values())), 3), np.float32)
            order = np.argsort(frames)
            for place, moment in zip(order, measure(frames[order]), strict=True):
                at, parts = self._play(source, float(source.times_of(frames[place]))), []
                for number, own in rows.items():
                    shown, (matrices, played) = moment.get(number), at(own)
                    if shown is None or not shown.visible:
                        wanted = played.mean(axis=0)  # Faces that lie in one point are not drawn.
                    else:
                        wanted = played if shown.points is None else transform(shown.matrix, shown.points)
                    parts.append(undo_skinning(matrices, wanted - played, limit / 4))
                found[place] = np.concatenate(parts)
            return found

        def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
            return np.asarray(lengths(before + (after - before) * share - measured).max(axis=1) > limit / 2)

        with self.probe.measuring(source, numbers, with_points=True) as measure:
            return sample_adaptively(frames, measure_offsets, strays, coarse)

    def _spread(self, rows: Array, offsets: Array) -> Array:
        """Returns offsets for all vertices. Those of lower levels of detail follow their nearest."""
        merged, spread = self.merged, np.zeros((len(self.merged), 3), np.float32)
        if len(merged.nearest) < len(merged) - merged.base_count:
            merged.nearest = find_nearest_points(*np.split(merged.channels[POSITION], [merged.base_count]))
        spread[rows] = offsets
        spread[merged.base_count :] = spread[merged.nearest]
        return spread

    def _prepare_normals(self) -> tuple[Array, Array, Array]:
        """Returns the normals, the triangles of all levels, and a number that vertices on one smooth spot share."""
        merged = self.merged
        parts = [part for group in merged.groups if group.corners == 3 for part in group.levels[0]]
        normals = merged.channels[NORMAL]
        spots = group_rows(merged.channels[POSITION], normals.round(2) + np.float32(0))[1]
        return normals, np.concatenate([np.empty((0, 3), np.int32), *parts]), spots
