"""Divides the merged vertices into the geometries and submeshes of a mesh."""

from collections.abc import Callable

import numpy as np

from ....formats.ogre.version_limits import with_own_buffer
from ....geometry.axes import transform
from ....geometry.cache_order import compact_by_first_use, order_triangles
from ....geometry.primitives import STRIPS_AND_FANS, collapse
from ....geometry.rows import compact, take
from ....model.mesh import MAX_16_BIT_VERTICES, Lod, Mesh, Operation, Submesh, narrowest
from ....model.report import Report
from ....model.vertices import Array
from .declarations import build_geometry
from .merging import MaterialUse, MergedVertices, SubmeshParts


def _join(parts: list[Array], corners: int) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, corners), np.int32), *parts])


def _is_as_imported(group: SubmeshParts) -> bool:
    return all(instance.surface.as_imported for instance, _ in group.members)


def _order_for_cache(merged: MergedVertices, levels: list[list[Array]], blends: Callable[[MaterialUse], bool]) -> None:
    """Reorders the triangles of each submesh and level, except those of unedited imports and blended materials."""
    places = []
    for number, group in enumerate(merged.groups):
        if group.corners == 3 and not blends(group.use):
            unedited = _is_as_imported(group)
            if not (unedited or group.slot.metadata.operation in STRIPS_AND_FANS):
                places.append((number, 0))
            if not (unedited and any(instance.metadata.level_count for instance, _ in group.members)):
                places += [(number, level) for level in range(1, len(levels[number]))]
    ordered = order_triangles([levels[number][level] for number, level in places], len(merged))
    for (number, level), triangles in zip(places, ordered, strict=True):
        levels[number][level] = triangles


def _compact_for_cache(count: int, levels: list[list[Array]]) -> tuple[Array, Array]:
    """Numbers vertices as they are drawn. In a large geometry, the lowest levels go first, to get 16-bit indices."""
    by_level = list(zip(*levels, strict=True))
    rows, numbers = compact_by_first_use(count, *(part for level in by_level for part in level))
    if len(by_level) > 1 and len(rows) > MAX_16_BIT_VERTICES:
        return compact_by_first_use(count, *(part for level in reversed(by_level) for part in level))
    return rows, numbers


def build_submeshes(
    merged: MergedVertices, to_file: Array, report: Report, blends: Callable[[MaterialUse], bool] | None = None
) -> tuple[Mesh, dict[int | None, Array]]:
    """Builds the mesh, with no values for its levels yet, and the merged rows of each geometry.

    Given `blends`, which tells the materials that depend on the order of drawing, it is ordered for the GPU's caches.
    """
    levels = [[_join(parts, group.corners) for parts in group.levels] for group in merged.groups]
    if blends:
        _order_for_cache(merged, levels, blends)
    users: dict[int | None, list[int]] = {}
    for number, group in enumerate(merged.groups):
        users.setdefault(None if group.slot.shares else number, []).append(number)
    mesh = Mesh(lods=[Lod(0.0, [np.empty(0, np.uint16)] * len(levels)) for _ in levels[0][1:]])
    submeshes: dict[int, Submesh] = {}
    rows: dict[int | None, Array] = {}
    for target, numbers in users.items():
        groups, drawn = [merged.groups[number] for number in numbers], [levels[number] for number in numbers]
        if blends and not all(map(_is_as_imported, groups)):
            rows[target], renumbered = _compact_for_cache(len(merged), drawn)
        else:
            rows[target], renumbered = compact(len(merged), *(level for own in drawn for level in own))
        geometry, as_imported = build_geometry(merged, rows[target], groups)
        if len(geometry.weights) and not as_imported:
            geometry = with_own_buffer(geometry)
        for number in numbers:
            base, *lower = (take(renumbered, level) for level in levels[number])
            submeshes[number] = _build_submesh(merged.groups[number], base, len(geometry), bool(lower), to_file)
            submeshes[number].geometry = None if target is None else geometry
            for lod, primitives in zip(mesh.lods, lower, strict=True):
                lod.indices[number] = narrowest(primitives.ravel())
        if target is None:
            mesh.shared_geometry = geometry
    mesh.submeshes = [submeshes[number] for number in range(len(levels))]
    names = set()
    for submesh in mesh.submeshes:
        if submesh.name and submesh.name in names:
            report.warn("A submesh name can be used once; its repeats were left out", submesh.name)
            submesh.name = ""
        names.add(submesh.name)
    return mesh, rows


def _build_submesh(
    group: SubmeshParts, primitives: Array, vertex_count: int, has_levels: bool, to_file: Array
) -> Submesh:
    slot = group.slot
    indices, operation = collapse(primitives, None if has_levels else Operation(slot.metadata.operation))
    if (
        (group.corners == 1 or slot.metadata.unindexed)
        and not has_levels
        and np.array_equal(indices, np.arange(vertex_count))
    ):
        indices = indices[:0]
    submesh = Submesh(slot.material_name, narrowest(indices), None, operation, slot.submesh_name)
    submesh.texture_aliases = [(alias, texture) for alias, texture in slot.metadata.texture_aliases]
    if slot.metadata.extremes:
        submesh.extremes = transform(to_file @ group.members[0][0].matrix, np.array(slot.metadata.extremes))
    return submesh
