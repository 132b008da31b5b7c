"""Puts the edits of an imported material back into the game's own script and textures."""

import re
from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from ....files.names import fold, numbered
from ....files.staging import Status
from ....model.material import Definition, Statement, Texture
from ....model.report import Report, list_some
from ....textures.pixels import read_bytes
from ..output_folder import OutputFolder
from .changes import changes_between, is_same, merge, with_changes
from .game_files import GameFiles, mark_of
from .library_writer import ALSO_CHANGED, Imported, LibraryWriter, MaterialOutput, WrittenMaterial
from .references import named, with_files
from .script_edits import ScriptEdits
from .script_index import FoundDefinition
from .truck import is_managed

UPDATED = "Edits were put back into the game's own files"
VARIANT = "Other meshes share what was edited, so this one got its own copy (Shared Materials can change them all)"
ALSO_DRAWN = "Repainted textures are also used by the materials"
NEWER_FILE = "Textures that were changed in the game, and not in Blender, stay as the game has them"
STILL_SHOWN = "Textures were written under a new name, since a material in Blender still needs the original file"

IsShown = Callable[[Path, str], bool]
"""Tells whether Blender needs a file as it is, given the reference whose new image would replace it."""


class PutBack:
    """For one export. With `updates_shared`, what other meshes use too is changed, and else it gets a variant."""

    def __init__(self, writer: LibraryWriter, folder: OutputFolder, updates_shared: bool) -> None:
        self._writer, self._folder, self._updates_shared = writer, folder, updates_shared
        self._staging, self._report, self._textures = folder.staging, folder.report, writer.textures
        self._game = GameFiles(writer.script_index, folder.staging.named, self._was_put_back)
        self._scripts = ScriptEdits(writer)
        self._claimed: dict[str, str] = {}
        """By name: the mark of what this export means by it."""
        self._staged: dict[Path, str] = {}
        """The digest of each texture that was written."""

    def write_material(
        self, output: MaterialOutput, is_shown: IsShown, other_names: Container[str]
    ) -> WrittenMaterial | None:
        """Returns None for a material that is not the game's own, or is unedited. `other_names` are the mesh's."""
        if (imported := output.imported) is None or (found := self._game.find_definition(imported)) is None:
            return None
        name, base, theirs = imported.definition.name, imported.definition, found.definition
        is_as_we_left_it = mark_of(theirs) in output.identity.fingerprints
        # An edit that was put back may since have been undone in Blender.
        is_undone = is_as_we_left_it and not is_same(base, theirs)
        new, has_newer_file = self._find_new_images(output, imported, found)
        if is_same(base, output.definition) and not (new or is_undone or has_newer_file):
            return None
        paths, notes = dict[str, Path](), list[tuple[str, str]]()
        for reference, texture in new.items():
            paths[reference] = self._place_texture(
                reference, texture, found, imported, is_shown, {*paths.values()}, notes
            )
        kept = {ref for ref in new if ref in imported.files and paths[ref] == self._game.find_texture(ref, found)}
        names = {reference: path.name for reference, path in paths.items() if reference not in kept}
        ours = named(with_files(output.definition, names), name)
        wanted = (
            ours if is_as_we_left_it else _with_textures_of(ours, merge(base, ours, theirs), {*new, *names.values()})
        )
        if not is_same(wanted, theirs) or self._claimed.get(name, mark_of(ours)) != mark_of(ours):
            if not self._game.may_write(found.script.path, imported):
                return None
            name = self._write_definition(output, found, wanted, mark_of(ours), other_names, notes)
        self._claimed[name] = mark_of(ours)
        for reference, path in paths.items():
            self._stage_texture(path, new[reference])
        for kind, subject in notes:
            (self._report.inform if kind == ALSO_DRAWN else self._report.warn)(kind, subject)
        self._writer.record_needs(name)
        return WrittenMaterial(name, mark_of(ours), {ref: names[ref] for ref in output.beside if ref in names})

    def finish(self) -> None:
        """Stages the scripts. Call it before the writer's own."""
        for path in (*self._staged, *self._scripts.stage()):
            self._report.inform(UPDATED, path.name)

    def _was_put_back(self, path: Path) -> bool:
        """Tells whether this source has changed a file of the game, and did not write it anew with a script of ours."""
        ownership = self._writer.ownership
        if path in ownership.known or ownership.has_file(path.name) or not path.is_relative_to(self._staging.folder):
            return False
        entry = self._staging.manifest.get(path)
        return bool(entry and not self._staging.source.takes_over and self._staging.is_own_source(entry.marks))

    def _find_new_images(
        self, output: MaterialOutput, imported: Imported, found: FoundDefinition
    ) -> tuple[dict[str, Texture], bool]:
        """Returns the images that the game is to get, and whether someone else has changed one since it was packed."""
        new, has_newer_file = {}, False
        for reference, texture in {**output.files, **output.beside}.items():
            if reference in imported.repainted or reference not in imported.files:
                new[reference] = texture
            elif self._is_outdated(texture, imported, reference, path := self._game.find_texture(reference, found)):
                assert path is not None
                if self._game.may_write(path, imported) and self._staging.for_file(path).status(path) is Status.OURS:
                    new[reference] = replace(texture, name=path.name)  # A repaint that was put back has been undone.
                else:
                    has_newer_file = True
                    self._report.warn(NEWER_FILE, path.name)
        return new, has_newer_file

    def _is_outdated(self, texture: Texture, imported: Imported, reference: str, path: Path | None) -> bool:
        """Tells whether Blender holds an image as it was imported, and the game another by now."""
        if path is None or path == texture.path or fold(path.name) != fold(texture.name):
            return False
        own = self._textures.digest_of(texture)
        return imported.digests.get(reference, "").startswith(own) and self._textures.digest_of(path) != own

    def _other_users(self, users: set[Path]) -> str:
        """Lists some of those that this export does not replace; no text if there are none."""
        folder = self._folder
        replaced = (there for name in folder.replaced if (there := folder.finder.folders.file(folder.path, name)))
        return list_some(self._game.sharing.names_of_others(users, [self._staging.named, *replaced]), 5)

    def _place_texture(
        self,
        reference: str,
        texture: Texture,
        found: FoundDefinition,
        imported: Imported,
        is_shown: IsShown,
        taken: Container[Path],
        notes: list[tuple[str, str]],
    ) -> Path:
        """Returns the file that is to hold an image: the game's own, else one beside that."""
        game, own = self._game, self._textures.digest_of(texture)

        def holds_it(path: Path) -> bool:
            return (self._staged.get(path) or self._textures.digest_of(path)) == own

        def may_replace(path: Path) -> bool:
            return (
                game.may_write(path, imported)
                and not path.is_symlink()
                and path not in self._staged
                and path not in taken
            )

        old = game.find_texture(reference, found) if reference in imported.files else None
        if old and holds_it(old):
            return old
        if old and fold(old.name) == fold(texture.name) and may_replace(old):
            others = self._other_users(game.sharing.users_of_texture(old))
            if is_shown(old, reference):
                notes.append((STILL_SHOWN, old.name))
            elif others and not self._updates_shared:
                notes.append((VARIANT, f"{old.name}, with {others}"))
            else:
                notes += [(ALSO_CHANGED, f"{others} ({old.name})")] if others else []
                notes += [(ALSO_DRAWN, n) for n in sorted(game.sharing.materials_with(old) - {found.definition.name})]
                return old
        chosen = self._folder.textures / "_" if self._folder.textures != self._folder.path else None
        near = chain([old, chosen], game.textures_near(found))
        folder = next((path.parent for path in near if path and game.may_write(path, imported)), self._folder.path)
        # A vehicle file ends a name at a blank.
        wanted = re.sub(r"[ \t:|,]", "_", texture.name) if is_managed(found.definition) else texture.name
        for name in self._textures.candidates(wanted):
            there = self._folder.finder.find_namesake(name, self._staging.named)
            path = there or folder / name
            if (there or path in self._staged) and holds_it(path):
                return path
            if self._textures.is_claimed(name) or path in taken:
                continue
            if there is None or (
                there != old and may_replace(there) and self._is_our_spare(there, reference, is_shown)
            ):
                return path
        raise AssertionError

    def _is_our_spare(self, path: Path, reference: str, is_shown: IsShown) -> bool:
        """Tells whether a texture is one that an earlier export wrote, and that no other mesh has come to use."""
        staging = self._staging.for_file(path)
        is_added = staging.status(path) is Status.OURS
        sharing = self._game.sharing
        return is_added and not is_shown(path, reference) and not self._other_users(sharing.users_of_texture(path))

    def _stage_texture(self, path: Path, texture: Texture) -> None:
        self._textures.reserve(path.name, texture)
        if path not in self._staged and self._textures.digest_of(path) != self._textures.digest_of(texture):
            self._staged[path] = self._textures.digest_of(texture)
            self._staging.put_back(path, read_bytes(texture))

    def _write_definition(
        self,
        output: MaterialOutput,
        found: FoundDefinition,
        wanted: Definition,
        mark: str,
        other_names: Container[str],
        notes: list[tuple[str, str]],
    ) -> str:
        """Changes the game's material, or else a variant of it, and returns its name."""
        name, sharing = found.definition.name, self._game.sharing
        others = self._other_users(sharing.users_of_material(name))
        # Maps that were baked on one mesh fit no other.
        may_update = self._updates_shared and output.definition.name == name
        if self._claimed.get(name, mark) == mark and (may_update or not others):
            notes += [(ALSO_CHANGED, f"{others} ({name})")] if others else []
            self._scripts.change(found, wanted)
            return name
        is_free = partial(self._may_be_variant, found, wanted, output, other_names)
        variant = next(other for other in numbered(name) if self._claimed.get(other, mark) == mark and is_free(other))
        notes[:] = [note for note in notes if note[0] != VARIANT]
        notes.append((VARIANT, f"{name} as {variant}" + f", with {others}" * bool(others)))
        self._scripts.change(found, named(wanted, variant))
        return variant

    def _may_be_variant(
        self, found: FoundDefinition, wanted: Definition, output: MaterialOutput, taken: Container[str], name: str
    ) -> bool:
        """Tells whether a name is free, means this already, or is this mesh's variant from an earlier export."""
        if name == found.definition.name or self._writer.is_claimed(name):
            return False
        there = self._writer.script_index.find(("material", name), self._staging.named, Report())
        if there is None:
            return name not in taken and not self._writer.script_index.definers(("material", name), self._staging.named)
        if there.script is not found.script:
            return False
        if is_same(there.definition, wanted):
            return True
        script, users = found.script.path, self._game.sharing.users_of_material(name)
        was_ours = mark_of(there.definition) in output.identity.fingerprints or (
            bool(users)
            and all(self._staging.for_file(path).is_from_source(path) for path in (script, self._staging.named))
        )
        return was_ours and name not in taken and not self._other_users(users)


def _with_textures_of(ours: Definition, merged: Definition, names: Container[str]) -> Definition:
    """Returns `merged` with the new textures of `ours`, in case the script has come to name others."""
    if not (isinstance(ours, Statement) and isinstance(merged, Statement)):
        return merged
    changes = changes_between(merged, ours)
    return with_changes(merged, (c for c in changes if c.new and c.new.keyword == "texture" and c.new.name in names))
