"""The actors that stand for Blender's world: its sky, its ambient light, and gamma correction."""

from collections.abc import Sequence
from functools import partial

from ....files.digests import digest
from ....formats.overload.actor_fields import GLOBAL, PROBE, read_fields
from ....formats.overload.actor_reader import AMBIENT_LIGHTS, MID_GREY, has_component
from ....formats.overload.actor_writer import actor_with
from ....formats.overload.ini_files import meta_path, read_ini, stage_ini
from ....formats.overload.scene_records import INSTANCE_MARK, WORLD_KEY
from ....formats.overload.sky import add_sky_probe, sky_material, sky_node
from ....formats.overload.standard_shader import WRAP_MODES
from ....model.scene import Light, Node, Scene
from ....textures.sky_files import encode_hdr
from ..scene.world import RenderedWorld
from .materials import OvmatExporter

POST_PROCESS = "CPostProcessStack"
SKY_KEY = f"{WORLD_KEY}{INSTANCE_MARK}sky"
DEFAULT_WORLD = (0.05, 0.05, 0.05)


def build_environment(
    ours: Scene, kept: Sequence[Node], earlier_sky: Node | None, materials: OvmatExporter, world: RenderedWorld | None
) -> dict[str, Node]:
    """Returns the world's actors by their keys, and gives `ours` its colours. `kept` are the file's other actors."""
    if world:
        world.give_colours(ours)
    others = [*ours.nodes, *kept]
    # A scene that was set up in the editor has a stack, and its own sky and light.
    needs_world = not any(has_component(node, POST_PROCESS) for node in others)
    policies = _probe_policies(others)
    # Metal that is not among the exported objects may still need the colour that an earlier export gave it.
    had_colour = earlier_sky is not None and not earlier_sky.entities[0].visible
    reflects = had_colour or ((materials.has_metal or policies) and GLOBAL not in _probe_policies(kept))
    sky = None
    if world and world.sky is not None:
        sky = _stage_panorama(world.file("panorama", partial(encode_hdr, world.sky)), materials)
    elif needs_world and any(colour := ours.ambient or ()) and reflects:
        # Metal shows only what a probe sees, and a probe sees black where a camera has its clear colour.
        sky = sky_node(materials.stage_own(sky_material(colour=colour), SKY_KEY, "Sky"), is_seen=False)
    if sky and GLOBAL not in policies:
        add_sky_probe(sky)
    # A model that touches a local probe gets no light from any probe outside that one's box.
    if sky and policies <= {GLOBAL}:
        ours.ambient = (0.0, 0.0, 0.0)
    actors = {WORLD_KEY: _build_world_node(ours, others) if needs_world else None, SKY_KEY: sky}
    return {key: node for key, node in actors.items() if node}


def _probe_policies(nodes: Sequence[Node]) -> set[int]:
    probes = (read_fields(node.extras) for node in nodes if node.active and has_component(node, PROBE))
    return {fields.components[PROBE]["influence_policy"] for fields in probes}


def _stage_panorama(content: bytes, materials: OvmatExporter) -> Node:
    image = materials.ledger.stage("Textures", SKY_KEY, "Sky", ".hdr", digest(content), lambda: content)
    # Repeated upwards, the ground would show as a spot at the zenith.
    stage_ini(materials.staging, meta_path(image), {"VERTICAL_WRAP": WRAP_MODES["clamp"]} | read_ini(meta_path(image)))
    return sky_node(materials.stage_own(sky_material(materials.assets.reference_to(image)), SKY_KEY, "Sky"))


def _build_world_node(ours: Scene, others: Sequence[Node]) -> Node:
    """Builds the actor for gamma correction, with ambient light unless another actor has that."""
    is_lit = any(has_component(node, kind) for node in others for kind in AMBIENT_LIGHTS)
    ambient = Light("ambient", colour=ours.ambient or DEFAULT_WORLD, intensity=MID_GREY)
    stack = actor_with(POST_PROCESS, bloom_enabled=False, auto_exposure_enabled=False)
    return Node("World", lights=[] if is_lit else [ambient], extras=[stack])
