"""Starts and stops Ogre."""

import os
import sys
from pathlib import Path
from typing import NoReturn

import Ogre

GROUP = "General"


class Engine:
    """Ogre with no window, or with a hidden GL one when a picture is wanted."""

    def __init__(self, gl: bool = False) -> None:
        self.logs = Ogre.LogManager()
        self.logs.createLog("judge", True, gl, True).setMinLogLevel(Ogre.LML_WARNING)
        self.root = Ogre.Root("", "", "")
        self.groups = Ogre.ResourceGroupManager.getSingleton()
        if gl:
            os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"  # A cached shader would hide its warnings.
            for plugin in ("RenderSystem_GL3Plus", "Codec_STBI"):
                self.root.loadPlugin(installed(f"lib/*/OGRE*/{plugin}.so*"))
            self.root.setRenderSystem(self.root.getAvailableRenderers()[0])
            self.root.initialise(False)
            self.window = self.root.createRenderWindow("judge", 640, 640, False)
        else:
            self.buffers = Ogre.DefaultHardwareBufferManager()
            Ogre.MaterialManager.getSingleton().initialise()
        self.scene = self.root.createSceneManager()

    def entity(self, path: Path, group: str) -> Ogre.Entity:
        self.groups.addResourceLocation(str(path.resolve().parent), "FileSystem", group)
        return self.scene.createEntity(Ogre.MeshManager.getSingleton().load(path.name, group))


def installed(pattern: str) -> str:
    return str(next(Path("/usr").glob(pattern)))


def leave(status: int) -> NoReturn:
    """Exits without Ogre's teardown, which depends on the order of Python's finalisers."""
    sys.stdout.flush()
    os._exit(status)
