"""Tells a rig that was only moved from one that was posed. Blender deforms its meshes anew in both cases."""

from typing import Any, NamedTuple

import numpy as np

from ...model.vertices import Array
from ..common import arrays

ROUNDING = 2e-6
"""Of float32, over the few products that deformation takes, as a share of the largest coordinate."""


class CachedPose(NamedTuple):
    """All that can change in a mesh with only Armature modifiers while its own datablocks stay the same."""

    positions: Array
    materials: list[str]


def cache_pose(evaluated: Any) -> CachedPose | None:
    """Returns none for an object of which more can change."""
    if evaluated.type != "MESH" or evaluated.mode == "EDIT" or {m.type for m in evaluated.modifiers} != {"ARMATURE"}:
        return None
    return CachedPose(arrays.positions_of(evaluated.data), [slot.name for slot in evaluated.material_slots])


def is_same_pose(pose: CachedPose | None, evaluated: Any) -> bool:
    now = pose and cache_pose(evaluated)
    if not pose or not now or now.materials != pose.materials or now.positions.shape != pose.positions.shape:
        return False
    size = np.abs(now.positions).max(initial=0) + evaluated.matrix_world.inverted_safe().translation.length
    return bool(np.abs(now.positions - pose.positions).max(initial=0) <= ROUNDING * size)
