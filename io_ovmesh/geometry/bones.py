"""Bone transforms by Ogre's rule: scale passes down axis by axis, and nothing shears."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..model.skeleton import Skeleton
from ..model.vertices import Array
from . import quaternions
from .vectors import diagonal

SMALLEST_RIG = 0.01  # Bones that lie all but at the origin say nothing of the size.

SAME_PLACE = 1e-3
"""As a share of the rig's size."""


class Transforms(NamedTuple):
    """Arrays whose first axis is the bone handle."""

    positions: Array
    rotations: Array
    scales: Array

    @classmethod
    def of(cls, holders: Sequence[Any]) -> "Transforms":
        """Stacks the local transforms of bones or nodes."""
        return cls(
            np.array([one.position for one in holders], np.float64).reshape(-1, 3),
            quaternions.normalise(np.array([one.rotation for one in holders]).reshape(-1, 4)),
            np.array([one.scale for one in holders], np.float64).reshape(-1, 3),
        )

    def take(self, rows: Array | list[int] | int) -> "Transforms":
        return Transforms(*(table[rows] for table in self))


def nonzero(scales: Array) -> Array:
    return np.where(np.abs(scales) < 1e-12, 1e-12, scales)


def local_bind_pose(skeleton: Skeleton) -> Transforms:
    return Transforms.of(skeleton.bones)


def to_model_space(skeleton: Skeleton, local: Transforms) -> Transforms:
    positions, rotations, scales = (array.copy() for array in local)
    depths: dict[int | None, int] = {None: -1}
    generations: dict[int, list[int]] = {}
    for handle in skeleton.parents_first():
        depths[handle] = depths[skeleton.bones[handle].parent] + 1
        generations.setdefault(depths[handle], []).append(handle)
    for rows in list(generations.values())[1:]:
        above = np.array([skeleton.bones[handle].parent for handle in rows])
        positions[rows] = positions[above] + quaternions.rotate(rotations[above], scales[above] * positions[rows])
        rotations[rows] = quaternions.multiply(rotations[above], rotations[rows])
        scales[rows] *= scales[above]
    return Transforms(positions, rotations, scales)


def below(parents: Transforms, worlds: Transforms) -> Transforms:
    """Returns the local transforms that give `worlds` by Ogre's rule."""
    undo, scales = quaternions.inverse(parents.rotations), nonzero(parents.scales)
    positions = quaternions.rotate(undo, worlds.positions - parents.positions) / scales
    return Transforms(positions, quaternions.multiply(undo, worlds.rotations), worlds.scales / scales)


def to_parent_space(skeleton: Skeleton, model: Transforms) -> Transforms:
    positions, rotations, scales = (array.copy() for array in model)
    children = [handle for handle, bone in enumerate(skeleton.bones) if bone.parent is not None]
    parents = [bone.parent for bone in skeleton.bones if bone.parent is not None]
    positions[children], rotations[children], scales[children] = below(model.take(parents), model.take(children))
    return Transforms(positions, rotations, scales)


def bind_pose(skeleton: Skeleton) -> Transforms:
    """Returns the bind pose in model space."""
    return to_model_space(skeleton, local_bind_pose(skeleton))


def parent_scales(skeleton: Skeleton, bind: Transforms) -> Array:
    """Returns the model-space bind scale of each bone's parent."""
    return np.array([np.ones(3) if b.parent is None else bind.scales[b.parent] for b in skeleton.bones]).reshape(-1, 3)


def size_of_rig(bind: Transforms) -> float:
    return max(diagonal(np.vstack([bind.positions, np.zeros(3)])), SMALLEST_RIG)


def keeps_bones(old: Skeleton, new: Skeleton) -> bool:
    """Tells whether a mesh of `old` fits `new`: each handle is still there, and its bone where it was."""
    if not 0 < len(old.bones) <= len(new.bones):
        return False
    before, after = bind_pose(old), bind_pose(new)
    moved = np.abs(before.positions - after.positions[: len(old.bones)])
    return bool(moved.max() <= SAME_PLACE * size_of_rig(before))
