"""Which of a game's scripts and textures an export puts its edits back into."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from ....files.digests import digest_file
from ....files.game_layout import game_trees, is_same_path, real_path
from ....files.names import fold
from ....model.material import Definition, Statement
from ....model.report import Report
from .changes import in_order
from .library_writer import Imported
from .own_scripts import fingerprint, short_digest
from .references import key_of
from .script_index import FoundDefinition, ScriptIndex
from .sharing import Sharing
from .to_material import find_texture_file


def mark_of(definition: Definition) -> str:
    """Returns what a Blender material knows a definition by that it has put back."""
    ordered = in_order(definition) if isinstance(definition, Statement) else definition
    return short_digest(b"put back " + fingerprint(ordered).encode())


class GameFiles:
    """For an export to `target`. `was_put_back` tells whether an earlier one of the same source changed a file."""

    def __init__(
        self, script_index: ScriptIndex, target: Path, was_put_back: Callable[[Path], bool] = lambda _: False
    ) -> None:
        self._index, self._target, self._was_put_back = script_index, target, was_put_back
        self._roots = script_index.finder.roots_of(target)
        self.sharing = Sharing(script_index, target)

    def find_definition(self, imported: Imported) -> FoundDefinition | None:
        """Returns the game's definition of a material, if the export goes back to where that came from."""
        found = self._index.find(key_of(imported.definition), self._target, Report())
        is_home = imported.folder.is_absolute() and is_same_path(imported.folder, self._target.parent)
        if found is None or is_home:
            return found
        # Over another mesh of the same game that has it, or over the same mesh in a game that was copied or moved.
        script = found.script.path
        if not (is_same_path(script, imported.script) or self._is_copy(found, imported)):
            return None
        has_variant = self._was_put_back(script) and self._was_put_back(self._target)
        return found if has_variant or self.sharing.has_material(self._target, found.definition.name) else None

    def _is_copy(self, found: FoundDefinition, imported: Imported) -> bool:
        """Tells whether a material and its textures are those that were imported, but for our own edits."""
        script = found.script.path
        if fold(script.name) != fold(imported.script.name):
            return False
        textures = ((self.find_texture(name, found), known) for name, known in imported.digests.items())
        return (mark_of(found.definition) == mark_of(imported.definition) or self._was_put_back(script)) and all(
            path is None or digest_file(path) == known or self._was_put_back(path) for path, known in textures
        )

    def find_texture(self, reference: str, found: FoundDefinition) -> Path | None:
        return find_texture_file(reference, found, self._index, self._target)

    def textures_near(self, found: FoundDefinition) -> Iterator[Path]:
        """Yields a material's textures, then those of the others of its script."""
        for other in chain([found], self._index.resolve_all(found.script)):
            if key_of(other.definition)[0] == "material":
                yield from filter(None, self._index.files_of(other, self._target).values())

    def may_write(self, path: Path, imported: Imported) -> bool:
        """Tells whether a file is of the target's own game or mod, and not of one that it only builds on."""
        home = real_path(self._target.parent)
        searched = [top for top in map(real_path, imported.search_folders) if home.is_relative_to(top)]
        tops = self._own_trees + ([] if self._roots.mod else searched)
        return real_path(path).parent == home or any(map(real_path(path).is_relative_to, tops))

    def users_affected(self, imported: Imported, changes_definition: bool) -> set[Path]:
        """Returns the meshes and scenes that would change if a material's edits were put back."""
        if (found := self.find_definition(imported)) is None:
            return set()
        is_own = partial(self.may_write, imported=imported)
        paths = filter(None, (self.find_texture(reference, found) for reference in imported.repainted))
        users = set().union(*map(self.sharing.users_of_texture, filter(is_own, paths)))
        if changes_definition and is_own(found.script.path):
            users |= self.sharing.users_of_material(found.definition.name)
        return users

    @cached_property
    def _own_trees(self) -> list[Path]:
        if self._roots.mod:
            return [real_path(self._roots.mod)]
        return [*map(real_path, self._roots.tops), *game_trees(self._target.parent, self._index.finder.folders)]
