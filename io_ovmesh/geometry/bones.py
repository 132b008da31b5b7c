"""Bone transforms by Ogre's rule: scale passes down axis by axis, and nothing shears."""

from typing import NamedTuple

import numpy as np

from ..model.animation import Clip
from ..model.skeleton import Skeleton
from ..model.vertices import Array
from . import quaternions
from .keys import resampled
from .vectors import diagonal, lengths

SCALE_TOLERANCE = 1e-3


class Transforms(NamedTuple):
    """Arrays whose first axis is the bone handle."""

    positions: Array
    rotations: Array
    scales: Array


def nonzero(scales: Array) -> Array:
    return np.where(np.abs(scales) < 1e-12, 1e-12, scales)


def local_bind_pose(skeleton: Skeleton) -> Transforms:
    bones = skeleton.bones
    return Transforms(
        np.array([bone.position for bone in bones], np.float64).reshape(-1, 3),
        quaternions.normalised(np.array([bone.rotation for bone in bones]).reshape(-1, 4)),
        np.array([bone.scale for bone in bones], np.float64).reshape(-1, 3),
    )


def to_model_space(skeleton: Skeleton, local: Transforms) -> Transforms:
    positions, rotations, scales = (array.copy() for array in local)
    for handle in skeleton.parents_first():
        if (parent := skeleton.bones[handle].parent) is not None:
            positions[handle] = positions[parent] + quaternions.rotate(
                rotations[parent], scales[parent] * positions[handle]
            )
            rotations[handle] = quaternions.multiply(rotations[parent], rotations[handle])
            scales[handle] *= scales[parent]
    return Transforms(positions, rotations, scales)


def to_parent_space(skeleton: Skeleton, model: Transforms) -> Transforms:
    positions, rotations, scales = (array.copy() for array in model)
    children = [handle for handle, bone in enumerate(skeleton.bones) if bone.parent is not None]
    parents = [bone.parent for bone in skeleton.bones if bone.parent is not None]
    undo, parent_scales = quaternions.inverse(model.rotations[parents]), nonzero(model.scales[parents])
    positions[children] = quaternions.rotate(undo, positions[children] - model.positions[parents]) / parent_scales
    rotations[children] = quaternions.multiply(undo, rotations[children])
    scales[children] /= parent_scales
    return Transforms(positions, rotations, scales)


def bind_pose(skeleton: Skeleton) -> Transforms:
    """In model space."""
    return to_model_space(skeleton, local_bind_pose(skeleton))


def parent_scales(skeleton: Skeleton, bind: Transforms) -> Array:
    """The model-space bind scale of each bone's parent."""
    return np.array([np.ones(3) if b.parent is None else bind.scales[b.parent] for b in skeleton.bones]).reshape(-1, 3)


def size_of_rig(bind: Transforms) -> float:
    return diagonal(np.vstack([bind.positions, np.zeros(3)]))


def is_uneven(scales: Array) -> bool:
    """Whether any row scales its axes differently."""
    return bool(np.abs(scales[:, 1:] - scales[:, :1]).max(initial=0) > SCALE_TOLERANCE / 10)


def bones_scaled_off_axis(skeleton: Skeleton, bind: Transforms, clip: Clip) -> list[int]:
    """Bones that Ogre stretches along the model's axes in this clip, where Blender would use the bone's own."""
    if not any(is_uneven(track.scales) for track in clip.tracks):
        return []
    times = np.unique(np.concatenate([track.times for track in clip.tracks]))
    scales = np.ones((len(skeleton.bones), len(times), 3))
    for track in clip.tracks:
        scales[track.bone] = resampled(track, times).scales
    found = []
    for handle in skeleton.parents_first():
        if (parent := skeleton.bones[handle].parent) is not None:
            scales[handle] *= scales[parent]
        axes = quaternions.to_matrices(bind.rotations[handle])
        along_bone = np.einsum("ij,tj,kj->tik", axes, scales[handle], axes)
        if lengths(along_bone - scales[handle][:, None] * np.eye(3)).max() > SCALE_TOLERANCE:
            found.append(handle)
    return found
