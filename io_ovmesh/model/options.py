"""The options of reading, writing, import and export."""

from functools import cached_property
from typing import TypeVar

from .choices import (
    Axes,
    Binding,
    Binormals,
    Bones,
    ByteOrder,
    Choice,
    ClipFiles,
    Clips,
    Dialect,
    EdgeLists,
    KenshiMaps,
    LooseParts,
    Scope,
    SharedMaterials,
    Sharing,
    SkeletonOutput,
    Split,
    Tangents,
    TextureFormat,
    VertexLayout,
)
from .engines import OGRE_NEXT
from .errors import OvmeshError
from .game import Game
from .option_fields import Options, option
from .targets import TARGETS, Target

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
SKIP_BAD_INDICES = (
    "Skip Bad Indices",
    "Leave out triangles, lines, points, weights and pose offsets that name a missing vertex, and read the rest",
    "Geometry",
)
TARGET_TEXTS = {key: (target.label, target.description) for key, target in TARGETS.items()}

Chosen = TypeVar("Chosen", bound=Choice)


def _unless_auto(choice: Chosen) -> Chosen | None:
    return None if choice == "AUTO" else choice


class ReadOptions(Options):
    name_encoding: str = option(
        "utf-8", "Name Encoding", "How names are encoded in the files, such as utf-8, gbk, cp1251 or latin-1", "Names"
    )
    skip_bad_indices: bool = option(False, *SKIP_BAD_INDICES)
    known_game: Game | None = None  # Not offered: `files/games.py` finds it.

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


class ViewOptions(ReadOptions):
    """For reading that writes no file, and so takes every mesh that Ogre loads."""

    skip_bad_indices: bool = option(True, *SKIP_BAD_INDICES)


class CheckOptions(ViewOptions):
    target: str = option(
        "AS_IMPORTED", "Target", "The engine or game that must load and play the files", choices=TARGET_TEXTS
    )


class WriteOptions(ReadOptions):
    target: str = option(
        "AS_IMPORTED", "Target", "The engine or game that the files are for. It decides every option left on Automatic",
        choices=TARGET_TEXTS,
    )  # fmt: skip
    version: str = option("AUTO", "Version", "The binary mesh format", "File", choices=VERSIONS, flag="mesh-version")
    byte_order: ByteOrder = option(ByteOrder.AUTO, "Byte Order", "The byte order of binary files", "File")
    tangents: Tangents = option(Tangents.AUTO, "Tangents", "The tangents that normal maps need", "Geometry")
    binormals: Binormals = option(Binormals.AUTO, "Binormals", "Which way binormals point", "Geometry")
    geometry: Sharing = option(Sharing.AUTO, "Vertices", "Whether submeshes share their vertices", "Geometry")
    vertex_layout: VertexLayout = option(
        VertexLayout.AUTO, "Layout", "How attributes are arranged in vertex buffers", "Geometry", flag="layout"
    )
    edge_lists: EdgeLists = option(
        EdgeLists.AUTO, "Edge Lists", "Whether the file stores which triangles meet, which stencil shadows need", "File"
    )
    half_floats: bool = option(
        False, "Half Floats", "Store positions and UVs in 16 bits, for Ogre 14.3 and Ogre-Next", "File"
    )
    qtangents: bool = option(
        False, "Packed Normals",
        "Store normals and tangents in 32 bits each for Ogre 13.4 and later, or as one QTangent for Ogre-Next", "File",
        other_flag="pack-normals",
    )  # fmt: skip
    weight_limit: int = option(
        0, "Weight Limit", "The most bones that move one vertex; 0 takes the target's limit, which is 4 for most",
        "Rig", limits=(0, 4), automatic=True,
    )  # fmt: skip
    search_folders: str = ""  # For the skeletons whose clips are folded in. Not offered: it is the reading's.

    def __post_init__(self) -> None:
        object.__setattr__(self, "version", VERSION_ALIASES.get(self.version, self.version))
        super().__post_init__()

    @cached_property
    def resolved(self) -> Target:
        """The target's needs, with each option that is not on Automatic in place of the target's own."""
        target, is_engine_layout = TARGETS[self.target], self.vertex_layout is VertexLayout.ENGINE
        return target._replace(
            version=target.version if self.version == "AUTO" else self.version,
            tangents=Tangents.BINORMAL if is_engine_layout else _unless_auto(self.tangents) or target.tangents,
            binormals=_unless_auto(self.binormals) or target.binormals,
            engine=OGRE_NEXT if self.version == "2.1" else target.engine,
            sharing=_unless_auto(self.geometry) or target.sharing,
            split_streams=target.split_streams and not is_engine_layout,
            weight_limit=self.weight_limit or target.weight_limit,
        )


class ImportOptions(ViewOptions):
    axes: Axes = option(
        Axes.Y_UP, "Axes", "Which way is up and forward in the file", "Transform", choices=Axes.texts(Axes.AUTO)
    )
    unit_size: float = option(
        1.0,
        "Unit Size",
        "The length in Blender of one unit of the file: 0.01 for a game in centimetres",
        "Transform",
        limits=(1e-6, 1e6),
    )
    weld: bool = option(
        True, "Weld Vertices", "Join vertices that were split only for the GPU. Shading and UVs do not change",
        "Geometry",
    )  # fmt: skip
    import_lods: bool = option(
        True, "Levels of Detail", "Import the mesh's levels of detail as hidden child objects", "Geometry"
    )
    import_colliders: bool = option(
        True, "Colliders", "Import the Kenshi collision file beside a mesh as rigid bodies", "Geometry"
    )
    armature: Binding = option(Binding.AUTO, "Armature", "What a skinned mesh is bound to", "Rig")
    import_clips: bool = option(
        True, "Skeleton Clips", "Import the skeleton's clips as actions. Without it, export still keeps them", "Rig"
    )
    on_active_bone: bool = option(
        False, "On Active Bone", "Attach meshes to the selected armature's active bone, as the engine would", "Rig",
        remembered=False,
    )  # fmt: skip
    import_materials: bool = option(
        True, "Materials", "Build materials from the scripts and textures that are found", "Materials"
    )
    search_folders: str = option(
        "", "Search Folders",
        "More folders, zips or resources.cfg files to search for skeletons, scripts and textures, separated by ;",
        "Materials",
    )  # fmt: skip


class ExportOptions(WriteOptions):
    name_encoding: str = option(
        "", "Name Encoding", "How names are encoded, such as utf-8, gbk or cp1251. Empty: as imported, else utf-8",
        "Names", automatic=True,
    )  # fmt: skip
    skip_bad_indices: bool = False  # Not offered: export reads no mesh to write it again.
    game: str = ""  # Not offered: the name or file that gave `known_game`, if its place did not.
    scope: Scope = option(Scope.AUTO, "Objects", "Which objects are exported")
    split: Split = option(Split.NONE, "Files", "How the objects are divided among mesh files")
    take_over: bool = option(
        False, "Take Over Files",
        "Back up and replace files of the same names that another .blend wrote, instead of numbering the new ones. "
        "Use it after Save As", "File", remembered=False,
    )  # fmt: skip
    axes: Axes = option(Axes.AUTO, "Axes", "Which way is up and forward in the file", "Transform")
    unit_size: float = option(
        0.0, "Unit Size",
        "The length in Blender of one unit of the file: 0.01 for a game in centimetres. 0 is as imported, else 1",
        "Transform", limits=(0, 1e6), automatic=True,
    )  # fmt: skip
    apply_modifiers: bool = option(True, "Apply Modifiers", "Export meshes as their modifiers leave them", "Geometry")
    loose: LooseParts = option(
        LooseParts.AUTO, "Loose Parts", "Whether loose edges and vertices become lines and points", "Geometry"
    )
    shape_keys: bool = option(True, "Shape Keys", "Export shape keys as poses, and their actions", "Geometry")
    skeleton: SkeletonOutput = option(
        SkeletonOutput.WRITE, "Skeleton", "Whether the armature is written as a .skeleton file", "Rig"
    )
    bones: Bones = option(Bones.WITHOUT_CONTROLS, "Bones", "Which bones are exported", "Rig")
    renumber_bones: bool = option(
        False, "Renumber Bones",
        "Close the gaps that deleted bones leave. Other meshes of this skeleton must then be exported again", "Rig",
        remembered=False,
    )  # fmt: skip
    clips: Clips = option(Clips.ACTIONS, "Clips", "What becomes an animation clip", "Animation")
    clip_files: ClipFiles = option(ClipFiles.AUTO, "Clip Files", "Where skeleton clips are written", "Animation")
    tolerance: float = option(
        0.00025, "Tolerance",
        "How far a clip may differ from Blender's motion, in radians and as a share of the rig's size. "
        "A higher value gives fewer keys",
        "Animation", limits=(1e-6, 0.1),
    )  # fmt: skip
    deformation_limit: float = option(
        32.0, "Deformation Limit",
        "Motion that bones cannot give, such as cloth, is stored as poses of at most this many megabytes; 0 is none",
        "Animation", limits=(0, 2000),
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
    materials: Dialect = option(
        Dialect.AUTO, "Materials", "Which material script is written, with its textures", "Materials"
    )
    shared_materials: SharedMaterials = option(
        SharedMaterials.VARIANT, "Shared Materials",
        "Which meshes change when you have edited a material or texture that others in the game use too", "Materials",
        remembered=False,
    )  # fmt: skip
    texture_format: TextureFormat = option(TextureFormat.AUTO, "Textures", "The file format of textures", "Materials")
    kenshi_maps: KenshiMaps = option(
        KenshiMaps.AUTO, "Kenshi Maps", "Which of Kenshi's shaders the textures are laid out for", "Materials"
    )
    max_texture_size: int = option(
        0, "Largest Texture", "Scale down textures with a side of more pixels than this; 0 is no limit", "Materials",
        limits=(0, 32768),
    )  # fmt: skip
    bake: bool = option(
        True, "Bake Materials",
        "Bake procedural and mixed nodes to textures with Cycles. A mesh without a fitting UV map gets one in the file",
        "Materials",
    )  # fmt: skip
    bake_size: int = option(
        0, "Bake Size",
        "The width and height of baked textures, in pixels; 0 chooses by the material's images and the mesh's size",
        "Materials", limits=(0, 8192), automatic=True,
    )  # fmt: skip

    @cached_property
    def resolved(self) -> Target:
        target = super().resolved
        return target._replace(
            materials=_unless_auto(self.materials) or target.materials,
            texture_format=_unless_auto(self.texture_format) or target.texture_format,
            clip_files=_unless_auto(self.clip_files) or target.clip_files,
        )
