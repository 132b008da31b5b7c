"""Reads what shaders can ask of an instance: its random number, and the attributes that its instancer gave it."""

from collections.abc import Collection
from functools import cache
from typing import Any

import bpy
import numpy as np

from ...common import arrays
from ..mesh.evaluation import MeshInstance, path_of, walk_depsgraph
from .cycles import UINT

NO_LEVEL = 2**31 - 1
"""Fills a persistent id beyond its outermost level."""
CAN_READ_ATTRIBUTES = "evaluated_geometry" in dir(bpy.types.Object)
"""From Blender 4.5 on."""


class Instancers:
    """For one export. It asks Blender only once something is wanted."""

    def __init__(self, owners: Collection[bpy.types.Object]) -> None:
        self._owners = owners
        self._random_ids, self._attribute = cache(self._read_random_ids), cache(_read_attribute)

    def random_of(self, instance: MeshInstance) -> float | None:
        """Returns Object Info's Random; None for an object's own mesh."""
        number = self._random_ids().get((instance.owner, instance.path)) if instance.path else None
        return None if number is None else (number & UINT) / UINT

    def attribute_of(self, instance: MeshInstance, name: str) -> Any:
        """Returns an attribute of Geometry Nodes' outermost instances, as numbers; None if there is no such."""
        levels = [level for level in instance.path if level != NO_LEVEL]
        return self._attribute(instance.owner, name).get(levels[-1]) if levels else None

    def _read_random_ids(self) -> dict[tuple[bpy.types.Object, tuple[int, ...]], int]:
        shown = walk_depsgraph(bpy.context.evaluated_depsgraph_get(), self._owners)
        return {(holder, path_of(instance)): instance.random_id for holder, instance in shown}


def _read_attribute(owner: Any, name: str) -> dict[int, Any]:
    """Returns the values by the instances' ids."""
    if not (CAN_READ_ATTRIBUTES and any(modifier.type == "NODES" for modifier in owner.modifiers)):
        return {}
    geometry = owner.evaluated_get(bpy.context.evaluated_depsgraph_get()).evaluated_geometry()
    points = geometry.instances_pointcloud()
    if points is None or name not in points.attributes or points.attributes[name].data_type not in arrays.FIELDS:
        return {}
    field, kind, width = arrays.FIELDS[points.attributes[name].data_type]
    values = arrays.read(points.attributes[name].data, field.removesuffix("_srgb"), kind, width).astype(np.float64)
    ids = arrays.read(points.attributes["id"].data, "value", np.int32) if "id" in points.attributes else None
    return dict(zip(range(len(values)) if ids is None else ids.tolist(), values.tolist(), strict=True))
