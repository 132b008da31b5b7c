"""Reads DotScene files: Ogre's own, and those of older exporters."""

import math
from typing import BinaryIO

import numpy as np

from ....geometry import quaternions
from ....geometry.bones import nonzero
from ....model.animation import BoneTrack
from ....model.scene import WHITE, Camera, Entity, Light, Node, NodeClip, Scene
from ...common.xml_input import Node as Element
from ...common.xml_input import fault, parse_xml, read_int, read_text
from .extras import ATTACHED, DIRECTIONS, keep_extras
from .physics import COLLISION_FILE, MESH_PROPERTY, take_colliders
from .values import (
    aimed_along,
    child,
    read_bool,
    read_colour,
    read_finite,
    read_first_of,
    read_rotation,
    read_user_data,
    read_vector,
)

DEEPEST_NESTING = 200
LIGHT_KINDS = {"directional": "directional", "spot": "spot", "spotlight": "spot", "rect": "rect"}
# What only other loaders read, with the path that finds it.
DIALECTS = {
    "<quaternion> rotations": ".//node/quaternion",
    "<subentities> materials": ".//entity/subentities",
    "<user_data> properties": ".//user_data",
    "nearPlaneDist and farPlaneDist": ".//clipping[@nearPlaneDist]",
    "<translation> keys": ".//keyframe/translation",
    "the directions in <light>": ".//light/normal",
}


def read_dotscene(file: BinaryIO, encoding: str) -> Scene:
    root = parse_xml(file, ("scene",), encoding)
    scene = Scene(user_data=read_user_data(root))
    keep_extras(root, scene)
    scene.dialect = [name for name, path in DIALECTS.items() if root.find(path) is not None]
    if root.get("formatVersion") is None:
        scene.dialect.append("a <scene> without formatVersion")
    for top in root.iterchildren("nodes"):
        holder = _read_node(top, None)
        holder.name = "nodes"
        parent = _added(scene, holder) if holder.is_moved else None
        for element in top.iterchildren("node"):
            _add_tree(scene, element, parent, 1)
        _attach(scene, top, parent)
    _attach(scene, root, None)
    for environment in root.iterchildren("environment"):
        scene.ambient = read_colour(child(environment, "colourAmbient"))
        scene.background = read_colour(child(environment, "colourBackground"))
        _attach(scene, environment, None)
    return scene


def read_mesh_names(file: BinaryIO, encoding: str) -> set[str]:
    """Reads only the names of a scene's meshes, which is much faster than reading it all."""
    root = parse_xml(file, ("scene",), encoding)
    names = {one.get("data", "") for one in root.iter("property") if MESH_PROPERTY.fullmatch(one.get("name", ""))}
    return names | {
        name for one in root.iter("entity") for key in ("meshFile", COLLISION_FILE) if (name := one.get(key))
    }


def _added(scene: Scene, node: Node) -> int:
    scene.nodes.append(node)
    return len(scene.nodes) - 1


def _read_node(element: Element, parent: int | None) -> Node:
    return Node(
        element.get("name", ""),
        parent,
        read_vector(child(element, "position")),
        read_rotation(child(element, "rotation", "quaternion")),
        read_vector(child(element, "scale"), 1.0),
    )


def _add_tree(scene: Scene, element: Element, parent: int | None, depth: int) -> None:
    if depth > DEEPEST_NESTING:
        raise fault(element, f"nodes are nested more than {DEEPEST_NESTING} deep")
    node = _read_node(element, parent)
    node.user_data = read_user_data(element)
    keep_extras(element, node)
    node.clips = [_read_clip(animation, node) for animation in element.iterfind("animations/animation[keyframe]")]
    place = _added(scene, node)
    _attach(scene, element, place)
    take_colliders(node)
    for inner in element.iterchildren("node"):
        _add_tree(scene, inner, place, depth + 1)


def _attach(scene: Scene, holder: Element, place: int | None) -> None:
    """Attaches something to a node; to a new one if it has a place or direction of its own, or no node."""
    for element in holder.iterchildren(*ATTACHED):
        node = _read_node(element, place)
        if (direction := child(element, *DIRECTIONS)) is not None:
            node.rotation = aimed_along(read_vector(direction))
        if place is None or node.is_moved:
            _added(scene, node)
        else:
            node = scene.nodes[place]
        if element.tag == "entity":
            node.entities.append(_read_entity(element))
        elif element.tag == "light":
            node.lights.append(_read_light(element))
        else:
            node.cameras.append(_read_camera(element))


def _read_entity(element: Element) -> Entity:
    parts = element.iterfind("subentities/subentity")
    entity = Entity(
        read_text(element, "meshFile"),
        element.get("name", ""),
        element.get("material", element.get("materialName", "")),
        {
            read_int(part, "index", place): name
            for place, part in enumerate(parts)
            if (name := part.get("materialName"))
        },
        read_bool(element.get("visible"), True),
        read_bool(element.get("castShadows"), True),
        user_data=read_user_data(element),
    )
    keep_extras(element, entity)
    return entity


def _read_light(element: Element) -> Light:
    light = Light(
        LIGHT_KINDS.get(element.get("type", "").lower(), "point"),
        element.get("name", ""),
        read_colour(child(element, "colourDiffuse")) or WHITE,
        read_colour(child(element, "colourSpecular")) or (0.0, 0.0, 0.0),
        math.pi * read_first_of(element, ("powerScale", "power"), 1.0),
        visible=read_bool(element.get("visible"), True),
        casts_shadows=read_bool(element.get("castShadows"), True),
        user_data=read_user_data(element),
    )
    if (terms := child(element, "lightAttenuation")) is not None:
        light.attenuation = (
            read_finite(terms, "constant"),
            read_finite(terms, "linear"),
            read_first_of(terms, ("quadratic", "quadric"), 0),
        )
        light.reach = read_finite(terms, "range")
    if (cone := child(element, "lightRange")) is not None:
        outer = read_finite(cone, "outer")
        unit = math.radians(1) if outer > 2 * math.pi else 1
        light.cone, light.falloff = (read_finite(cone, "inner") * unit, outer * unit), read_finite(cone, "falloff", 1.0)
    if (size := child(element, "lightSourceSize")) is not None:
        light.size = (read_finite(size, "width"), read_finite(size, "height"))
    keep_extras(element, light)
    return light


def _read_camera(element: Element) -> Camera:
    camera = Camera(element.get("name", ""), user_data=read_user_data(element))
    fov = read_finite(element, "fov") or camera.fov
    # Exporters disagree on the unit, and no lens opens wider than pi.
    camera.fov = math.radians(fov) if fov > math.pi else fov
    camera.aspect = read_finite(element, "aspectRatio") or camera.aspect
    camera.orthographic = element.get("projectionType", element.get("type")) == "orthographic"
    camera.height = read_finite(element, "orthoHeight", camera.height)
    if (clipping := child(element, "clipping")) is not None:
        camera.near = read_first_of(clipping, ("near", "nearPlaneDist"), camera.near)
        camera.far = read_first_of(clipping, ("far", "farPlaneDist"), camera.far)
    keep_extras(element, camera)
    return camera


def _read_clip(element: Element, node: Node) -> NodeClip:
    keys = list(element.iterchildren("keyframe"))
    track = BoneTrack(
        0,
        np.array([read_finite(key, "time") for key in keys]),
        np.array([read_vector(child(key, "position", "translation")) for key in keys]).reshape(-1, 3),
        np.array([read_rotation(child(key, "rotation", "quaternion")) for key in keys]).reshape(-1, 4),
        np.array([read_vector(child(key, "scale"), 1.0) for key in keys]).reshape(-1, 3),
    )
    if element.find("keyframe/translation") is not None:
        # OgreMax's keys replace the node's transform.
        track.translations -= node.position
        track.rotations = quaternions.multiply(
            quaternions.inverse(quaternions.normalise(node.rotation)), track.rotations
        )
        track.scales /= nonzero(node.scale)
    clip = NodeClip(
        element.get("name", ""),
        read_finite(element, "length", float(track.times.max(initial=0))),
        track,
        read_bool(element.get("enable"), False),
        read_bool(element.get("loop"), False),
        element.get("interpolationMode") == "spline",
        element.get("rotationInterpolationMode") == "spherical",
    )
    keep_extras(element, clip)
    return clip
