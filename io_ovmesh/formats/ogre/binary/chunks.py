"""Ogre's binary container: a header string, then nested chunks of an id and a length."""

import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ....model.errors import OvmeshError
from ....model.report import Report
from ....model.vertices import Array
from ...common.names import decode_name, encode_name

HEADER_ID = 0x1000
HEADER_SIZE = 6
BYTE_ORDER_OF_START = {b"\x00\x10": "little", b"\x10\x00": "big"}
PREFIXES: dict[str, Literal["<", ">"]] = {"little": "<", "big": ">"}
LONGEST_NAME = 65_536
MAX_UNKNOWN_CHUNKS = 1_000

Member = TypeVar("Member", bound=IntEnum)


def chunk_dtype(fields: list[Any]) -> np.dtype[Any]:
    """Returns a whole chunk of fixed size, header included, as one record."""
    return np.dtype([("id", "u2"), ("length", "u4"), *fields])


class ChunkReader:
    """Walks chunks by id, as Ogre does, because most real files store wrong lengths."""

    def __init__(self, data: bytes, encoding: str, report: Report) -> None:
        self.data = data
        self.encoding = encoding
        self.report = report
        self.byte_order = BYTE_ORDER_OF_START[data[:2]]
        self.prefix = PREFIXES[self.byte_order]
        self.offset = 2
        self.known_ids: Collection[int] = ()
        self.length = 0
        """What the chunk last entered claims as its length."""
        self.claimed_end = 0
        self._unknown_chunks = 0
        self.header = self.raw_string().decode("latin-1")

    @property
    def left(self) -> int:
        return len(self.data) - self.offset

    def error(self, cause: str) -> OvmeshError:
        return OvmeshError(cause, place=f"byte {self.offset}")

    def cut_short(self, detail: str) -> OvmeshError:
        return self.error(f"the file is cut short or damaged: {detail}")

    def advance(self, size: int, what: str) -> int:
        """Claims the next bytes and returns where they start. Nothing is allocated before this check."""
        if size > self.left:
            raise self.cut_short(f"{size:,} bytes are needed for {what}, and {self.left:,} are left")
        self.offset += size
        return self.offset - size

    def fields(self, layout: str) -> tuple[Any, ...]:
        layout = self.prefix + layout
        return struct.unpack_from(layout, self.data, self.advance(struct.calcsize(layout), "a chunk's fields"))

    def field(self, code: str) -> Any:
        return self.fields(code)[0]

    def member(self, kind: type[Member], number: int, what: str) -> Member:
        try:
            return kind(number)
        except ValueError:
            raise self.error(f"unknown {what}, {number}") from None

    def raw_string(self) -> bytes:
        end = self.data.find(b"\n", self.offset, self.offset + LONGEST_NAME + 1)
        if end < 0:
            raise self.cut_short(f"a name has no end within {min(self.left, LONGEST_NAME):,} bytes")
        return self.data[self.advance(end + 1 - self.offset, "a name") : end].removesuffix(b"\r")

    def string(self) -> str:
        return decode_name(self.raw_string(), self.encoding, self.report)

    def view(self, dtype: DTypeLike, count: int, what: str) -> Array:
        """Returns a read-only array, in the file's byte order."""
        stored = np.dtype(dtype).newbyteorder(self.prefix)
        return np.frombuffer(self.data, stored, count, self.advance(stored.itemsize * count, f"{count:,} {what}"))

    def array(self, dtype: DTypeLike, count: int, what: str) -> Array:
        return self.view(dtype, count, what).astype(dtype)

    def indices(self, count: int, wide: bool) -> Array:
        return self.array(np.uint32 if wide else np.uint16, count, "indices")

    def children(self, *ids: int) -> Iterator[int]:
        """Enters each following chunk while it is one of `ids`."""
        while self.left >= HEADER_SIZE:
            chunk, length = struct.unpack_from(self.prefix + "HI", self.data, self.offset)
            if chunk in ids:
                self.length, self.claimed_end = length, self.offset + length
                self.offset += HEADER_SIZE
                yield chunk
            elif chunk not in self.known_ids and HEADER_SIZE <= length <= self.left:
                self._skip_unknown(chunk, length)
            else:
                return

    def _skip_unknown(self, chunk: int, length: int) -> None:
        self._unknown_chunks += 1
        if self._unknown_chunks > MAX_UNKNOWN_CHUNKS:
            raise self.error(f"more than {MAX_UNKNOWN_CHUNKS:,} unknown chunks")
        self.report.warn("Unknown chunks were left out (Ogre stops reading at the first)", f"{chunk:#06x}")
        self.offset += length

    def enter(self, chunk: int) -> bool:
        """Enters the next chunk if it has this id."""
        return next(self.children(chunk), None) is not None

    def expect(self, chunk: int, what: str) -> None:
        if not self.enter(chunk):
            raise self.cut_short(f"{what} (chunk {chunk:#06x}) should come here")

    def run(self, record: np.dtype[Any], what: str, same_length: bool = False) -> Array:
        """Reads the chunk just entered and all like it that follow, as records of a `chunk_dtype`."""
        self.offset -= HEADER_SIZE
        stored = record.newbyteorder(self.prefix)
        rest = np.frombuffer(self.data, stored, self.left // stored.itemsize, self.offset)
        count, window = 1, 256
        while count < len(rest):
            ahead = rest[count : count + window]
            alike = ahead["id"] == rest["id"][0]
            if same_length:
                alike &= ahead["length"] == self.length
            if not alike.all():
                count += int(alike.argmin())
                break
            count, window = count + len(ahead), window * 4
        return self.view(record, count, what)

    def finish(self) -> None:
        """Accounts for the bytes after the last chunk that was understood."""
        rest = self.data[self.offset :]
        if len(rest) >= 2 and (chunk := struct.unpack_from(self.prefix + "H", rest)[0]) in self.known_ids:
            raise self.cut_short(f"chunk {chunk:#06x} is incomplete or out of place")
        if rest.strip(b"\0\r\n\x1a "):
            self.report.warn("Bytes after the last known chunk were left out", f"{len(rest):,} from byte {self.offset}")


class ChunkWriter:
    """Builds a file of chunks with exact lengths in `data`."""

    def __init__(self, header: str, byte_order: str, encoding: str) -> None:
        self.data = bytearray()
        self.encoding = encoding
        self.prefix = PREFIXES[byte_order]
        self.fields("Hs", HEADER_ID, header)

    def fields(self, layout: str, *values: Any) -> None:
        """Writes values by the codes of `struct`, one for each; `s` is a name."""
        if (place := layout.find("s")) >= 0:
            self.fields(layout[:place], *values[:place])
            self.data += encode_name(values[place], self.encoding) + b"\n"
            self.fields(layout[place + 1 :], *values[place + 1 :])
            return
        try:
            self.data += struct.pack(self.prefix + layout, *values)
        except (struct.error, OverflowError) as error:
            raise OvmeshError(f"a count or value among {values} is more than the format can hold") from error

    def array(self, values: Array, dtype: DTypeLike) -> None:
        stored = np.dtype(dtype).newbyteorder(self.prefix)
        self.data += np.ascontiguousarray(values, stored).reshape(-1).view(np.uint8).data

    def indices(self, indices: Array) -> None:
        self.array(indices, np.uint32 if is_wide(indices) else np.uint16)

    def short_chunk(self, chunk: int, layout: str, *values: object) -> None:
        """Writes a chunk that holds nothing but these fields."""
        with self.chunk(chunk, layout, *values):
            pass

    def run(self, chunk: int, record: np.dtype[Any], **columns: Array) -> None:
        """Writes a chunk for each row of the columns."""
        records = np.empty(len(next(iter(columns.values()))), record)
        records["id"], records["length"] = chunk, record.itemsize
        for name, values in columns.items():
            records[name] = values
        self.array(records, record)

    @contextmanager
    def chunk(self, chunk: int, layout: str = "", *values: object) -> Iterator[None]:
        """Writes a chunk that starts with these fields, and holds what the block writes."""
        start = len(self.data)
        self.fields("HI" + layout, chunk, 0, *values)
        yield
        if (length := len(self.data) - start) >= 2**32:
            raise OvmeshError("the file would be larger than the 4 GB that the format can hold")
        struct.pack_into(self.prefix + "HI", self.data, start, chunk, length)


def is_wide(indices: Array) -> bool:
    return indices.dtype.itemsize > 2
