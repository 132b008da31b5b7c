"""Which objects an export to Overload takes. The dialog uses it too, so it needs no numpy."""

from pathlib import Path

import bpy

from ...files.suffixes import suffix_of
from ..exporting.selection import objects_in_scope

SCENE, PREFAB = SUFFIXES = (".ovscene", ".ovprefab")


def chosen_objects(scope: str, path: Path) -> list[bpy.types.Object]:
    if scope == "AUTO":
        return (suffix_of(path) == PREFAB and objects_in_scope("SELECTED")) or objects_in_scope("VISIBLE")
    return objects_in_scope(scope)
