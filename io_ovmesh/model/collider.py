"""What makes a thing solid in a physics engine."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from .vertices import Array


class Shape(StrEnum):
    BOX = "box"
    SPHERE = "sphere"
    CAPSULE = "capsule"
    HULL = "hull"
    MESH = "mesh"


class Motion(StrEnum):
    """A static body stands still, physics moves a dynamic one, and the game moves a kinematic one."""

    STATIC = "static"
    DYNAMIC = "dynamic"
    KINEMATIC = "kinematic"


@dataclass(eq=False, repr=False)
class Collider:
    """One shape of a rigid body. The colliders of a node are one body, and have the same `motion`.

    The pose is relative to the node's position and rotation in the world. No scale applies: lengths are the world's.
    """

    shape: Shape
    name: str = ""
    position: Array = field(default_factory=lambda: np.zeros(3))
    rotation: Array = field(default_factory=lambda: np.array([1.0, 0, 0, 0]))
    size: Array = field(default_factory=lambda: np.ones(3))
    """Of a box, from side to side."""
    radius: float = 0.5
    """Of a sphere or capsule."""
    height: float = 1.0
    """Between the centres of a capsule's two caps, along its Y."""
    vertices: Array = field(default_factory=lambda: np.empty((0, 3)))
    """Of a hull or mesh."""
    triangles: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """Anticlockwise from outside. A hull may have none."""
    mass: float = 1.0
    """Its share of the body's."""
    friction: float = 0.5
    bounce: float = 0.0
    motion: Motion = Motion.STATIC
    trigger: bool = False
    """Whether it only reports what enters it, and stops nothing."""

    def __repr__(self) -> str:
        return f"Collider({self.name!r}, {self.motion} {self.shape})"

    @property
    def is_primitive(self) -> bool:
        return self.shape not in (Shape.HULL, Shape.MESH)
