"""A run's use of the hidden folder beside its output: a scratch folder of its own, and the folder's lock."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from ..model.errors import OvmeshError
from .journal import JOURNAL, SCRATCH_SUFFIX, clear_killed_runs
from .locks import FileLock
from .manifest import FILE_NAME, HIDDEN_FOLDER

SECONDS_TO_WAIT = 300
SECONDS_BETWEEN_TRIES = 0.001
SECONDS_OF_REFUSAL = 2 if sys.platform == "win32" else 0
WINDOWS_HIDDEN = 2
NOT_WRITABLE = "permission to write here is denied; work on a copy of the game, or export to a folder of your own"

Result = TypeVar("Result")


def _retry_refused(action: Callable[[], Result]) -> Result:
    """Tries again for a moment, since Windows refuses a file or folder while another run is removing it."""
    deadline = time.monotonic() + SECONDS_OF_REFUSAL
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(SECONDS_BETWEEN_TRIES)
    return action()


class Workspace:
    """It makes nothing until it is needed, and `close` removes every folder that it made and that is empty."""

    def __init__(self, folder: Path, run: str = "") -> None:
        self.folder, self._hidden = folder, folder / HIDDEN_FOLDER
        self.run = run or f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
        self._run_lock = FileLock(self._hidden / f"{self.run}.lock")
        self._folder_lock = FileLock(self._hidden / "lock")
        self._new_folders: list[Path] = []

    @cached_property
    def scratch(self) -> Path:
        """On the output's disk, so that a file moves into place in one step."""
        self._acquire(self._run_lock)
        _retry_refused((scratch := self._hidden / f"{self.run}{SCRATCH_SUFFIX}").mkdir)
        return scratch

    def lock(self) -> None:
        """Waits until no other run changes the folder, then clears what killed ones have left."""
        self._acquire(self._folder_lock)
        _retry_refused(partial(clear_killed_runs, self.folder))

    def make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            if any(map(os.path.isfile, folder.parents)):  # To Windows, what lies below a file is merely absent.
                raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
            self._new_folders += reversed([above for above in (folder, *folder.parents) if not above.exists()])
            # Another run may make it, and remove it again, while mkdir looks.
            with suppress(FileExistsError) if not os.path.lexists(folder) else nullcontext():
                folder.mkdir(parents=True, exist_ok=True)

    def close(self) -> None:
        # A journal that is still there could not be undone, and is left to the next run.
        if "scratch" in vars(self) and not (self.scratch / JOURNAL).exists():
            shutil.rmtree(self.scratch, ignore_errors=True)
        self._run_lock.release()
        self._folder_lock.release()
        for folder in (self._hidden, *reversed(self._new_folders)):
            with suppress(OSError):
                folder.rmdir()

    def _acquire(self, lock: FileLock) -> None:
        for path in (self._hidden, self._hidden / FILE_NAME):
            if path.is_symlink():
                raise OvmeshError("the record of exports must not be a link; remove it", path)
        deadline = time.monotonic() + SECONDS_TO_WAIT
        while time.monotonic() < deadline:
            try:
                _retry_refused(self._make_hidden_folder)
            except PermissionError as error:
                raise OvmeshError(NOT_WRITABLE, self.folder) from error
            with suppress(FileNotFoundError):  # Another run has just removed the folder, as it was empty.
                if _retry_refused(lock.try_acquire):
                    return
            time.sleep(SECONDS_BETWEEN_TRIES)
        raise OvmeshError("another export is still writing into this folder; try again when it is done", self.folder)

    def _make_hidden_folder(self) -> None:
        if self._hidden.is_dir():
            return
        self.make_folder(self._hidden)
        if sys.platform == "win32":
            import ctypes

            ctypes.windll.kernel32.SetFileAttributesW(str(self._hidden), WINDOWS_HIDDEN)
