"""Imports `.ovscene` and `.ovprefab` files."""

import os
from dataclasses import replace
from pathlib import Path

import bpy

from ....files.suffixes import MODEL_SUFFIXES
from ....formats.overload.actor_fields import read_fields
from ....formats.overload.actor_reader import unshown_components
from ....formats.overload.project import EMBEDDED, Assets, assets_folder, engine_assets, is_engine_asset
from ....model.errors import OvmeshError, about_file
from ....model.overload_options import OverloadImportOptions
from ....model.scene import Entity, Scene
from ...common import access, compat
from ...common.clip_sources import find_actions
from ...common.names import name_in_file
from ...common.overload_references import model_checksum
from ...common.scene_metadata import AssetMetadata, ObjectMetadata
from ...common.state import remove_all
from ..run import ImportRun
from ..scene.builder import ImportedObject, set_material
from .fields import PART_KINDS, ActorBuilder
from .materials import OvmatImporter, store_reference
from .models import load_model
from .sky import find_sky, import_sky, with_sky_colour

MOST_UNUSED_MATERIALS = 64


def build_actors(
    scene: Scene, name: str, run: ImportRun, options: OverloadImportOptions | None = None
) -> bpy.types.Object:
    """Returns the first top object."""
    loader = _AssetLoader(scene.path or Path(name), options or OverloadImportOptions(), run)
    known = {*bpy.data.materials, *bpy.data.images}
    sky = find_sky(scene, loader.assets)
    builder = ActorBuilder(with_sky_colour(scene, sky), run, loader.import_model)
    had_world = access.scene().world is not None
    loader.load_models(scene)
    top = builder.build(name)
    builder.show_fields(loader.assets)
    if sky:
        import_sky(sky, scene, name, loader.assets, had_world, run)
    for obj in builder.objects if scene.path else ():
        replace(ObjectMetadata.of(obj), imported_from=loader.reference).store(obj)
    for made in builder.entities:
        loader.assign_materials(made)
    # The models' own materials were needed only where an actor names them.
    for kind in (bpy.data.materials, bpy.data.images):
        remove_all([block for block in kind if block not in known and not block.users])
    for node in scene.nodes:
        for unshown in sorted(set(unshown_components(node)).difference(PART_KINDS, read_fields(node.extras).scripts)):
            run.report.inform("Blender does not show these, but they are kept for export", unshown)
    return top


class _AssetLoader:
    def __init__(self, path: Path, options: OverloadImportOptions, run: ImportRun) -> None:
        folder = bpy.path.abspath(options.engine_folder) or os.environ.get("OVERLOAD_FOLDER", "")
        self.assets, self.options, self.run = (
            Assets(assets_folder(path), run.finder, engine_assets(folder)),
            options,
            run,
        )
        self.reference = self.assets.reference_to(Path(os.path.normpath(path.absolute())))
        self._materials = OvmatImporter(self.assets, run.report)
        self._embedded: dict[Path | None, list[bpy.types.Material | None]] = {}
        self._dressed: set[bpy.types.Mesh] = set()
        self._models: dict[str, bpy.types.Object | None] = {}
        self._leftovers: set[bpy.types.ID] = set()

    def load_models(self, scene: Scene) -> None:
        """Loads every model before any is linked, since Blender's importers update the whole scene each time."""
        references = {reference for entity in scene.entities() for reference in entity.materials.values()}
        named = {self.assets.find(match[1], MODEL_SUFFIXES) for match in map(EMBEDDED.fullmatch, references) if match}
        kept = set(bpy.data.materials)
        for reference in self.run.progress.step_through(list(scene.mesh_uses())):
            self._models[reference] = self._load_model(reference)
            # Each change to a new material's nodes has Blender go through all the others.
            if len(bpy.data.materials) > len(kept) + MOST_UNUSED_MATERIALS:
                self._embedded = {path: own for path, own in self._embedded.items() if path in named}
                kept.update(material for own in self._embedded.values() for material in own if material)
                remove_all([material for material in bpy.data.materials if material not in kept])
        remove_all(self._leftovers)
        for reference, shown in self._models.items():
            if shown:
                AssetMetadata(reference, str(self.assets.folder), model_checksum(shown)).store(access.mesh_of(shown))

    def import_model(self, entity: Entity) -> bpy.types.Object | None:
        if shown := self._models.get(entity.mesh):
            for obj in filter(None, (shown, shown.parent)):
                self.run.collection.objects.link(obj)
                self.run.made.append(obj)
        return shown

    def _load_model(self, reference: str) -> bpy.types.Object | None:
        report = self.run.report
        path = self.assets.find(reference, MODEL_SUFFIXES)
        if path is None and is_engine_asset(reference):
            report.warn("The engine's own models are placeholders; name the Engine Folder to see them", reference)
            return None
        try:
            if path is None:
                raise OvmeshError(
                    f"the model {reference!r} is missing from {self.assets.folder}, "
                    "or leads out of it to a folder that is not among Search Folders"
                )
            with about_file(path):
                shown = load_model(
                    path,
                    (self.assets.engine if is_engine_asset(reference) else self.assets.folder) or path.parent,
                    self.run,
                    self._leftovers,
                )
        except OvmeshError as error:
            if not self.options.allow_missing:
                raise OvmeshError(f"{error.cause}; turn on Allow Missing to import the rest", error.path) from error
            report.warn("Models that are missing or unreadable are placeholders", reference)
            return None
        self._embedded[path] = list(access.mesh_of(shown).materials)
        return shown

    def assign_materials(self, made: ImportedObject) -> None:
        """Gives the mesh the first actor's materials, and other actors' objects their own."""
        top, shown, entity = made
        if entity is None or shown.type != "MESH":
            return
        mesh = access.mesh_of(shown)
        for index in range(len(mesh.materials)):
            material = self._material_of(entity.materials.get(index, ""))
            if mesh in self._dressed:
                set_material(shown, index, material)
            else:
                mesh.materials[index] = material
        self._dressed.add(mesh)
        for action, slot in find_actions(top).items() if top.type == "ARMATURE" else ():
            if name_in_file(action) == entity.clip:
                compat.assign_action(top.animation_data, action, slot)

    def _material_of(self, reference: str) -> bpy.types.Material | None:
        if match := EMBEDDED.fullmatch(reference):
            own = self._embedded.get(self.assets.find(match[1], MODEL_SUFFIXES), [])
            if material := own[int(match[3])] if int(match[3]) < len(own) else None:
                if not AssetMetadata.of(material).reference:
                    store_reference(material, reference, self.assets)
                return material
        return self._materials.material_of(reference)
