"""Shape keys as poses, and their actions as pose or morph animation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....geometry.axes import transform
from ....geometry.keyframes import choose_keyframes, interpolate
from ....geometry.rows import any_in_row
from ....geometry.sampling import sample_adaptively
from ....geometry.sparse_rows import SparseRows
from ....geometry.vectors import unit
from ....model.animation import MorphKey, MorphTrack, Pose, PoseKey, PoseTrack, VertexClip
from ....model.mesh import Mesh
from ....model.vertices import Array, Geometry
from ...common import access, arrays
from ...common.clip_sources import ClipSource, first_frames
from ...common.clip_timing import is_unedited
from ...common.dependencies import drivers_of
from ...common.properties import settings_of
from ...common.temp_scene import TempScene
from ..mesh.evaluation import MeshInstance
from ..mesh.extraction import Shape
from ..mesh.merging import MergedVertices, transform_normals
from .fcurves import constant_keys, merge_frames, read_linear_keys
from .playback import ClipPlayer

Curves = tuple[Array, dict[str, Array]]
"""Times, and the value of each shape key at them."""


@dataclass(eq=False)
class MergedShape:
    """The shape keys of one name on all instances, by the rows of the merged vertices."""

    name: str
    offsets: SparseRows = field(default_factory=SparseRows)
    normals: SparseRows | None = None
    is_morph: bool = False
    keys: list[tuple[Any, str]] = field(default_factory=list)
    """The shape-key datablocks, and its name in them."""


class PoseExporter:
    def __init__(
        self, mesh: Mesh, merged: MergedVertices, rows: dict[int | None, Array], player: ClipPlayer, tolerance: float
    ) -> None:
        self.mesh, self.merged, self.rows, self.player, self.tolerance = mesh, merged, rows, player, tolerance
        self.holders: dict[Any, Any] = {}
        self.shapes: dict[tuple[str, Any], MergedShape] = {}
        self.imported: dict[tuple[int, int], MergedShape] = {}
        for number, instance in enumerate(merged.instances[: merged.base_instances]):
            for shape in instance.surface.shapes:
                self._merge_shape(number, instance, shape)
        if len(merged.nearest):
            followed = np.concatenate([np.arange(merged.base_count), merged.nearest])
            for merged_shape in self.shapes.values():
                merged_shape.offsets = merged_shape.offsets.take(followed)
                merged_shape.normals = merged_shape.normals and merged_shape.normals.take(followed)

    def _merge_shape(self, number: int, instance: MeshInstance, shape: Shape) -> None:
        merged, key = self.merged, access.keys_of(instance.owner)
        self.holders[key] = instance.owner
        name, is_morph = shape.name, False
        if shape.origin is not None:
            shown, original, is_morph, _ = instance.metadata.shapes[shape.origin]
            name = original if shown == shape.name else name
        # Keys that are animated each in their own way stay apart, even under one name.
        merged_shape = self.shapes.setdefault(
            (shape.name, key if key.animation_data else None),
            MergedShape(name, is_morph=is_morph),
        )
        merged_shape.keys.append((key, shape.name))
        start, matrix = merged.starts[number], merged.matrices[number]
        offsets = transform(matrix[:3, :3], shape.offsets.values)
        merged_shape.offsets = merged_shape.offsets.extended(shape.offsets.rows + start, offsets)
        if shape.normals is not None:
            normals = transform_normals(shape.normals.values, matrix)
            merged_shape.normals = (merged_shape.normals or SparseRows()).extended(shape.normals.rows + start, normals)
        if shape.origin is not None:
            self.imported[number, shape.origin] = merged_shape

    def export(self, clip_sources: list[ClipSource]) -> None:
        """Adds poses and clips to the mesh."""
        moving = {
            target: {shape for shape in self.shapes.values() if shape.offsets.take(rows).values.any()}
            for target, rows in self.rows.items()
        }
        morphed = {target for target, shapes in moving.items() if shapes and all(shape.is_morph for shape in shapes)}
        wanted = [*self._imported_poses(), *((s, t) for s in self.shapes.values() for t in self.rows if s in moving[t])]
        # A key that moves nothing still gets a pose, so that its name exists in the engine.
        used = {shape for shape, _ in wanted}
        wanted += [(s, next(iter(self.rows))) for s in self.shapes.values() if s not in used and not s.is_morph]
        posed = [(shape, target) for shape, target in dict.fromkeys(wanted) if target not in morphed]
        geometries = self.mesh.geometries()
        self.mesh.poses = [_build_pose(shape, target, self.rows[target], geometries[target]) for shape, target in posed]
        for clip_source in clip_sources:
            curves = {key: found for key in self.holders if (found := self._read_curves(key, clip_source))}
            tracks = [
                self._build_morph_track(target, curves)
                if target in morphed
                else _build_pose_track(target, posed, curves)
                for target in self.rows
            ]
            if any(tracks) or any(
                key in clip_source.playing and clip_source.playing[key].action for key in self.holders
            ):
                self.mesh.clips.append(
                    VertexClip(clip_source.name, clip_source.length, [track for track in tracks if track])
                )

    def _build_morph_track(self, target: int | None, curves: dict[Any, Curves]) -> MorphTrack | None:
        shapes = [shape for shape in self.shapes.values() if shape.is_morph]
        times, weights = _weights(shapes, curves)
        geometry, rows = self.mesh.geometries()[target], self.rows[target]
        rest_normals = geometry.normals if any(shape.normals is not None for shape in shapes) else None
        keys = []
        for time, row in zip(times.tolist(), weights.astype(np.float32), strict=True):
            used = [(row[column], shapes[column]) for column in np.flatnonzero(row)]
            offsets = (w * shape.offsets.take(rows).to_dense(len(rows)) for w, shape in used)
            key = MorphKey(time, geometry.positions + sum(offsets))
            if rest_normals is not None:
                turned = [(w, n) for w, shape in used if (n := _shape_normals(shape, rows, geometry)) is not None]
                key.normals = unit(rest_normals + sum(w * (normals - rest_normals) for w, normals in turned))
            keys.append(key)
        return MorphTrack(target, keys) if weights.any() else None

    def _imported_poses(self) -> list[tuple[MergedShape, int | None]]:
        """Returns the imported poses in the file's order, since games may know a pose by its number."""
        found = []
        for number, instance in enumerate(self.merged.instances[: self.merged.base_instances]):
            submeshes = {
                slot: n for n, group in enumerate(self.merged.groups) for p, slot in group.members if p is instance
            }
            for origin, slot in instance.metadata.poses:
                target = self.mesh.target_of(submeshes[slot]) if slot in submeshes else None
                if (number, origin) in self.imported and target in self.rows and (slot is None or slot in submeshes):
                    found.append((self.imported[number, origin], target))
        return found

    def _read_curves(self, key: Any, clip_source: ClipSource) -> Curves | None:
        playback = clip_source.playing.get(key)
        driven = bool(drivers_of(key))
        if playback is None and not driven:
            return None
        blocks = list(key.key_blocks)
        by_path = {curve.data_path: curve for curve in playback.curves} if playback else {}
        found = [by_path.get(block.path_from_id("value")) for block in blocks]
        held = self.player.channels[key].defaults(clip_source)["value"][:, 0] * (np.arange(len(blocks)) > 0)
        columns = [
            constant_keys(value, clip_source) if c is None else read_linear_keys(c)
            for c, value in zip(found, held, strict=True)
        ]
        straight = [
            keys
            for keys, block in zip(columns, blocks, strict=True)
            if keys is not None
            and block.slider_min - 1e-6 <= keys[:, 1].min()
            and keys[:, 1].max() <= block.slider_max + 1e-6
        ]
        if playback and playback.action and not driven and len(straight) == len(blocks):
            frames, values = merge_frames(straight, clip_source)
        else:
            frames, values = self._sample_values(key, clip_source)
        action = playback and playback.action
        is_edited = not action or (settings_of(action).frame_rate and not is_unedited(action))
        if is_edited and frames[-1] < clip_source.end:  # Older engines do not hold the last key.
            frames, values = np.append(frames, clip_source.end), np.vstack([values, values[-1]])
        posed = [not (block.mute or block.name in self.player.channels[key].applied) for block in blocks]
        shown = {block.name: column for block, column in zip(blocks, (values * posed).T, strict=True)}
        return clip_source.times_of(frames), shown

    def _sample_values(self, key: Any, clip_source: ClipSource) -> tuple[Array, Array]:
        def read(temp: TempScene, frames: Array) -> Array:
            return np.array(
                [arrays.read(key.evaluated_get(temp.evaluate(f)).key_blocks, "value") for f in frames.tolist()]
            )

        def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
            return np.asarray(np.abs(before + (after - before) * share - measured).max(axis=1) > self.tolerance)

        coarse, holders = self.player.dependencies.follows_simulation(key), [self.holders[key]]
        with self.player.measuring("shape keys", clip_source, holders, read, simulates=coarse) as measure:
            frames, values = sample_adaptively(first_frames(clip_source, coarse), measure, strays, coarse)
        kept = choose_keyframes(frames, values, self.tolerance)
        return frames[kept], values[kept]


def _weights(shapes: list[MergedShape], curves: dict[Any, Curves]) -> tuple[Array, Array]:
    """Times, and a column of influences for each shape."""
    found = [
        next(((curves[key][0], curves[key][1][name]) for key, name in s.keys if key in curves), None) for s in shapes
    ]
    times = np.unique(np.concatenate([np.empty(0), *(curve[0] for curve in found if curve)]))
    weights = np.zeros((len(times), len(shapes)))
    for column, curve in enumerate(found):
        if curve:
            weights[:, column] = interpolate(curve[0], curve[1][:, None], times)[:, 0]
    return times, weights


def _shape_normals(shape: MergedShape, rows: Array, geometry: Geometry) -> Array | None:
    if shape.normals is None or geometry.normals is None:
        return None
    turned, normals = shape.normals.take(rows), geometry.normals.copy()
    normals[turned.rows] = turned.values
    return normals


def _build_pose(shape: MergedShape, target: int | None, rows: Array, geometry: Geometry) -> Pose:
    offsets, normals = shape.offsets.take(rows).to_dense(len(rows)), _shape_normals(shape, rows, geometry)
    changed = any_in_row(offsets != 0)
    if normals is not None:
        changed |= any_in_row(normals != geometry.normals)
    vertices = np.flatnonzero(changed).astype(np.uint32)
    return Pose(shape.name, target, vertices, offsets[vertices], None if normals is None else normals[vertices])


def _build_pose_track(
    target: int | None, posed: list[tuple[MergedShape, int | None]], curves: dict[Any, Curves]
) -> PoseTrack | None:
    poses = [number for number, (_, owner) in enumerate(posed) if owner == target]
    times, weights = _weights([posed[number][0] for number in poses], curves)
    columns = np.flatnonzero(weights.any(axis=0)).tolist()
    rows = zip(times.tolist(), weights.tolist(), strict=True)
    keys = [PoseKey(time, [(poses[column], row[column]) for column in columns]) for time, row in rows]
    return PoseTrack(target, keys) if columns else None
