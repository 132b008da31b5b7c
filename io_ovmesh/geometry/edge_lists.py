"""Builds the edge lists from which Ogre draws stencil shadows."""

import numpy as np

from ..model.mesh import EDGE, EDGE_TRIANGLE, EdgeGroup, EdgeList, Mesh
from ..model.vertices import Array, Geometry
from .primitives import expand, has_three_vertices
from .rows import group_rows, ranks_in_groups
from .vectors import dot, face_normals

NO_TRIANGLE = 0xFFFFFFFF


def can_store_edge_lists(mesh: Mesh) -> bool:
    """Tells whether Ogre could read them. It finds vertices by counting submeshes, so shared ones must come last."""
    owners = [submesh.geometry is not None for submesh in mesh.submeshes]
    indexed = all(submesh.operation.corners == 3 and len(submesh.indices) for submesh in mesh.submeshes)
    return bool(owners) and indexed and owners == sorted(owners, reverse=True)


def build_edge_lists(mesh: Mesh) -> list[EdgeList]:
    """Builds an edge list for the mesh, and one for each level of detail."""
    geometries = list(mesh.geometries().values())
    _, welded = group_rows(np.concatenate([geometry.positions for geometry in geometries]))
    welded_sets = np.split(welded, np.cumsum([len(geometry) for geometry in geometries])[:-1])
    levels = [[submesh.indices for submesh in mesh.submeshes], *(lod.indices for lod in mesh.lods)]
    return [
        _edge_list(level, _triangles(mesh, indices, geometries, welded_sets), len(geometries))
        if indices
        else EdgeList(level)
        for level, indices in enumerate(levels)
    ]


def _triangles(mesh: Mesh, indices: list[Array], geometries: list[Geometry], welded_sets: list[Array]) -> Array:
    parts = []
    vertex_sets = {target: number for number, target in enumerate(mesh.geometries())}
    for number, submesh in enumerate(mesh.submeshes):
        vertex_set = vertex_sets[mesh.target_of(number)]
        vertices = expand(indices[number], submesh.operation)
        vertices = vertices[has_three_vertices(welded_sets[vertex_set][vertices])]
        positions = geometries[vertex_set].positions
        normals = face_normals(positions[vertices])
        part = np.zeros(len(vertices), EDGE_TRIANGLE)
        part["index_set"], part["vertex_set"] = number, vertex_set
        part["vertices"], part["welded"] = vertices, welded_sets[vertex_set][vertices]
        part["plane"] = np.column_stack([normals, -dot(normals, positions[vertices[:, 0]])])
        parts.append(part)
    triangles = np.concatenate(parts)
    return triangles[np.argsort(triangles["vertex_set"], kind="stable")]


def _edge_list(level: int, triangles: Array, set_count: int) -> EdgeList:
    def sides(corners: Array) -> Array:
        return np.stack([corners.ravel(), np.roll(corners, -1, axis=1).ravel()], axis=1)

    welded = sides(triangles["welded"])
    # The n-th side that runs one way along an edge pairs with the n-th that runs the other way.
    firsts, pairs = group_rows(welded.min(axis=1), welded.max(axis=1), ranks_in_groups(group_rows(welded)[1]))
    seconds = np.flatnonzero(firsts[pairs] != np.arange(len(pairs)))
    edges = np.zeros(len(firsts), EDGE)
    edges["triangles"][:, 0], edges["triangles"][:, 1] = firsts // 3, NO_TRIANGLE
    edges["triangles"][pairs[seconds], 1] = seconds // 3
    edges["vertices"], edges["welded"] = sides(triangles["vertices"])[firsts], welded[firsts]
    edges["open"] = edges["triangles"][:, 1] == NO_TRIANGLE
    starts = np.searchsorted(triangles["vertex_set"], np.arange(set_count + 1))
    by_set = np.split(edges, np.searchsorted(firsts // 3, starts[1:-1]))
    groups = [EdgeGroup(n, by_set[n], (int(starts[n]), int(starts[n + 1] - starts[n]))) for n in range(set_count)]
    return EdgeList(level, triangles, groups, closed=not edges["open"].any())
