"""The rules for materials, their scripts and their textures."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..files.game_layout import real_path, usual_folders
from ..files.names import last_part
from ..files.resource_finder import folder_of
from ..files.suffixes import JSON_SUFFIX, MATERIAL_SUFFIXES, suffix_of
from ..formats.ogre.material.references import Key, key_of
from ..formats.ogre.material.script_index import FoundDefinition, ScriptIndex, script_index_of
from ..formats.ogre.material.syntax import Problem
from ..model.material import BUILT_IN
from ..model.report import Report
from .issues import CheckContext, Issue

# What 3ds Max and Maya call a material that nobody chose. Games set their own on such a mesh.
PLACEHOLDER = re.compile(r"\d+ - Default|Material #\d+|lambert1|initialShadingGroup")
SEARCH = "or pass --search-folders"


def _check_problems(problems: list[Problem], where: str = "") -> Iterator[Issue]:
    for line, cause in problems:
        remedy = f"Put the script that has it beside this one, {SEARCH}" if "not found" in cause else "Correct it"
        yield Issue(f"{where}line {line}: {cause}", remedy)


def _check_files(found: FoundDefinition, script_index: ScriptIndex, context: CheckContext) -> Iterator[Issue]:
    namespace, name = key_of(found.definition)
    for reference, path in script_index.files_of(found, context.path).items():
        what = f"the {'texture' if namespace == 'material' else 'source'} {reference!r} of {name!r}"
        if path is None:
            # A program may be for a render system that is not shipped, and a game may make a texture as it runs.
            is_fault = namespace == "material" and "." in reference
            yield Issue(f"{what} is missing", f"Put it beside the script, {SEARCH}", is_fault)
        elif path.name != last_part(reference):
            yield Issue(f"{what} is called {path.name} on disk, which only Windows forgives", "Rename it", False)


def _check_clashes(key: Key, script: Path, script_index: ScriptIndex, context: CheckContext) -> Iterator[Issue]:
    """Finds other scripts that are loaded too and define the name. JSON materials have names of their own."""
    home = folder_of(context.path)
    tops = [folder_of(top / "_") for top in context.folders]
    # A folder of the usual layouts serves all that lies below its parent.
    bases = [base for base in home.parents if any(map(base.is_relative_to, tops))]
    shared = [folder for base in bases for folder in usual_folders(base, context.finder.folders)]
    loaded = {*context.finder.certain_places(context.path), *shared}
    definers = {real_path(p): p for p in script_index.definers(key, context.path, shared) if p.parent in loaded}
    definers.pop(real_path(script), None)
    is_json = suffix_of(script) == JSON_SUFFIX
    for other in (other for other in definers.values() if (suffix_of(other) == JSON_SUFFIX) == is_json):
        problem = f"the {key[0]} {key[1]!r} is defined in both {script} and {other}, which Ogre refuses"
        yield Issue(problem, "Rename or remove one")
    if script.name != context.path.name or not tops:
        return
    below = [folder for top in tops for folder in context.finder.folders.tree(top)]
    for other in dict.fromkeys(script_index.definers(key, context.path, below)):
        if real_path(other) not in (*definers, real_path(script)) and (suffix_of(other) == JSON_SUFFIX) == is_json:
            problem = f"the {key[0]} {key[1]!r} is defined in both {script} and {other}"
            yield Issue(problem, "If the game loads both folders, rename or remove one", False)


def check_library(context: CheckContext) -> Iterator[Issue]:
    script_index = script_index_of(context.finder, context.options.encoding)
    script = script_index.script(context.path)
    entries = script_index.resolve_all(script)
    if script.has_byte_order_mark:
        yield Issue("it starts with a byte-order mark, which Ogre takes for text", "Save it without one")
    yield from _check_problems(script.problems + [problem for found in entries for problem in found.problems])
    for (namespace, name), count in Counter(key for key, _ in script.entries).items():
        if count > 1 and namespace == "material":
            yield Issue(f"the material {name!r} is defined {count} times, which Ogre refuses", "Rename or remove one")
    for key in dict.fromkeys(key for key, _ in script.entries):
        yield from _check_clashes(key, script.path, script_index, context)
    for found in entries:
        yield from _check_files(found, script_index, context)


def check_materials(names: Iterable[str], context: CheckContext) -> Iterator[Issue]:
    script_index = script_index_of(context.finder, context.options.encoding)
    has_scripts = any(context.finder.with_suffix(MATERIAL_SUFFIXES, context.path))
    for name in dict.fromkeys(names):
        unreadable = Report()
        if found := script_index.find(("material", name), context.path, unreadable):
            yield from _check_problems(found.problems, f"{found.script.path.name}, ")
            yield from _check_files(found, script_index, context)
            yield from _check_clashes(("material", name), found.script.path, script_index, context)
        elif name and name not in BUILT_IN:
            causes = "".join(f" ({notice.subject})" for notice in unreadable)
            problem = f"the material {name!r} is missing: no script within reach defines it{causes}"
            is_fault = has_scripts and not PLACEHOLDER.fullmatch(name)
            yield Issue(problem, f"Put its script beside the mesh, {SEARCH}", is_fault)
