"""Scene files, by suffix."""

from dataclasses import replace
from pathlib import Path

from ..files.names import fold, last_part
from ..files.resource_finder import ResourceFinder
from ..files.staging import Staging
from ..files.suffixes import DOTSCENE, OVPREFAB, suffix_of
from ..model.errors import OvmeshError
from ..model.links import links_of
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
    scene = _with_collision_meshes(staging, asset, options, report) if asset.engine is Engine.OGRE else asset
    with staging.open(path) as file:
        if asset.engine is Engine.OGRE:
            DotSceneWriter(file, scene, report).write()
        else:
            file.write(write_actors(asset, suffix_of(path) == OVPREFAB, report))


def _with_collision_meshes(staging: Staging, scene: Scene, options: WriteOptions, report: Report) -> Scene:
    """Stages the meshes of colliders that have no file yet, and returns a scene that names them."""
    if not any(len(collider.vertices) for collider in scene.colliders()):
        return scene
    from .ogre.collision_meshes import stage_collision_meshes
    from .ogre.output_folder import OutputFolder

    staging.lock()
    scene = replace(scene, nodes=[replace(node, colliders=list(node.colliders)) for node in scene.nodes])
    folder = OutputFolder(staging, ResourceFinder(report), options, report)
    folder.spare_other_scenes()
    earlier = folder.meshes_of(staging.named) - {fold(last_part(name)) for name in links_of(scene).files}
    stage_collision_meshes(scene, folder, lambda there: fold(there.name) in earlier)
    return scene
