"""Scene files, by suffix."""

from pathlib import Path

from ..files.staging import Staging
from ..files.suffixes import DOTSCENE, OVPREFAB, suffix_of
from ..model.errors import OvmeshError
from ..model.options import ReadOptions, WriteOptions
from ..model.report import Report
from ..model.scene import Engine, Scene
from .common.xml_input import naming_lines
from .ogre.dotscene.reader import read_dotscene
from .ogre.dotscene.writer import DotSceneWriter
from .overload.actor_reader import read_actors
from .overload.actor_writer import write_actors


def read_scene(path: Path, options: ReadOptions, report: Report) -> Scene:
    with path.open("rb") as file, naming_lines(file, options.encoding):
        if suffix_of(path) == DOTSCENE:
            return read_dotscene(file, options.encoding)
        return read_actors(file, options.encoding, report)


def stage_scene(staging: Staging, asset: Scene, path: Path, options: WriteOptions, report: Report) -> None:
    if (suffix_of(path) == DOTSCENE) != (asset.engine is Engine.OGRE):
        raise OvmeshError("a scene changes engine only with its models: run `blender --command ovmesh convert`")
    with staging.open(path) as file:
        if asset.engine is Engine.OGRE:
            DotSceneWriter(file, asset, report).write()
        else:
            file.write(write_actors(asset, suffix_of(path) == OVPREFAB))
