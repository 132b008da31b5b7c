"""What each engine or game needs in a file."""

from typing import NamedTuple

from .choices import Binormals, ClipFiles, Dialect, Sharing, Tangents, TextureFormat
from .engines import OGRE_1_6, OGRE_1_7, OGRE_1_9, OGRE_1_10, OGRE_14, OGRE_NEXT, Engine


class Target(NamedTuple):
    """None keeps what the mesh has."""

    label: str
    description: str
    engine: Engine | None = None
    version: str | None = None
    sharing: Sharing | None = None
    split_streams: bool = False
    """Position and normal in the first vertex buffer, all else in the second."""
    colour_storage: str | None = None
    tangents: Tangents | None = None
    binormals: Binormals | None = None
    weight_limit: int | None = 4
    materials: Dialect | None = None
    texture_format: TextureFormat = TextureFormat.KEEP
    always_bc3: bool = False
    """DDS textures are DXT5 also where they have no alpha."""
    has_kenshi_maps: bool = False
    """Normal, gloss and metalness maps are written beside a fixed-function script, for the game's editor."""
    clip_files: ClipFiles = ClipFiles.SKELETON
    keys_every_bone: bool = False
    """New and edited clips have a track for each bone, be it moved or not."""
    has_helper_bones: bool = False
    """Bones named `H_...` are controls."""
    lists_clips: bool = False
    """An `.ANIMATION` file lists the files of the clips, with their events."""


TARGETS = {
    "AS_IMPORTED": Target(
        "Automatic",
        "An imported mesh goes out as it came. A new one suits Ogre 13.3 and later",
        weight_limit=None,
    ),
    "OGRE_14": Target(
        "Ogre 13.3 and 14",
        "Version 1.100 with parity tangents, and PBR materials for the shader generator (RTSS)",
        engine=OGRE_14,
        version="1.100", colour_storage="ubyte_norm", tangents=Tangents.PARITY, materials=Dialect.RTSS,
    ),
    "OGRE_1_10": Target(
        "Ogre 1.10 to 13.2",
        "Version 1.100 with packed vertex colours and fixed-function materials",
        engine=OGRE_1_10,
        version="1.100", colour_storage="colour_abgr", materials=Dialect.FIXED_FUNCTION,
    ),
    "OGRE_1_9": Target(
        "Ogre 1.9 and RViz",
        "Version 1.8 with packed vertex colours and fixed-function materials",
        engine=OGRE_1_9,
        version="1.8", colour_storage="colour_abgr", materials=Dialect.FIXED_FUNCTION,
    ),
    "OGRE_NEXT": Target(
        "Ogre-Next",
        "Version 2.1 R2 with parity tangents, and HLMS materials in JSON",
        engine=OGRE_NEXT,
        version="2.1", sharing=Sharing.OWN, tangents=Tangents.PARITY, materials=Dialect.NEXT,
    ),
    "KENSHI": Target(
        "Kenshi",
        "Version 1.100 with tangents and binormals, and three weights a vertex",
        engine=OGRE_1_10, binormals=Binormals.DOWN,
        version="1.100", sharing=Sharing.OWN, colour_storage="colour_argb", tangents=Tangents.BINORMAL, weight_limit=3,
        materials=Dialect.FIXED_FUNCTION, texture_format=TextureFormat.DDS, always_bc3=True,
        keys_every_bone=True, has_helper_bones=True, has_kenshi_maps=True,
    ),
    "TORCHLIGHT": Target(
        "Torchlight",
        "Version 1.40 without shared vertices, and a skeleton file for each clip",
        engine=OGRE_1_6,
        version="1.40", sharing=Sharing.OWN, colour_storage="colour_argb", materials=Dialect.FIXED_FUNCTION,
        texture_format=TextureFormat.DDS, clip_files=ClipFiles.PER_CLIP, lists_clips=True,
    ),
    "TORCHLIGHT_2": Target(
        "Torchlight II",
        "Version 1.41 without shared vertices, and a skeleton file for each clip",
        engine=OGRE_1_7,
        version="1.41", sharing=Sharing.OWN, colour_storage="colour_argb", materials=Dialect.FIXED_FUNCTION,
        texture_format=TextureFormat.DDS, clip_files=ClipFiles.PER_CLIP, lists_clips=True,
    ),
    "RIGS_OF_RODS": Target(
        "Rigs of Rods",
        "Version 1.8, which old and new releases read, without tangents",
        engine=OGRE_1_9,
        version="1.8", colour_storage="colour_abgr", tangents=Tangents.NONE, materials=Dialect.FIXED_FUNCTION,
    ),
    "BATTLEZONE_98_REDUX": Target(
        "Battlezone 98 Redux",
        "Version 1.100 in two vertex buffers, with ARGB colours and three weights a vertex",
        engine=OGRE_1_10,
        version="1.100", sharing=Sharing.OWN, split_streams=True, colour_storage="colour_argb", tangents=Tangents.XYZ,
        weight_limit=3, materials=Dialect.FIXED_FUNCTION, texture_format=TextureFormat.DDS,
    ),
}  # fmt: skip
