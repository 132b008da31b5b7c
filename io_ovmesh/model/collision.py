"""The content of a PhysX collision file, as Kenshi has them. Z is up, and lengths are those of the mesh."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .collider import Collider
from .vertices import Array

MAX_HULL_SIZE = 256
"""The most vertices, and the most faces, of a hull in PhysX."""


@dataclass(eq=False)
class Actor:
    """A rigid body."""

    name: str
    colliders: list[Collider] = field(default_factory=list)
    position: Array = field(default_factory=lambda: np.zeros(3))
    rotation: Array = field(default_factory=lambda: np.array([1.0, 0, 0, 0]))
    source: str = field(default="", repr=False)
    """Its element as read, without the colliders. What the model has no place for is written back from it."""


@dataclass(eq=False, repr=False)
class Collision:
    actors: list[Actor] = field(default_factory=list)
    source: str = ""
    """The file as read, without these actors and their meshes."""
    path: Path | None = None

    def __repr__(self) -> str:
        return f"Collision({len(self.actors):,} actors, {len(self.colliders()):,} colliders)"

    def colliders(self) -> list[Collider]:
        return [collider for actor in self.actors for collider in actor.colliders]
