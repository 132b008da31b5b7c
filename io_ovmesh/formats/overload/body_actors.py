"""Arranges a scene's actors so that Overload's physics gives each body its shape and place."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from ...geometry import quaternions
from ...geometry.colliders import body_frames, pose_of, surface_of, transform_collider, without_scale
from ...geometry.placement import is_flat, place_nodes, world_matrices
from ...model.collider import Collider, Motion, Shape
from ...model.report import Report
from ...model.scene import Node, Scene
from ...model.vertices import Array
from ..common.xml_trees import parse_element
from .actor_fields import read_fields
from .fields import read_int
from .physics import engine_colliders

TOLERANCE = 1e-4
BOXED = "Overload has no hull or mesh collider, so a box was fitted round these; UBX_ boxes can follow them closer"
JOINED = "An Active body has only one shape in Overload, so a box was fitted round the parts of these"
DETACHED = "Overload's physics misplaces an Active body whose parent is moved, so these bodies have no parent there"
RECENTRED = "Overload centres a shape on its actor, so these actors were moved to it, and their models became children"
SCRIPTS_MISS = "The scripts of these actors get no collision events, since their shapes are on child actors"


class BodyArranger:
    """Leaves each node at most one collider, which is centred on it and follows its axes. New nodes come last."""

    def __init__(self, scene: Scene, report: Report, scripted: Container[int] = ()) -> None:
        self.scene, self.report, self._scripted = scene, report, scripted
        self.added: list[tuple[int, str]] = []
        """For each new node, the node that it serves, and a label that is unique among those of that node."""
        self.model_places: dict[int, int] = {}
        """The new node of each one's model, lights and cameras, where they have left it."""
        self._worlds = list(world_matrices(scene))
        self._is_changed = False

    def arrange(self) -> Array | None:
        """Returns the shear that each node leaves to its model; None if no node has changed."""
        nodes = self.scene.nodes
        moving = {n for n, node in enumerate(nodes) if any(one.motion is not Motion.STATIC for one in node.colliders)}
        for place, frame in enumerate(body_frames(self.scene)):
            if nodes[place].colliders:
                self._arrange_body(place, frame)
        for place in sorted(moving):
            self._detach_if_dynamic(place, moving)
        if not self._is_changed:
            return None
        worlds, signs = np.array(self._worlds), np.where([node.scale < 0 for node in nodes], -1.0, 1.0)
        return place_nodes(self.scene, worlds, signs, np.linalg.det(worlds) < 0)

    def _arrange_body(self, place: int, frame: Array) -> None:
        node, world = self.scene.nodes[place], self._worlds[place]
        shapes = engine_colliders(node.colliders)
        self.report.warn(JOINED, node.name, len(shapes) < len(node.colliders))
        for given, box in zip(node.colliders, shapes, strict=True) if len(shapes) == len(node.colliders) else ():
            self.report.warn(BOXED, given.name or node.name, not (given.is_primitive or _fills(given, box)))
        # Under a mirrored or uneven scale, the actor's axes are not those of its parents' rotations.
        given_in, frame = frame, without_scale(world)
        shapes = [transform_collider(one, np.linalg.solve(frame, given_in)) for one in shapes]
        # The engine takes the rotation of a sheared actor from its skewed axes.
        is_square = not _is_sheared(world) or _came_as_child_body(node)
        own = next(
            (one for one in shapes if _is_centred(one, frame) and (is_square or one.shape is Shape.SPHERE)), None
        )
        if own is None and len(shapes) == 1 and (shapes[0].motion is Motion.DYNAMIC or shapes[0].trigger):
            own = shapes[0]
            self._recentre(place, frame @ pose_of(own))
        node.colliders = [_at_origin(own)] if own else []
        for number, shape in enumerate(shapes):
            if shape is not own:
                self._add_part(place, shape, frame @ pose_of(shape), number)
        self.report.warn(SCRIPTS_MISS, node.name, own is None and place in self._scripted)

    def _add_node(self, node: Node, world: Array, owner: int, label: str) -> int:
        self.scene.nodes.append(node)
        self._worlds.append(world)
        self.added.append((owner, label))
        self._is_changed = True
        return len(self._worlds) - 1

    def _recentre(self, place: int, pose: Array) -> None:
        """Moves an actor to its shape, since physics moves only that actor and tells only its scripts."""
        node, world = self.scene.nodes[place], self._worlds[place]
        if node.entities or node.lights or node.cameras:
            model = Node(f"{node.name} model", place, entities=node.entities, lights=node.lights, cameras=node.cameras)
            self.model_places[place] = self._add_node(model, world, place, "model")
            node.entities, node.lights, node.cameras = [], [], []
            if self.scene.main_camera == place:
                self.scene.main_camera = self.model_places[place]
            self.report.inform(RECENTRED, node.name)
        if node.colliders[0].motion is not Motion.DYNAMIC and node.parent is not None:
            node.parent = self._square_parent(node.parent, pose, place, "pivot")
        self._worlds[place], self._is_changed = pose, True

    def _add_part(self, place: int, shape: Collider, pose: Array, number: int) -> None:
        owner, label = self.scene.nodes[place], f"collider {shape.name or number}"
        if shape.shape is Shape.SPHERE and _is_sheared(np.linalg.solve(self._worlds[place], pose)):
            pose[:3, :3] = _square_axes(self._worlds[place])
        parent = self._square_parent(place, pose, place, f"pivot of {label}")
        name = shape.name if shape.name not in ("", owner.name) else f"{owner.name} {shape.shape}"
        self._add_node(Node(name, parent, colliders=[_at_origin(shape)]), pose, place, label)

    def _square_parent(self, parent: int, pose: Array, owner: int, label: str) -> int:
        """Returns `parent`, or a new child of it that undoes an uneven scale under which `pose` would be sheared."""
        above = self._worlds[parent]
        if is_flat(above) or not _is_sheared(np.linalg.solve(above, pose)):
            return parent
        pivot = above.copy()
        pivot[:3, :3] = _square_axes(above)
        return self._add_node(Node(f"{self.scene.nodes[owner].name} pivot", parent), pivot, owner, label)

    def _detach_if_dynamic(self, place: int, moving: set[int]) -> None:
        """Takes a falling body off a moved parent, since the engine stores its place in the world as the local one."""
        node = self.scene.nodes[place]
        if node.parent is None or not any(one.motion is Motion.DYNAMIC for one in node.colliders):
            return
        above: int | None = node.parent
        while above is not None and above not in moving:
            above = self.scene.nodes[above].parent
        is_safe = above is None and np.allclose(self._worlds[node.parent], np.eye(4), rtol=0, atol=1e-7)
        if not (is_safe or _came_as_child_body(node, kinematic=False)):
            self.report.warn(DETACHED, node.name)
            node.parent, self._is_changed = None, True


def _came_as_child_body(node: Node, kinematic: bool = True) -> bool:
    """Tells whether Overload had the actor as a child with a body, which then stays as it is."""
    if not (node.extras and read_int(parse_element(node.extras[0], "actor"), "parent")):
        return False
    return any(kinematic or not values["is_kinematic"] for values in read_fields(node.extras).bodies().values())


def _at_origin(collider: Collider) -> Collider:
    return replace(collider, position=np.zeros(3), rotation=np.array(quaternions.IDENTITY))


def _is_sheared(matrix: Array) -> bool:
    axes = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0).clip(1e-30)
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() > TOLERANCE)


def _square_axes(matrix: Array) -> Array:
    """Returns the rotation that a child of `matrix` can have without shear."""
    axes = np.linalg.svd(matrix[:3, :3])[0]
    return np.asarray(axes * np.sign(np.linalg.det(axes)))


def _is_centred(collider: Collider, frame: Array) -> bool:
    size = collider.size.max() if collider.shape is Shape.BOX else 2 * collider.radius
    # Far from the origin, Blender's float32 positions are coarse.
    limit = TOLERANCE * size + 1e-6 * np.abs(frame[:3, 3]).max()
    return bool(np.abs(collider.position).max() <= limit and np.abs(collider.rotation[1:]).max() <= TOLERANCE)


def _fills(hull: Collider, box: Collider) -> bool:
    """Tells whether a hull or mesh is no more than the corners of its box, as a cube's is."""
    points, corners = surface_of(hull)[0], surface_of(box)[0]
    near = np.abs(points[:, None] - corners).max(axis=2) <= TOLERANCE * box.size.max()
    return bool(near.any(axis=0).all() and near.any(axis=1).all())
