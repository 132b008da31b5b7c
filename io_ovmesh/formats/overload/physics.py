"""Colliders as Overload's physical components: one box, sphere or capsule, centred on its actor and scaled with it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...geometry.colliders import fit_box
from ...model.collider import Collider, Motion, Shape
from ...model.vertices import Array

KINDS = {Shape.BOX: "CPhysicalBox", Shape.SPHERE: "CPhysicalSphere", Shape.CAPSULE: "CPhysicalCapsule"}
_BODY = {"is_trigger": False, "is_kinematic": False, "bounciness": 0.0, "mass": 1.0, "friction": 0.5}
BODY_FIELDS: dict[str, dict[str, Any]] = {
    KINDS[Shape.BOX]: {**_BODY, "size": (0.5, 0.5, 0.5)},
    KINDS[Shape.SPHERE]: {**_BODY, "radius": 1.0},
    KINDS[Shape.CAPSULE]: {**_BODY, "radius": 1.0, "height": 2.0},
}
BODY_DEFAULTS = {"linear_factor": (1.0, 1.0, 1.0), "angular_factor": (1.0, 1.0, 1.0), "collision_mode": 0}
LEAST_SCALE = 0.01
"""The engine scales a shape once its actor's scale is this far from the last, which starts as 0."""


def engine_colliders(colliders: Sequence[Collider]) -> list[Collider]:
    """Returns the shapes that Overload gets for a body. It has no meshes, and a falling body has one shape."""
    if len(colliders) > 1 and colliders[0].motion is Motion.DYNAMIC:
        return [fit_box(colliders)]
    return [collider if collider.is_primitive else fit_box([collider]) for collider in colliders]


def _scaling(world: Array) -> Array:
    scale = np.linalg.norm(world[:3, :3], axis=0)
    return np.asarray(scale if np.linalg.norm(scale) >= LEAST_SCALE else np.ones(3))


def to_component(collider: Collider, world: Array) -> dict[str, dict[str, Any]]:
    """Returns the kind and fields of a collider that lies on an actor with this world matrix."""
    scale = _scaling(world)
    values: dict[str, Any] = {
        "is_trigger": collider.trigger,
        "is_kinematic": collider.motion is not Motion.DYNAMIC,
        "bounciness": float(collider.bounce),
        # Overload has no static bodies but kinematic ones, whose mass it ignores. As in Bullet, 0 marks them.
        "mass": 0.0 if collider.motion is Motion.STATIC else float(collider.mass),
        "friction": float(collider.friction),
    }
    if collider.shape is Shape.BOX:
        values["size"] = tuple((collider.size / 2 / scale).tolist())
    elif collider.shape is Shape.SPHERE:
        values["radius"] = float(collider.radius / scale.max())
    else:
        values |= {"radius": float(collider.radius / scale[::2].max()), "height": float(collider.height / scale[1])}
    return {KINDS[collider.shape]: values}


def from_component(kind: str, values: Mapping[str, Any], name: str, world: Array) -> Collider:
    scale, shape = _scaling(world), next(shape for shape, its in KINDS.items() if its == kind)
    motion = Motion.DYNAMIC if not values["is_kinematic"] else Motion.KINEMATIC if values["mass"] else Motion.STATIC
    collider = Collider(
        shape, name, mass=values["mass"] if motion is not Motion.STATIC else 1.0, friction=values["friction"],
        bounce=values["bounciness"], motion=motion, trigger=values["is_trigger"],
    )  # fmt: skip
    if shape is Shape.BOX:
        collider.size = np.abs(values["size"]) * 2 * scale
    elif shape is Shape.SPHERE:
        collider.radius = float(abs(values["radius"]) * scale.max())
    else:
        collider.radius = float(abs(values["radius"]) * scale[::2].max())
        collider.height = float(abs(values["height"]) * scale[1])
    return collider
