"""The scripts that we write. A checksum tells whether one was edited by hand since, and records say who uses what."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...files.suffixes import JSON_SUFFIX, suffix_of
from ...model.errors import OvmeshError
from ...model.material import Datablock, Definition, Statement
from .catalogue import Catalogue
from .next_json import OUR_KEY, document_of, json_text, object_at, parse_document
from .references import Key, key_of, named, to_plain
from .syntax import encode_text, text_of

HEADER = "// Written by io_ovmesh, which will not replace this file once it is edited. Checksum: "
RECORD = f"// {OUR_KEY} "
RECORDS = re.compile(rf"^{RECORD}(.*)$", re.MULTILINE)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fingerprint(definition: Definition, file_digests: Iterable[str] = ()) -> str:
    """Equal for definitions that differ only in their name."""
    return digest(json.dumps([to_plain(named(definition, "")), sorted(file_digests)], sort_keys=True).encode())


@dataclass
class Record:
    fingerprint: str
    users: list[str] = field(default_factory=list)
    """The exports that name the definition."""
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each of its files that we wrote."""


@dataclass
class OwnScript:
    path: Path
    intact: bool = True
    records: dict[Key, Record] = field(default_factory=dict)
    definitions: dict[Key, Definition] = field(default_factory=dict)

    def content(self, encoding: str) -> bytes:
        records = {key: {"defines": key, **asdict(self.records[key])} for key in self.definitions}
        if suffix_of(self.path) == JSON_SUFFIX:
            document = document_of(d for d in self.definitions.values() if isinstance(d, Datablock))
            document[OUR_KEY] = {"records": list(records.values())}
            document[OUR_KEY]["checksum"] = _checksum(json_text(document), encoding)
            return encode_text(json_text(document), encoding)
        body = "".join(
            f"\n{RECORD}{json.dumps(records[key])}\n{text_of(definition)}"
            for key, definition in self.definitions.items()
            if isinstance(definition, Statement)
        )
        return encode_text(f"{HEADER}{_checksum(body, encoding)}\n{body}", encoding)


def _checksum(text: str, encoding: str) -> str:
    """Version control may change line ends, which is no edit."""
    return digest(encode_text(text.replace("\r\n", "\n"), encoding))


def read_own(path: Path, catalogue: Catalogue) -> OwnScript | None:
    """None for someone else's script."""
    try:
        text = catalogue.text(path).replace("\r\n", "\n")
        if OUR_KEY not in text:
            return None
        script = OwnScript(path)
        records: Any
        if suffix_of(path) == JSON_SUFFIX:
            document = parse_document(text)
            is_as_written = text == json_text(document)
            ours = object_at(document, OUR_KEY)
            checksum, records = ours.pop("checksum"), ours["records"]
            script.intact = is_as_written and checksum == _checksum(json_text(document), catalogue.encoding)
        else:
            header, _, body = text.partition("\n")
            script.intact = header == HEADER + _checksum(body, catalogue.encoding)
            records = map(json.loads, RECORDS.findall(text))
        for record in records:
            namespace, name = record.pop("defines")
            script.records[namespace, name] = Record(**record)
        if script.intact:
            found = catalogue.all_in(catalogue.script(path))
            script.definitions = {key_of(entry.definition): entry.definition for entry in found}
            # In another encoding than it was written in, its names are not those of its records.
            script.intact = script.definitions.keys() == script.records.keys()
    except (OvmeshError, ValueError, TypeError, KeyError, AttributeError):
        return None
    return script
