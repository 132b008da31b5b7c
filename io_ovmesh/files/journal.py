"""Lists the files that a run is moving into place, so that it can be undone, also after the run was killed."""

import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..model.errors import OvmeshError, about_file
from .digests import digest_file
from .game_layout import real_path
from .locks import FileLock
from .manifest import FILE_NAME, HIDDEN_FOLDER, load_record

JOURNAL = "journal"
SCRATCH_SUFFIX = ".part"


@dataclass
class Journal:
    """It lies in the run's scratch folder, beside `0.old`, `1.old` and so on for the files that were there."""

    manifest_size: int = 0
    digests: dict[str, str] = field(default_factory=dict)
    """Of each file's new content, by its path below the folder; empty for one that is removed."""

    def save(self, scratch: Path) -> None:
        (scratch / JOURNAL).write_text(json.dumps(asdict(self)), "ascii")

    def undo(self, scratch: Path, targets: dict[str, Path]) -> None:
        """Puts back those of the `targets` that hold the new content."""
        for number, (name, new) in enumerate(self.digests.items()):
            if (target := targets.get(name)) is None:
                continue
            old = old_copy(scratch, number)
            with about_file(target):
                if digest_file(target) != new:
                    continue
                if not old.exists():
                    target.unlink(missing_ok=True)
                elif digest_file(old) != new:
                    old.replace(target)
        manifest = scratch.with_name(FILE_NAME)
        if self.manifest_size <= 0:
            manifest.unlink(missing_ok=True)
        elif manifest.is_file() and manifest.stat().st_size > self.manifest_size:
            os.truncate(manifest, self.manifest_size)
        (scratch / JOURNAL).unlink()


def old_copy(scratch: Path, number: int) -> Path:
    return scratch / f"{number}.old"


def clear_killed_runs(folder: Path) -> None:
    """Undoes and removes what runs have left that hold their lock no longer. The caller holds the folder's."""
    hidden = folder / HIDDEN_FOLDER
    for stem in {path.stem for path in hidden.iterdir() if path.suffix in (SCRATCH_SUFFIX, ".lock")}:
        lock, scratch = FileLock(hidden / f"{stem}.lock"), hidden / f"{stem}{SCRATCH_SUFFIX}"
        if not lock.try_acquire():
            continue
        try:
            if (scratch / JOURNAL).is_file() and not scratch.is_symlink():
                _undo_killed_run(folder, scratch)
            shutil.rmtree(scratch, ignore_errors=True)
        finally:
            lock.release()


def _undo_killed_run(folder: Path, scratch: Path) -> None:
    try:
        journal = load_record(Journal, (scratch / JOURNAL).read_bytes(), scratch)
    except OvmeshError:  # One that is cut short is from before the first file was moved.
        return
    # The folder may be a download, so its journal leads nowhere else.
    targets = {name: real_path(folder / name) for name in journal.digests if "\0" not in name}
    journal.undo(scratch, {name: path for name, path in targets.items() if path.is_relative_to(real_path(folder))})
