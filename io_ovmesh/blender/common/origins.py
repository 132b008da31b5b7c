"""Where datablocks were imported from, and what the open file is known by in the records of its exports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ...files.game_layout import is_same_path
from ...files.manifest import Source
from ...files.resource_finder import ResourceFinder, folder_of, split_search_folders
from ...files.suffixes import DOTSCENE, MESH_SUFFIXES, suffix_of
from .metadata import Metadata
from .unsaved_files import unsaved_id


@dataclass
class Origin(Metadata):
    """Empty for what release 0.1.0 imported."""

    PROPERTY = "origin"

    file: str = ""
    """For a material, its script."""
    folder: str = ""
    """That of the file that named it."""
    search_folders: list[str] = field(default_factory=list)
    scene: str = ""
    """The `.scene` that named it, if one did."""


def store_origin(settings: Any, file: Path, finder: ResourceFinder, named_by: Path | None = None) -> None:
    user = named_by or finder.named_by.get(file, file)
    scene = str(folder_of(user) / user.name) if suffix_of(user) == DOTSCENE else ""
    Origin(str(folder_of(file) / file.name), str(folder_of(user)), [*map(str, finder.search_folders)], scene).store(
        settings
    )


def scene_of(objects: Iterable[bpy.types.Object]) -> Path | None:
    """Returns the `.scene` that objects came from, if they have several of its meshes and none from another file."""
    meshes: Any = {obj.data for obj in objects if obj.type == "MESH"}
    origins = [
        origin for origin in map(Origin.find, meshes) if origin and suffix_of(Path(origin.file)) in MESH_SUFFIXES
    ]
    scenes = {origin.scene for origin in origins}
    is_level = len(scenes) == 1 and all(scenes) and len({origin.file for origin in origins}) > 1
    return Path(scenes.pop()) if is_level else None


def was_imported_from(block: bpy.types.ID, path: Path) -> bool:
    origin = Origin.of(block).file
    return bool(origin) and is_same_path(Path(origin), path)


def search_folders_of(text: str) -> list[Path]:
    """Reads the Search Folders option, whose entries may start from the `.blend` file."""
    return split_search_folders(";".join(bpy.path.abspath(entry.strip(' \t"')) for entry in text.split(";")))


def adopt_imports(finder: ResourceFinder, target: Path) -> None:
    """Tells an export's finder the places in which the imports of this `.blend` looked."""
    blocks = (*bpy.data.meshes, *bpy.data.armatures, *bpy.data.materials)
    folders: dict[tuple[str, ...], set[Path]] = {}
    for origin in filter(None, map(Origin.find, blocks)):
        folders.setdefault(tuple(origin.search_folders), set()).update((Path(origin.folder), Path(origin.file).parent))
    for search_folders, imported_from in sorted(folders.items()):
        finder.adopt_imports(target, imported_from, map(Path, search_folders))


def open_file_as_source(takes_over: bool) -> Source:
    return Source(Path(bpy.data.filepath) if bpy.data.filepath else None, unsaved_id(), takes_over)
