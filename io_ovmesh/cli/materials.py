"""What `ovmesh info` and `ovmesh check` say of materials."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..files.game_layout import real_path, usual_folders
from ..files.lookup import folder_of
from ..files.names import last_part
from ..files.suffixes import JSON_SUFFIX, suffix_of
from ..formats.materials.catalogue import Catalogue, Found, catalogue_of
from ..formats.materials.references import BUILT_IN, Key, key_of
from ..formats.materials.syntax import Problem
from ..model.material import Material, MaterialLibrary, to_srgb
from ..model.mesh import Mesh
from ..model.report import Report
from .descriptions import Fields, describe, number, numbers
from .findings import Finding, Surroundings, findings_of

# What 3ds Max and Maya call a material that nobody chose. Games set their own on such a mesh.
PLACEHOLDER = re.compile(r"\d+ - Default|Material #\d+|lambert1|initialShadingGroup")
SEARCH = "or pass --search-folders"


def _material(material: Material) -> Fields:
    return {
        "name": material.name,
        "colour": numbers(round(to_srgb(value), 4) for value in material.base_colour),
        "alpha": number(material.alpha),
        "alpha_mode": material.alpha_mode.lower(),
        "metallic": number(material.metallic),
        "roughness": number(material.roughness),
        "unlit": material.unlit,
        "two_sided": material.two_sided,
        "textures": [f"{role}: {texture.name}" for role, texture in material.textures().items()],
    }


@describe.register
def _library(library: MaterialLibrary) -> Fields:
    others = [f"{d.keyword} {d.name}" for d in library.definitions if key_of(d)[0] != "material"]
    return {
        "kind": "materials",
        "format": "JSON" if library.source and library.source.suffix == JSON_SUFFIX else "script",
        "materials": [_material(material) for material in library.materials],
        "other_definitions": others,
    }


def _problem_findings(problems: list[Problem], where: str = "") -> Iterator[Finding]:
    for line, cause in problems:
        remedy = f"Put the script that has it beside this one, {SEARCH}" if "not found" in cause else "Correct it"
        yield Finding(f"{where}line {line}: {cause}", remedy)


def _file_findings(found: Found, catalogue: Catalogue, around: Surroundings) -> Iterator[Finding]:
    namespace, name = key_of(found.definition)
    for reference, path in catalogue.files_of(found, around.path).items():
        what = f"the {'texture' if namespace == 'material' else 'source'} {reference!r} of {name!r}"
        if path is None:
            # A program may be for a render system that is not shipped, and a game may make a texture as it runs.
            is_fault = namespace == "material" and "." in reference
            yield Finding(f"{what} is missing", f"Put it beside the script, {SEARCH}", is_fault)
        elif path.name != last_part(reference):
            yield Finding(f"{what} is called {path.name} on disk, which only Windows forgives", "Rename it", False)


def _clash_findings(key: Key, script: Path, catalogue: Catalogue, around: Surroundings) -> Iterator[Finding]:
    """Finds other scripts that are loaded too and define the name. JSON materials have names of their own."""
    home = folder_of(around.path)
    tops = [folder_of(top / "_") for top in around.folders]
    # A folder of the usual layouts serves all that lies below its parent.
    bases = [base for base in home.parents if any(map(base.is_relative_to, tops))]
    shared = [folder for base in bases for folder in usual_folders(base, around.finder.folders)]
    definers = {real_path(path): path for path in catalogue.definers(key, around.path, shared)}
    definers.pop(real_path(script), None)
    is_json = suffix_of(script) == JSON_SUFFIX
    for other in (other for other in definers.values() if (suffix_of(other) == JSON_SUFFIX) == is_json):
        problem = f"the {key[0]} {key[1]!r} is defined in both {script} and {other}, which Ogre refuses"
        yield Finding(problem, "Rename or remove one")


@findings_of.register
def _library_findings(_: MaterialLibrary, around: Surroundings) -> Iterator[Finding]:
    catalogue = catalogue_of(around.finder, around.options.encoding)
    script = catalogue.script(around.path)
    entries = catalogue.all_in(script)
    if script.has_byte_order_mark:
        yield Finding("it starts with a byte-order mark, which Ogre takes for text", "Save it without one")
    yield from _problem_findings(script.problems + [problem for found in entries for problem in found.problems])
    for (namespace, name), count in Counter(key for key, _ in script.entries).items():
        if count > 1 and namespace == "material":
            yield Finding(f"the material {name!r} is defined {count} times, which Ogre refuses", "Rename or remove one")
    for key in dict.fromkeys(key for key, _ in script.entries):
        yield from _clash_findings(key, script.path, catalogue, around)
    for found in entries:
        yield from _file_findings(found, catalogue, around)


def material_findings(mesh: Mesh, around: Surroundings) -> Iterator[Finding]:
    catalogue = catalogue_of(around.finder, around.options.encoding)
    has_scripts = any(around.finder.with_suffix((".material", JSON_SUFFIX), around.path))
    for name in dict.fromkeys(submesh.material for submesh in mesh.submeshes):
        unreadable = Report()
        if found := catalogue.find(("material", name), around.path, unreadable):
            yield from _problem_findings(found.problems, f"{found.script.path.name}, ")
            yield from _file_findings(found, catalogue, around)
            yield from _clash_findings(("material", name), found.script.path, catalogue, around)
        elif name and name not in BUILT_IN:
            causes = "".join(f" ({notice.subject})" for notice in unreadable)
            problem = f"the material {name!r} is missing: no script within reach defines it{causes}"
            yield Finding(
                problem, f"Put its script beside the mesh, {SEARCH}", has_scripts and not PLACEHOLDER.fullmatch(name)
            )
