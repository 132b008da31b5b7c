"""What each engine or game needs in a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """None keeps what the mesh has."""

    label: str
    description: str
    version: str | None = None
    shared_geometry: bool | None = None
    split_streams: bool = False
    """Position and normal in the first vertex buffer, all else in the second."""
    colour_storage: str | None = None
    tangents: str | None = None
    weight_limit: int = 4
    materials: str | None = None
    skeleton_per_clip: bool = False


TARGETS = {
    "AS_IMPORTED": Target("As Imported", "What the mesh came with; new meshes suit Ogre 1.10 and later"),
    "OGRE_14": Target(
        "Ogre 14",
        "Version 1.100 with parity tangents and shader-generator materials",
        version="1.100", colour_storage="ubyte_norm", tangents="PARITY", materials="RTSS",
    ),
    "OGRE_1_9": Target(
        "Ogre 1.9 and RViz",
        "Version 1.8 with old-style colours and fixed-function materials",
        version="1.8", colour_storage="colour_abgr", materials="FIXED_FUNCTION",
    ),
    "OGRE_NEXT": Target(
        "Ogre-Next",
        "Version 2.1 R2 with parity tangents and JSON materials",
        version="2.1", shared_geometry=False, tangents="PARITY", materials="NEXT",
    ),
    "KENSHI": Target(
        "Kenshi",
        "Version 1.100 with tangents and binormals, and three weights a vertex",
        version="1.100", shared_geometry=False, colour_storage="colour_argb", tangents="BINORMAL", weight_limit=3,
        materials="FIXED_FUNCTION",
    ),
    "TORCHLIGHT": Target(
        "Torchlight",
        "Version 1.40 without shared vertices, and a skeleton file for each clip",
        version="1.40", shared_geometry=False, colour_storage="colour_argb", materials="FIXED_FUNCTION",
        skeleton_per_clip=True,
    ),
    "TORCHLIGHT_2": Target(
        "Torchlight II",
        "Version 1.41 without shared vertices, and a skeleton file for each clip",
        version="1.41", shared_geometry=False, colour_storage="colour_argb", materials="FIXED_FUNCTION",
        skeleton_per_clip=True,
    ),
    "RIGS_OF_RODS": Target(
        "Rigs of Rods",
        "Version 1.8, which old and new releases read, without tangents",
        version="1.8", colour_storage="colour_abgr", tangents="NONE", materials="FIXED_FUNCTION",
    ),
    "BATTLEZONE_98_REDUX": Target(
        "Battlezone 98 Redux",
        "Version 1.100 in two vertex buffers, with ARGB colours and three weights a vertex",
        version="1.100", shared_geometry=False, split_streams=True, colour_storage="colour_argb", tangents="XYZ",
        weight_limit=3, materials="FIXED_FUNCTION",
    ),
}  # fmt: skip
