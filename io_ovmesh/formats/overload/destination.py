"""Where an export goes. The dialog shows it, so it imports neither numpy nor lxml."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...files.names import safe_file_name
from .project import ASSETS, project_folder

# As in `Assets/Scenes/level.ovscene`. A folder of that name farther up is not taken for a project's.
LEVELS_BELOW_ASSETS = 2


@dataclass(frozen=True)
class Destination:
    path: Path
    """Of the scene or prefab, which the editor lists only if it is under `assets`."""
    assets: Path
    new_project: Path | None
    """The `.ovproject` that is still to be made."""


def destination_of(path: Path) -> Destination:
    existing = project_folder(path)
    above = (folder.parent for folder in islice(path.parents, LEVELS_BELOW_ASSETS) if folder.name == ASSETS)
    project = existing or next(above, path.parent)
    assets = project / ASSETS
    inside = path if path.is_relative_to(assets) else assets / path.relative_to(project)
    return Destination(inside, assets, None if existing else project / f"{safe_file_name(project.name)}.ovproject")
