"""What is stored in `.blend` files, as `ovmesh` on each datablock. Later releases must open all of it."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, TypeVar, cast, overload

import bpy

from ...model.choices import Axes, Sharing, Tangents
from ...model.options import VERSIONS

NO_HANDLE = -1
Item = TypeVar("Item", covariant=True)  # noqa: PLC0105
Value = TypeVar("Value")
props: Any = bpy.props
KINDS = {str: props.StringProperty, bool: props.BoolProperty, int: props.IntProperty, float: props.FloatProperty}


class Items(Protocol[Item]):
    """What a CollectionProperty offers."""

    def __iter__(self) -> Iterator[Item]: ...
    def __getitem__(self, index: int) -> Item: ...
    def __len__(self) -> int: ...
    def add(self) -> Item: ...


def _value(default: Value, description: str, **settings: object) -> Value:
    """Returns a property. For mypy, it and those below have the type of what they hold."""
    kind = KINDS.get(type(default), props.FloatVectorProperty)
    return cast("Value", kind(description=description, default=default, **settings))


def _choice(name: str, description: str, choices: Mapping[str, tuple[str, str]], default: str = "AUTO") -> str:
    """Numbers the items by their keys and not by their places, since Blender stores the number."""
    items = [(key, *texts, zlib.crc32(key.encode()) >> 8) for key, texts in choices.items()]
    return cast("str", props.EnumProperty(name=name, description=description, items=items, default=default))


def _pointer(kind: type[Value], description: str = "") -> Value:
    return cast("Value", props.PointerProperty(type=kind, description=description))


def _items(kind: type[Value], description: str = "") -> Items[Value]:
    return cast("Items[Value]", props.CollectionProperty(type=kind, description=description))


class Settings:
    """Moves the properties into the annotations, where Blender looks for them."""

    def __init_subclass__(cls) -> None:
        cls.__annotations__ = {name: one for name, one in vars(cls).items() if hasattr(one, "keywords")}
        for name in cls.__annotations__:
            delattr(cls, name)


class NamedSettings(Settings):
    """The file's name for a datablock, which goes out again until the user renames it."""

    original_name = _value("", "The name in the file, as JSON")
    shown_name = _value("", "The name that Blender gave it")


class SpaceSettings(Settings):
    axes = _choice("Axes", "Which way the file's axes lie", Axes.texts(Axes.AUTO), "Y_UP")
    unit_size = _value(1.0, "The length in Blender of one unit of the file", name="Unit Size", min=1e-06)
    name_encoding = _value("utf-8", "How the file encodes names", name="Encoding")
    identity = _value("", "Ties imported actions to this datablock")
    origin = _value("", "An Origin, as JSON")


class SubmeshSettings(Settings, bpy.types.PropertyGroup):
    name = _value("", "The name by which a game finds this submesh", name="Submesh Name")
    material: bpy.types.Material | None = _pointer(bpy.types.Material, "Finds the slot again after slots are reordered")
    memory = _value("", "A SubmeshMetadata, as JSON")


class MeshSettings(SpaceSettings, bpy.types.PropertyGroup):
    file_name = _value("", "The file that the mesh came from", name="Source")
    version = _choice("Version", "The binary mesh format", VERSIONS)
    big_endian = _value(False, "Write the byte order of some older consoles", name="Big-Endian")
    geometry = _choice("Vertices", "Whether submeshes share vertices", Sharing.texts())
    tangents = _choice("Tangents", "The tangents that are written", Tangents.texts())
    edge_lists = _value(False, "Store which triangles meet, for stencil shadows", name="Edge Lists")
    skeleton_link = _value("", "The skeleton file that the mesh names", name="Skeleton")
    lod_strategy = _value(
        "distance_sphere",
        "What the values of levels measure: distance_sphere, distance_box or pixel_count",
        name="LOD By",
    )
    submeshes = _items(SubmeshSettings)
    memory = _value("", "A MeshMetadata, as JSON")


class ScriptSettings(Settings, bpy.types.PropertyGroup):
    name = _value("", "Its path below the project's Assets folder", name="Script")


class ActorSettings(Settings, bpy.types.PropertyGroup):
    tag = _value("", "The word by which scripts find this actor", name="Tag")
    scripts = _items(ScriptSettings)
    loops = _value(False, "Play the speaker's sound again when it ends", name="Loop")
    is_global = _value(False, "Reflect in everything that is in no other probe's reach", name="Global")
    memory = _value("", "An ActorMetadata, as JSON")


class ObjectSettings(NamedSettings, bpy.types.PropertyGroup):
    actor = _pointer(ActorSettings)
    lod_value = _value(
        0.0, "Where this level of detail takes over; 0 takes the export's spacing", name="Distance", min=0
    )
    lod_file = _value("", "Write this level as a mesh file of this name, and not into the main one", name="Own File")


class SkeletonFile(Settings, bpy.types.PropertyGroup):
    """`name` is the file's."""

    content = _value("", "The binary file, in base64")


class ArmatureSettings(SpaceSettings, bpy.types.PropertyGroup):
    file_name = _value("", "The file that meshes on this rig name; empty names it after the mesh", name="File")
    imported = _value(False, "Whether the armature came from a skeleton file")
    files = _items(SkeletonFile, "The skeleton, then those that it borrows clips from")
    last_bones = _pointer(SkeletonFile, "The bones last exported, if any was not imported")
    scales_by_matrix = _value(False, "Whether the skeleton was imported from Ogre-Next")
    clips_loaded = _value(False, "Whether the files' clips became actions")
    outputs = _value("", "The checksum of each file that release 0.1.0 last wrote, as JSON")


class BoneSettings(NamedSettings, bpy.types.PropertyGroup):
    handle = _value(
        NO_HANDLE,
        "The number by which meshes and clips know this bone; -1 takes the next free one",
        name="Handle",
        min=NO_HANDLE,
    )
    correction = _value((1.0, 0.0, 0.0, 0.0), "Ogre's bind rotation to the bone's rest", size=4)


class ActionSettings(NamedSettings, bpy.types.PropertyGroup):
    export = _value(True, "Export this action as a clip", name="Export")
    owner = _value("", "The identity of the armature or mesh that it was imported for")
    frame_rate = _value(0.0, "The scene's when it was imported; 0 if that is not known")
    checksum = _value(0, "Of the frame range and keys that it was imported with")


class MaterialSettings(NamedSettings, bpy.types.PropertyGroup):
    name_only = _value(
        False,
        "Meshes name this material, but no script or texture is written for it: the game defines it",
        name="Name Only",
    )
    script = _value("", "The script that defined this material", name="Imported From")
    memory = _value("", "A MaterialMetadata, as JSON")
    origin = _value("", "An Origin, as JSON")
    fingerprints = _value("", "Of the definitions that it was exported as")


class SceneSettings(Settings, bpy.types.PropertyGroup):
    unsaved_id = _value("", "What exports knew this .blend by before it was first saved")
    last_export = _value("", "A LastExport, as JSON")
    export_on_save = _value(False, "Repeat the last export each time this file is saved", name="Export on Save")


HOLDERS: dict[Any, type[bpy.types.PropertyGroup]] = {
    bpy.types.Mesh: MeshSettings,
    bpy.types.Object: ObjectSettings,
    bpy.types.Armature: ArmatureSettings,
    bpy.types.Bone: BoneSettings,
    bpy.types.Action: ActionSettings,
    bpy.types.Scene: SceneSettings,
    bpy.types.Material: MaterialSettings,
}
PROPERTIES = [(holder, "ovmesh", _pointer(kind)) for holder, kind in HOLDERS.items()]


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
