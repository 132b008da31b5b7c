"""Builds the model of one mesh file from Blender objects."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache

import bpy
import numpy as np

from ...checks.meshes import report_faults
from ...files.names import fold, last_part
from ...geometry.axes import Space
from ...model.choices import Axes, Clips, LooseParts, SkeletonOutput
from ...model.errors import OvmeshError
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.clip_sources import Owner
from ..common.dependencies import Dependencies, follows_time
from ..common.digests import round_matrix
from ..common.mesh_metadata import MeshMetadata
from ..common.names import printable, unless_edited
from ..common.progress import Progress
from ..common.properties import SpaceSettings, data_settings_of, settings_of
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
from .mesh.blending import BlendTest
from .mesh.evaluation import Evaluator, MeshInstance
from .mesh.lod import gather_lods
from .reuse.evaluation import ReusingEvaluator
from .reuse.playback import ReusingPlayer
from .reuse.results import Reuse, copy_model
from .splitting import origin_of


def leading_settings(objects: Sequence[bpy.types.Object]) -> SpaceSettings | None:
    """Returns the settings of the first mesh, which is the active one; else of the armature; else None."""
    holders = [obj for kind in ("MESH", "ARMATURE") for obj in objects if obj.type == kind]
    return data_settings_of(holders[0]) if holders else None


def space_of(settings: SpaceSettings | None, options: ExportOptions) -> Space:
    kept = Space(settings.axes, settings.unit_size) if settings else Space()
    return Space(kept.axes if options.axes == Axes.AUTO else options.axes, options.unit_size or kept.unit_size)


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

    def at_rest(self, objects: Sequence[bpy.types.Object]) -> AbstractContextManager[bool]:
        """Shows the objects whose motion is exported as they are where no clip plays; see `playback.at_rest`."""
        if self.options.skeleton == SkeletonOutput.NONE:
            return at_rest((), self.dependencies)
        return at_rest(rigs_among(objects) if self.options.clips == Clips.NONE else objects, self.dependencies)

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

        `instances` saves evaluating again. `to_file`, which starts from world space, is given for a mesh of a scene,
        whose node carries its motion as a whole.
        """
        is_still = self.options.skeleton == SkeletonOutput.NONE or self.options.clips == Clips.NONE
        in_scene = to_file is not None
        objects = [obj for obj in objects if has_content(obj) and not (is_still and is_hidden_for_now(obj))]
        armatures = self._armatures_among(objects)
        armature, shown = next(iter(armatures), None), [obj for obj in objects if obj.type != "ARMATURE"]
        evaluator = self.evaluator(shown)
        if armature:
            evaluator.armatures = {obj: armature_of(obj) or armature for obj in shown}
        with self.at_rest([*armatures, *shown] if armature or not in_scene else []) as was_moved:
            instances = _evaluate_drawn(shown, None if was_moved and not in_scene else instances, evaluator)
            levels = gather_lods(instances, self.level_objects, evaluator) if instances else []
            # Armour made for an imported rig takes that rig's axes, units and encoding.
            follows_rig = (
                armature
                and settings_of(access.armature_data(armature)).imported
                and not any_was_imported(list(instances))
            )
            settings = leading_settings([armature] if armature and (follows_rig or not instances) else list(instances))
            if to_file is None:
                to_file = space_of(settings, self.options).to_file @ matrix_to_origin(list(instances), armatures)
            rigs = [build_rig(one, to_file, self.options, self.report) for one in armatures]
            resting = {obj: np.array(obj.matrix_world, np.float64) for obj in armatures}
            anchor = Anchor.at(anchor_of(armature, self.options) if in_scene else None) if armature else None
        encoding = self.options.name_encoding or (settings.name_encoding if settings else "")
        is_usual = encoding == self.options.name_encoding
        model = MeshExport(
            self.options if is_usual else self._with_encoding(self.options, name_encoding=encoding), to_file=to_file
        )
        if self.options.skeleton != SkeletonOutput.NONE:
            model.skeleton_link = _skeleton_link(list(instances), armature)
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
        if not is_still:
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


def matrix_to_origin(objects: list[bpy.types.Object], armatures: list[bpy.types.Object]) -> Array:
    """Returns the matrix that puts one object, or one rig, about its own origin; several stay in the world."""
    matrix = np.eye(4)
    matrix[:3, 3] -= origin_of(objects, armatures)
    return matrix


def _skeleton_link(objects: list[bpy.types.Object], armature: bpy.types.Object | None) -> str:
    """Returns the link typed on the mesh, else the armature's file as the mesh spelled it."""
    settings = next(
        (
            settings_of(access.mesh_of(obj))
            for obj in objects
            if obj.type == "MESH" and settings_of(access.mesh_of(obj)).skeleton_link
        ),
        None,
    )
    imported = MeshMetadata.of(settings).skeleton_link
    link = unless_edited(settings.skeleton_link, imported) if settings else ""
    if armature is None or link != imported:
        return link
    rig_file: str = settings_of(access.armature_data(armature)).file_name
    if link and fold(rig_file) == fold(printable(last_part(link))):
        return link
    return rig_file
