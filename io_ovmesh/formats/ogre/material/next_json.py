"""The layout of Ogre-Next's `.material.json`."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ....model.errors import OvmeshError, legible
from ....model.material import Datablock
from .budget import Budget
from .syntax import DEEPEST_NESTING

STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
STRING_OR_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*+"?)|(?<=[^\s{\[,])(\s*+),(?=\s*+[}\]])', re.DOTALL)
BLOCKS = {"sampler": "samplers", "macroblock": "macroblocks", "blendblock": "blendblocks"}
OUR_KEY = "io_ovmesh"
TOO_DEEP = f"values are nested more than {DEEPEST_NESTING} deep"


def parse_document(text: str) -> dict[str, Any]:
    text = STRING_OR_COMMENT.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
    try:
        document = json.loads(STRING_OR_TRAILING_COMMA.sub(lambda match: match[1] or match[2], text))
        legible(json.dumps(document, ensure_ascii=False))  # Fails on half of a surrogate pair.
    except json.JSONDecodeError as error:
        raise OvmeshError(f"this is not valid JSON: {error.msg}", place=f"line {error.lineno}") from error
    except ValueError as error:
        raise OvmeshError(f"this is not valid JSON: {error}") from error
    except RecursionError as error:
        raise OvmeshError(TOO_DEEP) from error
    if not isinstance(document, dict):
        raise OvmeshError('this is no material file, which is an object with keys such as "pbs"')
    return document


def object_at(holder: dict[str, Any], key: str) -> dict[str, Any]:
    """Returns the object under a key; an empty one for a value of the wrong type, which Ogre-Next ignores."""
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def _materials_in(document: dict[str, Any]) -> list[tuple[str, str, dict[str, Any]]]:
    return [
        (kind, name, fields)
        for kind in document
        if kind not in (*BLOCKS.values(), OUR_KEY)
        for name, fields in object_at(document, kind).items()
        if isinstance(fields, dict)
    ]


def material_names(document: dict[str, Any]) -> set[str]:
    return {name for _, name, _ in _materials_in(document)}


def read_datablocks(document: dict[str, Any], budget: Budget) -> list[Datablock]:
    def inlined(key: str, value: Any, depth: int) -> Any:
        budget.spend(1 + (len(key) + (len(value) if isinstance(value, str) else 0)) // 16)
        if depth > DEEPEST_NESTING:
            raise OvmeshError(TOO_DEEP)
        if key in BLOCKS and isinstance(value, str):
            return inlined("", object_at(document, BLOCKS[key]).get(value, value), depth + 1)
        if isinstance(value, list):
            return [inlined(key, inner, depth + 1) for inner in value]
        return {k: inlined(k, inner, depth + 1) for k, inner in value.items()} if isinstance(value, dict) else value

    return [Datablock(kind, name, inlined("", fields, 0)) for kind, name, fields in _materials_in(document)]


def write_document(datablocks: Iterable[Datablock]) -> dict[str, Any]:
    document: dict[str, Any] = {section: {} for section in BLOCKS.values()}

    def outlined(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [outlined(key, inner) for inner in value]
        if key in BLOCKS and isinstance(value, dict):
            blocks = document[BLOCKS[key]]
            name = next((name for name, block in blocks.items() if block == value), f"{key}_{len(blocks)}")
            blocks[name] = value
            return name
        return {k: outlined(k, inner) for k, inner in value.items()} if isinstance(value, dict) else value

    for datablock in datablocks:
        document.setdefault(datablock.keyword, {})[datablock.name] = outlined("", datablock.fields)
    return {section: content for section, content in document.items() if content}


def json_text(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=4, ensure_ascii=False) + "\n"
