"""What a collision file held that Blender has no place for, kept on the meshes of its colliders."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass

import numpy as np

from ...geometry.axes import Space
from ...model.vertices import Array
from .metadata import CUSTOM_PROPERTY, Metadata


@dataclass
class CollisionMetadata(Metadata):
    PROPERTY = CUSTOM_PROPERTY

    file: str = ""
    """The file's source, compressed. Every actor has it, so that any may be deleted."""
    actor: str = ""
    actor_name: str | None = None
    order: int = 0
    offset: list[list[float]] | None = None
    """The actor's pose, as seen from the object's without its scale."""
    surface: list[float] | None = None
    """The body's friction, bounce and trigger as imported. While they hold, its parts keep their own."""
    shape: str = ""
    shape_name: str = ""
    shape_order: int = 0

    @property
    def file_source(self) -> str:
        return zlib.decompress(b64decode(self.file)).decode() if self.file else ""


def compress(source: str) -> str:
    return b64encode(zlib.compress(source.encode())).decode()


def to_collision_file(mesh_to_file: Array) -> Array:
    """Returns the matrix to a collision file from that to its mesh: Z is up in the first, and Y in the second."""
    return np.asarray(np.linalg.inv(Space().to_file) @ mesh_to_file)
