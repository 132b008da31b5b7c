"""Reading and writing by path: the one place that knows which suffix is which format.

A codec is loaded when a file needs it, since loading them all takes longer than converting most files.
"""

import os
from pathlib import Path
from typing import Any, TypeVar

from ..files.collision_files import is_collision_file
from ..files.games import GameName, Games, with_game
from ..files.manifest import Manifest
from ..files.resource_finder import ResourceFinder, folder_of
from ..files.staging import Staging
from ..files.suffixes import (
    COLLISION,
    IMAGE_SUFFIXES,
    MATERIAL_SUFFIXES,
    MESH_SUFFIXES,
    SCENE_SUFFIXES,
    SKELETON_SUFFIXES,
    suffix_of,
)
from ..files.zip_paths import through_zips, zip_around
from ..model.collision import Collision
from ..model.errors import OvmeshError, about_file
from ..model.links import Links
from ..model.material import BUILT_IN, MaterialLibrary
from ..model.mesh import Mesh
from ..model.options import ReadOptions, WriteOptions
from ..model.report import Report, reporting
from ..model.scene import Scene
from ..model.skeleton import Skeleton
from .common.parallel_map import ParallelMap
from .ogre.codec import read_ogre, write_ogre
from .ogre.versions import BEFORE_SKELETON_1_80

Asset = Mesh | Skeleton | MaterialLibrary | Scene | Collision
Kind = TypeVar("Kind")
KINDS: dict[str, type[Asset]] = {
    **dict.fromkeys(MESH_SUFFIXES, Mesh),
    **dict.fromkeys(SKELETON_SUFFIXES, Skeleton),
    **dict.fromkeys(MATERIAL_SUFFIXES, MaterialLibrary),
    **dict.fromkeys(SCENE_SUFFIXES, Scene),
    COLLISION: Collision,
}


def read(
    path: str | os.PathLike[str],
    *,
    name_encoding: str = "",
    skip_bad_indices: bool = False,
    game: GameName = None,
    report: Report | None = None,
) -> Asset:
    """Reads a mesh or skeleton (binary or XML, of any version), a material script, a scene or a collision file.

    A mesh that names a missing vertex is refused, unless `skip_bad_indices` leaves out what does so.
    What had to be left out goes into `report`, or else becomes Python warnings.
    Raises OvmeshError, with file, place and cause, for a file that cannot be read.
    """
    with reporting(report) as used:
        options = ReadOptions(name_encoding=name_encoding, skip_bad_indices=skip_bad_indices)
        options = with_game(options, Games(game).for_reading(Path(path), used), ["name_encoding"])
        return read_file(Path(path), options, used)


def write(
    asset: Asset, path: str | os.PathLike[str], *, game: GameName = None, report: Report | None = None, **options: Any
) -> None:
    """Writes an asset in the format that the suffix names; a file that is there is backed up, then replaced.

    Options are those of `ovmesh convert`, such as `version="1.8"`, `byte_order="big"` or `target="kenshi"`.
    What the format cannot hold goes into `report`, or else becomes Python warnings.
    """
    if isinstance(asset, Skeleton) and options.get("version") == "1.10":
        options["version"] = BEFORE_SKELETON_1_80[-1]  # For a mesh, 1.10 would mean 1.100.
    # A new file needs no backup, which spares a script that writes many the search for their game's root.
    is_new = not os.path.lexists(zip_around(Path(path)) or path)
    manifest = Manifest(folder_of(Path(path))) if is_new else None
    with reporting(report) as used, Staging(Path(path), used, manifest=manifest) as staging:
        known = Games(game).for_writing(Path(path), used)
        stage_file(staging, asset, Path(path), with_game(WriteOptions(**options), known, options), used)


def read_file(
    path: Path,
    options: ReadOptions,
    report: Report,
    parallel_map: ParallelMap | None = None,
    finder: ResourceFinder | None = None,
) -> Asset:
    """Reads any asset. `parallel_map` is for large mesh XML, and `finder` for what a script imports."""
    kind, path = KINDS.get(suffix_of(path)), through_zips(path)
    asset: Asset
    with about_file(path):
        if kind is MaterialLibrary:
            from .ogre.material.library import read_materials

            asset = read_materials(path, options, finder or ResourceFinder(report, game=options.known_game), report)
        elif kind is Scene:
            from .scenes import read_scene

            asset = read_scene(path, options, report)
        elif is_collision_file(path):
            from .physx.reader import read_collision

            asset = read_collision(path.read_bytes(), options.encoding, report)
        else:
            cores = None if zip_around(path) else parallel_map  # Each would unpack the whole file.
            with path.open("rb") as file:
                asset = read_ogre(file, options.encoding, report, cores, options.skip_bad_indices)
    asset.path = path.absolute()
    return asset


def read_as(kind: type[Kind], path: Path, options: ReadOptions, report: Report) -> Kind:
    """Reads a file that another one names, and that must be of one kind."""
    asset = read_file(path, options, report)
    if not isinstance(asset, kind):
        raise OvmeshError(f"this holds a {type(asset).__name__}, where a {kind.__name__} is needed", path)
    return asset


def stage_file(staging: Staging, asset: Asset, path: Path, options: WriteOptions, report: Report) -> None:
    suffix = suffix_of(path)
    offered = [known for known, kind in KINDS.items() if isinstance(asset, kind)]
    if suffix not in offered and not (suffix == ".xml" and isinstance(asset, Mesh | Skeleton)):
        kind = type(asset).__name__
        cause = f"a {kind} is written as {' or '.join(offered)}" if offered else f"cannot write a {kind}"
        raise OvmeshError(cause, path)
    with about_file(path):
        if isinstance(asset, MaterialLibrary):
            from .ogre.material.library import stage_materials

            stage_materials(staging, asset, path, options, report)
        elif isinstance(asset, Scene):
            from .scenes import stage_scene

            stage_scene(staging, asset, path, options, report)
        elif isinstance(asset, Collision):
            from .physx.writer import stage_collision

            stage_collision(staging, asset, path, report)
        else:
            with staging.open(path) as file:
                write_ogre(file, asset, suffix.endswith(".xml"), options, report)


def find_material_files(
    links: Links, beside: Path, finder: ResourceFinder, encoding: str, report: Report
) -> list[Path]:
    """Finds scripts and textures, with the scripts that those import and the programs and samplers that they name."""
    from .ogre.material.script_index import script_index_of  # Slow to load.

    script_index = script_index_of(finder, encoding)
    files = {name: finder.find(name, IMAGE_SUFFIXES, beside) for name in links.textures}
    scripts = []
    for name in links.materials:
        material = script_index.find(("material", name), beside, report)
        if material is None and name not in BUILT_IN:
            report.warn("Materials were not found", name)
        for found in script_index.with_needs(material, beside, report) if material else ():
            scripts.append(found.script)
            files |= script_index.files_of(found, beside)
    for script in scripts:
        scripts += [imported for imported in script.imports if imported not in scripts]
    for name in (name for name, path in files.items() if path is None):
        report.warn("Textures were not found", name)
    return list(dict.fromkeys([*(script.path for script in scripts), *filter(None, files.values())]))
