"""How a definition of any kind looks, with its textures found."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ...files.suffixes import IMAGE_SUFFIXES
from ...model.material import Datablock, Material, Statement
from ...model.report import Report
from .catalogue import Catalogue, Found
from .inheritance import with_aliases
from .next_looks import datablock_look, hlms_look
from .references import needed_keys
from .script_looks import script_look

# Games such as Torchlight name the artist's file, and ship a compressed one.
STAND_IN_SUFFIXES = (".dds", ".png")


def texture_file(name: str, found: Found, catalogue: Catalogue, beside: Path) -> Path | None:
    stem = name.removesuffix(PureWindowsPath(name).suffix)
    names = (name, *(stem + suffix for suffix in STAND_IN_SUFFIXES))
    paths = (catalogue.finder.find(other, IMAGE_SUFFIXES, found.script.path, beside) for other in names)
    return next(filter(None, paths), None)


def look_of(found: Found, catalogue: Catalogue, beside: Path, aliases: Mapping[str, str] | None = None) -> Material:
    """Textures keep the names that the definition gives them. `aliases` are a submesh's."""
    definition = found.definition
    if isinstance(definition, Datablock):
        material = datablock_look(definition)
    elif definition.keyword == "hlms":
        material = hlms_look(definition)
    else:
        keys = (key for key in needed_keys(definition) if key[0] == "sampler")
        needs = filter(None, (catalogue.find(key, found.script.path, Report()) for key in keys))
        samplers = {need.definition.name: need.definition for need in needs if isinstance(need.definition, Statement)}
        material = script_look(with_aliases(definition, aliases) if aliases else definition, samplers)
    return material.with_textures(lambda t: replace(t, path=texture_file(t.name, found, catalogue, beside)))
