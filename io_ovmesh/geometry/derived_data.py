"""Keeps what a file derives from its vertices (bounds, edge lists, caches) from outliving an edit."""

import zlib
from dataclasses import replace

import numpy as np

from ..model.mesh import Mesh, NextExtras
from ..model.vertices import Array


def checksum(*arrays: Array) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, total)
    return total


def _fingerprint(mesh: Mesh) -> int:
    geometries = mesh.geometries().values()
    arrays = [geometry.positions for geometry in geometries] + [submesh.indices for submesh in mesh.submeshes]
    arrays += [indices for lod in mesh.lods for indices in lod.indices]
    arrays.append(np.array([len(mesh.lods), *(submesh.operation for submesh in mesh.submeshes)]))
    if mesh.next_extras:
        arrays += [element.values for geometry in geometries for element in geometry.elements]
        arrays += [array for geometry in geometries for array in (geometry.weights.bones, geometry.weights.values)]
        arrays.append(np.array([lod.value for lod in mesh.lods]))
    return checksum(*arrays)


def mark_as_read(mesh: Mesh) -> None:
    mesh.as_read = (_fingerprint(mesh), mesh.bounds) if mesh.bounds else None


def drop_stale_data(mesh: Mesh) -> Mesh:
    """Returns the mesh, less what was derived from arrays that have changed since it was read."""
    if mesh.as_read is None or mesh.as_read[0] == _fingerprint(mesh):
        return mesh
    return replace(
        mesh,
        bounds=None if mesh.bounds is mesh.as_read[1] else mesh.bounds,
        edge_lists=None if mesh.edge_lists is None else [],
        next_extras=mesh.next_extras and NextExtras(stores_lod_values=bool(mesh.lods)),
        as_read=None,
    )
