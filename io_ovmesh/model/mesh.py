"""The content of a `.mesh` file."""

from __future__ import annotations

from collections.abc import Sized
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np

from .animation import Pose, VertexClip
from .errors import OvmeshError
from .vertices import Array, Geometry

MAX_LOD_LEVELS = 254
MAX_16_BIT_VERTICES = 0xFFFF  # Index 0xFFFF itself restarts a strip on some graphics APIs.


class Operation(IntEnum):
    """How indices form primitives. The numbers are Ogre's."""

    POINT_LIST = 1
    LINE_LIST = 2
    LINE_STRIP = 3
    TRIANGLE_LIST = 4
    TRIANGLE_STRIP = 5
    TRIANGLE_FAN = 6
    LINE_LIST_ADJ = 0x42
    LINE_STRIP_ADJ = 0x43
    TRIANGLE_LIST_ADJ = 0x44
    TRIANGLE_STRIP_ADJ = 0x45

    @property
    def corners(self) -> int:
        """Vertices per primitive."""
        return {"POINT": 1, "LINE": 2, "TRIANGLE": 3}[self.name.partition("_")[0]]


def narrowest(indices: Array) -> Array:
    """Returns the indices as uint16 where they fit, else as uint32."""
    return indices.astype(np.uint16 if indices.max(initial=0) < MAX_16_BIT_VERTICES else np.uint32, copy=False)


@dataclass(eq=False, repr=False)
class Submesh:
    """Primitives that share a material."""

    material: str
    indices: Array
    """Flat, uint16 or uint32. With none, the vertices are drawn in order."""
    geometry: Geometry | None = None
    """None where the submesh uses the mesh's shared geometry."""
    operation: Operation = Operation.TRIANGLE_LIST
    name: str = ""
    texture_aliases: list[tuple[str, str]] = field(default_factory=list)
    extremes: Array | None = None
    """(n, 3) points by which the engine sorts transparent submeshes."""

    def __repr__(self) -> str:
        vertices = "shared vertices" if self.geometry is None else f"{len(self.geometry):,} vertices"
        return f"Submesh({self.material!r}, {self.operation.name.lower()}, {len(self.indices):,} indices, {vertices})"


@dataclass(frozen=True)
class Bounds:
    """Ogre's box, and its radius about the mesh's origin."""

    minimum: tuple[float, ...]
    maximum: tuple[float, ...]
    radius: float


@dataclass(eq=False)
class Lod:
    """A level of detail: other indices for each submesh, or the name of another mesh file."""

    value: float
    indices: list[Array] = field(default_factory=list, repr=False)
    mesh_name: str | None = None


EDGE_TRIANGLE = np.dtype(
    [("index_set", "u4"), ("vertex_set", "u4"), ("vertices", "u4", 3), ("welded", "u4", 3), ("plane", "f4", 4)]
)
EDGE = np.dtype([("triangles", "u4", 2), ("vertices", "u4", 2), ("welded", "u4", 2), ("open", "u1")])


@dataclass(eq=False)
class EdgeGroup:
    vertex_set: int
    edges: Array = field(repr=False)
    triangle_range: tuple[int, int] | None = None
    """Start and count; version 1.30 stores none."""


@dataclass(eq=False)
class EdgeList:
    """Which triangles meet, for stencil shadows. A manual level has no triangles of its own."""

    level: int
    triangles: Array | None = field(default=None, repr=False)
    groups: list[EdgeGroup] = field(default_factory=list)
    closed: bool = False


@dataclass(eq=False)
class NextExtras:
    """What only Ogre-Next's files hold."""

    shadow_mesh: Mesh | None = None
    """The same submeshes and levels again, optimised for casting shadows."""
    cache_hash: bytes | None = None
    centre_and_half_size: tuple[float, ...] | None = None
    stores_lod_values: bool = True


@dataclass(eq=False, repr=False)
class Mesh:
    """Submeshes with their vertices, levels of detail, poses and vertex animation."""

    submeshes: list[Submesh] = field(default_factory=list)
    shared_geometry: Geometry | None = None
    skeleton_link: str = ""
    bounds: Bounds | None = None
    """None has them computed on writing."""
    lods: list[Lod] = field(default_factory=list)
    lod_strategy: str = "distance_sphere"
    poses: list[Pose] = field(default_factory=list)
    clips: list[VertexClip] = field(default_factory=list)
    edge_lists: list[EdgeList] | None = None
    """None for no edge lists; an empty list has them built on writing."""
    name_order: list[int] = field(default_factory=list)
    """The order of submeshes in the file's table of names."""
    version: str | None = None
    byte_order: str = "little"
    path: Path | None = None
    """The file that it was read from."""
    next_extras: NextExtras | None = None
    as_read: tuple[int, Bounds | None] | None = None
    """A checksum of the arrays, and the bounds, as read: once they differ, what derives from them is made anew."""

    def __repr__(self) -> str:
        vertices = sum(map(len, self.geometries().values()))
        parts = [f"{vertices:,} vertices", f"materials {[submesh.material for submesh in self.submeshes]}"]
        parts += [f"skeleton {self.skeleton_link!r}"] if self.skeleton_link else []
        counted: dict[str, Sized] = {"LODs": self.lods, "poses": self.poses, "clips": self.clips}
        parts += [f"{len(items)} {label}" for label, items in counted.items() if items]
        return f"Mesh({', '.join(parts)})"

    def geometries(self) -> dict[int | None, Geometry]:
        """Returns each set of vertices by its submesh's number; the shared one is under None."""
        found = [(None, self.shared_geometry), *enumerate(submesh.geometry for submesh in self.submeshes)]
        return {target: geometry for target, geometry in found if geometry is not None}

    def geometry_of(self, submesh: Submesh) -> Geometry:
        """Returns the vertices that a submesh draws, its own or the shared ones."""
        geometry = self.shared_geometry if submesh.geometry is None else submesh.geometry
        if geometry is None:
            raise OvmeshError(f"the submesh of material {submesh.material!r} uses shared vertices, but there are none")
        return geometry

    def target_of(self, number: int) -> int | None:
        """Returns the key in `geometries()` of a submesh's vertices."""
        return None if self.submeshes[number].geometry is None else number


def target_name(target: int | None) -> str:
    return "shared geometry" if target is None else f"submesh {target}"
