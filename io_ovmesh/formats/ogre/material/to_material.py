"""How a definition of any kind looks, with its textures found."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from ....files.suffixes import IMAGE_SUFFIXES
from ....model.formula import Blending
from ....model.material import Datablock, Definition, Material, Statement, Texture
from ....model.report import Report
from .blending import read_blending
from .hlms import read_datablock, read_hlms
from .inheritance import with_aliases
from .references import needed_keys
from .script_index import FoundDefinition, ScriptIndex
from .script_reader import read_script_material, unplaced_textures

# Games such as Torchlight name the artist's file, and ship a compressed one.
STAND_IN_SUFFIXES = (".dds", ".png")


def find_texture_file(name: str, found: FoundDefinition, script_index: ScriptIndex, beside: Path) -> Path | None:
    stem = name.removesuffix(PureWindowsPath(name).suffix)
    names = (name, *(stem + suffix for suffix in STAND_IN_SUFFIXES))
    paths = (script_index.finder.find(other, IMAGE_SUFFIXES, found.script.path, beside) for other in names)
    return next(filter(None, paths), None)


def find_texture_files(found: FoundDefinition, script_index: ScriptIndex, beside: Path) -> dict[str, Path | None]:
    """Returns a definition's files, with a stand-in for each missing one that has any."""
    files = script_index.files_of(found, beside)
    return {name: path or find_texture_file(name, found, script_index, beside) for name, path in files.items()}


def read_definition(
    definition: Definition, samplers: Mapping[str, Statement] | None = None, aliases: Mapping[str, str] | None = None
) -> Material:
    """Textures keep the names that the definition gives them. `aliases` are a submesh's."""
    if isinstance(definition, Datablock):
        return read_datablock(definition)
    if definition.keyword == "hlms":
        return read_hlms(definition)
    statement = with_aliases(definition, aliases or {})
    return read_script_material(statement, samplers or {}, unplaced_textures(statement, aliases or {}))


def to_material(
    found: FoundDefinition, script_index: ScriptIndex, beside: Path, aliases: Mapping[str, str] | None = None
) -> Material:
    material = read_definition(found.definition, samplers_of(found, script_index), aliases)
    return material.with_textures(partial(_located, found, script_index, beside))


def to_blending(
    found: FoundDefinition, script_index: ScriptIndex, beside: Path, aliases: Mapping[str, str], has_colours: bool
) -> Blending | None:
    """Returns what a definition's passes draw; None where shaders or a missing base decide that."""
    if isinstance(found.definition, Datablock) or found.definition.keyword == "hlms":
        return None
    statement = with_aliases(found.definition, aliases)
    if unplaced_textures(statement, aliases):
        return None
    locate = cache(partial(_located, found, script_index, beside))
    return read_blending(statement, samplers_of(found, script_index), locate, has_colours)


def _located(found: FoundDefinition, script_index: ScriptIndex, beside: Path, texture: Texture) -> Texture:
    return replace(texture, path=find_texture_file(texture.name, found, script_index, beside))


def samplers_of(found: FoundDefinition, script_index: ScriptIndex) -> dict[str, Statement]:
    keys = (key for key in needed_keys(found.definition) if key[0] == "sampler")
    needs = filter(None, (script_index.find(key, found.script.path, Report()) for key in keys))
    return {need.definition.name: need.definition for need in needs if isinstance(need.definition, Statement)}
