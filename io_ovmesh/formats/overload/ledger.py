"""What earlier exports wrote into a project. Only with that can the next one tell its own work from others'."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from ...files.digests import digest
from ...files.manifest import Entry, load_record
from ...files.names import fold, numbered, safe_file_name
from ...files.staging import Staging
from ...files.suffixes import stem_of
from ...model.errors import OvmeshError, about_file
from ...model.report import Report
from .material_file import read_ovmat
from .scene_records import Claim, SceneRecord, take_actors

FOLDERS_OF_0_1 = ("Models", "Materials", "Textures")
FOLDERS = (*FOLDERS_OF_0_1, "Sounds")
MARK_OF_0_1 = "0.1.0"
"""Stands for the unknown source of what that release wrote."""


@dataclass
class AssetRecord:
    label: str = ""
    """What it stands for in Blender."""
    written: str = ""
    """Of a file that can be merged: the text that Blender's side gave."""


@dataclass
class _SceneRecords:
    sources: list[SceneRecord] = field(default_factory=list)


class Ledger:
    """The manifest's entries for a scene, and for the assets in the folder named after it."""

    def __init__(self, staging: Staging, assets: Path, claims: Mapping[str, Claim], report: Report) -> None:
        """Opens a scene's ledger. `claims` has what each object of the `.blend` knows of its actor there."""
        self._staging, self._assets, manifest = staging, assets, staging.manifest
        self.folder = staging.named.with_name(safe_file_name(stem_of(staging.named)))
        entries = {entry.name: entry for entry in (*_migrate_0_1(self.folder, staging), *manifest.entries())}
        entry = entries.get(manifest.name_of(staging.named)) or manifest.get(staging.named)
        self.scene = SceneRecord(staging.marks)
        self._others = manifest.details_of(entry, _SceneRecords).sources if entry else []
        # This source's own record comes first, since it is newer than any that its objects also know.
        for record in sorted(self._others, key=lambda record: not staging.is_own_source(record.marks)):
            is_own = staging.is_own_source(record.marks)
            take_actors(self.scene, record, claims, is_own, MARK_OF_0_1 in record.marks, report)
        self._others = [record for record in self._others if record.ids]

        self._names = {fold(name) for name in entries}
        self._own: dict[tuple[str, str], Entry] = {}
        self._listed: set[Path] = set()
        self._placed: set[tuple[str, str]] = set()
        held = self._assets_of_others()
        for entry in entries.values():
            is_inherited = not set(entry.marks).isdisjoint(self.scene.inherited) and fold(entry.name) not in held
            if (folder := self._folder_of(entry)) and (is_inherited or staging.is_own_source(entry.marks)):
                self._own[folder, manifest.details_of(entry, AssetRecord).label] = entry

    def _folder_of(self, entry: Entry) -> str:
        """Returns the one of FOLDERS that a file lies in, since a record must not decide where we write."""
        path = PurePosixPath(entry.name)
        is_ours = path.parent.parent.as_posix() == self._staging.manifest.name_of(self.folder)
        is_safe = path.parent.name in FOLDERS and safe_file_name(path.stem) == path.stem
        return path.parent.name if is_ours and is_safe else ""

    def _assets_of_others(self) -> set[str]:
        """Returns the folded entry names of all that the actors of other sources show."""
        entities = [entity for record in self._others for node in record.actors().values() for entity in node.entities]
        materials = {name for entity in entities for name in entity.materials.values()}
        references = materials | {entity.mesh for entity in entities}
        for name in materials if self.scene.inherited else ():
            with suppress(OvmeshError):
                references.update(read_ovmat(self._assets / name).textures())
        return {fold(f"{self._assets.name}/{reference}") for reference in references}

    def place(self, folder: str, label: str, stem: str, suffix: str) -> tuple[Path, str, Entry | None]:
        """Returns the file that `label` had before, else a new one; the label, numbered if need be; and its entry."""
        while (folder, label) in self._placed:
            label += "+"
        self._placed.add((folder, label))
        if (entry := self._own.get((folder, label))) and entry.name.endswith(suffix):
            return self._staging.folder / entry.name, label, entry
        name_of = self._staging.manifest.name_of
        if (directory := self.folder / folder) not in self._listed:
            self._listed.add(directory)
            with suppress(OSError):
                self._names |= {fold(name_of(directory / name)) for name in os.listdir(directory)}  # noqa: PTH208
        paths = (directory / name for name in numbered(safe_file_name(stem), suffix))
        path = next(path for path in paths if fold(name_of(path)) not in self._names)
        self._names.add(fold(name_of(path)))
        return path, label, None

    def hold(self, path: Path) -> None:
        """Keeps this export from replacing a file that it refers to as it is."""
        if key := self._labels_by_file.get(path):
            self._placed.add(key)

    @cached_property
    def _labels_by_file(self) -> dict[Path, tuple[str, str]]:
        return {self._staging.folder / entry.name: key for key, entry in self._own.items()}

    def stage(self, folder: str, label: str, stem: str, suffix: str, signature: str, make: Callable[[], bytes]) -> Path:
        """Stages a file, unless it is there and its signature is the same."""
        path, label, entry = self.place(folder, label, stem, suffix)
        if entry is None or entry.signature != signature or not path.exists():
            self._staging.write(path, make())
            self._staging.entry(path).signature = signature
            self._staging.entry(path).set_details(AssetRecord(label))
        return path

    def stage_merged(
        self, folder: str, label: str, stem: str, suffix: str, ours: bytes, merge: Callable[[bytes, Path], bytes]
    ) -> Path:
        """Stages a file that the editor may change too. `merge` is given the last `ours`, and the file."""
        path, label, entry = self.place(folder, label, stem, suffix)
        before = self._staging.manifest.details_of(entry, AssetRecord).written.encode() if entry else b""
        if before != ours or not path.exists():
            self._staging.write(path, merge(before, path) if before and path.exists() else ours)
            self._staging.entry(path).set_details(AssetRecord(label, ours.decode()))
        return path

    def finish(self) -> None:
        self._staging.entry(self._staging.named).set_details(_SceneRecords([*self._others, self.scene]))


@dataclass
class _File01:
    stem: str
    suffix: str
    written: str
    signature: str


@dataclass
class _Ledger01:
    Models: dict[str, _File01]
    Materials: dict[str, _File01]
    Textures: dict[str, _File01]
    scenes: dict[str, SceneRecord]


def _migrate_0_1(folder: Path, staging: Staging) -> list[Entry]:
    """Moves the `ovmesh.json` of release 0.1.0 into the manifest, and returns its entries."""
    path, manifest = folder / "ovmesh.json", staging.manifest
    if not path.is_file():
        return []
    with about_file(path):
        stored = load_record(_Ledger01, path.read_bytes(), path)
    entries = []
    for kind in FOLDERS_OF_0_1:
        for label, file in getattr(stored, kind).items():
            name = manifest.name_of(folder / kind / (safe_file_name(file.stem) + "." + safe_file_name(file.suffix)))
            text = file.written if kind == "Materials" else ""
            checksum = digest(text.encode(errors="replace")) if text else file.written
            entries.append(Entry(name, checksum, [MARK_OF_0_1], signature=file.signature))
            entries[-1].set_details(AssetRecord(label, text))
    for name, record in stored.scenes.items():
        record.marks = [MARK_OF_0_1]
        scene = folder.with_name(name if name == staging.named.name else safe_file_name(name))
        entries.append(Entry(manifest.name_of(scene), MARK_OF_0_1, record.marks))
        entries[-1].set_details(_SceneRecords([record]))
    entries = [entry for entry in entries if manifest.get(manifest.folder / entry.name) is None]
    staging.amend(entries)
    staging.remove(path)
    return entries
