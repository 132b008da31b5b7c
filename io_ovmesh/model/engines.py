"""What each engine loads, and how it plays it, for writing, checking and import."""

from typing import NamedTuple


class Engine(NamedTuple):
    name: str
    mesh_versions: tuple[str, ...]
    last_element_type: int
    """The highest id of a vertex element type that it knows."""
    unknown_script_words: tuple[str, ...] = ()
    uses_hlms: bool = False
    """Whether it is Ogre-Next, with JSON materials, its own vertex buffers and one strategy for levels of detail."""
    reads_texture_aliases: bool = True
    tints_unlit: bool = True
    """Whether it multiplies an unlit material by vertex colours that the material does not ask for."""
    plays_pose_normals: bool = True
    holds_last_key: bool = True
    """Whether a track that ends before its clip stays there. Otherwise it blends back to its first key."""
    scales_by_matrix: bool = False
    """Whether bones scale along their own axes and inherit shear, as in Blender, or as `geometry.stretching` says."""
    plays_links: bool = True
    plays_base_keys: bool = True
    shortest_clip: float = 0.0
    """In seconds: the length that a clip of one frame needs."""


_OGRE_1_VERSIONS = ("1.10", "1.20", "1.30", "1.40", "1.41", "1.8", "1.100")

OGRE_14 = Engine(
    "Ogre 13.3 and 14", _OGRE_1_VERSIONS, last_element_type=39, reads_texture_aliases=False, tints_unlit=False
)
OGRE_1_10 = Engine(
    "Ogre 1.10 to 13.2", _OGRE_1_VERSIONS, last_element_type=27, unknown_script_words=("metal_roughness",),
    plays_pose_normals=False, holds_last_key=False,
)  # fmt: skip
OGRE_1_9 = OGRE_1_10._replace(
    name="Ogre 1.9",
    mesh_versions=_OGRE_1_VERSIONS[:-1],
    last_element_type=11,
    unknown_script_words=("metal_roughness", "sampler_ref"),
)
OGRE_1_7 = OGRE_1_9._replace(name="Ogre 1.7", mesh_versions=_OGRE_1_VERSIONS[:-2], plays_base_keys=False)
OGRE_1_6 = OGRE_1_7._replace(name="Ogre 1.6", mesh_versions=_OGRE_1_VERSIONS[:-3])
OGRE_NEXT = Engine(
    "Ogre-Next", (*_OGRE_1_VERSIONS, "2.1 R0 LEGACYV1", "2.1 R0", "2.1 R1", "2.1"), last_element_type=36,
    uses_hlms=True, holds_last_key=False, scales_by_matrix=True, plays_links=False, plays_base_keys=False,
    shortest_clip=1 / 24,
)  # fmt: skip


def is_next_version(mesh_version: str | None) -> bool:
    return (mesh_version or "").startswith("2.1")


def engines_suited(mesh_version: str, has_metal_roughness: bool) -> str:
    """Says which engines load a mesh of this version, and its materials."""
    if is_next_version(mesh_version):
        return OGRE_NEXT.name
    engines = (OGRE_1_6, OGRE_1_7, OGRE_1_9, OGRE_1_10, OGRE_14)
    first = OGRE_14 if has_metal_roughness else next(e for e in engines if mesh_version in e.mesh_versions)
    return " ".join(first.name.split()[:2]) + " and later"
