"""Animation of bones and of vertices. Times are seconds; quaternions are w, x, y, z."""

from __future__ import annotations

from dataclasses import dataclass, field

from .vertices import Array


@dataclass(frozen=True)
class BaseKey:
    """Makes a clip additive: its keys count from the pose of `clip` (empty: itself) at `time`."""

    clip: str
    time: float


@dataclass(eq=False, repr=False)
class BoneTrack:
    """Keys relative to the bind pose. Translations are in the parent's space, rotations in the bone's own."""

    bone: int
    times: Array
    translations: Array
    rotations: Array
    scales: Array

    def __repr__(self) -> str:
        return f"BoneTrack(bone {self.bone}, {len(self.times):,} keys)"


@dataclass(eq=False, repr=False)
class Clip:
    """A skeletal animation."""

    name: str
    length: float
    tracks: list[BoneTrack] = field(default_factory=list)
    base_key: BaseKey | None = None

    def __repr__(self) -> str:
        return f"Clip({self.name!r}, {self.length:g} s, {len(self.tracks)} tracks)"


@dataclass(eq=False, repr=False)
class Pose:
    """Offsets for some vertices of one geometry. `normals` are absolute."""

    name: str
    target: int | None
    """The submesh whose geometry moves, or None for the shared one."""
    vertices: Array
    offsets: Array
    normals: Array | None = None

    def __repr__(self) -> str:
        return f"Pose({self.name!r}, {len(self.vertices):,} vertices)"


@dataclass(eq=False)
class PoseKey:
    time: float
    influences: list[tuple[int, float]]
    """Pairs of an index into the mesh's poses and its weight. A pose that is absent has none."""


@dataclass(eq=False)
class MorphKey:
    """The position, and perhaps normal, of every vertex."""

    time: float
    positions: Array = field(repr=False)
    normals: Array | None = field(default=None, repr=False)


@dataclass(eq=False)
class PoseTrack:
    target: int | None
    keys: list[PoseKey]


@dataclass(eq=False)
class MorphTrack:
    target: int | None
    keys: list[MorphKey]


@dataclass(eq=False, repr=False)
class VertexClip:
    """A pose or morph animation."""

    name: str
    length: float
    tracks: list[PoseTrack | MorphTrack] = field(default_factory=list)
    base_key: BaseKey | None = None

    def __repr__(self) -> str:
        return f"VertexClip({self.name!r}, {self.length:g} s, {len(self.tracks)} tracks)"
