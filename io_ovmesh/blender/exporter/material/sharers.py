"""Finds, before an export, the other meshes that share what was edited of imported materials."""

from collections.abc import Collection, Iterable
from pathlib import Path

import bpy

from ....files.resource_finder import ResourceFinder
from ....formats.ogre.material.game_files import GameFiles
from ....formats.ogre.material.script_index import script_index_of
from ....model.game import Game
from ....model.report import Report
from ...common.origins import adopt_imports
from .converter import MaterialConverter


def find_sharers(
    materials: Iterable[bpy.types.Material], target: Path, replaced: Collection[Path], encoding: str, game: Game | None
) -> dict[str, list[str]]:
    """Returns the names of the meshes and scenes but `target` and `replaced`, by each material that has any."""
    finder, converter, sharers = ResourceFinder(Report(), (), game, encoding), MaterialConverter(Report()), {}
    adopt_imports(finder, target)
    files = GameFiles(script_index_of(finder, encoding), target)
    for material in materials:
        imported, changes_definition = converter.imported_as(material), bool(converter.edits_of(material).fields)
        if imported and (imported.repainted or changes_definition):
            users = files.users_affected(imported, changes_definition)
            if names := files.sharing.names_of_others(users, [target, *replaced]):
                sharers[material.name] = names
    return sharers
