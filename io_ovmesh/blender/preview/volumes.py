"""The bounding volumes of a model, as its exported file gives them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.axes import transform
from ...geometry.bounds import Sphere, bounding_sphere, bounds_around, model_sphere
from ...model.mesh import Bounds
from ...model.vertices import Array

Points = Sequence[tuple[object, Array]]
"""For each submesh of an object, its material and its vertices."""


@dataclass(frozen=True, eq=False)
class Volumes:
    """In the file's space."""

    sphere: Sphere
    submesh_spheres: dict[int, Sphere]
    box: Bounds
    to_blender: Array


def measure_volumes(objects: Iterable[tuple[Points, Array]], to_file: Array) -> Volumes:
    """Joins objects, each with its matrix, as export does: their slots of one material become one submesh."""
    groups: dict[object, list[Array]] = {}
    for submeshes, matrix in objects:
        seen = Counter[object]()
        for material, points in submeshes:
            seen[material] += 1
            groups.setdefault((material, seen[material]), []).append(transform(to_file @ matrix, points))
    joined = [np.concatenate(points) for points in groups.values()]
    spheres = [bounding_sphere(points) for points in joined]
    box = bounds_around(np.concatenate([np.empty((0, 3), np.float32), *joined]))
    return Volumes(model_sphere(spheres), dict(enumerate(spheres)), box, np.linalg.inv(to_file))
