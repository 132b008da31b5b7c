"""Reads rigid bodies and named colliders from Blender."""

from collections.abc import Iterable, Iterator, Sequence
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
from ..common.collider_objects import Bodies, Owners, is_collider, is_compound, is_spacer, is_trigger, named_shape
from ..common.collider_shapes import KnownMeshes, measure_shape, shape_name
from ..common.names import name_in_file, was_imported
from ..common.properties import settings_of
from ..common.scene_metadata import ObjectMetadata
from ..common.selection import is_solid_only
from ..common.temp_scene import temp_scene

InstancePath = tuple[int, ...]
OFF_CENTRE = (
    "These shapes are centred on their object's origin, as in Blender's physics; "
    "use Set Origin > Origin to Geometry to centre them on the mesh"
)
SCALED_PART = (
    "Blender's physics ignores the scale of these parts of a compound, but the engine gets it; apply it to match"
)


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


class _Placed(NamedTuple):
    """The bodies of the scene, or those of one instance, with what was measured of their objects."""

    holder: bpy.types.Object | None
    bodies: Bodies
    measured: dict[bpy.types.Object, _Measured]


def with_colliders(objects: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
    """Adds the colliders that are solid only and belong to the objects, whether or not they are selected or shown."""
    owners, owned = Owners(), dict[bpy.types.Object | None, list[bpy.types.Object]]()
    for obj in (obj for obj in access.scene().objects if is_solid_only(obj) or is_spacer(obj)):
        owned.setdefault(owners.owner_of(obj), []).append(obj)
    found = list(objects)
    for obj in found if owned else ():
        found += owned.pop(obj, ())
    return list(dict.fromkeys(found))


def read_bodies(objects: Sequence[bpy.types.Object], report: Report) -> list[Body]:
    """Returns the bodies of objects and of their instances. Parts come with their body, even if they are hidden."""
    return _BodyReader(report).read(objects) if any(map(is_collider, bpy.data.objects)) else []


class _BodyReader:
    def __init__(self, report: Report) -> None:
        self.report, self.owners, self._known = report, Owners(), KnownMeshes()

    def read(self, objects: Sequence[bpy.types.Object]) -> list[Body]:
        everything = [self._read_scene(objects), *self._read_instances(objects)]
        self._measure_hidden(everything)
        bodies = (self._join_parts(obj, placed) for placed in everything for obj in placed.bodies)
        return [body for body in bodies if body.colliders]

    def _read_scene(self, objects: Sequence[bpy.types.Object]) -> _Placed:
        placed = _Placed(None, self.owners.group_bodies(objects, access.scene().objects), {})
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for _, obj in _unmeasured(placed):
            if (evaluated := obj.evaluated_get(depsgraph)).is_evaluated:
                placed.measured[obj] = self._measure(evaluated, evaluated.matrix_world, obj)
        return placed

    def _read_instances(self, objects: Sequence[bpy.types.Object]) -> Iterator[_Placed]:
        holders = {obj for obj in objects if obj.is_instancer or obj.modifiers}
        if not holders:
            return
        parts_of: Bodies = {}
        for obj in (obj for obj in bpy.data.objects if obj.users and is_collider(obj)):
            parts_of.setdefault(self.owners.body_of(obj), []).append(obj)
        wanted = set(parts_of).union(*parts_of.values())
        # The objects of one instance of a collection differ only in the first number of their path.
        sets: dict[tuple[bpy.types.Object, InstancePath], list[tuple[bpy.types.Object, _Measured]]] = {}
        instances: Any = bpy.context.evaluated_depsgraph_get().object_instances
        for one in (one for one in instances if one.is_instance):
            holder, original, path = one.parent.original, one.object.original, one.persistent_id[:]
            if holder in holders and original in wanted and original != holder:
                measured = self._measure(one.object, one.matrix_world, original, path)
                sets.setdefault((holder, path[1:]), []).append((original, measured))
        instanced = {(holder, obj) for (holder, _), entries in sets.items() for obj, _ in entries}
        for (holder, _), entries in sets.items():
            for members in [dict(entries)] if len(dict(entries)) == len(entries) else (dict([one]) for one in entries):
                absent = (part for obj in members for part in parts_of.get(obj, ()) if (holder, part) not in instanced)
                yield _Placed(holder, self.owners.group_bodies(members, absent), members)

    def _measure_hidden(self, everything: Sequence[_Placed]) -> None:
        """Measures the objects that Blender did not evaluate. An instance has them where its own object does."""
        missing = [(placed, body, obj) for placed in everything for body, obj in _unmeasured(placed)]
        if not missing:
            return
        with temp_scene() as temp:
            needed = (one for placed, body, obj in missing for one in (obj, body if placed.holder else obj))
            copies = {obj: temp.temp_copy(obj) for obj in dict.fromkeys(needed)}
            depsgraph, self._known = temp.evaluate(), KnownMeshes()
            for placed, body, obj in missing:
                evaluated = copies[obj].evaluated_get(depsgraph)
                matrix = np.array(evaluated.matrix_world, np.float64)
                if placed.holder:
                    own = np.array(copies[body].evaluated_get(depsgraph).matrix_world, np.float64)
                    matrix = placed.measured[body].matrix @ np.linalg.pinv(own) @ matrix
                placed.measured[obj] = self._measure(evaluated, matrix, obj)

    def _measure(self, evaluated: Any, world: Any, original: Any, path: InstancePath = ()) -> _Measured:
        matrix = np.array(world, np.float64)
        if not np.isfinite(matrix).all():
            raise OvmeshError(f"the transform of {original.name!r} is not a number")
        if not is_collider(original):
            return _Measured(matrix, None, path)
        corners, shape = np.array(evaluated.bound_box), shape_name(original)
        if not (np.isfinite(corners).all() and np.isfinite(positions_of(evaluated.data)).all()):
            raise OvmeshError(f"the collider {original.name!r} has positions that are not numbers")
        if shape not in ("CONVEX_HULL", "MESH", "COMPOUND") and not named_shape(original):
            is_off_centre = np.abs(corners.mean(axis=0)).max() > 0.02 * np.ptp(corners, axis=0).max()
            self.report.inform(OFF_CENTRE, original.name, is_off_centre)
        return _Measured(matrix, measure_shape(evaluated, matrix, original, self._known), path)

    def _join_parts(self, obj: bpy.types.Object, placed: _Placed) -> Body:
        """Gives the shapes of one body their names and its settings."""
        report, settings, own = self.report, self.owners.body_of(obj).rigid_body, placed.measured[obj]
        body = Body(obj, placed.holder or obj, own.matrix, path=own.path)
        for part in placed.bodies[obj]:
            if (collider := placed.measured[part].collider) is None:
                report.warn("Colliders without geometry were left out", part.name)
                continue
            is_round = shape_name(part) in ("CYLINDER", "CONE")
            report.inform("Cylinders and cones became convex hulls", part.name, is_round)
            if is_compound(part.parent) and not named_shape(part):
                report.inform(SCALED_PART, part.name, not np.allclose(part.matrix_local.to_scale()[:], 1, atol=0.01))
            collider.name, collider.file = _names_of(part, collider)
            if settings:
                collider.friction, collider.bounce = settings.friction, settings.restitution
                collider.motion, collider.trigger = motion_of(settings), is_trigger(settings)
            body.colliders.append(collider)
            body.parts.append(part)
        share_mass(body.colliders, settings.mass if settings else 1.0)
        return body


def _names_of(part: bpy.types.Object, collider: Collider) -> tuple[str, str]:
    """Returns a collider's name, and that of its collision mesh if it came from one."""
    kept = ObjectMetadata.of(part).collider if settings_of(part).shown_name == part.name else {}
    own_file = settings_of(access.mesh_of(part)).file_name if is_solid_only(part) and was_imported(part) else ""
    return kept.get("name") or name_in_file(part), "" if collider.is_primitive else kept.get("file") or own_file


def _unmeasured(placed: _Placed) -> Iterator[tuple[bpy.types.Object, bpy.types.Object]]:
    """Yields each object that is still to be measured, after the object that carries its body."""
    for body, parts in placed.bodies.items():
        yield from ((body, obj) for obj in dict.fromkeys([body, *parts]) if obj not in placed.measured)


def motion_of(rigid_body: Any) -> Motion:
    if rigid_body.kinematic:
        return Motion.KINEMATIC
    return Motion.DYNAMIC if rigid_body.type == "ACTIVE" and rigid_body.enabled else Motion.STATIC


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
