"""The record of the files that were written into a folder: from which source, and with what content."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from ..model.errors import OvmeshError, about_file
from .digests import digest, digest_file, stamp_of
from .game_layout import real_path
from .names import fold
from .suffixes import TEXT_SUFFIXES
from .zip_paths import outside_zips

HIDDEN_FOLDER = ".ovmesh"
FILE_NAME = "written.jsonl"
FORMAT_VERSION = 1
SMALL_FILE = 1 << 20
DAMAGED = "this record of earlier exports is damaged; restore it, or delete it"

Record = TypeVar("Record")


@dataclass(frozen=True)
class Source:
    """What an export is made from: a file, or a `.blend` that was never saved. With neither, it owns no output."""

    file: Path | None = None
    unsaved_id: str = ""
    """What a `.blend` is, or was, known by before it is saved."""
    takes_over: bool = False
    """Whether it may replace the files of other sources as it would its own, after a backup."""
    signature: str = ""
    """For `ovmesh convert --update`: of the inputs and options."""

    def marks(self, folder: Path) -> list[str]:
        """Returns what an entry knows this source by. They are digests, since no output may hold a path."""
        if self.file is None:
            return [self.unsaved_id] if self.unsaved_id else []
        paths = [real_path(self.file)]
        with suppress(ValueError):  # On another drive.
            # This one holds when source and output are moved together, or checked out elsewhere.
            paths.append(Path(os.path.relpath(paths[0], real_path(folder))))
        return [digest(os.fsencode(path.as_posix()))[:16] for path in paths]


@dataclass
class Entry:
    name: str
    """The file's path below the folder."""
    digest: str = ""
    marks: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    """The names of what it was made of, since one source may hold several models."""
    definitions: list[str] = field(default_factory=list)
    """The materials and programs that it relies on, each after its namespace."""
    signature: str = ""
    """Equal for as long as writing it again would give the same."""
    outputs: list[str] = field(default_factory=list)
    """With a conversion's signature: the files that it wrote."""
    details: dict[str, Any] = field(default_factory=dict)
    """What only its format knows."""
    stamp: str = ""
    """Of a large file: its size and time, which spare reading it while they are the same."""
    added_by: str = field(default="", compare=False)
    """The run that added the file, if that run can be restored."""

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value})

    def matches(self, path: Path) -> bool:
        """Tells whether the file is as it was written. Version control may change line ends, which is no edit."""
        with about_file(path):
            if (self.stamp and self.stamp == stamp_of(path)) or self.digest == digest_file(path):
                return True
            is_text = path.name.lower().endswith(TEXT_SUFFIXES) and path.is_file()
            return is_text and self.digest == digest(path.read_bytes().replace(b"\r\n", b"\n"))

    def set_details(self, record: Any) -> None:
        self.details = asdict(record)


def load_record(kind: type[Record], stored: object, path: Path) -> Record:
    """Builds a dataclass from JSON, or from its values, and refuses those of the wrong type."""
    try:
        return _checked(kind, json.loads(stored) if isinstance(stored, bytes) else stored)
    except (ValueError, TypeError, RecursionError) as error:
        raise OvmeshError(DAMAGED, path) from error


def _checked(kind: Any, value: Any) -> Any:
    if type(value) is kind:
        return value
    container = dict if is_dataclass(kind) else get_origin(kind) or kind
    if kind is not Any and not isinstance(value, container):
        raise TypeError(kind)
    if is_dataclass(kind):
        return kind(**{f.name: _checked(f.type, value[f.name]) for f in fields(kind) if f.name in value})  # type: ignore[operator]
    if container is dict:
        return {key: _checked(get_args(kind)[1], inner) for key, inner in value.items()}
    return [_checked(get_args(kind)[0], inner) for inner in value] if container is list else value


@dataclass
class _Header:
    version: int = FORMAT_VERSION
    edition: str = ""
    """Changes whenever the file is written anew."""


class Manifest:
    """A line for each file, of which the last counts. Lines are appended, so that a batch takes linear time.

    The records in the `older` folders are only read. They date from when the game had another root, or none.
    """

    def __init__(self, folder: Path, older: Iterable[Path] = ()) -> None:
        folder = outside_zips(folder)
        self.folder, self.path = folder, folder / HIDDEN_FOLDER / FILE_NAME
        records = {other: other / HIDDEN_FOLDER / FILE_NAME for other in older if other != folder}
        self._older = [other for other, record in records.items() if os.path.isfile(record)]  # noqa: PTH113
        self._older_entries: dict[str, Entry] = {}
        self._prefix = folder.as_posix().rstrip("/") + "/"
        self.size, self.was_read = 0, False
        self._header, self._line_count = b"", 0
        self._entries: dict[str, Entry] = {}
        self._lengths: dict[str, int] = {}
        self._live_size = 0
        """The sum of `_lengths`, which are those of each file's last line."""

    def refresh(self) -> None:
        """Reads what was added since the last call."""
        if not self.was_read:
            self._older_entries = {fold(e.name): e for other in self._older[::-1] for e in self._read_older(other)}
        self.was_read = True
        if not self.path.exists():
            self.size, self._header, self._line_count, self._entries = 0, b"", 0, {}
            return
        with about_file(self.path), self.path.open("rb") as file:
            if (header := file.readline()) != self._header or os.fstat(file.fileno()).st_size < self.size:
                if header and load_record(_Header, header, self.path).version > FORMAT_VERSION:
                    raise OvmeshError("this record of earlier exports is from a later release; update io_ovmesh")
                self.size, self._header, self._line_count, self._entries = len(header), header, 0, {}
            file.seek(self.size)
            for line in file:
                if line.strip():
                    entry = load_record(Entry, line, self.path)
                    self._live_size += len(line) - self._lengths.get(name := fold(entry.name), 0)
                    self._entries.pop(name, None)  # They stay in the order of their last lines.
                    self._entries[name], self._lengths[name] = entry, len(line)
                self.size, self._line_count = self.size + len(line), self._line_count + 1

    def _read_older(self, folder: Path) -> Iterator[Entry]:
        with suppress(OvmeshError):  # Its files then count as someone else's.
            (older := Manifest(folder)).refresh()
            for entry in older.entries():
                if name := self.name_of(folder / entry.name):
                    marks = [*entry.marks[:1], *(self._older_mark(mark, folder) for mark in entry.marks[1:])]
                    outputs = [self.name_of(folder / output) for output in entry.outputs]
                    yield replace(entry, name=name, marks=marks, outputs=outputs, added_by="")

    def _older_mark(self, mark: str, folder: Path) -> str:
        """Ties a mark to its record, since a source's relative path means another file from another folder."""
        return f"{mark} {os.path.relpath(folder, self.folder)}"

    def all_marks_of(self, source: Source) -> list[str]:
        """Returns what this record and the older ones know a source by."""
        older = (self._older_mark(mark, folder) for folder in self._older for mark in source.marks(folder)[1:])
        return list(filter(None, (*source.marks(self.folder), *older, source.unsaved_id)))

    def name_of(self, path: Path) -> str:
        """Returns a file's path below the folder; empty for one elsewhere. Path's own way is slow."""
        return text[len(self._prefix) :] if (text := path.as_posix()).startswith(self._prefix) else ""

    def get(self, path: Path) -> Entry | None:
        entry = self._entries.get(name := fold(self.name_of(path))) or self._older_entries.get(name)
        return entry if entry and entry.digest else None

    def entries(self) -> list[Entry]:
        """Returns those of files that we wrote, the latest last."""
        older = (entry for name, entry in self._older_entries.items() if name not in self._entries)
        return [entry for entry in (*older, *self._entries.values()) if entry.digest]

    def details_of(self, entry: Entry, kind: type[Record]) -> Record:
        return load_record(kind, entry.details, self.path)

    def append(self, entries: Iterable[Entry]) -> None:
        """Adds lines. An entry with no digest says that the file is no longer ours."""
        if lines := "".join(f"{entry.to_json()}\n" for entry in entries):
            with about_file(self.path), self.path.open("ab+") as file:
                file.seek(max(0, self.size - 1))
                # An editor may have dropped the last line's end.
                start = _new_header() if not self.size else "" if file.read(1) == b"\n" else "\n"
                file.write((start + lines).encode())

    def compact(self, scratch: Path) -> None:
        """Drops the lines that later ones have replaced, once they are most of the file."""
        # The line of a scene can be longer than all the others together.
        if self._line_count > 2 * len(self._entries) or self.size > 2 * self._live_size + SMALL_FILE:
            self.refresh()
            scratch.write_bytes((_new_header() + "".join(f"{entry.to_json()}\n" for entry in self.entries())).encode())
            scratch.replace(self.path)


def _new_header() -> str:
    return json.dumps(asdict(_Header(edition=os.urandom(4).hex()))) + "\n"
