"""Loads a .scene with Ogre's own DotScene plug-in. Its arguments: SCENE OUT.json [SECONDS...]

It writes what each node holds, and its world matrix at rest and at each of the times.
"""

import json
import sys
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import Ogre

from .engine import GROUP, Engine, installed, leave


def below(node: Any) -> Iterator[Any]:
    for child in node.getChildren():
        yield child.castSceneNode()
        yield from below(child)


def xyz(vector: Any) -> list[float]:
    return [vector.x, vector.y, vector.z]


def world_matrix(node: Any) -> list[list[float]]:
    origin, *ends = (
        xyz(node.convertLocalToWorldPosition(Ogre.Vector3(*point)))
        for point in ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1))
    )
    return [*([*(end[row] - origin[row] for end in ends), origin[row]] for row in range(3)), [0, 0, 0, 1]]


def attached(scene: Any, movable: Any) -> dict[str, Any]:
    kind, name = movable.getMovableType(), movable.getName()
    if kind == "Entity":
        entity = scene.getEntity(name)
        materials = [part.getMaterialName() for part in entity.getSubEntities()]
        return {"mesh": entity.getMesh().getName(), "materials": materials, "visible": entity.getVisible()}
    if kind == "Light":
        light = scene.getLight(name)
        return {
            "light": light.getType(),
            "direction": xyz(light.getDerivedDirection()),
            "power": light.getPowerScale(),
            "outer": light.getSpotlightOuterAngle().valueRadians(),
        }
    return {"near": scene.getCamera(name).getNearClipDistance()} if kind == "Camera" else {}


def main(path: Path, output: Path, times: list[float]) -> None:
    engine = Engine()
    engine.root.loadPlugin(installed("lib/*/OGRE*/Plugin_DotScene.so*"))
    engine.groups.addResourceLocation(str(path.resolve().parent), "FileSystem", GROUP)
    for script in sorted(path.parent.glob("*.material")):
        Ogre.MaterialManager.getSingleton().parseScript(engine.groups.openResource(script.name, GROUP), GROUP)
    root = engine.scene.getRootSceneNode()
    # A game makes these before it loads the scene.
    for name in {entity.get("static") for entity in ET.parse(path).iter("entity")} - {None}:
        engine.scene.createStaticGeometry(name)
    root.loadChildren(path.name)
    nodes, found = list(below(root)), {}
    root._update(True, True)
    for node in nodes:
        found[node.getName()] = {"parent": node.getParent().getName(), "matrix": world_matrix(node), "played": []}
        for movable in node.getAttachedObjects():
            found[node.getName()] |= attached(engine.scene, movable)
    for time in times:
        for state in engine.scene.getAnimationStates().values():
            state.setTimePosition(time)
        engine.scene._applySceneAnimations()
        root._update(True, True)
        for node in nodes:
            found[node.getName()]["played"].append(world_matrix(node))
    output.write_text(json.dumps(found))
    leave(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [float(time) for time in sys.argv[3:]])
