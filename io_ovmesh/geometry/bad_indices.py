"""Leaves out what names a vertex that is not there. Ogre loads such meshes, so games ship them."""

from dataclasses import replace

import numpy as np

from ..model.mesh import Mesh, Operation, target_name
from ..model.report import Report, list_some
from ..model.vertices import Array, Weights
from .primitives import LIST_OF, drawn_indices, expand

LEFT_OUT = "These name a vertex that the mesh lacks, and were left out"


def drop_bad_indices(mesh: Mesh, name: str, report: Report) -> None:
    """Takes such primitives, weights and pose offsets out of the mesh. `name` is its file's."""
    for number in range(len(mesh.submeshes)):
        _drop_primitives(mesh, number, name, report)
    geometries = mesh.geometries()
    for target, geometry in geometries.items():
        weights = geometry.weights
        if not (good := weights.vertices < len(geometry)).all():
            report.warn(LEFT_OUT, f"{_numbered('bone weight', ~good)} of {target_name(target)} in {name}")
            geometry.weights = Weights(weights.vertices[good], weights.bones[good], weights.values[good])
    for pose in mesh.poses:
        if pose.target in geometries and not (good := pose.vertices < len(geometries[pose.target])).all():
            report.warn(LEFT_OUT, f"{_numbered('offset', ~good)} of pose {pose.name!r} in {name}")
            pose.vertices, pose.offsets = pose.vertices[good], pose.offsets[good]
            pose.normals = None if pose.normals is None else pose.normals[good]


def _numbered(what: str, bad: Array) -> str:
    """Lists numbers, as in `triangles 2, 5`."""
    numbers = np.flatnonzero(bad).tolist()
    return f"{what}{'s' * (len(numbers) > 1)} {list_some(numbers)}"


def _drop_primitives(mesh: Mesh, number: int, name: str, report: Report) -> None:
    """Drops primitives. All levels of a submesh share its operation, so a strip or fan becomes a list in each."""
    submesh = mesh.submeshes[number]
    count, corners = len(mesh.geometry_of(submesh)), submesh.operation.corners
    lods = {level: lod for level, lod in enumerate(mesh.lods, 1) if number < len(lod.indices)}
    levels = {0: submesh.indices} | {level: lod.indices[number] for level, lod in lods.items()}
    if all(not len(indices) or indices.max() < count for indices in levels.values()):
        return
    kept = []
    for level, indices in (levels | {0: drawn_indices(mesh, submesh)}).items():
        rows = expand(indices, submesh.operation)
        bad = np.asarray((rows >= count).any(axis=1))
        place = f"submesh {number}" + (f" at LOD {level}" if level else "")
        if bad.any():
            report.warn(LEFT_OUT, f"{_numbered(('point', 'line', 'triangle')[corners - 1], bad)} of {place} in {name}")
        elif (indices >= count).any():
            report.warn(LEFT_OUT, f"indices that {place} does not draw in {name}")
        kept.append(rows[~bad].ravel())
    submesh.operation = LIST_OF[corners]
    if count and not len(kept[0]):
        # With no indices Ogre would draw every vertex; this triangle draws nothing.
        kept = [np.zeros(3, np.uint16), *(indices if corners == 3 else indices[:0] for indices in kept[1:])]
        submesh.operation = Operation.TRIANGLE_LIST
    submesh.indices = kept[0]
    for lod, indices in zip(lods.values(), kept[1:], strict=True):
        lod.indices[number] = indices
    mesh.edge_lists = None if mesh.edge_lists is None else []
    mesh.next_extras = mesh.next_extras and replace(mesh.next_extras, shadow_mesh=None, cache_hash=None)
