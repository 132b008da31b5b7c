"""Brings the skeletons, levels of detail, scripts and textures of a converted file along, as a set that works."""

from pathlib import Path

from ..files.game_layout import is_same_path
from ..files.names import fold, last_part
from ..files.resource_finder import ResourceFinder
from ..files.staging import Staging, Status
from ..files.suffixes import MESH_SUFFIXES, SKELETON_SUFFIXES, stem_of, suffix_of
from ..formats.assets import Asset, read_file
from ..formats.ogre.output_folder import OutputFolder, link_name
from ..geometry.bones import keeps_bones
from ..model.errors import OvmeshError
from ..model.links import Links, links_of, rename_links
from ..model.mesh import Mesh
from ..model.options import WriteOptions
from ..model.skeleton import Skeleton
from .conversion import EDITED_STAYS, Conversion, mirrored
from .workers import Job


class LinkedFiles:
    """For one job. `mirror` is where each input folder goes; a file from elsewhere goes beside the output."""

    def __init__(
        self, conversion: Conversion, mirror: dict[Path, Path], options: WriteOptions, staging: Staging
    ) -> None:
        self.conversion, self.mirror, self.options, self.staging = conversion, mirror, options, staging
        self.finder, self.report = conversion.finder, conversion.report
        staging.lock()
        self.folder = OutputFolder(
            staging, ResourceFinder(self.report, game=conversion.output_game), options, self.report
        )
        self.jobs: list[Job] = []
        """One for each file that came along, or was there already."""
        self.links = Links()
        """Of the input and of all that came along."""
        self._names: dict[Path, str] = {}
        self._materials = None
        if conversion.arguments.with_materials:
            from .material_files import MaterialFiles  # Slow to load.

            self._materials = MaterialFiles(conversion, mirror, self.folder, self.jobs)

    def bring(self, asset: Asset, path: Path) -> bool:
        """Stages what an asset links to. Returns whether the asset was changed, to follow files under other names."""
        links, names = links_of(asset), dict[str, str]()
        self.links.extend(links)
        for reference in links.files:
            if (found := self.finder.find_ogre_file(reference, path)) is None:
                self.report.warn("Linked files were not found", reference)
            elif not is_same_path(found, self.conversion.input) and (
                mirrored(found, self.mirror) is None or self.is_taken(found)
            ):
                name = self._bring_file(found, reference)
                names |= {reference: name} if fold(name) != fold(last_part(reference)) else {}
        rename_links(asset, names)
        renames_materials = isinstance(asset, Mesh) and self._materials and self._materials.bring(asset, path)
        return bool(names or renames_materials)

    def bring_skeleton_if_unfit(self, mesh: Mesh, path: Path) -> bool:
        """Brings the skeleton of a mesh that goes alone, only where the one of its name there has other bones."""
        there = next(self.folder.candidates(mesh.skeleton_link))[1]
        theirs = there and self.folder.read(there)
        needed = max(int(geometry.weights.bones.max(initial=0)) for geometry in mesh.geometries().values())
        if not isinstance(theirs, Skeleton):
            return False
        found = self.finder.find_ogre_file(mesh.skeleton_link, path)
        own = found and self.folder.read(found)
        if keeps_bones(own, theirs) if isinstance(own, Skeleton) else needed < len(theirs.bones):
            return False
        if found is None:
            raise OvmeshError(f"this skeleton lacks bone {needed} of {path.name}, whose own was not found", there)
        mesh.skeleton_link = self._bring_file(found, mesh.skeleton_link)
        return True

    def is_taken(self, path: Path) -> bool:
        """Tells whether a skeleton's name in the output is that of another, which meshes that are no inputs need."""
        there = suffix_of(path) in SKELETON_SUFFIXES and next(self.folder.candidates(link_name(path)))[1]
        if not there or self.conversion.arguments.force:
            return False
        if self.staging.status(there, source=self.conversion.sign(path)) is not Status.FOREIGN:
            return False
        own, theirs = self.folder.read(path), self.folder.read(there)
        if not (isinstance(own, Skeleton) and isinstance(theirs, Skeleton)) or keeps_bones(theirs, own):
            return False
        inputs = {fold(stem_of(mesh)) for mesh in self.finder.with_suffix(MESH_SUFFIXES, path)}
        return any(stem_of(Path(user)) not in inputs for user in self.folder.users_of(there))

    def finish(self, asset: Asset) -> None:
        if self._materials:
            self._materials.finish(asset)

    def _bring_file(self, path: Path, reference: str) -> str:
        """Returns the name that links are to give it. One that cannot be converted fails as a job of its own."""
        if path not in self._names:
            self._names[path] = last_part(reference)
            job = Job(str(path), str(next(self.folder.candidates(link_name(path)))[0]))
            self.jobs.append(job)
            try:
                output = self.convert(path)
                self._names[path], job.output = link_name(output), str(output)
                job.status = "done" if output in self.staging else "skipped"
            except OvmeshError as error:
                job.status, job.error = "failed", str(error)
        return self._names[path]

    def convert(self, path: Path) -> Path:
        """Stages a mesh or skeleton under the first name that no other model's file has, and returns its file."""
        asset = read_file(path, self.conversion.ogre_options()[0], self.report)
        if not isinstance(asset, Mesh | Skeleton):
            raise OvmeshError("this is neither a mesh nor a skeleton", path)
        self.bring(asset, path)
        links = links_of(asset)
        source = self.conversion.sign(path, [*links.files, *links.materials, *links.textures])
        is_forced = self.conversion.arguments.force
        for _, there in self.folder.candidates(link_name(path)):
            status = self.staging.status(there, source=source) if there else Status.ABSENT
            entry = there and self.staging.manifest.get(there)
            if there and (
                is_same_path(there, path) or (status is Status.OURS and entry and entry.signature == source.signature)
            ):
                return there
            if there and status is Status.EDITED and not is_forced:
                self.report.warn(EDITED_STAYS, there.name)
                return there

        def may_replace(there: Path) -> bool:
            return is_forced or self.staging.status(there, source=source) is Status.OURS

        content = self.folder.encode(asset, self.options, link_name(path), self.report)
        output = self.folder.place(link_name(path), content, may_replace)
        if output in self.staging:
            self.staging.set_source(output, source)
            if self._materials and isinstance(asset, Mesh):
                self._materials.record_user(output, asset)
        return output
