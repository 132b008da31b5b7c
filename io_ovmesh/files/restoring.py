"""Puts backed-up files back."""

import os
from itertools import groupby
from pathlib import Path

from ..model.errors import OvmeshError, about_file
from ..model.report import Report
from .backups import BACKUP_FOLDER, Backup, all_backups
from .manifest import Manifest
from .resource_finder import ResourceFinder, folder_of
from .staging import Staging
from .zip_paths import outside_zips, zip_around


def find_backups(path: Path) -> list[list[Backup]]:
    """Returns the backups of a file, or those of each file below a folder, the oldest first."""
    path = zip_around(path := folder_of(path / "_")) or Path(path)
    folders = [*path.parents, *(Path(folder) for folder, _, _ in os.walk(path))]
    found = (backups for folder in folders if (folder / BACKUP_FOLDER).is_dir() for backups in all_backups(folder))
    if found_here := [backups for backups in found if backups[0].original.is_relative_to(path)]:
        return found_here
    raise OvmeshError("there is no backup of it", path)


def restore(path: Path, report: Report, original: bool = False) -> list[Path]:
    """Puts back the last backup of a file, or the first, with all that the same export replaced; returns the files.

    For a folder it does so for each file below it. What is there now is backed up in turn.
    """
    with about_file(path := zip_around(path) or path):
        chosen = [backups[0 if original else -1] for backups in find_backups(path)]
        if not path.is_dir():
            # An export also puts edits back into the other folders of its game.
            folders = dict.fromkeys(map(outside_zips, [chosen[0].folder, *ResourceFinder(Report()).places(path)]))
            together = (backup for folder in folders for backups in all_backups(folder) for backup in backups)
            chosen = [backup for backup in together if backup.run == chosen[0].run]
        for folder, backups in groupby(chosen, lambda backup: backup.folder):
            with Staging(path, report, manifest=Manifest(folder)) as staging:
                for backup in backups:
                    staging.restore(backup)
    return [backup.original for backup in chosen]
