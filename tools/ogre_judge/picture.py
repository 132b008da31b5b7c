"""Draws a .scene through its first camera. Its arguments: SCENE OUT.png SIZE CLIP SECONDS"""

import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import Ogre

from .engine import GROUP, Engine, installed, leave
from .render import start_shader_generator


def main(path: Path, picture: Path, size: int, clip: str, time: float) -> None:
    engine = Engine(gl=True)
    engine.root.loadPlugin(installed("lib/*/OGRE*/Plugin_DotScene.so*"))
    _resolver = start_shader_generator(engine)  # must live for as long as Ogre draws
    engine.groups.addResourceLocation(str(path.resolve().parent), "FileSystem", GROUP)
    engine.groups.initialiseAllResourceGroups()
    engine.scene.getRootSceneNode().loadChildren(path.name)

    # Ogre's loader leaves the field of view and the background to the game.
    root = ET.parse(path).getroot()
    for entity in (engine.scene.getEntity(one.attrib["name"]) for one in root.iter("entity") if clip):
        if entity.hasAnimationState(clip):
            entity.getAnimationState(clip).setEnabled(True)
            entity.getAnimationState(clip).setTimePosition(time)
    element = next(root.iter("camera"))
    camera = engine.scene.getCamera(element.attrib["name"])
    camera.setFOVy(Ogre.Radian(float(element.attrib["fov"])))
    camera.setAspectRatio(1)
    texture = Ogre.TextureManager.getSingleton().createManual(
        "picture", GROUP, Ogre.TEX_TYPE_2D, size, size, 0, Ogre.PF_BYTE_RGB, Ogre.TU_RENDERTARGET, None, False
    )
    target = texture.getBuffer().getRenderTarget()
    viewport = target.addViewport(camera)
    viewport.setMaterialScheme(Ogre.MSN_SHADERGEN)
    for colour in root.iter("colourBackground"):
        viewport.setBackgroundColour(Ogre.ColourValue(*(float(colour.attrib[part]) for part in "rgb")))
    engine.root.renderOneFrame()
    target.update()
    target.writeContentsToFile(str(picture))
    leave(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4], float(sys.argv[5]))
