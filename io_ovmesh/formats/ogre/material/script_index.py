"""Finds definitions among the scripts within reach. Each script is skimmed once, and parsed only if it is needed."""

import codecs
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from ....files.names import last_part
from ....files.resource_finder import ResourceFinder
from ....files.suffixes import (
    IMAGE_SUFFIXES,
    IMPORTED_SUFFIXES,
    JSON_SUFFIX,
    SCRIPT_SUFFIXES,
    SHADER_SUFFIXES,
    stem_of,
    suffix_of,
)
from ....model.errors import OvmeshError, about_file
from ....model.material import Definition
from ....model.report import Report
from .budget import Budget
from .inheritance import BaseFinder, Resolver
from .next_json import material_names, parse_document, read_datablocks
from .references import Key, file_references, key_of, namespace_of, needed_keys
from .syntax import DEEPEST_NESTING, QUOTED, Node, Problem, children_of, parse, unquote
from .truck import TRUCK_SUFFIXES, managed_lines, to_definition

HEADER = re.compile(
    rf"(?:material|hlms|_program|sampler|shared_params)[ \t]+(?=({QUOTED}|[^\r\n{{]{{1,999}}))", re.IGNORECASE
)
INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\r\n]+)', re.MULTILINE)
BROKEN = "Material scripts have errors"
DEFINING_SUFFIXES = SCRIPT_SUFFIXES + TRUCK_SUFFIXES


@dataclass(eq=False)
class Script:
    path: Path
    root: Node
    budget: Budget
    has_byte_order_mark: bool = False
    problems: list[Problem] = field(default_factory=list)
    imports: "list[Script]" = field(default_factory=list)
    """And, once they are looked for, the scripts of bases that were not imported."""
    missing_imports: list[tuple[str, str]] = field(default_factory=list)
    """What is imported, and from where."""
    entries: list[tuple[Key, Node | Definition]] = field(default_factory=list)
    by_key: dict[Key, Node | Definition] = field(default_factory=dict)
    bases: dict[str, Node] = field(default_factory=dict)


@dataclass(frozen=True)
class FoundDefinition:
    definition: Definition
    script: Script
    problems: list[Problem]


def warn_of(problems: list[Problem], path: Path, report: Report) -> None:
    for line, cause in dict.fromkeys(problems):
        report.warn(BROKEN, f"{path.name}, line {line}: {cause}")


def text_in(content: bytes, encoding: str) -> str:
    return content.removeprefix(codecs.BOM_UTF8).decode(encoding, "surrogateescape")


def script_index_of(finder: ResourceFinder, encoding: str) -> "ScriptIndex":
    return finder.cached(("catalogue", encoding), lambda: ScriptIndex(finder, encoding))


class ScriptIndex:
    def __init__(self, finder: ResourceFinder, encoding: str) -> None:
        self.finder, self.encoding = finder, encoding
        self._scripts: dict[Path, Script | OvmeshError] = {}
        self._index = cache(self._build_index)
        self._resolved: dict[int, FoundDefinition | None] = {}

    def text(self, path: Path) -> str:
        with about_file(path):
            return text_in(path.read_bytes(), self.encoding)

    def script(self, path: Path, importers: tuple[Path, ...] = ()) -> Script:
        path = path.absolute()
        if path in importers:
            circle = " > ".join(link.name for link in (*importers[importers.index(path) :], path))
            raise OvmeshError(f"the scripts import each other in a cycle: {circle}", importers[0])
        if len(importers) > DEEPEST_NESTING:
            raise OvmeshError(f"imports are nested more than {DEEPEST_NESTING} deep", importers[0])
        if path not in self._scripts:
            try:
                with about_file(path):
                    self._scripts[path] = self._parse(path, path.read_bytes(), importers)
            except OvmeshError as error:
                self._scripts[path] = error
        if isinstance(script := self._scripts[path], OvmeshError):
            raise script
        return script

    def resolve_content(self, key: Key, path: Path, content: bytes) -> Definition | None:
        """Returns a definition as it would be if its script had other content."""
        with suppress(OvmeshError, KeyError):
            script = self._parse(path, content, ())
            found = self.resolve(script.by_key[key], script)
            self._resolved.pop(id(script.by_key[key]), None)
            return found.definition if found else None
        return None

    def _parse(self, path: Path, content: bytes, importers: tuple[Path, ...]) -> Script:
        text = text_in(content, self.encoding)
        script = Script(path, Node("", [], 0), Budget.for_file(text), content.startswith(codecs.BOM_UTF8))
        if suffix_of(path) == JSON_SUFFIX:
            script.entries = [(key_of(block), block) for block in read_datablocks(parse_document(text), script.budget)]
        elif suffix_of(path) in TRUCK_SUFFIXES:
            script.entries = [(("material", line.name), to_definition(line)) for line in managed_lines(text)]
        else:
            script.root = parse(text, script.problems)
        old_names: dict[Key, Node | Definition] = {}
        for node in children_of(script.root):
            if node.keyword == "import" and node.children is None:
                self._import(node, script, (*importers, path))
            elif node.children is not None and node.name:
                script.bases[node.name] = node
                if not node.abstract:
                    script.entries.append(((namespace_of(node.keyword), node.name), node))
                    old_names[namespace_of(node.keyword), node.whole_name] = node
            elif node.children is not None:
                script.problems.append(Problem(node.line, f"this {node.keyword} has no name"))
        script.by_key = old_names | dict(reversed(script.entries))
        return script

    def _import(self, node: Node, script: Script, importers: tuple[Path, ...]) -> None:
        name = unquote(node.words[-1]) if len(node.words) > 2 else ""
        if path := self.finder.find(name, IMPORTED_SUFFIXES, script.path):
            imported = self.script(path, importers)
            script.imports += [] if imported in script.imports else [imported]
            script.missing_imports = list(dict.fromkeys(script.missing_imports + imported.missing_imports))
        else:
            script.missing_imports += [(unquote(node.words[0]), name)] if name else []
            script.problems.append(Problem(node.line, f"the imported script {name!r} was not found"))

    def _base(self, script: Script, name: str) -> tuple[Node, BaseFinder] | None:
        # Ogre sees what an imported script imports; before 1.6 it saw every material, with no import.
        queue = [script]
        for candidate in queue:
            if name in candidate.bases:
                return candidate.bases[name], partial(self._base, candidate)
            queue += [imported for imported in reversed(candidate.imports) if imported not in queue]
        for path in self._readable_mentions(name, script.path):
            with suppress(OvmeshError):
                if name in (other := self.script(path)).bases:
                    script.imports.insert(0, other)
                    return other.bases[name], partial(self._base, other)
        return None

    def resolve(self, entry: Node | Definition, script: Script) -> FoundDefinition | None:
        """Resolves a definition. A broken one is None and a problem of its script; a spent budget raises."""
        if not isinstance(entry, Node):
            return FoundDefinition(entry, script, [])
        if id(entry) not in self._resolved:
            problems: list[Problem] = []
            variables = ChainMap(script.root.variables, *(other.root.variables for other in reversed(script.imports)))
            try:
                resolver = Resolver(problems, script.budget, script.missing_imports)
                statement = resolver.resolve(entry, partial(self._base, script), variables)
                self._resolved[id(entry)] = FoundDefinition(statement, script, problems)
            except OvmeshError as error:
                if script.budget.is_spent:
                    raise OvmeshError(error.cause, script.path, f"line {entry.line}") from error
                script.problems.append(Problem(entry.line, f"{entry.name!r} was left out: {error.cause}"))
                self._resolved[id(entry)] = None
        return self._resolved[id(entry)]

    def resolve_all(self, script: Script) -> list[FoundDefinition]:
        return [found for _, entry in script.entries if (found := self.resolve(entry, script))]

    def _build_index(self, folder: Path) -> dict[str, list[Path]]:
        """Returns the scripts in which each name may be defined."""
        index: dict[str, list[Path]] = {}
        for path in self.finder.folders.files(folder, DEFINING_SUFFIXES):
            with suppress(OvmeshError):
                for name in _skim(self.text(path), suffix_of(path)):
                    index.setdefault(name, []).append(path)
        return index

    def _mentions(self, name: str, beside: Path, more_places: Sequence[Path] = ()) -> Iterator[Path]:
        stem = stem_of(beside).casefold()

        def rank(path: Path) -> tuple[bool, bool]:
            # Rigs of Rods puts a managed material in place of a script's.
            return suffix_of(path) not in TRUCK_SUFFIXES, stem_of(path).casefold() != stem

        folders = (*self.finder.places(beside), *more_places)
        return (path for folder in folders for path in sorted(self._index(folder).get(name, ()), key=rank))

    def _readable_mentions(self, name: str, beside: Path) -> Iterator[Path]:
        return (path for path in self._mentions(name, beside) if self.finder.follow([path], DEFINING_SUFFIXES, beside))

    def find(self, key: Key, beside: Path, report: Report) -> FoundDefinition | None:
        """Finds the nearest definition; of two in one folder, that in the script named like `beside`."""
        for path in self._readable_mentions(key[1], beside):
            try:
                script = self.script(path)
                found = self.resolve(script.by_key[key], script) if key in script.by_key else None
            except OvmeshError as error:
                report.warn("Material scripts could not be read", str(error))
                continue
            if key in script.by_key:
                warn_of(script.problems + (found.problems if found else []), path, report)
            if found:
                self.finder.followed.update(imported.path for imported in script.imports)
                return found
        return None

    def definers(self, key: Key, beside: Path, more_places: Sequence[Path] = ()) -> list[Path]:
        """Returns the scripts that define a name, and the unreadable ones that seem to."""

        def defines(path: Path) -> bool:
            try:
                return key in self.script(path).by_key
            except OvmeshError:
                return True

        mentions = self._mentions(key[1], beside, more_places)
        return [path for path in mentions if suffix_of(path) not in TRUCK_SUFFIXES and defines(path)]

    def trucks_with(self, name: str, beside: Path) -> list[Path]:
        """Returns the vehicle files that have a managed material. Any number of them may."""
        return [path for path in self._mentions(name, beside) if suffix_of(path) in TRUCK_SUFFIXES]

    def with_needs(self, found: FoundDefinition, beside: Path, report: Report) -> list[FoundDefinition]:
        """Returns the definition, then those programs, samplers and shadow materials of it that are found."""
        queue, seen = [found], {key_of(found.definition)}
        for current in queue:
            for key in dict.fromkeys(needed_keys(current.definition)):
                if key not in seen:
                    seen.add(key)
                    need = self.find(key, current.script.path, report) or self.find(key, beside, report)
                    queue += filter(None, [need])
        return queue

    def files_of(self, found: FoundDefinition, beside: Path) -> dict[str, Path | None]:
        """Returns a definition's textures; or a program's source, and what that includes."""
        files: dict[str, Path | None] = {}
        is_program = key_of(found.definition)[0] == "program"
        suffixes = SHADER_SUFFIXES if is_program else IMAGE_SUFFIXES
        for spellings in file_references(found.definition).values():
            choices = [
                {name: self.finder.find(name, suffixes, found.script.path, beside) for name in names}
                for names in spellings
            ]
            files |= next((choice for choice in choices if any(choice.values())), choices[0])
        sources = list(filter(None, files.values())) if is_program else []
        for source in sources:
            with suppress(OSError):
                for name in (last_part(text_in(name, self.encoding)) for name in INCLUDE.findall(source.read_bytes())):
                    if name not in files and (path := self.finder.find(name, suffixes, source, beside)):
                        files[name] = path
                        sources.append(path)
        return files


def _skim(text: str, suffix: str) -> set[str]:
    """Returns every name that a script may define, and some more."""
    if suffix in TRUCK_SUFFIXES:
        return {line.name for line in managed_lines(text)}
    if suffix == JSON_SUFFIX:
        try:
            return material_names(parse_document(text))
        except OvmeshError:
            return set(re.findall(r'"([^"\n]*)"\s*:\s*\{', text))
    names: set[str] = set()
    for rest in HEADER.findall(text):
        words = re.findall(r"[^ \t]+", rest.partition(" //")[0])  # Ogre knows no other spaces.
        first = words[0].partition(":")[0].rstrip("}") if words else ""
        names |= {unquote(rest)} if rest[0] == '"' else {first, " ".join(words).partition(" : ")[0]}
    return names
