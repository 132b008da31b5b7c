"""Exports colliders to Kenshi's collision file, by itself or beside a mesh."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np

from ...checks.colliders import check_collision, is_too_fine
from ...files.collision_files import find_collision_file
from ...files.names import fold, numbered
from ...files.staging import Status
from ...files.suffixes import COLLISION, stem_of
from ...formats.ogre.output_folder import NUMBERED
from ...formats.physx.writer import stage_collision
from ...geometry import quaternions
from ...geometry.colliders import pose_matrix, transform_collider, without_scale
from ...model.choices import Split
from ...model.collider import Collider, Motion, Shape
from ...model.collision import MAX_HULL_SIZE, Actor, Collision
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.collider_objects import is_collider, is_trigger, owner_of
from ..common.collider_shapes import simplify_hull
from ..common.collision_metadata import CollisionMetadata, to_collision_file
from ..common.names import name_in_file
from ..common.origins import was_imported_from
from ..common.properties import settings_of
from ..common.selection import has_content, is_solid_only, rigs_among
from .builder import leading_settings, matrix_to_origin, space_of
from .colliders import Body, read_bodies, with_colliders
from .run import ExportRun, MeshFile

NOT_IN_MESH = (
    "A mesh file holds no colliders, so these were left out; export a .scene, or for Kenshi choose that target"
)


def export_collision(chosen: Sequence[bpy.types.Object], run: ExportRun) -> None:
    """Stages the file that the user named. It lies about the origin that the colliders' model has in its mesh file."""
    objects = with_colliders(chosen)
    owners = filter(None, map(owner_of, filter(is_collider, chosen)))
    models = [obj for obj in dict.fromkeys([*chosen, *owners]) if has_content(obj) and obj.type != "ARMATURE"]
    with run.builder.at_rest(objects):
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
    everything = with_colliders(chosen)
    with run.builder.at_rest(everything):
        left = read_bodies(everything, notes := Report())
    loose = [obj for obj in chosen if is_solid_only(obj) and owner_of(obj) not in chosen]
    is_kenshi, split = run.options.target == "KENSHI", run.options.split
    for path, members, to_file in meshes:
        collections = {obj.users_collection[0] for obj in members} if split == Split.COLLECTION else set()
        joining = [obj for obj in loose if split == Split.NONE or obj.users_collection[0] in collections]
        taken = set(with_colliders([*members, *joining]))
        # The top of a compound may be an empty, or solid only.
        bodies = [body for body in left if split == Split.NONE or taken.intersection([body.holder, *body.parts])]
        there = find_collision_file(path, run.folder.finder)
        if bodies and (is_kenshi or (run.options.target == "AS_IMPORTED" and any(map(_was_imported, bodies)))):
            _stage(bodies, to_file, _choose_path(path, there, bodies, run), run)
            left = [body for body in left if body not in bodies]
            run.report.extend(notes)
            notes = Report()
        elif is_kenshi and there and not bodies and run.staging.is_from_source(there):
            run.report.warn("These meshes have no colliders now, but their earlier collision file stays", path.name)
    for body in left:
        run.report.warn(
            "These colliders belong to no mesh, and were left out" if is_kenshi else NOT_IN_MESH, body.obj.name
        )


def _metadata_of(obj: bpy.types.Object) -> CollisionMetadata:
    return CollisionMetadata.of(obj.data) if obj.type == "MESH" else CollisionMetadata()


def _was_imported(body: Body) -> bool:
    return _metadata_of(body.obj).offset is not None


def _choose_path(mesh: Path, there: Path | None, bodies: Sequence[Body], run: ExportRun) -> Path:
    """Returns the file that is there if it is ours or the colliders came from it, and else a free name."""
    folder = run.folder

    def may_replace(path: Path) -> bool:
        came_from = any(was_imported_from(access.mesh_of(body.obj), path) for body in filter(_was_imported, bodies))
        return path not in run.staging and folder.is_writable(path) and (came_from or run.staging.is_from_source(path))

    if there and may_replace(there):
        return there
    wanted = there.name if there else stem_of(mesh) + COLLISION
    names = numbered(stem_of(Path(wanted)), COLLISION)
    paths = (next(iter(folder.finder.folders.entries(folder.path, name)), folder.path / name) for name in names)
    path = next(p for p in paths if may_replace(p) or (p not in run.staging and run.staging.status(p) is Status.ABSENT))
    run.report.warn(NUMBERED, f"{wanted} as {path.name}", fold(path.name) != fold(wanted))
    return path


def _stage(bodies: Sequence[Body], mesh_to_file: Array, path: Path, run: ExportRun) -> None:
    bodies = sorted(bodies, key=lambda body: (not _was_imported(body), _metadata_of(body.obj).order))
    actors = [_build_actor(body, to_collision_file(mesh_to_file), run.report) for body in bodies]
    collision = Collision(actors, _metadata_of(bodies[0].obj).file_source)
    for issue in check_collision(collision):
        run.report.warn("PhysX will not take these as they are", f"{issue.problem}. {issue.remedy}")
    stage_collision(run.staging, collision, path, run.report)


def _build_actor(body: Body, to_file: Array, report: Report) -> Actor:
    kept, first = _metadata_of(body.obj), body.colliders[0]
    pose = without_scale(to_file @ without_scale(body.matrix) @ np.array(kept.offset or np.eye(4)))
    position, rotation = pose[:3, 3], quaternions.from_matrices(pose[:3, :3])
    to_actor = np.linalg.inv(pose_matrix(position, rotation)) @ to_file
    is_as_imported = bool(kept.surface and np.allclose(kept.surface, [first.friction, first.bounce, first.trigger]))
    colliders = []
    pairs = zip(body.colliders, body.parts, strict=True)
    for in_world, part in sorted(pairs, key=lambda pair: _metadata_of(pair[1]).shape_order):
        colliders.append(collider := transform_collider(fit_for_physx(in_world, report), to_actor))
        if (shape := _metadata_of(part)).shape:
            collider.source = shape.shape
            collider.name = shape.shape_name if part == body.obj or _has_imported_name(part) else collider.name
            if is_as_imported and (own := part.rigid_body):
                collider.friction, collider.bounce, collider.trigger = own.friction, own.restitution, is_trigger(own)
    kind = "Active rigid bodies became dynamic actors, which fall; make those of a building Passive"
    report.inform(kind, body.obj.name, first.motion is Motion.DYNAMIC and not _was_imported(body))
    name = kept.actor_name if kept.actor_name is not None and _has_imported_name(body.obj) else name_in_file(body.obj)
    return Actor(name, colliders, position, rotation, kept.actor)


def _has_imported_name(obj: bpy.types.Object) -> bool:
    return bool(settings_of(obj).shown_name == obj.name)


def fit_for_physx(collider: Collider, report: Report) -> Collider:
    """Returns a collider as PhysX can hold it."""
    if collider.shape is not Shape.HULL or not is_too_fine(collider):
        return collider
    report.warn(f"PhysX allows a hull {MAX_HULL_SIZE} vertices and faces, so these were simplified", collider.name)
    return simplify_hull(collider, MAX_HULL_SIZE // 2)
