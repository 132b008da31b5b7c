"""Writes a set of files so that either all of them appear, complete, or none changes."""

import errno
import filecmp
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self

from ..model.errors import OvmeshError, about_file
from ..model.report import Report

PARTIAL_SUFFIX = ".ovmesh-part"


class WrittenMeanwhileError(OvmeshError):
    """A file that was absent when it was staged has appeared, with other content."""


class Staging:
    """Collects files beside their targets, and moves them into place when its block ends without an error."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._partials: dict[Path, Path] = {}
        self._backed_up: set[Path] = set()
        self._absent: set[Path] = set()
        self._new_folders: list[Path] = []

    @property
    def paths(self) -> list[Path]:
        return list(self._partials)

    def __contains__(self, path: Path) -> bool:
        return path.resolve() in self._partials

    def __enter__(self) -> Self:
        return self

    def reserve(self, path: Path, backup: bool = False) -> Path:
        """Where to write what is to become `path`. With `backup`, a different file there is kept as `NAME.1.bak`."""
        with about_file(path):
            target = path.resolve()
            if target in self._partials:
                raise OvmeshError("two outputs would have this name")
            if target.is_dir():
                raise OvmeshError("this is a folder, not a file")
            if target.exists() and not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, "the file is read-only")
            self._new_folders += reversed([folder for folder in target.parents if not folder.exists()])
            target.parent.mkdir(parents=True, exist_ok=True)
        self._partials[target] = target.with_name(f".{os.getpid()}-{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}")
        if not target.exists():
            self._absent.add(target)
        if backup:
            self._backed_up.add(target)
        return self._partials[target]

    @contextmanager
    def open(self, path: Path, backup: bool = False) -> Iterator[BinaryIO]:
        with about_file(path), self.reserve(path, backup).open("wb") as file:
            yield file

    def write(self, path: Path, content: bytes, backup: bool = False) -> None:
        with self.open(path, backup) as file:
            file.write(content)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            if kind is None:
                self._commit()
        finally:
            for partial in self._partials.values():
                with suppress(OSError):
                    partial.unlink()
            for folder in reversed(self._new_folders if kind else ()):
                with suppress(OSError):
                    folder.rmdir()

    def _commit(self) -> None:
        # Whatever needs room on the disk comes first, so that a failure replaces nothing.
        for target, partial in list(self._partials.items()):
            with about_file(target):
                if target.exists():
                    if target in self._absent and not filecmp.cmp(target, partial, shallow=False):
                        raise WrittenMeanwhileError("another program has written this file meanwhile")
                    with suppress(OSError):
                        shutil.copymode(target, partial)
                    if target in self._backed_up and not filecmp.cmp(target, partial, shallow=False):
                        names = (target.with_name(f"{target.name}.{number}.bak") for number in count(1))
                        backup = next(name for name in names if not name.exists())
                        shutil.copy2(target, self.reserve(backup))
                        self._report.warn("Files that were replaced are kept as", backup.name)
        for target, partial in reversed(self._partials.items()):
            with about_file(target):
                partial.replace(target)
