"""Gives exported bones their parents, where control bones that are left out lie between them."""

from collections.abc import Collection, Iterator
from typing import Any

import bpy

from . import access

SAME_PLACE = 1e-3
"""As a share of a bone's length."""


def exported_parents(armature: bpy.types.Object, exported: Collection[str]) -> dict[str, str | None]:
    """Returns the parent of each exported bone: its nearest exported ancestor, where it has one.

    Generated rigs such as Rigify's hang deforming bones on controls, each of which has a deforming bone lying on it.
    That one then takes the control's place.
    """
    bones = [bone for bone in access.armature_data(armature).bones if bone.name in exported]
    parents = {
        b.name: next((above.name for above in b.parent_recursive if above.name in exported), None) for b in bones
    }

    def is_below(name: str | None, top: str) -> bool:
        while name is not None and name != top:
            name = parents[name]
        return name is not None

    for root in [bone for bone in bones if parents[bone.name] is None and bone.parent]:
        leaders = _find_leaders(armature, root)
        found = (bone.name for leader in leaders for bone in bones if bone == leader or _lies_on(bone, leader))
        parents[root.name] = next((name for name in found if not is_below(name, root.name)), None)
    return parents


def _find_leaders(armature: bpy.types.Object, bone: bpy.types.Bone) -> Iterator[bpy.types.Bone]:
    """Yields a bone's ancestors, and goes on from one without a parent to the bone that it is constrained to."""
    pose_bones, seen = access.pose_of(armature).bones, {bone.name}
    above = bone.parent
    while above and above.name not in seen:
        yield above
        seen.add(above.name)
        constraints: Any = pose_bones[above.name].constraints
        targets = (target for c in constraints if c.enabled for target in getattr(c, "targets", [c]))
        names = (t.subtarget for t in targets if getattr(t, "target", None) == armature and hasattr(t, "subtarget"))
        above = above.parent or next((pose_bones[name].bone for name in names if name in pose_bones), None)


def _lies_on(bone: bpy.types.Bone, control: bpy.types.Bone) -> bool:
    """Tells whether a bone starts where the control does, and points the same way. Limbs come in segments."""
    if (bone.head_local - control.head_local).length > SAME_PLACE * control.length:
        return False
    ways = [(one.tail_local - one.head_local).normalized() for one in (bone, control)]
    return bool((ways[0] - ways[1]).length < 10 * SAME_PLACE)
