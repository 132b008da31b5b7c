"""Moves, measures and fits colliders, and gives their surfaces as triangles."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from ..model.collider import Collider, Shape
from ..model.collision import Actor
from ..model.scene import Scene
from ..model.vertices import Array
from . import quaternions
from .axes import mirrors
from .bones import Transforms
from .placement import compose, decompose, parents_of, world_matrices
from .vectors import dot, face_normals, unit

SEGMENTS = 16
"""Round a sphere or capsule. A multiple of 4, so that the surface reaches the shape's bounds."""
BOX_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
BOX_FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)], np.int32)
_SWAPS = np.array([np.eye(3)[:, order] * s for order in permutations(range(3)) for s in product((1, -1), repeat=3)])
BOX_TURNS = _SWAPS[np.linalg.det(_SWAPS) > 0]
DIRECTIONS = np.column_stack([*np.eye(3), *(BOX_TURNS @ (np.array([2, 3, 6]) / 7))])
"""Along which two shapes are compared."""
MOST_PROJECTED = 1 << 20
"""Points times axes, at once."""
FACES_TRIED = 24
"""How many of its largest faces a fitted box is tried against."""


def pose_matrix(position: Array, rotation: Array) -> Array:
    return compose(Transforms(np.asarray(position, np.float64), quaternions.normalise(rotation), np.ones(3)))


def pose_of(collider: Collider) -> Array:
    return pose_matrix(collider.position, collider.rotation)


def without_scale(matrix: Array) -> Array:
    """Returns the position and rotation alone of one matrix or many."""
    parts = decompose(matrix, np.ones(3))
    return compose(parts._replace(scales=np.ones_like(parts.scales)))


def body_frames(scene: Scene) -> Array:
    """Returns the (nodes, 4, 4) matrices from each node's colliders to the world."""
    rotations, parents = Transforms.of(scene.nodes).rotations, parents_of(scene)
    for rows in scene.generations()[1:]:
        rotations[rows] = quaternions.multiply(rotations[parents[rows]], rotations[rows])
    return compose(Transforms(world_matrices(scene)[:, :3, 3], rotations, np.ones((len(rotations), 3))))


def transform_collider(collider: Collider, matrix: Array) -> Collider:
    """Returns a collider under a 4x4 matrix. Under uneven scale, a radius takes the larger one.

    A hull or mesh gets its pose into its vertices. The others get the least rotation that gives the same shape.
    """
    matrix = matrix @ pose_of(collider)
    unturned = np.array(quaternions.IDENTITY)
    if not collider.is_primitive:
        vertices = collider.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        triangles = collider.triangles[:, ::-1] if mirrors(matrix) else collider.triangles
        return replace(collider, position=np.zeros(3), rotation=unturned, vertices=vertices, triangles=triangles)
    scale, axes = np.linalg.norm(matrix[:3, :3], axis=0), without_scale(matrix)[:3, :3]
    moved = replace(collider, position=matrix[:3, 3].copy(), rotation=unturned)
    if collider.shape is Shape.SPHERE:
        moved.radius *= float(scale.max())
    elif collider.shape is Shape.CAPSULE:
        x, y, z = axes[:, 1] * (-1 if axes[1, 1] < -1e-6 else 1)
        moved.rotation = quaternions.normalise(np.array([1 + y, z, 0, -x]))
        moved.radius, moved.height = moved.radius * float(scale[::2].max()), moved.height * float(scale[1])
    else:
        turn = BOX_TURNS[np.trace(axes @ BOX_TURNS, axis1=1, axis2=2).round(5).argmax()]
        moved.rotation, moved.size = quaternions.from_matrices(axes @ turn), (collider.size * scale) @ np.abs(turn)
    return moved


def colliders_in_world(actor: Actor) -> list[Collider]:
    return [transform_collider(one, pose_matrix(actor.position, actor.rotation)) for one in actor.colliders]


def split_quads(quads: Array) -> Array:
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def revolve(radii: Array, heights: Array, segments: int = SEGMENTS) -> tuple[Array, Array]:
    """Returns the vertices and triangles of a profile turned about Y. It runs upwards, from the axis to the axis."""
    angles, rings = np.arange(segments) * (2 * np.pi / segments), len(radii) - 2
    around = np.broadcast_arrays(
        radii[1:-1, None] * np.sin(angles), heights[1:-1, None], radii[1:-1, None] * np.cos(angles)
    )
    vertices = np.vstack([np.stack(around, axis=-1).reshape(-1, 3), [(0, heights[0], 0), (0, heights[-1], 0)]])
    poles = np.full((2, segments), rings * segments) + np.array([[0], [1]])
    grid = np.vstack([poles[0], np.arange(rings * segments).reshape(rings, segments), poles[1]])
    beside = np.roll(grid, -1, axis=1)
    triangles = split_quads(np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=-1).reshape(-1, 4))
    return vertices, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)].astype(np.int32)


def surface_of(collider: Collider) -> tuple[Array, Array]:
    """Returns the vertices and triangles of any collider, with its pose applied."""
    vertices, triangles = collider.vertices, collider.triangles
    if collider.shape is Shape.BOX:
        vertices, triangles = BOX_CORNERS * collider.size, split_quads(BOX_FACES)
    elif collider.is_primitive:
        half = collider.height / 2 if collider.shape is Shape.CAPSULE else 0.0
        angles = np.linspace(0, np.pi / 2, SEGMENTS // 4 + 1)
        radii, heights = collider.radius * np.cos(angles), collider.radius * np.sin(angles) + half
        upper = slice(0 if half else 1, None)
        vertices, triangles = revolve(np.r_[radii[::-1], radii[upper]], np.r_[-heights[::-1], heights[upper]])
    pose = pose_of(collider)
    return vertices @ pose[:3, :3].T + pose[:3, 3], triangles


def volume_of(collider: Collider) -> float:
    """Returns a collider's volume; for a hull or mesh, which may be open, that of its bounds."""
    if collider.shape is Shape.BOX:
        return float(np.prod(collider.size))
    if collider.is_primitive:
        height = collider.height if collider.shape is Shape.CAPSULE else 0
        return float(np.pi * collider.radius**2 * (4 / 3 * collider.radius + height))
    return float(np.ptp(collider.vertices, axis=0).prod()) if len(collider.vertices) else 0.0


def is_flat_shape(collider: Collider) -> bool:
    """Tells whether a collider lies in one plane."""
    points = surface_of(collider)[0]
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False) if len(points) > 3 else np.zeros(3)
    return bool(spread[2] <= 1e-6 * spread[0])


def face_planes(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """Returns the unit normal of each triangle, and its plane's distance from the origin."""
    normals = unit(face_normals(vertices[triangles]))
    return normals, dot(normals, vertices[triangles[:, 0]])


def count_faces(hull: Collider) -> int:
    """Counts a hull's faces; triangles in one plane are one."""
    return len(np.unique(face_planes(hull.vertices, hull.triangles)[0].round(3) + 0.0, axis=0))


def bounds_of(colliders: Sequence[Collider], axes: Array | None = None) -> Array:
    """Returns the least and greatest coordinates of colliders, along the columns of `axes` or along X, Y and Z."""
    reached = []
    for collider in colliders:
        if collider.shape in (Shape.SPHERE, Shape.CAPSULE):
            half = collider.height / 2 if collider.shape is Shape.CAPSULE else 0.0
            points, radius = collider.position + pose_of(collider)[:3, 1] * [[-half], [half]], collider.radius
        else:
            points, radius = surface_of(collider)[0], 0.0
        along = points if axes is None else points @ axes
        reached += [along.min(axis=0) - radius, along.max(axis=0) + radius] if len(along) else []
    return np.array([np.min(reached, axis=0), np.max(reached, axis=0)]) if reached else np.zeros((2, 3))


def is_same_shape(first: Collider, second: Collider, tolerance: float = 1e-4) -> bool:
    """Tells whether two colliders fill the same space, to within a fraction of their size."""
    if first.shape is not second.shape:
        return False
    ours, theirs = bounds_of([first], DIRECTIONS), bounds_of([second], DIRECTIONS)
    # Far from the origin, float32 positions are coarser than that fraction.
    limit = tolerance * np.ptp(ours, axis=0).max() + 1e-6 * np.abs(ours).max() + 1e-6
    if first.shape is Shape.MESH:
        faces = (v[t].mean(axis=1) @ DIRECTIONS[:, -3:] for v, t in map(surface_of, (first, second)))
        ours, theirs = (np.r_[bounds.ravel(), np.sort(next(faces), axis=0).ravel()] for bounds in (ours, theirs))
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= limit)


def has_same_points(first: Collider, second: Collider) -> bool:
    """Tells whether two colliders differ by no more than rounding, and the order of their vertices and triangles."""
    if first.shape is not second.shape or first.is_primitive:
        return is_same_shape(first, second, 2e-6)
    ours, theirs = (np.sort(_telling_points(one) @ DIRECTIONS[:, -3:], axis=0) for one in (first, second))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=4e-6 * np.abs(ours).max(initial=1e-3))


def _telling_points(collider: Collider) -> Array:
    """Returns a hull's vertices; of a mesh, a point near the start of each edge, which also tells its direction."""
    vertices, triangles = surface_of(collider)
    if collider.shape is Shape.HULL:
        return vertices
    return np.reshape(0.8 * vertices[triangles] + 0.2 * vertices[np.roll(triangles, 1, axis=1)], (-1, 3))


def share_mass(colliders: Sequence[Collider], mass: float) -> None:
    """Divides a body's mass among its colliders by volume."""
    volumes = np.array([volume_of(collider) for collider in colliders]) + 1e-12
    for collider, volume in zip(colliders, volumes, strict=True):
        collider.mass = float(mass * (volume / volumes.sum()))


def fit_box(colliders: Sequence[Collider]) -> Collider:
    """Returns a small box round colliders, with their mass and the first one's other settings.

    Where turning it gains little, its sides follow the axes that the colliders are given in.
    """
    surfaces = [surface_of(collider) for collider in colliders]
    points = np.vstack([vertices for vertices, _ in surfaces])
    own = [pose_of(collider)[:3, :3] for collider in colliders[:FACES_TRIED]]
    tried = [np.eye(3), *own, *_likely_axes(points, np.vstack([v[t] for v, t in surfaces]))]
    step = max(MOST_PROJECTED // (3 * len(points)), 1)
    batches = (bounds_of(colliders, np.hstack(tried[start : start + step])) for start in range(0, len(tried), step))
    bounds = np.hstack(list(batches)).reshape(2, -1, 3).swapaxes(0, 1)
    sizes = bounds[:, 1] - bounds[:, 0]
    volumes = (sizes + 1e-3 * sizes.max()).prod(axis=1)  # Flat boxes are compared by their area.
    best = 0 if volumes[0] <= 1.01 * volumes.min() else int(volumes.argmin())
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = tried[best], tried[best] @ bounds[best].mean(axis=0)
    settings = {name: getattr(colliders[0], name) for name in ("name", "friction", "bounce", "motion", "trigger")}
    box = Collider(Shape.BOX, size=sizes[best], mass=sum(collider.mass for collider in colliders), **settings)
    return transform_collider(box, pose)


def _likely_axes(points: Array, corners: Array) -> list[Array]:
    """Returns the points' principal axes, and those that lie along an edge of each of the largest faces."""
    principal = np.linalg.eigh(np.cov(points.T, bias=True))[1]
    found = [principal * np.sign(np.linalg.det(principal))]
    edges = corners - np.roll(corners, 1, axis=1)
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1)
    for face in (face for face in np.argsort(-areas, kind="stable")[:FACES_TRIED] if areas[face] > 1e-20):
        normal = normals[face] / areas[face]
        sides = edges[face] / np.linalg.norm(edges[face], axis=1, keepdims=True)
        found += [np.column_stack([along, np.cross(normal, along), normal]) for along in sides]
    return found
