"""Works out what the texture units and passes of a fixed-function material draw.

Ogre blends colours as the screen shows them. The passes are worked out twice, in the dark and in white light: the
first result is Blender's emission, and what the light adds is its base colour.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ....model.formula import (
    ONE,
    VERTEX_ALPHA,
    VERTEX_COLOUR,
    WIREFRAME,
    ZERO,
    Blending,
    Formula,
    add,
    as_linear,
    as_srgb,
    clamp,
    constant,
    divide,
    greater_than,
    maximum,
    minimum,
    mix,
    multiply,
    sample,
    subtract,
)
from ....model.material import BLACK, WHITE, Colour, Material, Statement, Texture
from .script_reader import OFF, is_programmed, rejection_threshold, shown_passes, stage_of, texture_of_unit
from .values import colour, number, numbers, share

MAX_PASSES, MAX_UNITS = 16, 32
"""Of a material with more, only the first textures are shown."""
INVISIBLE = 8 / 255
TRACKED = ("vertexcolour",)
COLOUR_OPS = {"replace": "source1", "add": "add", "modulate": "modulate", "alpha_blend": "blend_texture_alpha"}
OPERATIONS: dict[str, Callable[[Formula, Formula], Formula]] = {
    "source1": lambda a, _: a,
    "source2": lambda _, b: b,
    "modulate": lambda a, b: multiply(b, a),
    "modulate_x2": lambda a, b: multiply(b, a, constant(2)),
    "modulate_x4": lambda a, b: multiply(b, a, constant(4)),
    "add": add,
    "add_signed": lambda a, b: subtract(add(a, b), constant(0.5)),
    "add_smooth": lambda a, b: subtract(add(a, b), multiply(a, b)),
    "subtract": subtract,
}
REPLACE, ALPHA_BLEND = ("one", "zero"), ("src_alpha", "one_minus_src_alpha")
SCENE_BLENDS = {
    "add": ("one", "one"),
    "modulate": ("dest_colour", "zero"),
    "colour_blend": ("src_colour", "one_minus_src_colour"),
    "alpha_blend": ALPHA_BLEND,
}
INVERTING = {
    "subtract",
    "reverse_subtract",
    "colour_blend",
    "blend_diffuse_colour",
    "one_minus_src_colour",
    "one_minus_dest_colour",
}
BLEND_FACTORS = ("one", "zero", "src_colour", "src_alpha", "dest_colour", "dest_alpha")


class _Rgba(NamedTuple):
    colour: Formula
    alpha: Formula


def blending_of(material: Material) -> Blending:
    """Returns what the fields of a material say, for comparison with what its script draws."""

    def product(value: Colour, *textures: Texture | None) -> Formula:
        return multiply(constant(*value), *(sample(texture) for texture in textures if texture))

    base = product(material.base_colour, material.base_texture, material.detail_texture)
    base = multiply(VERTEX_COLOUR, base) if material.vertex_colour else base
    alpha = product((material.alpha,) * 3, material.alpha_texture) if material.alpha_mode != "OPAQUE" else ONE
    return Blending(
        ZERO if material.unlit else base,
        base if material.unlit else product(material.emission, material.emission_texture),
        greater_than(alpha, material.alpha_threshold) if material.alpha_mode == "CLIP" else alpha,
        ONE if material.alpha_mode == "ADD" else ZERO,
    )


def read_blending(
    statement: Statement, samplers: Mapping[str, Statement], locate: Callable[[Texture], Texture], has_colours: bool
) -> Blending | None:
    """Returns None where shaders decide the colours. `has_colours` tells whether the vertices have any."""
    passes = _drawn_passes(statement)
    too_many = len(passes) > MAX_PASSES or sum(len(one.objects("texture_unit")) for one in passes) > MAX_UNITS
    if too_many or not passes or any(map(_is_shaded, passes)):
        return None
    lit = [one for one in passes if one.get("lighting") not in OFF]
    is_black = all(colour(one.get("diffuse"), WHITE) == BLACK for one in lit)
    painter = _Painter(samplers, locate, has_colours, "ambient" if is_black else "diffuse")
    dark, _, _ = painter.paint(passes, ZERO)
    bright, alpha, transmission = painter.paint(passes, ONE)
    emission, full = as_linear(dark), as_linear(bright)
    if any(not INVERTING.isdisjoint(line.values) for one in passes for line in one.walk()):
        emission = minimum(emission, full)  # Light may darken such a surface, which Blender cannot show.
    return Blending(subtract(full, emission), emission, alpha, as_linear(transmission))


def _is_shaded(one: Statement) -> bool:
    layered = any(stage_of(unit, "layered_blend") for unit in one.objects("texture_unit"))
    return is_programmed(one) or layered or bool(stage_of(one, "lighting_stage", "metal_roughness"))


def _drawn_passes(statement: Statement) -> list[Statement]:
    """Returns those that colour the front faces."""
    passes = [one for one in shown_passes(statement) if one.get("colour_write")[:1] not in OFF]
    fronts = [one for one in passes if one.get("cull_hardware") != ("anticlockwise",)] or passes
    hidden = ("always_fail",), ("greater",), ("not_equal",)
    return [one for one in fronts if one.get("depth_func") not in hidden] or fronts


def scene_blend_of(one: Statement) -> tuple[str, ...]:
    values = one.get("scene_blend") or one.get("separate_scene_blend")
    if values and values[0] in SCENE_BLENDS:
        return SCENE_BLENDS[values[0]]
    is_valid = len(values) > 1 and all(value.removeprefix("one_minus_") in BLEND_FACTORS for value in values[:2])
    return values[:2] if is_valid else REPLACE


def _coverage(one: Statement, alpha: Formula) -> Formula:
    """Returns 1 where a pass draws, and 0 elsewhere."""
    is_wireframe = one.get("polygon_mode") in (("wireframe",), ("points",))
    return multiply(_alpha_test(one, alpha), WIREFRAME if is_wireframe else ONE)


def _alpha_test(one: Statement, alpha: Formula) -> Formula:
    test, *values = one.get("alpha_rejection") or ("",)
    threshold, step = rejection_threshold(values), 0.5 / 255
    if test == "greater" or (test == "greater_equal" and threshold):
        is_invisible_anyway = scene_blend_of(one) == ALPHA_BLEND and threshold <= INVISIBLE
        return ONE if is_invisible_anyway else greater_than(alpha, threshold)
    exact = share(number(values, 0) / 255)
    reaches, exceeds = greater_than(alpha, exact - step), greater_than(alpha, exact + step)
    equals = subtract(reaches, exceeds)
    fails = {"always_fail": ONE, "less": reaches, "less_equal": exceeds, "not_equal": equals}
    return equals if test == "equal" else subtract(ONE, fails.get(test, ZERO))


def _blend_factor(name: str, source: _Rgba, below: Formula) -> Formula:
    plain = name.removeprefix("one_minus_")
    value = {"zero": ZERO, "src_colour": source.colour, "src_alpha": source.alpha, "dest_colour": below}.get(plain, ONE)
    return value if name == plain else subtract(ONE, value)


def _lay_over(one: Statement, source: _Rgba, below: Formula, through: Formula) -> tuple[Formula, Formula]:
    """Draws a pass over the colour `below`, to which the share `through` of the background is added."""
    names, operation = scene_blend_of(one), (*one.get("scene_blend_op"), "add")[0]
    own, kept = (_blend_factor(name, source, below) for name in names)
    new, old = multiply(own, source.colour), multiply(below, kept)
    if operation in ("min", "max"):
        drawn = (minimum if operation == "min" else maximum)(source.colour, below)
    elif operation in ("subtract", "reverse_subtract"):
        drawn = subtract(new, old) if operation == "subtract" else subtract(old, new)
    else:
        drawn = mix(below, source.colour, source.alpha) if names == ALPHA_BLEND else add(new, old)
    gain = {"dest_colour": add, "one_minus_dest_colour": subtract}.get(names[0], lambda a, _: a)
    return clamp(drawn), clamp(multiply(through, gain(kept, source.colour)))


@dataclass(frozen=True)
class _Painter:
    samplers: Mapping[str, Statement]
    locate: Callable[[Texture], Texture]
    has_colours: bool
    reflects: str
    """The pass's colour that light is multiplied by."""

    def paint(self, passes: list[Statement], light: Formula) -> tuple[Formula, Formula, Formula]:
        """Returns the colour, its alpha, and the share of the background that is added."""
        first, *later = passes
        source, blend = self.draw_pass(first, light), scene_blend_of(first)
        cover = _coverage(first, source.alpha)
        if blend == ALPHA_BLEND and not later:
            return source.colour, multiply(source.alpha, cover), ZERO
        drawn, through = (source.colour, ZERO) if blend == REPLACE else _lay_over(first, source, ZERO, ONE)
        if blend != REPLACE:
            drawn, through, cover = multiply(drawn, cover), mix(ONE, through, cover), ONE
        for one in later:
            source = self.draw_pass(one, light)
            (new, remaining), passed = _lay_over(one, source, drawn, through), _coverage(one, source.alpha)
            drawn, through = mix(drawn, new, passed), mix(through, remaining, passed)
        if blend == ALPHA_BLEND and through.is_number:
            alpha = subtract(ONE, through)
            return clamp(divide(drawn, alpha)), alpha, ZERO
        return drawn, cover, through

    def draw_pass(self, one: Statement, light: Formula) -> _Rgba:
        current = diffuse = self.light_pass(one, light)
        for unit in one.objects("texture_unit"):
            if stage_of(unit, "normal_map") is not None:
                continue
            sources = {"src_current": current, "src_diffuse": diffuse, "src_specular": _Rgba(ZERO, ZERO)}
            if texture := texture_of_unit(unit, self.samplers):
                texture = self.locate(texture)
                sources["src_texture"] = _Rgba(as_srgb(sample(texture)), sample(replace(texture, channel="A")))
            current = _Rgba(
                _apply(colour_operation(unit), sources, is_alpha=False),
                _apply(unit.get("alpha_op_ex"), sources, is_alpha=True),
            )
        return _Rgba(clamp(current.colour), clamp(current.alpha))

    def light_pass(self, one: Statement, light: Formula) -> _Rgba:
        """Returns the colour that a pass starts from."""
        vertex = _Rgba(as_srgb(VERTEX_COLOUR), VERTEX_ALPHA) if self.has_colours else _Rgba(ONE, ONE)

        def read(keyword: str, default: Colour) -> Formula:
            return vertex.colour if one.get(keyword) == TRACKED else constant(*colour(one.get(keyword), default))

        if one.get("lighting") in OFF:
            return vertex if TRACKED in map(one.get, ("diffuse", "ambient", "emissive")) else _Rgba(ONE, ONE)
        alpha = vertex.alpha if one.get("diffuse") == TRACKED else constant(number(one.get("diffuse")[3:], 1))
        return _Rgba(clamp(add(multiply(read(self.reflects, WHITE), light), read("emissive", BLACK))), clamp(alpha))


def colour_operation(unit: Statement) -> tuple[str, ...]:
    """Returns the values of `colour_op_ex`, which `colour_op` is short for. The later of the two counts."""
    lines = [line for line in unit.children or () if line.keyword in ("colour_op", "colour_op_ex")]
    if lines and lines[-1].keyword == "colour_op":
        return COLOUR_OPS.get(lines[-1].name, "modulate"), "src_texture", "src_current"
    return lines[-1].values if lines else ()


def _apply(values: tuple[str, ...], sources: Mapping[str, _Rgba], is_alpha: bool) -> Formula:
    """Carries out a `colour_op_ex` or `alpha_op_ex`. One that needs what Blender cannot show changes nothing."""
    name, *chosen = values[:3] if len(values) > 2 else ("modulate", "src_texture", "src_current")
    manual, width = numbers(values[3:]), 1 if is_alpha else 3
    shares = {f"blend_{key.removeprefix('src_')}_alpha": source.alpha for key, source in sources.items()}
    shares["blend_diffuse_colour"] = sources["src_diffuse"][is_alpha]
    if name == "blend_manual":
        shares[name] = constant(manual.pop(0) if manual else 0)
    operands: list[Formula | None] = []
    for source in chosen:
        if source == "src_manual":
            operands.append(constant(*manual[:width]) if len(manual) >= width else ONE)
            del manual[:is_alpha]  # Ogre reads a second alpha, but takes the first colour twice.
        else:
            operands.append(sources[source][is_alpha] if source in sources else None)
    first, second = operands
    if name in ("source1", "source2"):
        first = second = operands[name == "source2"]
    if first is None or second is None or not (name in shares or name in OPERATIONS):
        return sources["src_current"][is_alpha]
    return mix(second, first, shares[name]) if name in shares else OPERATIONS[name](first, second)
