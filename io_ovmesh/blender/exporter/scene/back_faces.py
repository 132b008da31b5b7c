"""Finds the materials whose back faces can be seen in a scene."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, cast

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ....geometry.facing import is_closed, is_open_sheet
from ....geometry.vectors import face_normals
from ....model.choices import Tangents
from ....model.vertices import POSITION, TANGENT, Array
from ..mesh.evaluation import MeshInstance
from ..mesh.extraction import ExtractedMesh
from ..reuse.results import Reuse

RAYS = 400
LEAST_SHARE = 0.02
"""Of the rays that meet a slot's faces, this many must meet them from behind."""


def find_back_faces(
    instances: Iterable[MeshInstance], is_see_through: Callable[[bpy.types.Material], bool], reuse: Reuse
) -> dict[bpy.types.Material | None, bool]:
    """Returns each material that shows back faces, and whether all of its meshes have tangents or can be given some."""
    shown: set[bpy.types.Material | None] = set()
    without_tangents: set[bpy.types.Material | None] = set()
    for instance in {(id(one.surface), id(one.slots)): one for one in instances}.values():
        materials = {n: instance.slots[n].material for n, corners in instance.surface.parts if corners == 3}
        if TANGENT not in instance.surface.channels and not _may_gain_tangents(instance):
            without_tangents.update(materials.values())
        if any(
            material not in shown and not (material and material.use_backface_culling)
            for material in materials.values()
        ):
            clear = {n for n, material in materials.items() if material and is_see_through(material)}
            solid = {n: instance.surface.parts[n, 3] for n in materials if n not in clear}
            recall = reuse.recall(("back faces", instance.name), partial(reuse.describe_surface, instance.surface))
            behind = recall(list(solid), partial(_slots_seen_from_behind, instance.surface, solid))
            shown.update(materials[n] for n in clear | behind)
    return {material: material not in without_tangents for material in shown}


def _may_gain_tangents(instance: MeshInstance) -> bool:
    """Tells whether it only lacks a UV map. The file of a mesh knows nothing of a material that is on the object."""
    is_overridden = any(slot.link == "OBJECT" for slot in instance.owner.material_slots)
    return not is_overridden and all(slot.tangents != Tangents.NONE for slot in instance.slots)


def _slots_seen_from_behind(surface: ExtractedMesh, parts: Mapping[int, Array]) -> set[int]:
    """Finds the slots, of those whose triangles are given, that show their backs if the others are not there."""
    points = surface.channels[POSITION]
    if not any(map(len, parts.values())) or not np.isfinite(points).all():
        return set()
    triangles = np.concatenate(list(parts.values()))
    normals = face_normals(corners := (points - points.mean(axis=0))[triangles])
    areas = np.linalg.norm(normals, axis=1).astype(np.float64)
    if not 0 < areas.sum() < np.inf:
        return set()
    if is_open_sheet(normals):
        return set(parts)
    if is_closed(surface.vertices[triangles]) and np.einsum("ij,ij", normals, corners[:, 0]) > 0:
        return set()
    slots = np.repeat(list(parts), [len(rows) for rows in parts.values()])
    faces, is_behind = _cast_rays(points, triangles, areas)
    return {n for n in parts if is_behind[slots[faces] == n].sum() > LEAST_SHARE * (slots[faces] == n).sum()}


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
