"""Where datablocks were imported from, and what the open file is known by in the records of its exports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ...files.game_layout import real_path
from ...files.manifest import Source
from ...files.resource_finder import ResourceFinder, folder_of, split_search_folders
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


def store_origin(settings: Any, file: Path, finder: ResourceFinder, named_by: Path | None = None) -> None:
    folder = folder_of(named_by or finder.named_by.get(file, file))
    Origin(str(folder_of(file) / file.name), str(folder), [*map(str, finder.search_folders)]).store(settings)


def was_imported_from(block: bpy.types.ID, path: Path) -> bool:
    origin = Origin.of(block).file
    return bool(origin) and real_path(Path(origin)) == real_path(path)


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
