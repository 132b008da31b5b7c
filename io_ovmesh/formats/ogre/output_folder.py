"""Names the meshes and skeletons that an export adds to a folder, so that what is there keeps working."""

import io
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...files.digests import digest, digest_file
from ...files.game_layout import ancestors_of
from ...files.names import fold, last_part, numbered, safe_file_name
from ...files.resource_finder import ResourceFinder
from ...files.staging import Staging, Status
from ...files.suffixes import DOTSCENE, MESH_SUFFIXES, SKELETON_SUFFIXES, stem_of, suffix_of
from ...model.errors import OvmeshError, about_file
from ...model.game import Game
from ...model.links import Links
from ...model.mesh import Mesh
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.skeleton import Skeleton
from .codec import read_ogre, read_ogre_file, write_ogre
from .users import Users

NUMBERED = "Files were written under a new name, since theirs belongs to another model (see Take Over Files)"

Test = Callable[[Path], bool]


def link_name(path: Path) -> str:
    """Returns what other files call a mesh or skeleton, which is never the name of its XML."""
    return path.name[: -len(".xml")] if path.name.lower().endswith(".xml") else path.name


class OutputFolder:
    """The folder of the file that the user named. Other files take that one's form, binary or XML."""

    def __init__(self, staging: Staging, finder: ResourceFinder, options: WriteOptions, report: Report) -> None:
        self.staging, self.finder, self.options, self.report = staging, finder, options, report
        self.path, self.as_xml = staging.named.parent, suffix_of(staging.named).endswith(".xml")
        game = finder.game or Game()
        if game.mesh_folder and suffix_of(staging.named) == DOTSCENE:
            self.path = game.mesh_folder
        self.scripts, self.textures = game.script_folder or self.path, game.texture_folder or self.path
        """Where new ones go."""
        self.replaced = {fold(staging.named.name)}
        """The folded names of the files that this export writes anew."""
        self.spared: set[str] = set()
        """Those of the files that must look and move as they do, whatever their source."""
        self._claimed: dict[str, tuple[str, str] | None] = {fold(staging.named.name): None}
        """By folded name: the reference that a file stands for, and the digest of its content."""
        self._users = Users(finder, staging.named, options.encoding)
        self.is_file_here = cache(self._is_file_here)
        self.read = cache(self._read)
        self.users_of = cache(self._users_of)

    def encode(self, asset: Mesh | Skeleton, options: WriteOptions, reference: str, report: Report) -> bytes:
        with about_file(self.path / last_part(reference)):
            write_ogre(file := io.BytesIO(), asset, self.as_xml, options, report)
        return file.getvalue()

    def release_named(self) -> None:
        """Frees the name that the user typed, for an export in which it is no file's."""
        self.replaced.clear()
        self._claimed.clear()

    def reserve_name(self, name: str) -> None:
        self._claimed[fold(name)] = None

    def candidates(self, reference: str, only_here: bool = False) -> Iterator[tuple[Path, Path | None]]:
        """Yields each path that a file may get, with what has that name now; the last is one that is free."""
        name = Path(last_part(reference) or "_")
        suffix = name.name[len(stem_of(name)) :] + ".xml" * self.as_xml
        for candidate in numbered(safe_file_name(stem_of(name)), "." + safe_file_name(suffix) if suffix else ""):
            there = self.finder.find_namesake(candidate, self.staging.named)
            there = None if only_here and there and there.parent != self.path else there
            yield self.path / candidate, there
            if there is None and fold(candidate) not in self._claimed:
                return

    def place(
        self,
        reference: str,
        content: bytes,
        may_replace: Test,
        serves: Test | None = None,
        objects: Collection[str] = (),
        only_here: bool = False,
    ) -> Path:
        """Returns the file that holds `content`, which is staged unless one that is there `serves` in its place."""
        serves = serves or (lambda there: self.holds_same(there, content))
        chosen, wanted, claim = None, None, (reference, digest(content))
        for path, there in self.candidates(reference, only_here):
            wanted = wanted or path
            if fold(path.name) in self._claimed:
                if self._claimed[fold(path.name)] == claim:
                    return there or path
            elif there is None or (self.is_writable(there) and may_replace(there)):
                chosen = there or path
                self.staging.write(chosen, content, claim[1])
                self.staging.entry(chosen).objects = sorted(objects)
                break
            elif serves(there):
                chosen = there
                break
        assert chosen is not None
        assert wanted is not None
        if fold(chosen.name) != fold(wanted.name) and fold(wanted.name) not in self._claimed:
            self.report.warn(NUMBERED, f"{wanted.name} as {chosen.name}")
        self._claimed[fold(chosen.name)] = claim
        return chosen

    def digest_of(self, placed: Path) -> str:
        """Returns the digest of the content for which `place` gave a file."""
        return claim[1] if (claim := self._claimed[fold(placed.name)]) else ""

    def keep(self, reference: str, path: Path, known: str, may_replace: Test, objects: Collection[str]) -> bool:
        """Does what `place` does, if a file of this very name may be replaced and has the `known` digest."""
        is_its_own = path.name == reference and fold(reference) not in self._claimed
        if not (is_its_own and self.is_writable(path) and may_replace(path) and self.staging.keep(path, known)):
            return False
        self.staging.entry(path).objects = sorted(objects)
        self._claimed[fold(reference)] = reference, known
        return True

    def is_writable(self, there: Path) -> bool:
        return self.is_file_here(there) and fold(there.name) not in self.spared

    def _is_file_here(self, there: Path) -> bool:
        return there.parent == self.path and there.is_file() and not there.is_symlink()

    def holds_same(self, there: Path, content: bytes) -> bool:
        from ...geometry.comparison import differences

        with suppress(OSError, OvmeshError):
            if there.is_file() and there.read_bytes() == content:
                return True
            ours, theirs = read_ogre(io.BytesIO(content), self.options.encoding, Report()), self.read(there)
            return theirs is not None and ours.version == theirs.version and not differences(theirs, ours)
        return False

    def other_users(self, there: Path) -> set[str]:
        """Returns the folded names of the meshes and skeletons that link to a file, and that this export leaves."""
        return self.users_of(there) - self.replaced

    def belongs_to_replaced(self, there: Path) -> bool:
        return bool(self.users_of(there)) and not self.other_users(there)

    def is_used_by_spared(self, there: Path) -> bool:
        return bool(self.spared) and not self.spared.isdisjoint(self.users_of(there))

    def other_scenes(self) -> list[Path]:
        near = ancestors_of(self.staging.named.parent)
        folders = [*self.finder.places(self.staging.named), *near]
        folders += filter(None, (self.finder.folders.subfolder(base, "scenes") for base in near))
        scenes = (path for folder in dict.fromkeys(folders) for path in self.finder.folders.files(folder, ".scene"))
        return [scene for scene in scenes if scene != self.staging.named]

    def spare_other_scenes(self) -> None:
        """Keeps this export from changing any other scene nearby, or a mesh that one uses."""
        for scene in self.other_scenes():
            self.spared |= {fold(scene.name), *self.meshes_of(scene)}
        self.spared.discard(fold(self.staging.named.name))

    def back_up_meshes_of_other_scenes(self) -> None:
        """Keeps, and reports, each mesh that changes while a scene from another source uses it."""
        for scene in (scene for scene in self.other_scenes() if self.staging.status(scene) is Status.FOREIGN):
            used = self.meshes_of(scene)
            for path in (path for path in self.staging.paths if fold(link_name(path)) in used and path.is_file()):
                if (claim := self._claimed.get(fold(path.name))) and claim[1] != digest_file(path):
                    self.staging.force_backup(path)
                    self.report.warn("Changed meshes are also used by", f"{scene.name} ({path.name})")

    def meshes_of(self, scene: Path) -> set[str]:
        """Returns the folded names of a scene's meshes; none if it cannot be read."""
        from .dotscene.reader import read_mesh_names

        with suppress(OvmeshError, OSError), scene.open("rb") as file:
            return {fold(last_part(name)) for name in read_mesh_names(file, self.options.encoding)}
        return set()

    def _read(self, path: Path) -> Mesh | Skeleton | None:
        with suppress(OvmeshError):
            return read_ogre_file(path, self.options.encoding) if path.is_file() else None
        return None

    def _users_of(self, there: Path) -> set[str]:
        name = link_name(there)

        def uses(links: Links) -> bool:
            return fold(name) in (fold(last_part(link)) for link in links.files)

        users = self._users.find(MESH_SUFFIXES + SKELETON_SUFFIXES, [name], uses)
        return {fold(path.name) for path in users if path != there}

    def has_other_users(self, material: str) -> bool:
        """Tells whether a mesh that this export leaves has a material."""
        users = self._users.find(MESH_SUFFIXES, [material], lambda links: material in links.materials)
        return any(fold(path.name) not in self.replaced for path in users)
