"""Builds the model of one mesh file from Blender objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ...files.names import last_part
from ...formats.ogre.arranging import weight_limit
from ...formats.ogre.codec import asked_version
from ...formats.ogre.fitting import with_buffers_for_animation
from ...formats.ogre.versions import LEGACY
from ...geometry.axes import Space
from ...model.mesh import Mesh
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import Array
from .. import access
from ..memory import MeshMemory
from ..names import printable, unless_edited
from ..progress import Progress
from ..properties import settings_of
from .assembling import assemble
from .bone_tracks import ClipExporter
from .evaluation import Evaluator, Piece
from .levels import Level, gather_levels, set_levels
from .playing import Player, resting_matrix
from .pool import Pool, with_own_vertices
from .poses import PoseExporter
from .selection import armature_of, has_content, levels_by_base, rig_among
from .skeleton import ExportedSkeleton, build_skeleton, rig_for_export
from .skinning import check_against_stock, pin_unweighted, skins_of
from .takes import Take, gather_takes


@dataclass
class Model:
    """What one mesh file holds, and what goes beside it."""

    options: ExportOptions
    """With the name encoding that the objects were imported with."""
    mesh: Mesh | None = None
    skeleton: ExportedSkeleton | None = None
    skeleton_link: str = ""
    materials: list[bpy.types.Material | None] = field(default_factory=list)
    """Of each submesh."""
    sources: list[bpy.types.Object] = field(default_factory=list)
    """The first object in each submesh."""
    level_files: dict[str, Mesh] = field(default_factory=dict)


def settings_holder(objects: Sequence[bpy.types.Object]) -> Any:
    """The settings of the first mesh, which is the active one; else of the armature; else None."""
    holders = [obj.data for kind in ("MESH", "ARMATURE") for obj in objects if obj.type == kind]
    return settings_of(holders[0]) if holders else None


def space_of(settings: Any, options: ExportOptions) -> Space:
    kept = Space(settings.axes, settings.unit_size) if settings else Space()
    return Space(kept.axes if options.axes == "AUTO" else options.axes, options.unit_size or kept.unit_size)


class ModelBuilder:
    """For the files of one export. Objects must not be in Edit Mode: see `state.edits_applied`."""

    def __init__(self, options: ExportOptions, report: Report, progress: Progress | None = None) -> None:
        self.options, self.report, self.progress = options, report, progress or Progress()
        access.view_layer().update()
        self.level_objects = levels_by_base()

    def evaluator(self, objects: Sequence[bpy.types.Object]) -> Evaluator:
        rigs = {obj: rig for obj in objects if (rig := armature_of(obj))} if self.options.skeleton != "NONE" else {}
        return Evaluator(self.options, self.report, rigs)

    def build(
        self,
        objects: Sequence[bpy.types.Object],
        name: str,
        pieces: Mapping[bpy.types.Object, list[Piece]] | None = None,
        to_file: Array | None = None,
    ) -> Model:
        """`name` is the file's, without suffix. `pieces` saves evaluating again; `to_file` starts from world space."""
        objects = [obj for obj in objects if has_content(obj)]
        armature = rig_among(objects) if self.options.skeleton != "NONE" else None
        shown = [obj for obj in objects if obj.type != "ARMATURE"]
        evaluator = self.evaluator(shown)
        if armature:
            evaluator.armatures = dict.fromkeys(shown, armature)
        pieces = _drawn(shown, pieces, evaluator)
        # Armour made for an imported rig takes that rig's axes, units and encoding.
        follows_rig = armature and settings_of(armature.data).imported and not _was_imported(list(pieces))
        settings = settings_holder([armature] if armature and (follows_rig or not pieces) else list(pieces))
        resting = None
        if to_file is None:
            resting = resting_matrix(armature) if armature and all(armature_of(o) == armature for o in pieces) else None
            to_file = space_of(settings, self.options).to_file @ _about_origin(list(pieces), armature, resting)
        encoding = self.options.name_encoding or (settings.name_encoding if settings else "")
        model = Model(replace(self.options, name_encoding=encoding))

        keys = dict.fromkeys(access.keys_of(p.owner) for found in pieces.values() for p in found if p.surface.shapes)
        animates_bones = armature is not None and self.options.skeleton == "AUTO"
        player = Player([*filter(None, [armature]), *keys])
        takes = gather_takes(list(player.channels), self.options.clips)
        try:
            if armature:
                rig = rig_for_export(armature, to_file, self.options, self.report)
                exporter = ClipExporter(rig, resting, player, self.options.tolerance, self.report)
                moving = [take for take in takes if armature in take.playing and animates_bones]
                model.skeleton = build_skeleton(
                    rig,
                    [exporter.clip_of(take) for take in self.progress.through(moving)],
                    exporter.imported,
                    self.report if animates_bones else Report(),
                )
            model.skeleton_link = (
                _skeleton_link(list(pieces), armature, name) if self.options.skeleton != "NONE" else ""
            )
            if pieces:
                self._add_mesh(
                    model, pieces, gather_levels(pieces, self.level_objects, evaluator), to_file, player, takes
                )
        finally:
            player.restore()
        return model

    def _add_mesh(
        self,
        model: Model,
        pieces: Mapping[bpy.types.Object, list[Piece]],
        levels: list[Level],
        to_file: Array,
        player: Player,
        takes: list[Take],
    ) -> None:
        base = [piece for found in pieces.values() for piece in found]
        pool = self._pool(model, [base, *(level.pieces for level in levels if not level.own_file)], to_file)
        mesh, rows = assemble(pool, to_file, self.report)
        self._apply_settings(mesh, pool, model.skeleton_link, bool(model.skeleton))
        set_levels(mesh, levels, self.options.lod_distance)
        if any(piece.surface.shapes for piece in base):
            PoseExporter(mesh, pool, rows, player, self.options.tolerance).export(takes)
            mesh = with_buffers_for_animation(mesh, skinned_too=False)
        if (
            mesh.version == "2.1"
            and not asked_version(self.options)
            and (mesh.poses or mesh.clips or any(level.own_file for level in levels))
        ):
            self.report.warn(
                "Version 2.1 holds no poses or manual levels, so 1.100 was written, which Ogre-Next also loads"
            )
            mesh = replace(mesh, version=LEGACY.name)  # Ogre-Next's own form of 1.100, which is written as that.
        model.mesh = mesh
        model.materials = [group.slot.material for group in pool.groups]
        model.sources = [group.members[0][0].owner for group in pool.groups]
        for level in levels:
            if level.own_file and any(piece.surface.parts for piece in level.pieces):
                pool = self._pool(model, [[piece for piece in level.pieces if piece.surface.parts]], to_file)
                model.level_files[level.own_file] = lower = assemble(pool, to_file, self.report)[0]
                self._apply_settings(lower, pool, model.skeleton_link, bool(model.skeleton))

    def _pool(self, model: Model, levels: list[list[Piece]], to_file: Array) -> Pool:
        options, rig = self.options, model.skeleton.rig if model.skeleton else None
        pieces = with_own_vertices(levels)
        skins = skins_of(pieces, rig, weight_limit(options), self.report) if model.skeleton_link else None
        pool = Pool(levels, to_file, skins, self.report)
        pin_unweighted(pool, model.skeleton, options.skeleton == "AUTO", self.report)
        if rig and pool.skin and options.skeleton == "LINK":
            check_against_stock(pool.skin, rig, self.report)
        return pool

    def _apply_settings(self, mesh: Mesh, pool: Pool, link: str, has_rig: bool) -> None:
        came_weighted = any(group.slot.memory.weighted for group in pool.groups)
        if link and came_weighted and not has_rig and pool.skin is None:
            self.report.warn("The mesh has no armature any more, so it was written without its skeleton", link)
        else:
            mesh.skeleton_link = link
        source = next((piece.source for piece in pool.pieces if piece.source), None)
        settings = settings_of(source) if source else None
        mesh.version = "1.100" if settings is None or settings.version == "AUTO" else settings.version
        if settings:
            mesh.byte_order = "big" if settings.big_endian else "little"
            mesh.edge_lists, mesh.lod_strategy = [] if settings.edge_lists else None, settings.lod_strategy


def _drawn(
    objects: list[bpy.types.Object], known: Mapping[bpy.types.Object, list[Piece]] | None, evaluator: Evaluator
) -> dict[bpy.types.Object, list[Piece]]:
    """The pieces that draw something. Where no object has a face, loose edges and vertices are what is meant."""

    def drawing(found: Mapping[bpy.types.Object, list[Piece]]) -> dict[bpy.types.Object, list[Piece]]:
        return {obj: kept for obj in objects if (kept := [piece for piece in found[obj] if piece.surface.parts])}

    if known is not None:
        return drawing(known)
    report = Report()
    pieces = drawing(replace(evaluator, report=report).pieces(objects))
    if not pieces and evaluator.options.loose == "AUTO":
        return drawing(replace(evaluator, options=replace(evaluator.options, loose="ALL")).pieces(objects))
    for notice in report:
        evaluator.report.warn(*notice)
    return pieces


def _was_imported(objects: list[bpy.types.Object]) -> bool:
    return any(obj.type == "MESH" and settings_of(obj.data).identity for obj in objects)


def _about_origin(objects: list[bpy.types.Object], armature: bpy.types.Object | None, resting: Array | None) -> Array:
    """One object, or one rig with its meshes, is written about its own origin; several stay in world space."""
    matrix = np.eye(4)
    if armature and resting is not None:
        matrix[:3, 3] = -resting[:3, 3]
        if not np.array_equal(resting, np.array(armature.matrix_world)):
            matrix = matrix @ resting @ np.array(armature.matrix_world.inverted_safe())
    elif len(objects) == 1:
        matrix[:3, 3] = -np.array(objects[0].matrix_world)[:3, 3]
    return matrix


def _skeleton_link(objects: list[bpy.types.Object], armature: bpy.types.Object | None, name: str) -> str:
    """A name typed on the mesh wins; then the armature's file, spelled as the mesh had it."""
    settings = next(
        (settings_of(obj.data) for obj in objects if obj.type == "MESH" and settings_of(obj.data).skeleton_link), None
    )
    imported = MeshMemory.of(settings).skeleton_link
    link = unless_edited(settings.skeleton_link, imported) if settings else ""
    if armature is None or link != imported:
        return link
    rig_file: str = settings_of(armature.data).file_name
    if link and rig_file.casefold() == printable(last_part(link)).casefold():
        return link
    return rig_file or f"{name}.skeleton"
