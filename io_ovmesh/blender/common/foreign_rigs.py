"""Armatures that blender2ogre or a Kenshi add-on imported. They keep each handle as `OGREID` on its bone."""

import re
from typing import Any

import bpy

from ...model.skeleton import MAX_BONES
from .names import NUMBER_AT_END
from .properties import settings_of

HANDLE_PROPERTY = "OGREID"
HELPER_PREFIX = "H_"
CORRECTION = (0.5, -0.5, -0.5, -0.5)
"""Those importers lay Ogre's X, Y and Z along a bone's Y, Z and X."""


def _foreign_handle(bone: Any) -> int | None:
    text = str(bone.get(HANDLE_PROPERTY, "")).removesuffix(".0")
    return int(text) if re.fullmatch(r"[0-9]{1,3}", text) and int(text) < MAX_BONES else None


def is_foreign(armature: bpy.types.Armature) -> bool:
    return not settings_of(armature).imported and any(_foreign_handle(bone) is not None for bone in armature.bones)


def foreign_handles(armature: bpy.types.Armature) -> dict[int, bpy.types.Bone]:
    """Returns the bone of each `OGREID`. A duplicated bone copies it; the likeliest original keeps it."""
    holders: dict[int, bpy.types.Bone] = {}
    bones: list[bpy.types.Bone] = list(armature.bones) if is_foreign(armature) else []
    bones.sort(key=lambda bone: (bone.name.startswith(HELPER_PREFIX), bool(NUMBER_AT_END.search(bone.name))))
    for bone in bones:
        if (handle := _foreign_handle(bone)) is not None:
            holders.setdefault(handle, bone)
    return holders


def skeletons_named_after(armature: bpy.types.Object) -> list[str]:
    """Returns the files that an armature may stand for: those importers name object and data after the skeleton."""
    names = (NUMBER_AT_END.sub("", block.name) for block in (armature, armature.data) if block)
    return list(dict.fromkeys(re.sub(r"(?i)\.skeleton$", "", name) + ".skeleton" for name in names))
