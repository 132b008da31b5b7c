"""Imports `.ovscene` and `.ovprefab` files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ...files.lookup import ResourceFinder
from ...files.suffixes import stem_of, suffix_of
from ...formats.files import read_as
from ...formats.overload.actor_reader import additions
from ...formats.overload.project import EMBEDDED, MODEL_SUFFIXES, Assets, assets_folder, engine_assets, is_engine_asset
from ...model.errors import OvmeshError, about_file
from ...model.options import ImportOptions
from ...model.overload_options import OverloadImportOptions
from ...model.report import Report
from ...model.scene import Entity, Scene
from .. import access, compat
from ..exporting.takes import actions_for
from ..importing.files import importing
from ..importing.run import ImportRun
from ..names import name_in_file
from ..scenes.building import Made, SceneBuilder, set_material
from ..scenes.notes import AssetNote, ObjectNote
from ..state import remove_all
from .materials import OvmatImporter, note_reference
from .model_loading import load_model
from .references import model_checksum
from .scope import SUFFIXES


def import_overload(
    paths: Sequence[Path], options: OverloadImportOptions, report: Report, finder: ResourceFinder | None = None
) -> list[bpy.types.Object]:
    """Imports all of the files or none, and returns the objects that were made."""
    with importing(ImportOptions(search_folders=options.search_folders), report, finder) as run:
        for path in run.progress.through(paths):
            with about_file(path):
                if suffix_of(path) not in SUFFIXES:
                    raise OvmeshError(f"the name must end in {' or '.join(SUFFIXES)}")
                build_actors(read_as(Scene, path, run.options, report), stem_of(path), run, options)
    return run.made


def build_actors(
    scene: Scene, name: str, run: ImportRun, options: OverloadImportOptions | None = None
) -> bpy.types.Object:
    """Returns the first top object."""
    loader = _AssetLoader(scene.path or Path(name), options or OverloadImportOptions(), run)
    known = {*bpy.data.materials, *bpy.data.images}
    builder = SceneBuilder(scene, run, loader.model_of)
    top = builder.build(name)
    for obj in builder.objects if scene.path else ():
        replace(ObjectNote.of(obj), imported_from=loader.reference).keep_on(obj)
    for made in builder.entities:
        loader.dress(made)
    # The models' own materials were needed only where an actor names them.
    for kind in (bpy.data.materials, bpy.data.images):
        remove_all([block for block in kind if block not in known and not block.users])
    for kind_name in (kind_name for node in scene.nodes for kind_name in additions(node)):
        run.report.warn("Blender does not show these, but they are kept for export", kind_name)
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

    def model_of(self, entity: Entity) -> bpy.types.Object | None:
        reference, report = entity.mesh, self.run.report
        path = self.assets.find(reference, MODEL_SUFFIXES) if reference else None
        if path is None and (not reference or is_engine_asset(reference)):
            report.warn(
                "The engine's own models are placeholders; name the Engine Folder to see them",
                reference,
                bool(reference),
            )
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
                )
        except OvmeshError as error:
            if not self.options.allow_missing:
                raise OvmeshError(f"{error.cause}; turn on Allow Missing to import the rest", error.path) from error
            report.warn("Models that are missing or unreadable are placeholders", reference)
            return None
        mesh = access.mesh_of(shown)
        self._embedded[path] = list(mesh.materials)
        AssetNote(reference, str(self.assets.folder), model_checksum(shown)).keep_on(mesh)
        return shown

    def dress(self, made: Made) -> None:
        """The first actor's materials become the mesh's, and those of others their objects'."""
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
        for action, slot in actions_for(top).items() if top.type == "ARMATURE" else ():
            if name_in_file(action) == entity.clip:
                compat.assign_action(top.animation_data, action, slot)

    def _material_of(self, reference: str) -> bpy.types.Material | None:
        if match := EMBEDDED.fullmatch(reference):
            own = self._embedded.get(self.assets.find(match[1], MODEL_SUFFIXES), [])
            if material := own[int(match[3])] if int(match[3]) < len(own) else None:
                if not AssetNote.of(material).reference:
                    note_reference(material, reference, self.assets)
                return material
        return self._materials.material_of(reference)
