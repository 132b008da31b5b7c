"""Loads every folder and zip of a game, and draws a mesh of it. The arguments: the game, the mesh's name, a PNG."""

import sys
from pathlib import Path
from typing import NoReturn

import Ogre

from .engine import GROUP, Engine, leave
from .render import camera_with_headlight, start_shader_generator

RECURSIVE = "Recursive"


def draw(game: Path, mesh: str, picture: Path) -> NoReturn:
    """Also prints each file that a recursive location would load from a hidden folder, were it not hidden."""
    engine = Engine(gl=True)
    _resolver = start_shader_generator(engine)
    for folder in (game, *sorted(path for path in game.rglob("*") if path.is_dir())):
        if ".ovmesh" not in folder.parts:
            engine.groups.addResourceLocation(str(folder), "FileSystem", GROUP)
    for archive in sorted(game.rglob("*.zip")):
        engine.groups.addResourceLocation(str(archive), "Zip", GROUP)
    engine.groups.initialiseAllResourceGroups()
    entity = engine.scene.createEntity(mesh)
    engine.scene.getRootSceneNode().attachObject(entity)
    engine.scene.setAmbientLight(Ogre.ColourValue(0.25, 0.25, 0.25))
    viewport = engine.window.addViewport(camera_with_headlight(engine, entity.getMesh()))
    viewport.setMaterialScheme(Ogre.MSN_SHADERGEN)
    engine.root.renderOneFrame()
    engine.window.update(False)
    engine.window.writeContentsToFile(str(picture))
    engine.groups.createResourceGroup(RECURSIVE)
    for hidden in game.rglob(".ovmesh"):
        engine.groups.addResourceLocation(str(hidden), "FileSystem", RECURSIVE, True)
    for pattern in ("*.material", "*.program", "*.mesh", "*.skeleton", "*.png", "*.dds"):
        for name in engine.groups.findResourceNames(RECURSIVE, pattern).__deref__():
            print(f"Error: a recursive location has {name}")
    leave(0)


if __name__ == "__main__":
    draw(Path(sys.argv[1]).resolve(), sys.argv[2], Path(sys.argv[3]))
