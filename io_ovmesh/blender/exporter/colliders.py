"""Reads rigid bodies and named colliders from Blender."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...geometry.colliders import share_mass
from ...model.collider import Collider, Motion
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.arrays import positions_of
from ..common.collider_objects import (
    body_of,
    group_bodies,
    is_collider,
    is_compound,
    is_spacer,
    is_trigger,
    named_shape,
    owner_of,
)
from ..common.collider_shapes import KnownMeshes, measure_shape, shape_name
from ..common.names import name_in_file, was_imported
from ..common.properties import settings_of
from ..common.selection import is_solid_only
from ..common.temp_scene import temp_scene

InstancePath = tuple[int, ...]


@dataclass(eq=False)
class Body:
    """The colliders that move as one, in Blender's world."""

    obj: bpy.types.Object
    """Carries the body."""
    holder: bpy.types.Object
    """`obj`, or the object that shows an instance of it."""
    matrix: Array
    """Of `obj`, or of that instance."""
    colliders: list[Collider] = field(default_factory=list)
    parts: list[bpy.types.Object] = field(default_factory=list)
    """The object that gave each collider."""
    path: InstancePath = ()
    """Tells the holder's instances apart; empty for the holder itself."""


class _Measured(NamedTuple):
    matrix: Array
    collider: Collider | None
    path: InstancePath


def with_colliders(objects: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
    """Adds the colliders that are solid only and belong to the objects, whether or not they are selected or shown."""
    owned: dict[bpy.types.Object | None, list[bpy.types.Object]] = {}
    for obj in (obj for obj in access.scene().objects if is_solid_only(obj) or is_spacer(obj)):
        owned.setdefault(owner_of(obj), []).append(obj)
    found = list(objects)
    for obj in found if owned else ():
        found += owned.pop(obj, ())
    return list(dict.fromkeys(found))


def read_bodies(objects: Sequence[bpy.types.Object], report: Report) -> list[Body]:
    """Returns the bodies of objects and of their instances. Parts come with their body, even if they are hidden."""
    if not any(map(is_collider, bpy.data.objects)):
        return []
    groups = group_bodies(objects, access.scene().objects)
    depsgraph, known = bpy.context.evaluated_depsgraph_get(), KnownMeshes()
    needed = dict.fromkeys(obj for body, parts in groups.items() for obj in (body, *parts))
    found = {obj: one for obj in needed if (one := obj.evaluated_get(depsgraph)).is_evaluated}
    measured = {obj: _measure(one, one.matrix_world, obj, known, report) for obj, one in found.items()}
    instanced = _read_instanced(objects, known, report)
    if disabled := [obj for obj in needed if obj not in found]:
        with temp_scene() as temp:
            copies = {obj: temp.temp_copy(obj) for obj in disabled}
            graph, known = temp.evaluate(), KnownMeshes()
            for obj, copy in copies.items():
                evaluated = copy.evaluated_get(graph)
                measured[obj] = _measure(evaluated, evaluated.matrix_world, obj, known, report)
    bodies = [_join_parts(obj, obj, parts, measured, report) for obj, parts in groups.items()]
    return [body for body in bodies + instanced if body.colliders]


def _measure(
    evaluated: Any, world: Any, original: Any, known: KnownMeshes, report: Report, path: InstancePath = ()
) -> _Measured:
    matrix = np.array(world, np.float64)
    if not np.isfinite(matrix).all():
        raise OvmeshError(f"the transform of {original.name!r} is not a number")
    if not is_collider(original):
        return _Measured(matrix, None, path)
    corners, shape = np.array(evaluated.bound_box), shape_name(original)
    if not (np.isfinite(corners).all() and np.isfinite(positions_of(evaluated.data)).all()):
        raise OvmeshError(f"the collider {original.name!r} has positions that are not numbers")
    if shape not in ("CONVEX_HULL", "MESH", "COMPOUND") and not named_shape(original):
        kind = "As in Blender, these colliders lie round their object's origin, which is not the middle of its mesh"
        report.inform(kind, original.name, np.abs(corners.mean(axis=0)).max() > 0.02 * np.ptp(corners, axis=0).max())
    return _Measured(matrix, measure_shape(evaluated, matrix, original, known), path)


def _join_parts(
    obj: bpy.types.Object,
    holder: bpy.types.Object,
    parts: Sequence[bpy.types.Object],
    measured: Mapping[bpy.types.Object, _Measured],
    report: Report,
) -> Body:
    """Gives the shapes of one body their names and its settings."""
    settings, body = body_of(obj).rigid_body, Body(obj, holder, measured[obj].matrix, path=measured[obj].path)
    for part in parts:
        if (collider := measured[part].collider) is None:
            report.warn("Colliders without geometry were left out", part.name)
            continue
        report.inform("Cylinders and cones became convex hulls", part.name, shape_name(part) in ("CYLINDER", "CONE"))
        if is_compound(part.parent) and not named_shape(part):
            kind = "These parts of a compound have their scale in the engine; Blender's simulation needs it applied"
            report.inform(kind, part.name, not np.allclose(part.matrix_local.to_scale()[:], 1, atol=0.01))
        collider.name = name_in_file(part)
        if is_solid_only(part) and not collider.is_primitive:
            collider.file = settings_of(access.mesh_of(part)).file_name if was_imported(part) else ""
        if settings:
            collider.friction, collider.bounce = settings.friction, settings.restitution
            collider.motion, collider.trigger = motion_of(settings), is_trigger(settings)
        body.colliders.append(collider)
        body.parts.append(part)
    share_mass(body.colliders, settings.mass if settings else 1.0)
    return body


def motion_of(rigid_body: Any) -> Motion:
    if rigid_body.kinematic:
        return Motion.KINEMATIC
    return Motion.DYNAMIC if rigid_body.type == "ACTIVE" and rigid_body.enabled else Motion.STATIC


def _read_instanced(objects: Sequence[bpy.types.Object], known: KnownMeshes, report: Report) -> list[Body]:
    holders = {obj for obj in objects if obj.is_instancer or obj.modifiers}
    if not holders:
        return []
    colliders = list(filter(is_collider, bpy.data.objects))
    wanted = {*colliders, *map(body_of, colliders)}
    # The objects of one instance of a collection differ only in the first number of their path.
    sets: dict[tuple[bpy.types.Object, InstancePath], list[tuple[bpy.types.Object, _Measured]]] = {}
    instances: Any = bpy.context.evaluated_depsgraph_get().object_instances
    for one in (one for one in instances if one.is_instance):
        holder, original, path = one.parent.original, one.object.original, one.persistent_id[:]
        if holder in holders and original in wanted and original != holder:
            measured = _measure(one.object, one.matrix_world, original, known, report, path)
            sets.setdefault((holder, path[1:]), []).append((original, measured))
    bodies = []
    for (holder, _), entries in sets.items():
        for members in [dict(entries)] if len(dict(entries)) == len(entries) else (dict([one]) for one in entries):
            groups = group_bodies(list(members))
            bodies += [_join_parts(obj, holder, parts, members, report) for obj, parts in groups.items()]
    return bodies


def report_simulated(bodies: Iterable[Body], report: Report) -> None:
    """Names the bodies that Blender's simulation moves. No clip holds that motion; the engine's physics makes it."""
    world = access.scene().rigidbody_world
    if world and world.enabled and world.point_cache:
        has_run = access.scene().frame_current > world.point_cache.frame_start
        for body in (body for body in bodies if body.colliders[0].motion is Motion.DYNAMIC and not body.path):
            report.inform(
                "The engine's physics moves these; for Blender's motion as a clip, bake it to keyframes", body.obj.name
            )
            report.inform(
                "These rigid bodies start as they stand on this frame, not on the first", body.obj.name, has_run
            )
