"""The scripts that we write, and what the manifest records of their definitions."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....files.digests import digest
from ....files.manifest import Manifest, load_record
from ....files.suffixes import JSON_SUFFIX, suffix_of
from ....model.errors import OvmeshError
from ....model.material import Datablock, Definition, Statement
from .inheritance import Resolver
from .next_json import OUR_KEY, json_text, object_at, parse_document, write_document
from .references import Key, key_of, named, to_plain
from .script_index import ScriptIndex
from .syntax import Node, children_of, encode_text, script_text, unquote

HEADER = "// Written by io_ovmesh, which will not replace this file once it is edited.\n\n"
SHORT_DIGITS = 16
"""Of the digests in records and fingerprints."""
HEADER_0_1 = "// Written by io_ovmesh, which will not replace this file once it is edited. Checksum: "
RECORDS_0_1 = re.compile(rf"^// {OUR_KEY} (.*)$", re.MULTILINE)


def short_digest(content: bytes) -> str:
    return digest(content)[:SHORT_DIGITS]


def fingerprint(definition: Definition, file_digests: Iterable[str] = ()) -> str:
    """Returns a digest that is equal for definitions that differ only in their name."""
    return short_digest(json.dumps([to_plain(named(definition, "")), sorted(file_digests)], sort_keys=True).encode())


@dataclass
class DefinitionRecord:
    defines: list[str]
    """Namespace and name."""
    fingerprint: str
    material: str = ""
    """Its name in Blender."""
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each of its files that we wrote."""
    users: list[str] = field(default_factory=list)
    """The exports of release 0.1.0 that name it. Later ones say so in their own entries."""


@dataclass
class ScriptRecord:
    definitions: list[DefinitionRecord] = field(default_factory=list)


@dataclass
class OwnScript:
    path: Path
    intact: bool = True
    """False once it was edited by hand."""
    records: dict[Key, DefinitionRecord] = field(default_factory=dict)
    definitions: dict[Key, Definition] = field(default_factory=dict)

    def can_hold(self, new: Definition) -> bool:
        """Tells whether no base that a definition imports is imported here from another script."""
        if not (isinstance(new, Statement) and new.imports):
            return True
        others = (old for old in self.definitions.values() if isinstance(old, Statement) and old.imports != new.imports)
        bases = {base for statement in new.walk() for base in statement.bases}
        return all(bases.isdisjoint(statement.bases) for old in others for statement in old.walk())

    def content(self, encoding: str) -> bytes:
        definitions = self.definitions.values()
        if suffix_of(self.path) == JSON_SUFFIX:
            return encode_text(json_text(write_document(d for d in definitions if isinstance(d, Datablock))), encoding)
        return encode_text(HEADER + script_text([d for d in definitions if isinstance(d, Statement)]), encoding)


def read_own(path: Path, script_index: ScriptIndex, manifest: Manifest) -> OwnScript | None:
    """Reads a script that we wrote; None for someone else's."""
    if (entry := manifest.get(path)) and entry.details.get("definitions") is not None:
        records, intact = manifest.details_of(entry, ScriptRecord).definitions, entry.matches(path)
    elif stored := _records_of_0_1(path, script_index):
        records, intact = stored
    else:
        return None
    script = OwnScript(path, intact, {(r.defines[0], r.defines[-1]): r for r in records if r.defines})
    try:
        script.definitions = _definitions_as_written(path, script_index) if intact else {}
    except OvmeshError:
        return None
    # In another encoding than it was written in, its names are not those of its records.
    script.intact = intact and script.definitions.keys() == script.records.keys()
    return script


def _definitions_as_written(path: Path, script_index: ScriptIndex) -> dict[Key, Definition]:
    """Leaves bases and imports unresolved, also where they are at hand by now."""
    script = script_index.script(path)
    lines = (node.words for node in children_of(script.root) if node.keyword == "import" and node.words)
    imports = [(unquote(words[0]), unquote(words[-1])) for words in lines]
    definitions = (
        Resolver([], script.budget, imports).resolve(entry, lambda _: None, {}) if isinstance(entry, Node) else entry
        for _, entry in script.entries
    )
    return {key_of(definition): definition for definition in definitions}


def _records_of_0_1(path: Path, script_index: ScriptIndex) -> tuple[list[DefinitionRecord], bool] | None:
    """Reads the records that release 0.1.0 kept in the script itself, and whether its checksum holds."""
    try:
        text = script_index.text(path).replace("\r\n", "\n")
        if OUR_KEY not in text:
            return None
        records: Any
        if suffix_of(path) == JSON_SUFFIX:
            document = parse_document(text)
            is_as_written = text == json_text(document)
            ours = object_at(document, OUR_KEY)
            checksum, records = ours.pop("checksum"), ours["records"]
            body = json_text(document) if is_as_written else ""
        else:
            header, _, body = text.partition("\n")
            checksum, records = header.removeprefix(HEADER_0_1), map(json.loads, RECORDS_0_1.findall(text))
        intact = checksum == short_digest(encode_text(body, script_index.encoding))
        return [load_record(DefinitionRecord, record, path) for record in records], intact
    except (OvmeshError, ValueError, TypeError, KeyError, RecursionError):
        return None
