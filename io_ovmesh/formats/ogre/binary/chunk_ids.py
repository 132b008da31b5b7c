"""The ids of Ogre's chunks, and the records of those that come in long runs."""

from enum import IntEnum

from .chunks import chunk_dtype


class MeshChunk(IntEnum):
    OLD_NAME_TABLE = 0x2201
    OLD_NAME = 0x2202
    MESH = 0x3000
    CACHE_HASH = 0x3200
    SUBMESH = 0x4000
    OPERATION = 0x4010
    WEIGHT = 0x4100
    TEXTURE_ALIAS = 0x4200
    NEXT_LEVEL = 0x4300
    NEXT_OPERATION = 0x4310
    NEXT_GEOMETRY = 0x4330
    NEXT_DECLARATION = 0x4331
    NEXT_BUFFER = 0x4332
    NEXT_REUSED_GEOMETRY = 0x4340
    GEOMETRY = 0x5000
    DECLARATION = 0x5100
    ELEMENT = 0x5110
    BUFFER = 0x5200
    BUFFER_DATA = 0x5210
    # Versions 1.10 and 1.20 give two of these ids another meaning.
    OLD_NORMALS = DECLARATION
    OLD_COLOURS = BUFFER
    OLD_UVS = 0x5300
    SKELETON_LINK = 0x6000
    SHARED_WEIGHT = 0x7000
    LODS = 0x8000
    LOD_USAGE = 0x8100
    LOD_MANUAL = 0x8110
    LOD_GENERATED = 0x8120
    BOUNDS = 0x9000
    NAME_TABLE = 0xA000
    NAME = 0xA100
    EDGE_LISTS = 0xB000
    EDGE_LIST = 0xB100
    EDGE_GROUP = 0xB110
    POSES = 0xC000
    POSE = 0xC100
    POSE_VERTEX = 0xC111
    CLIPS = 0xD000
    CLIP = 0xD100
    BASE_KEY = 0xD105
    TRACK = 0xD110
    MORPH_KEY = 0xD111
    POSE_KEY = 0xD112
    POSE_INFLUENCE = 0xD113
    EXTREMES = 0xE000


class SkeletonChunk(IntEnum):
    BLEND_MODE = 0x1010
    BONE = 0x2000
    PARENT = 0x3000
    CLIP = 0x4000
    BASE_KEY = 0x4010
    TRACK = 0x4100
    KEY = 0x4110
    LINK = 0x5000


MORPH_TRACK, POSE_TRACK = 1, 2
OWN_LOD_BUFFER = 0xFFFFFFFF

WEIGHT = chunk_dtype([("vertex", "u4"), ("bone", "u2"), ("weight", "f4")])
POSE_VERTEX = chunk_dtype([("vertex", "u4"), ("offset", "f4", 3)])
POSE_VERTEX_WITH_NORMAL = chunk_dtype([("vertex", "u4"), ("offset", "f4", 3), ("normal", "f4", 3)])
BONE_KEY = chunk_dtype([("time", "f4"), ("rotation", "f4", 4), ("translation", "f4", 3)])
BONE_KEY_WITH_SCALE = chunk_dtype([("time", "f4"), ("rotation", "f4", 4), ("translation", "f4", 3), ("scale", "f4", 3)])
