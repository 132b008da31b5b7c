"""The part of the export dialog that names the other meshes which share an edited material or texture."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...files.suffixes import DOTSCENE, MESH_SUFFIXES, suffix_of
from ...files.zip_paths import is_zip
from ...model.choices import Dialect, Split
from ...model.errors import OvmeshError
from ...model.game import Game
from ...model.options import ExportOptions
from ..common import access
from ..common.origins import Origin
from ..common.properties import settings_of
from .game_options import shown_path
from .text_rows import MAX_NAMES_SHOWN, draw_rows, first_rows
from .zip_members import mesh_in_zip


@lru_cache(maxsize=16)
def _find_sharers(
    target: Path, replaced: frozenset[Path], uids: frozenset[int], encoding: str, game: Game | None
) -> dict[str, list[str]]:
    from ..exporter.material.sharers import find_sharers  # Slow to load.

    with suppress(OvmeshError):
        return find_sharers(
            [one for one in bpy.data.materials if one.session_uid in uids], target, replaced, encoding, game
        )
    return {}


def forget_sharers() -> None:
    """Call it when the dialog opens. While it is open, the game is searched once for each path."""
    _find_sharers.cache_clear()


def sharers_of(path: Path, options: ExportOptions, objects: list[bpy.types.Object]) -> dict[str, list[str]]:
    """Returns, by each edited material, the files that the export would change along with it."""
    materials = (slot.material for obj in objects for slot in obj.material_slots if slot.material)
    uids = frozenset(material.session_uid for material in materials if settings_of(material).origin)
    target = mesh_in_zip(path, objects) if uids and is_zip(path) else path
    if not uids or options.materials == Dialect.NONE or suffix_of(target) not in (*MESH_SUFFIXES, DOTSCENE):
        return {}
    encodings = (settings_of(access.mesh_of(obj)).name_encoding for obj in objects if obj.type == "MESH")
    is_many = options.split != Split.NONE or suffix_of(target) == DOTSCENE
    origins = (Origin.of(access.mesh_of(obj)).file for obj in objects if is_many and obj.type == "MESH")
    return _find_sharers(
        target,
        frozenset(map(Path, filter(None, origins))),
        uids,
        options.name_encoding or next(encodings, "") or "utf-8",
        options.known_game,
    )


def draw_sharers(layout: Any, operator: Any, options: ExportOptions, objects: list[bpy.types.Object]) -> None:
    sharers = {}
    with suppress(OvmeshError):
        if path := shown_path(operator):
            sharers = sharers_of(path, options, objects)
    if not sharers:
        return
    box = layout.box()
    box.use_property_split = False
    for material, names in list(sharers.items())[:MAX_NAMES_SHOWN]:
        others = first_rows([(name, "BLANK1") for name in names])
        draw_rows(box, [(f"{material} is shared with", "LINKED"), *others])
    box.label(text="Your edit changes:")
    box.column().prop(operator, "shared_materials", expand=True)
