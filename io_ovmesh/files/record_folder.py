"""Chooses the one folder of a game that holds the record of exports and the backups."""

import os
from pathlib import Path

from ..model.game import OUTPUT_FOLDERS, Game
from ..model.report import Report
from .folders import Folders
from .game_layout import real_path
from .game_roots import MOD_FOLDERS, find_roots, folders_above
from .manifest import Manifest
from .names import fold
from .zip_paths import is_folder, outside_zips


def manifest_for(home: Path, game: Game | None = None) -> Manifest:
    """Returns the record for an output in `home`: that of the mod or game around it, else the folder's own."""
    sorts_files = game and any(getattr(game, key) for key in OUTPUT_FOLDERS)
    folder = game.folders[0] if game and sorts_files else _find_root(home, game)
    return Manifest(folder, older=folders_above(outside_zips(home)))


def _find_root(home: Path, game: Game | None) -> Path:
    roots = find_roots(home, Folders(Report()), game.folders if game else ())
    root = roots.mod or (roots.root if roots.root in roots.tops else None)
    # A mod that has no files yet is not known as one, and its record must not end up in the base game.
    for base in folders_above(home) if roots.mod is None else ():
        if fold(base.parent.name) in MOD_FOLDERS and (base.is_relative_to(root) if root else not is_folder(base)):
            root = base
    return root if root and _can_serve(outside_zips(root), outside_zips(home)) else home


def _can_serve(root: Path, home: Path) -> bool:
    """Tells whether files can be written in `root`, and moved from there to `home` in one step."""
    if not (home.is_relative_to(root) and real_path(home).is_relative_to(real_path(root))):
        return False
    top, inner = (next(filter(os.path.exists, (path, *path.parents)), None) for path in (root, home))
    return bool(top and inner and os.access(top, os.W_OK) and top.stat().st_dev == inner.stat().st_dev)
