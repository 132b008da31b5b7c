"""Builds the model of one mesh file from Blender objects."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import bpy
import numpy as np

from ...checks.meshes import report_faults
from ...model.choices import Clips, LooseParts, SkeletonOutput, Split
from ...model.errors import OvmeshError
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.clip_sources import Owner
from ..common.dependencies import Dependencies, follows_time
from ..common.digests import round_matrix
from ..common.progress import Progress
from ..common.properties import SpaceSettings, settings_of
from ..common.rig import Rig
from ..common.selection import armature_of, has_content, is_hidden_for_now, lods_by_base, rigs_among
from .animation.check import has_keyed_settings, report_keyed_settings, report_rigid_bodies
from .animation.deformers import find_deformers
from .animation.motion import MotionExporter, anchor_of
from .animation.playback import ClipPlayer, at_rest
from .animation.pose_sampler import Anchor
from .animation.skeleton import STATIC_BONE, build_rig
from .assembly import MeshAssembler, MeshExport, any_was_imported
from .baking.baker import Baker, MaterialWriter
from .baking.evaluation import BakingEvaluator
from .file_settings import find_skeleton_link, leading_settings, matrix_to_origin, space_of
from .mesh.blending import BlendTest
from .mesh.evaluation import Evaluator, MeshInstance
from .mesh.lod import LodExport, gather_lods
from .reuse.evaluation import ReusingEvaluator
from .reuse.playback import ReusingPlayer
from .reuse.results import Reuse, copy_model


class _Content(NamedTuple):
    """A file's objects, as they are where no clip plays."""

    shown: list[bpy.types.Object]
    instances: dict[bpy.types.Object, list[MeshInstance]]
    levels: list[LodExport]
    settings: SpaceSettings | None
    to_file: Array
    rigs: list[Rig]
    resting: dict[bpy.types.Object, Array]
    """The world matrix of each armature."""
    anchor: Anchor | None


class MeshExportBuilder:
    """For the files of one export. Objects must not be in Edit Mode: see `state.edits_applied`."""

    def __init__(
        self,
        options: ExportOptions,
        report: Report,
        progress: Progress | None = None,
        materials: MaterialWriter | None = None,
        reuse: Reuse | None = None,
    ) -> None:
        """Prepares an export. Without `materials`, no material is baked; without `reuse`, all is made anew."""
        self.reuse = reuse
        self.options, self.report, self.progress = options, report, progress or Progress()
        access.view_layer().update()
        self.level_objects = lods_by_base()
        self.baker = Baker(options, materials, report, self.progress) if materials else None
        self._bases = {level: base for base, levels in self.level_objects.items() for level in levels.values()}
        self.dependencies = Dependencies()
        self._with_encoding = cache(replace)
        self._is_keyed = cache(has_keyed_settings)
        self._blends = BlendTest(materials.read if materials else None)

    def at_rest(self, objects: Sequence[bpy.types.Object]) -> AbstractContextManager[None]:
        """Shows the objects whose motion is exported as they are where no clip plays; see `playback.at_rest`."""
        return at_rest(self._with_motion(objects), self.dependencies)

    def _with_motion(self, objects: Sequence[bpy.types.Object]) -> Sequence[bpy.types.Object]:
        if self.options.skeleton == SkeletonOutput.NONE:
            return ()
        return rigs_among(objects) if self.options.clips == Clips.NONE else objects

    @property
    def _is_still(self) -> bool:
        return self.options.skeleton == SkeletonOutput.NONE or self.options.clips == Clips.NONE

    def evaluator(self, objects: Sequence[bpy.types.Object]) -> Evaluator:
        rigs = (
            {obj: rig for obj in objects if (rig := armature_of(obj))}
            if self.options.skeleton != SkeletonOutput.NONE
            else {}
        )
        if self.baker and self.reuse:
            return ReusingEvaluator(
                self.options, self.report, rigs, baker=self.baker, bases=self._bases, reuse=self.reuse
            )
        if self.baker:
            return BakingEvaluator(self.options, self.report, rigs, baker=self.baker, bases=self._bases)
        return Evaluator(self.options, self.report, rigs)

    def player(self, objects: Sequence[bpy.types.Object], keys: Collection[Owner] = ()) -> ClipPlayer:
        if self.reuse and objects:
            return ReusingPlayer(objects, keys, self.dependencies, self.reuse)
        return ClipPlayer(objects, keys, self.dependencies)

    def build(
        self,
        objects: Sequence[bpy.types.Object],
        name: str,
        instances: Mapping[bpy.types.Object, list[MeshInstance]] | None = None,
        to_file: Array | None = None,
    ) -> MeshExport:
        """Builds the file of this `name`, without suffix.

        For a mesh of a scene, whose node carries its motion as a whole, `instances` are given as they are at rest, and
        `to_file`, which starts from world space.
        """
        armatures, shown = self._sort_objects(objects)
        with self.at_rest([*armatures, *shown] if armatures or to_file is None else []):
            content = self._read(armatures, shown, instances, to_file)
        return self._complete(content, name, in_scene=to_file is not None)

    def build_each(self, files: Sequence[tuple[Sequence[bpy.types.Object], str]]) -> Iterator[MeshExport]:
        """Builds a file of each list of objects and name. They rest together, since Blender updates the whole scene."""
        batches: dict[bool, dict[int, tuple[list[bpy.types.Object], list[bpy.types.Object]]]] = {}
        for number, (objects, _) in enumerate(files):
            armatures, shown = self._sort_objects(objects)
            moves = any(map(self.dependencies.may_move, self._with_motion([*armatures, *shown])))
            batches.setdefault(moves, {})[number] = armatures, shown
        contents: dict[int, _Content] = {}
        for batch in batches.values():
            drawn = list(dict.fromkeys(obj for _, shown in batch.values() for obj in shown))
            rigs = [rig for armatures, _ in batch.values() for rig in armatures]
            with self.progress.part(len(batch) / len(files) / 2), self.at_rest([*rigs, *drawn]):
                # The meshes of a collection may take a rig that is not theirs, which evaluating must know.
                known = self.evaluator(drawn).instances(drawn) if self.options.split == Split.OBJECT else None
                for number in self.progress.step_through(list(batch)):
                    contents[number] = self._read(*batch[number], known, None)
        return (self._complete(contents.pop(number), name, in_scene=False) for number, (_, name) in enumerate(files))

    def _sort_objects(
        self, objects: Sequence[bpy.types.Object]
    ) -> tuple[list[bpy.types.Object], list[bpy.types.Object]]:
        """Returns a file's armatures, and its other objects."""
        objects = [obj for obj in objects if has_content(obj) and not (self._is_still and is_hidden_for_now(obj))]
        return self._armatures_among(objects), [obj for obj in objects if obj.type != "ARMATURE"]

    def _read(
        self,
        armatures: list[bpy.types.Object],
        shown: list[bpy.types.Object],
        known: Mapping[bpy.types.Object, list[MeshInstance]] | None,
        to_file: Array | None,
    ) -> _Content:
        """Reads a file's objects, which must be at rest."""
        armature, evaluator, in_scene = next(iter(armatures), None), self.evaluator(shown), to_file is not None
        if armature:
            evaluator.armatures = {obj: armature_of(obj) or armature for obj in shown}
        instances = _evaluate_drawn(shown, known, evaluator)
        levels = gather_lods(instances, self.level_objects, evaluator) if instances else []
        # Armour made for an imported rig takes that rig's axes, units and encoding.
        follows_rig = (
            armature and settings_of(access.armature_data(armature)).imported and not any_was_imported(list(instances))
        )
        settings = leading_settings([armature] if armature and (follows_rig or not instances) else list(instances))
        if to_file is None:
            to_file = space_of(settings, self.options).to_file @ matrix_to_origin(list(instances), armatures)
        rigs = [build_rig(one, to_file, self.options, self.report) for one in armatures]
        resting = {obj: np.array(obj.matrix_world, np.float64) for obj in armatures}
        anchor = Anchor.at(anchor_of(armature, self.options) if in_scene else None) if armature else None
        return _Content(shown, instances, levels, settings, to_file, rigs, resting, anchor)

    def _complete(self, content: _Content, name: str, in_scene: bool) -> MeshExport:
        """Samples the motion, and assembles the mesh."""
        shown, instances, levels, settings, to_file, rigs, resting, anchor = content
        armatures, armature = list(resting), next(iter(resting), None)
        encoding = self.options.name_encoding or (settings.name_encoding if settings else "")
        is_usual = encoding == self.options.name_encoding
        model = MeshExport(
            self.options if is_usual else self._with_encoding(self.options, name_encoding=encoding), to_file=to_file
        )
        if self.options.skeleton != SkeletonOutput.NONE:
            model.skeleton_link = find_skeleton_link(list(instances), armature)
            model.is_link_given = bool(model.skeleton_link)

        base = [instance for found in instances.values() for instance in found]
        keys = dict.fromkeys(access.keys_of(instance.owner) for instance in base if instance.surface.shapes)
        if in_scene and not (armature or keys or find_deformers(base, self.dependencies)):
            shown = []
        player = self.player([*armatures, *shown], keys)
        anchor = anchor or (None if in_scene else Anchor())

        def fill() -> MeshExport:
            with player:
                motion = MotionExporter(player, anchor, self.options, self.report)
                motion.sample_rigs(rigs, resting, self.progress)
                motion.observe(base, to_file)
                model.bones = motion.build_bones(may_add=not model.skeleton_link)
                model.skeleton_link = model.skeleton_link or (f"{name}.skeleton" if model.bones else "")
                if instances:
                    MeshAssembler(self.options, self.report, self._blends).add_mesh(
                        model, base, levels, to_file, motion
                    )
            for asset in filter(None, (model.mesh, *model.level_files.values())):
                report_faults(asset, name, self.report)
            if model.bones and motion.writes_bones:
                report_faults(model.bones.skeleton, model.skeleton_link, self.report)
            return model

        def describe(reuse: Reuse) -> object:
            drawn = [*base, *(instance for level in levels for instance in level.instances)]
            moves = player.owners or any(map(follows_time, player.blocks))
            return (
                *(model.skeleton_link, encoding, in_scene, reuse.describe_instances(drawn, to_file)),
                [instance.surface.appearances for instance in drawn],
                [round_matrix(rig.placement) for rig in rigs],
                [vars(level) | {"instances": len(level.instances)} for level in levels],
                [(rig.handles, [bone.name for bone in rig.skeleton.bones if bone.name != STATIC_BONE]) for rig in rigs],
                moves and reuse.describe_motion([*player.objects, *player.owners], to_file),
            )

        if reuse := self.reuse:
            built = reuse.get(("model", name), lambda: describe(reuse), fill, self.report)
            result = copy_model(built)
            result.built, result.to_file = built, to_file
        else:
            result = fill()
        if not self._is_still:
            report_keyed_settings((use.material for use in result.materials), self.report, self._is_keyed)
            report_rigid_bodies(() if in_scene else shown, self.report)
        return result

    def _armatures_among(self, objects: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
        armatures = rigs_among(objects) if self.options.skeleton != SkeletonOutput.NONE else []
        if len(armatures) > 1 and self.options.skeleton == SkeletonOutput.LINK:
            names = ", ".join(armature.name for armature in armatures)
            raise OvmeshError(f"Link Only takes one armature, and these objects have {len(armatures)}: "
                              f"{names}. Select one, or set Skeleton to Write")  # fmt: skip
        # A control rig that is exported along with the others adds nothing.
        carriers = {armature_of(obj) for obj in objects if obj.type != "ARMATURE"}
        return [armature for armature in armatures if armature in carriers] or armatures


def _evaluate_drawn(
    objects: list[bpy.types.Object], known: Mapping[bpy.types.Object, list[MeshInstance]] | None, evaluator: Evaluator
) -> dict[bpy.types.Object, list[MeshInstance]]:
    """Returns the instances that draw something: loose edges and vertices, where no object has a face."""

    def drawing(found: Mapping[bpy.types.Object, list[MeshInstance]]) -> dict[bpy.types.Object, list[MeshInstance]]:
        return {
            obj: kept for obj in objects if (kept := [instance for instance in found[obj] if instance.surface.parts])
        }

    if known is not None:
        return drawing(known)
    report = Report()
    instances = drawing(replace(evaluator, report=report).instances(objects))
    if not instances and evaluator.options.loose == LooseParts.AUTO:
        return drawing(replace(evaluator, options=replace(evaluator.options, loose=LooseParts.ALL)).instances(objects))
    evaluator.report.extend(report)
    return instances
