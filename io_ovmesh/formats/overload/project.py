"""An Overload project: where its assets are, and how files refer to them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...files.resource_finder import ResourceFinder, file_at
from ...model.errors import OvmeshError

ASSETS = "Assets"
ENGINE_MARK = ":"
ENGINE_LAYOUTS = ("Data/Engine", "Resources/Engine", "Engine", ".")
EMBEDDED = re.compile(r"(.+):embedded_(material|texture)_(\d+)\.\w+")


def project_folder(path: Path) -> Path | None:
    """Returns the nearest folder above a file that holds an `.ovproject`."""
    return next((folder for folder in path.parents if any(folder.glob("*.ovproject"))), None)


def assets_folder(path: Path) -> Path:
    """Returns where a file's references start. A built game has an `Assets` folder but no project file."""
    path = Path(os.path.normpath(path.absolute()))
    project = project_folder(path)
    if project and path.is_relative_to(project / ASSETS):
        return project / ASSETS
    return next((folder for folder in path.parents if folder.name.casefold() == ASSETS.casefold()), path.parent)


def engine_assets(folder: str) -> Path | None:
    """Finds the engine's assets in its installation, its source tree, or `folder` itself."""
    if not folder:
        return None
    places = [Path(folder).expanduser() / layout for layout in ENGINE_LAYOUTS]
    found = next((place for place in places if (place / "Models").is_dir() or (place / "Materials").is_dir()), None)
    if found is None:
        raise OvmeshError("this is not Overload's folder: it has no Data/Engine/Models", Path(folder))
    return found


def is_engine_asset(reference: str) -> bool:
    return reference.startswith(ENGINE_MARK)


@dataclass
class Assets:
    """Finds what references name, with either slash and in any letter case."""

    folder: Path
    finder: ResourceFinder
    engine: Path | None = None

    def find(self, reference: str, suffixes: tuple[str, ...]) -> Path | None:
        top, folders = self.engine if is_engine_asset(reference) else self.folder, self.finder.folders
        subfolder, _, name = reference.removeprefix(ENGINE_MARK).replace("\\", "/").rpartition("/")
        folder = top and folders.subfolder(top, subfolder)
        files = [folder and folders.file(folder, name), *file_at(reference)]
        return top and self.finder.follow(files, suffixes, top / name)

    def reference_to(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()
