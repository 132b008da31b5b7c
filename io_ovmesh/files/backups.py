"""Copies of replaced files. They end in `.bak`, so that no engine loads them, even from a recursive location."""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ..model.errors import OvmeshError
from .game_layout import real_path
from .manifest import HIDDEN_FOLDER, Entry, load_record

BACKUP_FOLDER = Path(HIDDEN_FOLDER, "backups")
LATER_BACKUPS_KEPT = 5
BACKUP_NAME = re.compile(r"(\d{1,9})\.([\w-]+)\.bak")


@dataclass(frozen=True, order=True)
class Backup:
    number: int
    run: str
    """Starts with the date and time, and is the same for all that one export replaced."""
    folder: Path
    name: str
    """The original's path below `folder`."""

    @property
    def path(self) -> Path:
        return _holder(self.folder, self.name) / f"{self.number}.{self.run}.bak"

    @property
    def time(self) -> str:
        return self.run.rpartition("-")[0]

    @property
    def original(self) -> Path:
        return self.folder / self.name

    def entry(self) -> Entry:
        """Returns what the manifest said of the file."""
        stored = self.path.with_suffix(".entry")
        return load_record(Entry, stored.read_bytes(), stored) if stored.is_file() else Entry(self.name)

    def other_folders(self) -> list[Path]:
        """Returns the folders of the other records that the same run wrote to."""
        stored = self.path.with_suffix(".others")
        names = load_record(list[str], stored.read_bytes(), stored) if stored.is_file() else []
        return [Path(os.path.normpath(self.folder / name)) for name in names if not PureWindowsPath(name).anchor]

    def remove(self) -> None:
        for suffix in (".bak", ".entry", ".others"):
            self.path.with_suffix(suffix).unlink(missing_ok=True)


def _holder(folder: Path, name: str) -> Path:
    return folder / BACKUP_FOLDER / f"{name}~"


def backups_of(folder: Path, name: str) -> list[Backup]:
    """Returns the backups of one file, the oldest first."""
    matches = (BACKUP_NAME.fullmatch(path.name) for path in _holder(folder, name).glob("*") if not path.is_symlink())
    return sorted(Backup(int(match[1]), match[2], folder, name) for match in matches if match)


def all_backups(folder: Path) -> list[list[Backup]]:
    """Returns the backups of each file that a folder's record covers."""
    top = folder / BACKUP_FOLDER
    names = sorted(Path(path).relative_to(top).as_posix()[:-1] for path, _, _ in os.walk(top) if path.endswith("~"))
    return [backups for name in names if (backups := backups_of(folder, name))]


def is_backed_up(folder: Path, name: str) -> bool:
    """Tells whether a file's last backup holds what the file does."""
    return any(filecmp.cmp(last.path, folder / name, shallow=False) for last in backups_of(folder, name)[-1:])


def next_backup(folder: Path, name: str, run: str) -> Backup:
    return Backup(max((earlier.number for earlier in backups_of(folder, name)), default=0) + 1, run, folder, name)


def make_backup(backup: Backup, entry: Entry | None, folders: Iterable[Path], scratch: Path) -> None:
    """Copies the file by way of `scratch`, so that a backup is whole or absent. `folders` are all of its run."""
    if not real_path(backup.path).is_relative_to(real_path(backup.folder) / HIDDEN_FOLDER):
        raise OvmeshError("this is a link that leads out of the folder; remove it", backup.path.parent)
    shutil.copy2(backup.original, scratch)
    backup.path.parent.mkdir(parents=True, exist_ok=True)
    others = [
        os.path.relpath(f, backup.folder) for f in folders if f != backup.folder and f.drive == backup.folder.drive
    ]
    backup.remove()  # A download may hold links under these names.
    if entry:
        backup.path.with_suffix(".entry").write_text(entry.to_json(), "ascii")
    if others:
        backup.path.with_suffix(".others").write_text(json.dumps(others), "ascii")
    scratch.replace(backup.path)


def prune_backups(folder: Path, name: str) -> None:
    """Keeps the first for good, and the latest few."""
    for backup in backups_of(folder, name)[1:-LATER_BACKUPS_KEPT]:
        backup.remove()
