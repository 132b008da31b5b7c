"""The one error that io_ovmesh raises."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# C0, DEL and C1, Unicode's line breaks, and what changes the direction of text.
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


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
    """Returns the text as one line that is safe for a terminal, with control characters as in `\\x1b`."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], decodable(text))


def decodable(text: str) -> str:
    """Returns the text with bytes that did not decode spelled out, as in `\\xe4`."""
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
