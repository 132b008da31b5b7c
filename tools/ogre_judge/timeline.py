"""Plays every animation of a .scene or .mesh at once. Its arguments: FILE OUT.npz SECONDS...

It writes, for each of the times, the corners of the triangles that have an area, in the world.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .buffers import attributes, submeshes_of, triangles, vertex_data_of
from .dump import animated_positions
from .engine import GROUP, Engine, installed, leave
from .scene import world_matrix

SMALLEST_AREA = 1e-4


def states_of(entity: Any) -> list[Any]:
    states = entity.getAllAnimationStates()
    return [entity.getAnimationState(name) for name in states.getAnimationStates().keys()] if states else []  # noqa: SIM118


def corners_of(entity: Any) -> Iterator[NDArray[Any]]:
    entity._updateAnimation()
    mesh, matrix = entity.getMesh(), np.array(world_matrix(entity.getParentSceneNode()))
    for number, submesh in enumerate(submeshes_of(mesh)):
        rest = attributes(vertex_data_of(mesh, submesh))["position"]
        points = animated_positions(entity, number, submesh) if states_of(entity) else rest
        corners = points[triangles(submesh, len(points))] @ matrix[:3, :3].T + matrix[:3, 3]
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        yield corners[areas > SMALLEST_AREA].reshape(-1, 3)


def main(path: Path, output: Path, times: list[float]) -> None:
    engine = Engine()
    root = engine.scene.getRootSceneNode()
    if path.suffix == ".scene":
        engine.root.loadPlugin(installed("lib/*/OGRE*/Plugin_DotScene.so*"))
        engine.groups.addResourceLocation(str(path.resolve().parent), "FileSystem", GROUP)
        root.loadChildren(path.name)
    else:
        root.attachObject(engine.entity(path, GROUP))
    entities = [found.castEntity() for found in engine.scene.getMovableObjects("Entity").values()]
    states = list(engine.scene.getAnimationStates().values())
    for entity in entities:
        entity.addSoftwareAnimationRequest(False)
        for state in states_of(entity):
            state.setEnabled(True)
            states.append(state)
    played = []
    for time in times:
        for state in states:
            state.setLoop(False)
            state.setTimePosition(time)
        engine.scene._applySceneAnimations()
        root._update(True, True)
        engine.root._fireFrameRenderingQueued()  # Ogre poses an entity once per frame
        corners = [part for entity in entities for part in corners_of(entity)]
        played.append(np.unique(np.concatenate([np.empty((0, 3)), *corners]), axis=0))
    np.savez(output, *played)
    leave(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [float(time) for time in sys.argv[3:]])
