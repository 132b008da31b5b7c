"""Changes one material in the text of a `.material.json`, and leaves every other character as it is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ....model.material import Datablock
from .next_json import BLOCKS, object_at, parse_document
from .script_patch import indent_at, line_end_of

TOKEN = re.compile(r'//[^\r\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\])*+"|[{}\[\]]|[^\s{}\[\],:"/]+', re.DOTALL)
KeyPath = tuple[str, ...]


@dataclass
class _Value:
    start: int
    end: int
    key_start: int = 0
    members: "dict[str, _Value]" = field(default_factory=dict)


def _read_value(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Value:
    value = _Value(first.start(), first.end())
    for token in tokens if first[0] in "{[" else ():
        if token[0] in "}]":
            value.end = token.end()
            break
        if first[0] == "{":
            member = value.members[json.loads(token[0])] = _read_value(next(tokens), tokens)
            member.key_start = token.start()
        else:
            _read_value(token, tokens)
    return value


def _find(text: str, path: KeyPath) -> _Value:
    tokens = (token for token in TOKEN.finditer(text) if not token[0].startswith("/"))
    value = _read_value(next(tokens), tokens)
    for key in path:
        value = value.members[key]
    return value


def _set(text: str, path: KeyPath, written: str) -> str:
    """Gives a key a value. A new key follows the others of its object."""
    owner, key = _find(text, path[:-1]), path[-1]
    if old := owner.members.get(key):
        return text[: old.start] + written + text[old.end :]
    member = f"{json.dumps(key, ensure_ascii=False)} : {written}"
    if not owner.members:
        return f"{text[: owner.start + 1]} {member} {text[owner.start + 1 :]}"
    last = max(owner.members.values(), key=lambda value: value.end)
    has_lines = re.search(r"[\r\n]", text[owner.start : last.key_start])
    gap = line_end_of(text) + indent_at(text, last.key_start) if has_lines else " "
    return f"{text[: last.end]},{gap}{member}{text[last.end :]}"


def _remove(text: str, path: KeyPath) -> str:
    owner = _find(text, path[:-1])
    old = owner.members[path[-1]]
    if earlier := [value.end for value in owner.members.values() if value.end < old.end]:
        return text[: max(earlier)] + text[old.end :]
    return text[: old.key_start] + re.sub(r"\A\s*,\s*", "", text[old.end :])


def with_json_copy(text: str, old: Datablock, new_name: str) -> str:
    """Returns a file that also has a copy of one of its materials."""
    value = _find(text, (old.keyword, old.name))
    return _set(text, (old.keyword, new_name), text[value.start : value.end])


def patch_json(text: str, current: Datablock, wanted: Datablock) -> str:
    """Returns a file that has `wanted` in place of `current`."""
    patcher, is_same_kind = _Patcher(text), current.keyword == wanted.keyword
    if not is_same_kind:
        patcher.text = _remove(text, (current.keyword, current.name))
        patcher.add_section(wanted.keyword)
    patcher.change((wanted.keyword, wanted.name), current.fields if is_same_kind else None, wanted.fields)
    return patcher.text


@dataclass
class _Patcher:
    text: str

    def change(self, path: KeyPath, old: Any, new: Any) -> None:
        key = path[-1] if len(path) > 2 else ""
        if isinstance(old, dict) and isinstance(new, dict) and key not in BLOCKS:
            for inner in old | new:
                self.change((*path, inner), old.get(inner), new.get(inner))
        elif new is None and old is not None:
            self.text = _remove(self.text, path)
        elif old != new:
            written = json.dumps(self._outline(key, new), ensure_ascii=False)
            self.text = _set(self.text, path, written)

    def add_section(self, section: str) -> None:
        if not isinstance(parse_document(self.text).get(section), dict):
            self.text = _set(self.text, (section,), "{}")

    def _outline(self, key: str, value: Any) -> Any:
        """Returns a value with names for its samplers and blocks. None is changed, since other materials share them."""
        if isinstance(value, list):
            return [self._outline(key, inner) for inner in value]
        if not isinstance(value, dict):
            return value
        if key not in BLOCKS:
            return {name: self._outline(name, inner) for name, inner in value.items()}
        blocks = object_at(parse_document(self.text), BLOCKS[key])
        names = (*blocks, *(f"{key}_{number}" for number in range(len(blocks) + 1)))
        name = next(name for name in names if blocks.get(name, value) == value)
        if name not in blocks:
            self.add_section(BLOCKS[key])
            self.text = _set(self.text, (BLOCKS[key], name), json.dumps(value, ensure_ascii=False))
        return name
