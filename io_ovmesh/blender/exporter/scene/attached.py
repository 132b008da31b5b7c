"""A node that held several things was imported as an empty with a child for each. Those left in place go back on it."""

from collections.abc import Collection
from typing import Any

import bpy
import numpy as np

from ...common.node_axes import AIMED_TYPES, NodeAxes
from ...common.scene_metadata import ObjectMetadata
from ...common.selection import is_solid_only


def find_attached(objects: Collection[bpy.types.Object], axes: NodeAxes) -> list[bpy.types.Object]:
    """Finds at most one model, camera and light of each kind for a parent, which is all that an actor holds."""
    parents = {obj.parent for obj in objects}
    found: dict[tuple[object, ...], bpy.types.Object] = {}
    for obj in sorted((obj for obj in objects if obj.parent), key=lambda obj: obj.name):
        metadata, parent, data = ObjectMetadata.of(obj), obj.parent, obj.animation_data
        if not (metadata.attached and parent and parent in objects) or obj in parents:
            continue
        if parent.type != "EMPTY" and not is_solid_only(parent):
            continue
        place = np.eye(4)
        place[:3, :3] = axes.attachment(obj.type in AIMED_TYPES)
        moves = obj.constraints or (data and obj.type != "ARMATURE")
        if not moves and np.allclose(np.array(obj.matrix_local), place, atol=1e-5):
            kind: Any = obj.type == "LIGHT" and getattr(obj.data, "type", None)
            found.setdefault((parent, obj.type in AIMED_TYPES, kind), obj)
    return list(found.values())
