"""The view that the preview is drawn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...geometry.axes import normal_matrix
from ...model.vertices import Array
from .batches import types

BACKGROUND = (0.16, 0.16, 0.18)
# How far the surface is drawn in front of the object's own: a share of its distance, and some steps of depth.
NEARER_BY = 5e-4
DEPTH_STEPS = 4 * 2 / 2**24


@dataclass(frozen=True)
class Camera:
    view: Array
    projection: Array
    line_width: float = 1.0
    target_is_linear: bool = False
    """The viewport's framebuffer encodes what it is given as sRGB; an offscreen one does not."""
    background: tuple[float, ...] = BACKGROUND
    """What shows through a surface's holes, as the screen shows it."""

    @property
    def is_perspective(self) -> bool:
        return bool(self.projection[3, 2])

    @property
    def eye(self) -> Array:
        """Homogeneous, in the world: an orthographic camera's is a direction."""
        return np.linalg.inv(self.view)[:, 3 if self.is_perspective else 2]

    def to_clip(self, layer: int) -> Array:
        """Returns the matrix from the world. Each layer lies in front of the one before; the object is layer 0."""
        nearer = np.eye(4)
        if self.is_perspective:
            nearer[:3, :3] *= 1 - layer * NEARER_BY
        else:
            nearer[2, 3] = 4 * layer * NEARER_BY / abs(self.projection[1, 1])
        projection = self.projection.copy()
        projection[2] -= layer * DEPTH_STEPS * projection[3]
        return projection @ nearer @ self.view

    def placement(self, to_world: Array) -> Any:
        """Returns the shaders' `Placement` of a model."""
        normals_to_world = np.eye(4)
        normals_to_world[:3, :3] = normal_matrix(to_world)
        matrices = np.array([self.to_clip(1) @ to_world, to_world, normals_to_world, self.view], np.float32)
        return types.GPUUniformBuf(matrices.transpose(0, 2, 1).tobytes())
