"""What the names of collections, materials and vertex groups mean to blender2ogre, and so to us."""

import bpy

from .names import name_in_file, was_imported
from .properties import settings_of

MERGE = "merge"
BATCHES = ("static", "instanced")
"""Each is the prefix of a collection, and the attribute that its entities get."""
EXTERN = "extern."
SUBMESH_GROUP = "ogre.vertex.group."
SUBMESH_GROUP_MATERIAL = "none"


def _is_extern(material: bpy.types.Material) -> bool:
    came_so = was_imported(material) and settings_of(material).shown_name == material.name
    return material.name.startswith(EXTERN) and material.name != EXTERN and not came_so


def is_name_only(material: bpy.types.Material) -> bool:
    """Tells whether the game defines a material, so that meshes just name it."""
    return settings_of(material).name_only or _is_extern(material)


def material_name_of(material: bpy.types.Material) -> str:
    """Returns the name that meshes know a material by."""
    return material.name.removeprefix(EXTERN) if _is_extern(material) else name_in_file(material)


def collections_by_object(prefix: str) -> dict[bpy.types.Object, bpy.types.Collection]:
    """Returns the `PREFIX.NAME` collection of each object that is directly in one; of several, the first by name."""
    found = (one for one in reversed(bpy.data.collections[:]) if one.name.lower().startswith(f"{prefix}."))
    return {obj: collection for collection in found for obj in collection.objects}


def name_after_prefix(collection: bpy.types.Collection) -> str:
    return collection.name.partition(".")[2]


def merged_name(collection: bpy.types.Collection) -> str:
    """Returns the name of a collection's mesh file, without suffix."""
    is_merged = collection.name.lower().startswith(f"{MERGE}.")
    return (name_after_prefix(collection) or "mergeGroup") if is_merged else collection.name


def merged_origin(collection: bpy.types.Collection) -> tuple[float, ...]:
    """Returns the collection's instance offset; where that is zero, the origin of its last mesh."""
    last = next((obj for obj in reversed(collection.objects[:]) if obj.type == "MESH"), None)
    offset = collection.instance_offset[:]
    return offset if any(offset) or last is None else last.matrix_world.translation[:]
