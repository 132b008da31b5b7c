"""Exports objects into an Overload project: the entry point of the operator and the command line."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ....files.manifest import Manifest, Source
from ....files.resource_finder import ResourceFinder
from ....files.staging import Staging
from ....files.suffixes import OVERLOAD_SUFFIXES, OVPREFAB, stem_of, suffix_of
from ....formats.assets import read_as
from ....formats.overload.actor_cache import ActorCache
from ....formats.overload.actor_fields import AUDIO_LISTENER
from ....formats.overload.actor_reader import has_component
from ....formats.overload.destination import destination_of
from ....formats.overload.ini_files import NEW_PROJECT, stage_ini
from ....formats.overload.ledger import Ledger
from ....formats.overload.merging import NodeOrigin, SceneMerger
from ....formats.overload.project import Assets
from ....formats.overload.scene_records import INSTANCE_MARK, WORLD_KEY, Actors, Claim
from ....formats.overload.standard_shader import DEFAULT_MATERIAL, to_file
from ....model.choices import Split
from ....model.errors import OvmeshError, about_file
from ....model.options import ReadOptions
from ....model.overload_options import OverloadExportOptions
from ....model.report import Report
from ....model.scene import Engine, Node, Scene
from ...common.attachments import detach_for_export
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
from ..scene.world import render_world
from .clips import loses_motion
from .environment import SKY_KEY, build_environment
from .materials import OvmatExporter
from .models import ModelExporter
from .nodes import ActorExporter, has_new_speakers
from .sounds import SoundExporter

EMPTY_SLOT_KEY = f"{INSTANCE_MARK}empty slot"
NO_CAMERA = "The game will show nothing until the scene has a camera"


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
        detached = detach_for_export(chosen, Split.NONE if suffix_of(path) == OVPREFAB else None)
        with Staging(path, report, source, manifest) as staging, progress.shown(), detached:
            staging.lock()
            reuse = Reuse(path, options.for_meshes())
            cache = reuse.get("actors", tuple, ActorCache, report)
            cache.start_export()
            theirs, scene_file = _read_present(path, cache, report), staging.reserve(path)
            ledger = Ledger(staging, assets.folder, _claims(assets.reference_to(path)), report)
            materials = OvmatExporter(ledger, assets, staging, options.max_texture_size, report)
            writer = MaterialWriter(materials.read, materials.abilities_for, staging)
            builder = MeshExportBuilder(options.for_meshes(), report, progress, writer, reuse)
            models = ModelExporter(builder, materials)
            chosen = _with_exported_parents(chosen, ledger)
            gathered = ActorExporter(chosen, builder)
            exported = ledger.scene.actors(cache)
            needs_listener = has_new_speakers() and not _has_other_listener(gathered.scene, theirs, exported)
            gathered.fill_actors(assets, SoundExporter(ledger, assets, report), needs_listener)
            _warn_of_losses(gathered, builder)
            models.add_all(group_by_geometry(gathered.shown), progress)
            _fill_empty_slots(gathered, materials)
            is_prefab = suffix_of(path) == OVPREFAB
            is_gone = _deletion_test(gathered)
            world: dict[str, Node] = {}
            if not is_prefab:
                replaced = {own for key, own in ledger.scene.ids.items() if key == WORLD_KEY or is_gone(key)}
                kept = [node for node in theirs.nodes if node.actor_id not in replaced]
                earlier_sky = exported.get(ledger.scene.ids.get(SKY_KEY, 0))
                rendered = render_world(Engine.OVERLOAD, options.max_texture_size, reuse, report)
                world = build_environment(gathered.scene, kept, earlier_sky, materials, rendered)
            merger = SceneMerger(theirs, ledger.scene, report, cache)
            scene = merger.merge(*_list_actors(gathered, world, assets.reference_to(path)), is_gone)
            if is_prefab:
                _give_one_top(scene, stem_of(path), set(ledger.scene.ids.values()))
            report.inform(NO_CAMERA, "", not (is_prefab or any(node.cameras for node in scene.nodes)))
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


def _fill_empty_slots(gathered: NodeExporter, materials: OvmatExporter) -> None:
    """Gives empty slots a material, as Overload's default is white and one-sided, unless they came with that."""
    reference = ""
    for shown in gathered.shown:
        empty = [index for index, name in shown.entity.materials.items() if name == DEFAULT_MATERIAL]
        if empty and ObjectMetadata.of(shown.holder).engine != Engine.OVERLOAD:
            file = to_file(EMPTY_SLOT, {}, gathered.report)
            reference = reference or materials.stage_own(file, EMPTY_SLOT_KEY, "Default")
            shown.entity.materials |= dict.fromkeys(empty, reference)


def _origin_of(origin: NodeSource, imported: list[str], reference: str) -> NodeOrigin:
    if origin.instance:
        return NodeOrigin(origin.obj.name_full + INSTANCE_MARK + origin.instance, imported=[])
    metadata = ObjectMetadata.of(origin.obj)
    is_from_here = metadata.imported_from == reference
    return NodeOrigin(origin.obj.name_full, metadata.actors.get(reference, 0), is_from_here, imported)


def _deletion_test(gathered: ActorExporter) -> Callable[[str], bool]:
    """Returns what tells, of an actor's key that this export lacks, whether its source is gone or only left out."""
    exported = {obj.name_full for obj in (*gathered.objects, *gathered.places)}
    left_out = {WORLD_KEY, *(obj.name_full for scene in bpy.data.scenes for obj in scene.objects)} - exported
    return lambda key: key == SKY_KEY or key.partition(INSTANCE_MARK)[0] not in left_out


def _list_actors(gathered: ActorExporter, world: dict[str, Node], reference: str) -> tuple[Scene, list[NodeOrigin]]:
    """Returns the scene with the world's actors, and the origin of each node."""
    ours = gathered.scene
    sources = [_origin_of(*pair, reference) for pair in zip(gathered.origins, gathered.imported, strict=True)]
    sources += [NodeOrigin(sources[owner].key + INSTANCE_MARK + label, imported=[]) for owner, label in gathered.added]
    for node in ours.nodes:
        node.name = printable(node.name)
        node.cameras = [replace(camera, background=camera.background or ours.background) for camera in node.cameras]
    ours.nodes += world.values()
    return ours, [*sources, *map(NodeOrigin, world)]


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
