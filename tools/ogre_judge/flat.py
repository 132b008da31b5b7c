"""Pictures of meshes' unshaded colours: from the front, without perspective, in white ambient light alone."""

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

import numpy as np
import Ogre
import Ogre.RTShader

from .buffers import attributes, submeshes_of, vertex_data_of
from .engine import GROUP, Engine, leave
from .render import start_shader_generator

BACKGROUND = (0.2, 0.22, 0.26)
PIXELS = 256


class _KeepFirst(Ogre.ResourceLoadingListener):  # type: ignore[misc]
    """Lets a folder load that defines a name twice, as old samples do."""

    def resourceCollision(self, *_: object) -> bool:  # noqa: N802
        return False


def draw_each(jobs: list[list[str]]) -> None:
    """Draws each mesh in a process of its own, since Ogre aborts on some files. A job is a mesh and a new folder."""
    for mesh, folder in jobs:
        Path(folder).mkdir(parents=True, exist_ok=True)
        if (child := os.fork()) == 0:
            try:
                _draw(Path(mesh), Path(folder))
            except Exception as error:  # noqa: BLE001  (a forked child must not return to its parent's code)
                print(error)
                leave(1)
        os.waitpid(child, 0)


def _draw(path: Path, folder: Path) -> NoReturn:
    """Writes `ambient.png`, `diffuse.png` with each pass's diffuse colour for its ambient one, and `view.json`."""
    log = os.open(folder / "log.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    engine = Engine(gl=True)
    _resolver = start_shader_generator(engine)  # must live for as long as Ogre draws
    Ogre.TextureManager.getSingleton().setDefaultNumMipmaps(0)  # Cycles has none.
    Ogre.ControllerManager.getSingleton().setTimeFactor(0)
    engine.groups.addResourceLocation(str(path.resolve().parent), "FileSystem", GROUP)
    listener = _KeepFirst()
    engine.groups.setLoadingListener(listener)
    engine.groups.initialiseAllResourceGroups()
    entity = engine.scene.createEntity(path.name)
    engine.scene.getRootSceneNode().attachObject(entity)
    mesh = entity.getMesh()
    points = np.concatenate([attributes(vertex_data_of(mesh, part))["position"][:, :3] for part in submeshes_of(mesh)])
    centre = ((points.min(axis=0) + points.max(axis=0)) / 2).tolist()
    size = 1.1 * float(np.linalg.norm(np.ptp(points, axis=0)))
    _add_view(engine, Ogre.Vector3(*centre), size)
    materials = [part.getMaterial().__deref__() for part in entity.getSubEntities()]
    for material in materials:
        _remove_shadow_units(material)
    for name in ("ambient", "diffuse"):
        engine.root.renderOneFrame()
        engine.window.update(False)
        engine.window.writeContentsToFile(str(folder / f"{name}.png"))
        for material in materials:
            _reflect_ambient_as_diffuse(material)
        Ogre.RTShader.ShaderGenerator.getSingleton().invalidateScheme(Ogre.MSN_SHADERGEN)
    (folder / "view.json").write_text(json.dumps({"centre": centre, "size": size, "pixels": PIXELS}))
    leave(0)


def _add_view(engine: Engine, centre: Ogre.Vector3, size: float) -> None:
    camera = engine.scene.createCamera("camera")
    camera.setNearClipDistance(size / 100)
    camera.setProjectionType(Ogre.PT_ORTHOGRAPHIC)
    camera.setOrthoWindow(size, size)
    node = engine.scene.getRootSceneNode().createChildSceneNode()
    node.setPosition(centre + Ogre.Vector3(0, 0, size))
    node.attachObject(camera)
    # Some stages of the shader generator draw nothing without a light.
    light = engine.scene.createLight("headlight")
    light.setType(Ogre.Light.LT_DIRECTIONAL)
    light.setDiffuseColour(Ogre.ColourValue.Black)
    node.attachObject(light)
    engine.scene.setAmbientLight(Ogre.ColourValue.White)
    share = PIXELS / engine.window.getWidth()
    viewport = engine.window.addViewport(camera, 0, 0, 0, share, share)
    viewport.setBackgroundColour(Ogre.ColourValue(*BACKGROUND))
    viewport.setMaterialScheme(Ogre.MSN_SHADERGEN)


def _remove_shadow_units(material: Ogre.Material) -> None:
    """With no shadows in the scene, Ogre would fill these with its black and yellow warning."""
    for one in (one for technique in material.getTechniques() for one in technique.getPasses()):
        for number in reversed(range(one.getNumTextureUnitStates())):
            if one.getTextureUnitState(number).getContentType() == Ogre.TextureUnitState.CONTENT_SHADOW:
                one.removeTextureUnitState(number)


def _reflect_ambient_as_diffuse(material: Ogre.Material) -> None:
    shaders = Ogre.RTShader.ShaderGenerator.getSingleton()
    is_generated = shaders.hasShaderBasedTechnique(material, "Default", Ogre.MSN_SHADERGEN)
    for technique in material.getTechniques():
        for number, one in enumerate(technique.getPasses()):
            state = is_generated and shaders.getRenderState(Ogre.MSN_SHADERGEN, material, number)
            if state and state.getSubRenderState("CookTorranceLighting"):
                one.setAmbient(Ogre.ColourValue.White)  # This stage multiplies it by the diffuse colour itself.
                continue
            if max(one.getDiffuse().r, one.getDiffuse().g, one.getDiffuse().b) == 0:
                continue  # It is there for ambient light alone.
            one.setAmbient(one.getDiffuse())
            tracked = one.getVertexColourTracking() & ~Ogre.TVC_AMBIENT
            one.setVertexColourTracking(tracked | Ogre.TVC_AMBIENT * bool(tracked & Ogre.TVC_DIFFUSE))


if __name__ == "__main__":
    draw_each(json.loads(Path(sys.argv[1]).read_text()))
