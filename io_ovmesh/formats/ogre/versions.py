"""The binary mesh versions, as a table of their differences."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ...model.errors import OvmeshError
from .element_types import CLASSIC_TYPES, NEXT_TYPES, OGRE_14_TYPES, ElementType


class LodLayout(Enum):
    SQUARED_DISTANCES = auto()
    ONE_KIND = auto()
    """Names its strategy; the levels are all manual or all generated."""
    MIXED = auto()


@dataclass(frozen=True)
class MeshVersion:
    name: str
    header: str
    written_as: str
    """The version that a file of this one becomes."""
    types: dict[int, ElementType] = field(default_factory=lambda: OGRE_14_TYPES)
    declared_geometry: bool = True
    v_runs_up: bool = False
    lod_layout: LodLayout = LodLayout.MIXED
    full_edge_lists: bool = True
    animated_normals: bool = True
    counts_passes: bool = False
    """Whether the file may hold the mesh twice, the second time for casting shadows."""
    next_layout: bool = False
    """Ogre-Next's own chunks, rather than those of Ogre 1."""
    bone_maps: bool = False


def _version(base: MeshVersion, name: str, header: str = "", written_as: str = "", **changes: object) -> MeshVersion:
    header = f"[MeshSerializer_v{header or name}]"
    return replace(base, name=name, header=header, written_as=written_as or name, **changes)  # type: ignore[arg-type]


V1_100 = MeshVersion("1.100", "[MeshSerializer_v1.100]", "1.100")
V1_8 = _version(V1_100, "1.8", types=CLASSIC_TYPES, lod_layout=LodLayout.ONE_KIND)
V1_41 = _version(V1_8, "1.41", animated_normals=False)
V1_40 = _version(V1_41, "1.40", lod_layout=LodLayout.SQUARED_DISTANCES)
V1_30 = _version(V1_40, "1.30", full_edge_lists=False)
V1_20 = _version(V1_30, "1.20", written_as="1.100", declared_geometry=False)
V1_10 = _version(V1_20, "1.10", written_as="1.100", v_runs_up=True)
LEGACY = _version(V1_100, "2.1 R0 LEGACYV1", written_as="1.100", types=NEXT_TYPES, counts_passes=True)
V2_R0 = _version(V1_100, "2.1 R0", "2.1", written_as="2.1", types=NEXT_TYPES, next_layout=True)
V2_R1 = _version(V2_R0, "2.1 R1", written_as="2.1", counts_passes=True)
V2_R2 = _version(V2_R1, "2.1", "2.1 R2", bone_maps=True)

VERSIONS = {v.name: v for v in (V1_10, V1_20, V1_30, V1_40, V1_41, V1_8, V1_100, LEGACY, V2_R0, V2_R1, V2_R2)}
SKELETON_HEADERS = {"1.10": "[Serializer_v1.10]", "1.80": "[Serializer_v1.80]"}
BEFORE_SKELETON_1_80 = ("1.30", "1.40", "1.41")
SHADOW_COPY_LEFT_OUT = "Ogre-Next's copy of the mesh for casting shadows was left out; the engine can rebuild it"


def version_of_header(header: str) -> MeshVersion:
    for version in VERSIONS.values():
        if version.header == header:
            return version
    raise unknown_version(header)


def unknown_version(header: str) -> OvmeshError:
    if header.endswith("_v1.00]"):
        return OvmeshError(f"{header} is the v1.00 format of 2002, which is not supported; v1.10 is the oldest")
    known = f"meshes {', '.join(VERSIONS)} and skeletons {', '.join(SKELETON_HEADERS)}"
    return OvmeshError(f"unknown version {header[:60]!a}; supported are {known}")


def version_to_write(source_version: str | None) -> str:
    """Returns the version that a mesh is written in when none is asked for."""
    return VERSIONS.get(source_version or "", V1_100).written_as
