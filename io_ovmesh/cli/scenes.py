"""What `ovmesh info` and `ovmesh check` say of scenes."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..files.suffixes import IMAGE_SUFFIXES
from ..formats.overload.material_file import read_ovmat
from ..formats.overload.project import EMBEDDED, MODEL_SUFFIXES, OVMAT_SUFFIXES, Assets, assets_folder, is_engine_asset
from ..model.errors import OvmeshError
from ..model.mesh import Mesh, Submesh
from ..model.scene import Engine, Scene
from .descriptions import Fields, describe, number
from .findings import Finding, Surroundings, findings_of, linked_file_findings
from .materials import material_findings


def _materials(scene: Scene) -> list[str]:
    return sorted(
        {name for entity in scene.entities() for name in (entity.material, *entity.materials.values()) if name}
    )


def _meshes(scene: Scene) -> Counter[str]:
    return Counter(entity.mesh for entity in scene.entities() if entity.mesh)


@describe.register
def _scene(scene: Scene) -> Fields:
    nodes = scene.nodes
    return {
        "kind": "scene",
        "engine": scene.engine.value,
        "nodes": len(nodes),
        "depth": len(scene.generations()),
        "meshes": [{"name": name, "uses": uses} for name, uses in _meshes(scene).items()],
        "materials": _materials(scene),
        "lights": [{"name": light.name or node.name, "type": light.kind} for node in nodes for light in node.lights],
        "cameras": [camera.name or node.name for node in nodes for camera in node.cameras],
        "animations": [
            {"name": clip.name, "node": node.name, "seconds": number(clip.length), "keys": len(clip.track.times)}
            for node in nodes
            for clip in node.clips
        ],
    }


@findings_of.register
def _scene_findings(scene: Scene, around: Surroundings) -> Iterator[Finding]:
    return _ogre_findings(scene, around) if scene.engine is Engine.OGRE else _overload_findings(scene, around)


def _ogre_findings(scene: Scene, around: Surroundings) -> Iterator[Finding]:
    for name in _meshes(scene):
        yield from linked_file_findings("mesh", name, around.finder.find_ogre_file(name, around.path), around)
    users = Mesh([Submesh(name, np.empty(0, np.uint16)) for name in _materials(scene)], path=around.path)
    yield from material_findings(users, around)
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
                yield Finding(f"{count} {kind} are named {name!r}, which Ogre refuses", "Rename them")
    for form in scene.dialect:
        yield Finding(f"Ogre 14's own loader ignores {form}", "Convert it to another .scene with ovmesh convert", False)


def _overload_findings(scene: Scene, around: Surroundings) -> Iterator[Finding]:
    assets = Assets(assets_folder(around.path), around.finder)
    wanted = [*(("model", name) for name in _meshes(scene)), *(("material", name) for name in _materials(scene))]
    suffixes = {"model": MODEL_SUFFIXES, "material": OVMAT_SUFFIXES, "texture": IMAGE_SUFFIXES}
    for kind, reference in wanted:
        if is_engine_asset(reference):
            continue
        embedded = EMBEDDED.fullmatch(reference)
        path = assets.find(embedded[1] if embedded else reference, MODEL_SUFFIXES if embedded else suffixes[kind])
        if path is None:
            yield Finding(f"the {kind} {reference!r} is missing", f"Put it under {assets.folder}")
        elif kind == "material" and not embedded:
            try:
                wanted += [("texture", name) for name in read_ovmat(path).textures()]
            except OvmeshError as error:
                yield Finding(f"a material cannot be read: {error}", "Replace that file")
