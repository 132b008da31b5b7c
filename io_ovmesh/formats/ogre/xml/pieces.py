"""Cuts the long lists out of large mesh XML, so that several processes can each give pieces to lxml.

A cut is only a guess. It holds if lxml finds every piece well-formed, and in the rest of the file finds a marker where
each list was. Otherwise nothing from here is used, and the file is read in one go.
"""

import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, tee
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ....model.errors import OvmeshError
from ...common.parallel_map import ParallelMap
from ...common.xml_input import ElementError, root_of
from .blocks import BlockReader
from .tables import Tables

BLOCK_SIZE = 1 << 17
BLOCKS_IN_PIECE = 32
SMALLEST_FILE = 16 << 20  # Less is read before more processes have started.
ROW_TAGS = {
    "vertexbuffer": "vertex",
    "faces": "face",
    "lodfacelist": "face",
    "boneassignments": "vertexboneassignment",
    "pose": "poseoffset",
}
START_TAG = re.compile(rf"<({'|'.join(ROW_TAGS)})(\s[^<>]*)?(?<!/)>".encode())


class LongList(NamedTuple):
    """Its rows lie between two offsets of the file."""

    tag: str
    start_tag: bytes
    start: int
    end: int


class Piece(NamedTuple):
    """Blocks of whole rows, between the offsets in `cuts`."""

    path: str
    owner: LongList
    cuts: list[int]


def _read(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _cuts(file: BinaryIO, tag: str, start: int) -> list[int]:
    """Returns the offsets of a list's start, of rows about a block apart, and of its end."""
    cuts, end_tag, row_start = [start], f"</{tag}".encode(), f"<{ROW_TAGS[tag]}".encode()
    while (end := (block := _read(file, cuts[-1], BLOCK_SIZE)).find(end_tag)) < 0:
        if (last_row := block.rfind(row_start)) <= 0:
            raise OvmeshError(f"<{tag}> has no end in sight")
        cuts.append(cuts[-1] + last_row)
    return [*cuts, cuts[-1] + end]


def _pieces(file: BinaryIO) -> Iterator[Piece]:
    place = 0
    while block := _read(file, place, BLOCK_SIZE):
        if found := START_TAG.search(block):
            tag = found[1].decode()
            cuts = _cuts(file, tag, place + found.end())
            owner, place = LongList(tag, found[0], cuts[0], cuts[-1]), cuts[-1]
            for first in range(0, len(cuts) - 1, BLOCKS_IN_PIECE) if len(cuts) > 2 else ():
                yield Piece(file.name, owner, cuts[first : first + BLOCKS_IN_PIECE + 1])
        else:
            place += len(block)


def _rows_in(piece: Piece) -> list[bytes]:
    try:
        reader = BlockReader(piece.owner.start_tag, piece.owner.tag, ROW_TAGS[piece.owner.tag])
        with Path(piece.path).open("rb") as file:
            blocks = [reader.rows(_read(file, start, end - start)) for start, end in pairwise(piece.cuts)]
    except ElementError as error:
        raise OvmeshError(error.cause) from None  # Its node could not go back to another process.
    return [b"".join(parts) for parts in zip(*blocks, strict=True)]


def _rows_by_list(file: BinaryIO, parallel_map: ParallelMap) -> dict[LongList, list[bytearray]]:
    lists: dict[LongList, list[bytearray]] = {}
    asked, answered = tee(_pieces(file))
    for rows, piece in zip(parallel_map(_rows_in, asked), answered, strict=True):
        for data, more in zip(lists.setdefault(piece.owner, [bytearray() for _ in rows]), rows, strict=True):
            data.extend(more)
    return lists


def _without(file: BinaryIO, lists: Iterable[LongList], marker: str) -> BinaryIO:
    rest, place = io.BytesIO(), 0
    for left_out in lists:
        rest.writelines([_read(file, place, left_out.start - place), f"<{marker}/>".encode()])
        place = left_out.end
    rest.write(_read(file, place, -1))
    return rest


def tables_in_pieces(file: BinaryIO, encoding: str, parallel_map: ParallelMap) -> Tables | None:
    """Reads in parallel; None where that would not pay. Raises OvmeshError, not for users, if a cut fails."""
    if file.seek(0, io.SEEK_END) < SMALLEST_FILE or not (lists := _rows_by_list(file, parallel_map)):
        return None
    marker = f"rows-{os.urandom(8).hex()}"
    rest = _without(file, lists, marker)
    root_of(rest, ("mesh",), encoding)
    tables = Tables(rest, encoding)
    containers = [next(node.iterancestors()) for node in tables.root.iter(marker)]
    if [node.tag for node in containers] != [found.tag for found in lists]:
        raise OvmeshError("a list is not where it seemed")
    for container, (found, rows) in zip(containers, lists.items(), strict=True):
        tables.packed_rows(container, ROW_TAGS[found.tag])[:] = rows
    return tables
