"""Spheres, boxes and tangent frames as lines in the world, two rows to a line."""

from itertools import product

import numpy as np

from ...geometry.axes import normal_matrix, transform
from ...geometry.bounds import Sphere
from ...geometry.engine import COLUMNS
from ...geometry.vectors import perpendicular, unit
from ...model.mesh import Bounds
from ...model.vertices import BINORMAL, NORMAL, POSITION, TANGENT, Array
from .content import PlacedMesh

CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 129).repeat(2)[1:-1]
CIRCLE = np.column_stack([np.cos(CIRCLE_ANGLES), np.sin(CIRCLE_ANGLES)])
BOX_EDGE_ENDS = [end for corner in range(8) for bit in (1, 2, 4) if not corner & bit for end in (corner, corner | bit)]
LONGEST_FRAME = 0.15
"""As a share of the model's radius."""


def _circle(center: Array, radius: float, axis: Array) -> Array:
    first = perpendicular(axis)
    return center + radius * CIRCLE @ np.array([first, np.cross(axis, first)])


def silhouette(sphere: Sphere, to_world: Array, eye: Array) -> Array:
    """Returns the circle where the view grazes the sphere, however it is stretched; nothing from inside."""
    local_eye = np.linalg.pinv(to_world) @ eye
    towards_eye = local_eye[:3] - sphere.center * eye[3]
    distance = float(np.linalg.norm(towards_eye))
    if distance <= sphere.radius * eye[3]:
        return np.empty((0, 3), np.float32)
    sine, axis = sphere.radius * eye[3] / distance, towards_eye / distance
    center = sphere.center + axis * sphere.radius * sine
    return transform(to_world, _circle(center, sphere.radius * np.sqrt(1 - sine**2), axis))


def equator(sphere: Sphere, to_blender: Array, to_world: Array) -> Array:
    """Returns the great circle about the object's Z, which tells a sphere from a ring."""
    return transform(to_world, _circle(sphere.center, sphere.radius, unit(to_blender[2, :3])))


def box(bounds: Bounds, to_world: Array) -> Array:
    corners = np.array(list(product(*zip(bounds.minimum, bounds.maximum, strict=True))))
    return transform(to_world, corners[BOX_EDGE_ENDS])


def frames(model: PlacedMesh, size: float) -> list[Array]:
    """Tangents, bitangents and normals, about as long as the gaps between them."""
    vertices, to_world = model.content.frame_vertices, model.to_world
    starts = transform(to_world, vertices[:, COLUMNS[POSITION]])
    radius = model.content.sphere.radius * np.linalg.norm(to_world[:3, :3]) / np.sqrt(3)
    length = size * radius * min(LONGEST_FRAME, 1.2 / np.sqrt(len(vertices)))
    carried = ((TANGENT, to_world[:3, :3]), (BINORMAL, to_world[:3, :3]), (NORMAL, normal_matrix(to_world)))
    return [
        np.hstack([starts, starts + length * unit(transform(matrix, vertices[:, COLUMNS[channel]]))]).reshape(-1, 3)
        for channel, matrix in carried
    ]
