"""Reads the actors of `.ovscene` and `.ovprefab` files."""

import math
from typing import BinaryIO

import numpy as np

from ...geometry.colliders import body_frames, transform_collider, without_scale
from ...geometry.placement import world_matrices
from ...model.report import Report
from ...model.scene import WHITE, Camera, Engine, Entity, Light, Node, Scene
from ..common.xml_input import Node as Element
from ..common.xml_input import fault, parse_xml
from ..common.xml_trees import as_text, parse_element
from .fields import read_bool, read_float, read_int, read_like, read_reference, read_text, read_vector
from .physics import BODY_FIELDS, from_component

COMPONENT_PREFIX = "class OvCore::ECS::Components::"
LIGHTS = {"point": "CPointLight", "spot": "CSpotLight", "directional": "CDirectionalLight"}
AMBIENT_LIGHTS = ("CAmbientSphereLight", "CAmbientBoxLight")
RENDERERS = ("CModelRenderer", "CMaterialRenderer", "CSkinnedMeshRenderer")
MODELLED = ("CTransform", "CCamera", *RENDERERS, *LIGHTS.values())
GEOMETRY, SHADOW, REFLECTION = 1, 2, 4
MAX_MATERIALS = 255
# Overload adds ambient light to a surface whatever its colour, so it stands for what a mid grey one reflects.
MID_GREY = 0.18


def kind_of(component: Element) -> str:
    return read_text(component, "type").strip().rpartition("::")[2]


def components(actor: Element) -> dict[str, Element]:
    """Returns the data of each component, by the last part of its type."""
    found = ((kind_of(component), component.find("data")) for component in actor.iterfind("components/component"))
    return {kind: data for kind, data in found if data is not None}


def has_component(node: Node, kind: str) -> bool:
    return any(kind in extra and kind in components(parse_element(extra, "actor")) for extra in node.extras)


def unshown_components(node: Node) -> list[str]:
    """Returns the scripts of a node's actor, and its components that the node has no place for."""
    kinds = further_components(node)
    body = next((kind for kind in kinds if kind in BODY_FIELDS), None)
    return [kind for kind in kinds if kind != body]


def further_components(node: Node) -> list[str]:
    """Returns the scripts of a node's actor, and its components but for transform, model, lights and camera."""
    actors = [parse_element(extra, "actor") for extra in node.extras]
    scripts = [read_text(script, "type") for actor in actors for script in actor.iterfind("behaviours/behaviour")]
    return [*(kind for actor in actors for kind in components(actor) if kind not in MODELLED), *scripts]


def read_actors(file: BinaryIO, encoding: str, report: Report) -> Scene:
    root = parse_xml(file, ("root",), encoding)
    holder = next(root.iterchildren("scene", "prefab"), None)
    if holder is None:
        raise fault(root, "<root> holds neither a <scene> nor a <prefab>")
    actors = holder.findall("actors/actor")
    parents = [read_int(actor, "parent") for actor in actors]
    scene = link_actors(list(map(read_actor, actors)), parents, holder.tag == "prefab", report)
    _read_colliders(actors, scene)
    return scene


def link_actors(nodes: list[Node], parent_ids: list[int], is_prefab: bool, report: Report) -> Scene:
    """Makes a scene of the nodes of a file's actors."""
    scene = Scene(nodes, Engine.OVERLOAD)
    places: dict[int, int] = {}
    for place, node in enumerate(scene.nodes):
        repeated = places.setdefault(node.actor_id, place) != place
        report.warn("Actors share an id, so their children go to the first", node.name, repeated)
    for parent, node in zip(parent_ids, nodes, strict=True):
        node.parent = places.get(parent) if parent > 0 else None
        # A prefab's top actor keeps the id of the parent that it had in its scene.
        lost = parent > 0 and node.parent is None and not is_prefab
        report.warn("These actors name a parent that is missing, so they have none", node.name, lost)
    scene.generations()
    scene.main_camera = next((n for n, node in enumerate(scene.nodes) if node.cameras and node.active), None)
    if scene.main_camera is not None:
        scene.background = scene.nodes[scene.main_camera].cameras[0].background
    ambient = next((light for node in scene.nodes for light in node.lights if light.kind == "ambient"), None)
    scene.ambient = tuple(part * ambient.intensity / MID_GREY for part in ambient.colour) if ambient else None
    return scene


def _read_colliders(actors: list[Element], scene: Scene) -> None:
    """Gives each node its actor's first physical component. Any other is a body of its own, and stays in the extras."""
    if not any("CPhysical" in node.extras[0] for node in scene.nodes):
        return
    for actor, node, world, frame in zip(actors, scene.nodes, world_matrices(scene), body_frames(scene), strict=True):
        parts = components(actor)
        if kind := next((kind for kind in parts if kind in BODY_FIELDS), None):
            collider = from_component(kind, read_like(parts[kind], BODY_FIELDS[kind]), node.name, world)
            # Under a mirrored or uneven scale, the actor's axes are not those of its parents' rotations.
            is_plain = np.allclose(world[:3, :3], frame[:3, :3] * np.linalg.norm(world[:3, :3], axis=0))
            turn = None if is_plain else np.linalg.solve(frame, without_scale(world))
            node.colliders = [collider if turn is None else transform_collider(collider, turn)]


def read_actor(actor: Element) -> Node:
    node = Node(read_text(actor, "name"), active=read_bool(actor, "active", True), extras=[as_text(actor)])
    node.actor_id, node.guid = read_int(actor, "id"), read_int(actor, "guid")
    parts = components(actor)
    if (transform := parts.get("CTransform")) is not None:
        node.position = np.array(read_vector(transform, "position", (0.0, 0.0, 0.0)))
        node.rotation = np.roll(read_vector(transform, "rotation", (0.0, 0.0, 0.0, 1.0)), 1)
        node.scale = np.array(read_vector(transform, "scale", (1.0, 1.0, 1.0)))
    if "CModelRenderer" in parts:
        node.entities = [_read_entity(parts)]
    kinds = {**LIGHTS, "ambient": AMBIENT_LIGHTS[0]}
    node.lights = [_read_light(kind, parts[name]) for kind, name in kinds.items() if name in parts]
    if "CCamera" in parts:
        node.cameras = [_read_camera(parts["CCamera"])]
    return node


def _read_entity(parts: dict[str, Element]) -> Entity:
    entity = Entity(read_reference(parts["CModelRenderer"], "model"))
    if (renderer := parts.get("CMaterialRenderer")) is not None:
        listed = renderer.findall("materials/material")
        if len(listed) > MAX_MATERIALS:
            raise fault(renderer, f"an actor lists {len(listed)} materials, and Overload allows {MAX_MATERIALS}")
        entity.materials = {index: read_reference(material, ".") for index, material in enumerate(listed)}
        flags = read_int(renderer, "visibility_flags", GEOMETRY | SHADOW)
        entity.visible, entity.casts_shadows = bool(flags & GEOMETRY), bool(flags & SHADOW)
    if (skinned := parts.get("CSkinnedMeshRenderer")) is not None:
        entity.clip = read_text(skinned, "animation")
    return entity


def _read_light(kind: str, data: Element) -> Light:
    light = Light(kind, colour=read_vector(data, "color", WHITE), intensity=read_float(data, "intensity", 1.0))
    if kind == "directional":
        light.casts_shadows = read_bool(data, "cast_shadows", False)
    elif kind != "ambient":
        light.attenuation = (
            read_float(data, "constant", 0.0),
            read_float(data, "linear", 0.0),
            read_float(data, "quadratic", 1.0),
        )
    if kind == "spot":
        inner = read_float(data, "cutoff", 12.0)
        light.cone = (2 * math.radians(inner), 2 * math.radians(inner + read_float(data, "outercutoff", 15.0)))
    return light


def _read_camera(data: Element) -> Camera:
    return Camera(
        fov=math.radians(read_float(data, "fov", 45.0)),
        orthographic=read_int(data, "projection_mode", 1) == 0,
        height=2 * read_float(data, "size", 5.0),
        near=read_float(data, "near", 0.1),
        far=read_float(data, "far", 100.0),
        background=read_vector(data, "clear_color", (0.0, 0.0, 0.0)),
    )
