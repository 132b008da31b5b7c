"""What each shape key does to the evaluated mesh, under its modifiers."""

from typing import Any

import bpy
import numpy as np

from ...formats.ogre.freshness import checksum
from ...geometry.vectors import diagonal, lengths
from ...model.report import Report
from ...model.vertices import Array
from .. import access, arrays
from ..memory import MeshMemory, matched_by_name, shape_normal_attribute, surface_checksum
from ..state import Workshop
from .extraction import Shape
from .takes import animated_channels

UNTURNED_NORMAL = 1e-3
UNMOVED = 1e-7


def has_shape_keys(obj: bpy.types.Object) -> bool:
    key = access.keys_of(obj)
    return bool(key and key.use_relative and len(key.key_blocks) > 1)


def clear_shape_keys(stand_in: bpy.types.Object, name: str, report: Report) -> None:
    """Sets a stand-in to its basis, and frees its keys from actions and drivers."""
    key: Any = access.keys_of(stand_in)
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
    stand_in.show_only_shape_key = False
    for block in key.key_blocks:
        block.slider_min, block.slider_max, block.value = -10, 10, 0


def _evaluated(stand_in: bpy.types.Object, shop: Workshop, with_normals: bool) -> tuple[Array, Array, Array]:
    mesh: Any = stand_in.evaluated_get(shop.evaluate()).data
    normals = arrays.read(mesh.corner_normals, "vector", width=3) if with_normals else np.empty((0, 3))
    return arrays.positions_of(mesh), arrays.corner_vertices_of(mesh), normals


def measure_shapes(
    stand_in: bpy.types.Object, remembered: MeshMemory, name: str, shop: Workshop, report: Report
) -> list[Shape]:
    """Turns each key of a cleared stand-in up in turn, unless its own points say all."""
    blocks = access.keys_of(stand_in).key_blocks[1:]
    origins = matched_by_name([block.name for block in blocks], [shown for shown, *_ in remembered.shapes])
    with_normals = not remembered.shapes or any(digest is not None for *_, digest in remembered.shapes)
    rest, corner_vertices, rest_normals = _evaluated(stand_in, shop, with_normals)
    base: Any = stand_in.evaluated_get(shop.evaluate()).data
    unedited = remembered.surface_checksum == surface_checksum(base, rest, corner_vertices)
    still = diagonal(rest) * UNMOVED
    modified = any(m.show_viewport for m in stand_in.modifiers) or stand_in.parent_type in ("ARMATURE", "LATTICE")
    shapes = []
    for block, origin in zip(blocks, origins, strict=True):
        points = arrays.read(block.points, "co", width=3)
        as_imported = origin is not None and unedited and remembered.shapes[origin][3] in (None, checksum(points))
        if as_imported and not modified and not block.vertex_group:
            # Each evaluation copies every key, which is slow where there are many.
            offsets, turned = points - arrays.read(block.relative_key.points, "co", width=3), None
        else:
            block.mute, block.value = False, 1
            positions, faces, normals = _evaluated(stand_in, shop, with_normals)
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
            turned = arrays.read_vectors(access.mesh_of(stand_in), shape_normal_attribute(origin), "CORNER")
        shapes.append(Shape(block.name, offsets, turned, origin))
    return shapes
