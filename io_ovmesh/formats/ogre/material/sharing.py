"""Finds which other materials and meshes of a game would change along with a material or a texture."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from ....files.game_layout import is_same_path, real_path
from ....files.names import fold, last_part
from ....files.suffixes import DOTSCENE, MESH_SUFFIXES
from ....model.errors import OvmeshError
from ....model.links import Links
from ..output_folder import link_name
from ..users import Users, may_name
from .references import file_references
from .script_index import DEFINING_SUFFIXES, Script, ScriptIndex
from .syntax import Node, children_of
from .to_material import find_texture_file


def _bases_within(node: Node) -> Iterator[str]:
    yield from node.bases
    for child in children_of(node):
        yield from _bases_within(child)


class Sharing:
    """For the game that loads the file `beside`."""

    def __init__(self, script_index: ScriptIndex, beside: Path) -> None:
        self._index, self._beside = script_index, beside
        self._users = Users(script_index.finder, beside, script_index.encoding)
        self._files_naming = cache(self._find_files_naming)
        self.materials_with = cache(self._find_materials_with)

    def users_of_material(self, name: str) -> set[Path]:
        """Returns the meshes and scenes that have a material, or one that inherits from it."""
        return set(self._files_naming(frozenset(self._with_heirs(name)), ""))

    def users_of_texture(self, path: Path) -> set[Path]:
        return set(self._files_naming(frozenset(self.materials_with(path)), path.name))

    def names_of_others(self, users: Iterable[Path], own: Iterable[Path]) -> list[str]:
        """Returns the names of those `users` that are neither among `own`, nor a level of detail of one."""
        own_paths, users = set(map(real_path, own)), set(users)
        links = (self._users.links_of(path) for path in users if real_path(path) in own_paths)
        levels = {fold(last_part(name)) for one in links if one for name in one.files}
        return sorted({p.name for p in users if real_path(p) not in own_paths and fold(link_name(p)) not in levels})

    def has_material(self, mesh: Path, name: str) -> bool:
        return bool((links := self._users.links_of(mesh)) and name in links.materials)

    def _find_materials_with(self, texture: Path) -> set[str]:
        """Returns the names of the materials that draw with a file."""
        stem, names = fold(texture.stem), set()
        scripts = [script for script in self._scripts if may_name(script.path, [stem])]
        # A variable may be set in a script that others import.
        has_variables = any(script.root.variables for script in scripts)
        candidates = self._with_heirs(*(name for script in scripts for name in _names_in(script)))
        for script in self._scripts:
            for (namespace, name), entry in script.entries:
                with suppress(OvmeshError):
                    is_candidate = namespace == "material" and (has_variables or name in candidates)
                    found = self._index.resolve(entry, script) if is_candidate else None
                    sets = file_references(found.definition).values() if found else ()
                    alike = (n for s in sets for files in s for n in files if fold(Path(last_part(n)).stem) == stem)
                    paths = (find_texture_file(n, found, self._index, self._beside) for n in alike if found)
                    if any(path and is_same_path(path, texture) for path in paths):
                        names.add(name)
        return names

    @cached_property
    def _scripts(self) -> list[Script]:
        scripts = []
        for path in self._index.finder.with_suffix(DEFINING_SUFFIXES, self._beside):
            with suppress(OvmeshError):
                script = self._index.script(path)
                scripts += [script, *script.imports]
        return list(dict.fromkeys(scripts))

    @cached_property
    def _heirs(self) -> dict[str, set[str]]:
        heirs: dict[str, set[str]] = {}
        for script in self._scripts:
            for name, node in script.bases.items():
                for base in _bases_within(node):
                    heirs.setdefault(base, set()).add(name)
        return heirs

    def _with_heirs(self, *names: str) -> set[str]:
        queue, found = list(names), set(names)
        for name in queue:
            queue += self._heirs.get(name, set()) - found
            found.update(self._heirs.get(name, ()))
        return found

    def _find_files_naming(self, materials: Collection[str], texture: str) -> list[Path]:
        def uses(links: Links) -> bool:
            has_alias = bool(texture) and fold(texture) in map(fold, links.textures)
            return has_alias or not set(links.materials).isdisjoint(materials)

        meshes = self._users.find(MESH_SUFFIXES, list(filter(None, (*materials, texture))), uses)
        wanted = {name.encode(self._index.encoding, "replace").lower() for name in materials}
        wanted |= {name.encode("utf-8", "replace").lower() for name in materials}
        scenes = self._index.finder.with_suffix(DOTSCENE, self._beside)
        return [*meshes, *(scene for scene in scenes if not wanted.isdisjoint(_materials_in_scene(scene)))]


def _names_in(script: Script) -> list[str]:
    return [*script.bases, *(name for (_, name), _ in script.entries)]


def _materials_in_scene(path: Path) -> list[bytes]:
    with suppress(OSError):
        return re.findall(rb"""material(?:name)?\s*=\s*["']([^"']*)""", path.read_bytes().lower())
    return []
