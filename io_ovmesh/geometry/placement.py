"""Between world matrices and the positions, rotations and scales that an engine's nodes can hold."""

import math

import numpy as np

from ..model.scene import Engine, Scene
from ..model.vertices import Array
from . import quaternions
from .axes import determinant
from .bones import Transforms, below

# Stands for a scale of 0, from which neither a child nor a relative key could grow.
VANISHED = 1e-6
# Of sheared axes Z stays as it is, since lights and cameras aim along it.
AXIS_WEIGHTS = (1e-6, 1e-3, 1.0)


def compose(transforms: Transforms) -> Array:
    matrices = np.zeros((*transforms.positions.shape[:-1], 4, 4))
    matrices[..., :3, :3] = quaternions.to_matrices(transforms.rotations) * transforms.scales[..., None, :]
    matrices[..., :3, 3], matrices[..., 3, 3] = transforms.positions, 1
    return matrices


def is_flat(matrices: Array) -> Array:
    """Tells whether each matrix loses a dimension."""
    linear = matrices[..., :3, :3]
    if linear.ndim == 2:
        return np.asarray(abs(determinant(linear)) <= 1e-9 * math.prod(map(math.hypot, *linear.tolist())))
    return np.asarray(np.abs(np.linalg.det(linear)) <= 1e-9 * np.linalg.norm(linear, axis=-2).prod(axis=-1))


def nearest_rotation(linear: Array) -> Array:
    """Returns the rotation in a 3 by 3 matrix. A mirror counts as a negative scale."""
    left, _, right = np.linalg.svd(linear)
    return np.asarray(left @ right * np.sign(np.linalg.det(left @ right)))


def decompose(matrices: Array, signs: Array) -> Transforms:
    """Decomposes without shear. Scales take `signs`, but X's gives way for a matrix of the other handedness."""
    linear = matrices[..., :3, :3]
    signs = np.array(np.broadcast_to(signs, linear.shape[:-1]), np.float64)
    signs[..., 0] *= np.where(np.linalg.det(linear) * signs.prod(axis=-1) < 0, -1, 1)
    sizes = np.linalg.norm(linear, axis=-2)
    sizes = np.where(sizes < 1e-20, VANISHED, sizes) * signs
    left, _, right = np.linalg.svd(linear / sizes[..., None, :] * AXIS_WEIGHTS)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return Transforms(matrices[..., :3, 3], quaternions.from_matrices(left @ right), sizes)


def parents_of(scene: Scene) -> Array:
    """Returns each node's parent; -1 for a top node, the last row of a table that ends in the identity."""
    return np.array([-1 if node.parent is None else node.parent for node in scene.nodes], np.intp)


def world_matrices(scene: Scene) -> Array:
    """Returns (nodes, 4, 4) matrices, as the scene's engine computes them."""
    local, parents = Transforms.of(scene.nodes), parents_of(scene)
    matrices = compose(local)
    for rows in scene.generations()[1:]:
        matrices[rows] = matrices[parents[rows]] @ matrices[rows]
        if scene.engine is Engine.OGRE:
            local.rotations[rows] = quaternions.multiply(local.rotations[parents[rows]], local.rotations[rows])
            local.scales[rows] *= local.scales[parents[rows]]
            matrices[rows] = compose(Transforms(matrices[rows, :3, 3], local.rotations[rows], local.scales[rows]))
    return matrices


def place_nodes(scene: Scene, worlds: Array, signs: Array, may_mirror: Array) -> Array:
    """Gives the nodes the transforms that come nearest to `worlds`, and returns what is left for their meshes.

    That is a shear, or a mirror where `may_mirror` is false: Overload would show such an actor inside out.
    """
    parents, padded = parents_of(scene), np.concatenate([worlds, np.eye(4)[None]])
    if scene.engine is Engine.OGRE:
        world = decompose(padded, np.vstack([signs, np.ones(3)]))
        local, reached = below(world.take(parents), world.take(np.arange(len(worlds)))), compose(world)
    else:
        local, reached = Transforms.of(scene.nodes), padded
        for rows in scene.generations():
            above = reached[parents[rows]]
            part = decompose(np.linalg.inv(above) @ worlds[rows], signs[rows])
            mirrored = np.linalg.det(above) * part.scales.prod(axis=1) < 0
            part.scales[mirrored & ~may_mirror[rows], 0] *= -1
            local.positions[rows], local.rotations[rows], local.scales[rows] = part
            reached[rows] = above @ compose(part)
    for node, *transform in zip(scene.nodes, *local, strict=True):
        node.position, node.rotation, node.scale = transform
    leftovers = np.tile(np.eye(4), (len(worlds), 1, 1))
    solid = ~is_flat(worlds)
    leftovers[solid, :3, :3] = np.linalg.inv(reached[:-1][solid, :3, :3]) @ worlds[solid, :3, :3]
    # Blender's matrices are float32, and meshes must not be told apart by their rounding.
    whole = np.abs(leftovers - leftovers.round()).max(axis=(1, 2)) < 1e-4
    leftovers[whole] = leftovers[whole].round() + 0.0
    return leftovers
