"""Where datablocks were imported from, and what the open file is known by in the records of its exports."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ...files.digests import digest
from ...files.game_layout import real_path
from ...files.lookup import ResourceFinder, folder_of, split_search_folders
from ...files.manifest import Source
from . import access
from .metadata import Metadata
from .properties import settings_of

PROCESS_ID = os.urandom(16)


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
    origin = Origin(
        str(folder_of(file) / file.name), str(folder_of(named_by or file)), [*map(str, finder.search_folders)]
    )
    origin.store(settings)


def was_imported_from(block: bpy.types.ID, path: Path) -> bool:
    origin = Origin.of(block).file
    return bool(origin) and real_path(Path(origin)) == real_path(path)


def search_folders_of(text: str) -> list[Path]:
    """Reads the Search Folders option, whose entries may start from the `.blend` file."""
    return split_search_folders(";".join(bpy.path.abspath(entry.strip(' \t"')) for entry in text.split(";")))


def adopt_imports(finder: ResourceFinder, target: Path) -> None:
    """Has an export's finder know the places in which the imports of this `.blend` looked."""
    blocks = (*bpy.data.meshes, *bpy.data.armatures, *bpy.data.materials)
    folders: dict[tuple[str, ...], set[Path]] = {}
    for origin in filter(None, map(Origin.find, blocks)):
        folders.setdefault(tuple(origin.search_folders), set()).add(Path(origin.folder))
    for search_folders, imported_from in sorted(folders.items()):
        finder.adopt_imports(target, imported_from, map(Path, search_folders))


def open_file_as_source(takes_over: bool) -> Source:
    """A file that is not saved gets an id, by which it still knows its exports once it is."""
    known = next(filter(None, (settings_of(scene).unsaved_id for scene in bpy.data.scenes if not scene.library)), "")
    if bpy.data.filepath:
        return Source(Path(bpy.data.filepath), known, takes_over)
    if not known:
        # Not random, so that it comes back the same after an undo.
        scene = access.scene()
        known = settings_of(scene).unsaved_id = digest(PROCESS_ID, str(scene.session_uid).encode())[:16]
    return Source(None, known, takes_over)
