"""Exports colliders to Kenshi's collision file, by itself or beside a mesh."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...checks.colliders import check_collision, is_too_fine
from ...files.collision_files import find_collision_file
from ...files.names import fold, numbered
from ...files.staging import Status
from ...files.suffixes import COLLISION, stem_of
from ...files.zip_paths import through_zips
from ...formats.assets import read_as
from ...formats.ogre.output_folder import NUMBERED
from ...formats.physx.writer import stage_collision
from ...geometry import quaternions
from ...geometry.colliders import is_flat_shape, pose_matrix, transform_collider, without_scale
from ...geometry.comparison_colliders import is_same_but_for_rounding
from ...model.choices import SkeletonOutput, Split
from ...model.collider import Collider, Motion, Shape
from ...model.collision import MAX_HULL_SIZE, Actor, Collision
from ...model.errors import OvmeshError
from ...model.options import ReadOptions
from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.collider_objects import Owners, is_collider, is_trigger
from ..common.collider_shapes import simplify_hull, thicken_hull
from ..common.collision_metadata import CollisionMetadata, to_collision_file
from ..common.names import name_in_file
from ..common.origins import was_imported_from
from ..common.properties import settings_of
from ..common.selection import has_content, is_solid_only, rigs_among
from ..common.state import override_attributes
from .colliders import Body, read_bodies, with_colliders
from .file_settings import leading_settings, matrix_to_origin, space_of
from .run import ExportRun, MeshFile

STATIC = "These Active rigid bodies are static in Kenshi; give one a mass other than 1 kg to make it dynamic"
DYNAMIC = "These rigid bodies are dynamic in Kenshi, since they have a mass; make those of a building Passive"
NO_MESH = "These colliders belong to no mesh, and were left out"
NOT_IN_MESH = (
    "A mesh file holds no colliders, so these were left out; export a .scene, or for Kenshi choose that target"
)


def export_collision(chosen: Sequence[bpy.types.Object], run: ExportRun) -> None:
    """Stages the file that the user named. It lies about the origin that the colliders' model has in its mesh file."""
    objects = with_colliders(chosen)
    owners = filter(None, map(Owners().owner_of, filter(is_collider, chosen)))
    models = [obj for obj in dict.fromkeys([*chosen, *owners]) if has_content(obj) and obj.type != "ARMATURE"]
    with _at_rest(objects, run):
        bodies = read_bodies(objects, run.report)
        # A visible rigid body may well stand in for a model that is not exported with it.
        models = [obj for obj in models if not any(obj in body.parts and not body.path for body in bodies)]
        to_origin = matrix_to_origin(models, rigs_among(models))
    if not bodies:
        raise OvmeshError("there is nothing to export: no rigid body, and no UBX_, USP_, UCP_ or UCX_ object is chosen")
    run.lock_folder()
    _stage(bodies, space_of(leading_settings([*models, *objects]), run.options).to_file @ to_origin, run.path, run)


def export_beside(meshes: Sequence[MeshFile], chosen: Sequence[bpy.types.Object], run: ExportRun) -> None:
    """Stages the collision file of each mesh that is for Kenshi or came with one, and names all other colliders."""
    everything, is_kenshi = with_colliders(chosen), run.options.target == "KENSHI"
    with _at_rest(everything, run):
        bodies = read_bodies(everything, notes := Report())
    written: set[Body] = set()
    for (path, _, to_file), own in zip(meshes, _share_out(bodies, meshes, run.options.split), strict=True):
        if own and (is_kenshi or (run.options.target == "AS_IMPORTED" and any(map(_was_imported, own)))):
            _stage(own, to_file, _choose_path(path, own, run), run)
            written.update(own)
        elif is_kenshi and (there := find_collision_file(path, run.folder.finder)):
            kind = (
                "These meshes have no colliders now; delete their earlier collision file if the game is not to use it"
            )
            run.report.warn(kind, path.name, run.staging.is_from_source(there))
    if written:
        run.report.extend(notes)
    for body in (body for body in bodies if body not in written):
        run.report.warn(NO_MESH if is_kenshi else NOT_IN_MESH, body.obj.name)


@contextmanager
def _at_rest(objects: Sequence[bpy.types.Object], run: ExportRun) -> Iterator[None]:
    """Shows the objects as a mesh file has them: where no clip plays, and with its rigs in their rest pose."""
    rigs = rigs_among(objects) if run.options.skeleton != SkeletonOutput.NONE else []
    try:
        with run.builder.at_rest(objects), ExitStack() as stack:
            for rig in rigs:
                stack.enter_context(override_attributes(rig.data, pose_position="REST"))
            access.view_layer().update()
            yield
    finally:
        access.view_layer().update()


def _share_out(bodies: list[Body], meshes: Sequence[MeshFile], split: Split) -> list[list[Body]]:
    """Returns the bodies of each mesh file: those of its objects, or else of its collection."""
    if split == Split.NONE:
        return [bodies]
    shares: list[list[Body]] = [[] for _ in meshes]
    share_of: dict[bpy.types.ID, list[Body]] = {}
    for (_, members, _), share in zip(meshes, shares, strict=True):
        share_of |= dict.fromkeys(members, share)
        if split == Split.COLLECTION:
            share_of[members[0].users_collection[0]] = share
    # Asking each object for its collections would search them all each time.
    collections = (one for one in share_of if isinstance(one, bpy.types.Collection))
    owners, by_collection = Owners(), {obj: share_of[one] for one in collections for obj in one.objects}
    for body in bodies:
        related = [body.holder]
        while is_solid_only(related[-1]) and (owner := owners.owner_of(related[-1])) and owner not in related:
            related.append(owner)
        own = (share_of[holder] for holder in (*related, *body.parts) if holder in share_of)
        next(own, by_collection.get(body.holder, [])).append(body)
    return shares


def _metadata_of(obj: bpy.types.Object) -> CollisionMetadata:
    return CollisionMetadata.of(obj.data) if obj.type == "MESH" else CollisionMetadata()


def _was_imported(body: Body) -> bool:
    return _metadata_of(body.obj).offset is not None


def _choose_path(mesh: Path, bodies: Sequence[Body], run: ExportRun) -> Path:
    """Returns the file that is there if it is ours or the colliders came from it, and else a free name."""
    folder, there = run.folder, find_collision_file(mesh, run.folder.finder)

    def may_replace(path: Path) -> bool:
        came_from = any(was_imported_from(access.mesh_of(body.obj), path) for body in filter(_was_imported, bodies))
        return path not in run.staging and folder.is_writable(path) and (came_from or run.staging.is_from_source(path))

    if there and may_replace(there):
        return there
    wanted = there.name if there else stem_of(mesh) + COLLISION
    names = numbered(stem_of(Path(wanted)), COLLISION)
    paths = (next(iter(folder.finder.folders.entries(mesh.parent, name)), mesh.with_name(name)) for name in names)
    path = next(p for p in paths if may_replace(p) or (p not in run.staging and run.staging.status(p) is Status.ABSENT))
    run.report.warn(NUMBERED, f"{wanted} as {path.name}", fold(path.name) != fold(wanted))
    return path


def _stage(bodies: Sequence[Body], mesh_to_file: Array, path: Path, run: ExportRun) -> None:
    bodies = sorted(bodies, key=lambda body: (not _was_imported(body), _metadata_of(body.obj).order))
    actors = [_build_actor(body, to_collision_file(mesh_to_file), run.report) for body in bodies]
    collision = Collision(actors, _metadata_of(bodies[0].obj).file_source)
    for issue in check_collision(collision):
        run.report.warn("PhysX may refuse these colliders", f"{issue.problem}. {issue.remedy}")
    if all(map(_was_imported, bodies)) and _holds(path, collision, run):
        # That keeps its cooked meshes, and the game's caches of it.
        run.staging.write(path, through_zips(path).read_bytes())
    else:
        stage_collision(run.staging, collision, path, run.report)


def _holds(path: Path, collision: Collision, run: ExportRun) -> bool:
    """Tells whether a file is the one that the colliders came from, and they are unedited."""
    with suppress(OvmeshError):
        present = read_as(Collision, through_zips(path), ReadOptions(name_encoding=run.options.encoding), Report())
        return present.source == collision.source and is_same_but_for_rounding(present, collision)
    return False


def _build_actor(body: Body, to_file: Array, report: Report) -> Actor:
    kept, first = _metadata_of(body.obj), body.colliders[0]
    pose = without_scale(to_file @ without_scale(body.matrix) @ np.array(kept.offset or np.eye(4)))
    position, rotation = pose[:3, 3], quaternions.from_matrices(pose[:3, :3])
    to_actor = np.linalg.inv(pose_matrix(position, rotation)) @ to_file
    is_as_imported = bool(kept.surface and np.allclose(kept.surface, [first.friction, first.bounce, first.trigger]))
    colliders = []
    pairs = zip(kenshi_colliders(body, report), body.parts, strict=True)
    for in_world, part in sorted(pairs, key=lambda pair: _metadata_of(pair[1]).shape_order):
        colliders.append(collider := transform_collider(in_world, to_actor))
        if (shape := _metadata_of(part)).shape:
            collider.source = shape.shape
            collider.name = shape.shape_name if part == body.obj or _has_imported_name(part) else collider.name
            if is_as_imported and (own := part.rigid_body):
                collider.friction, collider.bounce, collider.trigger = own.friction, own.restitution, is_trigger(own)
    name = kept.actor_name if kept.actor_name is not None and _has_imported_name(body.obj) else name_in_file(body.obj)
    return Actor(name, colliders, position, rotation, kept.actor)


def _has_imported_name(obj: bpy.types.Object) -> bool:
    return bool(settings_of(obj).shown_name == obj.name)


def kenshi_colliders(body: Body, report: Report) -> list[Collider]:
    """Returns a body's colliders as Kenshi gets them.

    A new rigid body is Active in Blender, and the other Kenshi add-ons write every body as static. So an Active one
    is dynamic only if it was given a mass, or came from a collision file.
    """
    colliders = [_fit_for_physx(collider, report) for collider in body.colliders]
    has_default_mass = np.isclose(sum(collider.mass for collider in colliders), Collider.mass, rtol=1e-6)
    if colliders[0].motion is Motion.DYNAMIC and not _was_imported(body):
        report.inform(STATIC if has_default_mass else DYNAMIC, body.obj.name)
        return [replace(one, motion=Motion.STATIC) for one in colliders] if has_default_mass else colliders
    return colliders


def _fit_for_physx(collider: Collider, report: Report) -> Collider:
    """Returns a collider as PhysX can hold it."""
    if collider.shape is Shape.HULL and len(collider.triangles) and is_flat_shape(collider):
        report.warn("PhysX takes no flat hull, so these got a little thickness", collider.name)
        collider = thicken_hull(collider)
    if collider.shape is not Shape.HULL or not is_too_fine(collider):
        return collider
    report.warn(f"PhysX allows a hull {MAX_HULL_SIZE} vertices and faces, so these were simplified", collider.name)
    return simplify_hull(collider, MAX_HULL_SIZE // 2)
