"""The rules for the scenes of both engines."""

from collections import Counter
from collections.abc import Iterator

from ..files.suffixes import IMAGE_SUFFIXES, LUA_SUFFIXES, MODEL_SUFFIXES, OVMAT_SUFFIXES, SOUND_SUFFIXES
from ..formats.overload.actor_fields import read_fields
from ..formats.overload.material_file import read_ovmat
from ..formats.overload.project import EMBEDDED, Assets, assets_folder, is_engine_asset
from ..model.errors import OvmeshError
from ..model.scene import Engine, Scene
from .colliders import check_collider
from .issues import CheckContext, Issue
from .links import check_link
from .materials import check_materials


def check_scene(scene: Scene, context: CheckContext) -> Iterator[Issue]:
    yield from _check_dotscene(scene, context) if scene.engine is Engine.OGRE else _check_actors(scene, context)
    for node in scene.nodes:
        for collider in (collider for collider in node.colliders if not collider.file):
            yield from check_collider(collider, f"the {collider.shape} of {node.name!r}")


def _check_dotscene(scene: Scene, context: CheckContext) -> Iterator[Issue]:
    for name in scene.mesh_uses():
        yield from check_link("mesh", name, context)
    for name in scene.collision_meshes():
        yield from check_link("collision mesh", name, context)
    yield from check_materials(scene.material_names(), context)
    nodes = scene.nodes
    names = {
        "nodes": [node.name for node in nodes if node.name],
        "entities": [entity.name for entity in scene.entities() if entity.name],
        "lights": [light.name for node in nodes for light in node.lights],
        "cameras": [camera.name for node in nodes for camera in node.cameras],
        "animations": [clip.name for node in nodes for clip in node.clips],
    }
    for kind, used in names.items():
        for name, count in Counter(used).items():
            if count > 1:
                yield Issue(f"{count} {kind} are named {name!r}, which Ogre refuses", "Rename them")
    for form in scene.dialect:
        yield Issue(f"Ogre 14's own loader ignores {form}", "Convert it to another .scene with ovmesh convert", False)


def _check_actors(scene: Scene, context: CheckContext) -> Iterator[Issue]:
    assets = Assets(assets_folder(context.path), context.finder)
    wanted = [("model", name) for name in scene.mesh_uses()]
    wanted += [("material", name) for name in scene.material_names()]
    wanted += dict.fromkeys(pair for node in scene.nodes for pair in read_fields(node.extras).references())
    suffixes = {"model": MODEL_SUFFIXES, "material": OVMAT_SUFFIXES, "texture": IMAGE_SUFFIXES}
    suffixes |= {"sound": SOUND_SUFFIXES, "script": LUA_SUFFIXES}
    for kind, reference in wanted:
        if is_engine_asset(reference):
            continue
        embedded = EMBEDDED.fullmatch(reference)
        path = assets.find(embedded[1] if embedded else reference, MODEL_SUFFIXES if embedded else suffixes[kind])
        if path is None:
            yield Issue(f"the {kind} {reference!r} is missing", f"Put it under {assets.folder}")
        elif kind == "material" and not embedded:
            try:
                wanted += [("texture", name) for name in read_ovmat(path).textures()]
            except OvmeshError as error:
                yield Issue(f"a material cannot be read: {error}", "Replace that file")
