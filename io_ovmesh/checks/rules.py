"""Runs every rule on an asset."""

import os
from collections.abc import Iterator

from ..files.games import GameName, Games, with_game
from ..files.resource_finder import ResourceFinder, split_search_folders
from ..files.zip_paths import through_zips
from ..formats.assets import Asset, read_file
from ..formats.common.parallel_map import ParallelMap
from ..geometry.bad_indices import LEFT_OUT
from ..model.collision import Collision
from ..model.material import MaterialLibrary
from ..model.mesh import Mesh
from ..model.options import CheckOptions
from ..model.report import Report, reporting
from ..model.scene import Scene
from ..model.targets import TARGETS
from .colliders import check_caches, check_collision
from .engines import check_for_engine
from .issues import CheckContext, Issue
from .links import check_links
from .materials import check_library, check_materials
from .meshes import check_content
from .scenes import check_scene


def check(
    asset: Asset | str | os.PathLike[str],
    *,
    target: str | None = None,
    search_folders: str = "",
    name_encoding: str = "",
    game: GameName = None,
    report: Report | None = None,
) -> list[Issue]:
    """Finds what would break or mislead the engine in a file or an asset, as `ovmesh check` does.

    What an asset links to, and whether it suits the `target`, is checked only if it came from a file.
    """
    path = through_zips(asset) if isinstance(asset, str | os.PathLike) else asset.path
    if path is None:
        return list(check_collision(asset) if isinstance(asset, Collision) else check_content(asset))
    with reporting(report) as used:
        known = Games(game).for_reading(path, used)
        options = CheckOptions(name_encoding=name_encoding, target=target or "AS_IMPORTED")
        options = with_game(options, known, ["name_encoding", "target"] if target else ["name_encoding"])
        context = CheckContext(path, ResourceFinder(used, split_search_folders(search_folders), known), options)
        return check_file(context, used) if isinstance(asset, str | os.PathLike) else list(_check_asset(asset, context))


def check_file(context: CheckContext, report: Report, parallel_map: ParallelMap | None = None) -> list[Issue]:
    issues, reading = [], Report()
    asset = read_file(context.path, context.options, reading, parallel_map, context.finder)
    for notice in reading:
        if notice.kind == LEFT_OUT:
            issues.append(Issue(f"an index is out of range in {notice.subject}", "Convert it with --skip-bad-indices"))
        else:
            report.warn(*notice)
    return list(dict.fromkeys([*issues, *_check_asset(asset, context)]))


def _check_asset(asset: Asset, context: CheckContext) -> Iterator[Issue]:
    if isinstance(asset, Scene):
        yield from check_scene(asset, context)
    elif isinstance(asset, Collision):
        yield from check_collision(asset)
        yield from check_caches(context.path)
    elif isinstance(asset, MaterialLibrary):
        yield from check_library(context)
    else:
        yield from check_content(asset)
        yield from check_links(asset, context)
    if isinstance(asset, Mesh):
        yield from check_materials([submesh.material for submesh in asset.submeshes], context)
    if engine := TARGETS[context.options.target].engine:
        yield from check_for_engine(asset, engine, context)
