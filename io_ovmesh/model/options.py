"""The options of reading, writing, import and export."""

from dataclasses import dataclass

from .errors import OvmeshError
from .option_fields import Options, option
from .targets import TARGETS

VERSIONS = {
    "AUTO": ("Automatic", "The target's version, else the one that the mesh came in, else 1.100"),
    "1.100": ("1.100 (Ogre 1.10 to 14)", "Every current Ogre and Ogre-Next loads it"),
    "1.8": ("1.8 (Ogre 1.8, 1.9)", "The first version with pose and morph normals"),
    "1.41": ("1.41 (Ogre 1.7)", "For games such as Torchlight II"),
    "1.40": ("1.40 (Ogre 1.4 to 1.6)", "For games such as Torchlight"),
    "1.30": ("1.30 (Ogre 1.0, 1.2)", "The oldest version that is written"),
    "2.1": ("2.1 R2 (Ogre-Next)", "Ogre-Next's own format, which holds no poses or morphs"),
}
# Ogre's own tools say 1.10 for 1.100, and the skeleton of Ogre 1.8 calls itself 1.80.
VERSION_ALIASES = {"1.10": "1.100", "1.80": "1.8", "2.1 R2": "2.1"}
TANGENTS = {
    "AUTO": ("Automatic", "As the target needs, else as imported; new meshes with a UV map get parity tangents"),
    "NONE": ("None", "No tangents"),
    "XYZ": ("XYZ", "Three components. Normal maps are lit wrongly on mirrored UVs"),
    "PARITY": ("With Parity", "Four components, the last giving the bitangent's side"),
    "BINORMAL": ("With Binormal", "A tangent and a binormal of three components each"),
}
GEOMETRY = {
    "AUTO": ("Automatic", "As the target needs, else as imported; new meshes get vertices for each submesh"),
    "OWN": ("Per Submesh", "Each submesh has its own vertices"),
    "SHARED": ("Shared", "All submeshes draw from one set of vertices"),
}
AXES = {
    "Y_UP": ("Y Up", "Blender's (x, y, z) is the file's (x, z, -y), as is usual in Ogre"),
    "Y_UP_TURNED": ("Y Up, Facing -Z", "Blender's (x, y, z) is the file's (-x, z, y)"),
    "Y_UP_FACING_X": ("Y Up, Facing +X", "Blender's (x, y, z) is the file's (-y, z, -x)"),
    "Z_UP": ("Z Up", "The file has Blender's axes"),
}
SKIP_BAD_INDICES = (
    "Skip Bad Indices",
    "Leave out triangles, lines, points, weights and pose offsets that name a missing vertex, and read the rest",
    "Geometry",
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    name_encoding: str = option(
        "utf-8", "Name Encoding", "How names are encoded in the files, such as utf-8, gbk, cp1251 or latin-1", "Names"
    )
    skip_bad_indices: bool = option(False, *SKIP_BAD_INDICES)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            fits = b"a\n".decode(self.encoding, "surrogateescape") == "a\n"
        except (LookupError, ValueError):
            fits = False
        if not fits:
            raise OvmeshError(f"name_encoding cannot be {self.name_encoding!r}; try utf-8, gbk, cp1251 or latin-1")

    @property
    def encoding(self) -> str:
        return self.name_encoding or "utf-8"


@dataclass(frozen=True, kw_only=True)
class ViewOptions(ReadOptions):
    """For reading that writes no file, and so takes every mesh that Ogre loads."""

    skip_bad_indices: bool = option(True, *SKIP_BAD_INDICES)


@dataclass(frozen=True, kw_only=True)
class WriteOptions(ReadOptions):
    target: str = option(
        "AS_IMPORTED", "Target", "The engine or game that the files are for. It decides every option left on Automatic",
        choices={key: (target.label, target.description) for key, target in TARGETS.items()},
    )  # fmt: skip
    version: str = option("AUTO", "Version", "The binary mesh format", "File", choices=VERSIONS, flag="mesh-version")
    byte_order: str = option(
        "AUTO", "Byte Order", "The byte order of binary files", "File",
        choices={
            "AUTO": ("Automatic", "The one that the file came in, else little-endian"),
            "LITTLE": ("Little-Endian", "As on every PC and phone"),
            "BIG": ("Big-Endian", "As on some older consoles"),
        },
    )  # fmt: skip
    tangents: str = option("AUTO", "Tangents", "The tangents that normal maps need", "Geometry", choices=TANGENTS)
    geometry: str = option("AUTO", "Vertices", "Whether submeshes share their vertices", "Geometry", choices=GEOMETRY)
    vertex_layout: str = option(
        "AUTO", "Layout", "How attributes are arranged in vertex buffers", "Geometry", flag="layout",
        choices={
            "AUTO": ("Automatic", "Every attribute, arranged as the target needs or as imported"),
            "ENGINE": ("Engine (56 Bytes)", "One buffer of position, UV, normal, tangent and bitangent, as previewed"),
        },
    )  # fmt: skip
    edge_lists: str = option(
        "AUTO", "Edge Lists", "Which triangles meet, stored for stencil shadows", "File",
        choices={
            "AUTO": ("Automatic", "Where the mesh came with them"),
            "BUILD": ("Build", "Always"),
            "NONE": ("None", "Never. Ogre builds them when it needs them"),
        },
    )  # fmt: skip
    half_floats: bool = option(False, "Half Floats", "Ogre-Next: store positions and UVs in 16 bits", "File")
    qtangents: bool = option(False, "QTangents", "Ogre-Next: store normal and tangent as one quaternion", "File")
    weight_limit: int = option(
        0, "Weight Limit", "The most bones that move one vertex; 0 takes the target's limit, which is 4 for most",
        "Rig", limits=(0, 4), automatic=True,
    )  # fmt: skip

    def __post_init__(self) -> None:
        object.__setattr__(self, "version", VERSION_ALIASES.get(self.version, self.version))
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class ImportOptions(ViewOptions):
    axes: str = option("Y_UP", "Axes", "Which way the file's axes lie", "Transform", choices=AXES)
    unit_size: float = option(
        1.0, "Unit Size", "The length in Blender of one unit of the file", "Transform", limits=(1e-6, 1e6)
    )
    weld: bool = option(
        True, "Weld Vertices", "Join vertices that were split only for the GPU. Shading and UVs do not change",
        "Geometry",
    )  # fmt: skip
    import_lods: bool = option(True, "Levels of Detail", "Import them as hidden child objects", "Geometry")
    armature: str = option(
        "AUTO", "Armature", "What a skinned mesh is bound to", "Rig",
        choices={
            "AUTO": ("Automatic", "The selected armature if it came from the same skeleton file, else a new one"),
            "NEW": ("New", "A new armature, from the mesh's skeleton file"),
            "SELECTED": ("Selected", "The selected armature, by bone handle"),
            "NONE": ("None", "No armature. Weights and the skeleton's name are kept for export"),
        },
    )  # fmt: skip
    import_clips: bool = option(
        True, "Skeleton Clips", "Import the skeleton's clips as actions. Without it, export still keeps them", "Rig"
    )
    import_materials: bool = option(
        True, "Materials", "Build materials from the scripts and textures that are found", "Materials"
    )
    search_folders: str = option(
        "", "Search Folders",
        "More folders or resources.cfg files in which to look for skeletons, scripts and textures, separated by ;",
        "Materials",
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class ExportOptions(WriteOptions):
    name_encoding: str = option(
        "", "Name Encoding", "How names are encoded, such as utf-8, gbk or cp1251. Empty: as imported, else utf-8",
        "Names", automatic=True,
    )  # fmt: skip
    skip_bad_indices: bool = False  # Not offered: export reads no mesh to write it again.
    scope: str = option(
        "AUTO", "Objects", "Which objects are exported",
        choices={
            "AUTO": ("Automatic", "A scene: all visible. A mesh: the selection, else that file's object, else all"),
            "SELECTED": ("Selected", "The selected objects. An armature brings its meshes"),
            "VISIBLE": ("Visible", "Every visible object"),
        },
    )  # fmt: skip
    split: str = option(
        "NONE", "Files", "How the objects are divided among mesh files",
        choices={
            "NONE": ("One File", "Join the objects in the named file"),
            "OBJECT": ("Per Object", "A file for each object or rig, named after it, in the named file's folder"),
            "COLLECTION": ("Per Collection", "A file for each collection, named after it, in the named file's folder"),
        },
    )  # fmt: skip
    take_over: bool = option(
        False, "Take Over Files",
        "Back up and replace files beside the named one that came from elsewhere, such as from this .blend under "
        "another name, in place of numbering the new ones", "File", remembered=False,
    )  # fmt: skip
    axes: str = option(
        "AUTO", "Axes", "Which way the file's axes lie", "Transform",
        choices={"AUTO": ("Automatic", "As imported, else Y up"), **AXES},
    )  # fmt: skip
    unit_size: float = option(
        0.0, "Unit Size", "The length in Blender of one unit of the file; 0 is as imported, else 1", "Transform",
        limits=(0, 1e6), automatic=True,
    )  # fmt: skip
    apply_modifiers: bool = option(True, "Apply Modifiers", "Export meshes as their modifiers leave them", "Geometry")
    loose: str = option(
        "AUTO", "Loose Parts", "Whether loose edges and vertices become lines and points", "Geometry",
        choices={
            "AUTO": ("Automatic", "Those that were imported as such, and all where there are no faces"),
            "ALL": ("All", "Every loose edge and vertex"),
            "NONE": ("None", "Faces only"),
        },
    )  # fmt: skip
    shape_keys: bool = option(True, "Shape Keys", "Export shape keys as poses, and their actions", "Geometry")
    skeleton: str = option(
        "AUTO", "Skeleton", "What is written of the armature", "Rig",
        choices={
            "AUTO": ("Write", "Write the skeleton beside the mesh, unless it is there and was not edited"),
            "LINK": ("Link Only", "Write weights and the skeleton's name, for a skeleton that the game already has"),
            "NONE": ("None", "Write a static mesh, posed as it is shown"),
        },
    )  # fmt: skip
    bones: str = option(
        "AUTO", "Bones", "Which bones are exported", "Rig",
        choices={
            "AUTO": ("Without Controls", "Bones that deform, carry an object, or have a handle already"),
            "ALL": ("All", "Control bones too"),
        },
    )  # fmt: skip
    renumber_bones: bool = option(
        False, "Renumber Bones",
        "Close the gaps that deleted bones leave. Other meshes of this skeleton must then be exported again", "Rig",
        remembered=False,
    )  # fmt: skip
    clips: str = option(
        "ACTIONS", "Clips", "What becomes an animation clip", "Animation",
        choices={
            "ACTIONS": ("Actions", "Every ticked action that fits, and NLA tracks that arrange their actions"),
            "ACTIVE": ("Active Action", "Only the assigned action"),
            "NLA_TRACKS": ("NLA Tracks", "Each NLA track, under its name"),
            "TIMELINE": ("Timeline", "The scene's frame range, as Blender plays it"),
            "NONE": ("None", "No clips"),
        },
    )  # fmt: skip
    clip_files: str = option(
        "AUTO", "Clip Files", "Where skeleton clips are written", "Animation",
        choices={
            "AUTO": ("Automatic", "As the target needs, which for most is in the skeleton"),
            "SKELETON": ("In the Skeleton", "All in the mesh's skeleton file"),
            "PER_CLIP": ("File per Clip", "A skeleton file for each clip, named after it"),
        },
    )  # fmt: skip
    tolerance: float = option(
        0.00025, "Tolerance",
        "How far sampled animation may stray for the sake of fewer keys, in radians and as a share of the rig's size",
        "Animation", limits=(1e-6, 0.1),
    )  # fmt: skip
    generated_lods: int = option(
        0, "Generate Levels", "How many levels to make by decimation, for meshes that have no NAME_LOD_1 objects",
        "Levels of Detail", limits=(0, 8),
    )  # fmt: skip
    lod_ratio: float = option(
        0.5, "Ratio", "The share of triangles that each generated level keeps of the one before", "Levels of Detail",
        limits=(0.01, 0.99),
    )  # fmt: skip
    lod_distance: float = option(
        0.0, "Distance",
        "The distance, in the file's units, between levels that have none of their own; 0 is ten times the radius",
        "Levels of Detail", limits=(0, 1e9), automatic=True,
    )  # fmt: skip
    materials: str = option(
        "AUTO", "Materials", "Which material script is written, with its textures", "Materials",
        choices={
            "AUTO": ("Automatic", "As the target or the mesh version needs"),
            "RTSS": ("Ogre 14", "A .material script with normal maps and metal-roughness for the shader generator"),
            "FIXED_FUNCTION": ("Fixed Function", "A plain .material script, for older engines"),
            "NEXT": ("Ogre-Next", "A .material.json file"),
            "NONE": ("Names Only", "No script and no textures"),
        },
    )  # fmt: skip
