"""Copies the scripts and textures of a converted mesh, or writes its materials anew where copies would clash."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..files.digests import digest_file
from ..files.game_layout import is_same_path
from ..files.staging import Status
from ..files.suffixes import IMAGE_SUFFIXES, SCRIPT_SUFFIXES, suffix_of
from ..files.zip_paths import through_zips
from ..formats.assets import find_material_files
from ..formats.ogre.material.library_writer import LibraryWriter, MaterialOutput
from ..formats.ogre.material.references import Key
from ..formats.ogre.material.script_index import FoundDefinition, ScriptIndex, script_index_of
from ..formats.ogre.material.to_material import find_texture_files
from ..formats.ogre.output_folder import OutputFolder
from ..model.errors import OvmeshError, about_file
from ..model.links import links_of
from ..model.material import Texture
from ..model.mesh import Mesh
from ..model.report import Report
from .conversion import EDITED_STAYS, Conversion, mirrored
from .workers import Job


class MaterialFiles:
    """For one job. Each file that comes along, or is there already, is added to `jobs`."""

    def __init__(self, conversion: Conversion, mirror: dict[Path, Path], folder: OutputFolder, jobs: list[Job]) -> None:
        self.conversion, self.mirror, self.folder, self.jobs = conversion, mirror, folder, jobs
        self.staging, self.report, self.encoding = folder.staging, conversion.report, folder.options.encoding
        self._script_index = script_index_of(conversion.finder, conversion.ogre_options()[0].encoding)
        self._copies: dict[Path, Path] = {}
        """The source of each output."""
        self._writer: LibraryWriter | None = None

    def bring(self, mesh: Mesh, path: Path) -> bool:
        """Stages what a mesh's materials need. Returns whether the mesh was changed, to use other names."""
        files = find_material_files(
            links_of(mesh), path, self.conversion.finder, self._script_index.encoding, self.report
        )
        outputs = {file: mirrored(file, self.mirror) or self._place_of(file) for file in files}
        outputs = {file: output for file, output in outputs.items() if self._copies.get(output) != file}
        is_distinct = len(set(outputs.values()) - self._copies.keys()) == len(outputs)
        if self._writer or not is_distinct or any(self._clashes(*pair, outputs) for pair in outputs.items()):
            self._write_anew(mesh, path)
            return True
        for file, output in outputs.items():
            self._copy(file, output)
        return False

    def record_user(self, path: Path, mesh: Mesh) -> None:
        if self._writer:
            self._writer.record_user(path, (submesh.material for submesh in mesh.submeshes))

    def finish(self, asset: object) -> None:
        if self._writer:
            self._writer.finish()
        if isinstance(asset, Mesh):
            self.record_user(self.staging.named, asset)

    def _place_of(self, file: Path) -> Path:
        return (self.folder.textures if suffix_of(file) in IMAGE_SUFFIXES else self.folder.scripts) / file.name

    def _differs(self, file: Path, there: Path) -> bool:
        with about_file(file):
            return not is_same_path(file, there) and digest_file(file) != digest_file(there)

    def _clashes(self, file: Path, output: Path, outputs: dict[Path, Path]) -> bool:
        """Tells whether a copy would replace another model's file, be hidden by one, or define a name twice."""
        there = self.folder.finder.find_namesake(output.name, output)
        if there and not self._differs(file, there) and there.parent == output.parent:
            return False
        if there and self._differs(file, there) and not self._is_mirror_of_another(there, output):
            is_own = self.staging.is_from_source(there, source=self.conversion.sign(file))
            if not (there.parent == output.parent and (is_own or self.conversion.arguments.force)):
                return True
        if suffix_of(file) not in SCRIPT_SUFFIXES:
            return False
        scripts = self.folder.finder.with_suffix(SCRIPT_SUFFIXES, self.staging.named)
        others = (s for s in scripts if s not in outputs.values() and not self._is_mirror_of_another(s, output))
        own, script_index = _keys_of(file, self._script_index), script_index_of(self.folder.finder, self.encoding)
        if any(own & _keys_of(script, script_index) for script in others):
            return True
        copied = (source for source in self._copies.values() if suffix_of(source) in SCRIPT_SUFFIXES)
        return any(own & _keys_of(s, self._script_index) for s in copied if mirrored(s, self.mirror) is None)

    def _is_mirror_of_another(self, there: Path, output: Path) -> bool:
        """Tells whether a clash is one that the input folder has itself, and so is mirrored with it."""
        return there != output and any(
            there.is_relative_to(target) and through_zips(top / there.relative_to(target)).exists()
            for top, target in self.mirror.items()
        )

    def _copy(self, file: Path, output: Path) -> None:
        output = self.folder.finder.folders.file(output.parent, output.name) or output
        source = self.conversion.sign(file)
        self._copies[output] = file
        if self._differs(file, output):
            if self.staging.status(output, source=source) is Status.EDITED and not self.conversion.arguments.force:
                self.report.warn(EDITED_STAYS, output.name)
            else:
                self.staging.copy(file, output)
                self.staging.set_source(output, source)
        self.jobs.append(Job(str(file), str(output), "done" if output in self.staging else "skipped"))

    def _write_anew(self, mesh: Mesh, path: Path) -> None:
        self._writer = self._writer or LibraryWriter(self.folder, self.encoding)
        for submesh in mesh.submeshes:
            if found := self._script_index.find(("material", submesh.material), path, Report()):
                entries = self._script_index.with_needs(found, path, Report())
                own, *needs = (self._to_output(entry, path) for entry in entries)
                names = (name for _, name in submesh.texture_aliases)
                aliased = {name: self.conversion.finder.find(name, IMAGE_SUFFIXES, path) for name in names}
                written = self._writer.write_material(replace(own, needs=needs[::-1], beside=_textures(aliased)))
                submesh.material = written.name
                submesh.texture_aliases = [(alias, written.aliases.get(n, n)) for alias, n in submesh.texture_aliases]

    def _to_output(self, found: FoundDefinition, beside: Path) -> MaterialOutput:
        return MaterialOutput(found.definition, _textures(find_texture_files(found, self._script_index, beside)))


def _textures(files: dict[str, Path | None]) -> dict[str, Texture]:
    return {name: Texture(path.name, path) for name, path in files.items() if path}


def _keys_of(script: Path, script_index: ScriptIndex) -> set[Key]:
    with suppress(OvmeshError):
        return {key for key, _ in script_index.script(script).entries}
    return set()
