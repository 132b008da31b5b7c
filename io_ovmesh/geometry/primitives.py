"""Between index lists and the triangles, lines or points that they draw."""

import numpy as np

from ..model.mesh import Mesh, Operation, Submesh
from ..model.vertices import Array

LIST_OF = {1: Operation.POINT_LIST, 2: Operation.LINE_LIST, 3: Operation.TRIANGLE_LIST}
STRIPS_AND_FANS = (Operation.LINE_STRIP, Operation.TRIANGLE_STRIP, Operation.TRIANGLE_FAN)
WITHOUT_ADJACENCY = {
    Operation.LINE_STRIP_ADJ: (Operation.LINE_STRIP, slice(1, -1)),
    Operation.TRIANGLE_LIST_ADJ: (Operation.TRIANGLE_LIST, slice(None, None, 2)),
    Operation.TRIANGLE_STRIP_ADJ: (Operation.TRIANGLE_STRIP, slice(None, None, 2)),
}


def expand(indices: Array, operation: Operation) -> Array:
    """Returns (primitives, corners) vertex indices."""
    corners = operation.corners
    if operation is Operation.LINE_LIST_ADJ:
        return indices[: len(indices) // 4 * 4].reshape(-1, 4)[:, 1:3]
    if operation in WITHOUT_ADJACENCY:
        plain, drawn = WITHOUT_ADJACENCY[operation]
        return expand(indices[drawn], plain)
    if operation not in STRIPS_AND_FANS or len(indices) < corners:
        return indices[: len(indices) // corners * corners].reshape(-1, corners)
    rows = np.lib.stride_tricks.sliding_window_view(indices, corners).copy()
    if operation is Operation.TRIANGLE_STRIP:
        rows[1::2] = rows[1::2][:, [1, 0, 2]]
    elif operation is Operation.TRIANGLE_FAN:
        rows[:, 0] = indices[0]
    return rows


def collapse(rows: Array, preferred: Operation | None) -> tuple[Array, Operation]:
    """Indices that draw the rows: as the preferred strip or fan if they still form one, else as a list."""
    if preferred in STRIPS_AND_FANS and preferred.corners == rows.shape[1] and len(rows):
        indices = np.concatenate([rows[0], rows[1:, -1]])
        if np.array_equal(expand(indices, preferred), rows):
            return indices, preferred
    return rows.ravel(), LIST_OF[rows.shape[1]]


def drawn_indices(mesh: Mesh, submesh: Submesh) -> Array:
    """Returns the submesh's indices, or its vertices in order where it has none."""
    return submesh.indices if len(submesh.indices) else np.arange(len(mesh.geometry_of(submesh)), dtype=np.uint32)


def primitives(mesh: Mesh, submesh: Submesh) -> Array:
    return expand(drawn_indices(mesh, submesh), submesh.operation)


def triangles_on(mesh: Mesh, target: int | None) -> Array:
    """Returns the triangles of every submesh that draws from one geometry."""
    users = mesh.submeshes if target is None else [mesh.submeshes[target]]
    users = [s for s in users if s.operation.corners == 3 and (s.geometry is None) == (target is None)]
    return np.concatenate([np.empty((0, 3), np.uint32), *(primitives(mesh, submesh) for submesh in users)])


def has_three_vertices(triangles: Array) -> Array:
    first, second, third = triangles.T
    return np.asarray((first != second) & (second != third) & (first != third))
