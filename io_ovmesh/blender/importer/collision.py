"""Imports a collision file, by itself or from beside a mesh."""

from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...formats.assets import read_as
from ...formats.ogre.collision_meshes import load_collision_meshes
from ...geometry.colliders import colliders_in_world, pose_matrix, transform_collider, without_scale
from ...model.collider import Collider, validate_collider
from ...model.collision import Collision
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.scene import Scene
from ...model.vertices import Array
from ..common import access
from ..common.collision_metadata import CollisionMetadata, compress, to_collision_file
from ..common.names import blender_name
from ..common.origins import store_origin
from ..common.properties import settings_of
from .colliders import add_rigid_bodies, new_body_object, object_pose_for
from .run import ImportRun


class _Placed(NamedTuple):
    """The objects of a file's actors, before they are rigid bodies."""

    collision: Collision
    bodies: list[tuple[bpy.types.Object, list[Collider]]]
    offsets: list[Array]


def import_collision(
    collision: Collision, name: str, run: ImportRun, parent: bpy.types.Object | None = None
) -> bpy.types.Object:
    """Makes a rigid body of each actor, and returns the first. `parent` must be at the origin."""
    for collider in collision.colliders():
        validate_collider(collider)
    to_blender = np.linalg.inv(to_collision_file(run.space.to_file))
    actors = [actor for actor in collision.actors if actor.colliders]
    if not actors:
        run.report.warn("These collision files hold no collider", name)
        return parent or run.new_object(blender_name(name), None)
    bodies, offsets = [], []
    for actor in actors:
        colliders = [transform_collider(one, to_blender) for one in colliders_in_world(actor)]
        pose = without_scale(to_blender @ pose_matrix(actor.position, actor.rotation))
        # A lone primitive becomes a plain rigid body, which lies round its object's origin.
        own = object_pose_for(colliders[0]) if len(colliders) == 1 and colliders[0].is_primitive else pose
        obj = new_body_object(actor.name or actor.colliders[0].name or f"{name}_collider", run)
        obj.parent, obj.matrix_basis = parent, Matrix(own.tolist())
        bodies.append((obj, colliders))
        offsets.append(np.linalg.inv(own) @ pose)
    run.defer(_make_solid, _Placed(collision, bodies, offsets))
    return bodies[0][0]


def _make_solid(files: list[_Placed], run: ImportRun) -> None:
    shown = iter(add_rigid_bodies([body for placed in files for body in placed.bodies], run))
    for placed in files:
        _store_metadata(placed, [next(shown) for _ in placed.bodies], run)


def _store_metadata(placed: _Placed, shown: list[list[bpy.types.Object]], run: ImportRun) -> None:
    collision, bodies, offsets = placed
    actors, file = [actor for actor in collision.actors if actor.colliders], compress(collision.source)
    for order, (actor, (obj, _), parts) in enumerate(zip(actors, bodies, shown, strict=True)):
        first = actor.colliders[0]
        kept = {
            part: CollisionMetadata(shape=one.source, shape_name=one.name, shape_order=number)
            for number, (part, one) in enumerate(zip(parts, actor.colliders, strict=True))
        }
        metadata = kept.setdefault(obj, CollisionMetadata())
        metadata.file, metadata.actor, metadata.order, metadata.actor_name = file, actor.source, order, actor.name
        metadata.offset, metadata.surface = offsets[order].tolist(), [first.friction, first.bounce, first.trigger]
        for holder, one in kept.items():
            one.store(holder.data)
        if collision.path:
            store_origin(settings_of(access.mesh_of(obj)), collision.path, run.finder)


def import_beside(path: Path, obj: bpy.types.Object, run: ImportRun) -> None:
    """Gives a mesh's object the colliders of the file beside it."""
    try:
        collision = read_as(Collision, path, run.options, run.report)
    except OvmeshError as error:
        run.report.warn("Collision files that could not be read were left out", str(error))
    else:
        import_collision(collision, path.stem, run, obj)


def with_collision_meshes(scene: Scene, name: str, run: ImportRun) -> Scene:
    """Returns an Ogre scene with the geometry of its hulls and meshes."""

    def load(reference: str) -> Mesh | None:
        path = run.finder.find_ogre_file(reference, scene.path or Path(name))
        return read_as(Mesh, path, run.options, run.report) if path else None

    return load_collision_meshes(scene, load, run.report)
