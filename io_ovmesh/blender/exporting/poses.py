"""Shape keys as poses, and their actions as pose or morph animation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...geometry.axes import transformed
from ...geometry.keys import interpolated, needed_keys
from ...geometry.rows import take as take_rows
from ...geometry.vectors import unit
from ...model.animation import MorphKey, MorphTrack, Pose, PoseKey, PoseTrack, VertexClip
from ...model.mesh import Mesh
from ...model.vertices import Array, Geometry
from .. import access, arrays
from ..state import frames_per_second
from .curves import constant, linear_keys, on_common_frames
from .evaluation import Piece
from .extraction import Shape
from .playing import Player
from .pool import Pool, placed_normals
from .sampling import first_frames, refined
from .takes import Take

Curves = tuple[Array, dict[str, Array]]
"""Times, and the value of each shape key at them."""


@dataclass(eq=False)
class PooledShape:
    """The shape keys of one name on all pieces, with a row for each vertex of the pool."""

    name: str
    offsets: Array
    normals: Array | None = None
    is_morph: bool = False
    keys: list[tuple[Any, str]] = field(default_factory=list)
    """The shape-key datablocks, and its name in them."""


class PoseExporter:
    def __init__(self, mesh: Mesh, pool: Pool, rows: dict[int | None, Array], player: Player, tolerance: float) -> None:
        self.mesh, self.pool, self.rows, self.player, self.tolerance = mesh, pool, rows, player, tolerance
        self.holders: dict[Any, Any] = {}
        self.shapes: dict[tuple[str, Any], PooledShape] = {}
        self.imported: dict[tuple[int, int], PooledShape] = {}
        for number, piece in enumerate(pool.pieces[: pool.base_pieces]):
            for shape in piece.surface.shapes:
                self._pool(number, piece, shape)
        for pooled in self.shapes.values():
            for values in (pooled.offsets, pooled.normals):
                if values is not None:
                    values[pool.base_count :] = values[pool.nearest]

    def _pool(self, number: int, piece: Piece, shape: Shape) -> None:
        pool, key = self.pool, access.keys_of(piece.owner)
        self.holders[key] = piece.owner
        name, is_morph = shape.name, False
        if shape.origin is not None:
            shown, original, is_morph, _ = piece.memory.shapes[shape.origin]
            name = original if shown == shape.name else name
        # Keys that are animated each in their own way stay apart, even under one name.
        pooled = self.shapes.setdefault(
            (shape.name, key if key.animation_data else None),
            PooledShape(name, np.zeros((len(pool), 3), np.float32), None, is_morph),
        )
        pooled.keys.append((key, shape.name))
        span = slice(pool.starts[number], pool.starts[number + 1])
        pooled.offsets[span] = transformed(pool.matrices[number][:3, :3], shape.offsets)
        if shape.normals is not None:
            pooled.normals = np.zeros_like(pooled.offsets) if pooled.normals is None else pooled.normals
            pooled.normals[span] = placed_normals(shape.normals, pool.matrices[number])
        if shape.origin is not None:
            self.imported[number, shape.origin] = pooled

    def export(self, takes: list[Take]) -> None:
        """Adds poses and clips to the mesh."""
        moving = {
            target: [shape for shape in self.shapes.values() if take_rows(shape.offsets, rows).any()]
            for target, rows in self.rows.items()
        }
        morphed = {target for target, shapes in moving.items() if shapes and all(shape.is_morph for shape in shapes)}
        wanted = [*self._imported_poses(), *((s, t) for s in self.shapes.values() for t in self.rows if s in moving[t])]
        # A key that moves nothing still gets a pose, so that its name exists in the engine.
        used = {shape for shape, _ in wanted}
        wanted += [(s, next(iter(self.rows))) for s in self.shapes.values() if s not in used and not s.is_morph]
        posed = [(shape, target) for shape, target in dict.fromkeys(wanted) if target not in morphed]
        geometries = self.mesh.geometries()
        self.mesh.poses = [_pose(shape, target, self.rows[target], geometries[target]) for shape, target in posed]
        for take in takes:
            curves = {key: found for key in self.holders if (found := self._curves(key, take))}
            tracks = [
                self._morph_track(target, curves) if target in morphed else _pose_track(target, posed, curves)
                for target in self.rows
            ]
            if any(tracks) or any(key in take.playing and take.playing[key].action for key in self.holders):
                length = (take.end - take.start) / frames_per_second()
                self.mesh.clips.append(VertexClip(take.name, length, [track for track in tracks if track]))

    def _morph_track(self, target: int | None, curves: dict[Any, Curves]) -> MorphTrack | None:
        shapes = [shape for shape in self.shapes.values() if shape.is_morph]
        times, weights = _weights(shapes, curves)
        geometry, rows = self.mesh.geometries()[target], self.rows[target]
        rest_normals = geometry.normals if any(shape.normals is not None for shape in shapes) else None
        keys = []
        for time, row in zip(times.tolist(), weights.astype(np.float32), strict=True):
            used = [(row[column], shapes[column]) for column in np.flatnonzero(row)]
            key = MorphKey(time, geometry.positions + sum(w * take_rows(shape.offsets, rows) for w, shape in used))
            if rest_normals is not None:
                turned = [(w, n) for w, shape in used if (n := _shape_normals(shape, rows, geometry)) is not None]
                key.normals = unit(rest_normals + sum(w * (normals - rest_normals) for w, normals in turned))
            keys.append(key)
        return MorphTrack(target, keys) if weights.any() else None

    def _imported_poses(self) -> list[tuple[PooledShape, int | None]]:
        """In the file's order, since games may know a pose by its number."""
        found = []
        for number, piece in enumerate(self.pool.pieces[: self.pool.base_pieces]):
            submeshes = {slot: n for n, group in enumerate(self.pool.groups) for p, slot in group.members if p is piece}
            for origin, slot in piece.memory.poses:
                target = self.mesh.target_of(submeshes[slot]) if slot in submeshes else None
                if (number, origin) in self.imported and target in self.rows and (slot is None or slot in submeshes):
                    found.append((self.imported[number, origin], target))
        return found

    def _curves(self, key: Any, take: Take) -> Curves | None:
        playback = take.playing.get(key)
        driven = bool(key.animation_data and key.animation_data.drivers)
        if playback is None and not driven:
            return None
        blocks = list(key.key_blocks)
        by_path = {curve.data_path: curve for curve in playback.curves} if playback else {}
        found = [by_path.get(block.path_from_id("value")) for block in blocks]
        held = self.player.channels[key].defaults(take)["value"][:, 0] * (np.arange(len(blocks)) > 0)
        columns = [constant(value, take) if c is None else linear_keys(c) for c, value in zip(found, held, strict=True)]
        straight = [
            keys
            for keys, block in zip(columns, blocks, strict=True)
            if keys is not None
            and block.slider_min - 1e-6 <= keys[:, 1].min()
            and keys[:, 1].max() <= block.slider_max + 1e-6
        ]
        if playback and playback.action and not driven and len(straight) == len(blocks):
            frames, values = on_common_frames(straight, take)
        else:
            frames, values = self._sampled(key, take)
        shown = {block.name: column * (not block.mute) for block, column in zip(blocks, values.T, strict=True)}
        return (frames - take.start) / frames_per_second(), shown

    def _sampled(self, key: Any, take: Take) -> tuple[Array, Array]:
        def measure(frames: Array) -> Array:
            return np.array(
                [arrays.read(key.evaluated_get(shop.evaluate(f)).key_blocks, "value") for f in frames.tolist()]
            )

        def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
            return np.asarray(np.abs(before + (after - before) * share - measured).max(axis=1) > self.tolerance)

        with self.player.playing(take, [self.holders[key]]) as shop:
            frames, values = refined(first_frames(take), measure, strays)
        kept = needed_keys(frames, values, self.tolerance)
        return frames[kept], values[kept]


def _weights(shapes: list[PooledShape], curves: dict[Any, Curves]) -> tuple[Array, Array]:
    """Times, and a column of influences for each shape."""
    found = [
        next(((curves[key][0], curves[key][1][name]) for key, name in s.keys if key in curves), None) for s in shapes
    ]
    times = np.unique(np.concatenate([np.empty(0), *(curve[0] for curve in found if curve)]))
    weights = np.zeros((len(times), len(shapes)))
    for column, curve in enumerate(found):
        if curve:
            weights[:, column] = interpolated(curve[0], curve[1][:, None], times)[:, 0]
    return times, weights


def _shape_normals(shape: PooledShape, rows: Array, geometry: Geometry) -> Array | None:
    if shape.normals is None or geometry.normals is None:
        return None
    normals = take_rows(shape.normals, rows)
    return np.where(normals.any(axis=1, keepdims=True), normals, geometry.normals)


def _pose(shape: PooledShape, target: int | None, rows: Array, geometry: Geometry) -> Pose:
    offsets, normals = take_rows(shape.offsets, rows), _shape_normals(shape, rows, geometry)
    changed = offsets.any(axis=1)
    if normals is not None:
        changed |= (normals != geometry.normals).any(axis=1)
    vertices = np.flatnonzero(changed).astype(np.uint32)
    return Pose(shape.name, target, vertices, offsets[vertices], None if normals is None else normals[vertices])


def _pose_track(
    target: int | None, posed: list[tuple[PooledShape, int | None]], curves: dict[Any, Curves]
) -> PoseTrack | None:
    poses = [number for number, (_, owner) in enumerate(posed) if owner == target]
    times, weights = _weights([posed[number][0] for number in poses], curves)
    columns = np.flatnonzero(weights.any(axis=0)).tolist()
    rows = zip(times.tolist(), weights.tolist(), strict=True)
    keys = [PoseKey(time, [(poses[column], row[column]) for column in columns]) for time, row in rows]
    return PoseTrack(target, keys) if columns else None
