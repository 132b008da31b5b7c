"""Puts backed-up files back."""

import heapq
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..model.errors import OvmeshError, about_file
from ..model.report import Report
from .backups import BACKUP_FOLDER, Backup, all_backups
from .manifest import Manifest
from .resource_finder import folder_of
from .staging import Staging
from .zip_paths import zip_around


def _backups_in(folders: Iterable[Path]) -> Iterator[list[Backup]]:
    for folder in dict.fromkeys(folders):
        if os.path.isdir(folder / BACKUP_FOLDER):  # noqa: PTH112
            yield from all_backups(Path(folder))


def find_backups(path: Path) -> list[list[Backup]]:
    """Returns the backups of a file, or those of each file below a folder, the oldest first."""
    path = zip_around(path := folder_of(path / "_")) or Path(path)
    found: dict[Path, list[Backup]] = {}
    for backups in _backups_in([*path.parents, *(Path(folder) for folder, _, _ in os.walk(path))]):
        if (file := backups[0].original).is_relative_to(path):
            # Two records cover a file if its game's root has changed.
            found[file] = list(heapq.merge(backups, found.get(file, []), key=lambda backup: backup.time))
    if not found:
        raise OvmeshError("there is no backup of it", path)
    return list(found.values())


def restore(path: Path, report: Report, original: bool = False) -> list[Path]:
    """Puts back the last backup of a file, or the first, and undoes the rest of that export; returns the files.

    For a folder it does so for each file below it. What is there now is backed up in turn.
    """
    with about_file(path := zip_around(path) or path):
        chosen = [backups[0 if original else -1] for backups in find_backups(path)]
        if not path.is_dir():
            near = _backups_in([chosen[0].folder, *chosen[0].other_folders()])
            chosen = [backup for backups in near for backup in backups if backup.run == chosen[0].run]
        runs, changed = {backup.run for backup in chosen}, [backup.original for backup in chosen]
        with Staging(path, report, manifest=Manifest(chosen[0].folder)) as first:
            stagings = [first.for_file(backup.original, Manifest(backup.folder)) for backup in chosen]
            for staging, backup in zip(stagings, chosen, strict=True):
                staging.restore(backup)
            for staging in dict.fromkeys(stagings):
                top = folder_of(path / "_") if path.is_dir() else staging.folder
                for added in _added_last(staging.manifest, runs):
                    if added not in staging and added.is_relative_to(top):
                        staging.take_back(added)
                        changed.append(added)
    return changed


def _added_last(manifest: Manifest, runs: set[str]) -> list[Path]:
    """Returns the unchanged files that one of the runs has added, unless a later export may have come to need them."""
    entries = manifest.entries()
    if not entries or entries[-1].added_by not in runs:
        return []
    added = (
        entry for entry in entries if entry.added_by == entries[-1].added_by and ".." not in Path(entry.name).parts
    )
    paths = {manifest.folder / entry.name: entry for entry in added}
    return [path for path, e in paths.items() if manifest.get(path) is e and not path.is_symlink() and e.matches(path)]
