"""Moves staged files into place, with backups, and with a journal by which that can be undone."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..model.errors import about_file
from ..model.report import Report
from .backups import Backup, make_backup, next_backup, prune_backups
from .digests import digest_file
from .journal import JOURNAL, Journal, old_copy
from .manifest import Entry, Manifest, Source
from .workspace import Workspace

BACKED_UP = "Replaced files were backed up; `ovmesh restore FILE`, or Restore in Blender's report, puts them back"


@dataclass
class Change:
    target: Path
    """With links followed."""
    part: Path | None
    """The new content; None removes the file."""
    entry: Entry
    source: Source
    forces_backup: bool = False
    keeps_entry: bool = False
    """Whether the entry is complete as it is."""
    digest: str = ""
    """Of the new content, once that is known."""
    loses_nothing: bool = False
    """For a zip: whether we wrote it, and each member that changes is its source's own."""

    @property
    def is_kept(self) -> bool:
        """Whether the file already holds the new content, and is not touched."""
        return self.part == self.target

    def complete(self) -> str:
        """Returns the digest of the new content, after which that must not change."""
        self.digest = self.digest or (digest_file(self.part) if self.part else "")
        return self.digest

    def keep_if_same(self) -> None:
        """Completes the change, and leaves the file untouched if that holds the new content already."""
        if self.part and not self.is_kept:
            new, target = self.complete(), self.target
            with about_file(target):
                if (
                    target.is_file()
                    and target.stat().st_size == self.part.stat().st_size
                    and digest_file(target) == new
                ):
                    self.part = target


@dataclass
class Mover:
    """For the completed changes that one record covers. `named` is the file that the user asked for."""

    named: Path
    manifest: Manifest
    workspace: Workspace
    report: Report

    @contextmanager
    def move(
        self, changes: dict[Path, Change], entries: Iterator[Entry], needed: list[Path], folders: list[Path]
    ) -> Iterator[None]:
        """Moves the files, and undoes that if the block fails. `folders` are all of the run, if it makes backups.

        `entries` is read after the backups are made, when the changes say which files this run adds.
        """
        manifest, scratch = self.manifest, self.workspace.scratch
        moving = {path: change for path, change in changes.items() if not change.is_kept}
        # The named file has a backup of each such run, so that restoring it finds one that changed only a texture.
        to_back_up = {*needed, *moving, self.named} if folders else set()
        journal, backups = Journal(manifest.size, {c.entry.name: c.digest for c in moving.values()}), list[Backup]()
        try:
            # Whatever needs room on the disk comes first, so that a full one replaces nothing.
            for number, (path, change) in enumerate(moving.items()):
                with about_file(path):
                    self.workspace.make_folder(change.target.parent)
                    if change.target.exists():
                        _keep_old(change, old_copy(scratch, number))
            for path, change in changes.items():
                with about_file(path):
                    if path in to_back_up and change.target.exists():
                        backups.append(backup := next_backup(manifest.folder, change.entry.name, self.workspace.run))
                        self.workspace.make_folder(backup.path.parent)
                        make_backup(backup, manifest.get(path), folders, scratch / "backup")
                    elif path in to_back_up:
                        change.entry.added_by = self.workspace.run
            journal.save(scratch)
            manifest.append(sorted(entries, key=lambda entry: entry.added_by == self.workspace.run))
            for path, change in sorted(moving.items(), key=lambda item: item[0] == self.named):
                with about_file(path):
                    change.part.replace(change.target) if change.part else change.target.unlink()
            yield
            (scratch / JOURNAL).unlink()
        except BaseException:
            if (scratch / JOURNAL).exists():
                journal.undo(scratch, {change.entry.name: change.target for change in changes.values()})
            for backup in backups:
                backup.remove()
            raise
        for backup in backups:
            self.report.inform(BACKED_UP, backup.name)
            self.report.backed_up.append(backup.original)
        with suppress(OSError):
            for backup in backups:
                prune_backups(manifest.folder, backup.name)
            manifest.compact(scratch / "manifest")


def _keep_old(change: Change, copy: Path) -> None:
    """Keeps the file that is there until the run has succeeded."""
    try:
        os.link(change.target, copy)
    except OSError:  # FAT and some network disks have no hard links.
        shutil.copy2(change.target, copy)
    if change.part:
        with suppress(OSError):
            shutil.copymode(change.target, change.part)
