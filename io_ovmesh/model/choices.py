"""The values that options choose from. They are stored in presets and `.blend` files, so none may be renamed."""

from enum import StrEnum
from typing import Self


class Choice(StrEnum):
    """A member has the label and the tooltip that a dialog shows."""

    label: str
    tooltip: str

    def __new__(cls, key: str, label: str = "", tooltip: str = "") -> Self:
        member = str.__new__(cls, key)
        member._value_, member.label, member.tooltip = key, label, tooltip
        return member

    @classmethod
    def texts(cls, *left_out: str) -> dict[str, tuple[str, str]]:
        return {member.value: (member.label, member.tooltip) for member in cls if member not in left_out}


class ByteOrder(Choice):
    AUTO = "AUTO", "Automatic", "The one that the file came in, else little-endian"
    LITTLE = "LITTLE", "Little-Endian", "As on every PC and phone"
    BIG = "BIG", "Big-Endian", "As on some older consoles"


class Tangents(Choice):
    AUTO = "AUTO", "Automatic", "As the target needs, else as imported; new meshes with a UV map get parity tangents"
    NONE = "NONE", "None", "No tangents"
    XYZ = "XYZ", "XYZ", "Three components. Normal maps are lit wrongly on mirrored UVs"
    PARITY = "PARITY", "With Parity", "Four components, the last giving the bitangent's side"
    BINORMAL = "BINORMAL", "With Binormal", "A tangent and a binormal of three components each"


class Binormals(Choice):
    AUTO = "AUTO", "Automatic", "As the target needs, else as imported; new ones point up"
    UP = "UP", "Up", "Towards the top of the image, as Blender's bitangent"
    DOWN = "DOWN", "Down", "Towards the bottom of the image, as Kenshi's own add-on writes them"


class Sharing(Choice):
    AUTO = "AUTO", "Automatic", "As the target needs, else as imported; new meshes get vertices for each submesh"
    OWN = "OWN", "Per Submesh", "Each submesh has its own vertices"
    SHARED = "SHARED", "Shared", "All submeshes draw from one set of vertices"


class VertexLayout(Choice):
    AUTO = "AUTO", "Automatic", "Every attribute, arranged as the target needs or as imported"
    ENGINE = "ENGINE", "Engine (56 Bytes)", "One buffer of position, UV, normal, tangent and bitangent, as previewed"


class EdgeLists(Choice):
    AUTO = "AUTO", "Automatic", "Only if the imported mesh had them"
    BUILD = "BUILD", "Build", "Store them for every mesh"
    NONE = "NONE", "None", "Store none, so the mesh casts no stencil shadow unless the game builds them"


class Axes(Choice):
    AUTO = "AUTO", "Automatic", "As imported, else Y up"
    Y_UP = "Y_UP", "Y Up", "Blender's (x, y, z) is the file's (x, z, -y), as is usual in Ogre"
    Y_UP_TURNED = "Y_UP_TURNED", "Y Up, Facing -Z", "Blender's (x, y, z) is the file's (-x, z, y)"
    Y_UP_FACING_X = "Y_UP_FACING_X", "Y Up, Facing +X", "Blender's (x, y, z) is the file's (-y, z, -x)"
    Z_UP = "Z_UP", "Z Up", "The file has Blender's axes"


class Binding(Choice):
    AUTO = "AUTO", "Automatic", "The selected armature if it came from the same skeleton file, else a new one"
    NEW = "NEW", "New", "A new armature, from the mesh's skeleton file"
    SELECTED = "SELECTED", "Selected", "The selected armature, whichever file it came from. Bones match by handle"
    NONE = "NONE", "None", "No armature. Weights and the skeleton's name are kept for export"


class Scope(Choice):
    AUTO = (
        "AUTO",
        "Automatic",
        (
            "The selection. With none, the object that was imported from this file, or else all that are visible. "
            "A scene takes all that are visible"
        ),
    )
    SELECTED = "SELECTED", "Selected", "The selected objects. An armature brings its meshes"
    VISIBLE = "VISIBLE", "Visible", "Every visible object"


class Split(Choice):
    NONE = "NONE", "One File", "Join the objects in the named file"
    OBJECT = "OBJECT", "Per Object", "A file for each object or rig, named after it, in the named file's folder"
    COLLECTION = "COLLECTION", "Per Collection", "A file named after each collection, in the named file's folder"


class LooseParts(Choice):
    AUTO = "AUTO", "Automatic", "Imported lines and points, and all of a mesh that has no faces"
    ALL = "ALL", "All", "Every loose edge and vertex"
    NONE = "NONE", "None", "Faces only"


class SkeletonOutput(Choice):
    WRITE = "AUTO", "Write", "Write the skeleton beside the mesh, unless it is there and was not edited"
    LINK = "LINK", "Link Only", "Write weights and the skeleton's name, for a skeleton that the game already has"
    NONE = "NONE", "None", "Write a static mesh, posed as it is shown"


class Bones(Choice):
    WITHOUT_CONTROLS = "AUTO", "Without Controls", "Bones that deform, carry an object, or have a handle already"
    ALL = "ALL", "All", "Control bones too"


class Clips(Choice):
    ACTIONS = (
        "ACTIONS",
        "Actions",
        "Each ticked action in the list, and each NLA track that combines or retimes actions",
    )
    ACTIVE = "ACTIVE", "Active Action", "Only the assigned action"
    NLA_TRACKS = "NLA_TRACKS", "NLA Tracks", "Each NLA track, under its name"
    TIMELINE = "TIMELINE", "Timeline", "The scene's frame range, as Blender plays it"
    NONE = "NONE", "None", "No clips"


class ClipFiles(Choice):
    AUTO = "AUTO", "Automatic", "A file per clip for Torchlight, else in the skeleton"
    SKELETON = "SKELETON", "In the Skeleton", "All in the mesh's skeleton file"
    PER_CLIP = "PER_CLIP", "File per Clip", "A skeleton file for each clip, named after it"


class Dialect(Choice):
    AUTO = "AUTO", "Automatic", "As the target or the mesh version needs"
    RTSS = "RTSS", "Ogre 14", "A .material script with normal maps and PBR (metal-roughness), for the shader generator"
    FIXED_FUNCTION = "FIXED_FUNCTION", "Fixed Function", "A plain .material script, for older engines"
    NEXT = "NEXT", "Ogre-Next", "A .material.json file with HLMS materials"
    NONE = "NONE", "Names Only", "No script and no textures"


class KenshiMaps(Choice):
    AUTO = "AUTO", "Automatic", "Armour for a mesh with a skeleton, else Object"
    OBJECT = "OBJECT", "Object", "A weapon, building or item: the normal map's green points down"
    ARMOUR = "ARMOUR", "Armour", "What is worn, a limb or an animal: green points up, and metalness is in a colour map"
    BODY = "BODY", "Body", "A character's body or head: the normal map is grey, with its red as alpha"


class SharedMaterials(Choice):
    VARIANT = (
        "VARIANT",
        "Only This Mesh",
        "This mesh gets its own copy of the material or texture. Others stay as they are",
    )
    UPDATE = "UPDATE", "All That Share It", "The game's own material or texture changes, for every mesh that has it"


class TextureFormat(Choice):
    AUTO = "AUTO", "Automatic", "DDS where the target's game expects it, else as they are"
    KEEP = "KEEP", "As They Are", "Copy image files, and write a PNG of any other image"
    DDS = "DDS", "DDS", "Compressed, with mipmaps, and with sides that are powers of two"
