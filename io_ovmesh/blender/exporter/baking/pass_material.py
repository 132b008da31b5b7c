"""Copies of a material that emit some of its values, for Cycles to bake.

Each shader node of the copy is replaced by an Emission. The material's own Mix and Add Shader nodes then weigh the
values as they weighed the shaders, in whatever groups they lie.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

import bpy
import numpy as np

from ....textures.pixels import LUMINANCE
from ...common import compat
from ...common.arrays import pixels_of
from ...common.material_reader import SHEEN_REFLECTANCE, occlusion_inputs_of
from ...common.node_builder import NodeBuilder
from ...common.sockets import Socket, surface_input_of
from ...common.temp_scene import TempScene
from .closures import TINTED_FILM, Closure, Input, closure_of, passes_shaders
from .dependencies import PROCEDURAL
from .generated import GENERATED

Pass = Literal["base", "mirror", "emission", "gloss", "cover", "normal", "occlusion"]
"""`gloss` holds the highlights' weight, roughness and metalness; `cover` transparency and the lit shaders' weight.

`mirror` is the part of `base` that metals and Glossy shaders have.
"""
CLEAR_GLASS = 0.8
"""The share of the background that smooth, white glass lets through. The rest carries its highlights."""
LOST_WHEN_ROUGH = 0.3
"""The share of its colour that a metal must lose, at a roughness of 1, to be about as dark as plain GGX."""
FILM_COLOUR = 0.5
"""The brightness of what a coloured Transparent BSDF is taken to lie before."""
LEAST_RAYS = 32
"""Of Ambient Occlusion and Bevel nodes, whose noise a render would average over its samples."""
ROUTING = ("GROUP", "GROUP_INPUT", "REROUTE")


@dataclass(frozen=True)
class StandIn:
    """Makes up for how the object that is baked on differs from the user's."""

    random: float
    """Object Info's, which Cycles derives from the name."""
    has_generated: bool
    """Whether the attribute `GENERATED` is to be used."""
    stretch: tuple[float, ...]
    """The uneven scale that was applied to its mesh."""


def build_pass_material(
    source: bpy.types.Material, kind: Pass, is_mixed: bool, stand_in: StandIn, temp: TempScene
) -> Any:
    """Builds a pass's material, which goes with `temp`. With `is_mixed`, values are multiplied by their alpha."""
    material: Any = temp.adopt(source.copy())
    material.animation_data_clear()
    material.displacement_method, material.cycles.emission_sampling = "BUMP", "NONE"
    copies: dict[Any, Any] = {}
    trees = [material.node_tree]
    for current in trees:
        current.animation_data_clear()
        for node in (node for node in current.nodes if node.type == "GROUP" and node.node_tree):
            if node.node_tree not in copies:
                copies[node.node_tree] = copy = temp.adopt(node.node_tree.copy())
                trees.append(copy)
            node.node_tree = copies[node.node_tree]
    output = _prepare_output(material, kind)
    for current in trees:
        for node in [node for node in current.nodes if node.type == "OUTPUT_MATERIAL" and node != output]:
            current.nodes.remove(node)
        for node in (node for node in current.nodes if node.type == "TEX_IMAGE" and node.image):
            if not compat.CYCLES_SEES_PAINT and node.image.is_dirty and node.image.source == "FILE":
                node.image = _copy_pixels(node.image, temp)
        _Nodes(current).adapt_to(stand_in)
        _Nodes(current).keep_alpha_straight()
        _Nodes(current).replace_shaders("emission" if kind == "occlusion" else kind, is_mixed)
    return material


def _prepare_output(material: Any, kind: Pass) -> Any:
    """Returns the Material Output that a pass is baked through, with only what the pass needs plugged in."""
    if kind == "occlusion":
        tree = material.node_tree
        output = tree.nodes.new("ShaderNodeOutputMaterial")
        tree.links.new(_Nodes(tree).number(occlusion_inputs_of(tree)[0]), output.inputs["Surface"])
        return output
    output = cast("Socket", surface_input_of(material)).node
    output.target = "ALL"
    for name in ("Volume", "Displacement")[: 1 if kind == "normal" else 2]:
        for link in output.inputs[name].links:
            output.id_data.links.remove(link)
    return output


def _copy_pixels(image: Any, temp: TempScene) -> Any:
    """Returns a generated image with the pixels that one has now, saved or not."""
    width, height = image.size
    copy: Any = bpy.data.images.new("io_ovmesh paint", width, height, alpha=True, float_buffer=image.is_float)
    temp.adopt(copy)
    copy.alpha_mode = image.alpha_mode
    if not image.is_float:  # Floats are linear already.
        copy.colorspace_settings.name = image.colorspace_settings.name
    copy.pixels.foreach_set(pixels_of(image))
    return copy


class _Nodes(NodeBuilder):
    """Adds nodes to one tree. Their inputs are outputs of that tree, or values."""

    def adapt_to(self, stand_in: StandIn) -> None:
        generated = self.add("Attribute", attribute_name=GENERATED).node.outputs["Vector"]
        for node in list(self.tree.nodes):
            if node.type == "OBJECT_INFO":
                self.replace(node.outputs["Random"], self.add("Math", stand_in.random, 0.0))
            elif node.type == "TEX_COORD":
                if stand_in.has_generated:
                    self.replace(node.outputs["Generated"], generated)
                if node.object is None:
                    own = self.add("TexCoord").node.outputs["Object"]
                    self.replace(
                        node.outputs["Object"], self.add("VectorMath", own, stand_in.stretch, operation="DIVIDE")
                    )
            elif node.type in PROCEDURAL and stand_in.has_generated:
                for socket in (s for s in node.inputs if s.identifier == "Vector" and not s.is_linked):
                    self.tree.links.new(generated, socket)
            elif node.type in ("AMBIENT_OCCLUSION", "BEVEL"):
                node.samples = max(node.samples, LEAST_RAYS)

    def keep_alpha_straight(self) -> None:
        """Keeps images' Alpha in use where a pass drops what used it, or Cycles would multiply their colours by it."""
        for node in [node for node in self.tree.nodes if node.type == "TEX_IMAGE" and not node.mute]:
            colour, alpha = node.outputs
            if colour.is_linked and alpha.is_linked:
                same = self.add("MixRGB", self.add("Math", alpha, -1.0, operation="LESS_THAN"), 0.0, 0.0)
                self.replace(colour, same)
                self.feed(same.node.inputs[1], colour)

    def replace_shaders(self, kind: Pass, is_mixed: bool) -> None:
        links = self.tree.links
        emitted = [link for link in links if link.to_socket.type == "SHADER" != link.from_socket.type]
        for colour, socket in [(link.from_socket, link.to_socket) for link in emitted if not link.is_muted]:
            links.new(self.add("Emission", colour, 1.0), socket)
        for node in [node for node in self.tree.nodes if not node.mute]:
            is_shader = node.outputs and node.outputs[0].type == "SHADER"
            if is_shader and node.type not in ROUTING and not passes_shaders(node):
                self.replace(node.outputs[0], self.shader_for(node, closure_of(node), kind, is_mixed))

    def replace(self, old: Any, new: Any) -> None:
        for socket in [link.to_socket for link in old.links if not link.is_muted]:
            self.tree.links.new(new, socket)

    def shader_for(self, node: Any, closure: Closure, kind: Pass, is_mixed: bool) -> Any:
        def given(value: Input) -> Any:
            return node.inputs[value] if isinstance(value, str) else value

        if kind == "normal":
            shader = self.add("BsdfDiffuse", float(closure.is_lit))
            if "Normal" in node.inputs:
                self.feed(shader.node.inputs["Normal"], node.inputs["Normal"])
            return shader
        colour, metallic, alpha = (
            given(closure.colour),
            self.number(given(closure.metallic)),
            self.number(given(closure.alpha)),
        )
        if kind == "emission":
            strength = self.multiply(given(closure.glow[1]), alpha if is_mixed else 1.0)
            return self.add("Emission", given(closure.glow[0]), strength)
        roughness = self.number(given(closure.roughness or 0.0))
        smooth = self.rest(roughness)  # Frosted glass hides what is behind it.
        glass = self.multiply(
            self.number(given(closure.transmission)), self.rest(metallic), self.number(colour), smooth, smooth
        )
        clear = self.number(given(closure.passes_light))
        if closure is TINTED_FILM:
            tint = np.clip(node.inputs["Color"].default_value[:3], 0, 1)
            clear = float(tint.min())
            colour = (*((tint - clear) / max(1 - clear, 1e-3) * FILM_COLOUR).tolist(), 1.0)
        solid = self.multiply(alpha, self.rest(self.multiply(glass, CLEAR_GLASS)), self.rest(clear))
        weight = self.multiply(solid if is_mixed else 1.0, float(closure.is_lit))
        if kind == "cover":
            return self.add("Emission", self.add("CombineXYZ", self.rest(solid), weight, 0.0), 1.0)
        if closure.scatters_once:
            lost = self.multiply(roughness, roughness, LOST_WHEN_ROUGH)
            colour = self.add("MixRGB", lost, colour, 0.0)
        colour = self.with_layers(colour, closure, given)
        if closure.mirror:
            colour = self.add("MixRGB", self.multiply(self.rest(metallic), closure.mirror), colour, 1.0)
        # Glass scatters no light back. Like metal, it shows only highlights and its surroundings.
        scatters = self.multiply(self.rest(self.number(given(closure.transmission))), 1 - closure.mirror)
        metallic = self.rest(self.multiply(self.rest(metallic), scatters))
        if kind == "gloss":
            colour = self.add("CombineXYZ", float(bool(closure.roughness)), roughness, metallic)
        return self.add("Emission", colour, self.multiply(weight, metallic) if kind == "mirror" else weight)

    def with_layers(self, colour: Any, closure: Closure, given: Callable[[Input], Any]) -> Any:
        """Returns the colour that a conductor, a coat's tint and sheen make of a shader's own."""
        if closure.conductor:
            colour = self.reflectance(*map(given, closure.conductor))
        if closure.coat:
            share, tint = map(given, closure.coat)
            colour = self.add("MixRGB", self.number(share), colour, tint, blend_type="MULTIPLY")
        if closure.sheen:
            share, width, tint = map(given, closure.sheen)
            width = self.number(width)
            colour = self.add("MixRGB", self.multiply(share, width, width, SHEEN_REFLECTANCE), colour, tint)
        return colour

    def reflectance(self, ior: Any, extinction: Any) -> Any:
        """Returns the colour of a conductor that is seen head-on, by Fresnel's equation."""
        absorbed = self.add("VectorMath", extinction, extinction, operation="MULTIPLY")
        less, more = (self.add("VectorMath", ior, (step,) * 3) for step in (-1.0, 1.0))
        above, below = (self.add("VectorMath", one, one, absorbed, operation="MULTIPLY_ADD") for one in (less, more))
        return self.add("VectorMath", above, below, operation="DIVIDE")

    def number(self, value: Any) -> Any:
        """Returns the value as a number from 0 to 1."""
        return self.add("Math", value, 0.0, use_clamp=True)

    def rest(self, value: Any) -> Any:
        return self.add("Math", 1.0, value, operation="SUBTRACT")

    def multiply(self, first: Any, *others: Any) -> Any:
        for other in others:
            first = self.add("Math", first, other, operation="MULTIPLY")
        return first

    def add(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        return self.add_node(kind, *inputs, **settings).outputs[0]

    def feed(self, socket: Any, value: Any) -> None:
        """Feeds an input. `value` may also be another input, which stands for whatever that one gets."""
        if isinstance(value, bpy.types.NodeSocket) and not value.is_output:
            other: Any = value
            links = (link for link in other.links if link.is_valid and not link.is_muted)
            value = next((link.from_socket for link in links), None) or other.default_value
        if isinstance(value, float):
            value = (value, value, value, 1) if socket.type == "RGBA" else value
        elif socket.type == "VALUE" and not isinstance(value, bpy.types.NodeSocket):
            value = float(LUMINANCE @ value[:3])
        super().feed(socket, value)
