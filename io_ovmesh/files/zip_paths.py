"""Paths that lead into a zip as into a folder, such as `mod.zip/body.mesh`."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .names import fold

if TYPE_CHECKING:
    from .zip_archives import Archive

    SystemPath = Path
else:
    SystemPath = type(Path())  # Before Python 3.12, `Path` itself cannot be a base.

ZIP = ".zip"


def is_zip(path: Path) -> bool:
    """Tells whether a path names a zip, be it there or not."""
    return fold(path.name).endswith(ZIP) and not os.path.isdir(path)  # noqa: PTH112


def zip_around(path: Path) -> Path | None:
    """Returns the zip that a path leads into."""
    if ZIP not in str(path).lower():
        return None
    return next(filter(is_zip, reversed(Path(path).parents)), None)


def through_zips(path: str | os.PathLike[str]) -> Path:
    """Returns a path whose methods read from the zip that it leads into, if there is one."""
    path = path if isinstance(path, Path) else Path(path)
    return ZipPath(path) if not isinstance(path, ZipPath) and zip_around(path) else path


def as_folder(path: Path) -> Path:
    """Like `through_zips`, for a path that may be the zip itself."""
    return through_zips(path / "_").parent if ZIP in str(path).lower() else path


def outside_zips(folder: Path) -> Path:
    """Returns a folder itself, or the one that holds the zip in which it lies."""
    archive = zip_around(folder / "_")
    return archive.parent if archive else Path(folder)


def locate(path: Path) -> "tuple[Archive, str] | None":
    """Returns the zip around a path, and the name in it. Raises OSError for a zip that is missing or refused."""
    if (archive := zip_around(path)) is None:
        return None
    from .zip_archives import open_archive  # Slow to load.

    return open_archive(archive), "/".join(path.parts[len(archive.parts) :])


def list_zipped(folder: Path) -> dict[str, bool] | None:
    """Tells of each name in a zip, or in a folder of one, whether it is a folder. None for a folder on disk."""
    found = locate(folder / "_")
    return found and found[0].listing(found[1].rpartition("/")[0])


def is_file(path: Path) -> bool:
    with suppress(OSError):
        found = locate(path)
        return found[0].has_file(found[1]) if found else os.path.isfile(path)  # noqa: PTH113
    return False


def is_folder(path: Path) -> bool:
    """Tells whether files can lie below a path, as they do in a zip."""
    with suppress(OSError):
        if found := locate(path):
            return found[0].has_folder(found[1])
        return os.path.isfile(path) if is_zip(path) else os.path.isdir(path)  # noqa: PTH112, PTH113
    return False


class ZipPath(SystemPath):
    """Its methods read from the zip; `os.path` and `open` know nothing of that. Only `Staging` writes there."""

    def open(self, mode: str = "r", buffering: int = -1, *arguments: Any, **keywords: Any) -> Any:
        if mode not in ("r", "rb") or (found := locate(self)) is None:
            return Path(self).open(mode, buffering, *arguments, **keywords)
        file = io.BytesIO(found[0].read(found[1]))
        file.name = str(self)
        return file if mode == "rb" else io.TextIOWrapper(file, *arguments, **keywords)

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def is_file(self, **_: Any) -> bool:
        return is_file(self)

    def is_dir(self, **_: Any) -> bool:
        return is_folder(self)

    def exists(self, **_: Any) -> bool:
        return is_file(self) or is_folder(self)

    def is_symlink(self) -> bool:
        return os.path.islink(self)  # noqa: PTH114

    def stat(self, **keywords: Any) -> os.stat_result:
        """For what lies in a zip, returns the zip's own, which changes whenever a member does."""
        return Path((self.exists() and zip_around(self)) or self).stat(**keywords)
