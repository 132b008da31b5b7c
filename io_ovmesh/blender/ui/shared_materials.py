"""The part of the export dialog that names the other meshes which share an edited material or texture."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...model.choices import Dialect
from ...model.errors import OvmeshError
from ..common import access
from ..common.properties import settings_of
from .paths import absolute

MAX_NAMES_SHOWN = 5


@lru_cache(maxsize=16)
def _find_sharers(target: Path, uids: frozenset[int], encoding: str) -> dict[str, list[str]]:
    from ..exporter.material.sharers import find_sharers  # Slow to load.

    return find_sharers([one for one in bpy.data.materials if one.session_uid in uids], target, encoding)


def forget_sharers() -> None:
    """Call it when the dialog opens. While it is open, the game is searched once for each path."""
    _find_sharers.cache_clear()


def sharers_of(options: Any, objects: list[bpy.types.Object]) -> dict[str, list[str]]:
    """Returns, by each edited material, the files that the export would change along with it."""
    materials = (slot.material for obj in objects for slot in obj.material_slots if slot.material)
    uids = frozenset(material.session_uid for material in materials if settings_of(material).origin)
    encodings = (settings_of(access.mesh_of(obj)).name_encoding for obj in objects if obj.type == "MESH")
    with suppress(OvmeshError):
        if uids and options.materials != Dialect.NONE and not options.file_format.startswith(".skeleton"):
            return _find_sharers(absolute(options.filepath), uids, options.name_encoding or next(encodings, ""))
    return {}


def draw_sharers(layout: bpy.types.UILayout, options: Any, objects: list[bpy.types.Object]) -> None:
    if not (sharers := sharers_of(options, objects)):
        return
    box = layout.box()
    box.use_property_split = False
    for material, names in list(sharers.items())[:MAX_NAMES_SHOWN]:
        column = box.column(align=True)
        column.label(text=f"{material} is shared with", icon="LINKED", translate=False)
        for name in names[:MAX_NAMES_SHOWN]:
            column.label(text=name, icon="BLANK1", translate=False)
        if len(names) > MAX_NAMES_SHOWN:
            column.label(text=f"and {len(names) - MAX_NAMES_SHOWN:,} more", icon="BLANK1")
    box.row().prop(options, "shared_materials", expand=True)
