"""What a scene file held that Blender has no place for, kept as JSON in a custom property of each datablock."""

from dataclasses import dataclass, field
from typing import Any, Self

from ...model.scene import HasExtras, UserData
from .metadata import CUSTOM_PROPERTY, Metadata


@dataclass
class ElementMetadata(Metadata, HasExtras):
    """Keeps the attributes and extras of a file's element. Actions use it as it is."""

    PROPERTY = CUSTOM_PROPERTY

    def take_extras(self, holder: HasExtras) -> Self:
        self.attributes, self.extras = holder.attributes, holder.extras
        return self

    def give_extras(self, holder: HasExtras) -> None:
        holder.attributes, holder.extras = self.attributes, self.extras


@dataclass
class ObjectMetadata(ElementMetadata):
    engine: str = ""
    """Whose `extras` and `entity` these are."""
    entity: dict[str, Any] = field(default_factory=dict)
    """The fields of the Entity that the object came from."""
    node_user_data: UserData = field(default_factory=dict)
    """The node's values for the names that its entity has too."""
    data_name: str = ""
    """The name of the light or camera, where that was not its node's."""
    collider: dict[str, str] = field(default_factory=dict)
    """The name and file of the collider that became the object's own rigid body shape, in an Ogre scene."""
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
class LightMetadata(ElementMetadata):
    """Lengths are Blender's."""

    gain: float = 1.0
    """The file's intensity over that of a light that is as bright by the inverse-square law."""
    attenuation: list[float] = field(default_factory=lambda: [0.0, 0.0, 1.0])
    matched_at: float = 0.0
    reach: float = 0.0
    specular: list[float] | None = None
    falloff: float = 1.0


@dataclass
class CameraMetadata(ElementMetadata):
    aspect: float = 0.0
    background: list[float] | None = None


@dataclass
class SceneMetadata(ElementMetadata):
    ambient: list[float] | None = None
    background: list[float] | None = None
    world_colour: list[float] | None = None
    """As it was after import. Once the user changes it, it replaces the file's two."""
    axes: str = ""
    unit_size: float = 1.0
    """With `axes`, the space of the first `.scene` file, which is that of the extras."""
    repeated_ids: list[str] = field(default_factory=list)
    """Those that a file itself gave to several elements."""
    shading: str = ""
    """That of the first `.scene` file's materials, for which its light was converted."""
    world_checksum: str = ""
    """As it was after the import of a sky. Once the user changes the world, it replaces that sky."""
    sky_engine: str = ""
    """Whose scene that was."""
    shows_sky: bool = False
    shows_fog: bool = False


@dataclass
class AssetMetadata(Metadata):
    """On a mesh or material that came from an Overload project."""

    PROPERTY = CUSTOM_PROPERTY

    reference: str = ""
    assets: str = ""
    """The folder in which the reference holds."""
    checksum: str = ""
    """As it was after import. While that holds, the reference goes out again in place of a new file."""
    found: bool = True
