"""Bulk access to Blender's collections and mesh attributes, with the exact types that take the fast path."""

import struct
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from numpy.typing import DTypeLike

from ...files.digests import digest
from ...model.vertices import Array, widened

# The field, component type and width of each type of attribute.
FIELDS: dict[str, tuple[str, DTypeLike, int]] = {
    "FLOAT": ("value", np.float32, 1),
    "INT": ("value", np.int32, 1),
    "BOOLEAN": ("value", np.bool_, 1),
    "INT32_2D": ("value", np.int32, 2),
    "FLOAT2": ("vector", np.float32, 2),
    "FLOAT_VECTOR": ("vector", np.float32, 3),
    "BYTE_COLOR": ("color_srgb", np.float32, 4),
    "FLOAT_COLOR": ("color_srgb", np.float32, 4),
}


def read(collection: Any, field: str, dtype: DTypeLike = np.float32, width: int = 1) -> Array:
    """Reads a field of every item: flat for a width of 1, else a row per item."""
    values = np.empty(len(collection) * width, dtype)
    collection.foreach_get(field, values)
    return values if width == 1 else values.reshape(-1, width)


def read_indices(collection: Any, field: str, width: int = 1) -> Array:
    """Reads indices as int32. Blender hands them over item by item unless they are asked for as unsigned."""
    return read(collection, field, np.uint32, width).view(np.int32)


def write(collection: Any, field: str, values: Array, dtype: DTypeLike = np.float32) -> None:
    collection.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())


def as_tuples(vectors: Array) -> Iterator[Any]:
    """Returns rows as tuples, which calls that take no buffer read faster than arrays or lists."""
    return struct.iter_unpack("3f", np.ascontiguousarray(vectors, np.float32).data)


def read_attribute(mesh: bpy.types.Mesh, name: str, kind: str | None = None, domain: str | None = None) -> Array | None:
    """Reads an attribute; None where the mesh has none of this name, type and domain."""
    attribute: Any = mesh.attributes.get(name)
    if attribute is None or kind not in (None, attribute.data_type) or domain not in (None, attribute.domain):
        return None
    return read(attribute.data, *FIELDS[attribute.data_type])


def write_attribute(mesh: bpy.types.Mesh, name: str, kind: Any, domain: Any, values: Array) -> None:
    attribute: Any = mesh.attributes.get(name) or mesh.attributes.new(name, kind, domain)
    field, dtype, _ = FIELDS[kind]
    write(attribute.data, field, values, dtype)


def positions_of(mesh: bpy.types.Mesh) -> Array:
    positions = read_attribute(mesh, "position")
    return np.empty((0, 3), np.float32) if positions is None else positions


def corner_vertices_of(mesh: bpy.types.Mesh) -> Array:
    vertices = read_attribute(mesh, ".corner_vert")
    return np.empty(0, np.int32) if vertices is None else vertices


def add_faces(mesh: bpy.types.Mesh, positions: Array, corner_vertices: Array, sizes: Array) -> None:
    """Fills a mesh that has no faces yet; `sizes` holds the number of corners of each face."""
    mesh.vertices.add(len(positions) - len(mesh.vertices))
    write_attribute(mesh, "position", "FLOAT_VECTOR", "POINT", positions)
    if len(sizes):
        mesh.loops.add(corner_vertices.size)
        mesh.polygons.add(len(sizes))
        write_attribute(mesh, ".corner_vert", "INT", "CORNER", corner_vertices)
        write(mesh.polygons, "loop_start", np.cumsum(sizes, dtype=np.int32) - sizes, np.uint32)
        mesh.update(calc_edges=True)


def write_vectors(mesh: bpy.types.Mesh, name: str, domain: str, values: Array) -> None:
    """Stores up to four components, in types that Blender mistakes neither for a UV map nor for a colour."""
    write_attribute(mesh, name, "FLOAT_VECTOR", domain, widened(values, 3))
    if values.shape[1] == 4:
        write_attribute(mesh, f"{name}_w", "FLOAT", domain, values[:, 3])


def read_vectors(mesh: bpy.types.Mesh, name: str, domain: str) -> Array | None:
    values = read_attribute(mesh, name, "FLOAT_VECTOR", domain)
    fourth = read_attribute(mesh, f"{name}_w", "FLOAT", domain)
    return values if values is None or fourth is None else np.column_stack([values, fourth])


def matrices_of(collection: Any, field: str) -> Array:
    """Reads (n, 4, 4) matrices in float64; Blender hands them over transposed."""
    return read(collection, field, width=16).reshape(-1, 4, 4).transpose(0, 2, 1).astype(np.float64)


def pixels_of(image: Any) -> Array:
    """Reads an image's pixels as one flat array, with the bottom row first."""
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels


def face_slots_of(mesh: bpy.types.Mesh, slot_count: int) -> Array:
    """Returns each face's material slot. Blender shows the last one for a number beyond it."""
    slots = read_attribute(mesh, "material_index", "INT", "FACE")
    return np.zeros(len(mesh.polygons), np.int32) if slots is None else slots.clip(0, max(slot_count - 1, 0))


def checksum(*tables: Array) -> str:
    return digest(*(np.ascontiguousarray(table).reshape(-1).view(np.uint8).data for table in tables))
