"""Exports a scene: a `.scene` file, and a `.mesh` for each distinct mesh."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...files.lookup import ResourceFinder
from ...files.names import FileNames
from ...files.suffixes import stem_of
from ...formats.files import stage_file
from ...formats.ogre.dotscene_reader import mesh_names
from ...geometry.placement import is_flat
from ...model.errors import OvmeshError, about_file
from ...model.options import ReadOptions
from ...model.scene import Engine
from ..names import name_in_file
from ..scenes.frames import Frames
from ..scenes.gathering import SceneGatherer
from ..scenes.motion import MotionSampler
from ..scenes.showing import Shown, by_geometry
from .companions import holds_same
from .evaluation import Piece
from .models import Model, settings_holder, space_of
from .run import ExportRun
from .slots import DEFAULT_MATERIAL
from .takes import actions_for


def export_scene(objects: Sequence[bpy.types.Object], run: ExportRun) -> None:
    if not objects:
        raise OvmeshError("there is nothing to export: no object is chosen")
    settings = settings_holder(objects)
    frames = Frames(space_of(settings, run.options), Engine.OGRE)
    gathered = SceneGatherer(objects, run.builder, frames)
    MotionSampler(gathered, run.options).add_clips()
    meshes = _MeshFiles(run, frames)
    kept = {entity.mesh for entity in gathered.scene.entities()} - {shown.entity.mesh for shown in gathered.shown}
    for name in kept:
        meshes.names.claim(name.removesuffix(".mesh"), ".mesh")
    for group in run.progress.through(by_geometry(gathered.shown)):
        meshes.add(group)
    stage_file(run.staging, gathered.scene, run.path, run.options, run.report)


class _MeshFiles:
    def __init__(self, run: ExportRun, frames: Frames) -> None:
        self.run, self.space = run, frames.space
        self.names = FileNames()
        self._finder, self._earlier = ResourceFinder("", run.report), _meshes_of(run.path, run.options)
        self._overrides: dict[bpy.types.Material, str] = {}
        # Levels of detail belong to an object as a whole, so they do not fit one of its instances.
        self._without_levels = copy(run.builder)
        self._without_levels.options = replace(run.builder.options, generated_lods=0)
        self._without_levels.level_objects = {}

    def add(self, group: list[Shown]) -> None:
        """An entity can replace all of its mesh's materials by one; any other difference needs another file."""
        variants: dict[tuple[Any, ...], list[Shown]] = {}
        for shown in group:
            if material := _override_of(shown.pieces):
                if material not in self._overrides:
                    self._overrides[material] = self._name_in_script(shown)
                shown.entity.material = self._overrides[material]
                shown.pieces = [_with_own_materials(piece) for piece in shown.pieces]
            variants.setdefault(tuple(slot.material for p in shown.pieces for slot in p.slots), []).append(shown)
        for users in variants.values():
            name = self._stage(max(users, key=self._completeness))
            for shown in users:
                shown.entity.mesh = name

    def _stage(self, shown: Shown) -> str:
        """Under the first name that is free, or whose file is this scene's or holds this very mesh."""
        while True:
            path = self.run.path.with_name(self.names.claim(shown.file_stem(), ".mesh"))
            model, present = self._model(shown, stem_of(path)), self._finder.in_folder(path.parent, path.name)
            if present is None or present.name.casefold() in self._earlier:
                self.run.stage(model, path)
                return path.name
            if model.mesh is not None and holds_same(present, model.mesh, model.options):
                self.run.stage(model, present)
                return present.name
            self.run.report.warn("Other meshes have these names in the folder, so ours were numbered", present.name)

    def _completeness(self, shown: Shown) -> tuple[int, ...]:
        levels = 0 if shown.has_instances else len(self.run.builder.level_objects.get(shown.pieces[0].owner, ()))
        return levels, len(actions_for(shown.armature)) if shown.armature else 0, not shown.has_instances

    def _name_in_script(self, shown: Shown) -> str:
        model = self._model(shown, shown.holder.name)
        self.run.materials.add(model)
        return model.mesh.submeshes[0].material if model.mesh else ""

    def _model(self, shown: Shown, name: str) -> Model:
        builder = self.run.builder
        has_levels = bool(builder.options.generated_lods) or shown.pieces[0].owner in builder.level_objects
        pieces, to_file = shown.in_file(self.space, has_levels)
        by_owner: dict[bpy.types.Object, list[Piece]] = {}
        for piece in pieces:
            by_owner.setdefault(piece.owner, []).append(piece)
        if shown.has_instances or is_flat(shown.matrix):
            self.run.report.warn("Instances were written without levels of detail", name, has_levels)
            builder = self._without_levels
        return builder.build([*filter(None, [shown.armature]), *by_owner], name, by_owner, to_file)


def _meshes_of(path: Path, options: ReadOptions) -> set[str]:
    """Those of the scene that is being replaced, in lower case."""
    try:
        with about_file(path), path.open("rb") as file:
            return {name.casefold() for name in mesh_names(file, options.encoding)}
    except OvmeshError:
        return set()


def _override_of(pieces: list[Piece]) -> bpy.types.Material | None:
    """The one material that an object has put in place of all of its mesh's."""
    materials = {slot.material for piece in pieces for slot in piece.slots}
    if len(pieces) > 1 or len(materials) > 1 or (source := pieces[0].source) is None:
        return None
    own = list(source.materials)
    linked = any(slot.link == "OBJECT" for slot in pieces[0].owner.material_slots)
    return materials.pop() if linked and len(own) == len(pieces[0].slots) and set(own) != materials else None


def _with_own_materials(piece: Piece) -> Piece:
    source: Any = piece.source
    slots = [
        replace(slot, material=material, material_name=name_in_file(material) if material else DEFAULT_MATERIAL)
        for slot, material in zip(piece.slots, source.materials, strict=True)
    ]
    return replace(piece, slots=slots)
