"""Tells which meshes of a scene may change their shape, so that the many that only travel need not be measured."""

from collections.abc import Iterable
from typing import Any

import bpy

from ...common import access, compat
from ...common.clip_sources import held_actions
from ...common.dependencies import Dependencies, drivers_of, follows_time, is_animated
from ...common.selection import VISIBILITY_PATHS, armature_of
from ..mesh.evaluation import MeshInstance
from .playback import ancestors_of
from .rest_values import OBJECT_REST


def find_deformers(instances: Iterable[MeshInstance], dependencies: Dependencies) -> frozenset[Any]:
    """Returns what may give the file of some meshes clips, besides their own rig. Mostly that is nothing."""
    found: set[Any] = set()
    for instance in (instance for instance in instances if dependencies.may_move(instance.owner)):
        obj = (bpy.data.objects.get(instance.name) if instance.path else None) or instance.owner
        if not dependencies.may_move(obj):
            continue
        moving = {block for block in dependencies.of(obj) if is_animated(block) or follows_time(block)}
        armature = armature_of(instance.owner)
        if _has_moving_settings(obj, armature):
            found.add(obj)
        elif armature:
            found |= moving.difference(ancestors_of(armature))
        else:
            shapes = [block for block in (obj.data, access.keys_of(obj)) if block]
            found |= {block for block in shapes if moving.intersection(dependencies.of(block))}
    return frozenset(found)


def _has_moving_settings(obj: bpy.types.Object, armature: bpy.types.Object | None) -> bool:
    """Tells whether an object's modifiers may do something else on another frame, besides following the file's rig."""
    if (obj.parent_type in ("LATTICE", "ARMATURE") and obj.parent != armature) or follows_time(obj):
        return True
    # Where a modifier looks at another object, even the mesh's own travel changes its shape.
    if any(_looks_elsewhere(modifier, armature) for modifier in obj.modifiers):
        return True
    curves = (curve for held in held_actions(obj) for curve in compat.curves_of(*held))
    is_keyed = any(curve.data_path not in (*OBJECT_REST, *VISIBILITY_PATHS) for curve in curves)
    return bool(obj.modifiers and (is_keyed or drivers_of(obj)))


def _looks_elsewhere(modifier: bpy.types.Modifier, armature: bpy.types.Object | None) -> bool:
    targets = (getattr(modifier, entry.identifier) for entry in modifier.bl_rna.properties if entry.type == "POINTER")
    own_rig = armature if modifier.type == "ARMATURE" else None
    return any(isinstance(target, bpy.types.ID) and target != own_rig for target in targets)
