"""What each shape key does to the evaluated mesh, under its modifiers."""

from typing import Any

import bpy
import numpy as np

from ....geometry.derived_data import checksum
from ....geometry.rows import any_in_row
from ....geometry.sparse_rows import SparseRows
from ....geometry.vectors import diagonal, lengths
from ....model.report import Report
from ....model.vertices import Array
from ...common import access, arrays
from ...common.clip_sources import animated_channels
from ...common.dependencies import drivers_of
from ...common.mesh_metadata import MeshMetadata, match_by_name, shape_normal_attribute, surface_checksum
from ...common.temp_scene import TempScene
from .extraction import Shape

UNTURNED_NORMAL = 1e-3
UNMOVED = 1e-7
APPLIED = "The mesh is written as these shape keys show it, and their poses add to that"
NOT_APPLIED = "These shape keys are poses for the game to apply; turn off Shape Keys to write the mesh as it is shown"


def has_shape_keys(obj: bpy.types.Object) -> bool:
    key = access.keys_of(obj)
    return bool(key and key.use_relative and len(key.key_blocks) > 1)


def _find_held_keys(key: Any) -> list[Any]:
    """Returns the shape keys that show, and that no action or driver moves."""
    if not (shown := [block for block in key.key_blocks[1:] if block.value and not block.mute]):
        return []
    animated = {path for path, _ in animated_channels(key)} | {driver.data_path for driver in drivers_of(key)}
    return [block for block in shown if block.path_from_id("value") not in animated]


def _find_origins(key: Any) -> dict[str, int | None]:
    """Returns the place of each shape key among those that its mesh was imported with."""
    names = [block.name for block in key.key_blocks[1:]]
    imported = [shown for shown, *_ in MeshMetadata.of(key.user).shapes]
    return dict(zip(names, match_by_name(names, imported), strict=True))


def find_applied_keys(key: Any) -> dict[str, float]:
    """Returns the values of the held shape keys that go into the mesh itself, since a pose has no value of its own.

    An imported pose stays the game's to apply. Nor do keys count that are all at 1, where Blender 5 puts new ones.
    """
    if not (held := _find_held_keys(key)):
        return {}
    origins = _find_origins(key)
    values = {block.name: block.value for block in held if origins[block.name] is None}
    return values if any(value != 1 for value in values.values()) else {}


def copy_at_rest(obj: bpy.types.Object, temp: TempScene, report: Report) -> bpy.types.Object:
    """Returns a temporary copy that shows the mesh without poses. It has few keys, since each evaluation copies all."""
    key: Any = access.keys_of(obj)
    applied = find_applied_keys(key)
    for block in _find_held_keys(key):
        if block.name in applied:
            report.inform(APPLIED, f"{block.name} of {obj.name}")
        else:
            report.warn(NOT_APPLIED, f"{block.name} of {obj.name}")
    copy = temp.adopt(obj.copy())
    copy.data = temp.adopt(bpy.data.meshes.new_from_object(obj))  # Unlike `copy`, this leaves the keys behind.
    copy.hide_viewport = copy.show_only_shape_key = False
    basis, by_group = _points_of(key.reference_key), dict[str, Array]()
    for name, value in applied.items():
        block = key.key_blocks[name]
        offsets = value * (_points_of(block) - _points_of(block.relative_key))
        by_group[block.vertex_group] = by_group.get(block.vertex_group, basis) + offsets
    # The basis, the key on which shapes are measured, and the applied ones.
    for value, group, points in [(0, "", basis), (0, "", basis), *((1, *item) for item in by_group.items())]:
        block = copy.shape_key_add(from_mix=False)
        arrays.write(block.points, "co", points)
        block.value, block.vertex_group = value, group
    temp.add(copy)
    return copy


def _points_of(block: Any) -> Array:
    return arrays.read(block.points, "co", width=3)


def _read_normals(mesh: Any, by_vertex: bool) -> Array:
    return arrays.read(mesh.vertex_normals if by_vertex else mesh.corner_normals, "vector", width=3)


def _find_changes(values: Array, rest: Array, tolerance: float) -> Array:
    """Returns the rows that lie farther than this from the rest's."""
    rows = np.flatnonzero(any_in_row(values != rest))
    return rows[lengths(values[rows] - rest[rows]) > tolerance].astype(np.int32)


class _Measurer:
    """Shows shapes on one key of a copy, and compares with the copy at rest."""

    def __init__(self, copy: bpy.types.Object, temp: TempScene, with_normals: bool) -> None:
        self.copy, self.depsgraph = copy, temp.evaluate()
        basis, self.block, *_ = access.keys_of(copy).key_blocks
        self.basis = _points_of(basis)
        mesh = self.evaluate()
        self.positions, self.corner_vertices = arrays.positions_of(mesh), arrays.corner_vertices_of(mesh)
        self.normals = _read_normals(mesh, by_vertex=False) if with_normals else None
        self.vertex_normals = _read_normals(mesh, True) if with_normals and mesh.normals_domain == "POINT" else None
        self.still = diagonal(self.positions) * UNMOVED

    def evaluate(self) -> Any:
        self.depsgraph.update()
        return self.copy.evaluated_get(self.depsgraph).data

    def offsets_between(self, positions: Array, rest: Array) -> SparseRows:
        rows = _find_changes(positions, rest, self.still)
        return SparseRows(rows, positions[rows] - rest[rows])

    def measure(self, points: Array, relative: Array, group: str) -> tuple[SparseRows, SparseRows | None] | None:
        """Returns a key's offsets and turned normals; None if it gives the mesh other faces."""
        arrays.write(self.block.points, "co", points if relative is self.basis else self.basis + (points - relative))
        self.block.vertex_group, self.block.value = group, 1
        access.mesh_of(self.copy).update_tag()
        mesh = self.evaluate()
        positions = arrays.positions_of(mesh)
        if len(positions) != len(self.positions) or not np.array_equal(
            arrays.corner_vertices_of(mesh), self.corner_vertices
        ):
            return None
        return self.offsets_between(positions, self.positions), self._find_turned_normals(mesh)

    def _find_turned_normals(self, mesh: Any) -> SparseRows | None:
        if self.normals is None:
            return None
        if self.vertex_normals is not None and mesh.normals_domain == "POINT":
            rows = _find_changes(normals := _read_normals(mesh, by_vertex=True), self.vertex_normals, UNTURNED_NORMAL)
            return SparseRows(rows, normals[rows]).take(self.corner_vertices)
        rows = _find_changes(normals := _read_normals(mesh, by_vertex=False), self.normals, UNTURNED_NORMAL)
        return SparseRows(rows, normals[rows])


def measure_shapes(copy: bpy.types.Object, obj: bpy.types.Object, temp: TempScene, report: Report) -> list[Shape]:
    """Shows each key of an object in turn on its `copy_at_rest`, unless the key's own points say all."""
    (basis, *blocks), metadata = access.keys_of(obj).key_blocks, MeshMetadata.of(obj.data)
    origins = _find_origins(access.keys_of(obj)).values()
    with_normals = not metadata.shapes or any(digest is not None for *_, digest in metadata.shapes)
    measurer = _Measurer(copy, temp, with_normals)
    unedited = metadata.surface_checksum == surface_checksum(
        measurer.evaluate(), measurer.positions, measurer.corner_vertices
    )
    modified = any(m.show_viewport for m in copy.modifiers) or copy.parent_type in ("ARMATURE", "LATTICE")
    shapes = []
    for block, origin in zip(blocks, origins, strict=True):
        points, other = _points_of(block), block.relative_key
        relative = measurer.basis if other == basis else _points_of(other)
        as_imported = origin is not None and unedited and metadata.shapes[origin][3] in (None, checksum(points))
        if (as_imported or not with_normals) and not modified and not block.vertex_group:
            offsets, turned = measurer.offsets_between(points, relative), None
        elif measured := measurer.measure(points, relative, block.vertex_group):
            offsets, turned = measured
        else:
            kind = "Shape keys were left out, as modifiers give them other faces; apply those, or turn off merging"
            report.warn(kind, f"{block.name} of {obj.name}")
            continue
        if origin is not None and as_imported:
            stored = arrays.read_vectors(access.mesh_of(copy), shape_normal_attribute(origin), "CORNER")
            turned = None if stored is None else SparseRows.of(stored)
        shapes.append(Shape(block.name, offsets, turned, origin))
    measurer.block.value = 0
    return shapes
