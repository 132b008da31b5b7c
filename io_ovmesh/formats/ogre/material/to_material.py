"""How a definition of any kind looks, with its textures found."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from ....files.suffixes import IMAGE_SUFFIXES
from ....model.formula import Blending
from ....model.material import Datablock, Material, Statement, Texture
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


def to_material(
    found: FoundDefinition, script_index: ScriptIndex, beside: Path, aliases: Mapping[str, str] | None = None
) -> Material:
    """Textures keep the names that the definition gives them. `aliases` are a submesh's."""
    definition = found.definition
    if isinstance(definition, Datablock):
        material = read_datablock(definition)
    elif definition.keyword == "hlms":
        material = read_hlms(definition)
    else:
        statement, samplers = with_aliases(definition, aliases or {}), samplers_of(found, script_index)
        material = read_script_material(statement, samplers, unplaced_textures(statement, aliases or {}))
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
