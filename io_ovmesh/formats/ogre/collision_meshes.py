"""The `.mesh` files of a scene's hulls and triangle meshes. Like an entity's mesh, each is scaled by its node."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...files.names import FileNames, last_part
from ...geometry.bones import nonzero
from ...geometry.colliders import body_frames, has_same_points, transform_collider
from ...geometry.placement import world_matrices
from ...geometry.primitives import primitives
from ...model.collider import Collider, validate_collider
from ...model.mesh import Mesh, Operation, Submesh, narrowest
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.scene import Node, Scene
from ...model.vertices import POSITION, Array, Element, Geometry, Semantic, widened
from .dotscene.physics import give_back_colliders
from .output_folder import OutputFolder, Test, link_name
from .present_files import keep_present


def _with_scales(scene: Scene) -> Iterator[tuple[Node, Array]]:
    """Yields each node that has a hull or mesh, with its scale in the world."""
    if not all(collider.is_primitive for collider in scene.colliders()):
        scales = np.einsum("nij,nij->nj", body_frames(scene)[:, :3, :3], world_matrices(scene)[:, :3, :3])
        for node, scale in zip(scene.nodes, nonzero(scales), strict=True):
            if not all(collider.is_primitive for collider in node.colliders):
                yield node, scale


def stage_collision_meshes(
    scene: Scene, folder: OutputFolder, may_replace: Test, objects: Collection[str] = ()
) -> None:
    """Stages a mesh for each collider that has vertices, and leaves the collider with just its name."""
    names, target = FileNames(), folder.options.resolved
    options = WriteOptions(version=target.version or "AUTO", byte_order=folder.options.byte_order)
    staged: dict[tuple[int, bytes, int], list[tuple[Array, str]]] = {}
    for node, scale in _with_scales(scene):
        for place, collider in enumerate(node.colliders):
            if collider.is_primitive or not len(collider.vertices):
                continue
            validate_collider(collider)
            local = transform_collider(collider, np.diag([*1 / scale, 1]))
            # Instances differ by rounding. There may be thousands, so only meshes of about one extent are compared.
            kind, extent = (len(local.vertices), local.triangles.tobytes()), np.ptp(local.vertices, axis=0)
            step = round(1000 * np.log(extent @ (1, 2.3, 5.7) + 1e-30))
            alike = (one for near in (step, step - 1, step + 1) for one in staged.get((*kind, near), ()))
            limit = 1e-4 * extent.max()
            file = next((file for other, file in alike if np.abs(other - local.vertices).max() <= limit), None)
            if file is None:
                stem = last_part(collider.file).removesuffix(".mesh") or f"{collider.name or node.name}_collision"
                name = names.claim(stem, ".mesh")
                content = folder.encode(_build_mesh(local), options, name, folder.report)
                content = keep_present(folder, name, content, partial(_holds_collider, folder, local))
                file = link_name(folder.place(name, content, may_replace, objects=objects))
                staged.setdefault((*kind, step), []).append((local.vertices, file))
            node.colliders[place] = replace(local, file=file, vertices=np.empty((0, 3)), triangles=local.triangles[:0])


def _holds_collider(folder: OutputFolder, collider: Collider, there: Path, content: bytes) -> bool:
    mesh = folder.read(there)
    if not (isinstance(mesh, Mesh) and there.read_bytes().partition(b"\n")[0] == content.partition(b"\n")[0]):
        return False  # The first line names the version.
    return bool(geometry := _read_geometry(mesh)) and has_same_points(collider, replace(collider, **geometry))


def _build_mesh(collider: Collider) -> Mesh:
    geometry = Geometry([Element(Semantic.POSITION, collider.vertices.astype(np.float32))])
    operation = Operation.TRIANGLE_LIST if len(collider.triangles) else Operation.POINT_LIST
    return Mesh([Submesh("BaseWhite", narrowest(collider.triangles.ravel()), geometry, operation)])


def load_collision_meshes(scene: Scene, load: Callable[[str], Mesh | None], report: Report) -> Scene:
    """Returns the scene with the vertices of its colliders. A body that lacks a mesh becomes user data again."""
    geometry_of = cache(lambda name: _read_geometry(mesh) if (mesh := load(name)) else {})
    scene = replace(scene, nodes=[replace(node) for node in scene.nodes])
    for node, scale in _with_scales(scene):
        named = [one for one in node.colliders if not one.is_primitive and not len(one.vertices)]
        if missing := [one.file for one in named if not geometry_of(one.file)]:
            report.warn("Collision meshes were not found; custom properties keep their bodies for export", missing[0])
            node.entities = [replace(entity, attributes=dict(entity.attributes)) for entity in node.entities]
            give_back_colliders(node)
        node.colliders = [
            transform_collider(replace(one, **geometry_of(one.file)), np.diag([*scale, 1])) if one in named else one
            for one in node.colliders
        ]
    return scene


def _read_geometry(mesh: Mesh) -> dict[str, Any]:
    vertices, triangles, starts = [np.empty((0, 3))], [np.empty((0, 3), np.int32)], dict[Geometry, int]()
    for submesh in mesh.submeshes:
        geometry = mesh.geometry_of(submesh)
        if geometry not in starts and (positions := geometry.values(POSITION)) is not None:
            starts[geometry] = sum(map(len, vertices))
            vertices.append(widened(positions, 3))
        if submesh.operation.corners == 3 and geometry in starts:
            triangles.append(primitives(mesh, submesh).astype(np.int32) + starts[geometry])
    points = np.vstack(vertices)
    return {"vertices": points, "triangles": np.vstack(triangles)} if len(points) and np.isfinite(points).all() else {}
