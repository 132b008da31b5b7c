"""Puts materials into a target folder, so that nothing there is lost and no name is defined twice."""

import re
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ....files.game_layout import real_path
from ....files.names import fold, last_part, numbered, safe_file_name
from ....files.suffixes import JSON_SUFFIX, stem_of, suffix_of
from ....model.material import BUILT_IN, Datablock, Definition, Texture
from ....model.report import Report
from ..output_folder import OutputFolder
from .own_scripts import DefinitionRecord, OwnScript, ScriptRecord, fingerprint
from .ownership import MaterialIdentity, ScriptOwnership
from .references import Key, file_references, files_named_by, key_of, named, rename_needs, with_files, with_tail
from .script_index import script_index_of
from .syntax import is_writable
from .texture_writer import TextureWriter
from .to_material import find_texture_files
from .truck import is_managed

RENAMED = "Materials were written under a new name, since a different material has theirs"
DEFINED = "Materials that a script of the game defines already were not written again"
EDITED_THERE = "Materials that were changed in their script, and not in Blender, stay as the script has them"
ALSO_CHANGED = "Changed materials are also used by"
OTHER_FILE_NAME = "Textures were written under another name"
MANAGED = "Materials that the managedmaterials of a vehicle file define were not written again"
NOT_IN_TRUCK = "Textures were written under a name that the vehicle file does not have; put it in managedmaterials"
OTHER_INCLUDE = "Shaders will include the folder's own versions of these files, which differ from the imported ones"


@dataclass(frozen=True)
class Imported:
    """What a material was when it was imported, and which of its images are new since."""

    definition: Definition
    script: Path
    folder: Path
    """That of the file that named it."""
    search_folders: Sequence[Path]
    files: Mapping[str, Path | None]
    digests: Mapping[str, str]
    repainted: Collection[str]
    """Like the keys of the other two, the names that the definition gives them."""


@dataclass(frozen=True)
class MaterialOutput:
    definition: Definition
    files: Mapping[str, Texture] = field(default_factory=dict)
    """Those that were found, by the name that the definition gives them."""
    beside: Mapping[str, Texture] = field(default_factory=dict)
    """Those that the mesh itself names, by alias."""
    script: Path | None = None
    """The one that it was imported from, unless it was edited since. Release 0.1.0 stored only its name."""
    identity: MaterialIdentity = field(default_factory=MaterialIdentity)
    needs: "Sequence[MaterialOutput]" = ()
    """Programs, samplers and shadow materials, each before whatever names it."""
    imported: Imported | None = None
    """If it is an imported definition, edited or not, under its own name."""


class WrittenMaterial(NamedTuple):
    name: str
    """By which meshes are to know the material."""
    fingerprint: str
    aliases: dict[str, str]
    """The file name of each of `MaterialOutput.beside`."""


class _Plan(NamedTuple):
    output: MaterialOutput
    key: Key
    definition: Definition
    fingerprint: str
    files: dict[str, Texture]
    """By their names in the target folder."""
    is_ours: bool
    """Whether we are to define it."""


class LibraryWriter:
    """For one export, whose scripts are named after the file that the user named."""

    def __init__(self, folder: OutputFolder, encoding: str, protected: Container[Path] = ()) -> None:
        self.staging, self.finder, self.encoding, self.report = folder.staging, folder.finder, encoding, folder.report
        self.target, self.script_index = self.staging.named, script_index_of(self.finder, encoding)
        self.ownership = ScriptOwnership(folder, self.script_index)
        self.textures, self._script_folder = TextureWriter(folder, encoding, protected), folder.scripts
        self._claimed: dict[Key, str] = {}
        self._defined: set[Key] = set()
        self._needs: dict[str, list[Key]] = {}
        self._changed: dict[Path, OwnScript] = {}
        self._homes: dict[str, OwnScript] = {}

    def write_material(self, output: MaterialOutput) -> WrittenMaterial:
        if is_managed(output.definition) or self.script_index.trucks_with(output.definition.name, self.target):
            return self._leave_to_truck(output)
        plans: list[_Plan] = []
        needs = (replace(need, script=output.script, identity=output.identity) for need in output.needs)
        for part in (*needs, output):
            plans.append(self._plan(part, {key_of(plan.output.definition): plan.key[1] for plan in plans}))
        own = plans[-1]
        for plan in plans if own.is_ours else [own]:
            if plan.key not in self._defined:
                self._defined.add(plan.key)
                self._define(plan) if plan.is_ours else self._leave(plan)
            if plan.key[1] != plan.output.definition.name:
                self.report.warn(RENAMED, f"{plan.output.definition.name} as {plan.key[1]}")
        self._needs[own.key[1]] = [plan.key for plan in plans]
        aliases = {name: self.textures.claim(texture, lambda *_: False) for name, texture in output.beside.items()}
        for reference, name in aliases.items():
            self.textures.stage(name, output.beside[reference])
        return WrittenMaterial(own.key[1], own.fingerprint, aliases)

    def is_claimed(self, material: str) -> bool:
        return ("material", material) in self._claimed

    def record_needs(self, material: str) -> None:
        """Notes a material that the game's script defines, for `record_user`."""
        self._needs[material] = [("material", material)]

    def redefine(self, path: Path, definition: Definition) -> bool:
        """Changes or adds a definition in a script of ours. Returns False if that is someone else's."""
        if (script := self.ownership.writable.get(path)) is None:
            return False
        key = key_of(definition)
        record = script.records.get(key) or DefinitionRecord(list(key), "")
        script.records[key], script.definitions[key] = replace(record, fingerprint=fingerprint(definition)), definition
        self._claimed[key], self._changed[path] = script.records[key].fingerprint, script
        return True

    def record_user(self, path: Path, materials: Iterable[str]) -> None:
        """Records that a staged file relies on those of these materials that were written."""
        keys = {key for name in materials for key in self._needs.get(name, ())}
        self.staging.entry(path).definitions = sorted(map(" ".join, keys))

    def finish(self) -> None:
        for path, script in self._changed.items():
            self.staging.write(path, script.content(self.encoding))
            self.staging.entry(path).set_details(ScriptRecord(list(script.records.values())))

    def _leave_to_truck(self, output: MaterialOutput) -> WrittenMaterial:
        """Writes only the textures of a managed material, which no script may define."""
        name = output.definition.name
        (self.report.inform if is_managed(output.definition) else self.report.warn)(MANAGED, name)
        for reference, chosen in self._name_files(output).items():
            texture = output.files.get(reference)
            if texture and not self.finder.find_namesake(chosen, self.target):
                self.textures.stage(chosen, texture)
            if texture and fold(chosen) != fold(last_part(reference)):
                self.report.warn(NOT_IN_TRUCK, f"{chosen} of {name}")
        return WrittenMaterial(name, fingerprint(output.definition), {})

    def _plan(self, output: MaterialOutput, need_names: Mapping[Key, str]) -> _Plan:
        names = self._name_files(output)
        files = {names[reference]: texture for reference, texture in output.files.items()}
        definition = with_files(rename_needs(output.definition, need_names), names)
        mark = fingerprint(definition, map(self.textures.digest_of, files.values()))
        key, is_ours = self._place(output, definition, mark)
        self._claimed[key] = mark
        return _Plan(output, key, named(definition, key[1]), mark, files, is_ours)

    def _name_files(self, output: MaterialOutput) -> dict[str, str]:
        """Returns the name in the target folder of each file, and of each series of files."""
        names: dict[str, str] = {}
        for reference, spellings in file_references(output.definition).items():
            if reference not in output.files and PureWindowsPath(reference).root:
                names[reference] = last_part(reference)  # No output holds a path of anyone's machine.
            start = len(reference.rpartition(".")[0] or reference)
            members = [name for some in spellings for name in some if name != reference and name in output.files]
            if tails := {name[start : start + len(name) - len(reference)]: name for name in members}:
                chosen = self.textures.claim_series(reference, {tail: output.files[n] for tail, n in tails.items()})
                names |= {reference: chosen} | {name: with_tail(chosen, tail) for tail, name in tails.items()}
        may_replace = partial(self.ownership.may_replace_file, output.identity)
        return names | {
            name: self.textures.claim(t, may_replace, output.script is None)
            for name, t in output.files.items()
            if name not in names
        }

    def _place(self, output: MaterialOutput, definition: Definition, mark: str) -> tuple[Key, bool]:
        """Returns the name to go by, and whether we are to define it."""
        namespace, wanted = key_of(definition)
        known, writable = self.ownership.known, self.ownership.writable
        for name in numbered(wanted if is_writable(wanted) else re.sub(r"[\x00\r\n\\]", "_", wanted)):
            key = namespace, name
            if self._claimed.get(key, mark) != mark:
                continue
            definers = self.script_index.definers(key, self.target)
            records = [record for path in definers if path in known and (record := known[path].records.get(key))]
            is_ours = name not in BUILT_IN and all(path in writable for path in definers)
            replaceable = (r.fingerprint == mark or self.ownership.may_replace(r, output.identity) for r in records)
            if is_ours and all(replaceable):
                return key, True
            # A hand edit of what we wrote stands until the material changes in Blender.
            was_same = any(record.fingerprint == mark for record in records)
            came_from_there = name == wanted and not is_ours and self._is_in_reach(output.script)
            if (
                was_same
                or (came_from_there and self._has_same_files(key, output))
                or self._is_defined_alike(key, output, definition)
            ):
                return key, False
        raise AssertionError

    def _is_in_reach(self, script: Path | None) -> bool:
        if script is None or not script.is_absolute():
            return bool(script and self.finder.find_namesake(script.name, self.target))
        return real_path(script.parent) in map(real_path, self.finder.places(self.target))

    def _is_defined_alike(self, key: Key, output: MaterialOutput, definition: Definition) -> bool:
        found = self.script_index.find(key, self.target, Report())
        is_same = found and fingerprint(found.definition) in map(fingerprint, (definition, output.definition))
        return bool(is_same) and self._has_same_files(key, output)

    def _has_same_files(self, key: Key, output: MaterialOutput) -> bool:
        """Tells whether a script there defines the name, and none of its files differs from the new one's."""
        if (found := self.script_index.find(key, self.target, Report())) is None:
            return False
        if key[0] == "material":
            theirs = find_texture_files(found, self.script_index, self.target)
        else:
            theirs = self.script_index.files_of(found, self.target)
        pairs = [(path, output.files[name]) for name, path in theirs.items() if path and name in output.files]
        return all(self.textures.digest_of(path) == self.textures.digest_of(texture) for path, texture in pairs)

    def _leave(self, plan: _Plan) -> None:
        """Leaves a definition to the script that has it, and adds only the files that it lacks there."""
        found = self.script_index.find(plan.key, self.target, Report())
        where = f"{plan.key[1]} in {found.script.path.name}" if found else plan.key[1]
        if found is None or not self._is_defined_alike(plan.key, plan.output, plan.definition):
            self.report.warn(EDITED_THERE, where)
            return
        self.report.inform(DEFINED, where)
        for name, path in find_texture_files(found, self.script_index, self.target).items():
            if path is None and (texture := plan.files.get(last_part(name))):
                self.textures.stage(last_part(name), texture)

    def _define(self, plan: _Plan) -> None:
        key, output = plan.key, plan.output
        record = DefinitionRecord(list(key), plan.fingerprint, output.identity.name)
        named_files = set(map(last_part, files_named_by(plan.definition)))
        for name, texture in plan.files.items():
            digest = self.textures.digest_of(texture)
            if output.imported and self._is_in_same_game(name, texture):
                continue
            if self.textures.stage(name, texture) or self.ownership.wrote_file(name, digest):
                record.files[name] = digest
            if fold(name) != fold(last_part(texture.name)):
                if name in named_files:
                    self.report.inform(OTHER_FILE_NAME, f"{texture.name} as {name}")
                else:
                    self.report.warn(OTHER_INCLUDE, f"{texture.name} as {name}")
        # Ogre reads programs first, whatever their files are called.
        is_json = isinstance(plan.definition, Datablock)
        suffix = JSON_SUFFIX if is_json else ".material" if key[0] == "material" else ".program"
        home = None
        for script in (script for script in self.ownership.writable.values() if key in script.records):
            old = script.records[key]
            record.users = old.users
            if old.fingerprint == plan.fingerprint:
                record.material = old.material or record.material
            elif others := self.ownership.other_users(old):
                self.report.warn(ALSO_CHANGED, f"{', '.join(others)} ({key[1]})")
            if home is None and suffix_of(script.path) == suffix:
                home = script
            else:
                del script.records[key], script.definitions[key]
                self._changed[script.path] = script
        home = home or self._home(suffix, plan.definition)
        if home.records.get(key) != record:
            self._changed[home.path] = home
        home.records[key], home.definitions[key] = record, plan.definition

    def _is_in_same_game(self, name: str, texture: Texture) -> bool:
        """Tells whether a file lies in the target's own game or mod, so that a copy would only be a second one."""
        root, there = self.finder.roots_of(self.target).root, self.finder.find_namesake(name, self.target)
        if not (root and there) or there != texture.path or there.parent == self.target.parent:
            return False
        return there.is_relative_to(root) and self.finder.roots_of(there).root == root

    def _home(self, suffix: str, definition: Definition) -> OwnScript:
        """Returns our script that is named after the target, or has the next name that no one else's has."""
        for name in numbered(safe_file_name(stem_of(self.target)), suffix):
            there, path = self.finder.find_namesake(name, self.target), self._script_folder / name
            is_free = there is None and path not in self.staging
            script = (
                self._homes.setdefault(name, OwnScript(path)) if is_free else self.ownership.writable.get(there or path)
            )
            if script and script.can_hold(definition):
                return script
        raise AssertionError
