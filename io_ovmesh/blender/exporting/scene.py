"""Exports a scene: a `.scene` file, and a `.mesh` for each distinct mesh."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...files.game_layout import real_path
from ...files.names import fold, last_part, safe_file_name
from ...formats.files import stage_file
from ...geometry.placement import is_flat
from ...model.errors import OvmeshError
from ...model.scene import Engine
from ..names import name_in_file
from ..origins import Origin
from ..properties import settings_of
from ..scenes.frames import Frames
from ..scenes.gathering import SceneGatherer
from ..scenes.motion import MotionSampler
from ..scenes.showing import Shown, by_geometry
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
    run.lock_folder()
    meshes = _MeshFiles(run, frames, gathered.shown)
    kept = {entity.mesh for entity in gathered.scene.entities()} - {shown.entity.mesh for shown in gathered.shown}
    for name in kept:
        run.folder.reserve_name(last_part(name))
    for group in run.progress.through(by_geometry(gathered.shown)):
        meshes.add(group)
    stage_file(run.staging, gathered.scene, run.path, run.options, run.report)
    run.materials.note_user(run.path)


class _MeshFiles:
    def __init__(self, run: ExportRun, frames: Frames, everything: Sequence[Shown]) -> None:
        self.run, self.space, folder = run, frames.space, run.folder
        folder.spare_other_scenes()
        self._objects = [run.path.name]
        """What the manifest says that the scene's meshes were made of."""
        sources = {piece.source for shown in everything for piece in shown.pieces if piece.source}
        self._imported = {real_path(Path(file)) for source in sources if (file := Origin.of(settings_of(source)).file)}
        named = (folder.finder.folders.file(folder.path, name) for name in folder.meshes_of(run.path))
        self._earlier = {path for path in named if path and folder.is_writable(path)}
        folder.replaced |= {fold(path.name) for path in self._earlier if self._may_replace(path)}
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
        stem = safe_file_name(shown.file_stem())
        model = self._model(shown, stem)
        assert model.mesh is not None
        return self.run.stage_beside(model, model.mesh, f"{stem}.mesh", self._may_replace, self._objects).name

    def _may_replace(self, there: Path) -> bool:
        """Allows what was written for this scene, what its objects came from, and a mesh that only it has named."""
        staging = self.run.staging
        entry = staging.manifest.get(there)
        if entry and entry.objects == self._objects:
            return there in self._earlier or staging.is_own_source(entry.marks)
        is_unrecorded = entry is None and staging.manifest.get(self.run.path) is None
        is_asked_for = is_unrecorded or real_path(there) in self._imported
        return staging.source.takes_over or (there in self._earlier and is_asked_for)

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
