"""Puts materials into a target folder, so that nothing there is lost and no name is defined twice."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from ...model.material import Datablock, Definition, Texture
from ...model.report import Report
from ..resources import ResourceFinder
from ..staging import Staging
from ..suffixes import safe_file_name, stem_of, suffix_of
from .catalogue import JSON_SUFFIX, SCRIPT_SUFFIXES, catalogue_of
from .own_scripts import OwnScript, Record, fingerprint, read_own
from .references import BUILT_IN, Key, file_references, key_of, named, with_files
from .syntax import is_writable
from .texture_files import TextureFiles

RENAMED = "Materials were written under a new name, since theirs is taken by a different one"


@dataclass(frozen=True)
class Offer:
    definition: Definition
    files: Mapping[str, Texture] = field(default_factory=dict)
    """Those that were found, by the name that the definition gives them."""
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
        renamable = {name for name, sets in file_references(offer.definition).items() if sets == [[name]]}
        names = {
            reference: self.textures.name_for(texture, partial(self._may_replace_file, offer))
            for reference, texture in offer.files.items()
        }
        definition = with_files(offer.definition, names)
        mark = fingerprint(definition)
        key, defines = self._place(offer, mark)
        is_first, self._claimed[key] = key not in self._claimed, mark
        if is_first and defines:
            for need in offer.needs:
                self.publish(need)
            for reference, name in names.items():
                is_lost = reference not in renamable and name.casefold() != reference.casefold()
                self.report.warn("A different file of this name is in the folder, and was left", reference, is_lost)
                self.report.warn("Textures were written under another name", name, name != offer.files[reference].name)
            self._define(key, named(definition, key[1]), mark, {names[r]: t for r, t in offer.files.items()})
        elif is_first and mark in self._marks(key, []):
            for reference, name in names.items():
                if self.finder.find(name, self.target) is None:
                    self.textures.stage(name, offer.files[reference])
        self.report.warn(RENAMED, f"{offer.definition.name} as {key[1]}", key[1] != offer.definition.name)
        return key[1], mark

    def _place(self, offer: Offer, mark: str) -> tuple[Key, bool]:
        """The name to go by, and whether we are to define it. Only materials are ever given another."""
        namespace, wanted = key_of(offer.definition)
        stem = wanted if is_writable(wanted) else re.sub(r"[\x00\r\n\\]", "_", wanted)
        for number in count(1):
            key = namespace, f"{stem}_{number}" if number > 1 else stem
            keeps_name = number == 1 and not offer.is_new_work
            if key in self._claimed:
                if self._claimed[key] == mark or namespace != "material":
                    return key, False
                continue
            definers = self.catalogue.definers(key, self.target)
            if key[1] in BUILT_IN or any(path not in self._ours for path in definers):
                is_same = mark in self._marks(key, definers)
                if is_same or keeps_name:
                    is_same = is_same or fingerprint(offer.definition) in self._marks(key, definers)
                    kind = "" if is_same else ", differently,"
                    where = f"{key[1]} in {definers[0].name}" if definers else key[1]
                    self.report.warn(f"Defined{kind} by a script that is there, and not written again", where)
                    return key, False
            elif all(self._may_replace(offer, self._ours[path].records.get(key), mark) for path in definers):
                return key, True
            elif namespace != "material":
                self.report.warn("Defined, differently, by a script that is there, and not written again", key[1])
                return key, False
        raise AssertionError

    def _marks(self, key: Key, paths: list[Path]) -> set[str]:
        """What a script defines; and, if it was ours before a hand edit, what we wrote."""
        records = (self._known[path].records.get(key) for path in paths if path in self._known)
        found = self.catalogue.find(key, self.target, Report())
        return {record.fingerprint for record in records if record} | (
            {fingerprint(found.definition)} if found else set()
        )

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
        if home.records.get(key) != record or home is self._homes.get(suffix) or stem_of(home.path) == self._stem:
            self._changed[home.path] = home
        home.records[key], home.definitions[key] = record, definition

    @property
    def _stem(self) -> str:
        return safe_file_name(stem_of(self.target))

    def _home(self, suffix: str) -> OwnScript:
        """Our script that is named after the target, or the next name that no one else's has."""
        for number in count(1):
            if suffix in self._homes:
                break
            name = self._stem + (f"_{number}" if number > 1 else "") + suffix
            there, path = self.finder.find(name, self.target), self.textures.folder / name
            if there in self._ours:
                self._homes[suffix] = self._ours[there]
            elif there is None and not path.exists():
                self._homes[suffix] = OwnScript(path)
        return self._homes[suffix]

    def finish(self) -> None:
        for path, script in self._changed.items():
            self.staging.write(path, script.content(self.encoding))
