"""The model of one mesh file, and how it is put together from evaluated objects."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import bpy
import numpy as np

from ...formats.ogre.version_limits import with_buffers_for_animation
from ...formats.ogre.versions import LEGACY
from ...geometry.weights import ENGINE_LIMIT
from ...model.choices import SkeletonOutput
from ...model.mesh import Mesh
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import Array
from ..common import access
from ..common.properties import settings_of
from .animation.motion import MotionExporter
from .animation.skeleton import ExportedSkeleton, FileSkeleton
from .animation.skinning import build_skins, check_against_stock, pin_unweighted
from .mesh.blending import BlendTest
from .mesh.evaluation import MeshInstance
from .mesh.lod import LodExport, set_lods
from .mesh.merging import MaterialUse, MergedVertices, with_own_vertices
from .mesh.submeshes import build_submeshes

Result = TypeVar("Result")


@dataclass(eq=False)
class MeshExport:
    """What one mesh file holds, and what goes beside it."""

    options: ExportOptions
    """With the name encoding that the objects were imported with."""
    mesh: Mesh | None = None
    bones: FileSkeleton | None = None
    skeleton_link: str = ""
    is_link_given: bool = False
    """Whether the mesh or its armature names the skeleton, which is otherwise named after the file."""
    materials: list[MaterialUse] = field(default_factory=list)
    """Of each submesh."""
    level_materials: dict[str, list[MaterialUse]] = field(default_factory=dict)
    level_files: dict[str, Mesh] = field(default_factory=dict)
    built: "MeshExport | None" = None
    """What this is a copy of: the same object for as long as exports find nothing changed."""
    to_file: Array = field(default_factory=lambda: np.eye(4))
    """From Blender's world."""
    has_custom_normals: bool = False
    measurements: dict[Hashable, Any] = field(default_factory=dict)

    def measure(self, subject: Hashable, make: Callable[[], Result]) -> Result:
        """Returns what `make` finds out about the mesh's vertices and triangles, once for as long as they last."""
        known = (self.built or self).measurements
        if subject not in known:
            known[subject] = make()
        return cast("Result", known[subject])

    @property
    def skeleton(self) -> ExportedSkeleton | None:
        """The bones, where they are an armature's rather than only those of moving objects."""
        return self.bones if isinstance(self.bones, ExportedSkeleton) else None


@dataclass
class MeshAssembler:
    """Puts the mesh of a file together from the instances that it draws."""

    options: ExportOptions
    report: Report
    blends: BlendTest

    def add_mesh(
        self,
        model: MeshExport,
        base: list[MeshInstance],
        levels: list[LodExport],
        to_file: Array,
        motion: MotionExporter,
    ) -> None:
        merged = self._merge_vertices(
            model, [base, *(level.instances for level in levels if not level.own_file)], to_file
        )
        mesh, rows = build_submeshes(merged, to_file, self.report, self.blends)
        self._apply_settings(mesh, merged, model.skeleton_link, bool(model.bones))
        set_lods(mesh, levels, self.options.lod_distance)
        if any(instance.surface.shapes for instance in base):
            from .animation.vertex_clips import PoseExporter  # A still mesh is spared loading these.

            PoseExporter(mesh, merged, rows, motion.player, self.options.tolerance).export(motion.sources)
        if motion.probe:
            from .animation.deformation import DeformationExporter

            deformation = DeformationExporter(mesh, merged, rows, model.bones, motion.probe, self.options)
            deformation.export(motion.observations, self.report)
        if self.options.resolved.engine is None and any_was_imported([instance.owner for instance in base]):
            _keep_poses_as_imported(mesh, base, self.report)
        if mesh.poses or mesh.clips:
            mesh = with_buffers_for_animation(mesh, skinned_too=False)
        if (
            mesh.version == "2.1"
            and not self.options.resolved.version
            and (mesh.poses or mesh.clips or any(level.own_file for level in levels))
        ):
            self.report.warn(
                "Version 2.1 holds no poses or manual levels, so 1.100 was written, which Ogre-Next also loads"
            )
            mesh = replace(mesh, version=LEGACY.name)  # Ogre-Next's own form of 1.100, which is written as that.
        model.mesh, model.has_custom_normals = mesh, any(instance.surface.has_custom_normals for instance in base)
        model.materials = [group.use for group in merged.groups]
        for level in levels:
            if level.own_file and any(instance.surface.parts for instance in level.instances):
                merged = self._merge_vertices(
                    model, [[instance for instance in level.instances if instance.surface.parts]], to_file
                )
                lower = build_submeshes(merged, to_file, self.report, self.blends)[0]
                model.level_files[level.own_file] = lower
                model.level_materials[level.own_file] = [group.use for group in merged.groups]
                self._apply_settings(lower, merged, model.skeleton_link, bool(model.bones))

    def _merge_vertices(self, model: MeshExport, levels: list[list[MeshInstance]], to_file: Array) -> MergedVertices:
        options, rig = self.options, model.skeleton.rig if model.skeleton else None
        instances = with_own_vertices(levels)
        skins = (
            build_skins(instances, model.bones, options.resolved.weight_limit or ENGINE_LIMIT, self.report)
            if model.skeleton_link
            else None
        )
        merged = MergedVertices(levels, to_file, skins, self.report)
        merged.add_vertex_groups(levels)
        pin_unweighted(merged, model.bones, options.skeleton == SkeletonOutput.WRITE, self.report)
        if rig and merged.skin and options.skeleton == SkeletonOutput.LINK:
            check_against_stock(merged.skin, rig, self.report)
        return merged

    def _apply_settings(self, mesh: Mesh, merged: MergedVertices, link: str, has_rig: bool) -> None:
        came_weighted = any(group.slot.metadata.weighted for group in merged.groups)
        if link and came_weighted and not has_rig and merged.skin is None:
            self.report.warn("The mesh has no armature any more, so it was written without its skeleton", link)
        else:
            mesh.skeleton_link = link
        source = next((instance.source for instance in merged.instances if instance.source), None)
        settings = settings_of(source) if source else None
        mesh.version = "1.100" if settings is None or settings.version == "AUTO" else settings.version
        if settings:
            mesh.byte_order = "big" if settings.big_endian else "little"
            mesh.edge_lists, mesh.lod_strategy = [] if settings.edge_lists else None, settings.lod_strategy


def _keep_poses_as_imported(mesh: Mesh, instances: Sequence[MeshInstance], report: Report) -> None:
    """Drops the normals of poses, unless the file had some and so shows that its engine plays them."""
    had_normals = any(digest is not None for instance in instances for *_, digest in instance.metadata.shapes)
    if not had_normals and any(pose.normals is not None for pose in mesh.poses):
        report.inform("Poses got no normals, at which Ogre 1.10 and earlier stop; the target Ogre 14 writes them")
        mesh.poses = [replace(pose, normals=None) for pose in mesh.poses]


def any_was_imported(objects: list[bpy.types.Object]) -> bool:
    return any(obj.type == "MESH" and settings_of(access.mesh_of(obj)).identity for obj in objects)
