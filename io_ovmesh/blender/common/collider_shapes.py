"""The shape that an object has in Blender's physics, or that its name gives it."""

from dataclasses import replace
from functools import partial
from typing import Any

import bmesh
import bpy
import numpy as np

from ...geometry.colliders import DIRECTIONS, face_planes, revolve, transform_collider, without_scale
from ...model.collider import Collider, Shape
from ...model.vertices import Array
from ...textures.cache import DigestCache
from .arrays import add_faces, positions_of, read_indices
from .collider_objects import named_shape

BLENDER_SHAPES = {
    Shape.BOX: "BOX", Shape.SPHERE: "SPHERE", Shape.CAPSULE: "CAPSULE", Shape.HULL: "CONVEX_HULL", Shape.MESH: "MESH",
}  # fmt: skip
Y_TO_Z = np.array([np.sqrt(0.5), np.sqrt(0.5), 0, 0])
ROUND_SIDES = 32
POINTS_PER_ROUND = 4
LEAST_THICKNESS = 0.002
"""As a share of a hull's size."""
KnownMeshes = dict[tuple[int, str], Collider | None]
"""The hulls and meshes that were read from one dependency graph, so that copies of an object are read once."""
_HULLS = DigestCache()


def shape_name(obj: bpy.types.Object) -> str:
    """Returns a collider's shape. Its name counts for more than a rigid body's default."""
    shape = obj.rigid_body.collision_shape if obj.rigid_body else "CONVEX_HULL"
    return (shape == "CONVEX_HULL" and named_shape(obj)) or shape


def measure_shape(evaluated: Any, matrix: Array, original: Any, known: KnownMeshes, shape: str = "") -> Collider | None:
    """Returns an object's collider under its world matrix, or None if it has no geometry for one."""
    shape, body = shape or shape_name(original), original.rigid_body
    if shape in ("CONVEX_HULL", "MESH"):
        # Python cannot reach the mesh of Deform, which is the final one unless a modifier adds or removes vertices.
        source = body.mesh_source if body else "FINAL"
        only_deforms = not original.modifiers or len(evaluated.data.vertices) == len(original.data.vertices)
        is_final = source == "FINAL" or (source == "DEFORM" and only_deforms)
        if (key := ((evaluated if is_final else original).data.as_pointer(), shape)) not in known:
            try:
                known[key] = _read_mesh(evaluated.to_mesh() if is_final else original.data, shape == "MESH")
            finally:
                evaluated.to_mesh_clear()
        collider = known[key]
        return collider and transform_collider(collider, matrix)
    corners = np.array(evaluated.bound_box, np.float64)
    size, scale = np.ptp(corners, axis=0), np.linalg.norm(matrix[:3, :3], axis=0)
    if not (size * scale).any():
        return None
    frame = without_scale(matrix)
    if named_shape(original):
        frame[:3, 3] = matrix[:3] @ np.r_[corners.mean(axis=0), 1]
        return transform_collider(_build_primitive(shape, size * scale, np.ones(3), any_axis=True), frame)
    return transform_collider(_build_primitive(shape, size, scale), frame)


def _build_primitive(shape: str, size: Array, scale: Array, any_axis: bool = False) -> Collider:
    """Sizes a shape as Bullet does in Blender: about the origin, and with one axis' scale for a radius."""
    radius, half = float(size[:2].max() / 2), float(size[2] * scale[2] / 2)
    if shape == "SPHERE":
        return Collider(Shape.SPHERE, radius=float(size.max() / 2 * scale[0]))
    if shape == "CAPSULE" and any_axis:
        _, width, length = map(float, np.sort(size))
        turns = (np.array([np.sqrt(0.5), 0, 0, np.sqrt(0.5)]), np.array([1.0, 0, 0, 0]), Y_TO_Z)
        return Collider(Shape.CAPSULE, rotation=turns[int(size.argmax())], radius=width / 2, height=length - width)
    if shape == "CAPSULE":
        height = float(max(size[2] - 2 * radius, 0) * scale[2])
        return Collider(Shape.CAPSULE, rotation=Y_TO_Z, radius=radius * float(scale[1]), height=height)
    if shape == "CYLINDER":
        profile = np.array([0, 1, 1, 0]) * radius * scale[0], np.array([-half, -half, half, half])
    elif shape == "CONE":
        profile = np.array([0, 1, 0]) * radius * scale[:2].mean(), np.array([-half, -half, half])
    else:
        return Collider(Shape.BOX, size=size * scale)
    vertices, triangles = convex_hull(revolve(*profile, ROUND_SIDES)[0])
    return Collider(Shape.HULL, rotation=Y_TO_Z, vertices=vertices, triangles=triangles)


def _read_mesh(mesh: Any, keeps_faces: bool) -> Collider | None:
    vertices = positions_of(mesh).astype(np.float64)
    if keeps_faces:
        triangles = read_indices(mesh.loop_triangles, "vertices", 3)
        return Collider(Shape.MESH, vertices=vertices, triangles=triangles) if len(triangles) else None
    if not len(vertices):
        return None
    if not np.isfinite(vertices).all():
        return Collider(Shape.HULL, vertices=vertices, triangles=np.empty((0, 3), np.int32))
    vertices, triangles = _HULLS.get(vertices, partial(convex_hull, vertices), lambda hull: sum(t.nbytes for t in hull))
    return Collider(Shape.HULL, vertices=vertices, triangles=triangles)


def convex_hull(points: Array) -> tuple[Array, Array]:
    """Returns the points that are corners of their hull, in their order, and its triangles."""
    editable, mesh = bmesh.new(), bpy.data.meshes.new("io_ovmesh hull")
    try:
        add_faces(mesh, points, np.empty(0, np.int32), np.empty(0, np.int32))
        editable.from_mesh(mesh)
        bmesh.ops.convex_hull(editable, input=editable.verts[:])
        editable.to_mesh(mesh)
        triangles = read_indices(mesh.loop_triangles, "vertices", 3)
    finally:
        editable.free()
        bpy.data.meshes.remove(mesh, do_unlink=False)  # Unlinking would search the whole file for users.
    if not len(triangles):
        return points, triangles
    used, numbers = np.unique(triangles, return_inverse=True)
    triangles = numbers.reshape(-1, 3).astype(np.int32)
    inward = face_planes(points[used] - points[used].mean(axis=0), triangles)[1] < 0
    triangles[inward] = triangles[inward, ::-1]
    # Bullet's order of faces changes with the order of its input, and an unedited import must come out the same.
    turned = np.take_along_axis(triangles, (triangles.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
    return points[used], np.unique(turned, axis=0)


def simplify_hull(hull: Collider, most_vertices: int) -> Collider:
    """Keeps some of a hull's vertices: first its extremes, then each time those that lie farthest outside."""
    points = hull.vertices
    along = points @ DIRECTIONS
    kept = np.unique([along.argmin(axis=0), along.argmax(axis=0)])
    while len(kept) < most_vertices:
        normals, distances = face_planes(*convex_hull(points[kept]))
        outside = points @ normals.T - distances
        farthest = outside.argmax(axis=0)[np.argsort(-outside.max(axis=0), kind="stable")]
        new = list(dict.fromkeys(farthest[~np.isin(farthest, kept)].tolist()))
        if not new:
            break
        kept = np.union1d(kept, new[: min(POINTS_PER_ROUND, most_vertices - len(kept))])
    vertices, triangles = convex_hull(points[kept])
    return replace(hull, vertices=vertices, triangles=triangles)


def thicken_hull(hull: Collider) -> Collider:
    """Gives a flat hull some thickness, half on each side."""
    centred = hull.vertices - hull.vertices.mean(axis=0)
    normal = np.linalg.svd(centred, full_matrices=False)[2][2]
    step = normal * np.ptp(centred, axis=0).max() * LEAST_THICKNESS / 2
    vertices, triangles = convex_hull(np.vstack([hull.vertices - step, hull.vertices + step]))
    return replace(hull, vertices=vertices, triangles=triangles)
