"""Safe file names, made from any text."""

import re
from pathlib import PureWindowsPath

NOT_IN_FILE_NAMES = re.compile('[<>:"/\\\\|?*\x00-\x1f\ud800-\udfff]')
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
LONGEST_STEM_BYTES = 200


def last_part(reference: str) -> str:
    """The file name in a reference that may be a path of any system."""
    return PureWindowsPath(reference).name


def safe_file_name(name: str) -> str:
    """A name that every system accepts and that stays in its folder."""
    name = NOT_IN_FILE_NAMES.sub("_", name).encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or WINDOWS_DEVICES.match(name) else name


class FileNames:
    """Hands out safe file names that differ even where letter case is ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, stem: str, suffix: str) -> str:
        stem = safe_file_name(stem)
        name, number = stem + suffix, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}_{number}{suffix}"
        self._taken.add(name.casefold())
        return name
