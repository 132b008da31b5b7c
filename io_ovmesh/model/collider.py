"""What makes a thing solid in a physics engine."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from .errors import OvmeshError
from .vertices import LARGEST_FLOAT, Array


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
    file: str = ""
    """In an Ogre scene, the `.mesh` that holds the vertices and triangles in its place."""
    source: str = ""
    """Its element in a collision file. What the model has no place for is written back from it."""

    def __post_init__(self) -> None:
        self.shape, self.motion = Shape(self.shape), Motion(self.motion)
        self.position, self.rotation, self.size, self.vertices = (
            np.asarray(values, np.float64) for values in (self.position, self.rotation, self.size, self.vertices)
        )
        self.triangles = np.asarray(self.triangles, np.int32)

    def __repr__(self) -> str:
        return f"Collider({self.name!r}, {self.motion} {self.shape})"

    @property
    def is_primitive(self) -> bool:
        return self.shape not in (Shape.HULL, Shape.MESH)


def validate_collider(collider: Collider) -> None:
    """Raises where a collider's numbers cannot describe a shape."""
    place = f"collider {collider.name!r}"
    shapes = [np.shape(values) for values in (collider.position, collider.rotation, collider.size)]
    if shapes != [(3,), (4,), (3,)] or {np.shape(collider.vertices)[1:], np.shape(collider.triangles)[1:]} != {(3,)}:
        raise OvmeshError("a rotation needs four numbers, and a position, size, vertex or triangle three", place=place)
    lengths = [*collider.position, *collider.rotation, *collider.size, collider.radius, collider.height]
    numbers = np.r_[lengths, collider.mass, collider.friction, collider.bounce, np.ravel(collider.vertices)]
    if not (np.abs(numbers) <= LARGEST_FLOAT).all():
        raise OvmeshError("it has a number that is not finite", place=place)
    if ((collider.triangles < 0) | (collider.triangles >= len(collider.vertices))).any():
        raise OvmeshError(f"a triangle names a vertex beyond its {len(collider.vertices):,}", place=place)
