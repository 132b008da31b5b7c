"""Names that Blender must shorten, clean or suffix, and the way back to the originals."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...model.errors import decodable
from .properties import settings_of

LONGEST_NAME_BYTES = 63
CONTROL_CHARACTERS = re.compile("[\x00-\x1f]")
NUMBER_AT_END = re.compile(r"\.\d{3,}$")
"""What Blender adds to a name that is taken."""


def printable(name: str) -> str:
    return CONTROL_CHARACTERS.sub("_", decodable(name))


def blender_name(name: str, room: int = LONGEST_NAME_BYTES) -> str:
    """Returns a name that every Blender holds as it is."""
    return printable(name).encode()[:room].decode(errors="ignore") or "Unnamed"


def distinct_blender_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Returns a `blender_name` for each name, no two of them alike."""
    used = set(taken)
    result, numbers = [], Counter[str]()
    for name in names:
        shown = blender_name(name)
        while shown in used:
            numbers[name] += 1
            shown = f"{blender_name(name, LONGEST_NAME_BYTES - 6)}.{numbers[name]:03}"
        used.add(shown)
        result.append(shown)
    return result


def store_name(holder: Any, original: str) -> None:
    settings = settings_of(holder)
    settings.original_name, settings.shown_name = json.dumps(original), holder.name


def was_imported(holder: Any) -> bool:
    return bool(settings_of(holder).original_name)


def name_in_file(holder: Any) -> str:
    """Returns the imported name of a datablock or bone, or its own if the user has renamed it."""
    settings = settings_of(holder)
    unchanged = settings.original_name and settings.shown_name == holder.name
    return str(json.loads(settings.original_name) if unchanged else holder.name)


def unless_edited(shown: str, original: str) -> str:
    """Returns the original of a text field that was filled with `printable(original)`, unless it was edited."""
    return original if shown == printable(original) else shown
