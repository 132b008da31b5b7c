"""A node's colliders as its user data. The format has no element for them, and Ogre's loader hands user data on."""

import re
from typing import Any

import numpy as np

from ....geometry import quaternions
from ....model.collider import Collider, Motion, Shape
from ....model.scene import Node, UserData
from ....model.vertices import LARGEST_FLOAT, Array

BODY = "physics"
MESH_PROPERTY = re.compile(r"collider\d+\.mesh")
COLLISION_FILE = "collisionFile"
"""The attribute of an entity in which blender2ogre names its collision mesh."""
LENGTHS = {Shape.BOX: ("size",), Shape.SPHERE: ("radius",), Shape.CAPSULE: ("radius", "height")}


def _rounded(value: float) -> float:
    return float(f"{value:.7g}")


def _words(values: Array) -> str:
    return " ".join(f"{value:.7g}" for value in np.round(values, 7) + 0.0)


def to_user_data(colliders: list[Collider]) -> UserData:
    if not colliders:
        return {}
    first = colliders[0]
    data: UserData = {
        f"{BODY}.motion": str(first.motion),
        f"{BODY}.mass": _rounded(sum(collider.mass for collider in colliders)),
        f"{BODY}.friction": _rounded(first.friction),
        f"{BODY}.bounce": _rounded(first.bounce),
        f"{BODY}.trigger": bool(first.trigger),
        f"{BODY}.colliders": len(colliders),
    }
    for number, collider in enumerate(colliders):
        own: UserData = {"shape": str(collider.shape), "name": collider.name}
        if collider.is_primitive:
            own |= {"position": _words(collider.position), "rotation": _words(collider.rotation)}
        else:
            own["mesh"] = collider.file
        for name in LENGTHS.get(collider.shape, ()):
            own[name] = _words(collider.size) if name == "size" else _rounded(getattr(collider, name))
        data |= {f"collider{number}.{name}": value for name, value in own.items()}
    return data


def lone_collision_file(node: Node) -> str | None:
    """Returns the collision mesh that blender2ogre's attribute can name: the only one of a node with one entity."""
    is_lone = len(node.colliders) == len(node.entities) == 1
    return (is_lone and node.colliders[0].file) or None


def take_colliders(node: Node) -> None:
    """Turns a node's user data into its colliders. What is not laid out as ours stays user data."""
    if f"{BODY}.colliders" in node.user_data:
        rest = dict(node.user_data)
        try:
            node.colliders, node.user_data = _pop_colliders(rest), rest
        except (KeyError, ValueError, OverflowError):
            return
    elif len(node.entities) == 1 and (file := node.entities[0].attributes.get(COLLISION_FILE)):
        node.colliders = [Collider(Shape.MESH, file=file)]
    if lone_collision_file(node):
        node.entities[0].attributes.pop(COLLISION_FILE, None)


def give_back_colliders(node: Node) -> None:
    """Undoes `take_colliders`."""
    if file := lone_collision_file(node):
        node.entities[0].attributes[COLLISION_FILE] = file
    node.user_data, node.colliders = node.user_data | to_user_data(node.colliders), []


def _pop_numbers(data: UserData, name: str, default: Any) -> Any:
    """Takes as many numbers as `default` has."""
    if name not in data:
        return default
    values = np.array(str(data.pop(name)).split(), np.float64).reshape(np.shape(default))
    if not (np.abs(values) <= LARGEST_FLOAT).all():
        raise ValueError(name)
    return values if values.ndim else float(values)


def _pop_colliders(data: UserData) -> list[Collider]:
    count = int(data.pop(f"{BODY}.colliders"))
    settings = {
        name: _pop_numbers(data, f"{BODY}.{name}", getattr(Collider, name)) for name in ("mass", "friction", "bounce")
    }
    settings["mass"] /= max(count, 1)
    settings["motion"] = Motion(str(data.pop(f"{BODY}.motion", Motion.STATIC)))
    settings["trigger"] = bool(data.pop(f"{BODY}.trigger", False))
    colliders = []
    for prefix in (f"collider{number}." for number in range(max(count, 1))):
        collider = Collider(Shape(str(data.pop(prefix + "shape"))), str(data.pop(prefix + "name", "")), **settings)
        for name in ("position", "rotation", *LENGTHS[collider.shape]) if collider.is_primitive else ():
            setattr(collider, name, _pop_numbers(data, prefix + name, getattr(collider, name)))
        collider.rotation = quaternions.normalise(collider.rotation)
        collider.file = "" if collider.is_primitive else str(data.pop(prefix + "mesh"))
        colliders.append(collider)
    return colliders
