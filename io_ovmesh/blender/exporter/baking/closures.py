"""The shader nodes that a material's surface is mixed of, in the terms of a metal-roughness material."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...common.material_reader import colouring_layers_of, constant_factor_of, mirror_share_of, occlusion_inputs_of
from ...common.sockets import Socket, source_of, surface_input_of

Input = str | float
"""The name of one of the node's inputs, or a value."""
CARRIERS = ("SHADER", "BUNDLE", "CLOSURE")
"""The types of socket that shaders can pass through."""


@dataclass(frozen=True)
class Closure:
    """Where one kind of shader node has each value."""

    colour: Input = "Color"
    metallic: Input = 0.0
    roughness: Input | None = None
    """None if it has no highlights."""
    glow: tuple[Input, Input] = (0.0, 0.0)
    """Colour and strength."""
    alpha: Input = 1.0
    transmission: Input = 0.0
    is_lit: bool = True
    passes_light: Input = 0.0
    """The colour that it lets through unbent."""
    mirror: float = 0.0
    """The share of what is not metal that is a white mirror."""
    scatters_once: bool = False
    """Whether it darkens as it gets rougher, which Multiscatter GGX and the engines make up for."""
    conductor: tuple[Input, ...] = ()
    """The IOR and extinction that give a metal its colour."""
    sheen: tuple[Input, ...] = ()
    """Weight, roughness and colour."""
    coat: tuple[Input, ...] = ()
    """Weight and tint."""

    def inputs_of(self, role: str) -> tuple[Input | None, ...]:
        glass = (self.transmission, self.colour, self.metallic, self.roughness) if self.transmission else ()
        return {
            "base": (
                self.colour,
                self.metallic if self.mirror else None,
                self.roughness if self.scatters_once else None,
                *self.conductor,
                *self.sheen,
                *self.coat,
            ),
            "metallic": (self.metallic, self.transmission),
            "roughness": (self.roughness,),
            "emission": self.glow,
            "alpha": (self.alpha, self.passes_light, *glass),
            "normal": ("Normal",) if self.is_lit else (),
        }[role]


MATTE = Closure()
GLOSSY = Closure(metallic=1.0, roughness="Roughness")
PLAIN_GGX = replace(GLOSSY, scatters_once=True)
GLASS = Closure(roughness="Roughness", transmission=1.0)
EMISSION = Closure(0.0, glow=("Color", "Strength"), is_lit=False)
NOTHING = Closure(0.0, is_lit=False)
TINTED_FILM = Closure(passes_light="Color")
"""A blend cannot colour what lies behind it, so a coloured Transparent BSDF shows its hue as a matte layer."""
CLOSURES = {
    "BSDF_PRINCIPLED": Closure(
        "Base Color", "Metallic", "Roughness", ("Emission Color", "Emission Strength"), "Alpha", "Transmission Weight"
    ),
    "EEVEE_SPECULAR": Closure("Base Color", roughness="Roughness", glow=("Emissive Color", 1.0)),
    "BSDF_METALLIC": Closure("Base Color", 1.0, "Roughness"),
    "BSDF_GLOSSY": GLOSSY,
    "BSDF_ANISOTROPIC": GLOSSY,
    "BSDF_GLASS": GLASS,
    "BSDF_REFRACTION": GLASS,
    "BSDF_SHEEN": Closure(0.0, sheen=(1.0, "Roughness", "Color")),
    "EMISSION": EMISSION,
    "BACKGROUND": EMISSION,
    "BSDF_TRANSPARENT": Closure(0.0, is_lit=False, passes_light="Color"),
    "HOLDOUT": Closure(0.0, is_lit=False, passes_light=1.0),
}


def closure_of(node: Any) -> Closure:
    """Describes a shader. One that has no row of its own is taken as matte, in its colour."""
    if node.type == "BSDF_PRINCIPLED":
        sheen, coat = colouring_layers_of(node)
        closure = replace(CLOSURES[node.type], mirror=mirror_share_of(node), sheen=sheen, coat=coat)
        return closure if _is_used(node.inputs["Transmission Weight"]) else replace(closure, transmission=0.0)
    if node.type == "BSDF_METALLIC" and node.fresnel_type == "PHYSICAL_CONDUCTOR":
        return replace(CLOSURES[node.type], colour=1.0, conductor=("IOR", "Extinction"))
    if node.type == "BSDF_TRANSPARENT" and not (tint := node.inputs["Color"]).is_linked:
        return TINTED_FILM if len(set(tint.default_value[:3])) > 1 else CLOSURES[node.type]
    if CLOSURES.get(node.type) is GLOSSY and node.distribution == "GGX":
        return PLAIN_GGX
    return CLOSURES.get(node.type, MATTE if "Color" in node.inputs else NOTHING)


def passes_shaders(node: Any) -> bool:
    """Tells whether a node only mixes, chooses or hands on shaders, as Mix Shader, bundles and zones do."""
    return node.type == "CLOSURE_INPUT" or any(socket.type in CARRIERS for socket in node.inputs)


def _is_used(socket: Any) -> bool:
    return bool(socket.is_linked or socket.default_value)


class Surface:
    """The shaders that a material's output shows, and the factors that mix them."""

    def __init__(self, material: bpy.types.Material) -> None:
        output = surface_input_of(material)
        assert output is not None
        self.material, self.output = material, output
        self.shaders: list[Socket] = []
        self.colours: list[Socket] = []
        """Those that are plugged in as if they were shaders, and so are emitted."""
        self.factors: list[Socket] = []
        top = self.output.input("Surface")
        self.is_mixed = bool(top.kind) and top.socket.type == "SHADER" and passes_shaders(top.node)
        queue = [top]
        for source in queue:
            if source.kind and source.socket.type in CARRIERS and passes_shaders(source.node):
                queue += [shader for shader in self._shown_by(source) if shader not in queue]
            elif source.kind and source.socket.type not in CARRIERS[1:]:
                (self.shaders if source.socket.type == "SHADER" else self.colours).append(source)

    def _shown_by(self, mixer: Socket) -> list[Socket]:
        if mixer.kind == "MIX_SHADER" and (share := constant_factor_of(mixer)) in (0, 1):
            return [mixer.inputs()[2 if share else 1]]
        inputs = [(socket.type, source_of(socket, mixer.groups)) for socket in mixer.node.inputs if socket.enabled]
        self.factors += [source for kind, source in inputs if kind not in CARRIERS]
        return [source for kind, source in inputs if kind in CARRIERS]

    @property
    def is_lit(self) -> bool:
        return any(closure_of(shader.node).is_lit for shader in self.shaders)

    @property
    def has_highlights(self) -> bool:
        return any(closure_of(shader.node).roughness for shader in self.shaders)

    @property
    def is_coated(self) -> bool:
        """Whether Glossy shaders give another its highlights, as was usual before the Principled BSDF."""
        closures = {closure_of(shader.node) for shader in self.shaders}
        return bool({GLOSSY, PLAIN_GGX} & closures) and any(one.is_lit and one.metallic != 1 for one in closures)

    @property
    def has_glass(self) -> bool:
        return any(closure_of(shader.node).transmission for shader in self.shaders)

    def sources_of(self, role: str) -> list[Socket]:
        """Returns all that decides a role. Emission is the base colour of a surface that is not lit."""
        if role == "occlusion":
            return [source_of(socket) for socket in occlusion_inputs_of(self.material.node_tree)][:1]
        sources = [*self._own_sources(role), *self.factors]
        if self.is_coated and role in ("base", "metallic"):
            sources += [*self._own_sources("base"), *self._own_sources("metallic")]
        if role == "normal":
            return [*sources, self.output.input("Displacement")]
        return [*sources, *self._own_sources("alpha")] if self.is_mixed else sources

    def _own_sources(self, role: str) -> Iterator[Socket]:
        for shader in self.shaders:
            names = closure_of(shader.node).inputs_of(role)
            yield from (shader.input(name) for name in names if isinstance(name, str) and name in shader.node.inputs)
        yield from self.colours if role == "emission" else ()

    def plain_value(self, role: str) -> float | None:
        """Returns the one number that all shaders have for a role, which then needs no baking; else None."""
        if role == "normal":
            sources = [*self._own_sources(role), self.output.input("Displacement")]
            return None if any(source.kind for source in sources) else 0.0
        if role in ("base", "occlusion"):
            return None
        pairs = [(shader, closure_of(shader.node)) for shader in self.shaders]
        if role == "emission":
            is_dark = (any(_value(shader, part) == 0 for part in closure.glow) for shader, closure in pairs)
            return 0.0 if all(is_dark) and not self.colours else None
        if role == "alpha":
            is_solid = (_value(s, c.alpha) == 1 and not (c.transmission or c.passes_light) for s, c in pairs)
            return 1.0 if all(is_solid) else None
        if role == "metallic" and any(closure.mirror or closure.transmission for _, closure in pairs):
            return None
        given = ((shader, getattr(closure, role)) for shader, closure in pairs if closure.is_lit)
        values = {_value(shader, value) for shader, value in given if value is not None} or {float(role == "roughness")}
        return values.pop() if len(values) == 1 else None


def _value(shader: Socket, given: Input) -> float | None:
    """Returns an input's own number, or its colour's brightest part; None if a node feeds it."""
    if not isinstance(given, str):
        return given
    if (source := shader.input(given)).kind:
        return None
    value = source.socket.default_value
    return float(value if isinstance(value, int | float) else max(value[:3]))
