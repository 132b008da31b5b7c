"""Finds the roots of the game and the mod around a folder, and the folders below them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, takewhile
from pathlib import Path

from ..model.game import GAME_FILE
from .folders import MAX_FOLDERS, Folders
from .game_layout import PERSONAL_FOLDERS, configurations_in, is_personal, is_same_path, real_path
from .names import fold
from .suffixes import MATERIAL_SUFFIXES
from .zip_paths import ZIP, as_folder, is_zip, zip_around

MOST_LEVELS_UP = 10
MOST_FOLDERS_PROBED = 50
"""For a first script, in a folder that may be no game's."""
ENGINE_FILES = (GAME_FILE, "plugins.cfg", "resources_d.cfg", "ogremain.dll")
"""With a `resources.cfg`, what lies at the top of a game."""
MEDIA_FOLDERS = ("media", "data", "resources", "resource", "res", "assets", "content", "gamedata")
MODEL_FOLDERS = ("models", "model", "meshes", "mesh", "skeletons", "scenes")
MATERIAL_FOLDERS = ("materials", "material", "textures", "texture")
MOD_FOLDERS = ("mods", "addons")
"""Each folder in one of these is a mod of its own."""
CONTENT_FOLDERS = (*MEDIA_FOLDERS, *MODEL_FOLDERS, *MATERIAL_FOLDERS, "bin")


@dataclass
class GameRoots:
    """What lies around one folder, the nearest first."""

    roots: list[Path] = field(default_factory=list)
    """The folders above it that hold a game, a mod or a part of one."""
    tops: list[Path] = field(default_factory=list)
    """Those whose trees are searched: a whole root, or only its folders of materials."""
    mod: Path | None = None
    """The root that is a mod, or that the user has named. The others are its base game."""

    @property
    def root(self) -> Path | None:
        """The mod, else the outermost root that is searched whole, else the nearest."""
        whole = (root for root in reversed(self.roots) if root in self.tops)
        return self.mod or next(whole, self.roots[0] if self.roots else None)


def folders_above(home: Path) -> list[Path]:
    """Returns a folder and those above it that may be a game's."""
    return list(takewhile(lambda base: not is_personal(base), (home, *islice(home.parents, MOST_LEVELS_UP))))


def find_roots(home: Path, folders: Folders, named: Sequence[Path] = ()) -> GameRoots:
    """`named` are the folders of a game that the user has described, which need show no sign of one."""
    found, below = GameRoots(), None
    for base in folders_above(home):
        is_mod, is_top = _is_mod(base, folders), _has_engine_files(base, folders)
        tops = [base] if is_mod or is_top or is_zip(base) else _trees_by_layout(base, below, folders)
        found.roots += [base] if tops else []
        found.tops += tops
        found.mod = found.mod or (base if is_mod else None)
        if is_top and not is_mod and fold(base.name) not in CONTENT_FOLDERS:
            break
        below = base
    holders = (base for base in (home, *home.parents) if real_path(base) in map(real_path, named))
    if holder := next(holders, None) if named else None:
        found.mod = found.mod if found.mod and found.mod.is_relative_to(holder) else holder
    more = [holder if holder and is_same_path(top, holder) else as_folder(top) for top in named]
    found.roots, found.tops = [*dict.fromkeys(found.roots + more)], [*dict.fromkeys(found.tops + more)]
    return found


class GameFolders:
    """Lists the folders below the roots of a game, but for other games and mods."""

    def __init__(self, folders: Folders) -> None:
        self._folders, self._own_subfolders = folders, cache(self._find_own_subfolders)

    def around(self, home: Path, tops: list[Path]) -> list[Path]:
        """Returns those below `tops`: first all below `home`, then below its parent, and so on, then a base game's."""
        path = [home, *home.parents]
        steps_up = {folder: steps for steps, folder in enumerate(path)}
        found = dict[Path, int]()
        for top in (top for top in tops if top not in found):
            queue = [(top, steps_up.get(top, steps_up.get(top.parent, len(path))))]
            for folder, steps in queue:
                if len(found) == MAX_FOLDERS:
                    self._folders.report.inform(f"Only {MAX_FOLDERS:,} folders were searched under", str(top))
                    break
                found[folder], is_on_path = steps, folder in steps_up
                towards_home = [path[steps - 1]] if is_on_path and steps else []
                inner = [*towards_home, *self._own_subfolders(folder, is_on_path)]
                queue += ((one, steps_up.get(one, steps)) for one in dict.fromkeys(inner) if one not in found)
        return sorted(found, key=found.__getitem__)

    def _find_own_subfolders(self, folder: Path, is_on_path: bool) -> list[Path]:
        return [
            inner for inner in self._folders.subfolders(folder) if not _is_foreign(inner, is_on_path, self._folders)
        ]


def _is_foreign(folder: Path, is_beside_path: bool, folders: Folders) -> bool:
    """Tells whether a folder below a root is another game, another mod, or none of the game's."""
    if (name := _name_of(folder)) in CONTENT_FOLDERS:
        return False
    if name in PERSONAL_FOLDERS + MOD_FOLDERS or fold(folder.parent.name) in MOD_FOLDERS:
        return True
    if _has_engine_files(folder, folders):
        return True
    is_beside_path = is_beside_path and not is_zip(folder) and zip_around(folder) is None
    holders = (folder, *_named(folder, MEDIA_FOLDERS, folders)) if is_beside_path else ()
    is_inside_content = fold(folder.parent.name) in CONTENT_FOLDERS
    return not is_inside_content and any(
        _named(holder, MODEL_FOLDERS, folders) and _named(holder, MATERIAL_FOLDERS, folders) for holder in holders
    )


def _is_mod(base: Path, folders: Folders) -> bool:
    """Tells a mod by its place. A folder that holds only other folders there may hold several."""
    is_steam_item = [*map(fold, base.parts[-4:-2])] == ["workshop", "content"]
    is_placed = is_steam_item or fold(base.parent.name) in MOD_FOLDERS
    return is_placed and (any(folders.files(base, "")) or bool(_named(base, CONTENT_FOLDERS, folders)))


def _name_of(folder: Path) -> str:
    return fold(folder.name).removesuffix(ZIP)


def _named(base: Path, names: tuple[str, ...], folders: Folders) -> list[Path]:
    return [found for name in names for end in ("", ZIP) if (found := folders.subfolder(base, name + end))]


def _has_engine_files(base: Path, folders: Folders) -> bool:
    return any(folders.file(base, name) for name in ENGINE_FILES) or bool(configurations_in(base, folders))


def _has_scripts(base: Path, folders: Folders) -> bool:
    queue = _named(base, (*MATERIAL_FOLDERS, "scripts"), folders)
    for folder in islice(queue, MOST_FOLDERS_PROBED):
        if any(folders.files(folder, MATERIAL_SUFFIXES)):
            return True
        queue += folders.subfolders(folder)
    return False


def _trees_by_layout(base: Path, below: Path | None, folders: Folders) -> list[Path]:
    """Returns `base` if two signs say that all of it is a game's; with one sign, only its folders of content."""
    holds_file = below is not None and _name_of(below) in MODEL_FOLDERS + MATERIAL_FOLDERS
    has_scripts = _has_scripts(base, folders)
    if holds_file + has_scripts + (_name_of(base) in MEDIA_FOLDERS) >= 2:
        return [base]
    trees = _named(base, (*MATERIAL_FOLDERS, "scripts"), folders) if holds_file or has_scripts else []
    trees += _named(base, MODEL_FOLDERS, folders) if trees else []
    trees += [media for media in _named(base, MEDIA_FOLDERS, folders) if _has_scripts(media, folders)]
    return [tree for tree in trees if tree in folders.subfolders(base)]
