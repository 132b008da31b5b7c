"""Reads zips, and refuses those that would unpack to far more than they hold, or whose names leave them."""

import errno
import os
import re
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path

from .names import fold
from .suffixes import IMAGE_SUFFIXES

MOST_MEMBERS = 200_000
DEEPEST_NAME = 64
HIGHEST_RATIO = 200
"""Models and pictures shrink to a twentieth at best. Only an image of one colour does more, up to the sizes below."""
FREE_BYTES, FREE_IMAGE_BYTES, FREE_TOTAL_BYTES = 16 << 20, 128 << 20, 256 << 20
LARGEST_MEMBER = 2 << 30
LEAVES_ARCHIVE = re.compile(r"^/|(^|/)(\.\.(/|$)|[A-Za-z]:)")
ENCRYPTED, UTF8_NAME = 0x1, 0x800
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


def _refusal(cause: str) -> OSError:
    """Returns the error of a file that cannot be read, which every reader of files handles."""
    return OSError(errno.EIO, cause)


def stored_name(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.encode("utf-8" if member.flag_bits & UTF8_NAME else "cp437")


def name_of(member: zipfile.ZipInfo) -> str:
    """Returns a member's path. Ogre matches its bytes, whichever encoding the zip claims."""
    name = stored_name(member).decode("utf-8", "surrogateescape").replace("\\", "/")
    if LEAVES_ARCHIVE.search(name) or "\0" in name:
        raise _refusal(f"the zip is refused, since the name {name[:200]!r} leads out of it")
    if name.count("/") > DEEPEST_NAME:
        raise _refusal(f"the zip is refused, since its folders are nested more than {DEEPEST_NAME} deep")
    return "/".join(part for part in name.split("/") if part not in ("", "."))


def _refuse_bombs(members: list[zipfile.ZipInfo], size: int) -> None:
    if len(members) > MOST_MEMBERS:
        raise _refusal(f"the zip is refused, since it holds more than {MOST_MEMBERS:,} files")
    if len({member.header_offset for member in members}) < len(members):
        raise _refusal("the zip is refused as a bomb, since its files overlap")
    sizes = [("it", sum(member.file_size for member in members), max(FREE_TOTAL_BYTES, HIGHEST_RATIO * size))]
    for member in (member for member in members if member.file_size > FREE_BYTES):
        free = FREE_IMAGE_BYTES if member.filename.lower().endswith(IMAGE_SUFFIXES) else FREE_BYTES
        allowed = min(LARGEST_MEMBER, max(free, HIGHEST_RATIO * min(member.compress_size, size)))
        sizes.insert(0, (repr(member.filename[:200]), member.file_size, allowed))
    for what, unpacked, allowed in sizes:
        if unpacked > allowed:
            raise _refusal(f"the zip is refused as a bomb, since {what} would unpack to {unpacked >> 20:,} MB")


class Archive:
    """The directory of a zip. The file is open only during a read, so that Windows lets it be replaced."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            try:
                self.directory = zipfile.ZipFile(file)
            except DAMAGE as error:
                raise _refusal(f"this is no zip, or a damaged one ({error})") from error
            _refuse_bombs(self.directory.infolist(), os.fstat(file.fileno()).st_size)
        self._files: dict[str, zipfile.ZipInfo] = {}
        self._folders: dict[str, dict[str, bool]] = {"": {}}
        for member in self.directory.infolist():
            name, is_folder = name_of(member), member.orig_filename.endswith(("/", "\\"))
            if name and not is_folder:
                self._files[name] = member
            while name:
                name, _, last = name.rpartition("/")
                self._folders.setdefault(fold(name), {})[last], is_folder = is_folder, True
        self._folded = {fold(name): member for name, member in self._files.items()}

    def listing(self, folder: str) -> dict[str, bool]:
        return self._folders.get(fold(folder), {})

    def has_folder(self, name: str) -> bool:
        return fold(name) in self._folders

    def has_file(self, name: str) -> bool:
        return fold(name) in self._folded

    def names(self) -> list[str]:
        return sorted(self._files)

    def member(self, name: str) -> zipfile.ZipInfo | None:
        return self._files.get(name) or self._folded.get(fold(name))

    def read(self, name: str) -> bytes:
        if (member := self.member(name)) is None:
            raise FileNotFoundError(errno.ENOENT, "the zip holds no such file")
        if member.flag_bits & ENCRYPTED:
            raise _refusal("this file of the zip needs a password; unpack it first")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _refusal("this file of the zip is packed by another method than Deflate, which Ogre cannot read")
        with self.path.open("rb") as self.directory.fp:
            try:
                with self.directory.open(member) as file:
                    return file.read(member.file_size)  # With no size, it would unpack all that a false one hides.
            except DAMAGE as error:
                raise _refusal(f"this file of the zip is damaged ({error})") from error


def open_archive(path: Path) -> Archive:
    state = path.stat()
    if not path.is_file():
        raise _refusal("this is no zip")
    found = _read_directory(path.absolute(), state.st_mtime_ns, state.st_ctime_ns, state.st_size, state.st_ino)
    if isinstance(found, str):
        raise _refusal(found)
    return found


@lru_cache(maxsize=32)
def _read_directory(path: Path, *_state: int) -> Archive | str:
    """Returns the directory, or why the zip is refused."""
    try:
        return Archive(path)
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return str(error.strerror)
