"""Makes levels of detail that draw fewer triangles from the very vertices of their mesh."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....geometry.axes import normal_matrix, transform
from ....geometry.quadrics import Surface
from ....geometry.rows import compact, take
from ....geometry.simplification import simplify
from ....geometry.vectors import unit
from ....geometry.welding import stack_channel
from ....model.mesh import MAX_16_BIT_VERTICES
from ....model.options import ExportOptions
from ....model.vertices import COLOUR, COLOUR_SEMANTICS, NORMAL, POSITION, Array, Channel, Semantic
from .evaluation import MeshInstance

BONE_REACH = 0.02
"""How far two bones are taken to move apart, as a share of the mesh's size."""
MOST_GROWTH = 0.34
"""What three levels may add to a file, unless they are to keep more than half of the triangles."""


def generate_levels(
    instances: Sequence[MeshInstance], ratios: Sequence[float], options: ExportOptions
) -> list[list[MeshInstance]]:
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
    room = np.inf
    if len(ratios) > 1 and ratios[0] <= 0.5:
        share = _share_of_indices([(instances[number], key[0]) for number, key in keys], rows, triangles, options)
        room = MOST_GROWTH / share * sum(ratios) / sum(ratios[:3])
    for kept in simplify(surface_of_all, ratios, room):
        own = [dict(instance.surface.parts) for instance in instances]
        split = np.split(take(sources, kept), np.searchsorted(parts[kept[:, 0]], np.arange(1, len(keys))))
        for (number, key), part in zip(keys, split, strict=True):
            own[number][key] = part
        own = [{key: part for key, part in found.items() if len(part)} for found in own]
        levels.append([replace(one, surface=replace(one.surface, parts=own[n])) for n, one in enumerate(instances)])
    return levels


def _share_of_indices(
    slots: list[tuple[MeshInstance, int]], rows: list[Array], triangles: list[Array], options: ExportOptions
) -> float:
    """Estimates how much of the file is indices. It errs on the high side, as it counts no weights or poses."""
    geometries = [None if (slot := instance.slots[n]).shares else slot.material_name for instance, n in slots]
    vertex_counts, vertex_bytes = Counter[str | None](), 0
    for (instance, _), geometry, used in zip(slots, geometries, rows, strict=True):
        vertex_counts[geometry] += len(used)
        channels = instance.surface.channels.items()
        vertex_bytes += len(used) * sum(_size_of(channel, values.shape[1], options) for channel, values in channels)
    widths = (4 if vertex_counts[geometry] > MAX_16_BIT_VERTICES else 2 for geometry in geometries)
    index_bytes = sum(part.size * width for part, width in zip(triangles, widths, strict=True))
    return index_bytes / (index_bytes + vertex_bytes)


def _size_of(channel: Channel, width: int, options: ExportOptions) -> int:
    """Returns the fewest bytes that a vertex may take for an attribute."""
    if channel == POSITION or channel[0] is Semantic.UV:
        return width * (2 if options.half_floats else 4)
    return 4 if options.qtangents or channel[0] in COLOUR_SEMANTICS else 12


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
