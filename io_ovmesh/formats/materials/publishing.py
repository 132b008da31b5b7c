"""Puts materials into a target folder, so that nothing there is lost and no name is defined twice."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from ...files.lookup import ResourceFinder
from ...files.names import last_part, safe_file_name
from ...files.staging import Staging
from ...files.suffixes import JSON_SUFFIX, stem_of, suffix_of
from ...model.material import Datablock, Definition, Texture
from ...model.report import Report
from .catalogue import SCRIPT_SUFFIXES, catalogue_of
from .own_scripts import OwnScript, Record, fingerprint, read_own
from .references import BUILT_IN, Key, file_references, key_of, named, with_files
from .syntax import is_writable
from .texture_files import TextureFiles

RENAMED = "Materials were written under a new name, since theirs is taken by a different one"
DEFINED = "Materials that a script there defines already were not written again"
DEFINED_OTHERWISE = "Materials that a script there defines differently were left to that script"
OTHER_FILE_NAME = "Textures were written under another name"
OTHER_FILE_USED = "Files could not have their own name, so the engine will load a different one"


@dataclass(frozen=True)
class Offer:
    definition: Definition
    files: Mapping[str, Texture] = field(default_factory=dict)
    """Those that were found, by the name that the definition gives them."""
    beside: Sequence[Texture] = ()
    """Those that the mesh itself names, by alias."""
    is_new_work: bool = False
    """Made or edited by the user, so that someone else's definition of the name will not do."""
    earlier: Container[str] = ()
    """The fingerprints that this very material has had."""
    needs: "Sequence[Offer]" = ()
    """Programs, samplers and shadow materials, each before whatever names it."""


class Publisher:
    """For one export. `target` is the exported file, and `user` what the scripts' records call this export."""

    def __init__(
        self, target: Path, user: str, encoding: str, staging: Staging, report: Report, protected: Container[Path] = ()
    ) -> None:
        self.target, self.user, self.encoding, self.staging, self.report = target, user, encoding, staging, report
        self.finder = ResourceFinder("", report)
        self.catalogue = catalogue_of(self.finder, encoding)
        self.textures = TextureFiles(target, encoding, self.finder, staging, protected)
        paths = self.finder.with_suffix(SCRIPT_SUFFIXES, target)
        self._known = {path: script for path in paths if (script := read_own(path, self.catalogue))}
        self._ours = {
            path: script
            for path, script in self._known.items()
            if script.intact and path.parent == self.textures.folder
        }
        self._file_records: dict[str, list[Record]] = {}
        for record in (record for script in self._known.values() for record in script.records.values()):
            for name in record.files:
                self._file_records.setdefault(name, []).append(record)
        self._frozen = {id(r) for path, s in self._known.items() if path not in self._ours for r in s.records.values()}
        self._claimed: dict[Key, str] = {}
        self._changed: dict[Path, OwnScript] = {}
        self._homes: dict[str, OwnScript] = {}

    def publish(self, offer: Offer) -> tuple[str, str]:
        """The name by which meshes are to know the material, and its fingerprint."""
        names = {
            reference: self.textures.name_for(texture, partial(self._may_replace_file, offer))
            for reference, texture in offer.files.items()
        }
        files = {names[reference]: texture for reference, texture in offer.files.items()}
        for texture in offer.beside:
            name = self.textures.name_for(texture, lambda *_: False)
            self.report.warn(OTHER_FILE_USED, f"{texture.name} as {name}", name.casefold() != texture.name.casefold())
            self.textures.stage(name, texture)
        definition = with_files(offer.definition, names)
        mark = fingerprint(definition, map(self.textures.digest_of, files.values()))
        key, defines = self._place(offer, definition, mark)
        is_first, self._claimed[key] = key not in self._claimed, mark
        if is_first and defines:
            for need in offer.needs:
                self.publish(need)
            self._warn_of_names(offer, names)
            self._define(key, named(definition, key[1]), mark, files)
        elif is_first and self._is_defined_as(key, definition):
            for name in (name for name in files if self.finder.find(name, self.target) is None):
                self.textures.stage(name, files[name])
        self.report.warn(RENAMED, f"{offer.definition.name} as {key[1]}", key[1] != offer.definition.name)
        return key[1], mark

    def _warn_of_names(self, offer: Offer, names: Mapping[str, str]) -> None:
        """A cube's faces, an animation's frames and a shader's includes must keep their names."""
        renamable = {name for name, sets in file_references(offer.definition).items() if sets == [[name]]}
        for reference, name in names.items():
            if name.casefold() != last_part(offer.files[reference].name).casefold():
                kind = OTHER_FILE_NAME if reference in renamable else OTHER_FILE_USED
                self.report.warn(kind, f"{offer.files[reference].name} as {name}")

    def _place(self, offer: Offer, definition: Definition, mark: str) -> tuple[Key, bool]:
        """The name to go by, and whether we are to define it. Only materials are ever given another."""
        namespace, wanted = key_of(definition)
        stem = wanted if is_writable(wanted) else re.sub(r"[\x00\r\n\\]", "_", wanted)
        for number in count(1):
            key = namespace, f"{stem}_{number}" if number > 1 else stem
            if key in self._claimed:
                if self._claimed[key] == mark or namespace != "material":
                    return key, False
                continue
            definers = self.catalogue.definers(key, self.target)
            records = [self._known[path].records.get(key) for path in definers if path in self._known]
            is_ours = key[1] not in BUILT_IN and all(path in self._ours for path in definers)
            if is_ours and all(self._may_replace(offer, record, mark) for record in records):
                return key, True
            is_same = self._is_defined_as(key, definition) or self._is_defined_as(key, offer.definition)
            # A hand edit of what we wrote stands until the material changes in Blender.
            was_same = any(record and record.fingerprint == mark for record in records)
            is_theirs = number == 1 and not (offer.is_new_work or is_ours)
            if was_same or is_theirs or namespace != "material" or self._is_defined_as(key, definition):
                where = f"{key[1]} in {definers[0].name}" if definers else key[1]
                self.report.warn(DEFINED if is_same else DEFINED_OTHERWISE, where)
                return key, False
        raise AssertionError

    def _is_defined_as(self, key: Key, definition: Definition) -> bool:
        found = self.catalogue.find(key, self.target, Report())
        return found is not None and fingerprint(found.definition) == fingerprint(definition)

    def _may_replace(self, offer: Offer, record: Record | None, mark: str = "") -> bool:
        return record is not None and (
            record.fingerprint == mark or record.fingerprint in offer.earlier or set(record.users) <= {self.user}
        )

    def _may_replace_file(self, offer: Offer, name: str, digest: str) -> bool:
        records = self._file_records.get(name, [])
        return any(record.files[name] == digest for record in records) and all(
            id(record) not in self._frozen and self._may_replace(offer, record) for record in records
        )

    def _define(self, key: Key, definition: Definition, mark: str, files: Mapping[str, Texture]) -> None:
        record = Record(mark, [self.user])
        for name, texture in files.items():
            digest = self.textures.digest_of(texture)
            was_ours = any(other.files[name] == digest for other in self._file_records.get(name, ()))
            if self.textures.stage(name, texture) or was_ours:
                record.files[name] = digest
        # Ogre reads programs first, whatever their files are called.
        suffix = (
            JSON_SUFFIX if isinstance(definition, Datablock) else ".material" if key[0] == "material" else ".program"
        )
        home = None
        for script in (script for script in self._ours.values() if key in script.records):
            old = script.records[key]
            record.users = sorted({*old.users, *record.users})
            others = [user for user in old.users if user != self.user and old.fingerprint != mark]
            self.report.warn("Changed materials are also used by", f"{', '.join(others)} ({key[1]})", bool(others))
            if home is None and suffix_of(script.path) == suffix:
                home = script
            else:
                del script.records[key], script.definitions[key]
                self._changed[script.path] = script
        home = home or self._home(suffix)
        if home.records.get(key) != record:
            self._changed[home.path] = home
        home.records[key], home.definitions[key] = record, definition

    def _home(self, suffix: str) -> OwnScript:
        """Our script that is named after the target, or the next name that no one else's has."""
        for number in count(1):
            if suffix in self._homes:
                break
            name = safe_file_name(stem_of(self.target)) + (f"_{number}" if number > 1 else "") + suffix
            there, path = self.finder.find(name, self.target), self.textures.folder / name
            if there in self._ours:
                self._homes[suffix] = self._ours[there]
            elif there is None and not path.exists():
                self._homes[suffix] = OwnScript(path)
        return self._homes[suffix]

    def finish(self) -> None:
        for path, script in self._changed.items():
            self.staging.write(path, script.content(self.encoding))
