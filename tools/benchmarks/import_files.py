"""The files by which the benchmark measures how imports grow. Each writer returns the import operator's options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import io_ovmesh
from io_ovmesh.model.scene import Entity, Node, Scene

from .models import add, build_rig, torus

MESHES_IN_SCENE, NODES_IN_FAMILY = 20, 10


def _export(operator: str, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    getattr(bpy.ops.export_scene, operator)(filepath=str(path), scope="VISIBLE")


def write_rigs(count: int, folder: Path) -> dict[str, Any]:
    """Meshes of 1,000 triangles, each with a skeleton file of its own: 20 bones and 2 clips."""
    build_rig(0.005, bone_count=20, clip_count=2)
    _export("ogre", folder / "rig.mesh")
    mesh: Any = io_ovmesh.read(folder / "rig.mesh")
    skeleton = (folder / mesh.skeleton_link).read_bytes()
    for number in range(count):
        mesh.skeleton_link = f"r{number}.skeleton"
        (folder / mesh.skeleton_link).write_bytes(skeleton)
        io_ovmesh.write(mesh, folder / f"r{number}.mesh")
    return {"directory": f"{folder}/", "files": [{"name": f"r{number}.mesh"} for number in range(count)]}


def write_nodes(count: int, folder: Path) -> dict[str, Any]:
    """Nodes in families of ten, each with one of 20 meshes. Their names are in no order, as an artist's are."""
    add("Prop", torus(50))
    _export("ogre", folder / "prop.mesh")
    for number in range(MESHES_IN_SCENE):
        (folder / f"prop{number}.mesh").write_bytes((folder / "prop.mesh").read_bytes())
    chance, scene = np.random.default_rng(0), Scene()
    for place, label in enumerate(chance.permutation(count)):
        parent = place - place % NODES_IN_FAMILY if place % NODES_IN_FAMILY else None
        entity = Entity(f"prop{place % MESHES_IN_SCENE}.mesh")
        scene.nodes.append(Node(f"Node{label}", parent, chance.uniform(-50, 50, 3), entities=[entity]))
    io_ovmesh.write(scene, folder / "a.scene")
    return {"filepath": str(folder / "a.scene")}


def write_models(count: int, folder: Path) -> dict[str, Any]:
    """Actors that each have a model of their own, of 100 triangles."""
    for number in range(count):
        add(f"Prop{number}", torus(50, f"Prop{number}")).data.vertices[0].co.x += number / 1000
    _export("overload", folder / "Assets" / "a.ovscene")
    return {"filepath": str(folder / "Assets" / "a.ovscene")}


WRITERS: dict[str, Callable[[int, Path], dict[str, Any]]] = {
    "rigged files": write_rigs,
    "scene nodes": write_nodes,
    "Overload models": write_models,
}
