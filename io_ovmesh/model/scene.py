"""Scenes of either engine, in the file's own axes and units. Quaternions are w, x, y, z; angles are radians."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np

from .animation import BoneTrack
from .collider import Collider
from .errors import OvmeshError
from .vertices import Array

Colour = tuple[float, ...]
UserData = dict[str, bool | int | float | str]
WHITE = (1.0, 1.0, 1.0)


class Engine(StrEnum):
    """Ogre passes scale down axis by axis and aims along -Z; Overload multiplies matrices and aims along +Z."""

    OGRE = "ogre"
    OVERLOAD = "overload"


@dataclass(eq=False, kw_only=True)
class HasExtras:
    """Holds what a file's element has and the model has no place for. It is written back for the same engine."""

    attributes: dict[str, str] = field(default_factory=dict)
    extras: list[str] = field(default_factory=list)
    """The element's content, as XML."""


@dataclass
class Entity(HasExtras):
    """A mesh or model that a node shows."""

    mesh: str
    name: str = ""
    material: str = ""
    """Replaces every material of the mesh."""
    materials: dict[int, str] = field(default_factory=dict)
    """By submesh, or by Overload's material index."""
    visible: bool = True
    casts_shadows: bool = True
    clip: str | None = None
    """The skeleton clip that Overload plays; None for a model that is not skinned."""
    user_data: UserData = field(default_factory=dict)


@dataclass
class Light(HasExtras):
    kind: str = "point"
    """point, spot, directional, rect or ambient."""
    name: str = ""
    colour: Colour = WHITE
    specular: Colour | None = None
    intensity: float = math.pi
    """Irradiance before attenuation, or at a rect light's surface. In a `.scene` it is pi times `powerScale`."""
    attenuation: tuple[float, ...] = (1.0, 0.0, 0.0)
    """The constant, linear and quadratic terms by which it is divided."""
    reach: float = 100_000.0
    cone: tuple[float, ...] = (math.radians(30), math.radians(40))
    """A spot's inner and outer angle, from side to side."""
    falloff: float = 1.0
    size: tuple[float, ...] = (1.0, 1.0)
    visible: bool = True
    casts_shadows: bool = True
    user_data: UserData = field(default_factory=dict)
    matched_at: float = field(default=0.0, compare=False)
    """Of an imported light, the distance at which Blender's is as bright. No file holds it."""

    def divisor_at(self, distance: float) -> float:
        divisor = sum(term * distance**power for power, term in enumerate(self.attenuation))
        return divisor if divisor > 0 else 1.0


@dataclass
class Camera(HasExtras):
    name: str = ""
    fov: float = math.radians(45)
    """From the bottom of the picture to its top."""
    aspect: float = 4 / 3
    orthographic: bool = False
    height: float = 10.0
    """Of an orthographic view."""
    near: float = 0.1
    far: float = 100_000.0
    background: Colour | None = None
    user_data: UserData = field(default_factory=dict)


@dataclass(eq=False)
class NodeClip(HasExtras):
    """Keys relative to the node's own transform, as a bone's are to its bind pose."""

    name: str
    length: float
    track: BoneTrack
    enabled: bool = False
    loops: bool = False
    spline: bool = False
    spherical: bool = False


@dataclass(eq=False, repr=False)
class Node(HasExtras):
    """A transform relative to the parent, which is a place in `Scene.nodes`."""

    name: str
    parent: int | None = None
    position: Array = field(default_factory=np.zeros(3).copy)
    rotation: Array = field(default_factory=np.array([1.0, 0, 0, 0]).copy)
    scale: Array = field(default_factory=np.ones(3).copy)
    entities: list[Entity] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)
    cameras: list[Camera] = field(default_factory=list)
    clips: list[NodeClip] = field(default_factory=list)
    user_data: UserData = field(default_factory=dict)
    active: bool = True
    actor_id: int = 0
    guid: int = 0
    colliders: list[Collider] = field(default_factory=list)
    """Together they are one rigid body."""

    def __repr__(self) -> str:
        return f"Node({self.name!r}, parent={self.parent}, meshes {[entity.mesh for entity in self.entities]})"

    @property
    def is_moved(self) -> bool:
        return bool(self.position.any() or self.rotation[1:].any() or (self.scale != 1).any())


@dataclass(eq=False, repr=False)
class Scene(HasExtras):
    """The content of a `.scene`, `.ovscene` or `.ovprefab` file."""

    nodes: list[Node] = field(default_factory=list)
    engine: Engine = Engine.OGRE
    ambient: Colour | None = None
    background: Colour | None = None
    main_camera: int | None = None
    """The node of the camera that the game starts with."""
    user_data: UserData = field(default_factory=dict)
    dialect: list[str] = field(default_factory=list)
    """What was read here, but is ignored by the engine's own loader."""
    path: Path | None = None

    def __repr__(self) -> str:
        return f"Scene({len(self.nodes):,} nodes, {len({entity.mesh for entity in self.entities()}):,} meshes)"

    def entities(self) -> list[Entity]:
        return [entity for node in self.nodes for entity in node.entities]

    def colliders(self) -> list[Collider]:
        return [collider for node in self.nodes for collider in node.colliders]

    def mesh_uses(self) -> Counter[str]:
        return Counter(entity.mesh for entity in self.entities() if entity.mesh)

    def collision_meshes(self) -> list[str]:
        return list(dict.fromkeys(collider.file for collider in self.colliders() if collider.file))

    def material_names(self) -> list[str]:
        return sorted(
            {name for entity in self.entities() for name in (entity.material, *entity.materials.values())} - {""}
        )

    def children(self) -> dict[int | None, list[int]]:
        """Returns the places of each node's children; the top nodes are under None."""
        children: dict[int | None, list[int]] = {}
        for place, node in enumerate(self.nodes):
            children.setdefault(node.parent, []).append(place)
        return children

    def generations(self) -> list[list[int]]:
        """Returns the places of the top nodes, then of their children, and so on."""
        children = self.children()
        found = [children.get(None, [])]
        while found[-1]:
            found.append([child for place in found[-1] for child in children.get(place, ())])
        if stranded := set(range(len(self.nodes))).difference(*found):
            place = f"node {self.nodes[min(stranded)].name!r}"
            raise OvmeshError("its parents form a cycle and never reach the top", place=place)
        return found[:-1]
