"""The triangles of a mesh, at rest and through every animation, as Ogre computes them.

Arrays are in Ogre's axes, shaped (triangles, 3, n), and keyed "<submesh>/<attribute>" or
"<submesh>/anim/<name>/<sample>". The meta data holds the numbers of submeshes and LOD levels,
the bones' handles, the skeleton's clips, and each animation's sample times.
"""

from pathlib import Path
from typing import Any

import Ogre
from numpy.typing import NDArray

from .buffers import attributes, submeshes_of, triangles, vertex_data_of
from .engine import Engine

Arrays = dict[str, NDArray[Any]]
Dump = tuple[dict[str, Any], Arrays]

SAMPLES = (0.0, 0.23, 0.5, 0.81, 0.999)  # fractions of an animation's length, mostly between keys


def animated_positions(entity: Ogre.Entity, number: int, submesh: Ogre.SubMesh) -> NDArray[Any]:
    mesh = entity.getMesh()
    owner = entity if submesh.useSharedVertices else entity.getSubEntity(number)
    rest = vertex_data_of(mesh, submesh)
    skinned = owner._getSkelAnimVertexData() if entity.hasSkeleton() else None
    if skinned and rest.vertexDeclaration.findElementBySemantic(Ogre.VES_BLEND_INDICES):
        return attributes(skinned)["position"]
    morphs = mesh.getSharedVertexDataAnimationType() if submesh.useSharedVertices else submesh.getVertexAnimationType()
    if morphs != Ogre.VAT_NONE:
        return attributes(owner._getSoftwareVertexAnimVertexData())["position"]
    return attributes(rest)["position"]


def dump(engine: Engine, path: Path) -> Dump:
    # A private resource group lets two folders hold files of the same name.
    group = f"folder{len(engine.groups.getResourceGroups())}"
    engine.groups.createResourceGroup(group, False)
    entity = engine.entity(path, group)
    mesh = entity.getMesh()
    submeshes = submeshes_of(mesh)
    arrays, faces = {}, []
    for number, submesh in enumerate(submeshes):
        vertex_data = vertex_data_of(mesh, submesh)
        faces.append(triangles(submesh, vertex_data.vertexCount))
        for name, values in attributes(vertex_data).items():
            arrays[f"{number}/{name}"] = values[faces[number]]

    meta: dict[str, Any] = {"submeshes": len(submeshes), "lods": mesh.getNumLodLevels()}
    meta |= {"bones": {}, "clips": [], "animations": {}}
    names = [mesh.getAnimation(number).getName() for number in range(mesh.getNumAnimations())]
    if entity.hasSkeleton():
        skeleton = mesh.getSkeleton()
        meta["bones"] = {bone.getName(): bone.getHandle() for bone in skeleton.getBones()}
        meta["clips"] = [skeleton.getAnimation(number).getName() for number in range(skeleton.getNumAnimations())]
        names += meta["clips"]
    entity.addSoftwareAnimationRequest(False)
    for name in dict.fromkeys(names):
        state = entity.getAnimationState(name)
        meta["animations"][name] = [state.getLength() * fraction for fraction in SAMPLES]
        state.setEnabled(True)
        state.setLoop(False)
        for sample, time in enumerate(meta["animations"][name]):
            state.setTimePosition(time)
            engine.root._fireFrameRenderingQueued()  # Ogre poses an entity once per frame
            entity._updateAnimation()
            for number, submesh in enumerate(submeshes):
                arrays[f"{number}/anim/{name}/{sample}"] = animated_positions(entity, number, submesh)[faces[number]]
        state.setEnabled(False)
    return meta, arrays
