"""Poses and morph keys as shape keys, and their animations as actions."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import bpy
import numpy as np

from ....geometry.derived_data import checksum
from ....geometry.keyframes import influence_curves, without_pose_base_keys
from ....geometry.rows import group_rows, take
from ....geometry.welding import Topology, VertexTable
from ....model.animation import MorphTrack, Pose, PoseTrack, VertexClip
from ....model.budgets import require_within
from ....model.mesh import Mesh
from ....model.report import Report
from ....model.vertices import Array
from ...common import access, arrays
from ...common.actions import NO_ACTION, ActionBuilder, fits_timeline, limit_actions
from ...common.mesh_metadata import MeshMetadata, shape_normal_attribute
from ...common.names import distinct_blender_names
from ...common.properties import settings_of
from ..run import ImportRun

MAX_SHAPE_KEYS = 4096
MAX_UNSTORED_OFFSETS = 20_000_000
OFFSETS_PER_STORED = 32

Curve = tuple[Array, Array]
"""Times and values."""


@dataclass
class Shape:
    """One shape key: a pose on each of some geometries, and its curve in each clip that uses it."""

    name: str
    poses: list[Pose]
    curves: dict[int, Curve] = field(default_factory=dict)
    is_morph: bool = False


class ShapePlan:
    def __init__(self, mesh: Mesh, table: VertexTable, report: Report) -> None:
        self.mesh, self.table, self.geometries = mesh, table, mesh.geometries()
        self.clips: list[VertexClip] = []
        for clip in without_pose_base_keys(mesh.clips):
            if fits_timeline(clip.length, (np.array([key.time for key in track.keys]) for track in clip.tracks)):
                self.clips.append(clip)
            else:
                report.warn(f"{NO_ACTION}, and were left out", clip.name)
        self.shapes: list[Shape] = []
        self._namesakes: dict[str, list[int]] = {}
        self.pose_places = [self._place(pose, curves) for pose, curves in zip(mesh.poses, self._curves(), strict=True)]
        self._limit_shapes(table.count, 0)
        for number, clip in enumerate(self.clips):
            self.shapes += self._morph_shapes(number, clip)
        animated = [len(shape.curves) for shape in self.shapes if shape.curves]
        limit_actions(len(self.clips), len(animated), sum(animated))

    def _limit_shapes(self, vertices: int, corners: int) -> None:
        """Raises where the shape keys would be too many or too large: each holds every vertex, moved or not."""
        mesh = self.mesh
        morphs = [[k for t in clip.tracks if isinstance(t, MorphTrack) for k in t.keys] for clip in self.clips]
        count = len(set(self.pose_places)) + sum(len({key.time for key in keys}) for keys in morphs)
        require_within(MAX_SHAPE_KEYS, count, "shape keys")
        stored = [(pose.offsets, pose.normals) for pose in mesh.poses]
        stored += [(key.positions, key.normals) for keys in morphs for key in keys]
        with_normals = min(count, sum(normals is not None for _, normals in stored))
        limit = MAX_UNSTORED_OFFSETS + OFFSETS_PER_STORED * sum(len(offsets) for offsets, _ in stored)
        require_within(limit, count * vertices + with_normals * corners, f"values in {count:,} shape keys")

    def _curves(self) -> list[dict[int, Curve]]:
        curves: list[dict[int, Curve]] = [{} for _ in self.mesh.poses]
        for number, clip in enumerate(self.clips):
            for times, influences in (influence_curves(t) for t in clip.tracks if isinstance(t, PoseTrack)):
                for pose, values in influences.items():
                    curves[pose][number] = (times, values)
        return curves

    def _place(self, pose: Pose, curves: dict[int, Curve]) -> int:
        """Poses of one name on different geometries share a key if they always move together."""
        namesakes = self._namesakes.setdefault(pose.name, [])
        for place in namesakes:
            shape = self.shapes[place]
            elsewhere = all(other.target != pose.target for other in shape.poses)
            if elsewhere and all(_alike(shape.curves.get(clip), curves.get(clip)) for clip in {*curves, *shape.curves}):
                shape.poses.append(pose)
                return place
        namesakes.append(len(self.shapes))
        self.shapes.append(Shape(pose.name, [pose], curves))
        require_within(MAX_SHAPE_KEYS, len(self.shapes), "or more shape keys")
        return len(self.shapes) - 1

    def _morph_shapes(self, number: int, clip: VertexClip) -> list[Shape]:
        tracks = [track for track in clip.tracks if isinstance(track, MorphTrack) and track.keys]
        times = np.unique([key.time for track in tracks for key in track.keys])
        by_track = [self._morphs_at(track, times) for track in tracks]
        shapes = []
        for place, time in enumerate(times):
            near = slice(max(place - 1, 0), place + 2)
            curve = (times[near], (times[near] == time).astype(float))
            poses = [next(morphs) for morphs in by_track]
            shapes.append(Shape(f"{clip.name}_{place:03}", poses, {number: curve}, is_morph=True))
        return shapes

    def _morphs_at(self, track: MorphTrack, times: Array) -> Iterator[Pose]:
        keys = sorted(track.keys, key=lambda key: key.time)
        rest = self.geometries[track.target].positions
        vertices = np.arange(len(rest))
        for place in np.nan_to_num(np.interp(times, [key.time for key in keys], np.arange(len(keys)))).tolist():
            before, after, share = keys[int(place)], keys[min(int(place) + 1, len(keys) - 1)], place % 1
            offsets = before.positions * (1 - share) + after.positions * share - rest
            normals = None
            if before.normals is not None and after.normals is not None:
                normals = before.normals * (1 - share) + after.normals * share
            yield Pose("", track.target, vertices, offsets, normals)

    def _spread(self, shape: Shape, normals: bool = False) -> Array:
        """Returns a shape's offsets or normals, for every row of the table."""
        values = np.zeros((self.table.count, 3), np.float32)
        for pose in shape.poses:
            if (stored := pose.normals if normals else pose.offsets) is not None:
                values[pose.vertices + self.table.starts[pose.target]] = stored
        return np.nan_to_num(values, posinf=0, neginf=0)

    def movement(self) -> list[Array]:
        """Returns at most one table, in which rows are equal if every shape moves them alike."""
        groups = np.zeros(self.table.count, np.int32)
        for shape in self.shapes:
            groups = group_rows(groups, self._spread(shape))[1]
        return [groups] if self.shapes else []

    def add_to(self, obj: bpy.types.Object, topology: Topology, metadata: MeshMetadata, run: ImportRun) -> None:
        self._limit_shapes(len(topology.vertex_rows), len(topology.corner_rows))  # Repeated faces add vertices.
        data = access.mesh_of(obj)
        rest = arrays.positions_of(data)
        obj.shape_key_add(name="Basis", from_mix=False)
        names = distinct_blender_names((shape.name or "Pose" for shape in self.shapes), taken=["Basis"])
        blocks = []
        for number, (shape, name) in enumerate(zip(self.shapes, names, strict=True)):
            block = obj.shape_key_add(name=name, from_mix=False)
            points = rest + run.space.points_to_blender(take(self._spread(shape), topology.vertex_rows))
            arrays.write(block.points, "co", points)
            values = np.concatenate([[0, 1], *(values for _, values in shape.curves.values())])
            block.slider_min, block.slider_max, block.value = np.nanmin(values), np.nanmax(values), 0
            has_normals = any(pose.normals is not None for pose in shape.poses)
            if has_normals and len(topology.corner_rows):
                normals = run.space.directions_to_blender(take(self._spread(shape, True), topology.corner_rows))
                arrays.write_vectors(data, shape_normal_attribute(number), "CORNER", normals)
            metadata.shapes.append((block.name, shape.name, shape.is_morph, checksum(points) if has_normals else None))
            blocks.append(block)
        metadata.poses = [(place, pose.target) for place, pose in zip(self.pose_places, self.mesh.poses, strict=True)]
        if self.clips:
            run.frame_rate.settle(times for shape in self.shapes for times, _ in shape.curves.values())
        for number, clip in enumerate(self.clips):
            builder = ActionBuilder(clip.name, clip.length, data.shape_keys, settings_of(data).identity)
            for shape, block in zip(self.shapes, blocks, strict=True):
                # A key that only other clips move is held at 0, or it would keep their last value.
                if shape.curves:
                    times, values = shape.curves.get(number, (np.zeros(1), np.zeros(1)))
                    builder.add(block.path_from_id("value"), times, values[:, None])
            builder.stash()
        for clip in self.mesh.clips:
            run.report.inform("Base keys of pose animations were applied to their keys", clip.name, bool(clip.base_key))


def _alike(first: Curve | None, second: Curve | None) -> bool:
    curves = [(np.zeros(1), np.zeros(1)) if curve is None else curve for curve in (first, second)]
    times = np.union1d(curves[0][0], curves[1][0])
    ours, theirs = (np.interp(times, *curve) for curve in curves)
    return np.allclose(ours, theirs, atol=1e-6)
