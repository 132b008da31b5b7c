"""Reads what an engine can show of a Blender material."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...model.material import BLACK, WHITE, Colour, Material, Texture, TextureChannel, Wrap
from ...model.report import Report
from . import compat
from .images import texture_of
from .names import name_in_file
from .sockets import Socket, source_of

WRAPS: dict[str, Wrap] = {"REPEAT": "wrap", "EXTEND": "clamp", "MIRROR": "mirror", "CLIP": "border"}
CHANNELS: dict[str, TextureChannel] = {"Red": "R", "Green": "G", "Blue": "B"}
PRINCIPLED_INPUTS = ("Base Color", "Metallic", "Roughness", "Specular IOR Level", "Emission Color", "Emission Strength")
LOST_LAYERS = ("Transmission Weight", "Subsurface Weight", "Coat Weight", "Sheen Weight")
DEEPEST_PRODUCT = 8
NOT_EXPORTED = "Shader nodes that an engine cannot show were left out; bake them to an image"


@dataclass(frozen=True)
class _Product:
    factor: Colour = WHITE
    textures: tuple[Texture, ...] = ()
    vertex_colour: bool = False

    def __mul__(self, other: "_Product") -> "_Product":
        red, green, blue = (a * b for a, b in zip(self.factor, other.factor, strict=True))
        return _Product((red, green, blue), self.textures + other.textures, self.vertex_colour or other.vertex_colour)

    @property
    def value(self) -> float:
        return self.factor[0] if len(set(self.factor)) == 1 else sum(self.factor) / 3

    @property
    def is_constant(self) -> bool:
        return not (self.textures or self.vertex_colour)


def _constant(value: Any) -> _Product:
    return _Product((value, value, value) if isinstance(value, int | float) else (value[0], value[1], value[2]))


def with_uv_sets(material: Material, uv_sets: Mapping[str, int]) -> Material:
    """`uv_sets` has the number of each UV map's name, and of "" for the one that renders."""
    return material.with_textures(lambda t: replace(t, uv_set=uv_sets.get(t.uv_map, uv_sets.get("", 0))))


class MaterialReader:
    """Keeps the images that it had to encode, so use one for a whole export."""

    def __init__(self) -> None:
        self._textures: dict[bpy.types.Image, Texture] = {}

    def read(self, material: bpy.types.Material, report: Report) -> Material:
        """Textures name their UV map: `with_uv_sets` numbers them."""
        return _TreeReader(material, self._textures, report).read()


class _TreeReader:
    def __init__(self, source: Any, textures: dict[bpy.types.Image, Texture], report: Report) -> None:
        self.source, self.textures, self.report = source, textures, report

    def warn_of_loss(self, what: str) -> None:
        self.report.warn(NOT_EXPORTED, f"{what} in {self.source.name}")

    def read(self) -> Material:
        source = self.source
        material = Material(name_in_file(source), two_sided=not source.use_backface_culling)
        tree = compat.shader_tree(source)
        output = tree and (tree.get_output_node("EEVEE") or tree.get_output_node("CYCLES"))
        surface = source_of(output.inputs["Surface"]) if output else None
        if surface and surface.kind:
            return self.read_occlusion(self.read_surface(material, surface), tree)
        *colour, alpha = source.diffuse_color
        return replace(
            material, base_colour=_constant(colour).factor, metallic=source.metallic, roughness=source.roughness,
            specular=source.specular_intensity, alpha=alpha, alpha_mode="BLEND" if alpha < 1 else "OPAQUE",
        )  # fmt: skip

    def read_surface(self, material: Material, shader: Socket) -> Material:
        if shader.kind in ("MIX_SHADER", "ADD_SHADER"):
            return self.read_mixed_shaders(material, shader)
        if shader.kind == "BSDF_PRINCIPLED":
            return self.read_principled(material, shader)
        if shader.kind == "BSDF_TRANSPARENT":
            return replace(material, alpha=0.0, alpha_mode="BLEND")
        if shader.kind in ("EMISSION", "BACKGROUND"):
            shown = self.read_product(shader.input("Color")) * self.read_product(shader.input("Strength"))
            return replace(self.with_colour(material, shown), unlit=True)
        if shader.socket.type != "SHADER":
            return replace(self.with_colour(material, self.read_product(shader)), unlit=True)
        if shader.kind and "Color" in shader.node.inputs:
            material = self.with_colour(material, self.read_product(shader.input("Color")))
        if shader.kind == "BSDF_DIFFUSE":
            return self.read_normal(replace(material, roughness=1.0, specular=0.0), shader.input("Normal"))
        self.warn_of_loss(shader.node.name)
        return material

    def read_mixed_shaders(self, material: Material, node: Socket) -> Material:
        shaders = node.inputs()[-2:]
        solid = [shader for shader in shaders if shader.kind not in ("", "BSDF_TRANSPARENT")] or shaders
        if len(solid) == 2 and node.kind == "ADD_SHADER" and "EMISSION" in (solid[0].kind, solid[1].kind):
            lit, glow = sorted(solid, key=lambda shader: shader.kind == "EMISSION")
            emission = self.read_product(glow.input("Color")) * self.read_product(glow.input("Strength"))
            return replace(
                self.read_surface(material, lit),
                emission=emission.factor,
                emission_texture=self.single_texture(emission),
            )
        if len(solid) == 2:
            self.warn_of_loss(node.node.name)
            factor = node.input(0)
            second = node.kind == "MIX_SHADER" and not factor.kind and factor.socket.default_value > 0.5
            return self.read_surface(material, solid[second])
        material = self.read_surface(material, solid[0])
        if not any(shader.kind == "BSDF_TRANSPARENT" for shader in shaders):
            return material
        if node.kind == "ADD_SHADER":
            return replace(material, alpha_mode="ADD")
        if (factor := node.input(0)).kind == "LIGHT_PATH":
            return material
        if solid[0] == shaders[1]:
            return self.read_alpha(material, factor)
        if factor.kind:
            self.warn_of_loss(node.node.name)
            return material
        return replace(material, alpha=1 - factor.socket.default_value, alpha_mode="BLEND")

    def read_principled(self, material: Material, shader: Socket) -> Material:
        base, metallic, roughness, specular, glow, strength = (
            self.read_product(shader.input(name))
            for name in PRINCIPLED_INPUTS
        )  # fmt: skip
        for name in LOST_LAYERS:
            if (layer := shader.input(name)).kind or layer.socket.default_value:
                self.warn_of_loss(name)
        emission = glow * strength if any((glow * strength).factor) else _Product(BLACK)
        material = self.read_alpha(material, shader.input("Alpha"))
        if base == _Product(BLACK) and specular.value == 0 and strength.value:
            return replace(self.with_colour(material, glow * strength), unlit=True)
        if not specular.is_constant:
            self.warn_of_loss("the specular map")
        return replace(
            self.read_normal(self.with_colour(material, base), shader.input("Normal")),
            metallic=metallic.value, metallic_texture=self.single_texture(metallic),
            roughness=roughness.value, roughness_texture=self.single_texture(roughness),
            specular=specular.value if specular.is_constant else material.specular,
            emission=emission.factor, emission_texture=self.single_texture(emission),
        )  # fmt: skip

    def with_colour(self, material: Material, colour: _Product) -> Material:
        base, detail, *_ = (*colour.textures, None, None)
        for texture in colour.textures[2:]:
            self.warn_of_loss(texture.name)
        return replace(
            material, base_colour=colour.factor, base_texture=base, detail_texture=detail,
            vertex_colour=colour.vertex_colour,
        )  # fmt: skip

    def single_texture(self, product: _Product) -> Texture | None:
        for name in [texture.name for texture in product.textures[1:]] + ["a colour attribute"] * product.vertex_colour:
            self.warn_of_loss(name)
        return product.textures[0] if product.textures else None

    def read_alpha(self, material: Material, source: Socket) -> Material:
        """Cut-outs are a comparison or a rounding, as glTF's importer also builds them."""
        operation, threshold = source.node.operation if source.kind == "MATH" else "", None
        if (
            operation == "SUBTRACT"
            and (below := source.input(1)).kind == "MATH"
            and below.node.operation == "LESS_THAN"
        ):
            source, threshold = below.input(0), self.read_product(below.input(1)).value
        elif operation in ("GREATER_THAN", "ROUND"):
            source, threshold = (
                source.input(0),
                0.5 if operation == "ROUND" else self.read_product(source.input(1)).value,
            )
        alpha = self.read_product(source)
        material = replace(
            material, alpha=alpha.value, alpha_texture=self.single_texture(replace(alpha, vertex_colour=False))
        )
        if threshold is not None:
            return replace(material, alpha_mode="CLIP", alpha_threshold=threshold)
        # A dithered surface sorts itself in Blender.
        is_cut_out = alpha.value == 1 and bool(alpha.textures) and self.source.surface_render_method == "DITHERED"
        blends = alpha.value < 1 or not alpha.is_constant
        return replace(material, alpha_mode="BLEND" if blends else "OPAQUE", blends_with_depth=is_cut_out)

    def read_normal(self, material: Material, source: Socket) -> Material:
        if source.kind == "BUMP":
            self.warn_of_loss(source.node.name)
            source = source.input("Normal")
        if source.kind == "NORMAL_MAP" and source.node.space == "TANGENT":
            texture, strength = (
                self.single_texture(self.read_product(source.input("Color"))),
                self.read_product(source.input("Strength")),
            )
            return replace(material, normal_texture=texture, normal_strength=strength.value)
        if source.kind:
            self.warn_of_loss(source.node.name)
        return material

    def read_occlusion(self, material: Material, tree: Any) -> Material:
        """Principled has no such input; glTF's importer puts it on a group of its own."""
        inputs = (
            node.inputs["Occlusion"] for node in tree.nodes if node.type == "GROUP" and "Occlusion" in node.inputs
        )
        images = (self.read_product(found) for socket in inputs if (found := source_of(socket)).kind)
        return replace(material, occlusion_texture=next((t for product in images for t in product.textures), None))

    def read_product(self, source: Socket, depth: int = 0) -> _Product:
        kind, node = source.kind, source.node
        if kind in ("", "RGB", "VALUE"):
            return _constant(getattr(source.socket, "default_value", 1))
        if kind == "TEX_IMAGE" and node.image:
            return _Product(textures=(self.read_texture(source),))
        if kind in ("VERTEX_COLOR", "ATTRIBUTE"):
            return _Product(vertex_colour=True)
        if depth < DEEPEST_PRODUCT and (known := self.read_operation(source, depth + 1)):
            return known
        self.warn_of_loss(node.name)
        image = next((found for found in source.upstream() if found.kind == "TEX_IMAGE" and found.node.image), None)
        if image:
            return self.read_product(image)
        return _constant(self.source.diffuse_color if source.socket.type == "RGBA" else 0.5)

    def read_operation(self, source: Socket, depth: int) -> _Product | None:
        kind, node, inputs = source.kind, source.node, source.inputs()
        if kind in ("MATH", "VECT_MATH") and node.operation == "MULTIPLY":
            return self.read_product(inputs[0], depth) * self.read_product(inputs[1], depth)
        if kind == "SEPARATE_COLOR" and node.mode == "RGB":
            whole, channel = self.read_product(inputs[0], depth), CHANNELS[source.socket.identifier]
            factor = _constant(whole.factor["RGB".index(channel)]).factor
            return replace(whole, factor=factor, textures=tuple(replace(t, channel=channel) for t in whole.textures))
        if kind in ("MIX", "MIX_RGB") and not inputs[0].kind:
            share, mode = self.read_product(inputs[0]).value, node.blend_type
            if share == 0 or (share == 1 and mode == "MIX"):
                return self.read_product(inputs[2 if share else 1], depth)
            if mode == "MULTIPLY":
                first, second = self.read_product(inputs[1], depth), self.read_product(inputs[2], depth)
                if share == 1 or second.is_constant:
                    return first * replace(
                        second, factor=_constant([1 - share + share * v for v in second.factor]).factor
                    )
        return None

    def read_texture(self, source: Socket) -> Texture:
        node = source.node
        if node.image not in self.textures:
            self.textures[node.image] = texture_of(node.image)
        if node.image.source in ("TILED", "SEQUENCE", "MOVIE"):
            self.warn_of_loss(f"all but one picture of {node.image.name}")
        texture = replace(
            self.textures[node.image], channel="A" if source.socket.identifier == "Alpha" else "RGB",
            wrap=WRAPS[node.extension], nearest=node.interpolation == "Closest",
        )  # fmt: skip
        vector = source.input("Vector")
        if any(found.kind == "VECT_TRANSFORM" and found.node.convert_to == "CAMERA" for found in vector.upstream()):
            return replace(texture, spherical=True)
        if vector.kind == "MAPPING" and vector.node.vector_type in ("POINT", "VECTOR"):
            offset, rotation, scale = (
                self.read_product(vector.input(name)).factor if vector.node.inputs.get(name) else BLACK
                for name in ("Location", "Rotation", "Scale")
            )
            texture = replace(texture, offset=offset[:2], rotation=rotation[2], scale=scale[:2])
            vector = vector.input("Vector")
        if vector.kind in ("UVMAP", "ATTRIBUTE"):
            return replace(texture, uv_map=vector.node.uv_map if vector.kind == "UVMAP" else vector.node.attribute_name)
        if node.projection != "FLAT" or (
            vector.kind and (vector.kind, vector.socket.identifier) != ("TEX_COORD", "UV")
        ):
            self.warn_of_loss(f"the mapping of {texture.name}")
        return texture
