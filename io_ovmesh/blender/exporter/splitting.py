"""Divides objects among mesh files, and names those."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy

from ...files.names import fold, safe_file_name
from ...files.suffixes import stem_of
from ...formats.ogre.output_folder import link_name
from ...model.choices import SkeletonOutput, Split
from ...model.options import ExportOptions
from ..common import access
from ..common.blender2ogre import MERGE, collections_by_object, merged_name, merged_origin
from ..common.foreign_rigs import is_foreign
from ..common.names import NUMBER_AT_END, blender_name
from ..common.properties import settings_of
from ..common.selection import armature_of, attachment_of, deforming_armature, with_merged_objects


def group_by_file(
    objects: Sequence[bpy.types.Object], options: ExportOptions
) -> dict[bpy.types.ID, list[bpy.types.Object]]:
    """Returns the objects of each file, under the object or collection that it is named after."""
    groups: dict[Any, list[bpy.types.Object]] = {}
    merged = collections_by_object(MERGE)
    for obj in with_merged_objects(objects, merged):
        if obj in merged or options.split == Split.COLLECTION:
            holder: bpy.types.ID = merged.get(obj) or obj.users_collection[0]
        else:
            holder = obj if _is_worn(obj, options) else armature_of(obj) or obj
        groups.setdefault(holder, []).append(obj)
    if options.split == Split.COLLECTION:
        return groups
    dressed = {armature_of(obj) for members in groups.values() for obj in members if obj.type != "ARMATURE"}
    files = {}
    for holder, members in groups.items():
        meshes = [obj for obj in members if obj.type != "ARMATURE"]
        if meshes or holder not in dressed:
            files[meshes[0] if len(meshes) == 1 and isinstance(holder, bpy.types.Object) else holder] = members
    return files


def _is_worn(obj: bpy.types.Object, options: ExportOptions) -> bool:
    """Tells whether a mesh on a rig is a model of its own: it came as one, or its skeleton is a file of the game's."""
    if _imported_name(obj):
        return bool(deforming_armature(obj))
    if obj.type == "ARMATURE" or (armature := armature_of(obj)) is None:
        return False
    data = access.armature_data(armature)
    return options.skeleton == SkeletonOutput.LINK or bool(settings_of(data).file_name) or is_foreign(data)


def _imported_name(holder: Any) -> str:
    is_mesh = isinstance(holder, bpy.types.Object) and holder.type == "MESH"
    return link_name(Path(settings_of(access.mesh_of(holder)).file_name)) if is_mesh else ""


def file_name_of(holder: bpy.types.ID, suffix: str) -> tuple[str, str]:
    """Returns the stem and suffix of a holder's file: as imported, unless the object was renamed or is a copy."""
    if isinstance(holder, bpy.types.Collection):
        return safe_file_name(merged_name(holder)), suffix
    if imported := _imported_name(holder):
        stem = stem_of(Path(imported))
        namesake = bpy.data.objects.get(shown := blender_name(stem))
        is_numbered = NUMBER_AT_END.sub("", holder.name) == shown and _imported_name(namesake) != imported
        if holder.name == shown or is_numbered:
            own_suffix = imported[len(stem) :]
            return safe_file_name(stem), own_suffix if fold(own_suffix) == fold(suffix) else suffix
    return safe_file_name(holder.name), suffix


def _merged_collection_of(objects: Sequence[bpy.types.Object]) -> bpy.types.Collection | None:
    """Returns the `merge.` collection that holds all of the objects, unless they are just one of several."""
    collections = set(map(collections_by_object(MERGE).get, objects))
    collection = collections.pop() if len(collections) == 1 else None
    return collection if collection and (len(objects) > 1 or len(collection.objects) == 1) else None


def origin_of(objects: Sequence[bpy.types.Object], armatures: Sequence[bpy.types.Object]) -> tuple[float, ...]:
    """Returns the origin of a file in the world: that of one object, rig or `merge.` collection, else the world's."""
    if len(armatures) == 1 and all(armature_of(obj) == armatures[0] for obj in objects):
        top = armatures[0]
    elif collection := _merged_collection_of(objects):
        return merged_origin(collection)
    elif len(objects) == 1:
        top = objects[0]
    else:
        return 0, 0, 0
    # A model that was taken off its bone for the export stays where the user has moved it on that bone.
    is_off_its_bone = (constraint := attachment_of(top)) and constraint.target is None
    return (0, 0, 0) if is_off_its_bone else top.matrix_world.translation[:]
