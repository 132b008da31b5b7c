"""Makes rigid bodies of colliders."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...files.names import last_part
from ...geometry.axes import Space
from ...geometry.colliders import BOX_FACES, is_same_shape, pose_of, surface_of, transform_collider
from ...geometry.placement import is_flat
from ...model.collider import Collider, Motion, Shape
from ...model.vertices import Array
from ..common import access
from ..common.arrays import add_faces
from ..common.collider_objects import SpacerMetadata, set_trigger
from ..common.collider_shapes import BLENDER_SHAPES, KnownMeshes, convex_hull, measure_shape
from ..common.names import blender_name, name_in_file, printable, store_name
from ..common.properties import settings_of
from .run import ImportRun


def new_body_object(name: str, run: ImportRun) -> bpy.types.Object:
    """Makes an object that is solid only, as yet without geometry. An empty could not be a rigid body."""
    obj = run.new_object(blender_name(name), bpy.data.meshes.new(blender_name(name)))
    obj.hide_render, obj.display_type = True, "WIRE"
    store_name(obj, name)
    run.store_origin(settings_of(access.mesh_of(obj)))
    return obj


def object_pose_for(collider: Collider) -> Array:
    """Returns the pose of an object whose rigid body is this primitive. Blender's capsule lies along Z."""
    return pose_of(collider) @ Space().to_file if collider.shape is Shape.CAPSULE else pose_of(collider)


def add_rigid_bodies(
    bodies: Sequence[tuple[bpy.types.Object, Sequence[Collider]]], run: ImportRun
) -> list[list[bpy.types.Object]]:
    """Makes each object solid with its colliders, which are in Blender's world. Returns the object of each collider.

    The object itself gets the shape where Blender's physics would find that same one. Else it becomes a compound.
    """
    access.view_layer().update()
    depsgraph = bpy.context.evaluated_depsgraph_get()
    settings: list[tuple[bpy.types.Object, str, Collider, float]] = []
    filled = {obj for obj, colliders in bodies if _fill_if_empty(obj, colliders)}
    shown, known = [], KnownMeshes()
    access.view_layer().update()
    for obj, colliders in bodies:
        first, mass = colliders[0], sum(collider.mass for collider in colliders)
        matrix = np.array(obj.matrix_world, np.float64)
        is_lone = obj.type == "MESH" and len(colliders) == 1
        if (obj in filled and not first.is_primitive) or (
            is_lone and _has_shape(obj.evaluated_get(depsgraph), first, known)
        ):
            shown.append([obj])
            settings.append((obj, BLENDER_SHAPES[first.shape], first, mass))
            continue
        if obj in filled:
            access.mesh_of(obj).clear_geometry()
        top = obj if obj.type == "MESH" else new_body_object(f"{obj.name}_body", run)
        if top != obj:
            top.parent = obj
        settings.append((top, "COMPOUND", first, mass))
        shown.append(parts := [_add_part(top, matrix, one, run) for one in colliders])
        settings += [
            (part, BLENDER_SHAPES[one.shape], one, one.mass) for part, one in zip(parts, colliders, strict=True)
        ]
    compounds = {obj for obj, shape, *_ in settings if shape == "COMPOUND"}
    _keep_apart([obj for obj, _ in bodies if obj.parent in compounds], run)
    _add_to_world([obj for obj, *_ in settings])
    for obj, shape, collider, mass in settings:
        body: Any = obj.rigid_body
        body.type = "ACTIVE" if collider.motion is Motion.DYNAMIC else "PASSIVE"
        body.collision_shape, body.mesh_source, body.kinematic = shape, "FINAL", collider.motion is Motion.KINEMATIC
        body.mass, body.friction, body.restitution = mass, collider.friction, collider.bounce
        set_trigger(body, collider.trigger)
    return shown


def _fill_if_empty(obj: bpy.types.Object, colliders: Sequence[Collider]) -> bool:
    matrix = np.array(obj.matrix_world, np.float64)
    if obj.type != "MESH" or len(access.mesh_of(obj).vertices) or len(colliders) > 1 or is_flat(matrix):
        return False
    _fill_mesh(obj, matrix, colliders[0])
    return True


def _fill_mesh(obj: bpy.types.Object, matrix: Array, collider: Collider) -> None:
    """Gives an object the geometry from which Blender's physics makes this collider, if there is any."""
    local = transform_collider(collider, np.linalg.inv(matrix))
    if collider.shape in (Shape.SPHERE, Shape.CAPSULE):
        scale = np.linalg.norm(matrix[:3, :3], axis=0)
        local.radius = collider.radius / float(scale[0 if collider.shape is Shape.SPHERE else 1])
    vertices, faces = surface_of(local)
    if collider.shape is Shape.BOX:
        faces = BOX_FACES
    elif not len(faces):
        vertices, faces = convex_hull(vertices)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    settings_of(access.mesh_of(obj)).file_name = printable(last_part(collider.file))
    add_faces(access.mesh_of(obj), vertices, faces, np.full(len(faces), faces.shape[1], np.int32))


def _has_shape(evaluated: bpy.types.Object, collider: Collider, known: KnownMeshes) -> bool:
    matrix = np.array(evaluated.matrix_world, np.float64)
    own = measure_shape(evaluated, matrix, evaluated.original, known, BLENDER_SHAPES[collider.shape])
    return own is not None and is_same_shape(own, collider)


def _add_part(body: bpy.types.Object, body_matrix: Array, collider: Collider, run: ImportRun) -> bpy.types.Object:
    is_distinct = collider.name and collider.name != name_in_file(body)
    part = new_body_object(collider.name if is_distinct else f"{body.name}_{collider.shape}", run)
    store_name(part, collider.name or part.name)
    # Bullet gives each part the compound's scale, and none of its own.
    scale = np.ones(3) if is_flat(body_matrix) else np.linalg.norm(body_matrix[:3, :3], axis=0)
    if collider.shape in (Shape.SPHERE, Shape.CAPSULE):
        scale[:] = scale[0 if collider.shape is Shape.SPHERE else 1]
    matrix = object_pose_for(collider) @ np.diag([*scale, 1]) if collider.is_primitive else body_matrix
    _fill_mesh(part, np.eye(4) if is_flat(matrix) else matrix, collider)
    part.parent = body
    local = np.linalg.pinv(body_matrix) @ matrix
    part.matrix_basis = Matrix(local.tolist())
    if not np.allclose(np.array(part.matrix_basis), local, atol=1e-5):
        part.matrix_parent_inverse = Matrix(np.linalg.pinv(body_matrix).tolist())
        part.matrix_basis = Matrix(matrix.tolist())
    return part


def _keep_apart(children: Sequence[bpy.types.Object], run: ImportRun) -> None:
    """Puts an empty between bodies and the compound above them."""
    spacers: dict[Any, bpy.types.Object] = {}
    for child in children:
        parent: Any = child.parent
        if parent not in spacers:
            spacers[parent] = run.new_object(blender_name(f"{parent.name}_children"), None)
            spacers[parent].parent = parent
            SpacerMetadata(is_spacer=True).store(spacers[parent])
        inverse = child.matrix_parent_inverse.copy()
        child.parent = spacers[parent]
        child.matrix_parent_inverse = inverse


def _add_to_world(objects: Sequence[bpy.types.Object]) -> None:
    """Gives objects rigid bodies, by putting them into the collection of the scene's rigid body world."""
    scene: Any = access.scene()
    if scene.rigidbody_world is None:
        bpy.ops.rigidbody.world_add()
    world = scene.rigidbody_world
    collection = world.collection or bpy.data.collections.new("RigidBodyWorld")
    for obj in objects:
        if obj.rigid_body is None:
            collection.objects.link(obj)
    world.collection = collection  # Setting it makes the bodies, in one pass.
