"""Safe file names, made from any text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from pathlib import PureWindowsPath

NOT_IN_FILE_NAMES = re.compile('[<>:"/\\\\|?*\x00-\x1f\ud800-\udfff]')
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
LONGEST_STEM_BYTES = 200


@lru_cache(4096)
def last_part(reference: str) -> str:
    """Returns the file name in a reference that may be a path of any system."""
    return PureWindowsPath(reference).name


def safe_file_name(name: str) -> str:
    """Returns a name that every system accepts and that stays in its folder."""
    name = NOT_IN_FILE_NAMES.sub("_", name).encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or WINDOWS_DEVICES.match(name) else name


def fold(name: str) -> str:
    """Returns a key that is equal for names of one file on Windows or macOS, which may decompose accents."""
    return unicodedata.normalize("NFC", name).casefold()


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """Yields `name.png`, `name_2.png`, `name_3.png` and so on."""
    return (f"{stem}_{number}{suffix}" if number > 1 else stem + suffix for number in count(1))


class FileNames:
    """Hands out safe file names that differ even where letter case is ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, stem: str, suffix: str) -> str:
        name = next(name for name in numbered(safe_file_name(stem), suffix) if fold(name) not in self._taken)
        self._taken.add(fold(name))
        return name
