"""Builds the Principled BSDF tree of a material."""

from collections import Counter
from dataclasses import replace
from typing import Any

import bpy

from ....model.formula import ONE, ZERO, Blending, Formula, constant
from ....model.material import BLACK, WHITE, Colour, Material, Texture
from ...common.blended_nodes import REFERENCE
from ...common.compat import turn_on_nodes
from ...common.images import ImageLoader
from ...common.mesh_metadata import uv_map_name
from ...common.node_builder import NodeBuilder
from .srgb_groups import srgb_group

EXTENSIONS = {"wrap": "REPEAT", "clamp": "EXTEND", "mirror": "MIRROR", "border": "CLIP"}
COLUMN_WIDTH = 300
ROW_HEIGHT = 300
WIRE_PIXELS = 1.5
"""Each face shows its half of a wire, and half of one pixel would leave gaps in the outline."""
Socket = Any


def build_material(
    target: bpy.types.Material, material: Material, images: ImageLoader, blending: Blending | None = None
) -> None:
    """Replaces the nodes of `target`. `blending` takes the place of the material's colours and alpha."""
    untyped: Any = target
    _TreeBuilder(turn_on_nodes(target), images).build(material, blending)
    target.use_backface_culling = not material.two_sided
    is_sorted = material.alpha_mode in ("BLEND", "ADD") and not material.blends_with_depth
    is_sorted = is_sorted or bool(blending and blending.transmission != ZERO)
    untyped.surface_render_method = "BLENDED" if is_sorted else "DITHERED"
    untyped.diffuse_color = (*material.base_colour, material.alpha if material.alpha_mode == "BLEND" else 1)
    target.metallic, target.roughness = material.metallic, material.roughness


def _result(node: Any) -> Socket:
    return next(socket for socket in node.outputs if socket.enabled)


class _TreeBuilder(NodeBuilder):
    def __init__(self, tree: Any, images: ImageLoader) -> None:
        super().__init__(tree)
        self.images = images
        self.image_nodes: dict[tuple[Texture | None, bool], Any] = {}
        self.separators: dict[Any, Any] = {}
        self.results: dict[Formula, Socket] = {}

    def build(self, material: Material, blending: Blending | None) -> None:
        self.tree.nodes.clear()
        shader = self.add_node("BsdfPrincipled")
        if blending:
            self.add_blending(shader.inputs, material, blending)
        else:
            self.add_colours(shader.inputs, material)
        surface = shader.outputs[0]
        if (behind := blending.transmission if blending else ONE if material.alpha_mode == "ADD" else ZERO) != ZERO:
            clear = self.add_node("BsdfTransparent", self.add_formula(behind))
            surface = self.add_node("AddShader", surface, clear.outputs[0]).outputs[0]
        self.arrange(self.add_node("OutputMaterial", surface))
        # Solid view shows the active image.
        base = self.image_nodes.get((material.base_texture, False))
        self.tree.nodes.active = base or next(iter(self.image_nodes.values()), shader)

    def add_colours(self, inputs: Any, material: Material) -> None:
        factors = [self.add_texture(texture) for texture in (material.base_texture, material.detail_texture) if texture]
        if material.vertex_colour:
            factors.append(self.add_node("VertexColor").outputs["Color"])
        colour = self.add_colour(material.base_colour, factors)
        if material.unlit:
            self.feed(inputs["Base Color"], (*BLACK, 1))
            self.feed(inputs["Specular IOR Level"], 0)
            self.feed(inputs["Emission Color"], colour)
            self.feed(inputs["Emission Strength"], 1)
        else:
            self.feed(inputs["Base Color"], colour)
            self.add_lighting(inputs, material)
        if material.alpha_mode != "OPAQUE":
            alpha = self.add_value(material.alpha, material.alpha_texture)
            if material.alpha_mode == "CLIP":
                alpha = self.add_math("GREATER_THAN", alpha, material.alpha_threshold)
            self.feed(inputs["Alpha"], alpha)

    def add_blending(self, inputs: Any, material: Material, blending: Blending) -> None:
        self.feed(inputs["Base Color"], self.add_formula(blending.base))
        if blending.emission != ZERO:
            self.feed(inputs["Emission Color"], self.add_formula(blending.emission))
            self.feed(inputs["Emission Strength"], 1)
        self.feed(inputs["Alpha"], self.add_formula(blending.alpha))
        specular = 0 if material.unlit else material.specular
        self.add_lighting(inputs, replace(material, emission=BLACK, specular=specular))

    def add_formula(self, formula: Formula) -> Any:
        """Returns the socket that gives its result, or the formula itself if it is a constant."""
        if not formula.is_constant and formula not in self.results:
            self.results[formula] = self.add_operation(formula, *map(self.add_formula, formula.operands))
        return self.results.get(formula, formula)

    def add_operation(self, formula: Formula, *operands: Any) -> Socket:
        operation = formula.operation
        if formula.texture:
            return self.add_texture(formula.texture)
        if operation in ("VERTEX_COLOUR", "VERTEX_ALPHA"):
            return self.add_node("VertexColor").outputs["Alpha" if formula.is_number else "Color"]
        if operation == "WIREFRAME":
            return self.add_node("Wireframe", WIRE_PIXELS, use_pixel_size=True).outputs[0]
        if operation in ("TO_LINEAR", "TO_SRGB"):
            return self.add_node("Group", *operands, node_tree=srgb_group(operation == "TO_LINEAR")).outputs[0]
        if operation == "MIX":
            return _result(self.add_node("Mix", *operands, data_type="FLOAT" if formula.is_number else "RGBA"))
        if operation == "MULTIPLY" and not formula.is_number and min(formula.colour) >= 0:
            return self.add_colour(formula.colour, list(operands))
        result, *others = operands if formula.colour == WHITE else (*operands, constant(*formula.colour))
        for other in others:
            kind = "Math" if formula.is_number else "VectorMath"
            result = self.add_node(kind, result, other, operation=operation).outputs[0]
        return result

    def add_lighting(self, inputs: Any, material: Material) -> None:
        self.feed(inputs["Metallic"], self.add_value(material.metallic, material.metallic_texture))
        self.feed(inputs["Roughness"], self.add_value(material.roughness, material.roughness_texture))
        self.feed(inputs["Specular IOR Level"], material.specular)
        if texture := material.normal_texture:
            node = self.add_node("NormalMap")
            self.feed(node.inputs["Strength"], material.normal_strength)
            self.feed(node.inputs["Color"], self.add_texture(texture, is_data=True))
            node.uv_map = uv_map_name(texture.uv_set) if texture.uv_set else ""
            self.feed(inputs["Normal"], node.outputs[0])
        if any(material.emission):
            strength = max(1, *material.emission)
            red, green, blue = (value / strength for value in material.emission)
            factors = [self.add_texture(material.emission_texture)] if material.emission_texture else []
            self.feed(inputs["Emission Color"], self.add_colour((red, green, blue), factors))
            self.feed(inputs["Emission Strength"], strength)

    def feed(self, socket: Socket, value: Any) -> None:
        if isinstance(value, Formula):
            value = {"VALUE": value.colour[0], "RGBA": (*value.colour, 1)}.get(socket.type, value.colour)
        super().feed(socket, value)

    def add_math(self, operation: str, first: Any, second: float) -> Socket:
        return self.add_node("Math", first, second, operation=operation).outputs[0]

    def add_colour(self, colour: Colour, factors: list[Socket]) -> Any:
        product, *others = factors if factors and colour == WHITE else [*factors, (*colour, 1)]
        for other in others:
            product = _result(self.add_node("Mix", 1, product, other, data_type="RGBA", blend_type="MULTIPLY"))
        return product

    def add_value(self, value: float, texture: Texture | None) -> Any:
        if texture is None:
            return value
        sampled = self.add_texture(texture, is_data=texture.channel != "A")
        return sampled if value == 1 else self.add_math("MULTIPLY", sampled, value)

    def add_texture(self, texture: Texture, is_data: bool = False) -> Socket:
        key = replace(texture, channel="RGB"), is_data
        if key not in self.image_nodes:
            self.image_nodes[key] = self.add_node(
                "TexImage",
                *filter(None, [self.add_coordinates(texture)]),
                image=self.images.image_of(texture, is_data),
                extension=EXTENSIONS[texture.wrap],
                interpolation="Closest" if texture.nearest else "Linear",
            )
            self.image_nodes[key][REFERENCE] = texture.name
        node = self.image_nodes[key]
        if texture.channel in ("RGB", "A"):
            return node.outputs["Alpha" if texture.channel == "A" else "Color"]
        if node not in self.separators:
            self.separators[node] = self.add_node("SeparateColor", node.outputs["Color"])
        return self.separators[node].outputs["RGB".index(texture.channel)]

    def add_coordinates(self, texture: Texture) -> Socket:
        if texture.spherical:
            normal = self.add_node("NewGeometry").outputs["Normal"]
            seen = self.add_node(
                "VectorTransform", normal, vector_type="NORMAL", convert_from="WORLD", convert_to="CAMERA"
            )
            return self.add_node("Mapping", seen.outputs[0], (0.5, 0.5, 0), (0, 0, 0), (0.5, 0.5, 0)).outputs[0]
        if not (texture.uv_set or texture.is_transformed):
            return None
        uv = self.add_node("UVMap", uv_map=uv_map_name(texture.uv_set) if texture.uv_set else "").outputs[0]
        if not texture.is_transformed:
            return uv
        mapping = self.add_node("Mapping", uv, (*texture.offset, 0), (0, 0, texture.rotation), (*texture.scale, 1))
        return mapping.outputs[0]

    def arrange(self, output: Any) -> None:
        """Places each node one column left of the leftmost that it feeds."""
        feeders = {link.to_socket: link.from_node for link in self.tree.links}
        columns: dict[Any, int] = {}

        def visit(node: Any, column: int) -> None:
            if columns.get(node, -1) >= column:
                return
            columns[node] = column
            for socket in node.inputs:
                if socket in feeders:
                    visit(feeders[socket], column + 1)

        visit(output, 0)
        rows: Counter[int] = Counter()
        for node, column in columns.items():
            node.location = COLUMN_WIDTH * (1 - column), ROW_HEIGHT * (1 - rows[column])
            rows[column] += 1
