"""What each shape key does to the evaluated mesh, under its modifiers."""

from typing import Any

import bpy
import numpy as np

from ....geometry.derived_data import checksum
from ....geometry.vectors import diagonal, lengths
from ....model.report import Report
from ....model.vertices import Array
from ...common import access, arrays
from ...common.clip_sources import animated_channels
from ...common.mesh_metadata import MeshMetadata, match_by_name, shape_normal_attribute, surface_checksum
from ...common.temp_scene import TempScene
from .extraction import Shape

UNTURNED_NORMAL = 1e-3
UNMOVED = 1e-7


def has_shape_keys(obj: bpy.types.Object) -> bool:
    key = access.keys_of(obj)
    return bool(key and key.use_relative and len(key.key_blocks) > 1)


def clear_shape_keys(copy: bpy.types.Object, name: str, report: Report) -> None:
    """Sets a temporary copy to its basis, and frees its keys from actions and drivers."""
    key: Any = access.keys_of(copy)
    drivers = key.animation_data.drivers if key.animation_data else ()
    animated = {path for path, _ in animated_channels(key)} | {driver.data_path for driver in drivers}
    for block in key.key_blocks[1:]:
        held = block.value != 0 and not block.mute and block.path_from_id("value") not in animated
        report.warn(
            "The mesh is written with its shape keys at 0; the engine must apply these poses",
            f"{block.name} of {name}",
            held,
        )
    key.animation_data_clear()
    copy.show_only_shape_key = False
    for block in key.key_blocks:
        block.slider_min, block.slider_max, block.value = -10, 10, 0


def _evaluate(copy: bpy.types.Object, temp: TempScene, with_normals: bool) -> tuple[Array, Array, Array]:
    mesh: Any = copy.evaluated_get(temp.evaluate()).data
    normals = arrays.read(mesh.corner_normals, "vector", width=3) if with_normals else np.empty((0, 3))
    return arrays.positions_of(mesh), arrays.corner_vertices_of(mesh), normals


def measure_shapes(
    copy: bpy.types.Object, metadata: MeshMetadata, name: str, temp: TempScene, report: Report
) -> list[Shape]:
    """Turns each key of a cleared copy up in turn, unless its own points say all."""
    blocks = access.keys_of(copy).key_blocks[1:]
    origins = match_by_name([block.name for block in blocks], [shown for shown, *_ in metadata.shapes])
    with_normals = not metadata.shapes or any(digest is not None for *_, digest in metadata.shapes)
    rest, corner_vertices, rest_normals = _evaluate(copy, temp, with_normals)
    base: Any = copy.evaluated_get(temp.evaluate()).data
    unedited = metadata.surface_checksum == surface_checksum(base, rest, corner_vertices)
    still = diagonal(rest) * UNMOVED
    modified = any(m.show_viewport for m in copy.modifiers) or copy.parent_type in ("ARMATURE", "LATTICE")
    shapes = []
    for block, origin in zip(blocks, origins, strict=True):
        points = arrays.read(block.points, "co", width=3)
        as_imported = origin is not None and unedited and metadata.shapes[origin][3] in (None, checksum(points))
        if as_imported and not modified and not block.vertex_group:
            # Each evaluation copies every key, which is slow where there are many.
            offsets, turned = points - arrays.read(block.relative_key.points, "co", width=3), None
        else:
            block.mute, block.value = False, 1
            positions, faces, normals = _evaluate(copy, temp, with_normals)
            block.value = 0
            if len(positions) != len(rest) or not np.array_equal(faces, corner_vertices):
                kind = "Shape keys were left out, as modifiers give them other faces; apply those, or turn off merging"
                report.warn(kind, f"{block.name} of {name}")
                continue
            offsets, turned = positions - rest, None
            if with_normals:
                turned = np.where(lengths(normals - rest_normals)[:, None] > UNTURNED_NORMAL, normals, np.float32(0))
        offsets[lengths(offsets) <= still] = 0
        if origin is not None and as_imported:
            turned = arrays.read_vectors(access.mesh_of(copy), shape_normal_attribute(origin), "CORNER")
        shapes.append(Shape(block.name, offsets, turned, origin))
    return shapes
