"""The error of drawing the faces around one vertex from another: in shape, texture, shading, colour and motion.

These are Garland and Heckbert's quadrics, with Hoppe's terms for attributes. A vertex has a row of coefficients for the
faces that it stands for, and a row of terms for its own values. An error is the dot product of two such rows.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..model.vertices import Array
from .rows import take
from .vectors import diagonal, dot, extent, face_normals, lengths, unit

# How much each attribute counts beside the distance from the surface.
UV_WEIGHT = 0.15
"""Of the distance that the texture slides."""
NORMAL_WEIGHT = 0.12
"""In edge lengths for each radian."""
COLOUR_WEIGHT = 0.05
"""In sizes of the mesh, from black to white."""
BORDER_WEIGHT, SEAM_WEIGHT = 2.0, 0.25
ROWS, COLUMNS = np.triu_indices(4)
BLOCK = 1 << 12


@dataclass(eq=False)
class Surface:
    """Triangles, and a row for each of their vertices. A vertex is only ever replaced by one of the same part."""

    triangles: Array
    parts: Array
    positions: Array
    normals: Array
    uvs: list[Array] = field(default_factory=list)
    colours: Array | None = None
    motion: Array | None = None
    """In the units of the positions."""

    @cached_property
    def size(self) -> float:
        return diagonal(self.positions)

    @cached_property
    def places(self) -> Array:
        """The positions, in a box whose diagonal is 1."""
        return np.asarray((np.nan_to_num(self.positions, posinf=0, neginf=0) - extent(self.positions)[0]) / self.size)


def _weigh_attributes(surface: Surface, areas: Array) -> Array:
    """Returns all attributes side by side, scaled to be distances."""
    columns = [surface.normals * (NORMAL_WEIGHT * np.sqrt(2 * areas.mean()))]
    parts = surface.parts[surface.triangles[:, 0]]
    for uvs in surface.uvs:
        first, second, third = take(np.nan_to_num(uvs, posinf=0, neginf=0).astype(np.float64), surface.triangles.T)
        (a, b), (c, d) = (second - first).T, (third - first).T
        on_mesh, on_map = np.bincount(parts, areas), np.bincount(parts, np.abs(a * d - b * c) / 2)
        # UVs that pick colours from a palette have no area.
        scales = np.minimum(np.sqrt(on_mesh / np.maximum(on_map, 1e-30)), 4)
        columns.append(uvs * (UV_WEIGHT * scales[surface.parts, None]))
    columns += [] if surface.colours is None else [surface.colours * COLOUR_WEIGHT]
    columns += [] if surface.motion is None else [surface.motion / surface.size]
    values = np.nan_to_num(np.hstack(columns), posinf=0, neginf=0)
    return np.asarray(values - values.mean(axis=0))


def _planes(normals: Array, points: Array) -> Array:
    return np.concatenate([normals, -dot(normals, points)[..., None]], axis=-1)


def add_rows(totals: Array, rows: Array, values: Array) -> None:
    """Does `totals[rows] += values` where rows repeat."""
    order = np.argsort(rows, kind="stable")
    starts = np.flatnonzero(np.diff(ordered := rows[order], prepend=-1))
    if len(starts):
        totals[ordered[starts], : values.shape[1]] += np.add.reduceat(take(values, order), starts)


class Quadrics:
    def __init__(self, surface: Surface) -> None:
        self.places, triangles = surface.places, surface.triangles
        crosses = face_normals(take(self.places, triangles))
        self.normals, self.areas = unit(crosses), lengths(crosses) / 2
        values = _weigh_attributes(surface, self.areas)
        points = np.column_stack([self.places, np.ones(len(values))])
        squares = points[:, ROWS] * points[:, COLUMNS] * np.where(ROWS == COLUMNS, 1, 2)
        mixed = -2 * (values[:, :, None] * points[:, None, :]).reshape(len(values), -1)
        self.terms = np.column_stack([squares, mixed, dot(values, values)])
        self.coefficients = np.zeros_like(self.terms)
        for start in range(0, len(triangles), BLOCK):
            block = slice(start, start + BLOCK)
            rows = self._measure_faces(triangles[block], values, self.normals[block], self.areas[block])
            add_rows(self.coefficients, triangles[block].ravel(), rows.repeat(3, axis=0))

    def _measure_faces(self, triangles: Array, values: Array, normals: Array, areas: Array) -> Array:
        (origin, *others), (at_origin, *at_others) = take(self.places, triangles.T), take(values, triangles.T)
        first, second = (other - origin for other in others)
        # On a sliver, the slope of an attribute means nothing.
        doubled = np.maximum(2 * areas, 1e-2 * (dot(first, first) + dot(second, second)) + 1e-30)[:, None]
        duals = np.cross(second, normals) / doubled, np.cross(normals, first) / doubled
        slopes = sum((at - at_origin)[:, :, None] * dual[:, None] for at, dual in zip(at_others, duals, strict=True))
        fields = _planes(np.asarray(slopes), origin[:, None])
        fields[:, :, 3] += at_origin
        planes = np.concatenate([fields, _planes(normals, origin)[:, None]], axis=1)
        squares = (planes.transpose(0, 2, 1) @ planes)[:, ROWS, COLUMNS]
        return np.column_stack([squares, fields.reshape(len(areas), -1), np.ones(len(areas))]) * areas[:, None]

    def hold_edges(self, triangles: Array, sides: Array, weight: float) -> None:
        """Makes it cost to move some sides of the triangles across their faces. Side n of triangle t is 3t + n."""
        faces, corners = np.divmod(sides, 3)
        ends = triangles[faces, corners], triangles[faces, (corners + 1) % 3]
        along = self.places[ends[1]] - self.places[ends[0]]
        planes = _planes(unit(np.cross(along, self.normals[faces])), self.places[ends[0]])
        squares = planes[:, ROWS] * planes[:, COLUMNS] * (weight * dot(along, along))[:, None]
        for vertices in ends:
            add_rows(self.coefficients, vertices, squares)

    def measure(self, sources: Array, targets: Array) -> Array:
        """Returns the error of drawing each source's faces from its target."""
        errors = np.empty(len(sources))
        for start in range(0, len(sources), BLOCK):
            block = slice(start, start + BLOCK)
            errors[block] = dot(self.coefficients.take(sources[block], axis=0), self.terms.take(targets[block], axis=0))
        return errors

    def areas_of(self, vertices: Array) -> Array:
        """Returns the area of the faces that each vertex stands for."""
        return self.coefficients[vertices, -1]

    def merge(self, sources: Array, targets: Array) -> None:
        add_rows(self.coefficients, targets, self.coefficients[sources])
