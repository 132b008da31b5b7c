"""Reads the plain images and values of a Blender material, and notes the inputs that are more than that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import bpy

from ...model.material import BLACK, WHITE, Colour, Material, Texture, TextureChannel, Wrap
from ...model.report import Report
from ...textures.convert import LINEAR_FORMATS
from ...textures.pixels import LUMINANCE
from .compat import shader_tree
from .images import encoding_of, texture_of
from .names import name_in_file
from .sockets import Socket, source_of, surface_input_of

WRAPS: dict[str, Wrap] = {"REPEAT": "wrap", "EXTEND": "clamp", "MIRROR": "mirror", "CLIP": "border"}
CHANNELS: dict[str, TextureChannel] = {"Red": "R", "Green": "G", "Blue": "B"}
LOST_LAYERS = ("Subsurface Weight", "Coat Weight", "Sheen Weight", "Thin Film Thickness", "Anisotropic")
LOST_SHADERS = {
    **dict.fromkeys(("BSDF_GLASS", "BSDF_REFRACTION"), "refraction"),
    **dict.fromkeys(("BSDF_SHEEN", "BSDF_VELVET"), "sheen"),
    **dict.fromkeys(("BSDF_TRANSLUCENT", "SUBSURFACE_SCATTERING"), "light from within"),
    **dict.fromkeys(("BSDF_HAIR", "BSDF_HAIR_PRINCIPLED"), "hair shading"),
    "BSDF_TOON": "toon shading",
}
SHADED_ROLES = ("base", "alpha", "metallic", "roughness", "emission", "normal")
COLOUR_ROLES = ("base", "emission")
MAPPING_INPUTS = ("Location", "Rotation", "Scale")
DEEPEST_PRODUCT = 8
NON_METAL_REFLECTANCE, STRONGEST_HIGHLIGHT = 0.04, 0.15
SHEEN_REFLECTANCE, FAINTEST_SHEEN = 0.43, 0.02
"""Cycles' sheen reflects about this times its roughness squared, as a mean over a ball."""
ATTRIBUTE = "a colour attribute"
NOT_BAKED = "Shader nodes that need baking were left out"
MISSING_GROUP = "Linked node groups were not found, and were left out"
SRGB_NORMALS = "Normal maps were written as their files are; set them to Non-Color for Blender to show that"
TWO_OUTPUTS = "Materials were written as EEVEE shows them, and not as their output for Cycles does"
NO_SURFACE = "Materials whose Material Output has no surface were written in their viewport colour"
NO_SUCH_SHADING = "Shading that the engines do not have was left out"


@dataclass(frozen=True)
class _Product:
    factor: Colour = WHITE
    textures: tuple[Texture, ...] = ()
    attributes: tuple[str, ...] = ()
    """The names of colour attributes; "" is the one that renders."""

    def __mul__(self, other: "_Product") -> "_Product":
        red, green, blue = (a * b for a, b in zip(self.factor, other.factor, strict=True))
        return _Product((red, green, blue), self.textures + other.textures, self.attributes + other.attributes)

    @property
    def value(self) -> float:
        return self.factor[0] if len(set(self.factor)) == 1 else float(LUMINANCE @ self.factor)

    @property
    def is_constant(self) -> bool:
        return not (self.textures or self.attributes)


@dataclass
class Reading:
    """What was read of a material. Its textures name their UV map: `with_uv_sets` numbers them."""

    appearance: Material
    """Exact, but for the roles in `unread`, which have a guess."""
    unread: dict[str, list[str]] = field(default_factory=dict)
    """By role, the nodes that only baking can show."""
    lost: list[str] = field(default_factory=list)
    """What baking cannot show either."""
    missing: list[str] = field(default_factory=list)
    """The node groups that are linked from a file that was not found."""
    has_cycles_output: bool = False
    """Whether Cycles shows another shader than the one that was read."""
    lacks_surface: bool = False
    srgb_normal_map: str = ""
    """The image's name. Its setting is an oversight that bends all normals one way, so the file goes out as it is."""
    colour_attribute: str | None = None
    """The one that is a factor of the base colour; "" is the one that renders."""
    has_vertex_alpha: bool = False

    def report_losses(self, name: str, report: Report, is_baked: bool = False) -> None:
        for what in () if is_baked else dict.fromkeys(what for nodes in self.unread.values() for what in nodes):
            report.warn(NOT_BAKED, f"{what} in {name}")
        for what in self.lost:
            report.warn(NO_SUCH_SHADING, f"{what} in {name}")
        report.inform(SRGB_NORMALS, self.srgb_normal_map, bool(self.srgb_normal_map) and "normal" not in self.unread)
        report.warn(TWO_OUTPUTS, name, self.has_cycles_output)
        report.warn(NO_SURFACE, name, self.lacks_surface)
        for group in self.missing:
            report.warn(MISSING_GROUP, f"{group} in {name}")


def _constant(value: Any) -> _Product:
    return _Product((value, value, value) if isinstance(value, int | float) else (value[0], value[1], value[2]))


def with_uv_sets(material: Material, uv_sets: Mapping[str, int]) -> Material:
    """Numbers the UV maps of textures by `uv_sets`, in which "" is the one that renders."""
    return material.with_textures(lambda t: replace(t, uv_set=uv_sets.get(t.uv_map, uv_sets.get("", 0))))


def occlusion_inputs_of(tree: Any) -> list[Any]:
    """Reads occlusion from the group that glTF's importer uses, since Principled has no such input."""
    groups = (node for node in tree.nodes if node.type == "GROUP" and "Occlusion" in node.inputs)
    return [node.inputs["Occlusion"] for node in groups if not any(output.is_linked for output in node.outputs)]


def constant_factor_of(mix: Socket) -> float | None:
    """Returns the factor of a Mix Shader as the camera sees it; None where it varies."""
    factor = mix.input(0)
    if factor.kind == "LIGHT_PATH" and factor.socket.identifier.startswith("Is "):
        return float(factor.socket.identifier == "Is Camera Ray")
    if factor.kind in ("", "VALUE"):
        return min(max(_constant(getattr(factor.socket, "default_value", 0)).value, 0.0), 1.0)
    return None


def mirror_share_of(principled: Any) -> float:
    """Returns the share of a Principled BSDF that its IOR makes a mirror of, where that is more than a highlight."""
    ior, level = principled.inputs["IOR"], principled.inputs["Specular IOR Level"]
    if ior.is_linked or level.is_linked:
        return 0.0
    index = max(ior.default_value, 0.0)
    reflectance = min(((index - 1) / (index + 1)) ** 2 * 2 * level.default_value, 1.0)
    share = (reflectance - NON_METAL_REFLECTANCE) / (1 - NON_METAL_REFLECTANCE)
    return float(share) if reflectance > STRONGEST_HIGHLIGHT else 0.0


def colouring_layers_of(principled: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Names the inputs of a Principled BSDF's sheen and of its coat, for each of the two that changes its colour."""

    def most(name: str) -> float:
        return 1.0 if (socket := principled.inputs[name]).is_linked else float(socket.default_value)

    tint = principled.inputs["Coat Tint"]
    has_sheen = most("Sheen Weight") * most("Sheen Roughness") ** 2 * SHEEN_REFLECTANCE >= FAINTEST_SHEEN
    has_tint = most("Coat Weight") > 0 and (tint.is_linked or tint.default_value[:3] != WHITE)
    return ("Sheen Weight", "Sheen Roughness", "Sheen Tint") * has_sheen, ("Coat Weight", "Coat Tint") * has_tint


def name_texture(image: bpy.types.Image) -> Texture:
    """Returns a texture that only names its image, which costs nothing."""
    return Texture(image.name_full)


def read_sampling(source: Socket, texture: Texture) -> Texture | None:
    """Gives a texture the UV map and Mapping of an Image Texture's output; None for other coordinates."""
    node, vector = source.node, source.input("Vector")
    own = node.texture_mapping
    if node.projection != "FLAT" or any(own.translation) or any(own.rotation) or tuple(own.scale) != WHITE:
        return None
    if not vector.kind and vector.node != node and vector.node.type == "GROUP":
        return None
    if vector.kind == "MAPPING":
        given = [vector.input(name) if vector.node.inputs.get(name) else None for name in MAPPING_INPUTS]
        if vector.node.vector_type not in ("POINT", "VECTOR") or any(s and s.kind not in ("", "VALUE") for s in given):
            return None
        offset, rotation, scale = (_constant(s.socket.default_value).factor if s else BLACK for s in given)
        if any(rotation[:2]):
            return None
        texture = replace(texture, offset=offset[:2], rotation=rotation[2], scale=scale[:2])
        if not (vector := vector.input("Vector")).kind:
            return None
    uv_map = uv_map_of(vector) if vector.kind else ""
    return None if uv_map is None else replace(texture, uv_map=uv_map)


def uv_map_of(source: Socket) -> str | None:
    """Names the UV map that an output gives, "" for the one that renders; None for any other output."""
    if source.kind == "UVMAP":
        return str(source.node.uv_map)
    if source.kind == "ATTRIBUTE" and source.node.attribute_type == "GEOMETRY":
        return str(source.node.attribute_name) if source.socket.identifier in ("Vector", "Color") else None
    return "" if (source.kind, source.socket.identifier) == ("TEX_COORD", "UV") else None


class MaterialReader:
    """Without `make_texture` it keeps the images that it had to encode, so use one for a whole export."""

    def __init__(self, make_texture: Callable[[bpy.types.Image], Texture] | None = None) -> None:
        self._texture_of = make_texture or cache(texture_of)

    def read(self, material: bpy.types.Material, report: Report) -> Material:
        """Reads a material without baking. Textures name their UV map: `with_uv_sets` numbers them."""
        reading = self.examine(material)
        reading.report_losses(material.name, report)
        return reading.appearance

    def examine(self, material: bpy.types.Material) -> Reading:
        return _TreeReader(material, self._texture_of).read()


class _TreeReader:
    def __init__(self, source: Any, texture_of: Callable[[bpy.types.Image], Texture]) -> None:
        self.source, self.texture_of = source, texture_of
        self.reading = Reading(Material(name_in_file(source), two_sided=not source.use_backface_culling))
        self._alpha_attributes: tuple[str, ...] = ()

    def leave_unread(self, what: str, *roles: str) -> None:
        for role in roles:
            self.reading.unread.setdefault(role, []).append(what)

    def read(self) -> Reading:
        source, reading, output = self.source, self.reading, surface_input_of(self.source)
        surface = output.input("Surface") if output else None
        if output and output.node.inputs["Volume"].is_linked:
            reading.lost.append("the volume")
        in_cycles = output and surface_input_of(source, "CYCLES")
        if in_cycles and in_cycles != output and in_cycles.input("Surface") != surface:
            reading.has_cycles_output = True
        groups = (node for node in source.node_tree.nodes if node.type == "GROUP") if output else ()
        reading.missing = [g.node_tree.name for g in groups if g.node_tree and g.node_tree.is_missing]
        if not (surface and surface.kind) and reading.lost:
            reading.appearance = replace(reading.appearance, alpha=0.0, alpha_mode="BLEND")
            return reading
        if not (surface and surface.kind):
            tree = shader_tree(source)
            reading.lacks_surface = bool(tree and tree.nodes and not reading.missing)
            *colour, alpha = source.diffuse_color
            reading.appearance = replace(
                reading.appearance, base_colour=_constant(colour).factor, metallic=source.metallic,
                roughness=source.roughness, specular=source.specular_intensity, alpha=alpha,
                alpha_mode="BLEND" if alpha < 1 else "OPAQUE",
            )  # fmt: skip
            return reading
        shaders = [surface]
        for mixer in (shader for shader in shaders if shader.kind in ("MIX_SHADER", "ADD_SHADER")):
            shaders += [shader for shader in mixer.inputs()[-2:] if shader not in shaders]
        reading.lost += dict.fromkeys(LOST_SHADERS[shader.kind] for shader in shaders if shader.kind in LOST_SHADERS)
        reading.appearance = self.read_occlusion(self.read_surface(reading.appearance, surface))
        if output and (displacement := output.input("Displacement")).kind and not reading.appearance.unlit:
            self.leave_unread(displacement.node.name, "normal")
        if displacement.kind and source.displacement_method != "BUMP":
            reading.lost.append("the displacement of vertices")
        reading.has_vertex_alpha = bool(self._alpha_attributes)
        if self._alpha_attributes not in ((), (reading.colour_attribute,)):
            self.leave_unread(ATTRIBUTE, "alpha")
        return reading

    def read_surface(self, material: Material, shader: Socket) -> Material:
        if shader.kind in ("MIX_SHADER", "ADD_SHADER"):
            return self.read_mixed_shaders(material, shader)
        if shader.kind == "BSDF_PRINCIPLED":
            return self.read_principled(material, shader)
        if _is_clear(shader):
            return replace(material, alpha=0.0, alpha_mode="BLEND")
        if shader.kind in ("EMISSION", "BACKGROUND"):
            return replace(self.with_colour(material, self.read_glow(shader, "Color", "Strength", "base")), unlit=True)
        if shader.socket.type != "SHADER":
            return replace(self.with_colour(material, self.read_product(shader, "base")), unlit=True)
        if shader.kind and "Color" in shader.node.inputs:
            material = self.with_colour(material, self.read_product(shader.input("Color"), "base"))
        if shader.kind == "BSDF_DIFFUSE":
            return self.read_normal(replace(material, roughness=1.0, specular=0.0), shader.input("Normal"))
        self.leave_unread(shader.node.name, *SHADED_ROLES)
        return material

    def read_mixed_shaders(self, material: Material, node: Socket) -> Material:
        shaders = node.inputs()[-2:]
        is_added = node.kind == "ADD_SHADER"
        share = None if is_added else constant_factor_of(node)
        if share in (0, 1):
            return self.read_surface(material, shaders[share == 1])
        solid = [shader for shader in shaders if not _is_clear(shader) and (shader.kind or not is_added)] or shaders
        if len(solid) == 2 and is_added and "EMISSION" in (solid[0].kind, solid[1].kind):
            lit, glow = sorted(solid, key=lambda shader: shader.kind == "EMISSION")
            material, emission = self.read_surface(material, lit), self.read_glow(glow, "Color", "Strength", "emission")
            if material.unlit or any(material.emission):
                self.leave_unread(node.node.name, *SHADED_ROLES)
            texture = self.single_texture(emission, "emission")
            return replace(material, emission=emission.factor, emission_texture=texture)
        if len(solid) == 2:
            self.leave_unread(node.node.name, *SHADED_ROLES)
            return self.read_surface(material, solid[(share or 0) > 0.5])
        material = self.read_surface(material, solid[0])
        if not any(map(_is_clear, shaders)):
            return material
        if is_added:
            return replace(material, alpha_mode="ADD")
        if material.alpha_mode != "OPAQUE" or (solid[0] != shaders[1] and share is None):
            self.leave_unread(node.node.name, "alpha")
            return material
        if share is not None and solid[0] != shaders[1]:
            return replace(material, alpha=1 - share, alpha_mode="BLEND")
        return self.read_alpha(material, node.input(0))

    def read_glow(self, shader: Socket, colour: str, strength: str, role: str) -> _Product:
        """Returns the product of two inputs. If either is 0, it does not matter what feeds the other."""
        sources = shader.input(colour), shader.input(strength)
        if any(not s.kind and not any(self.read_product(s, role).factor) for s in sources):
            return _Product(BLACK)
        glow = self.read_product(sources[0], role) * self.read_number(sources[1], role)
        return glow if any(glow.factor) else _Product(BLACK)

    def read_principled(self, material: Material, shader: Socket) -> Material:
        def is_used(name: str) -> bool:
            return bool((source := shader.input(name)).kind or source.socket.default_value)

        self.reading.lost += filter(is_used, LOST_LAYERS)
        if is_used("Transmission Weight"):
            self.reading.lost.append("refraction")
            self.leave_unread("Transmission Weight", "alpha", "metallic")
        for names in filter(None, colouring_layers_of(shader.node) if self.reading.lost else ()):
            self.leave_unread(names[-1], "base")
        if mirror_share_of(shader.node):
            self.leave_unread("IOR", "base", "metallic")
        material = self.read_alpha(material, shader.input("Alpha"))
        base = self.read_product(shader.input("Base Color"), "base")
        is_black = base == _Product(BLACK) and "base" not in self.reading.unread
        if is_black and not is_used("Specular IOR Level") and is_used("Emission Strength"):
            glow = self.read_glow(shader, "Emission Color", "Emission Strength", "base")
            return replace(self.with_colour(material, glow), unlit=True)
        emission = self.read_glow(shader, "Emission Color", "Emission Strength", "emission")
        metallic, roughness, specular = (
            self.read_product(shader.input(name), role)
            for name, role in (("Metallic", "metallic"), ("Roughness", "roughness"), ("Specular IOR Level", "specular"))
        )
        if self.reading.unread.pop("specular", None) or not specular.is_constant:
            self.reading.lost.append("the specular map")
            specular = _constant(material.specular)
        return replace(
            self.read_normal(self.with_colour(material, base), shader.input("Normal")),
            metallic=metallic.value, metallic_texture=self.single_texture(metallic, "metallic"),
            roughness=roughness.value, roughness_texture=self.single_texture(roughness, "roughness"),
            specular=specular.value,
            emission=emission.factor, emission_texture=self.single_texture(emission, "emission"),
        )  # fmt: skip

    def with_colour(self, material: Material, colour: _Product) -> Material:
        base, detail, *_ = (*colour.textures, None, None)
        for name in [*(texture.name for texture in colour.textures[2:]), *(ATTRIBUTE for _ in colour.attributes[1:])]:
            self.leave_unread(name, "base")
        self.reading.colour_attribute = next(iter(colour.attributes), None)
        return replace(
            material, base_colour=colour.factor, base_texture=base, detail_texture=detail,
            vertex_colour=bool(colour.attributes),
        )  # fmt: skip

    def single_texture(self, product: _Product, role: str) -> Texture | None:
        for name in [*(texture.name for texture in product.textures[1:]), *(ATTRIBUTE for _ in product.attributes)]:
            self.leave_unread(name, role)
        return product.textures[0] if product.textures else None

    def read_alpha(self, material: Material, source: Socket) -> Material:
        """Reads alpha. A cut-out is a comparison or a rounding, as glTF's importer also builds it."""
        operation, threshold = source.node.operation if source.kind == "MATH" else "", None
        if (
            operation == "SUBTRACT"
            and (below := source.input(1)).kind == "MATH"
            and below.node.operation == "LESS_THAN"
            and self.read_constant(source.input(0), "alpha") == 1
        ):
            source, threshold = below.input(0), self.read_constant(below.input(1), "alpha")
        elif operation in ("GREATER_THAN", "ROUND"):
            threshold = 0.5 if operation == "ROUND" else self.read_constant(source.input(1), "alpha")
            source = source.input(0)
        alpha = self.read_product(source, "alpha")
        self._alpha_attributes = alpha.attributes
        texture = self.single_texture(replace(alpha, attributes=()), "alpha")
        material = replace(material, alpha=alpha.value, alpha_texture=texture)
        if threshold is not None:
            return replace(material, alpha_mode="CLIP", alpha_threshold=threshold)
        # A dithered surface sorts itself in Blender.
        is_cut_out = alpha.value == 1 and bool(alpha.textures) and self.source.surface_render_method == "DITHERED"
        blends = alpha.value < 1 or not alpha.is_constant
        return replace(material, alpha_mode="BLEND" if blends else "OPAQUE", blends_with_depth=is_cut_out)

    def read_normal(self, material: Material, source: Socket) -> Material:
        if source.kind == "BUMP":
            if source.input("Height").kind:
                self.leave_unread(source.node.name, "normal")
            source = source.input("Normal")
        if source.kind == "NORMAL_MAP" and source.node.space == "TANGENT":
            colour = self.read_product(source.input("Color"), "normal")
            texture = self.single_texture(colour, "normal")
            is_plain = colour.factor == (WHITE if texture else (0.5, 0.5, 1)) and (
                texture is None or texture.channel == "RGB"
            )
            if not is_plain or (texture and getattr(source.node, "convention", "") == "DIRECTX"):
                self.leave_unread(source.node.name, "normal")
            strength = self.read_constant(source.input("Strength"), "normal")
            return replace(material, normal_texture=texture, normal_strength=strength)
        if source.kind and (source.kind, source.socket.identifier) != ("NEW_GEOMETRY", "Normal"):
            self.leave_unread(source.node.name, "normal")
        return material

    def read_occlusion(self, material: Material) -> Material:
        sources = (source_of(socket) for socket in occlusion_inputs_of(self.source.node_tree))
        if (source := next((found for found in sources if found.kind), None)) is None:
            return material
        texture = self.single_texture(self.read_product(source, "occlusion"), "occlusion")
        return replace(material, occlusion_texture=texture)

    def read_constant(self, source: Socket, role: str) -> float:
        if not (product := self.read_product(source, role)).is_constant:
            self.leave_unread(source.node.name, role)
        return product.value

    def read_number(self, source: Socket, role: str, depth: int = 0) -> _Product:
        """Reads what feeds an input that takes a number, which turns a colour grey."""
        product = self.read_product(source, role, depth)
        if role in COLOUR_ROLES and (product.attributes or any(t.channel == "RGB" for t in product.textures)):
            self.leave_unread(source.node.name, role)
        return replace(product, factor=_constant(product.value).factor)

    def read_product(self, source: Socket, role: str, depth: int = 0) -> _Product:
        kind, node = source.kind, source.node
        if kind in ("", "RGB", "VALUE"):
            return _constant(getattr(source.socket, "default_value", 1))
        if kind == "TEX_IMAGE" and node.image:
            if source.socket.identifier == "Alpha" and node.image.alpha_mode == "NONE" and node.extension != "CLIP":
                return _Product()
            return _Product(textures=(self.read_texture(source, role),))
        is_attribute = kind == "VERTEX_COLOR" or (
            kind == "ATTRIBUTE" and node.attribute_type == "GEOMETRY" and node.attribute_name
        )
        if is_attribute and source.socket.identifier == ("Alpha" if role == "alpha" else "Color"):
            return _Product(attributes=(node.layer_name if kind == "VERTEX_COLOR" else node.attribute_name,))
        if depth < DEEPEST_PRODUCT and (known := self.read_operation(source, role, depth + 1)):
            return known
        self.leave_unread(node.name, role)
        image = next((found for found in source.upstream() if found.kind == "TEX_IMAGE" and found.node.image), None)
        if image:
            return self.read_product(image, role)
        return _constant(self.source.diffuse_color if source.socket.type == "RGBA" else 0.5)

    def read_operation(self, source: Socket, role: str, depth: int) -> _Product | None:
        kind, node, inputs = source.kind, source.node, source.inputs()
        product = None
        if kind in ("MATH", "VECT_MATH") and node.operation == "MULTIPLY":
            read = self.read_number if kind == "MATH" else self.read_product
            product = read(inputs[0], role, depth) * read(inputs[1], role, depth)
        elif kind == "SEPARATE_COLOR" and node.mode == "RGB":
            whole, channel = self.read_product(inputs[0], role, depth), CHANNELS[source.socket.identifier]
            textures = tuple(replace(t, channel=channel) if t.channel == "RGB" else t for t in whole.textures)
            factor = _constant(whole.factor["RGB".index(channel)]).factor
            product = None if whole.attributes else _Product(factor, textures)
        elif (kind == "MIX_RGB" or (kind == "MIX" and node.data_type == "RGBA")) and not inputs[0].kind:
            product = self.read_colour_mix(inputs, node.blend_type, role, depth)
        is_clamped = getattr(node, "use_clamp", False) or getattr(node, "clamp_result", False)
        return None if product and is_clamped and not all(0 <= part <= 1 for part in product.factor) else product

    def read_colour_mix(self, inputs: list[Socket], mode: str, role: str, depth: int) -> _Product | None:
        share = self.read_product(inputs[0], role).value
        if share == 0 or (share == 1 and mode == "MIX"):
            return self.read_product(inputs[2 if share else 1], role, depth)
        if mode == "MULTIPLY" and 0 < share <= 1:
            first, second = self.read_product(inputs[1], role, depth), self.read_product(inputs[2], role, depth)
            if share == 1 or second.is_constant:
                return first * replace(second, factor=_constant([1 - share + share * v for v in second.factor]).factor)
        return None

    def read_texture(self, source: Socket, role: str) -> Texture:
        node, image = source.node, source.node.image
        texture = replace(
            self.texture_of(image), channel="A" if source.socket.identifier == "Alpha" else "RGB",
            wrap=WRAPS[node.extension], nearest=node.interpolation == "Closest",
        )  # fmt: skip
        if image.source in ("TILED", "SEQUENCE", "MOVIE"):
            self.leave_unread(f"all but one picture of {image.name}", role)
        if role == "normal" and _is_srgb_by_oversight(image):
            self.reading.srgb_normal_map = image.name
        elif role in SHADED_ROLES and texture.channel == "RGB" and encoding_of(image) != _encoding_for(role, image):
            self.leave_unread(f"the colour space of {image.name}", role)
        if role in COLOUR_ROLES and image.alpha_mode == "PREMUL" and node.outputs["Alpha"].is_linked:
            self.leave_unread(f"the premultiplied alpha of {image.name}", role)
        vector = source.input("Vector")
        if any(found.kind == "VECT_TRANSFORM" and found.node.convert_to == "CAMERA" for found in vector.upstream()):
            return replace(texture, spherical=True)
        if (sampled := read_sampling(source, texture)) is None:
            self.leave_unread(f"the mapping of {texture.name}", role)
        elif texture.channel == "A" and node.extension == "CLIP" and sampled.is_transformed and _is_opaque(image):
            self.leave_unread(f"the edge of {image.name}", role)
        return sampled or texture


def _is_clear(shader: Socket) -> bool:
    """Tells whether it is a Transparent BSDF with no tint."""
    if shader.kind != "BSDF_TRANSPARENT":
        return False
    colour = shader.input("Color")
    return not colour.kind and _constant(colour.socket.default_value).factor == WHITE


def _encoding_for(role: str, image: Any) -> str:
    """Returns the encoding that an engine's material, or our conversion for it, takes an image's file to have."""
    is_linear_file = image.filepath_raw.lower().endswith(LINEAR_FORMATS) and not image.is_dirty
    return "sRGB" if role in COLOUR_ROLES and not is_linear_file else "linear"


def _is_srgb_by_oversight(image: Any) -> bool:
    """Tells whether Blender darkens the values that a normal map's file holds."""
    is_painted_in_floats = (image.is_dirty or image.source == "GENERATED") and image.is_float
    return encoding_of(image) == "sRGB" and not is_painted_in_floats


def _is_opaque(image: Any) -> bool:
    """Tells whether its file may have no alpha. A GPU then gives the border none either."""
    return image.is_dirty or image.source != "FILE" or image.alpha_mode == "NONE" or image.depth not in (32, 64, 128)
