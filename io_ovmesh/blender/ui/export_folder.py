"""Where the export dialog opens for a model that was imported."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import bpy

from ...files.suffixes import DOTSCENE, MESH_SUFFIXES, OVSCENE
from ...files.zip_paths import ZIP, zip_around
from ..common import access
from ..common.origins import Origin, scene_of
from .paths import file_name_in


def path_back_to_scene(objects: list[bpy.types.Object], name: str, options: Any) -> str:
    """Returns the `.scene` that objects came from, or its zip, and sets the format to suit that; else `name`."""
    scene = scene_of(objects)
    if scene is None or not (file := zip_around(scene) or scene).is_file():
        return name
    options.file_format = DOTSCENE if file == scene else ZIP
    return str(file)


def overload_scene_of(objects: Collection[bpy.types.Object]) -> str:
    """Returns the one Overload scene that objects were imported from, or nothing."""
    from ..common.scene_metadata import AssetMetadata, ObjectMetadata  # Slow to load.

    references = {ObjectMetadata.of(obj).imported_from.replace("\\", "/") for obj in objects}
    folders = {AssetMetadata.of(access.mesh_of(obj)).assets for obj in objects if obj.type == "MESH"} - {""}
    paths = (Path(folder, name) for folder in folders for name in references if name.lower().endswith(OVSCENE))
    found = list(filter(Path.is_file, paths))
    return str(found[0]) if len(found) == 1 else ""


def path_back_to(obj: bpy.types.Object, name: str, options: Any) -> str:
    """Returns `name` in the folder that an object's mesh came from, or its zip, and sets the format to suit that."""
    file = Path(Origin.of(access.mesh_of(obj)).file)
    archive = zip_around(file)
    if not (file.is_absolute() and (archive or file).parent.is_dir()):
        return name
    if archive and options.file_format in (*MESH_SUFFIXES, ZIP):
        options.file_format = ZIP
        return str(archive)
    if options.file_format == ZIP:
        options.file_format = MESH_SUFFIXES[0]
    return str((archive or file).parent / file_name_in(name))
