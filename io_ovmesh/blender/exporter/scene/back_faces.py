"""Finds the materials whose back faces can be seen in a scene."""

from collections.abc import Callable, Iterable
from typing import Any, cast

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ....model.vertices import POSITION, TANGENT, Array
from ..mesh.evaluation import MeshInstance
from ..mesh.extraction import ExtractedMesh

RAYS = 400
LEAST_SHARE = 0.02
"""Of the rays that meet a slot's faces, this many must meet them from behind."""
OPEN_SHEET = 0.25
"""Faces whose normals add up to this share of their area plainly have a side that nothing covers."""


def find_back_faces(
    instances: Iterable[MeshInstance], is_cut_out: Callable[[bpy.types.Material], bool]
) -> dict[bpy.types.Material | None, bool]:
    """Returns each material that shows back faces, and whether all of its meshes have tangents."""
    shown: set[bpy.types.Material | None] = set()
    without_tangents: set[bpy.types.Material | None] = set()
    for instance in {(id(one.surface), id(one.slots)): one for one in instances}.values():
        materials = {n: instance.slots[n].material for n, corners in instance.surface.parts if corners == 3}
        if TANGENT not in instance.surface.channels:
            without_tangents.update(materials.values())
        if any(
            material not in shown and not (material and material.use_backface_culling)
            for material in materials.values()
        ):
            has_holes = any(map(is_cut_out, filter(None, materials.values())))
            shown.update(materials[n] for n in (materials if has_holes else _slots_seen_from_behind(instance.surface)))
    return {material: material not in without_tangents for material in shown}


def _slots_seen_from_behind(surface: ExtractedMesh) -> set[int]:
    parts = {number: rows for (number, corners), rows in surface.parts.items() if corners == 3}
    triangles, points = np.concatenate(list(parts.values())), surface.channels[POSITION]
    if not len(triangles) or not np.isfinite(points).all():
        return set()
    corners = (points - points.mean(axis=0))[triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1).astype(np.float64)
    if not 0 < areas.sum() < np.inf:
        return set()
    if np.linalg.norm(normals.sum(axis=0)) > OPEN_SHEET * areas.sum():
        return set(parts)
    if _is_closed(surface.vertices[triangles]) and np.einsum("ij,ij", normals, corners[:, 0]) > 0:
        return set()
    slots = np.repeat(list(parts), [len(rows) for rows in parts.values()])
    faces, is_behind = _cast_rays(points, triangles, areas)
    return {n for n in parts if is_behind[slots[faces] == n].sum() > LEAST_SHARE * (slots[faces] == n).sum()}


def _is_closed(triangles: Array) -> bool:
    """Tells whether each edge is run along as often one way as the other, by a sum in which those cancel."""
    first, second = np.random.default_rng(0).integers(2**63, size=(2, triangles.max() + 1), dtype=np.uint64)
    following = np.roll(triangles, 1, axis=1)
    return not (first[triangles] * second[following] - first[following] * second[triangles]).sum()


def _cast_rays(points: Array, triangles: Array, areas: Array) -> tuple[Array, Array]:
    """Looks at a mesh from all round. Returns the face that each ray meets, and whether from behind."""
    random = np.random.default_rng(0)
    tree = cast("Any", BVHTree).FromPolygons(points.tolist(), triangles.tolist())
    targets = points[triangles[random.choice(len(areas), RAYS, p=areas / areas.sum())]].mean(axis=1)
    directions = random.normal(size=(RAYS, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    starts = targets - directions * np.linalg.norm(np.ptp(points, axis=0))
    hits = (
        tree.ray_cast(start, direction) for start, direction in zip(starts.tolist(), directions.tolist(), strict=True)
    )
    met = [
        (face, np.dot(normal, ray) > 0) for (_, normal, face, _), ray in zip(hits, directions, strict=True) if normal
    ]
    faces, is_behind = np.array(met, np.intp).reshape(-1, 2).T
    return faces, is_behind
