"""The small values of a collision file. PhysX takes each from an attribute or from an element of its name."""

import numpy as np

from ...geometry import quaternions
from ...geometry.colliders import volume_of, without_scale
from ...model.collider import Collider, Shape
from ...model.vertices import LARGEST_FLOAT, Array
from ..common.xml_input import Node as Element
from ..common.xml_input import fault

ROOT = "NXUSTREAM2"
SHAPE_TAGS = {
    Shape.BOX: "NxBoxShapeDesc",
    Shape.SPHERE: "NxSphereShapeDesc",
    Shape.CAPSULE: "NxCapsuleShapeDesc",
    Shape.HULL: "NxConvexShapeDesc",
    Shape.MESH: "NxTriangleMeshShapeDesc",
}
MESH_TAGS = {Shape.HULL: "NxConvexMeshDesc", Shape.MESH: "NxTriangleMeshDesc"}
MATERIAL_INDICES = "materialIndices"
"""Of a mesh's triangles. Between reading and writing they are an attribute in the source of its collider."""
TRIGGER_FLAGS = ("NX_TRIGGER_ON_ENTER", "NX_TRIGGER_ON_LEAVE", "NX_TRIGGER_ON_STAY")
USUAL_SURFACE = (Collider.friction, Collider.bounce)
"""The friction and bounce of a shape whose material the file leaves to the game."""


def read_text(element: Element | None, name: str) -> str:
    return "" if element is None else (element.get(name) or element.findtext(name) or "").strip()


def read_flag(element: Element | None, name: str) -> bool:
    return read_text(element, name).lower() in ("true", "1")


def read_numbers(element: Element, name: str, count: int | None = None) -> Array:
    """Reads `count` finite numbers, or else any number of threes."""
    try:
        values = np.array(read_text(element, name).replace(",", " ").split(), np.float64)
    except ValueError as error:
        raise fault(element, f"{name} of <{element.tag!s}> holds what is not a number: {str(error)[-40:]}") from None
    if len(values) != count if count else len(values) % 3:
        raise fault(element, f"{name} of <{element.tag!s}> has {len(values):,} numbers, not {count or 'threes'}")
    if not (np.abs(values) <= LARGEST_FLOAT).all():
        raise fault(element, f"{name} of <{element.tag!s}> holds a number that is not finite")
    return values


def read_number(element: Element | None, name: str, default: float = 0.0) -> float:
    return float(read_numbers(element, name, 1)[0]) if element is not None and read_text(element, name) else default


def read_pose(element: Element | None, name: str) -> tuple[Array, Array]:
    """Returns the position and rotation of twelve numbers: a rotation matrix by rows, then a position."""
    if element is None or not read_text(element, name):
        return np.zeros(3), np.array(quaternions.IDENTITY)
    values, matrix = read_numbers(element, name, 12), np.eye(4)
    matrix[:3, :3] = values[:9].reshape(3, 3)
    return values[9:], quaternions.from_matrices(without_scale(matrix)[:3, :3])


def read_surfaces(scene: Element) -> dict[int, tuple[float, float]]:
    """Returns the friction and bounce of a scene's materials, by index."""
    return {
        int(read_number(one, "materialIndex")): (read_number(one, "dynamicFriction"), read_number(one, "restitution"))
        for one in scene.iterchildren("NxMaterialDesc")
    }


def read_mass(actor: Element, colliders: list[Collider]) -> float:
    """Returns the mass that an actor states, or else that which its density gives it."""
    by_density = read_number(actor, "density") * sum(map(volume_of, colliders))
    return read_number(actor.find("NxBodyDesc"), "mass") or by_density or 1.0
