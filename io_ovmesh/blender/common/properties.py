"""What is stored in `.blend` files, as `ovmesh` on each datablock. Later releases must open all of it."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Protocol, TypeVar, overload

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...model.choices import Axes, Sharing, Tangents
from ...model.options import VERSIONS

NO_HANDLE = -1
Item = TypeVar("Item", covariant=True)  # noqa: PLC0105


def _choice(name: str, description: str, choices: Mapping[str, tuple[str, str]], default: str = "AUTO") -> Any:
    """Numbers the items by their keys and not by their places, since Blender stores the number."""
    items = [(key, *texts, zlib.crc32(key.encode()) >> 8) for key, texts in choices.items()]
    return EnumProperty(name=name, description=description, items=items, default=default)


class Items(Protocol[Item]):
    """What a CollectionProperty offers."""

    def __iter__(self) -> Iterator[Item]: ...
    def __getitem__(self, index: int) -> Item: ...
    def __len__(self) -> int: ...
    def add(self) -> Item: ...


class Settings:
    """Leaves Blender the property of each `Annotated[type, property]`, whose type is for mypy."""

    def __init_subclass__(cls) -> None:
        cls.__annotations__ = {name: kind.__metadata__[0] for name, kind in cls.__annotations__.items()}


class NamedSettings(Settings):
    """The file's name for a datablock, which goes out again until the user renames it."""

    original_name: Annotated[str, StringProperty(description="The name in the file, as JSON")]
    shown_name: Annotated[str, StringProperty(description="The name that Blender gave it")]


class SpaceSettings(Settings):
    axes: Annotated[str, _choice("Axes", "Which way the file's axes lie", Axes.texts(Axes.AUTO), "Y_UP")]
    unit_size: Annotated[
        float,
        FloatProperty(
            name="Unit Size", description="The length in Blender of one unit of the file", default=1, min=1e-06
        ),
    ]
    name_encoding: Annotated[
        str, StringProperty(name="Encoding", description="How the file encodes names", default="utf-8")
    ]
    identity: Annotated[str, StringProperty(description="Ties imported actions to this datablock")]
    origin: Annotated[str, StringProperty(description="An Origin, as JSON")]


class SubmeshSettings(Settings, bpy.types.PropertyGroup):
    name: Annotated[str, StringProperty(name="Submesh Name", description="The name by which a game finds this submesh")]
    material: Annotated[
        "bpy.types.Material | None",
        PointerProperty(type=bpy.types.Material, description="Finds the slot again after slots are reordered"),
    ]
    memory: Annotated[str, StringProperty(description="A SubmeshMetadata, as JSON")]


class MeshSettings(SpaceSettings, bpy.types.PropertyGroup):
    file_name: Annotated[str, StringProperty(name="Source", description="The file that the mesh came from")]
    version: Annotated[str, _choice("Version", "The binary mesh format", VERSIONS)]
    big_endian: Annotated[
        bool, BoolProperty(name="Big-Endian", description="Write the byte order of some older consoles")
    ]
    geometry: Annotated[str, _choice("Vertices", "Whether submeshes share vertices", Sharing.texts())]
    tangents: Annotated[str, _choice("Tangents", "The tangents that are written", Tangents.texts())]
    edge_lists: Annotated[
        bool, BoolProperty(name="Edge Lists", description="Store which triangles meet, for stencil shadows")
    ]
    skeleton_link: Annotated[str, StringProperty(name="Skeleton", description="The skeleton file that the mesh names")]
    lod_strategy: Annotated[
        str,
        StringProperty(
            name="LOD By",
            description="What the values of levels measure: distance_sphere, distance_box or pixel_count",
            default="distance_sphere",
        ),
    ]
    submeshes: Annotated["Items[SubmeshSettings]", CollectionProperty(type=SubmeshSettings)]
    memory: Annotated[str, StringProperty(description="A MeshMetadata, as JSON")]


class ScriptSettings(Settings, bpy.types.PropertyGroup):
    name: Annotated[str, StringProperty(name="Script", description="Its path below the project's Assets folder")]


class ActorSettings(Settings, bpy.types.PropertyGroup):
    tag: Annotated[str, StringProperty(name="Tag", description="The word by which scripts find this actor")]
    scripts: Annotated["Items[ScriptSettings]", CollectionProperty(type=ScriptSettings)]
    loops: Annotated[bool, BoolProperty(name="Loop", description="Play the speaker's sound again when it ends")]
    is_global: Annotated[
        bool, BoolProperty(name="Global", description="Reflect in everything that is in no other probe's reach")
    ]
    memory: Annotated[str, StringProperty(description="An ActorMetadata, as JSON")]


class ObjectSettings(NamedSettings, bpy.types.PropertyGroup):
    actor: Annotated[ActorSettings, PointerProperty(type=ActorSettings)]
    lod_value: Annotated[
        float,
        FloatProperty(
            name="Distance", description="Where this level of detail takes over; 0 takes the export's spacing", min=0
        ),
    ]
    lod_file: Annotated[
        str,
        StringProperty(
            name="Own File", description="Write this level as a mesh file of this name, and not into the main one"
        ),
    ]


class SkeletonFile(Settings, bpy.types.PropertyGroup):
    """`name` is the file's."""

    content: Annotated[str, StringProperty(description="The binary file, in base64")]


class ArmatureSettings(SpaceSettings, bpy.types.PropertyGroup):
    file_name: Annotated[
        str,
        StringProperty(name="File", description="The file that meshes on this rig name; empty names it after the mesh"),
    ]
    imported: Annotated[bool, BoolProperty(description="Whether the armature came from a skeleton file")]
    files: Annotated[
        "Items[SkeletonFile]",
        CollectionProperty(type=SkeletonFile, description="The skeleton, then those that it borrows clips from"),
    ]
    last_bones: Annotated[
        SkeletonFile, PointerProperty(type=SkeletonFile, description="The bones last exported, if any was not imported")
    ]
    scales_by_matrix: Annotated[bool, BoolProperty(description="Whether the skeleton was imported from Ogre-Next")]
    clips_loaded: Annotated[bool, BoolProperty(description="Whether the files' clips became actions")]
    outputs: Annotated[
        str, StringProperty(description="The checksum of each file that release 0.1.0 last wrote, as JSON")
    ]


class BoneSettings(NamedSettings, bpy.types.PropertyGroup):
    handle: Annotated[
        int,
        IntProperty(
            name="Handle",
            description="The number by which meshes and clips know this bone; -1 takes the next free one",
            default=NO_HANDLE,
            min=NO_HANDLE,
        ),
    ]
    correction: Annotated[
        Any, FloatVectorProperty(size=4, default=(1, 0, 0, 0), description="Ogre's bind rotation to the bone's rest")
    ]


class ActionSettings(NamedSettings, bpy.types.PropertyGroup):
    export: Annotated[bool, BoolProperty(name="Export", description="Export this action as a clip", default=True)]
    owner: Annotated[str, StringProperty(description="The identity of the armature or mesh that it was imported for")]
    frame_rate: Annotated[float, FloatProperty(description="The scene's when it was imported; 0 if that is not known")]
    checksum: Annotated[int, IntProperty(description="Of the frame range and keys that it was imported with")]


class MaterialSettings(NamedSettings, bpy.types.PropertyGroup):
    name_only: Annotated[
        bool,
        BoolProperty(
            name="Name Only",
            description="Meshes name this material, but no script or texture is written for it: the game defines it",
        ),
    ]
    script: Annotated[str, StringProperty(name="Imported From", description="The script that defined this material")]
    memory: Annotated[str, StringProperty(description="A MaterialMetadata, as JSON")]
    origin: Annotated[str, StringProperty(description="An Origin, as JSON")]
    fingerprints: Annotated[str, StringProperty(description="Of the definitions that it was exported as")]


class SceneSettings(Settings, bpy.types.PropertyGroup):
    unsaved_id: Annotated[str, StringProperty(description="What exports knew this .blend by before it was first saved")]
    last_export: Annotated[str, StringProperty(description="A LastExport, as JSON")]
    export_on_save: Annotated[
        bool, BoolProperty(name="Export on Save", description="Repeat the last export each time this file is saved")
    ]


HOLDERS: dict[Any, type[bpy.types.PropertyGroup]] = {
    bpy.types.Mesh: MeshSettings,
    bpy.types.Object: ObjectSettings,
    bpy.types.Armature: ArmatureSettings,
    bpy.types.Bone: BoneSettings,
    bpy.types.Action: ActionSettings,
    bpy.types.Scene: SceneSettings,
    bpy.types.Material: MaterialSettings,
}
PROPERTIES = [(holder, "ovmesh", PointerProperty(type=kind)) for holder, kind in HOLDERS.items()]  # type: ignore[func-returns-value]


@overload
def settings_of(holder: bpy.types.Mesh) -> MeshSettings: ...
@overload
def settings_of(holder: bpy.types.Object) -> ObjectSettings: ...
@overload
def settings_of(holder: bpy.types.Armature) -> ArmatureSettings: ...
@overload
def settings_of(holder: bpy.types.Bone) -> BoneSettings: ...
@overload
def settings_of(holder: bpy.types.Action) -> ActionSettings: ...
@overload
def settings_of(holder: bpy.types.Material) -> MaterialSettings: ...
@overload
def settings_of(holder: bpy.types.Scene) -> SceneSettings: ...
def settings_of(holder: Any) -> Any:
    """Returns our properties on a datablock or bone."""
    return holder.ovmesh


def data_settings_of(obj: bpy.types.Object) -> MeshSettings | ArmatureSettings:
    """Returns the settings of a mesh object's or an armature object's data."""
    return obj.data.ovmesh  # type: ignore[union-attr]
