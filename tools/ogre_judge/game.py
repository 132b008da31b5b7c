"""Loads every mesh of the folders and zips of a resources.cfg, as a game would.

It prints Ogre's warnings and errors, then a line of JSON: each mesh's bones, and the width of each of its textures.
"""

import json
import sys
from pathlib import Path
from typing import Any

import Ogre
import Ogre.RTShader

from .engine import GROUP, Engine, leave


def describe(engine: Engine, name: str) -> dict[str, Any]:
    entity = engine.scene.createEntity(name)
    techniques = (part.getMaterial().getTechnique(0) for part in entity.getSubEntities())
    units = [unit for technique in techniques for unit in technique.getPass(0).getTextureUnitStates()]
    textures = (Ogre.TextureManager.getSingleton().load(unit.getTextureName(), GROUP) for unit in units)
    return {
        "bones": entity.getSkeleton().getNumBones() if entity.hasSkeleton() else 0,
        "textures": [texture.getWidth() for texture in textures],
    }


def main(configuration: Path) -> None:
    engine = Engine(gl=True)
    Ogre.RTShader.ShaderGenerator.initialize()  # It knows some words of the scripts.
    for kind, _, place in (line.partition("=") for line in configuration.read_text().splitlines() if "=" in line):
        engine.groups.addResourceLocation(str(configuration.parent / place), kind, GROUP)
    engine.groups.initialiseResourceGroup(GROUP)
    names = engine.groups.findResourceNames(GROUP, "*.mesh")
    meshes = {name: describe(engine, name) for name in set(names.__deref__())}
    print(json.dumps(meshes))
    leave(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
