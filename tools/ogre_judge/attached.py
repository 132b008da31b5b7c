"""Attaches to each bone as a game does. Its arguments: MESH OUT.json [CLIP SECONDS]

It writes the matrix that Ogre gives a mesh on each bone, by the bone's name.
"""

import json
import sys
from pathlib import Path

from .engine import GROUP, Engine, leave
from .scene import world_matrix


def main(path: Path, output: Path, clip: str = "", seconds: str = "0") -> None:
    engine = Engine()
    entity = engine.entity(path, GROUP)
    engine.scene.getRootSceneNode().attachObject(entity)
    names = [bone.getName() for bone in entity.getMesh().getSkeleton().getBones()]
    points = {name: entity.attachObjectToBone(name, engine.scene.createLight()) for name in names}
    if clip:
        entity.getAnimationState(clip).setEnabled(True)
        entity.getAnimationState(clip).setTimePosition(float(seconds))
    entity.getSkeleton().setAnimationState(entity.getAllAnimationStates())
    entity.getSkeleton()._updateTransforms()
    output.write_text(json.dumps({name: world_matrix(point) for name, point in points.items()}))
    leave(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
