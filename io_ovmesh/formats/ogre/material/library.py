"""MaterialLibrary files, by suffix."""

import codecs
from copy import deepcopy
from pathlib import Path

from ....files.resource_finder import ResourceFinder
from ....files.staging import Staging
from ....files.suffixes import JSON_SUFFIX, suffix_of
from ....model.choices import Dialect
from ....model.errors import OvmeshError
from ....model.material import Datablock, Definition, Material, MaterialLibrary, SourceFile, Statement
from ....model.options import ReadOptions, WriteOptions
from ....model.report import Report
from .dialects import drop_unwritable, write_definition
from .next_json import json_text, write_document
from .references import key_of
from .script_index import script_index_of, warn_of
from .syntax import encode_text, script_text
from .to_material import to_material


def read_materials(path: Path, options: ReadOptions, finder: ResourceFinder, report: Report) -> MaterialLibrary:
    script_index = script_index_of(finder, options.encoding)
    script = script_index.script(path)
    entries = script_index.resolve_all(script)
    problems = script.problems + [problem for found in entries for problem in found.problems]
    if script.problems and not (script.entries or script.bases or script.imports):
        line, cause = script.problems[0]
        raise OvmeshError(f"this is no material script: {cause}", place=f"line {line}")
    warn_of(problems, path, report)
    materials = [
        to_material(found, script_index, path) for found in entries if key_of(found.definition)[0] == "material"
    ]
    definitions = [found.definition for found in entries]
    as_read = SourceFile(path.read_bytes(), suffix_of(path), tuple(materials), deepcopy(tuple(definitions)))
    return MaterialLibrary(materials, definitions, as_read)


def stage_materials(
    staging: Staging, asset: MaterialLibrary, path: Path, options: WriteOptions, report: Report
) -> None:
    """Stages a library; an unchanged one as it was read, with its comments and abstract objects."""
    source, suffix = asset.source, suffix_of(path)
    if source and (source.suffix, source.materials, source.definitions) == (
        suffix, tuple(asset.materials), tuple(asset.definitions),
    ):  # fmt: skip
        # A byte-order mark would cost Ogre the first material.
        staging.write(path, source.content.removeprefix(codecs.BOM_UTF8))
        return
    as_json = suffix == JSON_SUFFIX
    script_dialect = Dialect.FIXED_FUNCTION if options.resolved.materials == Dialect.FIXED_FUNCTION else Dialect.RTSS
    dialect = Dialect.NEXT if as_json else script_dialect
    own = [definition for definition in asset.definitions if isinstance(definition, Datablock) == as_json]
    report.warn(
        "Materials converted between Ogre and Ogre-Next keep only their colours and textures",
        count=len(asset.definitions) - len(own),
    )
    known: dict[str, list[Definition]] = {}
    for definition in (definition for definition in own if key_of(definition)[0] == "material"):
        known.setdefault(definition.name, []).append(definition)
    unchanged = set(source.materials if source else ())

    def definition_of(material: Material) -> Definition:
        old = known[material.name].pop(0) if known.get(material.name) else None
        if old and material in unchanged:
            return old
        report.warn(
            "Changed materials were written anew, with only their colours and textures", material.name, old is not None
        )
        return write_definition(dialect, drop_unwritable(material, dialect, report))

    definitions = [d for d in own if key_of(d)[0] != "material"] + list(map(definition_of, asset.materials))
    if as_json:
        text = json_text(write_document(d for d in definitions if isinstance(d, Datablock)))
    else:
        text = script_text([d for d in definitions if isinstance(d, Statement)])
    staging.write(path, encode_text(text, options.encoding))
