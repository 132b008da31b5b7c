"""Colliders as each engine gets them, and their outlines."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...formats.overload.physics import engine_colliders
from ...geometry.axes import Space
from ...geometry.colliders import (
    colliders_in_world,
    face_planes,
    pose_of,
    surface_of,
    transform_collider,
    without_scale,
)
from ...geometry.vectors import dot
from ...model.collider import Collider, Motion, Shape
from ...model.collision import Collision
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.scene import Engine
from ...model.vertices import Array
from ..common.collider_objects import is_collider
from ..common.scene_metadata import ObjectMetadata
from ..exporter.colliders import Body, read_bodies, with_colliders
from ..exporter.collision import kenshi_colliders
from .batches import types, vertex_buffer
from .content import Key, key_of
from .outlines import CIRCLE

COLOURS = {Motion.STATIC: (0.2, 1.0, 0.45), Motion.DYNAMIC: (1.0, 0.55, 0.1), Motion.KINEMATIC: (0.2, 0.75, 1.0)}
TRIGGER_COLOUR = (1.0, 0.3, 0.9)
MAX_EDGES = 100_000
MAX_LIVE_LINES = 20_000
MAX_LIVE_BODIES = 100


@dataclass
class Outline:
    """The lines of one body, two rows to a line."""

    ends: Array
    colour: tuple[float, ...]

    @cached_property
    def batch(self) -> Any:
        return types.GPUBatch(type="LINES", buf=vertex_buffer(self.ends.astype(np.float32), {"pos": slice(0, 3)}))


@dataclass
class PlacedOutline:
    outline: Outline
    matrix: Array = field(default_factory=lambda: np.eye(4))


def build_outline(colliders: Sequence[Collider]) -> Outline:
    colour = TRIGGER_COLOUR if colliders[0].trigger else COLOURS[colliders[0].motion]
    return Outline(np.vstack([_lines_of(collider) for collider in colliders]), colour)


def _lines_of(collider: Collider) -> Array:
    if collider.shape not in (Shape.SPHERE, Shape.CAPSULE):
        vertices, triangles = surface_of(collider)
        return np.asarray(vertices[_edges_of(vertices, triangles, collider.shape is Shape.MESH).ravel()])
    half, pose = collider.height / 2 if collider.shape is Shape.CAPSULE else 0.0, pose_of(collider)
    (across, along), flat = (collider.radius * CIRCLE).T, np.zeros(len(CIRCLE))
    # The two halves of a circle move apart to the caps, and straight lines join them.
    heights = along + np.where(np.arange(len(CIRCLE)) < len(CIRCLE) // 2, half, -half)
    sides = np.r_[across, collider.radius * np.array([1, 1, -1, -1])], np.r_[heights, [half, -half] * 2]
    upright = np.column_stack([*sides, np.zeros(len(sides[0]))])
    rings = [np.column_stack([across, flat + height, along]) for height in {half, -half}]
    return np.asarray(np.vstack([upright, upright[:, ::-1], *rings]) @ pose[:3, :3].T + pose[:3, 3])


def _edges_of(vertices: Array, triangles: Array, with_flat: bool) -> Array:
    """Returns each edge once, or on a dense mesh a sample. Unless `with_flat`, those inside a face are left out."""
    triangles = triangles[np.random.default_rng(0).permutation(len(triangles))[: MAX_EDGES // 3]]
    pairs = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=-1).reshape(-1, 2), axis=1)
    edges, first, numbers = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    if with_flat:
        return edges
    normals, numbers = face_planes(vertices, triangles)[0].repeat(3, axis=0), numbers.ravel()
    is_bent = np.bincount(numbers, dot(normals, normals[first][numbers]) < 0.99999, len(edges)) > 0
    return np.asarray(edges[is_bent | (np.bincount(numbers, minlength=len(edges)) == 1)])


class ColliderOutlines:
    """Those of the previewed objects. They follow their objects, and many or dense ones wait for a pause in editing."""

    def __init__(self) -> None:
        self.waits = False
        self._outlines: list[tuple[Key, Outline]] = []
        """Each as seen from the position and rotation of an object."""
        self.is_light = True

    def update(self, objects: Sequence[bpy.types.Object], engine: str, may_wait: bool) -> None:
        """Reads the colliders again. Do not call it while drawing."""
        self.waits = may_wait and not self.is_light
        if self.waits:
            return
        self._outlines = []
        if engine != "NONE" and any(map(is_collider, bpy.data.objects)):
            engine = _guess_engine(objects) if engine == "AUTO" else engine
            with suppress(OvmeshError):  # Check Export names what export would refuse.
                self._outlines = [_build(body, engine) for body in read_bodies(with_colliders(objects), Report())]
        lines = sum(len(outline.ends) // 2 for _, outline in self._outlines)
        self.is_light = lines <= MAX_LIVE_LINES and len(self._outlines) <= MAX_LIVE_BODIES

    def placed(self) -> list[PlacedOutline]:
        found: list[tuple[Any, Outline]] = [
            (obj, outline) for key, outline in self._outlines if (obj := bpy.data.objects.get(key))
        ]
        matrices = np.array([obj.matrix_world for obj, _ in found], np.float64).reshape(-1, 4, 4)
        poses = without_scale(np.nan_to_num(matrices))
        return [PlacedOutline(outline, pose) for (_, outline), pose in zip(found, poses, strict=True)]


def _guess_engine(objects: Sequence[bpy.types.Object]) -> str:
    metadata = map(ObjectMetadata.of, objects)
    return "OVERLOAD" if any(one.actors or one.engine == Engine.OVERLOAD for one in metadata) else "OGRE"


def _build(body: Body, engine: str) -> tuple[Key, Outline]:
    # A box is fitted along the axes of the body's node.
    to_world = without_scale(body.matrix) @ np.linalg.inv(Space().to_file)
    in_world = kenshi_colliders(body, Report()) if engine == "KENSHI" else body.colliders
    colliders = [transform_collider(one, np.linalg.inv(to_world)) for one in in_world]
    outline = build_outline(engine_colliders(colliders) if engine == "OVERLOAD" else colliders)
    to_holder = np.linalg.inv(without_scale(np.array(body.holder.matrix_world, np.float64))) @ to_world
    return key_of(body.holder), replace(outline, ends=outline.ends @ to_holder[:3, :3].T + to_holder[:3, 3])


def outlines_of_file(collision: Collision, to_blender: Array) -> list[Outline]:
    """Returns the outlines of a collision file's actors, as they are."""
    bodies = ([transform_collider(one, to_blender) for one in colliders_in_world(actor)] for actor in collision.actors)
    return list(map(build_outline, bodies))
