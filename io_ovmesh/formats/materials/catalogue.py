"""Finds definitions among the scripts within reach. Each script is skimmed once, and parsed only if it is needed."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ...files.lookup import ResourceFinder
from ...files.names import last_part
from ...files.suffixes import JSON_SUFFIX, stem_of, suffix_of
from ...model.errors import OvmeshError, about_file
from ...model.material import Definition
from ...model.report import Report
from .inheritance import BaseFinder, Resolver
from .next_json import datablocks_of, parse_document
from .references import Key, file_references, key_of, namespace_of, needed_keys
from .syntax import DEEPEST_NESTING, QUOTED, Node, Problem, children_of, parse, unquoted

SCRIPT_SUFFIXES = (".material", JSON_SUFFIX, ".program")
HEADER = re.compile(
    rf"(?:material|hlms|_program|sampler|shared_params)[ \t]+(?=({QUOTED}|[^\r\n{{]{{1,999}}))", re.IGNORECASE
)
INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\r\n]+)', re.MULTILINE)
BROKEN = "Material scripts have errors"


@dataclass(eq=False)
class Script:
    path: Path
    root: Node
    has_byte_order_mark: bool = False
    problems: list[Problem] = field(default_factory=list)
    imports: "list[Script]" = field(default_factory=list)
    """And, once they are looked for, the scripts of bases that were not imported."""
    entries: list[tuple[Key, Node | Definition]] = field(default_factory=list)
    by_key: dict[Key, Node | Definition] = field(default_factory=dict)
    bases: dict[str, Node] = field(default_factory=dict)


@dataclass(frozen=True)
class Found:
    definition: Definition
    script: Script
    problems: list[Problem]


def warn_of(problems: list[Problem], path: Path, report: Report) -> None:
    for line, cause in dict.fromkeys(problems):
        report.warn(BROKEN, f"{path.name}, line {line}: {cause}")


def text_in(content: bytes, encoding: str) -> str:
    return content.removeprefix(codecs.BOM_UTF8).decode(encoding, "surrogateescape")


def catalogue_of(finder: ResourceFinder, encoding: str) -> "Catalogue":
    return finder.kept(("catalogue", encoding), lambda: Catalogue(finder, encoding))


class Catalogue:
    def __init__(self, finder: ResourceFinder, encoding: str) -> None:
        self.finder, self.encoding = finder, encoding
        self._scripts: dict[Path, Script | OvmeshError] = {}
        self._indexes: dict[Path, dict[str, list[Path]]] = {}
        self._resolved: dict[int, Found | None] = {}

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
                    self._scripts[path] = self._parsed(path, importers)
            except OvmeshError as error:
                self._scripts[path] = error
        if isinstance(script := self._scripts[path], OvmeshError):
            raise script
        return script

    def _parsed(self, path: Path, importers: tuple[Path, ...]) -> Script:
        content = path.read_bytes()
        script, text = (
            Script(path, Node("", [], 0), content.startswith(codecs.BOM_UTF8)),
            text_in(content, self.encoding),
        )
        if suffix_of(path) == JSON_SUFFIX:
            script.entries = [(key_of(block), block) for block in datablocks_of(parse_document(text))]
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
        name = unquoted(node.words[-1]) if len(node.words) > 2 else ""
        if path := self.finder.find(name, script.path):
            script.imports.append(self.script(path, importers))
        else:
            script.problems.append(Problem(node.line, f"the imported script {name!r} was not found"))

    def _base(self, script: Script, name: str) -> tuple[Node, BaseFinder] | None:
        # Ogre sees what an imported script imports; before 1.6 it saw every material, with no import.
        queue = [script]
        for candidate in queue:
            if name in candidate.bases:
                return candidate.bases[name], partial(self._base, candidate)
            queue += [imported for imported in reversed(candidate.imports) if imported not in queue]
        for path in self._mentions(name, script.path):
            with suppress(OvmeshError):
                if name in (other := self.script(path)).bases:
                    script.imports.insert(0, other)
                    return other.bases[name], partial(self._base, other)
        return None

    def resolved(self, entry: Node | Definition, script: Script) -> Found | None:
        """None, and a problem of the script, if it cannot be resolved."""
        if not isinstance(entry, Node):
            return Found(entry, script, [])
        if id(entry) not in self._resolved:
            problems: list[Problem] = []
            variables = {k: v for other in script.imports for k, v in other.root.variables.items()}
            try:
                statement = Resolver(problems).resolve(
                    entry, partial(self._base, script), variables | script.root.variables
                )
                self._resolved[id(entry)] = Found(statement, script, problems)
            except OvmeshError as error:
                script.problems.append(Problem(entry.line, f"{entry.name!r} was left out: {error.cause}"))
                self._resolved[id(entry)] = None
        return self._resolved[id(entry)]

    def all_in(self, script: Script) -> list[Found]:
        return [found for _, entry in script.entries if (found := self.resolved(entry, script))]

    def _index(self, folder: Path) -> dict[str, list[Path]]:
        """The scripts in which each name may be defined."""
        if folder not in self._indexes:
            index = self._indexes[folder] = {}
            for path in self.finder.files_in(folder, SCRIPT_SUFFIXES):
                with suppress(OvmeshError):
                    for name in _skimmed(self.text(path), suffix_of(path) == JSON_SUFFIX):
                        index.setdefault(name, []).append(path)
        return self._indexes[folder]

    def _mentions(self, name: str, beside: Path) -> list[Path]:
        stem = stem_of(beside).casefold()
        return [
            path
            for folder in self.finder.places(beside)
            for path in sorted(self._index(folder).get(name, ()), key=lambda path: stem_of(path).casefold() != stem)
        ]

    def find(self, key: Key, beside: Path, report: Report) -> Found | None:
        """The nearest definition; of two in one folder, the one in the script that is named like `beside`."""
        for path in self._mentions(key[1], beside):
            try:
                script = self.script(path)
            except OvmeshError as error:
                report.warn("Material scripts could not be read", str(error))
                continue
            found = self.resolved(script.by_key[key], script) if key in script.by_key else None
            if key in script.by_key:
                warn_of(script.problems + (found.problems if found else []), path, report)
            if found:
                return found
        return None

    def definers(self, key: Key, beside: Path) -> list[Path]:
        """The scripts that define a name, and the unreadable ones that seem to."""

        def defines(path: Path) -> bool:
            try:
                return key in self.script(path).by_key
            except OvmeshError:
                return True

        return list(filter(defines, self._mentions(key[1], beside)))

    def with_needs(self, found: Found, beside: Path, report: Report) -> list[Found]:
        """The definition, then the programs, samplers and shadow materials that it needs and that are found."""
        queue, seen = [found], {key_of(found.definition)}
        for current in queue:
            for key in dict.fromkeys(needed_keys(current.definition)):
                if key not in seen:
                    seen.add(key)
                    need = self.find(key, current.script.path, report) or self.find(key, beside, report)
                    queue += filter(None, [need])
        return queue

    def file(self, name: str, script: Path, beside: Path) -> Path | None:
        return self.finder.find(name, script) or self.finder.find(name, beside)

    def files_of(self, found: Found, beside: Path) -> dict[str, Path | None]:
        """A definition's textures; or a program's source, and what that includes."""
        files: dict[str, Path | None] = {}
        for spellings in file_references(found.definition).values():
            choices = [{name: self.file(name, found.script.path, beside) for name in names} for names in spellings]
            files |= next((choice for choice in choices if any(choice.values())), choices[0])
        sources = list(filter(None, files.values())) if key_of(found.definition)[0] == "program" else []
        for source in sources:
            with suppress(OSError):
                for name in (last_part(text_in(name, self.encoding)) for name in INCLUDE.findall(source.read_bytes())):
                    if name not in files and (path := self.file(name, source, beside)):
                        files[name] = path
                        sources.append(path)
        return files


def _skimmed(text: str, is_json: bool) -> set[str]:
    """Every name that a script may define, and some more."""
    if is_json:
        try:
            return {block.name for block in datablocks_of(parse_document(text))}
        except OvmeshError:
            return set(re.findall(r'"([^"\n]*)"\s*:\s*\{', text))
    names: set[str] = set()
    for rest in HEADER.findall(text):
        words = rest.partition(" //")[0].split()
        first = words[0].partition(":")[0].rstrip("}") if words else ""
        names |= {unquoted(rest)} if rest[0] == '"' else {first, " ".join(words).partition(" : ")[0]}
    return names
