"""Reads the geometry in PhysX's cooked meshes. The search trees that follow it are made anew when a file is loaded."""

import struct

import numpy as np

from ...model.vertices import Array

TRIANGLE_MESH, CONVEX_MESH, HULL_CHUNK = b"NXS\x01MESH", b"NXS\x01CVXM", b"ICE\x01CVHL"
HAS_MATERIALS, HAS_8_BIT_INDICES, HAS_16_BIT_INDICES = 0x01, 0x08, 0x10


def read_cooked(data: bytes) -> tuple[Array, Array, Array]:
    """Returns vertices, flat indices, and the material of each triangle if they have their own.

    Raises ValueError or struct.error for other or damaged data.
    """
    flags = 0
    if data.startswith(TRIANGLE_MESH):
        flags, vertex_count, triangle_count = struct.unpack_from("<I12x2I", data, 12)
        start = 36
        indices_start = start + 12 * vertex_count
        width = 1 if flags & HAS_8_BIT_INDICES else 2 if flags & HAS_16_BIT_INDICES else 4
    elif data.startswith(CONVEX_MESH):
        chunk = data.index(HULL_CHUNK)
        vertex_count, triangle_count = struct.unpack_from("<2I", data, chunk + 12)
        start = chunk + 36
        (largest_index,) = struct.unpack_from("<I", data, start + 12 * vertex_count)
        indices_start = start + 12 * vertex_count + 4
        width = 1 if largest_index <= 0xFF else 2 if largest_index <= 0xFFFF else 4
    else:
        raise ValueError("not a cooked mesh")
    vertices = np.frombuffer(data, "<f4", 3 * vertex_count, start)
    indices = np.frombuffer(data, f"<u{width}", 3 * triangle_count, indices_start)
    materials = np.frombuffer(data, "<u2", triangle_count * (flags & HAS_MATERIALS), indices_start + indices.nbytes)
    with np.errstate(invalid="ignore"):
        return vertices.astype(np.float64), indices, materials
