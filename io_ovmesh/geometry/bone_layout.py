"""Which way Blender's bones point and how long they are. Ogre's have only an origin and axes."""

from collections.abc import Collection

import numpy as np

from ..model.skeleton import Skeleton
from ..model.vertices import Array
from . import quaternions
from .bones import Transforms
from .vectors import dot, lengths, unit

HALF = np.sqrt(0.5)
# Rotations that take +Y, along which a Blender bone lies, to +Y, +X, -X, +Z, -Z and -Y.
QUARTER_TURNS = np.array(
    [(1, 0, 0, 0), (HALF, 0, 0, -HALF), (HALF, 0, 0, HALF), (HALF, HALF, 0, 0), (HALF, -HALF, 0, 0), (0, 0, 0, 1)]
)
Y_AXIS = np.array([0.0, 1.0, 0.0])
AXES = quaternions.rotate(QUARTER_TURNS, Y_AXIS)
ALIGNED = 0.999
SHORTEST_BONE = 0.02
LEAF_SHARE = 0.7


def _pointing_along(direction: Array) -> Array:
    """Returns the nearest quarter turn, then the shortest way from there to a unit direction."""
    nearest = int((AXES @ direction).argmax())
    swing = np.concatenate([[1 + AXES[nearest] @ direction], np.cross(AXES[nearest], direction)])
    return quaternions.multiply(quaternions.normalise(swing), QUARTER_TURNS[nearest])


def lay_out(skeleton: Skeleton, bind: Transforms, stretched: Collection[int], size: float) -> tuple[Array, Array]:
    """Returns each bone's rest rotation in model space, and its length. Stretched ones keep the stretching axes."""
    parents = np.array([-1 if bone.parent is None else bone.parent for bone in skeleton.bones])
    steps = np.where(parents[:, None] < 0, 0, bind.positions - bind.positions[parents])
    apart = lengths(steps) > size * 1e-4
    # Most programs lay bones along one of their own axes; where this one did, that is where a leaf points.
    in_parent = unit(quaternions.rotate(quaternions.inverse(bind.rotations[parents]), steps))[apart]
    votes = (in_parent @ AXES.T > ALIGNED).sum(axis=0)
    usual_axis = AXES[votes.argmax()] if votes.max() * 3 > len(in_parent) else None
    rotations, sizes = np.empty_like(bind.rotations), np.zeros(len(parents))
    for handle in skeleton.parents_first():
        undo = quaternions.inverse(bind.rotations[handle])
        children = quaternions.rotate(undo, steps[apart & (parents == handle)])
        ahead = children[:0] if usual_axis is None else children[dot(unit(children), usual_axis) > ALIGNED]
        tail = ahead[0] if len(ahead) else children.sum(axis=0) / max(len(children), 1)
        sizes[handle] = lengths(tail)
        if sizes[handle] < size * 1e-3:
            tail = unit(quaternions.rotate(undo, steps[handle]), Y_AXIS) if usual_axis is None else usual_axis
            sizes[handle] = size / 10 if parents[handle] < 0 else min(sizes[parents[handle]] * LEAF_SHARE, size / 5)
        own = quaternions.multiply(bind.rotations[handle], _pointing_along(unit(tail)))
        stretching = bind.rotations[handle] if skeleton.scales_by_matrix else quaternions.IDENTITY
        rotations[handle] = stretching if handle in stretched else own
    # Short bones far from the origin lose their direction to rounding.
    return rotations, np.maximum(sizes, np.maximum(size * SHORTEST_BONE, lengths(bind.positions) * 1e-3))
