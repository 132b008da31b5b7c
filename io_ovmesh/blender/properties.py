"""What is stored in `.blend` files, as `ovmesh` on each datablock. Later releases must open all of it."""

import zlib
from collections.abc import Mapping
from typing import Any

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

from ..model.options import AXES, GEOMETRY, TANGENTS, VERSIONS

NO_HANDLE = -1


def enum_items(choices: Mapping[str, tuple[str, str]]) -> list[tuple[str, str, str, int]]:
    """Blender stores an item's number, so that derives from its key and not from its place."""
    return [(key, label, tooltip, zlib.crc32(key.encode()) >> 8) for key, (label, tooltip) in choices.items()]


class NamedSettings:
    """The file's name for a datablock, which goes out again until the user renames it."""

    original_name: StringProperty(description="The name in the file, as JSON")
    shown_name: StringProperty(description="The name that Blender gave it")


class SpaceSettings:
    axes: EnumProperty(name="Axes", description="Which way the file's axes lie", items=enum_items(AXES), default="Y_UP")
    unit_size: FloatProperty(
        name="Unit Size", description="The length in Blender of one unit of the file", default=1, min=1e-6
    )
    name_encoding: StringProperty(name="Encoding", description="How the file encodes names", default="utf-8")
    identity: StringProperty(description="Ties imported actions to this datablock")
    origin: StringProperty(description="An Origin, as JSON")


class SubmeshSettings(bpy.types.PropertyGroup):
    name: StringProperty(name="Submesh Name", description="The name by which a game finds this submesh")
    material: PointerProperty(type=bpy.types.Material, description="Finds the slot again after slots are reordered")
    memory: StringProperty(description="A SubmeshMemory, as JSON")


class MeshSettings(SpaceSettings, bpy.types.PropertyGroup):
    file_name: StringProperty(name="Source", description="The file that the mesh came from")
    version: EnumProperty(
        name="Version", description="The binary mesh format", items=enum_items(VERSIONS), default="AUTO"
    )
    big_endian: BoolProperty(name="Big-Endian", description="Write the byte order of some older consoles")
    geometry: EnumProperty(
        name="Vertices", description="Whether submeshes share vertices", items=enum_items(GEOMETRY), default="AUTO"
    )
    tangents: EnumProperty(
        name="Tangents", description="The tangents that are written", items=enum_items(TANGENTS), default="AUTO"
    )
    edge_lists: BoolProperty(name="Edge Lists", description="Store which triangles meet, for stencil shadows")
    skeleton_link: StringProperty(name="Skeleton", description="The skeleton file that the mesh names")
    lod_strategy: StringProperty(
        name="LOD By",
        description="What the values of levels measure: distance_sphere, distance_box or pixel_count",
        default="distance_sphere",
    )
    submeshes: CollectionProperty(type=SubmeshSettings)
    memory: StringProperty(description="A MeshMemory, as JSON")


class ObjectSettings(NamedSettings, bpy.types.PropertyGroup):
    lod_value: FloatProperty(
        name="Distance", description="Where this level of detail takes over; 0 takes the export's spacing", min=0
    )
    lod_file: StringProperty(
        name="Own File", description="Write this level as a mesh file of this name, and not into the main one"
    )


class SkeletonFile(bpy.types.PropertyGroup):
    """`name` is the file's."""

    content: StringProperty(description="The binary file, in base64")


class ArmatureSettings(SpaceSettings, bpy.types.PropertyGroup):
    file_name: StringProperty(
        name="File", description="The file that meshes on this rig name; empty names it after the mesh"
    )
    imported: BoolProperty(description="Whether the armature came from a skeleton file")
    files: CollectionProperty(type=SkeletonFile, description="The skeleton, then those that it borrows clips from")
    last_bones: PointerProperty(type=SkeletonFile, description="The bones last exported, if any was not imported")
    clips_loaded: BoolProperty(description="Whether the files' clips became actions")
    outputs: StringProperty(description="The checksum of each file that release 0.1.0 last wrote, as JSON")


class BoneSettings(NamedSettings, bpy.types.PropertyGroup):
    handle: IntProperty(
        name="Handle",
        description="The number by which meshes and clips know this bone; -1 takes the next free one",
        default=NO_HANDLE,
        min=NO_HANDLE,
    )
    correction: FloatVectorProperty(size=4, default=(1, 0, 0, 0), description="Ogre's bind rotation to the bone's rest")


class ActionSettings(NamedSettings, bpy.types.PropertyGroup):
    export: BoolProperty(name="Export", description="Export this action as a clip", default=True)
    owner: StringProperty(description="The identity of the armature or mesh that it was imported for")


class SceneSettings(bpy.types.PropertyGroup):
    unsaved_id: StringProperty(description="What exports knew this .blend by before it was first saved")


CLASSES = (
    SceneSettings,
    SubmeshSettings,
    MeshSettings,
    ObjectSettings,
    SkeletonFile,
    ArmatureSettings,
    BoneSettings,
    ActionSettings,
)
HOLDERS: dict[Any, type[bpy.types.PropertyGroup]] = {
    bpy.types.Mesh: MeshSettings,
    bpy.types.Object: ObjectSettings,
    bpy.types.Armature: ArmatureSettings,
    bpy.types.Bone: BoneSettings,
    bpy.types.Action: ActionSettings,
    bpy.types.Scene: SceneSettings,
}


def settings_of(holder: object) -> Any:
    """Our properties on a datablock or bone."""
    return holder.ovmesh  # type: ignore[attr-defined]


def register() -> None:
    for kind in CLASSES:
        bpy.utils.register_class(kind)
    for holder, settings in HOLDERS.items():
        holder.ovmesh = PointerProperty(type=settings)  # type: ignore[func-returns-value]


def unregister() -> None:
    for holder in HOLDERS:
        del holder.ovmesh
    for kind in reversed(CLASSES):
        bpy.utils.unregister_class(kind)
