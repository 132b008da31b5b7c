"""What the files of one export share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from weakref import ref

import bpy

from ...files.names import fold, last_part
from ...files.resource_finder import ResourceFinder
from ...files.staging import Staging
from ...formats.assets import stage_file
from ...formats.ogre.output_folder import OutputFolder, Test, link_name
from ...formats.ogre.present_files import keep_present
from ...model.choices import SkeletonOutput
from ...model.mesh import Mesh
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import Array
from ..common.origins import adopt_imports
from ..common.progress import Progress
from .animation.skeleton import ExportedSkeleton
from .assembly import MeshExport
from .baking.baker import MaterialWriter
from .builder import MeshExportBuilder
from .material.scripts import MaterialExporter
from .reuse.results import Reuse

MeshFile = tuple[Path, Sequence[bpy.types.Object], Array]
"""A mesh file, its objects, and the matrix from the world to it."""


@dataclass
class WrittenFile:
    """Where the bytes of a mesh went, which spares encoding it again while they are still there."""

    path: Path | None = None
    digest: str = ""
    report: Report = field(default_factory=Report)

    def start(self) -> Report:
        """Forgets the file, and returns the report for encoding it anew."""
        self.digest, self.report = "", Report()
        return self.report


class ExportRun:
    def __init__(self, options: ExportOptions, staging: Staging, report: Report) -> None:
        self.path, self.options, self.staging, self.report = staging.named, options, staging, report
        self.progress = Progress()
        self.folder = OutputFolder(staging, ResourceFinder(report, game=options.known_game), options, report)
        self.materials = MaterialExporter(options, self.folder, report)
        self.reuse = Reuse(self.path, options)
        writer = MaterialWriter(self.materials.read, self.materials.abilities_for, staging)
        self.builder = MeshExportBuilder(options, report, self.progress, writer, self.reuse)
        self._skeletons: list[ExportedSkeleton] = []
        self.unedited: set[str] = set()
        """The names of imported meshes whose files stay if they hold the same, in whatever order of vertices."""

    def lock_folder(self) -> None:
        """Locks the folder. Call it before looking there, and as late as can be, since other exports then wait."""
        if not self.staging.is_locked:
            self.staging.lock()
            adopt_imports(self.folder.finder, self.path)

    def stage_rig(self, model: MeshExport, exported: ExportedSkeleton) -> str:
        """Stages the skeleton of a model, and returns its link."""
        from .skeleton_files import SkeletonWriter  # A still mesh is spared loading what writes skeletons.

        self._skeletons.append(exported)
        return SkeletonWriter(model, exported, self.folder, self.report).write_beside(model.skeleton_link)

    def stage_skeleton(self, model: MeshExport, exported: ExportedSkeleton) -> None:
        """Stages a skeleton alone, as the file that the user named."""
        from .skeleton_files import SkeletonWriter

        self.lock_folder()
        SkeletonWriter(model, exported, self.folder, self.report).write_named()
        self._skeletons.append(exported)

    def stage_named(self, model: MeshExport, mesh: Mesh, objects: Collection[str]) -> None:
        """Stages the mesh that the user named, with all that goes beside it."""
        self._stage_linked_files(model, mesh, objects)
        written = self._earlier_file(model, mesh, self.path.name)
        if not (written.digest and self.staging.keep(self.path, written.digest)):
            stage_file(self.staging, mesh, self.path, model.options, written.start())
            written.digest = self.staging.digest_of(self.path)
        self.report.extend(written.report)
        self.staging.entry(self.path).objects = sorted(objects)
        self.materials.record_user(self.path, mesh)

    def stage_beside(
        self, model: MeshExport, mesh: Mesh, name: str, may_replace: Test, objects: Collection[str]
    ) -> Path:
        """Stages a mesh under a name of our choosing, with all that goes beside it, and returns its file."""
        self._stage_linked_files(model, mesh, objects)
        return self._place(model, mesh, name, may_replace, objects)

    def store_on_datablocks(self) -> None:
        """Stores what the next export needs to know. Call it once the files are in place."""
        self.materials.store_fingerprints()
        for exported in self._skeletons:
            from .skeleton_files import store_handles

            store_handles(exported)

    def _place(self, model: MeshExport, mesh: Mesh, name: str, may_replace: Test, objects: Collection[str]) -> Path:
        written = self._earlier_file(model, mesh, name)
        if not (written.path and self.folder.keep(name, written.path, written.digest, may_replace, objects)):
            content = self.folder.encode(mesh, model.options, name, written.start())
            if name in self.unedited:
                content = keep_present(self.folder, name, content, self.folder.holds_same)
            written.path = self.folder.place(name, content, may_replace, objects=objects)
            written.digest = self.folder.digest_of(written.path)
        self.report.extend(written.report)
        self.materials.record_user(written.path, mesh)
        return written.path

    def _earlier_file(self, model: MeshExport, mesh: Mesh, name: str) -> WrittenFile:
        """Returns what is known of the file that the same mesh gave before, with the names that it has now."""

        def describe() -> object:
            names = [(submesh.material, submesh.texture_aliases) for submesh in mesh.submeshes]
            channels = [[element.channel for element in geometry.elements] for geometry in mesh.geometries().values()]
            return (
                model.built and ref(model.built),
                names,
                channels,
                mesh.skeleton_link,
                [lod.mesh_name for lod in mesh.lods],
            )

        return self.reuse.get(("file", name), describe, WrittenFile, self.report)

    def _stage_linked_files(self, model: MeshExport, mesh: Mesh, objects: Collection[str]) -> None:
        """Stages materials, skeleton and manual levels, and gives the mesh the names that they got."""
        folder, meshes = self.folder, [mesh, *model.level_files.values()]
        self.lock_folder()
        self.materials.add(model)
        if model.bones and model.options.skeleton == SkeletonOutput.WRITE:
            from .object_skeleton import stage_object_skeleton

            link = (
                self.stage_rig(model, model.skeleton)
                if model.skeleton
                else stage_object_skeleton(model, model.bones, folder, objects, self.report)
            )
            for linking in (linking for linking in meshes if linking.skeleton_link):
                linking.skeleton_link = link
        elif mesh.skeleton_link:
            from .linked_skeleton import link_to_existing_skeleton

            link_to_existing_skeleton(model, meshes, folder)

        def may_replace(there: Path) -> bool:
            is_ours = self.staging.is_from_source(there, objects)
            return (is_ours and not folder.is_used_by_spared(there)) or folder.belongs_to_replaced(there)

        for lod in mesh.lods:
            if lod.mesh_name and (level := model.level_files.get(lod.mesh_name)):
                name = link_name(self._place(model, level, lod.mesh_name, may_replace, objects))
                lod.mesh_name = lod.mesh_name if fold(name) == fold(last_part(lod.mesh_name)) else name
