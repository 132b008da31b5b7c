"""Makes levels of detail that draw fewer triangles from the very vertices of their mesh."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....geometry.axes import normal_matrix, transform
from ....geometry.quadrics import Surface
from ....geometry.rows import compact, take
from ....geometry.simplification import simplify
from ....geometry.vectors import unit
from ....geometry.welding import stack_channel
from ....model.vertices import COLOUR, NORMAL, POSITION, Array, Semantic
from .evaluation import MeshInstance

BONE_REACH = 0.02
"""How far two bones are taken to move apart, as a share of the mesh's size."""


def generate_levels(instances: Sequence[MeshInstance], ratios: Sequence[float]) -> list[list[MeshInstance]]:
    """Returns the instances of each level. They are simplified together, so that no gap opens where they meet."""
    keys = [(n, key) for n, instance in enumerate(instances) for key in instance.surface.parts if key[1] == 3]
    if not keys:
        return [list(instances) for _ in ratios]
    # Each part gets vertices of its own, as its submesh may.
    rows, triangles, count = [], [], 0
    for number, key in keys:
        surface = instances[number].surface
        used, numbers = compact(len(surface.vertices), surface.parts[key])
        rows.append(used)
        triangles.append(take(numbers, surface.parts[key]) + count)
        count += len(used)
    parts = np.repeat(np.arange(len(keys)), list(map(len, rows)))
    surface_of_all = _gather(instances, [number for number, _ in keys], rows, np.concatenate(triangles), parts)
    levels, sources = [], np.concatenate(rows).astype(np.int32)
    for kept in simplify(surface_of_all, ratios):
        own = [dict(instance.surface.parts) for instance in instances]
        split = np.split(take(sources, kept), np.searchsorted(parts[kept[:, 0]], np.arange(1, len(keys))))
        for (number, key), part in zip(keys, split, strict=True):
            own[number][key] = part
        own = [{key: part for key, part in found.items() if len(part)} for found in own]
        levels.append([replace(one, surface=replace(one.surface, parts=own[n])) for n, one in enumerate(instances)])
    return levels


def _gather(
    instances: Sequence[MeshInstance], owners: list[int], rows: list[Array], triangles: Array, parts: Array
) -> Surface:
    """Joins the vertices of all parts, in the world's axes."""

    def join(tables: Sequence[Array]) -> Array:
        return np.concatenate([take(tables[owner], used) for owner, used in zip(owners, rows, strict=True)])

    # Far from the origin, single floats would be too coarse.
    matrices = [one.matrix - np.pad(instances[0].matrix[:3, 3:], ((0, 1), (3, 0))) for one in instances]
    placed = list(zip((instance.surface.channels for instance in instances), matrices, strict=True))
    positions = join([transform(matrix, channels[POSITION]) for channels, matrix in placed])
    normals = join(
        [transform(normal_matrix(m), channels.get(NORMAL, channels[POSITION] * 0)) for channels, m in placed]
    )
    found = {}
    for channel in sorted({c for channels, _ in placed for c in channels if c == COLOUR or c[0] is Semantic.UV}):
        tables = [instances[owner].surface.channels.get(channel) for owner in owners]
        taken = [None if table is None else take(table, used) for table, used in zip(tables, rows, strict=True)]
        found[channel] = stack_channel(channel, taken, list(map(len, rows)), 2)
    colours = found.pop(COLOUR, None)
    surface = Surface(triangles, parts, positions, unit(normals), [uvs[:, :2] for uvs in found.values()], colours)
    if any(instance.surface.shapes or instance.group_names for instance in instances):
        surface.motion = join([_sum_motion(instance, surface.size) for instance in instances])
    return surface


def _sum_motion(instance: MeshInstance, size: float) -> Array:
    """Returns a vector for each vertex that differs where vertices move differently, by bones or by shape keys."""

    def scramble(name: str) -> Array:
        # Turned at random, any number of motions fit in one vector, and seldom cancel.
        return np.random.default_rng(zlib.crc32(ascii(name).encode())).normal(size=(3, 3)) / np.sqrt(3)

    surface, weights = instance.surface, instance.group_weights
    by_vertex = np.zeros((surface.blender_vertex_count, 3))
    if instance.group_names:
        directions = unit(np.array([scramble(name)[0] for name in instance.group_names]))
        moves = directions.take(weights.bones, axis=0, mode="clip") * weights.values[:, None]
        np.add.at(by_vertex, weights.vertices, moves * (size * BONE_REACH))
    motion = by_vertex[surface.vertices]
    for shape in surface.shapes:
        motion[shape.offsets.rows] += transform(scramble(shape.name) @ instance.matrix[:3, :3], shape.offsets.values)
    return np.asarray(motion)
