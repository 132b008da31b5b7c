"""Reads rigid bodies and named colliders from Blender."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...geometry.colliders import share_mass, surface_of
from ...model.collider import Collider, Motion
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.collider_objects import body_of, group_bodies, is_collider, is_compound, is_trigger, named_shape, owner_of
from ..common.collider_shapes import measure_shape, shape_name
from ..common.names import name_in_file
from ..common.selection import is_solid_only
from ..common.temp_scene import temp_scene


@dataclass
class Body:
    """The colliders that move as one, in Blender's world."""

    obj: bpy.types.Object
    """Carries the body."""
    holder: bpy.types.Object
    """`obj`, or the object that shows an instance of it."""
    matrix: Array
    """Of `obj`, or of that instance."""
    colliders: list[Collider]
    path: tuple[int, ...] = ()
    """Tells the holder's instances apart; empty for the holder itself."""


def with_colliders(objects: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
    """Adds the colliders that are solid only and belong to the objects, whether or not they are selected or shown."""
    owned: dict[bpy.types.Object | None, list[bpy.types.Object]] = {}
    for obj in filter(is_solid_only, access.scene().objects):
        owned.setdefault(owner_of(obj), []).append(obj)
    found = list(objects)
    for obj in found if owned else ():
        found += owned.pop(obj, ())
    return list(dict.fromkeys(found))


def read_bodies(objects: Sequence[bpy.types.Object], report: Report) -> list[Body]:
    """Returns the bodies of objects and of their instances. Parts come with their body, even if they are hidden."""
    groups = group_bodies(objects, access.scene().objects)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    needed = {obj for body, parts in groups.items() for obj in (body, *parts)}
    found = {obj: one for obj in needed if (one := obj.evaluated_get(depsgraph)).is_evaluated}
    measured = {obj: _measure(one, np.array(one.matrix_world), report) for obj, one in found.items()}
    if disabled := needed.difference(found):
        with temp_scene() as temp:
            copies = {obj: temp.temp_copy(obj) for obj in disabled}
            graph = temp.evaluate()
            for obj, copy in copies.items():
                evaluated = copy.evaluated_get(graph)
                measured[obj] = _measure(evaluated, np.array(evaluated.matrix_world), report, obj)
    bodies = [
        Body(obj, obj, measured[obj][0], _join_parts(obj, [(part, measured[part][1]) for part in parts], report))
        for obj, parts in groups.items()
    ]
    return [body for body in bodies + _read_instanced(objects, report) if body.colliders]


def _measure(
    evaluated: bpy.types.Object, matrix: Array, report: Report, original: Any = None
) -> tuple[Array, Collider | None]:
    original, matrix = original or evaluated.original, matrix.astype(np.float64)
    if not is_collider(original):
        return matrix, None
    if not np.isfinite(matrix).all():
        raise OvmeshError(f"the transform of {original.name!r} is not a number")
    collider = measure_shape(evaluated, matrix, original)
    if collider and not np.isfinite(surface_of(collider)[0]).all():
        raise OvmeshError(f"the collider {original.name!r} has positions that are not numbers")
    corners = np.array(evaluated.bound_box)
    is_aside = np.abs(corners.mean(axis=0)).max() > 0.02 * np.ptp(corners, axis=0).max()
    if is_aside and shape_name(original) not in ("CONVEX_HULL", "MESH", "COMPOUND") and not named_shape(original):
        kind = "As in Blender, these colliders lie round their object's origin, which is not the middle of its mesh"
        report.inform(kind, original.name)
    return matrix, collider


def _join_parts(
    obj: bpy.types.Object, parts: Sequence[tuple[bpy.types.Object, Collider | None]], report: Report
) -> list[Collider]:
    """Gives the shapes of one body their names and its settings."""
    body, colliders = body_of(obj).rigid_body, []
    for part, collider in parts:
        if collider is None:
            report.warn("Colliders without geometry were left out", part.name)
            continue
        report.inform("Cylinders and cones became convex hulls", part.name, shape_name(part) in ("CYLINDER", "CONE"))
        if is_compound(part.parent) and not named_shape(part):
            kind = "These parts of a compound have their scale in the engine; Blender's simulation needs it applied"
            report.inform(kind, part.name, not np.allclose(part.matrix_local.to_scale()[:], 1, atol=0.01))
        collider.name = name_in_file(part)
        if body:
            collider.friction, collider.bounce, collider.trigger = body.friction, body.restitution, is_trigger(body)
            is_dynamic = body.type == "ACTIVE" and body.enabled
            collider.motion = Motion.KINEMATIC if body.kinematic else Motion.DYNAMIC if is_dynamic else Motion.STATIC
        colliders.append(collider)
    share_mass(colliders, body.mass if body else 1.0)
    return colliders


def _read_instanced(objects: Sequence[bpy.types.Object], report: Report) -> list[Body]:
    holders = {obj for obj in objects if obj.is_instancer or obj.modifiers}
    colliders = list(filter(is_collider, bpy.data.objects)) if holders else []
    if not colliders:
        return []
    wanted = {*colliders, *map(body_of, colliders)}
    # The objects of one instance of a collection differ only in the first number of their path.
    sets: dict[Any, list[tuple[bpy.types.Object, tuple[int, ...], Array, Collider | None]]] = {}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        one: Any = instance
        if one.is_instance and (holder := one.parent.original) in holders:
            original = one.object.original
            if original in wanted and original != holder:
                path = one.persistent_id[:]
                entry = (original, path, *_measure(one.object, np.array(one.matrix_world), report))
                sets.setdefault((holder, path[1:]), []).append(entry)
    bodies = []
    for (holder, _), entries in sets.items():
        by_object = {entry[0]: entry for entry in entries}
        is_collection = len(by_object) == len(entries)
        for members in [by_object] if is_collection else ({entry[0]: entry} for entry in entries):
            for obj, parts in group_bodies(list(members)).items():
                joined = _join_parts(obj, [(part, members[part][3]) for part in parts], report)
                bodies.append(Body(obj, holder, members[obj][2], joined, members[obj][1]))
    return bodies
