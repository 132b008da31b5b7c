"""The vertices of all mesh instances of one file, in the file's space, and the submeshes that draw from them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import kdtree

from ....geometry.axes import flip_v, keeps_angles, mirrors, normal_matrix, transform
from ....geometry.rows import group_rows
from ....geometry.vectors import orthogonal_to, unit
from ....geometry.weights import Skin
from ....geometry.welding import stack_channel
from ....model.errors import OvmeshError
from ....model.material import Material
from ....model.report import Report
from ....model.vertices import BINORMAL, NORMAL, POSITION, TANGENT, Array, Channel, Semantic, widened
from ...common.blender2ogre import SUBMESH_GROUP, SUBMESH_GROUP_MATERIAL
from ...common.material_reader import MaterialReader, name_texture, with_uv_sets
from ...common.mesh_metadata import SubmeshMetadata
from .evaluation import MeshInstance
from .slots import Slot


class MaterialUse(NamedTuple):
    """A material as one submesh has it."""

    material: bpy.types.Material | None
    uv_sets: Mapping[str, int]
    """The set that each UV map became; under "", that of the one that renders."""
    appearance: Material | None = None
    """If it was baked, or fitted to the submesh's UV sets."""


@dataclass
class SubmeshParts:
    """What becomes one submesh."""

    slot: Slot
    use: MaterialUse
    corners: int
    levels: list[list[Array]]
    """The primitives of each level of detail, as rows of the merged vertices."""
    members: list[tuple[MeshInstance, int]] = field(default_factory=list)
    """The instances and slots of the first level."""


GroupKey = tuple[object, ...]


def _align_uv_sets(instance: MeshInstance, first: MeshInstance) -> dict[int, int]:
    """Renumbers an instance's UV sets, if it has the first instance's UV maps in another order."""
    own, wanted = instance.surface.uv_sets, first.surface.uv_sets
    if own == wanted or own.keys() != wanted.keys() or set(own.values()) != set(wanted.values()):
        return {}
    return {} if instance.surface.appearances else {number: wanted[name] for name, number in own.items() if name}


def _transform_channels(instance: MeshInstance, matrix: Array, renumbered: Mapping[int, int]) -> dict[Channel, Array]:
    channels = dict(instance.surface.channels)
    channels |= {
        (semantic, renumbered.get(index, index)): flip_v(values)
        for (semantic, index), values in channels.items()
        if semantic is Semantic.UV
    }
    channels[POSITION] = transform(matrix, channels[POSITION])
    if not np.isfinite(channels[POSITION]).all():
        raise OvmeshError(f"{instance.name!r} has vertices whose position is not a number")
    if NORMAL not in channels:
        return channels
    channels[NORMAL] = transform_normals(channels[NORMAL], matrix)
    binormals, tangents = channels.pop(BINORMAL, None), channels.get(TANGENT)
    if binormals is not None and keeps_angles(matrix):
        channels[BINORMAL] = transform_normals(binormals, matrix)
    if tangents is not None:
        channels[TANGENT] = placed = np.empty((len(tangents), 4), np.float32)
        placed[:, 3] = widened(tangents, 4, 1)[:, 3] * (-1 if mirrors(matrix) else 1)
        if keeps_angles(matrix):
            placed[:, :3] = transform_normals(tangents[:, :3], matrix)
        else:
            placed[:, :3] = orthogonal_to(channels[NORMAL], transform(matrix[:3, :3], tangents[:, :3]))
    return channels


def transform_normals(normals: Array, matrix: Array) -> Array:
    if keeps_angles(matrix):
        return transform(matrix[:3, :3] / np.linalg.norm(matrix[:3, 0]), normals)
    carried = transform(normal_matrix(matrix), normals)
    # Zero normals stay zero, which in a shape means unchanged; others that a flat matrix loses keep their direction.
    return unit(carried, transform(np.eye(3), normals))


def _vertices_of(instance: MeshInstance) -> tuple[int, int]:
    return id(instance.surface.channels), id(instance.matrix)


def with_own_vertices(levels: Sequence[Sequence[MeshInstance]]) -> list[MeshInstance]:
    """Returns all instances, less those of lower levels that draw the very vertices of an earlier one."""
    instances, seen = list(levels[0]), set(map(_vertices_of, levels[0]))
    for instance in (instance for level in levels[1:] for instance in level):
        if _vertices_of(instance) not in seen:
            seen.add(_vertices_of(instance))
            instances.append(instance)
    return instances


class MergedVertices:
    """`levels` holds the instances of the mesh, then those of each level of detail."""

    def __init__(
        self, levels: Sequence[Sequence[MeshInstance]], to_file: Array, skins: Sequence[Skin] | None, report: Report
    ) -> None:
        self.instances = with_own_vertices(levels)
        self.matrices = [to_file @ instance.matrix for instance in self.instances]
        counts = [len(instance.surface.vertices) for instance in self.instances]
        self.starts = np.cumsum([0, *counts]).tolist()
        self.base_instances = len(levels[0])
        self.base_count: int = self.starts[self.base_instances]
        self._renumbered = [_align_uv_sets(instance, self.instances[0]) for instance in self.instances]
        placed = list(map(_transform_channels, self.instances, self.matrices, self._renumbered))
        self.channels = {
            channel: stack_channel(channel, [channels.get(channel) for channels in placed], counts)
            for channel in sorted({channel for channels in placed for channel in channels})
        }
        self.skin = Skin(*map(np.concatenate, zip(*skins, strict=True))) if skins else None
        self.groups = self._group_by_submesh(levels, report)
        self.nearest = np.empty(0, np.intp)
        """For each vertex of a lower level, the nearest of the first, if poses or weights need to know."""
        if len(self) > self.base_count:
            self._reuse_vertices()

    def __len__(self) -> int:
        return int(self.starts[-1])

    def add_vertex_groups(self, levels: Sequence[Sequence[MeshInstance]]) -> None:
        """Adds a submesh for each `ogre.vertex.group.NAME`, which repeats the triangles that lie wholly in it."""
        added: dict[str, SubmeshParts] = {}
        for place, instance in enumerate(self.instances[: self.base_instances]):
            for name, triangles in _triangles_by_group(instance).items():
                if name not in added:
                    slot = replace(instance.slots[0], material=None, material_name=SUBMESH_GROUP_MATERIAL)
                    slot = replace(slot, submesh_name=name, metadata=SubmeshMetadata())
                    added[name] = SubmeshParts(slot, MaterialUse(None, {}), 3, [[] for _ in levels])
                added[name].members.append((instance, 0))
                turned = triangles[:, [0, 2, 1]] if mirrors(self.matrices[place]) else triangles
                # It is for the game to read, and would stick out of a lower level.
                added[name].levels[0].append(turned + self.starts[place])
        self.groups += added.values()

    def _group_by_submesh(self, levels: Sequence[Sequence[MeshInstance]], report: Report) -> list[SubmeshParts]:
        groups: dict[GroupKey, SubmeshParts] = {}
        read = cache(MaterialReader(name_texture).examine)
        has_choice = len(self.instances) > 1 and any(s is Semantic.UV and index for s, index in self.channels)
        places = {_vertices_of(instance): place for place, instance in enumerate(self.instances)}
        numbered = [(level, instance) for level, instances in enumerate(levels) for instance in instances]
        for position, (level, instance) in enumerate(numbered):
            place = places[_vertices_of(instance)] if level else position
            matrix, start = self.matrices[place], self.starts[place]
            repeats: Counter[tuple[str, str, int]] = Counter()
            flips = mirrors(matrix)
            uv_sets = {name: self._renumbered[place].get(n, n) for name, n in instance.surface.uv_sets.items()}
            for number, slot in enumerate(instance.slots):
                parts = [rows for n in (3, 2, 1) if (rows := instance.surface.parts.get((number, n))) is not None]
                if not parts and slot.metadata.draws_nothing and level == 0:
                    parts = [np.zeros((1, 3), np.int32)]  # It keeps the numbers of the submeshes after it.
                kinds = {n: (slot.material_name, slot.submesh_name, n) for n in (3, 2, 1)}
                repeats.update(kinds.values())
                use = MaterialUse(slot.material, uv_sets, instance.surface.appearances.get(number))
                # Pieces whose textures lie on different UV sets need a material each.
                look = use.appearance
                if look is None and has_choice and slot.material:
                    look = with_uv_sets(read(slot.material).appearance, uv_sets)
                lookups = tuple((t.uv_set, t.is_transformed) for t in look.textures().values()) if look else ()
                for rows in parts:
                    key = (*kinds[rows.shape[1]], repeats[kinds[rows.shape[1]]], lookups)
                    if level == 0:
                        group = groups.setdefault(key, SubmeshParts(slot, use, rows.shape[1], [[] for _ in levels]))
                        group.members.append((instance, number))
                    elif (found := groups.get(key) or _nearest_group(groups, slot, number, rows.shape[1])) is None:
                        report.warn("Loose parts that only a level of detail has were left out", instance.name)
                        continue
                    else:
                        group = found
                        kind = "A level of detail cannot add materials, so its faces took the mesh's"
                        report.warn(kind, instance.name, group.slot.material_name != slot.material_name)
                    turned = rows[:, [0, 2, 1]] if flips and rows.shape[1] == 3 else rows
                    group.levels[level].append(turned + start if start else turned)
        return list(groups.values())

    def _reuse_vertices(self) -> None:
        """Has lower levels draw the first level's vertices wherever they have the same."""
        base = self.base_count
        needs_weights = self.skin is not None and not self.skin.weights[base:, 0].all()
        if needs_weights or any(instance.surface.shapes for instance in self.instances):
            self.nearest = find_nearest_points(self.channels[POSITION][:base], self.channels[POSITION][base:])
        if self.skin is not None and needs_weights:
            bare = np.flatnonzero(self.skin.weights[base:, 0] == 0)
            for table in self.skin:
                table[base + bare] = table[self.nearest[bare]]
        # Tangents depend on the faces around a vertex, so only their parity has to agree.
        tables = [v[:, 3:] if c == TANGENT else v for c, v in self.channels.items() if c != BINORMAL]
        firsts, groups = group_rows(*tables, *(self.skin or ()))
        same = firsts[groups]
        same[:base] = np.arange(base)
        for group in self.groups:
            group.levels[1:] = [[same[rows] for rows in level] for level in group.levels[1:]]


def _triangles_by_group(instance: MeshInstance) -> dict[str, Array]:
    surface, weights, found = instance.surface, instance.group_weights, dict[str, Array]()
    parts = [rows for (_, corners), rows in surface.parts.items() if corners == 3]
    for number, name in enumerate(instance.group_names):
        if parts and name.startswith(SUBMESH_GROUP):
            triangles = np.concatenate(parts)
            inside = np.isin(surface.vertices, weights.vertices[weights.bones == number])[triangles].all(axis=1)
            found |= {name.removeprefix(SUBMESH_GROUP): triangles[inside]} if inside.any() else {}
    return found


def _nearest_group(groups: dict[GroupKey, SubmeshParts], slot: Slot, number: int, corners: int) -> SubmeshParts | None:
    """Returns the submesh of the same material, else of the same slot, else the first."""
    alike = [group for group in groups.values() if group.corners == corners]
    return min(
        alike, key=lambda g: (g.slot.material_name != slot.material_name, g.members[0][1] != number), default=None
    )


def find_nearest_points(points: Array, queries: Array) -> Array:
    tree = kdtree.KDTree(len(points))
    for number, point in enumerate(points.tolist()):
        tree.insert(point, number)
    tree.balance()
    return np.array([tree.find(query)[1] for query in queries.tolist()], np.intp)
