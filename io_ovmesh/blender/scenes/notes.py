"""What a scene file held that Blender has no place for, kept as JSON in a custom property of each datablock."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, Self

KEY = "_ovmesh_scene"


@dataclass
class Note:
    @classmethod
    def of(cls, block: Any) -> Self:
        if KEY not in block:
            return cls()
        stored = json.loads(block[KEY])
        return cls(**{item.name: stored[item.name] for item in fields(cls) if item.name in stored})

    def keep_on(self, block: Any) -> None:
        usual = vars(type(self)())
        if told := {name: value for name, value in vars(self).items() if value != usual[name]}:
            block[KEY] = json.dumps(told)


@dataclass
class ObjectNote(Note):
    engine: str = ""
    """Whose `extras` and `entity` these are."""
    extras: list[str] = field(default_factory=list)
    entity: dict[str, Any] = field(default_factory=dict)
    """The fields of the Entity that the object came from."""
    inactive: bool = False
    attached: bool = False
    """Whether it shared its parent's node."""
    imported_from: str = ""
    """The Overload scene, until it is exported to that."""
    actors: dict[str, int] = field(default_factory=dict)
    """The id of the object's actor, by Overload scene."""
    guids: dict[str, int] = field(default_factory=dict)
    """Its guid, by which a copy of the `.blend` knows the actor as its own."""


@dataclass
class LightNote(Note):
    """Lengths are Blender's."""

    gain: float = 1.0
    """The file's intensity over that of a light that is as bright by the inverse-square law."""
    attenuation: list[float] = field(default_factory=lambda: [0.0, 0.0, 1.0])
    reach: float = 0.0
    specular: list[float] | None = None
    falloff: float = 1.0


@dataclass
class CameraNote(Note):
    aspect: float = 0.0
    background: list[float] | None = None


@dataclass
class SceneNote(Note):
    extras: list[str] = field(default_factory=list)
    ambient: list[float] | None = None
    background: list[float] | None = None
    world_colour: list[float] | None = None
    """As it was after import. Once the user changes it, it replaces the file's two."""


@dataclass
class AssetNote(Note):
    """On a mesh or material that came from an Overload project."""

    reference: str = ""
    assets: str = ""
    """The folder in which the reference holds."""
    checksum: str = ""
    """As it was after import. While that holds, the reference goes out again in place of a new file."""
    found: bool = True
