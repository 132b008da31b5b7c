"""What earlier exports wrote. Only with that can the next one tell its own work from the user's."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from ...files.digests import digest
from ...files.names import FileNames, safe_file_name
from ...files.staging import Staging
from ...files.suffixes import stem_of
from ...model.errors import OvmeshError, about_file

FILE_NAME = "ovmesh.json"
FOLDERS = ("Models", "Materials", "Textures")


@dataclass
class FileRecord:
    stem: str
    suffix: str
    written: str = ""
    """A checksum or, of a file that can be merged, the text that Blender's side gave."""
    signature: str = ""
    """Of what it was made from."""


@dataclass
class SceneRecord:
    written: str = ""
    """The actors as Blender's side gave them, before they were merged."""
    ids: dict[str, int] = field(default_factory=dict)
    """By the name of the object or instance."""


class Ledger:
    """It lies with the models, materials and textures, in a folder named after the scene."""

    def __init__(self, scene: Path, staging: Staging) -> None:
        self.folder, self._staging = scene.with_name(safe_file_name(stem_of(scene))), staging
        self._files: dict[str, dict[str, FileRecord]] = {folder: {} for folder in FOLDERS}
        self._scenes: dict[str, SceneRecord] = {}
        if (path := self.folder / FILE_NAME).exists():
            with about_file(path):
                self._read(path.read_bytes())
        self.scene = self._scenes.setdefault(scene.name, SceneRecord())
        self._names = {folder: self._names_in(folder) for folder in FOLDERS}
        self._placed: set[tuple[str, str]] = set()

    def _read(self, content: bytes) -> None:
        try:
            stored = json.loads(content)
            for folder in FOLDERS:
                for label, entry in stored[folder].items():
                    self._files[folder][label] = FileRecord(*(str(entry[item.name]) for item in fields(FileRecord)))
            for name, entry in stored["scenes"].items():
                self._scenes[name] = SceneRecord(str(entry["written"]), {k: int(v) for k, v in entry["ids"].items()})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise OvmeshError("this record of earlier exports is damaged; restore it, or delete it") from error

    def _names_in(self, folder: str) -> set[str]:
        """Those of our files, and of anyone else's."""
        present = os.listdir(self.folder / folder) if (self.folder / folder).is_dir() else []  # noqa: PTH208
        return {name.casefold() for name in (*present, *(r.stem + r.suffix for r in self._files[folder].values()))}

    def place(self, folder: str, label: str, stem: str, suffix: str) -> tuple[Path, FileRecord]:
        """The file that `label` had before, else a new one. A label that this export has used is numbered."""
        while (folder, label) in self._placed:
            label += "+"
        self._placed.add((folder, label))
        record = self._files[folder].get(label)
        if record is None or record.suffix != suffix:
            offers = FileNames()
            while (name := offers.claim(stem, suffix)).casefold() in self._names[folder]:
                pass
            self._names[folder].add(name.casefold())
            record = self._files[folder][label] = FileRecord(name.removesuffix(suffix), suffix)
        return self.folder / folder / (safe_file_name(record.stem) + suffix), record

    def hold(self, path: Path) -> None:
        """Keeps this export from replacing a file that it refers to as it is."""
        for label, record in self._files.get(path.parent.name, {}).items():
            if path == self.folder / path.parent.name / (record.stem + record.suffix):
                self._placed.add((path.parent.name, label))

    def stage(self, folder: str, label: str, stem: str, suffix: str, signature: str, make: Callable[[], bytes]) -> Path:
        """A file stays while its signature is the same. One that the user has changed is otherwise backed up."""
        path, record = self.place(folder, label, stem, suffix)
        if record.signature != signature or not path.exists():
            content = make()
            with about_file(path):
                is_ours = not path.exists() or digest(path.read_bytes()) == record.written
            self._staging.write(path, content, backup=not is_ours)
            record.written, record.signature = digest(content), signature
        return path

    def finish(self) -> None:
        tables = {**self._files, "scenes": self._scenes}
        stored = {name: {key: asdict(record) for key, record in table.items()} for name, table in tables.items()}  # type: ignore[attr-defined]
        self._staging.write(self.folder / FILE_NAME, json.dumps(stored, indent=1).encode())
