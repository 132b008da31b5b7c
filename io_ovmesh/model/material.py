"""Materials: as they look, in no engine's terms, and as a script defines them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

Colour = tuple[float, float, float]
"""Linear."""
Wrap = Literal["wrap", "clamp", "mirror", "border"]
TextureChannel = Literal["RGB", "R", "G", "B", "A"]
AlphaMode = Literal["OPAQUE", "CLIP", "BLEND", "ADD"]

WHITE: Colour = (1.0, 1.0, 1.0)
BLACK: Colour = (0.0, 0.0, 0.0)
TEXTURE_ROLES = ("base", "detail", "alpha", "metallic", "roughness", "normal", "emission", "occlusion")
"""A material has the field `ROLE_texture` for each."""
BUILT_IN = ("BaseWhite", "BaseWhiteNoLighting", "DefaultSettings")


def to_linear(value: float) -> float:
    return value / 12.92 if value <= 0.04045 else float(((value + 0.055) / 1.055) ** 2.4)


def to_srgb(value: float) -> float:
    return value * 12.92 if value <= 0.0031308 else float(1.055 * value ** (1 / 2.4) - 0.055)


@dataclass(frozen=True)
class Texture:
    """An image, and how it is sampled. One with neither `path` nor `content` was not found."""

    name: str
    """A file name whose suffix fits the bytes. It may be unsafe to write to, and two images may share it."""
    path: Path | None = None
    content: bytes | None = field(default=None, repr=False)
    """The whole file, for an image that is not on disk as it is."""
    unsaved: bool = False
    """Whether the pixels were painted or generated in Blender, which makes an imported material an edited one."""
    channel: TextureChannel = "RGB"
    uv_set: int = 0
    uv_map: str = ""
    """Blender's name for the UV set; empty is the one that renders."""
    spherical: bool = False
    """Looked up by the normal as the camera sees it, and not by UV."""
    wrap: Wrap = "wrap"
    nearest: bool = False
    scale: tuple[float, float] = (1.0, 1.0)
    rotation: float = 0.0
    offset: tuple[float, float] = (0.0, 0.0)
    """UVs, with V up, are scaled, then turned anticlockwise by radians, then offset."""

    @property
    def found(self) -> bool:
        return self.path is not None or self.content is not None

    @property
    def source(self) -> object:
        """Equal for two textures of one image."""
        return self.path or self.content or self.name

    @property
    def is_transformed(self) -> bool:
        return (self.scale, self.rotation, self.offset) != ((1, 1), 0, (0, 0))


@dataclass(frozen=True)
class Material:
    """Metal-roughness values. Each texture multiplies its value."""

    name: str
    base_colour: Colour = WHITE
    base_texture: Texture | None = None
    detail_texture: Texture | None = None
    """A second factor of the base colour, such as a light map."""
    vertex_colour: bool = False
    unlit: bool = False
    """The base colour is shown as it is."""
    alpha: float = 1.0
    alpha_texture: Texture | None = None
    alpha_mode: AlphaMode = "OPAQUE"
    alpha_threshold: float = 0.5
    blends_with_depth: bool = False
    """A blended surface still hides what is drawn behind it later, as leaves and hair must."""
    metallic: float = 0.0
    metallic_texture: Texture | None = None
    roughness: float = 0.5
    roughness_texture: Texture | None = None
    specular: float = 0.5
    """The strength of highlights on non-metals; 0.5 is that of most real ones."""
    normal_texture: Texture | None = None
    """In tangent space, with green up."""
    normal_strength: float = 1.0
    emission: Colour = BLACK
    """Strength included, so it may exceed 1."""
    emission_texture: Texture | None = None
    occlusion_texture: Texture | None = None
    two_sided: bool = False

    def textures(self) -> dict[str, Texture]:
        """Returns the textures by role."""
        return {role: texture for role in TEXTURE_ROLES if (texture := getattr(self, f"{role}_texture"))}

    def with_textures(self, change: Callable[[Texture], Texture]) -> "Material":
        changed: dict[str, Any] = {f"{role}_texture": change(texture) for role, texture in self.textures().items()}
        return replace(self, **changed)


@dataclass(frozen=True)
class Statement:
    """A property of an Ogre script or, with `children`, an object."""

    keyword: str
    values: tuple[str, ...] = ()
    children: "tuple[Statement, ...] | None" = None
    bases: tuple[str, ...] = ()
    """Those that were not found, and so are left for the engine to resolve."""
    imports: tuple[tuple[str, str], ...] = ()
    """What such a definition imports, and from which script that was not found."""

    @property
    def is_unresolved(self) -> bool:
        return any(inner.bases or inner.imports for inner in self.walk())

    @property
    def name(self) -> str:
        return self.values[0] if self.values else ""

    @property
    def properties(self) -> "list[Statement]":
        return [child for child in self.children or () if child.children is None]

    @property
    def blocks(self) -> "list[Statement]":
        """Its objects, of any keyword."""
        return [child for child in self.children or () if child.children is not None]

    def objects(self, keyword: str) -> "list[Statement]":
        return [child for child in self.children or () if child.keyword == keyword and child.children is not None]

    def get(self, keyword: str) -> tuple[str, ...]:
        """Returns the values of a property. Of several, the last counts."""
        found = (c.values for c in reversed(self.children or ()) if c.keyword == keyword and c.children is None)
        return next(found, ())

    def walk(self) -> "Iterator[Statement]":
        yield self
        for child in self.children or ():
            yield from child.walk()


@dataclass(frozen=True)
class Datablock:
    """A material of Ogre-Next's JSON, with its samplers and other blocks in place of their names."""

    keyword: str
    """`pbs`, `unlit`, or a game's own kind."""
    name: str
    fields: dict[str, Any]


Definition = Statement | Datablock


@dataclass(frozen=True)
class SourceFile:
    """A library as it was read, which tells whether it was changed since."""

    content: bytes
    suffix: str
    materials: tuple[Material, ...]
    definitions: tuple[Definition, ...]


@dataclass
class MaterialLibrary:
    """A `.material` or `.material.json` file."""

    materials: list[Material] = field(default_factory=list)
    """How each material looks. One that is changed or added here is written anew."""
    definitions: list[Definition] = field(default_factory=list)
    """All that the file defines, with inheritance and variables resolved."""
    source: SourceFile | None = field(default=None, repr=False)
    path: Path | None = None
