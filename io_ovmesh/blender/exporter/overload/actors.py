"""Exports objects into an Overload project: the entry point of the operator and the command line."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ....files.digests import digest
from ....files.manifest import Manifest, Source
from ....files.resource_finder import ResourceFinder
from ....files.staging import Staging
from ....files.suffixes import OVERLOAD_SUFFIXES, OVPREFAB, stem_of, suffix_of
from ....formats.assets import read_as
from ....formats.overload.actor_cache import ActorCache
from ....formats.overload.actor_fields import AUDIO_LISTENER, GLOBAL, PROBE, read_fields
from ....formats.overload.actor_reader import AMBIENT_LIGHTS, MID_GREY, has_component
from ....formats.overload.actor_writer import actor_with
from ....formats.overload.destination import destination_of
from ....formats.overload.ini_files import NEW_PROJECT, meta_path, read_ini, stage_ini
from ....formats.overload.ledger import Ledger
from ....formats.overload.material_file import MaterialFile, parse_ovmat, read_ovmat
from ....formats.overload.merging import NodeOrigin, SceneMerger
from ....formats.overload.project import Assets
from ....formats.overload.scene_records import INSTANCE_MARK, WORLD_KEY, Actors, Claim
from ....formats.overload.sky import add_sky_probe, sky_material, sky_node
from ....formats.overload.standard_shader import DEFAULT_MATERIAL, WRAP_MODES, to_file
from ....formats.overload.three_way import merge_changes
from ....model.errors import OvmeshError, about_file
from ....model.options import ReadOptions
from ....model.overload_options import OverloadExportOptions
from ....model.report import Report
from ....model.scene import Engine, Light, Node, Scene
from ....textures.sky_files import encode_hdr
from ...common.names import printable
from ...common.origins import open_file_as_source
from ...common.progress import Progress
from ...common.scene_metadata import ObjectMetadata
from ...common.selection import expand_selection, objects_for_overload
from ...common.state import apply_edits
from ..baking.baker import MaterialWriter
from ..builder import MeshExportBuilder
from ..mesh.slots import EMPTY_SLOT
from ..reuse.results import Reuse
from ..scene.instances import group_by_geometry
from ..scene.nodes import NodeExporter, NodeSource
from ..scene.world import is_as_imported, render_world
from .clips import loses_motion
from .materials import OvmatExporter
from .models import ModelExporter
from .nodes import ActorExporter, has_new_speakers
from .sounds import SoundExporter

POST_PROCESS = "CPostProcessStack"
SKY_KEY = f"{WORLD_KEY}{INSTANCE_MARK}sky"
EMPTY_SLOT_KEY = f"{INSTANCE_MARK}empty slot"
DEFAULT_WORLD = (0.05, 0.05, 0.05)


def export_overload(
    path: Path,
    options: OverloadExportOptions,
    report: Report,
    objects: Sequence[bpy.types.Object] | None = None,
    source: Source | None = None,
) -> list[Path]:
    """Writes all of the files or none, and returns them, the scene first."""
    with about_file(path), apply_edits():
        if suffix_of(path) not in OVERLOAD_SUFFIXES:
            raise OvmeshError(f"the name must end in {' or '.join(OVERLOAD_SUFFIXES)}")
        destination = destination_of(path)
        if destination.new_project and not options.create_project:
            raise OvmeshError("this lies in no Overload project; choose a place in one, or turn on Create Project")
        chosen = objects_for_overload(options.scope, path) if objects is None else objects
        if not chosen:
            raise OvmeshError("there is nothing to export: no object is chosen")
        path, assets, progress = destination.path, Assets(destination.assets, ResourceFinder(report)), Progress()
        source, manifest = source or open_file_as_source(options.take_over), Manifest(destination.assets.parent)
        with Staging(path, report, source, manifest) as staging, progress.shown():
            staging.lock()
            reuse = Reuse(path, options.for_meshes())
            cache = reuse.get("actors", tuple, ActorCache, report)
            cache.start_export()
            theirs, scene_file = _read_present(path, cache, report), staging.reserve(path)
            ledger = Ledger(staging, assets.folder, _claims(assets.reference_to(path)), report)
            materials = OvmatExporter(ledger, assets, staging, options.max_texture_size, report)
            writer = MaterialWriter(materials.read, materials.abilities_for)
            builder = MeshExportBuilder(options.for_meshes(), report, progress, writer, reuse)
            models = ModelExporter(ledger, assets, staging, builder, materials)
            chosen = _with_exported_parents(chosen, ledger)
            gathered = ActorExporter(chosen, builder)
            needs_listener = has_new_speakers() and not _has_other_listener(
                gathered.scene, theirs, ledger.scene.actors(cache)
            )
            gathered.fill_actors(assets, SoundExporter(ledger, assets, report), needs_listener)
            _warn_of_losses(gathered, builder)
            models.add_all(group_by_geometry(gathered.shown), progress)
            _fill_empty_slots(gathered, ledger, assets)
            is_prefab = suffix_of(path) == OVPREFAB
            sky = None if is_prefab else _stage_sky(gathered.scene, options.max_texture_size, ledger, assets, staging)
            scene = _merge_into_scene(gathered, sky, theirs, path, ledger, assets.reference_to(path), cache)
            scene_file.write_bytes(cache.encode(scene, is_prefab).encode())
            ledger.finish()
            if destination.new_project:
                start = "" if is_prefab else assets.reference_to(path)
                stage_ini(staging, destination.new_project, NEW_PROJECT | {"start_scene": start})
                report.inform("A project was made", str(destination.new_project))
            written = staging.paths
        _store_actor_ids(gathered, assets.reference_to(path))
    return written


def _read_present(path: Path, cache: ActorCache, report: Report) -> Scene:
    if not path.is_file():
        return Scene(engine=Engine.OVERLOAD)
    return cache.find(path.read_bytes().decode(errors="replace")) or read_as(Scene, path, ReadOptions(), report)


def _claims(reference: str) -> dict[str, Claim]:
    metadata_of = {obj.name_full: ObjectMetadata.of(obj) for obj in bpy.data.objects}
    return {
        name: Claim(metadata.actors.get(reference, 0), metadata.guids.get(reference, 0))
        for name, metadata in metadata_of.items()
    }


def _with_exported_parents(objects: Sequence[bpy.types.Object], ledger: Ledger) -> list[bpy.types.Object]:
    """Adds the parents that are actors already, so that a child exported alone stays on its parent."""
    found, known = list(objects), set(objects)
    for obj in found:
        if (parent := obj.parent) and parent not in known and parent.name_full in ledger.scene.ids:
            known.add(parent)
            found.append(parent)
    return expand_selection(found) if len(found) > len(objects) else found


def _has_other_listener(ours: Scene, theirs: Scene, exported: Actors) -> bool:
    """Tells whether an actor has an audio listener that no export gave it."""
    given = {own for own, node in exported.items() if has_component(node, AUDIO_LISTENER)}
    others = [*ours.nodes, *(node for node in theirs.nodes if node.actor_id not in given)]
    return any(has_component(node, AUDIO_LISTENER) for node in others)


def _warn_of_losses(gathered: NodeExporter, builder: MeshExportBuilder) -> None:
    for obj in dict.fromkeys([*gathered.places, *gathered.rigs]):
        builder.report.warn("Overload animates only bones, so these stand still", obj.name, loses_motion(obj, builder))
        builder.report.warn(
            "Overload has no levels of detail; they were left out", obj.name, obj in builder.level_objects
        )


def _stage_material(file: MaterialFile, label: str, name: str, ledger: Ledger, assets: Assets) -> str:
    """Stages a material that none of Blender's stands for, and returns its reference."""

    def merge(before: bytes, path: Path) -> bytes:
        return merge_changes(parse_ovmat(before), parse_ovmat(file.to_bytes()), read_ovmat(path)).to_bytes()

    return assets.reference_to(ledger.stage_merged("Materials", label, name, ".ovmat", file.to_bytes(), merge))


def _fill_empty_slots(gathered: NodeExporter, ledger: Ledger, assets: Assets) -> None:
    """Gives empty slots a material, as Overload's default is white and one-sided, unless they came with that."""
    reference = ""
    for shown in gathered.shown:
        empty = [index for index, name in shown.entity.materials.items() if name == DEFAULT_MATERIAL]
        if empty and ObjectMetadata.of(shown.holder).engine != Engine.OVERLOAD:
            file = to_file(EMPTY_SLOT, {}, gathered.report)
            reference = reference or _stage_material(file, EMPTY_SLOT_KEY, "Default", ledger, assets)
            shown.entity.materials |= dict.fromkeys(empty, reference)


def _stage_sky(scene: Scene, max_size: int, ledger: Ledger, assets: Assets, staging: Staging) -> Node | None:
    """Gives a scene the colours of the rendered world, and returns the actor of its sky, if it has one."""
    if is_as_imported(Engine.OVERLOAD) or (world := render_world(max_size, staging.report)) is None:
        return None
    world.give_colours(scene)
    if world.sky is None:
        return None
    content = encode_hdr(world.sky)
    image = ledger.stage("Textures", SKY_KEY, "Sky", ".hdr", digest(content), lambda: content)
    # Repeated upwards, the ground would show as a spot at the zenith.
    stage_ini(staging, meta_path(image), {"VERTICAL_WRAP": WRAP_MODES["clamp"]} | read_ini(meta_path(image)))
    return sky_node(_stage_material(sky_material(assets.reference_to(image)), SKY_KEY, "Sky", ledger, assets))


def _origin_of(origin: NodeSource, imported: list[str], reference: str) -> NodeOrigin:
    if origin.instance:
        return NodeOrigin(origin.obj.name_full + INSTANCE_MARK + origin.instance, imported=[])
    metadata = ObjectMetadata.of(origin.obj)
    is_from_here = metadata.imported_from == reference
    return NodeOrigin(origin.obj.name_full, metadata.actors.get(reference, 0), is_from_here, imported)


def _merge_into_scene(
    gathered: ActorExporter,
    sky: Node | None,
    theirs: Scene,
    path: Path,
    ledger: Ledger,
    reference: str,
    cache: ActorCache,
) -> Scene:
    ours, report = gathered.scene, gathered.report
    sources = [_origin_of(*pair, reference) for pair in zip(gathered.origins, gathered.imported, strict=True)]
    sources += [NodeOrigin(sources[owner].key + INSTANCE_MARK + label, imported=[]) for owner, label in gathered.added]
    for node in ours.nodes:
        node.name = printable(node.name)
        node.cameras = [replace(camera, background=camera.background or ours.background) for camera in node.cameras]
    is_prefab = suffix_of(path) == OVPREFAB
    exported = {obj.name_full for obj in (*gathered.places, *gathered.rigs)}
    resting = {WORLD_KEY, *(obj.name_full for scene in bpy.data.scenes for obj in scene.objects)} - exported

    def is_gone(key: str) -> bool:
        return key == SKY_KEY or key.partition(INSTANCE_MARK)[0] not in resting

    if sky:
        replaced = {own for key, own in ledger.scene.ids.items() if is_gone(key)}
        _light_by_sky(sky, ours, theirs, replaced)
    if not is_prefab and (world := _build_world_node(ours, theirs, ledger.scene.ids.get(WORLD_KEY))):
        ours.nodes.append(world)
        sources.append(NodeOrigin(WORLD_KEY))
    if sky:
        ours.nodes.append(sky)
        sources.append(NodeOrigin(SKY_KEY))
    merger = SceneMerger(theirs, ledger.scene, report, cache)
    scene = merger.merge(ours, sources, is_gone)
    if is_prefab:
        _give_one_top(scene, stem_of(path), set(ledger.scene.ids.values()))
    else:
        report.inform(
            "The game will show nothing until the scene has a camera", "", not any(n.cameras for n in scene.nodes)
        )
    return scene


def _light_by_sky(sky: Node, ours: Scene, theirs: Scene, replaced: set[int]) -> None:
    """Gives the sky a probe unless the scene has a global one, and lets that take the place of ambient light."""
    others = [*ours.nodes, *(node for node in theirs.nodes if node.actor_id not in replaced)]
    probes = [
        read_fields(node.extras).components[PROBE] for node in others if node.active and has_component(node, PROBE)
    ]
    policies = {probe["influence_policy"] for probe in probes}
    if GLOBAL not in policies:
        add_sky_probe(sky)
    # A model that touches a local probe gets no light from any probe outside that one's box.
    if policies <= {GLOBAL}:
        ours.ambient = (0.0, 0.0, 0.0)


def _build_world_node(ours: Scene, theirs: Scene, earlier_id: int | None) -> Node | None:
    """Builds the actor for gamma correction and ambient light, unless the scene has a post-process stack."""
    others = [*ours.nodes, *(node for node in theirs.nodes if node.actor_id != earlier_id)]
    present = {kind for kind in (POST_PROCESS, *AMBIENT_LIGHTS) if any(has_component(node, kind) for node in others)}
    if POST_PROCESS in present:
        return None
    ambient = Light("ambient", colour=ours.ambient or DEFAULT_WORLD, intensity=MID_GREY)
    stack = actor_with(POST_PROCESS, bloom_enabled=False, auto_exposure_enabled=False)
    return Node("World", lights=[ambient] if present.isdisjoint(AMBIENT_LIGHTS) else [], extras=[stack])


def _give_one_top(scene: Scene, name: str, ours: set[int]) -> None:
    tops = scene.generations()[0]
    if len(tops) == 1:
        return
    unmoved = (n for n in tops if scene.nodes[n].actor_id not in ours and not scene.nodes[n].is_moved)
    if (top := next(unmoved, None)) is None:
        top = len(scene.nodes)
        scene.nodes.append(Node(printable(name)))
    for place in set(tops) - {top}:
        scene.nodes[place].parent = top


def _store_actor_ids(gathered: NodeExporter, reference: str) -> None:
    """Stores each actor's id on its object, so that a renamed object keeps its actor."""
    for obj, place in gathered.places.items():
        metadata = ObjectMetadata.of(obj)
        node, known = gathered.scene.nodes[place], (metadata.actors.get(reference), metadata.guids.get(reference))
        if not obj.library and (known != (node.actor_id, node.guid) or metadata.imported_from == reference):
            metadata.actors[reference], metadata.guids[reference] = node.actor_id, node.guid
            metadata.imported_from = "" if metadata.imported_from == reference else metadata.imported_from
            metadata.store(obj)
