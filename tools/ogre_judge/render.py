"""A picture from Ogre's GL renderer, with the materials found beside the mesh."""

from pathlib import Path
from typing import NoReturn

import numpy as np
import Ogre
import Ogre.Bites
import Ogre.RTShader

from .buffers import attributes, submeshes_of, vertex_data_of
from .engine import GROUP, Engine, installed, leave


def camera_with_headlight(engine: Engine, mesh: Ogre.Mesh) -> Ogre.Camera:
    """Frames the vertices, since stored bounds are often padded."""
    geometries = [vertex_data_of(mesh, submesh) for submesh in submeshes_of(mesh)]
    points = np.concatenate([attributes(geometry)["position"][:, :3] for geometry in geometries])
    centre = Ogre.Vector3(*((points.min(axis=0) + points.max(axis=0)) / 2).tolist())
    size = 1.1 * float(np.linalg.norm(np.ptp(points, axis=0)))
    camera = engine.scene.createCamera("camera")
    camera.setNearClipDistance(size / 100)
    camera.setAspectRatio(1)
    node = engine.scene.getRootSceneNode().createChildSceneNode()
    node.setFixedYawAxis(True)
    node.setPosition(centre + Ogre.Vector3(0.5, 0.35, 1.15) * size)
    node.lookAt(centre, Ogre.Node.TS_WORLD)
    node.attachObject(camera)
    light = engine.scene.createLight("headlight")
    light.setType(Ogre.Light.LT_DIRECTIONAL)
    node.attachObject(light)
    return camera


def start_shader_generator(engine: Engine) -> Ogre.Bites.SGTechniqueResolverListener:
    """Returns a listener that the caller must keep."""
    for folder in ("Main", "RTShaderLib"):
        engine.groups.addResourceLocation(installed(f"share/OGRE*/Media/{folder}"), "FileSystem", "OgreInternal")
    Ogre.RTShader.ShaderGenerator.initialize()
    shaders = Ogre.RTShader.ShaderGenerator.getSingleton()
    shaders.addSceneManager(engine.scene)
    resolver = Ogre.Bites.SGTechniqueResolverListener(shaders)
    Ogre.MaterialManager.getSingleton().addListener(resolver)
    return resolver


def render(path: Path, picture: Path, animation: str | None, time: float) -> NoReturn:
    engine = Engine(gl=True)
    _resolver = start_shader_generator(engine)
    engine.groups.addResourceLocation(str(path.resolve().parent), "FileSystem", GROUP)
    engine.groups.initialiseAllResourceGroups()
    entity = engine.scene.createEntity(path.name)
    if animation:
        entity.getAnimationState(animation).setEnabled(True)
        entity.getAnimationState(animation).setTimePosition(time)
    engine.scene.getRootSceneNode().attachObject(entity)

    camera = camera_with_headlight(engine, entity.getMesh())
    engine.scene.setAmbientLight(Ogre.ColourValue(0.25, 0.25, 0.25))
    viewport = engine.window.addViewport(camera)
    viewport.setBackgroundColour(Ogre.ColourValue(0.2, 0.22, 0.26))
    viewport.setMaterialScheme(Ogre.MSN_SHADERGEN)
    engine.root.renderOneFrame()
    engine.window.update(False)
    engine.window.writeContentsToFile(str(picture))
    leave(0)
