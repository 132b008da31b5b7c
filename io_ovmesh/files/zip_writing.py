"""Writes a zip anew with some members changed. The same files give the same bytes, on any day and in any folder."""

import copy
import zipfile
import zlib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from .zip_archives import UTF8_NAME, name_of, open_archive, stored_name

MS_DOS = 0
HIGHEST_RATIO = 100
"""Recent releases of Ogre refuse a member that shrinks more, as an image of one colour does."""
BLOCK_SIZE = 1 << 20


class _KeptMember(zipfile.ZipInfo):
    """Keeps the bytes of its name, which `zipfile` would spell anew in UTF-8."""

    __slots__ = ()

    def _encodeFilenameFlags(self) -> tuple[bytes, int]:  # noqa: N802
        return stored_name(self), self.flag_bits


def write_zip(file: BinaryIO, path: Path, changes: Mapping[str, Path | None]) -> None:
    """Writes the zip at `path`, if there is one, with the new content of some names; None removes a member."""
    old = open_archive(path) if path.exists() else None
    members = old.directory.infolist() if old else []
    replaced = {name_of(found): name for name in changes if old and (found := old.member(name))}
    rows: list[tuple[str, zipfile.ZipInfo | None]] = [(name_of(member), member) for member in members]
    was_sorted = all(first[0] <= second[0] for first, second in pairwise(rows))
    rows += [(name, None) for name in sorted(changes.keys() - replaced.values())]
    if was_sorted:  # So that the order in which a batch adds its files does not show.
        rows.sort(key=lambda row: row[0])
    ends = dict(pairwise([*sorted({m.header_offset for m in members}), old.directory.start_dir if old else 0]))
    with zipfile.ZipFile(file, "w") as new:
        new.comment = old.directory.comment if old else b""
        for name, member in rows:
            if member and name not in replaced:
                _copy_packed(path, member, ends[member.header_offset], new)
            elif (not member or (old and old.member(name) is member)) and (part := changes[replaced.get(name, name)]):
                _add(part, name, member, new)


def _add(part: Path, name: str, replaced: zipfile.ZipInfo | None, new: zipfile.ZipFile) -> None:
    has_own_encoding = replaced and not replaced.flag_bits & UTF8_NAME
    member = _KeptMember(replaced.orig_filename) if replaced and has_own_encoding else zipfile.ZipInfo(name)
    content = part.read_bytes()
    looks_like_bomb = len(content) > HIGHEST_RATIO * len(zlib.compress(content, wbits=-zlib.MAX_WBITS))
    member.compress_type, member.create_system = zipfile.ZIP_STORED if looks_like_bomb else zipfile.ZIP_DEFLATED, MS_DOS
    new.writestr(member, content)


def _copy_packed(path: Path, member: zipfile.ZipInfo, end: int, new: zipfile.ZipFile) -> None:
    """Copies a member without unpacking it, which is quick and keeps even one that we cannot read."""
    assert new.fp is not None
    kept = copy.copy(member)
    kept.__class__, kept.header_offset = _KeptMember, new.start_dir
    with path.open("rb") as old:
        old.seek(member.header_offset)
        while (left := end - old.tell()) > 0 and (block := old.read(min(BLOCK_SIZE, left))):
            new.fp.write(block)
    new.filelist.append(kept)
    new.start_dir = new.fp.tell()
