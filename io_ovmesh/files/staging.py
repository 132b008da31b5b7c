"""Writes a set of files so that either all of them appear, complete, or none changes."""

import errno
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from enum import Enum, auto
from functools import cache
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self

from ..model.errors import OvmeshError, about_file
from ..model.report import Report
from .backups import Backup, is_backed_up
from .digests import digest, digest_file, stamp_of
from .game_layout import real_path
from .manifest import Entry, Manifest, Source
from .moving import Change, Mover
from .record_folder import manifest_for
from .resource_finder import folder_of
from .workspace import Workspace
from .zip_paths import outside_zips, through_zips, zip_around


class Status(Enum):
    """Whose a file in the output folder is."""

    ABSENT = auto()
    OURS = auto()
    """Written from this source, and unchanged."""
    EDITED = auto()
    """Written from this source, and changed since."""
    FOREIGN = auto()


class Staging:
    """Collects files, and moves them into place when its block ends without an error.

    Any that it replaces is backed up, unless that is the same source's unchanged output. If one is, all are, so that
    the run can be restored as a whole. `named` is the file that the user asked for. All lie below the folder of
    `manifest`, by default the root of its game.
    """

    def __init__(
        self, named: Path, report: Report, source: Source | None = None, manifest: Manifest | None = None
    ) -> None:
        self.named, self.report = folder_of(named) / named.name, report
        self._manifest = manifest or manifest_for(self.named.parent)
        self.folder = self._manifest.folder
        self.source = source or Source()
        self._marks_of = cache(lambda source: source.marks(self.folder))
        self._all_marks_of = cache(self._manifest.all_marks_of)
        self.marks = self._marks_of(self.source)
        self._workspace = Workspace(self.folder)
        self.is_locked = False
        self._changes: dict[Path, Change] = {}
        self._amendments: list[Entry] = []
        self.after_commit: list[Callable[[], None]] = []
        """Called once the files are in place, while the folder is still locked."""
        self._part_numbers = count()
        self._real_folder = cache(real_path)
        self._others: list[Staging] = []
        """Those for the files of the game that this one's record does not cover."""

    @property
    def paths(self) -> list[Path]:
        return [path for one in (self, *self._others) for path, change in one._changes.items() if change.part]

    def for_file(self, path: Path, manifest: Manifest | None = None) -> "Staging":
        """Returns the staging for a file of the game, which may lie in another folder. All succeed, or none."""
        if found := next((one for one in (self, *self._others) if path.is_relative_to(one.folder)), None):
            return found
        other = Staging(path, self.report, self.source, manifest)
        other._workspace = Workspace(other.folder, self._workspace.run)
        self._others.append(other)
        return other

    @property
    def scratch(self) -> Path:
        """A folder that is removed when the run ends."""
        with about_file(self.named):
            return self._workspace.scratch

    @property
    def manifest(self) -> Manifest:
        self.lock()
        return self._manifest

    def lock(self) -> None:
        """Keeps other runs out of the folder until the end, so that what this one decides by it still holds then."""
        if self.is_locked:
            return
        with about_file(self.named):
            self._workspace.lock()
            if not self._manifest.was_read:
                # Release 0.1.0 left the parts of a killed run among the output.
                for part in outside_zips(self.named.parent).glob(".*.ovmesh-part"):
                    part.unlink(missing_ok=True)
            self._manifest.refresh()
            self.is_locked = True

    def __contains__(self, path: Path) -> bool:
        return self._normalise(path) in self._changes

    def __enter__(self) -> Self:
        return self

    def is_own_source(self, marks: Collection[str]) -> bool:
        return self.source.takes_over or self._has_marks(self.source, marks)

    def _has_marks(self, source: Source, marks: Collection[str]) -> bool:
        return any(mark in marks for mark in self._all_marks_of(source))

    def status(
        self, path: Path, objects: Collection[str] = (), source: Source | None = None, known: str = ""
    ) -> Status:
        """Tells whose a file is. With `objects`, it is ours only if one of them went into it. `known` is its digest."""
        entry, source = self.manifest.get(self._normalise(path)), source or self.source
        if not (os.path.lexists(path) or (path := through_zips(path)).exists()):
            return Status.ABSENT
        is_of_objects = not (entry and objects and entry.objects and set(objects).isdisjoint(entry.objects))
        if entry is None or not self._has_marks(source, entry.marks) or not is_of_objects:
            return Status.EDITED if source.takes_over else Status.FOREIGN
        return Status.OURS if entry.digest == known or entry.matches(path) else Status.EDITED

    def is_from_source(self, path: Path, objects: Collection[str] = (), source: Source | None = None) -> bool:
        """Tells whether a file was written from this source, be it edited since or not."""
        return self.status(path, objects, source) in (Status.OURS, Status.EDITED)

    def set_source(self, path: Path, source: Source) -> None:
        """Gives a staged file a source of its own, as for a skeleton that comes along with a converted mesh."""
        change = self._changes[self._normalise(path)]
        change.source, change.entry.signature = source, source.signature

    def amend(self, entries: Iterable[Entry]) -> None:
        """Adds entries for files that are not written."""
        self._amendments += entries

    def discard(self, path: Path) -> None:
        del self._changes[self._normalise(path)]

    def force_backup(self, path: Path) -> None:
        """Backs up the file that a staged one replaces, even if it is ours."""
        self._changes[self._normalise(path)].forces_backup = True

    def entry(self, path: Path) -> Entry:
        """Returns what the manifest is to say of a staged file, for the caller to add to."""
        return self._changes[self._normalise(path)].entry

    def reserve(self, path: Path) -> Path:
        """Returns where to write what is to become `path`."""
        part = self.scratch / f"{next(self._part_numbers)}.new"
        self._add(path, part)
        return part

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        with about_file(path), self.reserve(path).open("wb") as file:
            yield file

    def write(self, path: Path, content: bytes, known: str = "") -> None:
        """Stages a file. `known` is the digest of its content, if the caller has that."""
        if not self.keep(path, known := known or digest(content)):
            with self.open(path) as file:
                file.write(content)
            self._changes[self._normalise(path)].digest = known

    def put_back(self, path: Path, content: bytes) -> None:
        """Writes a file of the game, which may lie in another folder, and backs it up even if it is ours."""
        (staging := self.for_file(path)).write(path, content)
        staging.force_backup(path)

    def keep(self, path: Path, new_digest: str) -> bool:
        """Stages a file as it is, if its content has this digest, and tells whether it has."""
        with about_file(path):
            if not self.is_locked or digest_file(through_zips(path)) != new_digest:
                return False
        change = self._add(path, None, is_written=False)
        change.part, change.digest = change.target, new_digest
        return True

    def digest_of(self, path: Path) -> str:
        """Returns the digest of a staged file, which must be complete."""
        return self._changes[self._normalise(path)].complete()

    def copy(self, source: Path, path: Path) -> None:
        with about_file(source), source.open("rb") as original, self.open(path) as file:
            shutil.copyfileobj(original, file)

    def remove(self, path: Path) -> None:
        self._add(path, None)

    def restore(self, backup: Backup) -> None:
        self.copy(backup.path, backup.original)
        change = self._changes[backup.original]
        change.entry = replace(backup.entry(), name=self._manifest.name_of(backup.original), added_by="")
        change.forces_backup = change.keeps_entry = True

    def take_back(self, path: Path) -> None:
        """Removes a file that a run has added, and its entry."""
        self._add(path, None).keeps_entry = True

    def _normalise(self, path: Path) -> Path:
        return path if path.is_absolute() and ".." not in path.parts else folder_of(path) / path.name

    def _add(self, path: Path, part: Path | None, is_written: bool = True) -> Change:
        path = self._normalise(path)
        with about_file(path):
            if path in self._changes:
                raise OvmeshError("two outputs would have this name")
            target = self._follow_links(path)
            if is_written and target.is_dir():
                raise OvmeshError("this is a folder, not a file")
            if is_written and target.exists() and not os.access(target, os.W_OK):
                raise PermissionError(
                    errno.EACCES, "the file is read-only; make it writable, or export to another folder"
                )
        change = self._changes[path] = Change(target, part, Entry(self._manifest.name_of(path)), self.source)
        return change

    def _follow_links(self, path: Path) -> Path:
        """Returns where a path leads. Only the named file may leave the folder: a download can hold any link."""
        target = real_path(path) if path.is_symlink() else self._real_folder(path.parent) / path.name
        if target == path or path == self.named:
            return target
        if not any(target.is_relative_to(real_path(top)) for top in (self.folder, self.named.parent)):
            raise OvmeshError("this is a link that leads out of the folder, so it is not written; remove the link")
        return target

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            if kind is None:
                self._commit_all()
                for call in self.after_commit:
                    call()
        finally:
            for one in (self, *self._others):
                one._workspace.close()

    def _commit_all(self) -> None:
        # The file that names the others comes last, so that an engine that watches it finds them.
        stagings = [one for one in (*self._others, self) if one._changes]
        with about_file(self.named), ExitStack() as moves:
            needed = [one._find_needed_backups() for one in stagings]
            folders = [one.folder for one in stagings] if any(needed) else []
            for one, paths in zip(stagings, needed, strict=True):
                mover = Mover(one.named, one.manifest, one._workspace, one.report)
                moves.enter_context(mover.move(one._changes, one._entries(), paths, folders))

    def _pack_zips(self) -> None:
        """Replaces the changes inside each zip by one change of that zip."""
        if not (archives := dict.fromkeys(filter(None, map(zip_around, self._changes)))):
            return
        from .zip_writing import write_zip  # Slow to load.

        self._amendments = list(self._entries())
        for archive in archives:
            inside = {path: self._changes.pop(path) for path in list(self._changes) if zip_around(path) == archive}
            changed = {p: c for p, c in inside.items() if digest_file(through_zips(p)) != c.digest}
            # As for a file, an original that we go on to own needs its backup even if nothing changes yet.
            statuses = (self.status(path, change.entry.objects, change.source) for path, change in inside.items())
            is_own = {*statuses} <= {Status.OURS, Status.ABSENT} and not any(c.forces_backup for c in changed.values())
            loses_nothing = is_own and bool((entry := self.manifest.get(archive)) and entry.matches(archive))
            if changed or not self.keep(archive, digest_file(archive)):
                with self.open(archive) as file:
                    write_zip(file, archive, {p.relative_to(archive).as_posix(): c.part for p, c in changed.items()})
            self._changes[archive].loses_nothing, self._changes[archive].forces_backup = loses_nothing, True

    def _find_needed_backups(self) -> list[Path]:
        """Completes the changes, and returns the files that must not be lost."""
        self._pack_zips()
        self.lock()
        for change in self._changes.values():
            change.keep_if_same()
        return [path for path, change in self._changes.items() if self._needs_backup(path, change)]

    def _needs_backup(self, path: Path, change: Change) -> bool:
        with about_file(path):
            if change.loses_nothing or not (change.is_kept or change.target.exists()):
                return False
            if not change.is_kept:
                return change.forces_backup or self.status(path, change.entry.objects, change.source) is not Status.OURS
            # An original that we go on to own needs its backup now, even if nothing changes yet.
            return (
                bool(self.marks)
                and self.status(path, change.entry.objects, change.source, change.digest) is not Status.OURS
                and not is_backed_up(self.folder, change.entry.name)
            )

    def _entries(self) -> Iterator[Entry]:
        digests = {change.entry.name: change.complete() for change in self._changes.values()}
        yield from self._amendments
        for path, change in self._changes.items():
            if change.keeps_entry:
                yield change.entry
            elif self.marks:
                entry = replace(change.entry, digest=digests[change.entry.name], marks=self._marks_of(change.source))
                entry.stamp = stamp_of(change.part) if change.part else ""
                if path == self.named and change.source.signature:
                    entry.signature = change.source.signature
                    entry.outputs = sorted({*entry.outputs, *filter(digests.get, digests)})
                if entry.added_by or entry != self.manifest.get(path):
                    yield entry
