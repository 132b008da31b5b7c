"""How an object's transform becomes a node's. Meshes change their axes with the scene; lights and cameras do not."""

from dataclasses import dataclass

import numpy as np

from ...geometry import quaternions
from ...geometry.axes import Space
from ...geometry.bones import Transforms
from ...model.scene import Engine
from ...model.vertices import Array

AIMED_TYPES = ("LIGHT", "CAMERA")


@dataclass(frozen=True)
class NodeAxes:
    space: Space
    engine: Engine

    def own_axes(self, aimed: bool) -> Array:
        """Returns the 3x3 matrix from a node's own axes to its object's."""
        if not aimed:
            return self.space.rotation.T
        return np.diag([-1.0, 1, -1]) if self.engine is Engine.OVERLOAD else np.eye(3)

    def attachment(self, aimed: bool) -> Array:
        """Returns the 3x3 turn of the object of something that a node holds, below that node's empty."""
        return self.own_axes(False) @ self.own_axes(aimed).T

    def _to_objects(self, aimed: Array) -> Array:
        matrices = np.tile(np.eye(4), (len(aimed), 1, 1))
        matrices[:, :3, :3] = np.where(aimed[:, None, None], self.own_axes(True), self.own_axes(False))
        matrices[:, :3, :3] *= self.space.unit_size
        return matrices

    def to_file(self, matrices: Array, aimed: Array) -> Array:
        """Converts (..., nodes, 4, 4) world matrices to the file's axes."""
        return np.asarray(self.space.to_file @ matrices @ self._to_objects(aimed))

    def to_blender(self, matrices: Array, aimed: Array) -> Array:
        return np.asarray(np.linalg.inv(self.space.to_file) @ matrices @ np.linalg.inv(self._to_objects(aimed)))

    def channels(self, local: Transforms, aimed: bool) -> Transforms:
        """Returns a node's transforms as an object's location, rotation and scale."""
        axes = self.own_axes(aimed)
        rotations = quaternions.from_matrices(self.space.rotation.T @ quaternions.to_matrices(local.rotations) @ axes.T)
        return Transforms(
            local.positions @ self.space.rotation * self.space.unit_size, rotations, local.scales @ np.abs(axes).T
        )
