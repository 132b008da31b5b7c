"""The rules for colliders, and for Kenshi's collision files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..files.collision_files import find_caches
from ..geometry.colliders import count_faces, is_flat_shape
from ..model.collider import Collider, Motion, Shape
from ..model.collision import MAX_HULL_SIZE, Collision
from .issues import Issue

EXPORT = "Import it into Blender, mend it there, and export it"
UNPACKING_SECONDS = 600
"""Files that were installed together are about this far apart at most."""


def check_collision(collision: Collision) -> Iterator[Issue]:
    if not collision.actors:
        yield Issue("it has no collider, so nothing is solid", "Export rigid bodies into it", False)
    for actor in collision.actors:
        for collider in actor.colliders:
            place = f"the {collider.shape} of {actor.name or collider.name!r}"
            yield from check_collider(collider, place)
            if collider.shape == Shape.HULL and is_too_fine(collider):
                yield Issue(f"{place} has more than the {MAX_HULL_SIZE} vertices or faces that PhysX allows", EXPORT)
            if collider.shape == Shape.MESH and collider.motion == Motion.DYNAMIC:
                problem = f"{place} is dynamic, and PhysX supports that only for convex shapes"
                yield Issue(problem, "Make it a convex hull, or a passive rigid body", False)


def check_caches(path: Path) -> Iterator[Issue]:
    for cache in find_caches(path):
        if cache.stat().st_mtime < path.stat().st_mtime - UNPACKING_SECONDS:
            yield Issue(f"Kenshi loads {cache.name} in its place, which is older", "Delete that file", False)


def is_too_fine(hull: Collider) -> bool:
    corners = len(np.unique(hull.triangles)) or len(hull.vertices)
    return max(corners, count_faces(hull)) > MAX_HULL_SIZE


def check_collider(collider: Collider, place: str) -> Iterator[Issue]:
    lengths: dict[Shape, Any] = {
        Shape.BOX: collider.size,
        Shape.CAPSULE: [collider.radius, collider.height],
        Shape.SPHERE: collider.radius,
    }
    if np.less(lengths.get(collider.shape, 0), 0).any():
        yield Issue(f"{place} has a negative size", EXPORT)
    elif collider.shape == Shape.MESH and not len(collider.triangles):
        yield Issue(f"{place} has no triangles", EXPORT)
    elif collider.shape != Shape.MESH and is_flat_shape(collider):
        yield Issue(f"{place} has no volume", "Give it some thickness, or the shape Mesh", collider.shape != Shape.BOX)
    if collider.friction < 0 or not 0 <= collider.bounce <= 1:
        yield Issue(f"{place} has a friction below 0, or a bounce outside 0 to 1", EXPORT)
    if collider.mass <= 0 and collider.motion != Motion.STATIC:
        yield Issue(f"{place} moves, but has no mass", EXPORT)
