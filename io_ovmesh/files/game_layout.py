"""Which folders around a file belong to its game: the usual layouts, and those of a `resources.cfg`."""

import os
import re
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from .folders import MAX_FOLDERS, Folders
from .names import fold
from .zip_paths import as_folder, is_folder, is_zip

USUAL_FOLDERS = (
    *("materials", "materials/scripts", "materials/textures", "materials/programs"),
    *("textures", "skeletons", "models", "meshes"),
    *("materials.zip", "textures.zip"),
)
LEVELS_UP = 2
CONFIGURATIONS = ("resources.cfg", "resources2.cfg")
PERSONAL_FOLDERS = (
    *("downloads", "desktop", "documents", "my documents", "pictures", "tmp", "temp"),
    *("onedrive", "dropbox", "google drive", "my drive", "icloud drive", "nextcloud"),
    *("program files", "program files (x86)", "steamapps"),
)
USER_FOLDER = re.compile(r'^XDG_\w+_DIR="(?:\$HOME/)?(.+)"', re.MULTILINE)
LOCATION = re.compile(r"^[ \t]*(?:FileSystem|Zip)[ \t]*[=:\t](.*)", re.MULTILINE | re.IGNORECASE)
NETWORK_PATH = re.compile(r"[\\/]{2}")
VALUE = re.compile(r"""(["'])(?P<quoted>.*?)\1|(?P<plain>.*?)(?:[ \t](?:#|;|//)|$)""")


def real_path(path: Path) -> Path:
    """Returns where a path leads. Unlike `Path.resolve`, it does not raise on links that form a loop."""
    return Path(os.path.realpath(path))


def is_same_path(first: Path, second: Path) -> bool:
    return real_path(first) == real_path(second)


def ancestors_of(home: Path) -> list[Path]:
    return [home, *islice(home.parents, LEVELS_UP)]


def usual_folders(base: Path, folders: Folders) -> list[Path]:
    return [found for layout in USUAL_FOLDERS if (found := folders.subfolder(base, layout))]


def configurations_in(base: Path, folders: Folders) -> list[Path]:
    holders = filter(None, (base, folders.subfolder(base, "bin")))
    return [found for holder in holders for name in CONFIGURATIONS if (found := folders.file(holder, name))]


def configured_folders(configuration: Path, folders: Folders, with_shares: bool = False) -> list[Path]:
    """Reads the folders and zips of a `resources.cfg`. Merely listing a network share would log in to it."""
    try:
        lines = LOCATION.findall(configuration.read_text("utf-8-sig", "surrogateescape"))[:MAX_FOLDERS]
    except OSError as error:
        folders.report.warn("A resources.cfg could not be read", f"{configuration} ({error.strerror})")
        return []
    found = []
    for line in (line.strip(" \t=") for line in lines):
        value = VALUE.match(line)
        without_comment = value and (value["quoted"] or value["plain"] or "").strip(" \t")
        # What looks like a comment may be part of the folder's name.
        for entry in filter(None, dict.fromkeys([line, without_comment])):
            if NETWORK_PATH.match(entry) and not with_shares:
                folders.report.warn(
                    "Network folders are searched only if their resources.cfg is a Search Folder", entry
                )
            elif folder := Path(entry) if Path(entry).is_absolute() else folders.subfolder(configuration.parent, entry):
                found.append(as_folder(folder))
    # Ogre finds a file anywhere in a zip by its last part.
    return [place for top in filter(is_folder, found) for place in (folders.tree(top) if is_zip(top) else [top])]


def is_personal(folder: Path) -> bool:
    """Tells whether a folder is one that mods are unpacked into, and that holds other things too."""
    home, name = Path(os.path.expanduser("~")), fold(folder.name)  # noqa: PTH111 - Path's raises without a home.
    if name in PERSONAL_FOLDERS or name.startswith("onedrive - "):
        return True
    real = real_path(folder)
    return real == real_path(Path(folder.anchor)) or real in _folders_of_user(home)


@cache
def _folders_of_user(home: Path) -> set[Path]:
    """Returns a home folder, and Downloads and the like under the names that they have in its language on Linux."""
    names = [""]
    with suppress(OSError):
        names += USER_FOLDER.findall((home / ".config/user-dirs.dirs").read_text("utf-8", "surrogateescape"))
    return {real_path(home / name) for name in names}


def game_trees(home: Path, folders: Folders) -> list[Path]:
    """Returns the real paths of the trees that the references of a file in `home` may lead into."""
    trees, ancestors = list[Path](), ancestors_of(home)
    for depth, base in enumerate(ancestors):
        real = real_path(base)
        # Not resolved, since such a folder may itself be a link to elsewhere.
        usual = [real / folder.relative_to(base) for folder in usual_folders(base, folders)]
        holds_home = depth == 0 or fold(ancestors[depth - 1].name) in USUAL_FOLDERS
        if is_personal(base):
            return trees + usual if holds_home else trees
        trees += [real] if depth == 0 or configurations_in(base, folders) else usual
    return trees
