"""The checksum by which a later export knows its own files. It is stored with users' work, so it must not change."""

import hashlib
from pathlib import Path

DIGITS = 32
LARGE_FILE = 4 << 20


def digest(*parts: bytes | memoryview) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part)
    return total.hexdigest()[:DIGITS]


def digest_file(path: Path) -> str:
    """Returns the digest of a file's bytes, or no text where there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def stamp_of(path: Path) -> str:
    """Returns the size and time of a large file, and no text for any other."""
    stat = path.stat() if path.is_file() else None
    return f"{stat.st_size}:{stat.st_mtime_ns}" if stat and stat.st_size >= LARGE_FILE else ""
