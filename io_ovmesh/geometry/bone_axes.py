"""How a Blender bone's axes and pose channels relate to an Ogre bone's.

A Blender bone's rest rotation is Ogre's bind rotation times the bone's *correction*: a quarter turn that makes it
point along its Y axis, and whatever Blender's head, tail and roll could not hold exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..model.animation import BoneTrack
from ..model.skeleton import Skeleton
from ..model.vertices import Array
from . import quaternions
from .bones import Transforms, local_bind_pose, nonzero
from .vectors import dot, lengths, unit

HALF = np.sqrt(0.5)
# Rotations that take +Y to +Y, +X, -X, +Z, -Z and -Y.
QUARTER_TURNS = np.array(
    [(1, 0, 0, 0), (HALF, 0, 0, -HALF), (HALF, 0, 0, HALF), (HALF, HALF, 0, 0), (HALF, -HALF, 0, 0), (0, 0, 0, 1)]
)
Y_AXIS = np.array([0.0, 1.0, 0.0])
SHORTEST_BONE = 0.02
LEAF_SHARE = 0.7


def pointing_turn(skeleton: Skeleton) -> Array:
    """The quarter turn after which most bones point at their children: one for all, as scale passes down by axis."""
    offsets = unit(local_bind_pose(skeleton).positions[[bone.parent is not None for bone in skeleton.bones]])
    votes = (offsets @ quaternions.rotate(QUARTER_TURNS, Y_AXIS).T > 0.95).sum(axis=0)
    return np.asarray(QUARTER_TURNS[votes.argmax() if votes.max() * 4 > len(offsets) else 0])


def bone_lengths(skeleton: Skeleton, bind: Transforms, turn: Array, size: float) -> Array:
    """To the child that lies most nearly ahead; a bone with none is a little shorter than its parent."""
    ahead = quaternions.rotate(quaternions.multiply(bind.rotations, turn), Y_AXIS)
    parents = np.array([-1 if bone.parent is None else bone.parent for bone in skeleton.bones])
    result = np.zeros(len(parents))
    for handle in skeleton.parents_first():
        offsets = bind.positions[parents == handle] - bind.positions[handle]
        offsets = offsets[lengths(offsets) > size * 1e-4]
        if len(offsets):
            alignment = dot(unit(offsets), ahead[handle])
            distance = float(lengths(offsets[alignment.argmax()]))
            result[handle] = distance if alignment.max() > 0.7 else min(distance / 2, size / 10)
        else:
            result[handle] = size / 10 if parents[handle] < 0 else min(result[parents[handle]] * LEAF_SHARE, size / 5)
    # Short bones far from the origin lose their direction to rounding.
    return np.maximum(result, np.maximum(size * SHORTEST_BONE, lengths(bind.positions) * 1e-3))


@dataclass(frozen=True)
class BoneChannels:
    """Converts one bone's keys between Ogre's track and Blender's location, rotation and scale."""

    correction: Array
    bind_rotation: Array
    """Relative to the parent."""
    parent_scale: Array
    """In model space, times the armature's length of one file unit."""

    @cached_property
    def _turn(self) -> Array:
        """Takes a quaternion in Ogre's bone axes, as a row, to one in Blender's."""
        matrix = np.eye(4)
        matrix[1:, 1:] = quaternions.to_matrices(self.correction)
        return matrix

    @cached_property
    def _axis_order(self) -> Array:
        return np.abs(self._turn[1:, 1:]).argmax(axis=0)

    @cached_property
    def _rest_axes(self) -> Array:
        return quaternions.to_matrices(quaternions.multiply(self.bind_rotation, self.correction))

    def to_blender(self, track: BoneTrack) -> tuple[Array, Array, Array]:
        locations = (track.translations * self.parent_scale) @ self._rest_axes
        return locations, quaternions.without_flips(track.rotations) @ self._turn, track.scales[:, self._axis_order]

    def to_track(self, bone: int, times: Array, locations: Array, rotations: Array, scales: Array) -> BoneTrack:
        translations = locations @ self._rest_axes.T / nonzero(self.parent_scale)
        return BoneTrack(bone, times, translations, rotations @ self._turn.T, scales[:, np.argsort(self._axis_order)])
