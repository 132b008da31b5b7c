"""How a Blender bone's axes and pose channels relate to an Ogre bone's.

A Blender bone's rest rotation is Ogre's bind rotation times the bone's *correction*: the turn that makes it point at
its child, and whatever Blender's head, tail and roll could not hold exactly.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from ..model.animation import BoneTrack
from ..model.vertices import Array
from . import quaternions
from .bones import nonzero
from .vectors import dot

AXIS_ORDERS = np.array(list(permutations(range(3))))


@dataclass(frozen=True)
class BoneChannels:
    """Converts one bone's keys between Ogre's track and Blender's location, rotation and scale."""

    correction: Array
    bind_rotation: Array
    """Relative to the parent."""
    model_rotation: Array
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
        """The model's axis that lies nearest to each of the Blender bone's; Ogre's scale keys are by model axis."""
        closeness = np.abs(quaternions.to_matrices(quaternions.multiply(self.model_rotation, self.correction)))
        return AXIS_ORDERS[closeness[AXIS_ORDERS, range(3)].sum(axis=1).argmax()]

    @property
    def keeps_model_axes(self) -> bool:
        """Whether Blender can show the bone stretched as Ogre does."""
        return bool(np.abs(quaternions.multiply(self.model_rotation, self.correction)[0]) > 1 - 1e-6)

    @cached_property
    def _rest_axes(self) -> Array:
        return quaternions.to_matrices(quaternions.multiply(self.bind_rotation, self.correction))

    def to_blender(self, *tracks: BoneTrack) -> tuple[Array, Array, Array]:
        """Returns the keys of the tracks, one after another."""
        parts = ((track.translations, track.rotations, track.scales) for track in tracks)
        translations, rotations, scales = map(np.concatenate, zip(*parts, strict=True))
        if (dot(rotations[1:], rotations[:-1]) < 0).any():
            rotations = np.concatenate([quaternions.without_flips(track.rotations) for track in tracks])
        return (translations * self.parent_scale) @ self._rest_axes, rotations @ self._turn, scales[:, self._axis_order]

    def to_track(self, bone: int, times: Array, locations: Array, rotations: Array, scales: Array) -> BoneTrack:
        translations = locations @ self._rest_axes.T / nonzero(self.parent_scale)
        return BoneTrack(bone, times, translations, rotations @ self._turn.T, scales[:, np.argsort(self._axis_order)])
