"""Reads the actors of `.ovscene` and `.ovprefab` files."""

import math
from typing import BinaryIO

import numpy as np

from ...model.report import Report
from ...model.scene import WHITE, Camera, Engine, Entity, Light, Node, Scene
from ..xml_input import Node as Element
from ..xml_input import fault, parse_xml
from .fields import as_text, integer, parsed, real, reference, truth, vector, words

COMPONENT_PREFIX = "class OvCore::ECS::Components::"
LIGHTS = {"point": "CPointLight", "spot": "CSpotLight", "directional": "CDirectionalLight"}
AMBIENT_LIGHTS = ("CAmbientSphereLight", "CAmbientBoxLight")
RENDERERS = ("CModelRenderer", "CMaterialRenderer", "CSkinnedMeshRenderer")
MODELLED = ("CTransform", "CCamera", *RENDERERS, *LIGHTS.values())
GEOMETRY, SHADOW, REFLECTION = 1, 2, 4
MOST_MATERIALS = 255
# Overload adds ambient light to a surface whatever its colour, so it stands for what a mid grey one reflects.
MID_GREY = 0.18


def kind_of(component: Element) -> str:
    return words(component, "type").strip().rpartition("::")[2]


def components(actor: Element) -> dict[str, Element]:
    """The data of each component, by the last part of its type."""
    found = ((kind_of(component), component.find("data")) for component in actor.iterfind("components/component"))
    return {kind: data for kind, data in found if data is not None}


def additions(node: Node) -> list[str]:
    """The scripts of a node's actor, and its components that Blender has no counterpart of."""
    actors = [parsed(extra, "actor") for extra in node.extras]
    scripts = [words(script, "type") for actor in actors for script in actor.iterfind("behaviours/behaviour")]
    return [*(kind for actor in actors for kind in components(actor) if kind not in MODELLED), *scripts]


def read_actors(file: BinaryIO, encoding: str, report: Report) -> Scene:
    root = parse_xml(file, ("root",), encoding)
    holder = next(root.iterchildren("scene", "prefab"), None)
    if holder is None:
        raise fault(root, "<root> holds neither a <scene> nor a <prefab>")
    actors = holder.findall("actors/actor")
    scene = Scene([node_of(actor) for actor in actors], Engine.OVERLOAD)
    places: dict[int, int] = {}
    for place, node in enumerate(scene.nodes):
        repeated = places.setdefault(node.actor_id, place) != place
        report.warn("Actors share an id, so their children go to the first", node.name, repeated)
    for actor, node in zip(actors, scene.nodes, strict=True):
        parent = integer(actor, "parent")
        node.parent = places.get(parent) if parent > 0 else None
        # A prefab's top actor keeps the id of the parent that it had in its scene.
        lost = parent > 0 and node.parent is None and holder.tag == "scene"
        report.warn("Actors whose parent is missing are at the top", node.name, lost)
    scene.generations()
    scene.main_camera = next((n for n, node in enumerate(scene.nodes) if node.cameras and node.active), None)
    if scene.main_camera is not None:
        scene.background = scene.nodes[scene.main_camera].cameras[0].background
    ambient = next((light for node in scene.nodes for light in node.lights if light.kind == "ambient"), None)
    scene.ambient = tuple(part * ambient.intensity / MID_GREY for part in ambient.colour) if ambient else None
    return scene


def node_of(actor: Element) -> Node:
    node = Node(words(actor, "name"), active=truth(actor, "active", True), extras=[as_text(actor)])
    node.actor_id, node.guid = integer(actor, "id"), integer(actor, "guid")
    parts = components(actor)
    if (transform := parts.get("CTransform")) is not None:
        node.position = np.array(vector(transform, "position", (0.0, 0.0, 0.0)))
        node.rotation = np.roll(vector(transform, "rotation", (0.0, 0.0, 0.0, 1.0)), 1)
        node.scale = np.array(vector(transform, "scale", (1.0, 1.0, 1.0)))
    if "CModelRenderer" in parts:
        node.entities = [_entity(parts)]
    kinds = {**LIGHTS, "ambient": AMBIENT_LIGHTS[0]}
    node.lights = [_light(kind, parts[name]) for kind, name in kinds.items() if name in parts]
    if "CCamera" in parts:
        node.cameras = [_camera(parts["CCamera"])]
    return node


def _entity(parts: dict[str, Element]) -> Entity:
    entity = Entity(reference(parts["CModelRenderer"], "model"))
    if (renderer := parts.get("CMaterialRenderer")) is not None:
        listed = renderer.findall("materials/material")
        if len(listed) > MOST_MATERIALS:
            raise fault(renderer, f"an actor lists {len(listed)} materials, and Overload allows {MOST_MATERIALS}")
        entity.materials = {index: reference(material, ".") for index, material in enumerate(listed)}
        flags = integer(renderer, "visibility_flags", GEOMETRY | SHADOW)
        entity.visible, entity.casts_shadows = bool(flags & GEOMETRY), bool(flags & SHADOW)
    if (skinned := parts.get("CSkinnedMeshRenderer")) is not None:
        entity.clip = words(skinned, "animation")
    return entity


def _light(kind: str, data: Element) -> Light:
    light = Light(kind, colour=vector(data, "color", WHITE), intensity=real(data, "intensity", 1.0))
    if kind == "directional":
        light.casts_shadows = truth(data, "cast_shadows", False)
    elif kind != "ambient":
        light.attenuation = (real(data, "constant", 0.0), real(data, "linear", 0.0), real(data, "quadratic", 1.0))
    if kind == "spot":
        inner = real(data, "cutoff", 12.0)
        light.cone = (2 * math.radians(inner), 2 * math.radians(inner + real(data, "outercutoff", 15.0)))
    return light


def _camera(data: Element) -> Camera:
    return Camera(
        fov=math.radians(real(data, "fov", 45.0)),
        orthographic=integer(data, "projection_mode", 1) == 0,
        height=2 * real(data, "size", 5.0),
        near=real(data, "near", 0.1),
        far=real(data, "far", 100.0),
        background=vector(data, "clear_color", (0.0, 0.0, 0.0)),
    )
