"""Writes `.ovscene` and `.ovprefab` files. A node's values go into the actor that it came from, if there is one."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np
from lxml import etree

from ...geometry.placement import world_matrices
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.scene import Camera, Entity, Light, Node, Scene
from ..common.xml_input import Node as Element
from ..common.xml_trees import as_text, ensure_child, parse_element
from .actor_fields import ActorFields, apply_changes, ensure_component, read_fields
from .actor_reader import AMBIENT_LIGHTS, GEOMETRY, LIGHTS, MAX_MATERIALS, MODELLED, REFLECTION, SHADOW, kind_of
from .body_actors import BodyArranger
from .fields import NO_ASSET, fill, put, put_missing, read_int
from .physics import from_component, to_component

INDENT = "    "
# With no declaration, since Overload takes whatever comes first for the root.
FILE = "<root>\n    <{kind}>\n        <actors>\n{actors}        </actors>\n    </{kind}>\n</root>\n"
ORIGIN = (0.0, 0.0, 0.0)
AMBIENT_RADIUS = 10_000.0


def actor_with(kind: str, **data: object) -> str:
    """Returns a node's extras, for a component that the model has no place for."""
    actor = _Actor(Node(""))
    put(actor.component(kind), **data)
    return as_text(actor.element)


def write_actors(scene: Scene, as_prefab: bool, report: Report | None = None) -> bytes:
    """Encodes a scene, with its nodes' colliders as physical components."""
    scene = replace(scene, nodes=[replace(node) for node in scene.nodes])
    if scene.colliders():
        BodyArranger(scene, report or Report()).arrange()
    for node, world in zip(scene.nodes, world_matrices(scene), strict=True):
        before = [from_component(*item, node.name, world) for item in read_fields(node.extras).bodies().items()]
        old, new = (
            ActorFields(components=to_component(one[0], world) if one else {}) for one in (before, node.colliders)
        )
        node.extras = apply_changes(node.extras, old, new)
    return encode_actors(scene, as_prefab).encode()


def encode_actor(node: Node, actor_id: int, parent_id: int) -> str:
    actor = _Actor(node).fill(actor_id, parent_id)
    etree.indent(actor, INDENT, level=3)
    return as_text(actor)


def encode_actors(scene: Scene, as_prefab: bool, encode: Callable[[Node, int, int], str] = encode_actor) -> str:
    """Encodes a scene whose physical components are in its nodes' extras."""
    tops = next(iter(scene.generations()), [])
    if as_prefab and len(tops) != 1:
        raise OvmeshError(f"a prefab has one top actor, and this scene has {len(tops)}")
    ids = distinct_ids(scene)
    order = list(range(len(scene.nodes)))
    if scene.main_camera is not None:
        # The game looks through the first active camera in the file.
        first = next((n for n, node in enumerate(scene.nodes) if node.cameras and node.active), scene.main_camera)
        order.insert(first, order.pop(scene.main_camera))
    parents = [0 if node.parent is None else ids[node.parent] for node in scene.nodes]
    actors = "".join(f"{INDENT * 3}{encode(scene.nodes[place], ids[place], parents[place])}\n" for place in order)
    return FILE.format(kind="prefab" if as_prefab else "scene", actors=actors)


def distinct_ids(scene: Scene) -> list[int]:
    fresh = count(max([0, *(node.actor_id for node in scene.nodes)]) + 1)
    ids: dict[int, None] = {}
    for node in scene.nodes:
        ids[node.actor_id if node.actor_id > 0 and node.actor_id not in ids else next(fresh)] = None
    return list(ids)


class _Actor:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.element = parse_element(node.extras[0] if node.extras else "<actor/>", "actor")
        self._written: set[str] = set()

    def component(self, kind: str) -> Element:
        self._written.add(kind)
        return ensure_component(self.element, kind)

    def fill(self, actor_id: int, parent_id: int) -> Element:
        node, actor = self.node, self.element
        if len(node.entities) > 1 or len(node.cameras) > 1 or len({one.kind for one in node.lights}) < len(node.lights):
            raise OvmeshError(f"an actor holds one model, one camera and one light of a kind; {node.name!r} has more")
        put(actor, name=node.name)
        put_missing(actor, tag="")
        put(actor, active=node.active, id=actor_id, **({"guid": node.guid} if node.guid else {}), parent=parent_id)
        put(self.component("CTransform"), position=node.position, rotation=np.roll(node.rotation, -1), scale=node.scale)
        for entity in node.entities:
            self._write_entity(entity)
        for light in node.lights:
            self._write_light(light)
        for camera in node.cameras:
            self._write_camera(camera)
        holder = ensure_child(actor, "components")
        holder[:] = [found for found in holder if kind_of(found) in self._written or kind_of(found) not in MODELLED]
        ensure_child(actor, "behaviours")
        return actor

    def _write_entity(self, entity: Entity) -> None:
        listed = max(entity.materials, default=-1) + 1
        if listed > MAX_MATERIALS:
            raise OvmeshError(f"{self.node.name!r} has {listed} materials, and Overload allows {MAX_MATERIALS}")
        model = self.component("CModelRenderer")
        put(model, model=entity.mesh or NO_ASSET)
        put_missing(
            model, frustum_behaviour=2, custom_bounding_sphere_position=ORIGIN, custom_bounding_sphere_radius=1.0
        )
        renderer = self.component("CMaterialRenderer")
        materials = ensure_child(renderer, "materials")
        materials.clear()
        for index in range(listed):
            fill(etree.SubElement(materials, "material"), entity.materials.get(index) or NO_ASSET)
        others = read_int(renderer, "visibility_flags", REFLECTION) & ~(GEOMETRY | SHADOW)
        put(renderer, visibility_flags=others | GEOMETRY * entity.visible | SHADOW * entity.casts_shadows)
        if entity.clip is not None:
            skinned = self.component("CSkinnedMeshRenderer")
            put_missing(
                skinned, playing=True, looping=True, playback_speed=1.0, mesh_bounds_scale=1.5, pose_eval_rate=60.0,
                time_ticks=0.0, animation_source=NO_ASSET,
            )  # fmt: skip
            put(skinned, animation=entity.clip)

    def _write_light(self, light: Light) -> None:
        data = self.component(AMBIENT_LIGHTS[0] if light.kind == "ambient" else LIGHTS.get(light.kind, LIGHTS["point"]))
        # Overload packs a light's colour into bytes.
        peak = max(1.0, *light.colour)
        put(data, color=[max(part, 0) / peak for part in light.colour], intensity=float(light.intensity * peak))
        if light.kind == "ambient":
            put_missing(data, radius=AMBIENT_RADIUS)
        elif light.kind == "directional":
            put(data, cast_shadows=light.casts_shadows)
            put_missing(data, shadow_area_size=50.0, shadow_follow_camera=True, shadow_map_resolution=8192)
        else:
            put(data, **dict(zip(("constant", "linear", "quadratic"), map(float, light.attenuation), strict=True)))
        if light.kind == "spot":
            inner, outer = (math.degrees(angle) / 2 for angle in light.cone)
            # The shader divides by the width of the soft edge.
            put(data, cutoff=inner, outercutoff=max(outer - inner, 0.01))

    def _write_camera(self, camera: Camera) -> None:
        data = self.component("CCamera")
        put(data, fov=math.degrees(camera.fov), size=camera.height / 2, near=float(camera.near), far=float(camera.far))
        put(data, clear_color=camera.background or ORIGIN)
        put_missing(data, frustum_geometry_culling=True, frustum_light_culling=True)
        put(data, projection_mode=int(not camera.orthographic))
