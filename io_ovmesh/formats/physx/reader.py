"""Reads a collision file: those of the game, with cooked meshes, and those of the add-ons."""

import io
import re
import struct
from functools import cache

import numpy as np

from ...geometry.colliders import share_mass
from ...model.budgets import MAX_UNSTORED_INDICES, require_within
from ...model.collider import Collider, Motion, Shape
from ...model.collision import Actor, Collision
from ...model.report import Report
from ...model.vertices import LARGEST_FLOAT, Array
from ..common.xml_input import Node as Element
from ..common.xml_input import fault, naming_lines, parse_xml
from ..common.xml_trees import as_text
from .cooked import read_cooked
from .values import (
    MATERIAL_INDICES,
    MESH_TAGS,
    ROOT,
    SHAPE_TAGS,
    TRIGGER_FLAGS,
    USUAL_SURFACE,
    read_flag,
    read_mass,
    read_number,
    read_numbers,
    read_pose,
    read_surfaces,
    read_text,
)

# PhysX writes the path of the source file as it is, ampersands included. In UTF-16 a zero byte is beside each.
BARE_AMPERSAND = re.compile(rb"(?<!\x00)&(?!\x00|\w+;|#\w+;)")
SHAPES = {tag: shape for shape, tag in SHAPE_TAGS.items()}
NOT_COLLIDERS = ("NxPlaneShapeDesc", "NxWheelShapeDesc", "NxHeightFieldShapeDesc")


def read_collision(content: bytes, encoding: str, report: Report) -> Collision:
    file = io.BytesIO(BARE_AMPERSAND.sub(b"&amp;", content))
    root = parse_xml(file, (ROOT,), encoding, huge=True)
    with naming_lines(file, encoding):
        collection = root.find("NxuPhysicsCollection")
        if collection is None:
            raise fault(root, f"<{ROOT}> holds no <NxuPhysicsCollection>")
        reader = _ActorReader(collection)
        # Any further scene is a pattern for instances of it, and is kept as it is.
        scene = collection.find("NxSceneDesc")
        solid = [] if scene is None else [one for one in scene.iterchildren("NxActorDesc") if _shapes_of(one)]
        surfaces = {} if scene is None else read_surfaces(scene)
        actors = [reader.read(element, surfaces) for element in solid]
    for element in root.iter(*NOT_COLLIDERS, "NxJointDesc", "NxSceneInstanceDesc"):
        report.inform("These are no colliders, but they are kept for writing", f"<{element.tag!s}>")
    for actor, element in zip(actors, solid, strict=True):
        for shape in _shapes_of(element):
            element.remove(shape)
        actor.source = as_text(element)
        element.getparent().remove(element)  # type: ignore[union-attr]
    named = {read_text(shape, "meshData") for shape in root.iter(*SHAPES)}
    for (_, name), mesh in reader.meshes.items():
        if name not in named:
            collection.remove(mesh)
    return Collision(actors, as_text(root))


def _shapes_of(actor: Element) -> list[Element]:
    return list(actor.iterchildren(*SHAPES))


class _ActorReader:
    def __init__(self, collection: Element) -> None:
        meshes = list(collection.iterchildren(*MESH_TAGS.values()))
        self.meshes = {(mesh.tag, read_text(mesh, "id")): mesh for mesh in reversed(meshes)}
        self._geometry_of = cache(_read_mesh)
        self._seen: set[Element] = set()
        self._repeated = 0

    def read(self, element: Element, surfaces: dict[int, tuple[float, float]]) -> Actor:
        colliders = [self._read_shape(shape, surfaces) for shape in _shapes_of(element)]
        is_kinematic = read_flag(element.find("NxBodyDesc/NxBodyFlag"), "NX_BF_KINEMATIC")
        motion = Motion.KINEMATIC if is_kinematic else Motion.DYNAMIC
        for collider in colliders:
            collider.motion = motion if read_flag(element, "hasBody") else Motion.STATIC
        share_mass(colliders, read_mass(element, colliders))
        return Actor(element.get("name", ""), colliders, *read_pose(element, "globalPose"))

    def _read_shape(self, element: Element, surfaces: dict[int, tuple[float, float]]) -> Collider:
        shape, base = SHAPES[str(element.tag)], element.find("NxShapeDesc")
        name = "" if base is None else base.get("name", "")
        collider = Collider(shape, name, *read_pose(base, "localPose"))
        collider.friction, collider.bounce = surfaces.get(int(read_number(base, "materialIndex")), USUAL_SURFACE)
        collider.trigger = any(read_flag(element.find("NxShapeDesc/NxShapeFlag"), flag) for flag in TRIGGER_FLAGS)
        if shape is Shape.BOX:
            collider.size = 2 * read_numbers(element, "dimensions", 3)
        elif collider.is_primitive:
            collider.radius = float(read_numbers(element, "radius", 1)[0])
            collider.height = read_number(element, "height") if shape is Shape.CAPSULE else collider.height
        else:
            collider.vertices, collider.triangles, materials = self._find_geometry(element, MESH_TAGS[shape])
            element.attrib.update({MATERIAL_INDICES: materials} if materials else {})
        collider.source = as_text(element)
        return collider

    def _find_geometry(self, shape: Element, tag: str) -> tuple[Array, Array, str]:
        name = read_text(shape, "meshData")
        if (mesh := self.meshes.get((tag, name))) is None:
            raise fault(shape, f"<{shape.tag!s}> names the mesh {name!r}, and no <{tag}> has that id")
        vertices, triangles, materials = self._geometry_of(mesh)
        if mesh in self._seen:
            self._repeated += len(vertices) + triangles.size
            require_within(MAX_UNSTORED_INDICES, self._repeated, "vertices and indices in repeated meshes")
        self._seen.add(mesh)
        return vertices, triangles, materials


def _read_mesh(mesh: Element) -> tuple[Array, Array, str]:
    """Returns vertices, triangles and their materials; from the cooked form where there is one, as PhysX does."""
    plain = next(mesh.iterchildren("NxSimpleTriangleMesh"), mesh)
    is_flipped, materials = False, read_text(mesh, MATERIAL_INDICES).replace(",", " ")
    if read_number(mesh, "cookedDataSize"):
        try:
            vertices, indices, cooked_materials = read_cooked(
                bytes.fromhex("".join(read_text(mesh, "cookedData").split()))
            )
        except (ValueError, struct.error):
            raise fault(mesh, f"the cookedData of <{mesh.tag!s}> is damaged, or not of PhysX 2") from None
        if not (np.abs(vertices) <= LARGEST_FLOAT).all():
            raise fault(mesh, f"the cookedData of <{mesh.tag!s}> holds a position that is not finite")
        materials = " ".join(map(str, cooked_materials.tolist()))
    else:
        vertices, indices = read_numbers(plain, "points"), read_numbers(plain, "triangles")
        is_flipped = read_flag(plain.find("NxMeshFlags"), "NX_MF_FLIPNORMALS")
    if len(wrong := indices[(indices < 0) | (indices >= len(vertices) // 3) | (indices % 1 != 0)]):
        raise fault(mesh, f"a triangle of <{mesh.tag!s}> names vertex {wrong[0]:g}, of only {len(vertices) // 3:,}")
    triangles = indices.astype(np.int32).reshape(-1, 3)
    return vertices.reshape(-1, 3), triangles[:, ::-1] if is_flipped else triangles, materials
