"""The one error that io_ovmesh raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class OvmeshError(Exception):
    """A file or a request was refused. `path` and `place` (a byte offset or a line) say where."""

    def __init__(self, cause: str, path: Path | None = None, place: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path
        self.place = place

    def __str__(self) -> str:
        return legible(": ".join(str(part) for part in (self.path, self.place, self.cause) if part))


def legible(text: str) -> str:
    """The text with bytes that did not decode spelled out, as in `\\xe4`."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


@contextmanager
def about_file(path: Path) -> Iterator[None]:
    """Names the file in errors from the block, and turns the system's errors into ours."""
    try:
        yield
    except OvmeshError as error:
        error.path = error.path or path
        raise
    except OSError as error:
        raise OvmeshError(error.strerror or str(error), path) from error
