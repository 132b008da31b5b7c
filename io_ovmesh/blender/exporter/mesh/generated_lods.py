"""Makes levels of detail that draw fewer triangles from the very vertices of their mesh."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....geometry.axes import normal_matrix, transform
from ....geometry.quadrics import Surface
from ....geometry.rows import compact, take
from ....geometry.simplification import LEEWAY, simplify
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
HEADER_BYTES = 51
"""Of one submesh in three levels."""


@dataclass
class _Part:
    """The triangles of one material slot, on vertices of their own, as their submesh may have them."""

    number: int
    instance: MeshInstance
    key: tuple[int, int]
    rows: Array
    """Of the instance's vertices."""
    triangles: Array
    """As numbers among the vertices of all parts."""

    @property
    def geometry(self) -> str | None:
        slot = self.instance.slots[self.key[0]]
        return None if slot.shares else slot.material_name


def generate_levels(
    instances: Sequence[MeshInstance], ratios: Sequence[float], options: ExportOptions
) -> list[list[dict[tuple[int, int], Array]]]:
    """Returns each instance's parts in each level. They are simplified together, so that no gap opens between them."""
    if not (parts := list(_find_parts(instances))):
        return [[instance.surface.parts for instance in instances] for _ in ratios]
    surface, levels = _join_parts(instances, parts), []
    sources = np.concatenate([part.rows for part in parts]).astype(np.int32)
    for kept in simplify(surface, ratios, _find_room(parts, ratios, options)):
        own = [dict(instance.surface.parts) for instance in instances]
        starts = np.searchsorted(surface.parts[kept[:, 0]], np.arange(1, len(parts)))
        for part, triangles in zip(parts, np.split(take(sources, kept), starts), strict=True):
            own[part.number][part.key] = triangles
        levels.append([{key: rows for key, rows in found.items() if len(rows)} for found in own])
    return levels


def _find_parts(instances: Sequence[MeshInstance]) -> Iterator[_Part]:
    count = 0
    for number, instance in enumerate(instances):
        for key, triangles in instance.surface.parts.items():
            if key[1] == 3:
                rows, numbers = compact(len(instance.surface.vertices), triangles)
                yield _Part(number, instance, key, rows, take(numbers, triangles) + count)
                count += len(rows)


def _find_room(parts: Sequence[_Part], ratios: Sequence[float], options: ExportOptions) -> float:
    """Returns what the levels' shares of the triangles may add up to. It counts no weights or poses, to be safe."""
    if len(ratios) < 2 or ratios[0] > 0.5:
        return np.inf
    together: dict[tuple[int, str | None], list[_Part]] = {}
    for part in parts:
        together.setdefault((part.number, part.geometry), []).append(part)
    vertex_counts, vertex_bytes = Counter[str | None](), 0
    for first, *others in together.values():
        count = len(np.unique(np.concatenate([part.rows for part in (first, *others)])))
        vertex_counts[first.geometry] += count
        channels = first.instance.surface.channels.items()
        vertex_bytes += count * sum(_size_of(channel, table.shape[1], options) for channel, table in channels)

    def index_bytes(ratio: float) -> float:
        # A level's vertices come first, so its indices may be narrower than the mesh's.
        is_wide = {name: count * min(ratio * LEEWAY, 1) > MAX_16_BIT_VERTICES for name, count in vertex_counts.items()}
        return ratio * sum(part.triangles.size * (4 if is_wide[part.geometry] else 2) for part in parts)

    submeshes = {part.instance.slots[part.key[0]].material_name for part in parts}
    allowed = MOST_GROWTH * (vertex_bytes + index_bytes(1))
    allowed = max(allowed - HEADER_BYTES * len(submeshes), allowed / 2)
    return sum(ratios) * allowed / sum(map(index_bytes, ratios[:3]))


def _size_of(channel: Channel, width: int, options: ExportOptions) -> int:
    """Returns the fewest bytes that a vertex may take for an attribute."""
    if channel == POSITION or channel[0] is Semantic.UV:
        return width * (2 if options.half_floats else 4)
    return 4 if options.qtangents or channel[0] in COLOUR_SEMANTICS else 12


def _join_parts(instances: Sequence[MeshInstance], parts: Sequence[_Part]) -> Surface:
    """Joins the vertices of all parts, in the world's axes."""
    counts = [len(part.rows) for part in parts]

    def join(tables: Sequence[Array]) -> Array:
        return np.concatenate([take(tables[part.number], part.rows) for part in parts])

    # Far from the origin, single floats would be too coarse.
    matrices = [one.matrix - np.pad(instances[0].matrix[:3, 3:], ((0, 1), (3, 0))) for one in instances]
    placed = list(zip((instance.surface.channels for instance in instances), matrices, strict=True))
    positions = join([transform(matrix, channels[POSITION]) for channels, matrix in placed])
    normals = join(
        [transform(normal_matrix(m), channels.get(NORMAL, channels[POSITION] * 0)) for channels, m in placed]
    )
    found = {}
    for channel in sorted({c for channels, _ in placed for c in channels if c == COLOUR or c[0] is Semantic.UV}):
        tables = ((part.instance.surface.channels.get(channel), part.rows) for part in parts)
        found[channel] = stack_channel(channel, [t if t is None else take(t, rows) for t, rows in tables], counts, 2)
    colours = found.pop(COLOUR, None)
    triangles, numbers = np.concatenate([part.triangles for part in parts]), np.repeat(np.arange(len(parts)), counts)
    surface = Surface(triangles, numbers, positions, unit(normals), [uvs[:, :2] for uvs in found.values()], colours)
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
