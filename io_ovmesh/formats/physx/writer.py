"""Writes a collision file. Meshes are written as plain points and triangles, which PhysX cooks when it loads them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
from lxml import etree

from ...files.collision_files import find_caches
from ...files.staging import Staging
from ...geometry.colliders import pose_matrix
from ...model.collider import Collider, Motion, Shape, validate_collider
from ...model.collision import Actor, Collision
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.vertices import Array
from ..common.xml_input import Node as Element
from ..common.xml_output import FLOAT
from ..common.xml_trees import encode_document, ensure_child, parse_element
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
    read_surfaces,
)

# PhysX takes the elements of each tag in the order of the file, and loses those that stand elsewhere than it expects.
IN_COLLECTION = (
    *("NxConvexMeshDesc", "NxTriangleMeshDesc", "NxHeightFieldDesc", "NxCCDSkeletonDesc", "NxClothMeshDesc"),
    *("NxSoftBodyMeshDesc", "NxSceneDesc"),
)
BEFORE_ACTORS = ("NxGroupsMask", "NxSceneLimits", "NxSceneFlags", "NxMaterialDesc")
LOST_MATERIALS = "These meshes have other triangles now, so each has one friction and bounce in place of one a triangle"


def stage_collision(staging: Staging, collision: Collision, path: Path, report: Report) -> None:
    stage_content(staging, write_collision(collision, path.name, report), path, report)


def stage_content(staging: Staging, content: bytes, path: Path, report: Report) -> None:
    """Stages a collision file, and the removal of the caches that this outdates."""
    staging.write(path, content)
    if not (path.is_file() and path.read_bytes() == content):
        for cache in find_caches(path):
            staging.remove(cache)
            report.warn("Kenshi would load these caches in place of the new file, so they were removed", cache.name)


def write_collision(collision: Collision, name: str, report: Report) -> bytes:
    """Returns the file of this name."""
    for collider in collision.colliders():
        validate_collider(collider)
    root = _from_source(collision.source, ROOT)
    try:
        collection = ensure_child(root, "NxuPhysicsCollection", id=name, sdkVersion="284", nxuVersion="103")
        _ActorWriter(collection, report).add_all(collision.actors)
    except ValueError as error:
        raise OvmeshError(f"XML cannot hold a name: {error}") from error
    return encode_document(root, "    ")


def _from_source(source: str, tag: str) -> Element:
    return parse_element(source, tag, huge=True) if source else etree.Element(tag)


def _set(element: Element, name: str, text: str) -> None:
    element.attrib.pop(name, None)
    ensure_child(element, name).text = text


def _numbers(values: Array | Iterable[float]) -> str:
    # One add-on splits at single spaces.
    flat = (np.asarray(values, np.float64).ravel() + 0.0).tolist()
    return " ".join([FLOAT] * len(flat)) % tuple(flat)


def _rounded(surface: tuple[float, float]) -> tuple[float, ...]:
    return tuple(round(value, 6) for value in surface)


def _pose(position: Array, rotation: Array) -> str:
    if not np.isfinite([*position, *rotation]).all():
        raise OvmeshError("a position or rotation is not a number")
    return _numbers([*pose_matrix(position, rotation)[:3, :3].round(9).ravel(), *position])


def _set_flags(parent: Element, tag: str, identity: str, names: tuple[str, ...], value: bool) -> None:
    """Sets or clears flags, unless some of them already say the same."""
    if any(read_flag(parent.find(tag), name) for name in names) != value:
        for name in names:
            _set(ensure_child(parent, tag, id=identity), name, str(value).lower())


class _ActorWriter:
    def __init__(self, collection: Element, report: Report) -> None:
        self.collection, self.report = collection, report
        self.scene = ensure_child(
            collection, "NxSceneDesc", id="collision", hasMaxBounds="false", hasLimits="false", hasFilter="false"
        )
        self._surfaces = read_surfaces(self.scene)
        self._taken = {element.get("id") for element in collection.iter("NxActorDesc", *MESH_TAGS.values())}
        self._numbers, self._free_indices = count(), count(max(self._surfaces, default=-1) + 1)
        self._meshes: dict[tuple[Shape, bytes, bytes, str], str] = {}
        # The first material is the scene's default, which the game may change.
        self._indices = {_rounded(surface): index for index, surface in reversed(self._surfaces.items()) if index}
        self._new: dict[str, list[Element]] = defaultdict(list)
        """The materials and meshes that are still to be put in their places, by tag."""

    def add_all(self, actors: list[Actor]) -> None:
        elements = [_from_source(actor.source, "NxActorDesc") for actor in actors]
        # Joints name actors by id, so each keeps its own before any gets a new one.
        for element in elements:
            if element.get("id") in self._taken:
                del element.attrib["id"]
            self._taken.add(element.get("id", ""))
        for actor, element in zip(actors, elements, strict=True):
            self._fill_actor(element, actor)
        last = [*self.scene.iterchildren(*BEFORE_ACTORS)][-1:]
        place = self.scene.index(last[0]) + 1 if last else 0
        self.scene[place:place] = [*self._new["NxMaterialDesc"], *elements]
        for tag in MESH_TAGS.values():
            following = next(self.collection.iterchildren(*IN_COLLECTION[IN_COLLECTION.index(tag) + 1 :]))
            for mesh in self._new[tag]:
                following.addprevious(mesh)

    def _new_id(self, kind: str) -> str:
        free: Iterator[str] = (name for number in self._numbers if (name := f"{kind}_{number}") not in self._taken)
        return next(free)

    def _fill_actor(self, element: Element, actor: Actor) -> None:
        motion = actor.colliders[0].motion if actor.colliders else Motion.STATIC
        element.set("id", element.get("id") or self._new_id("Actor"))
        element.set("name", actor.name)
        element.set("hasBody", str(motion != Motion.STATIC).lower())
        _set(element, "globalPose", _pose(actor.position, actor.rotation))
        if motion == Motion.STATIC:
            # PhysX's reader never gets past an element that it does not ask for.
            etree.strip_elements(element, "NxBodyDesc")
        else:
            self._fill_body(element, actor.colliders, motion)
        element.extend([self._build_shape(collider) for collider in actor.colliders])

    def _fill_body(self, actor: Element, colliders: list[Collider], motion: Motion) -> None:
        body, mass = ensure_child(actor, "NxBodyDesc", id="body"), sum(collider.mass for collider in colliders)
        is_stated = read_number(body, "mass") or read_number(actor, "density")
        if not (is_stated and np.isclose(mass, read_mass(actor, colliders), rtol=1e-4)):
            # PhysX finds an inertia of 0 from the shapes, but triggers do not count.
            inertia = mass if all(collider.trigger for collider in colliders) else 0
            _set(body, "mass", FLOAT % mass)
            _set(body, "massSpaceInertia", _numbers([inertia] * 3))
            _set(actor, "density", "0")
        _set_flags(body, "NxBodyFlag", "flags", ("NX_BF_KINEMATIC",), motion == Motion.KINEMATIC)

    def _build_shape(self, collider: Collider) -> Element:
        tag = SHAPE_TAGS[collider.shape]
        element = _from_source(collider.source if collider.source.startswith(f"<{tag}") else "", tag)
        if collider.shape == Shape.BOX:
            element.set("dimensions", _numbers(np.divide(collider.size, 2)))
        elif collider.is_primitive:
            element.set("radius", FLOAT % collider.radius)
        else:
            element.set("meshData", self._add_mesh(collider, element.attrib.pop(MATERIAL_INDICES, "")))
        if collider.shape == Shape.CAPSULE:
            element.set("height", FLOAT % collider.height)
        base = ensure_child(element, "NxShapeDesc")
        base.set("name", collider.name)
        _set(base, "localPose", _pose(collider.position, collider.rotation))
        _set_flags(base, "NxShapeFlag", "shapeFlags", TRIGGER_FLAGS, collider.trigger)
        surface, index = (collider.friction, collider.bounce), int(read_number(base, "materialIndex"))
        if not (collider.source and np.allclose(self._surfaces.get(index, USUAL_SURFACE), surface)):
            _set(base, "materialIndex", str(self._find_material(surface)))
        return element

    def _add_mesh(self, collider: Collider, materials: str) -> str:
        """Returns the id of a mesh. `materials` are those that its triangles had when it was read."""
        key = collider.shape, collider.vertices.tobytes(), collider.triangles.tobytes(), materials
        if key not in self._meshes:
            tag = MESH_TAGS[collider.shape]
            self._meshes[key] = self._new_id(tag.removeprefix("Nx").removesuffix("Desc"))
            self._new[tag].append(mesh := etree.Element(tag, id=self._meshes[key]))
            plain = mesh if collider.shape == Shape.HULL else ensure_child(mesh, "NxSimpleTriangleMesh")
            _set(plain, "points", _numbers(collider.vertices))
            _set(plain, "triangles", _numbers(collider.triangles))
            if materials and len(materials.split()) == len(collider.triangles):
                _set(mesh, MATERIAL_INDICES, materials)
            elif materials:
                self.report.warn(LOST_MATERIALS, collider.name or collider.shape)
            _set_flags(mesh, "NxConvexFlags", "flags", ("NX_CF_COMPUTE_CONVEX",), collider.shape == Shape.HULL)
        return self._meshes[key]

    def _find_material(self, surface: tuple[float, float]) -> int:
        """Returns the index of a material. PhysX counts them by their place, and the first is the scene's default."""
        if not self._surfaces:
            self._add_material((0.0, 0.0))
        if (key := _rounded(surface)) not in self._indices:
            self._indices[key] = self._add_material(surface)
        return self._indices[key]

    def _add_material(self, surface: tuple[float, float]) -> int:
        index = next(self._free_indices)
        self._surfaces[index] = friction, bounce = surface
        material = etree.Element("NxMaterialDesc", id=f"Material_{index}", materialIndex=str(index))
        for name, value in (("dynamicFriction", friction), ("staticFriction", friction), ("restitution", bounce)):
            _set(material, name, FLOAT % value)
        self._new["NxMaterialDesc"].append(material)
        return index
