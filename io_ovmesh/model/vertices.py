"""Vertex data: a declaration of elements, their values, and bone weights."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MAX_UV_SETS = 8
LARGEST_FLOAT = float(np.finfo(np.float32).max)


class Semantic(IntEnum):
    """What an element means. The numbers are Ogre's."""

    POSITION = 1
    BLEND_WEIGHTS = 2
    BLEND_INDICES = 3
    NORMAL = 4
    COLOUR = 5
    SPECULAR = 6
    UV = 7
    BINORMAL = 8
    TANGENT = 9
    BLEND_WEIGHTS_2 = 10
    BLEND_INDICES_2 = 11


BLEND_SEMANTICS = (Semantic.BLEND_WEIGHTS, Semantic.BLEND_INDICES, Semantic.BLEND_WEIGHTS_2, Semantic.BLEND_INDICES_2)
COLOUR_SEMANTICS = (Semantic.COLOUR, Semantic.SPECULAR)
DIRECTION_SEMANTICS = (Semantic.NORMAL, Semantic.TANGENT, Semantic.BINORMAL)

Channel = tuple[Semantic, int]
"""A semantic and its set number, such as the second UV set: `(Semantic.UV, 1)`."""

POSITION: Channel = (Semantic.POSITION, 0)
NORMAL: Channel = (Semantic.NORMAL, 0)
TANGENT: Channel = (Semantic.TANGENT, 0)
BINORMAL: Channel = (Semantic.BINORMAL, 0)
COLOUR: Channel = (Semantic.COLOUR, 0)
SPECULAR: Channel = (Semantic.SPECULAR, 0)
FIRST_UV: Channel = (Semantic.UV, 0)


def channel_name(channel: Channel) -> str:
    semantic, index = channel
    return semantic.name.lower() + (str(index) if index or semantic is Semantic.UV else "")


class Storage(Enum):
    """How a file stores the components of an element."""

    FLOAT = "float"
    DOUBLE = "double"
    HALF = "half"
    BYTE = "byte"
    UBYTE = "ubyte"
    SHORT = "short"
    USHORT = "ushort"
    INT = "int"
    UINT = "uint"
    BYTE_NORM = "byte_norm"
    UBYTE_NORM = "ubyte_norm"
    SHORT_NORM = "short_norm"
    USHORT_NORM = "ushort_norm"
    COLOUR = "colour"
    COLOUR_ARGB = "colour_argb"
    COLOUR_ABGR = "colour_abgr"
    PACKED = "packed_10_10_10_2"
    QTANGENT = "qtangent"


@dataclass(eq=False, repr=False)
class Element:
    """One attribute of every vertex. `values` is (vertices, components), decoded: colours are RGBA from 0 to 1."""

    semantic: Semantic
    values: Array
    index: int = 0
    storage: Storage = Storage.FLOAT
    source: int = 0
    """The vertex buffer that holds the element."""
    offset: int | None = None
    """Its place in that buffer as read. It orders the buffer's elements; None comes last."""

    @property
    def channel(self) -> Channel:
        return self.semantic, self.index

    def __repr__(self) -> str:
        return f"{channel_name(self.channel)}: {self.storage.value} x{self.values.shape[1]}"


@dataclass(eq=False, repr=False)
class Weights:
    """Bone weights as three parallel arrays, an entry per influence. `bones` holds handles."""

    vertices: Array = field(default_factory=lambda: np.empty(0, np.uint32))
    bones: Array = field(default_factory=lambda: np.empty(0, np.uint16))
    values: Array = field(default_factory=lambda: np.empty(0, np.float32))

    def __len__(self) -> int:
        return len(self.vertices)

    def __repr__(self) -> str:
        return f"Weights({len(self):,} on {len(np.unique(self.bones))} bones)"


@dataclass(eq=False, repr=False)
class Geometry:
    """A set of vertices. Space and UV origin are Ogre's: Y is up, and V runs down the image."""

    elements: list[Element]
    weights: Weights = field(default_factory=Weights)
    bone_map: Array | None = None
    """Ogre-Next: the handle that each blend index stands for."""
    qtangents: Array | None = None
    """Ogre-Next: the stored quaternions, written again while they still give the normals and tangents."""

    def __len__(self) -> int:
        return len(self.elements[0].values) if self.elements else 0

    def __repr__(self) -> str:
        return f"Geometry({len(self):,} vertices; {', '.join(map(repr, self.elements))})"

    def element(self, channel: Channel) -> Element | None:
        return next((element for element in self.elements if element.channel == channel), None)

    def values(self, channel: Channel) -> Array | None:
        element = self.element(channel)
        return None if element is None else element.values

    def buffers(self) -> dict[int, list[Element]]:
        """Returns the elements of each vertex buffer, in the order of their bytes."""
        buffers: dict[int, list[Element]] = {}
        for element in sorted(self.elements, key=lambda e: (e.source, e.offset is None, e.offset or 0)):
            buffers.setdefault(element.source, []).append(element)
        return buffers

    def with_elements(self, elements: list[Element]) -> Geometry:
        return replace(self, elements=elements)

    @property
    def positions(self) -> Array:
        """(vertices, 3), a view that can be changed in place."""
        values = self.values(POSITION)
        return np.empty((0, 3), np.float32) if values is None else widened(values, 3)

    @positions.setter
    def positions(self, values: Array) -> None:
        self.positions[:] = values

    @property
    def normals(self) -> Array | None:
        values = self.values(NORMAL)
        return None if values is None else widened(values, 3)

    @property
    def tangents(self) -> Array | None:
        """Three components, or four with the parity."""
        return self.values(TANGENT)

    @property
    def colours(self) -> Array | None:
        return self.values(COLOUR)

    @property
    def uvs(self) -> list[Array]:
        """Every UV set, in order."""
        return [e.values for e in sorted(self.elements, key=lambda e: e.index) if e.semantic is Semantic.UV]


def widened(values: Array, width: int, fill: float = 0.0) -> Array:
    """Returns the first `width` columns, as a view; missing ones are filled."""
    if values.shape[1] >= width:
        return values[:, :width]
    return np.pad(values, ((0, 0), (0, width - values.shape[1])), constant_values=fill)
