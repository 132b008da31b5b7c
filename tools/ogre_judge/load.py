"""Loads the meshes that are its arguments, and plays their clips. It answers as engine_judges/judge.h says."""

import sys
from pathlib import Path

import Ogre
import Ogre.RTShader

from .dump import SAMPLES
from .engine import Engine, leave

GROUP = "Judged"


def load(engine: Engine, path: Path) -> None:
    engine.groups.addResourceLocation(str(path.parent), "FileSystem", GROUP)
    engine.groups.initialiseResourceGroup(GROUP)
    entity = engine.scene.createEntity("judged", path.name, GROUP)
    entity.addSoftwareAnimationRequest(False)
    states = entity.getAllAnimationStates()
    for state in states.getAnimationStates().values() if states else ():
        state.setEnabled(True)
        for fraction in SAMPLES:
            state.setTimePosition(fraction * state.getLength())
            engine.root._fireFrameRenderingQueued()  # Ogre poses an entity once per frame
            entity._updateAnimation()
        state.setEnabled(False)
    engine.scene.destroyEntity(entity)
    engine.groups.destroyResourceGroup(GROUP)


def main(paths: list[str]) -> None:
    engine = Engine(gl=True)  # Buffers in plain memory take what the GPU's refuse, such as one of no bytes.
    Ogre.RTShader.ShaderGenerator.initialize()  # It knows some words of the scripts.
    for path in paths:
        print("mesh", flush=True)
        try:
            load(engine, Path(path).absolute())
        except RuntimeError as error:
            print(f"refused: {error}\ndone")
            leave(1)
        print("done", flush=True)
    leave(0)


if __name__ == "__main__":
    main(sys.argv[1:])
