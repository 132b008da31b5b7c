"""How a definition of any kind looks, with its textures found."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ....files.suffixes import IMAGE_SUFFIXES
from ....model.material import Datablock, Material, Statement
from ....model.report import Report
from .hlms import read_datablock, read_hlms
from .inheritance import with_aliases
from .references import needed_keys
from .script_index import FoundDefinition, ScriptIndex
from .script_reader import read_script_material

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
        keys = (key for key in needed_keys(definition) if key[0] == "sampler")
        needs = filter(None, (script_index.find(key, found.script.path, Report()) for key in keys))
        samplers = {need.definition.name: need.definition for need in needs if isinstance(need.definition, Statement)}
        material = read_script_material(with_aliases(definition, aliases) if aliases else definition, samplers)
    return material.with_textures(lambda t: replace(t, path=find_texture_file(t.name, found, script_index, beside)))
