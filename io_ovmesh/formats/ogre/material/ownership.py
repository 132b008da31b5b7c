"""Which definitions and textures of a target folder an export may replace."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ....files.names import fold
from ....files.suffixes import SCRIPT_SUFFIXES
from ..output_folder import OutputFolder
from .own_scripts import DefinitionRecord, read_own
from .script_index import ScriptIndex


@dataclass(frozen=True)
class MaterialIdentity:
    """What tells a Blender material from its namesakes."""

    fingerprints: Container[str] = ()
    """Those that it was exported with."""
    name: str = ""
    """Counts only in a saved `.blend`, where a headless export cannot store fingerprints."""


class ScriptOwnership:
    def __init__(self, folder: OutputFolder, script_index: ScriptIndex) -> None:
        self.staging, self._folder = (staging := folder.staging), folder.path
        self.replaced, self.spared, manifest = folder.replaced, folder.spared, staging.manifest
        self._is_shared = bool(folder.finder.game and folder.finder.game.script_folder)
        self._has_other_users = cache(folder.has_other_users)
        paths = script_index.finder.with_suffix(SCRIPT_SUFFIXES, staging.named)
        self.known = {path: script for path in paths if (script := read_own(path, script_index, manifest))}
        self.writable = {
            path: script
            for path, script in self.known.items()
            if script.intact and path.parent in (self._folder, folder.scripts) and not path.is_symlink()
        }
        self._file_records: dict[str, list[tuple[Path, DefinitionRecord]]] = {}
        for path, script in self.known.items():
            for record in script.records.values():
                for name in record.files:
                    self._file_records.setdefault(name, []).append((path, record))

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        users: dict[str, set[str]] = {}
        for entry in self.staging.manifest.entries():
            path = self.staging.folder / entry.name
            # A game's folder of scripts serves the meshes of all its folders.
            for definition in entry.definitions if path.parent == self._folder or self._is_shared else ():
                users.setdefault(definition, set()).add(path.name if path.parent == self._folder else str(path))
        return users

    def users_of(self, record: DefinitionRecord) -> set[str]:
        """Returns the names of the files that were exported with a definition."""
        manifest = self.staging.manifest
        earlier = {name for name in record.users if manifest.get(self._folder / name) is None}
        return earlier | self._users.get(" ".join(record.defines), set())

    def other_users(self, record: DefinitionRecord) -> list[str]:
        # Release 0.1.0 called `a.mesh.xml` just `a.mesh`.
        own = self.replaced | {fold(name) for name in record.users if f"{fold(name)}.xml" in self.replaced}
        return sorted(name for name in self.users_of(record) if fold(name) not in own)

    def may_replace(self, record: DefinitionRecord, material: MaterialIdentity) -> bool:
        """Allows it if only this export's files use a definition, or it is this material's and no other source does."""
        others, manifest = self.other_users(record), self.staging.manifest
        if not others and (users := self.users_of(record)):
            recorded = filter(None, (manifest.get(self._folder / name) for name in users))
            is_own = all(self.staging.is_own_source(entry.marks) for entry in recorded)
            # A copy of another source's mesh is in no record.
            return (
                is_own or record.fingerprint in material.fingerprints or not self._has_other_users(record.defines[-1])
            )
        entries = [manifest.get(self._folder / name) for name in others]
        is_same = record.fingerprint in material.fingerprints or (
            bool(material.name and entries) and material.name == record.material and all(entries)
        )
        is_own = all(entry is None or self.staging.is_own_source(entry.marks) for entry in entries)
        return is_same and is_own and self.spared.isdisjoint(map(fold, others))

    def has_file(self, name: str) -> bool:
        """Tells whether a texture or shader was written for a script of ours."""
        return name in self._file_records

    def wrote_file(self, name: str, digest: str) -> bool:
        return any(record.files[name] == digest for _, record in self._file_records.get(name, ()))

    def may_replace_file(self, material: MaterialIdentity, name: str, digest: str) -> bool:
        return self.wrote_file(name, digest) and all(
            path in self.writable and self.may_replace(record, material) for path, record in self._file_records[name]
        )
