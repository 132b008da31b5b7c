"""The passes of an Ogre material, as the numbers that the Engine view's shader takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import cos, sin
from typing import get_args

import numpy as np

from ...formats.ogre.material.back_faces import needs_back_pass
from ...formats.ogre.material.blending import (
    BLEND_FACTORS,
    MAX_PASSES,
    REPLACE,
    TRACKED,
    colour_operation,
    scene_blend_of,
)
from ...formats.ogre.material.script_reader import OFF, shown_passes, stage_of, texture_of_unit
from ...formats.ogre.material.values import colour, number, numbers
from ...model.material import BLACK, WHITE, Statement, Texture, Wrap
from ...model.vertices import Array

COLOUR_UNITS = 6
NORMAL_UNIT, METAL_UNIT, UNITS = COLOUR_UNITS, COLOUR_UNITS + 1, COLOUR_UNITS + 2
ROWS_PER_UNIT = 7
WRAPS = get_args(Wrap)
OPERATIONS = (
    *("modulate", "modulate_x2", "modulate_x4", "source1", "source2", "add", "add_signed", "add_smooth", "subtract"),
    *("blend_diffuse_alpha", "blend_texture_alpha", "blend_current_alpha", "blend_manual", "blend_diffuse_colour"),
    "dotproduct",
)
SOURCES = ("src_current", "src_texture", "src_diffuse", "src_specular", "src_manual")
COMPARISONS = {
    "always_fail": (0, 0, 0),
    "less": (1, 0, 0),
    "less_equal": (1, 1, 0),
    "equal": (0, 1, 0),
    "not_equal": (1, 0, 1),
    "greater_equal": (0, 1, 1),
    "greater": (0, 0, 1),
}
"""Whether an alpha below, at and above the threshold is drawn."""
HIDDEN_SIDES: dict[tuple[str, ...], int] = {("none",): 0, ("anticlockwise",): 1}
DEPTH_TESTS = {
    "always_pass": "NONE",
    "less": "LESS",
    "equal": "EQUAL",
    "greater": "GREATER",
    "greater_equal": "GREATER_EQUAL",
}


@dataclass(frozen=True, eq=False)
class Pass:
    rows: Array
    """The shader's `Pass`, as rows of four."""
    textures: tuple[str | None, ...]
    """The name of each unit's."""
    blend: tuple[str, ...]
    """The factors of the pass's colour, and of what is there."""
    hidden_side: int
    """-1 culls back faces, 1 front faces, and 0 none."""
    depth_test: str
    writes_depth: bool
    is_sorted: bool
    """Whether Ogre draws it after all that is opaque, from far to near, if it is a material's first."""

    @property
    def is_blended(self) -> bool:
        return self.blend != REPLACE


def uv_rows(texture: Texture) -> tuple[float, ...]:
    """Returns two rows that take (u, v, 1) to the texture's coordinates."""
    (wide, high), (right, up), turn = texture.scale, texture.offset, texture.rotation
    return wide * cos(turn), -high * sin(turn), right, wide * sin(turn), high * cos(turn), up


def read_passes(material: Statement, samplers: Mapping[str, Statement], lights_backs: bool) -> list[Pass]:
    """Reads the passes. With `lights_backs`, a back face is lit from its own side, as by a scene's extra pass."""
    passes = [one for one in shown_passes(material)[:MAX_PASSES] if one.get("colour_write")[:1] not in OFF]
    solid = [one for one in passes if one.get("polygon_mode") not in (("wireframe",), ("points",))]
    read = [_read_pass(one, samplers, lights_backs) for one in solid or passes]
    if lights_backs and needs_back_pass(material) and read and read[0].is_blended:
        return [replace(read[0], hidden_side=side) for side in (1, -1)]
    return read


def _read_pass(one: Statement, samplers: Mapping[str, Statement], lights_backs: bool) -> Pass:
    is_lit = one.get("lighting") not in OFF
    metal = stage_of(one, "lighting_stage", "metal_roughness") if is_lit else None
    units = _place_units(one, samplers, metal or ())
    specular = numbers(one.get("specular"))
    shininess = specular[-1] if len(specular) not in (0, 3) else number(one.get("shininess"), 0)
    test, *threshold = one.get("alpha_rejection") or ("",)
    turns_backs = lights_backs if metal else "two_sided" in (stage_of(one, "lighting_stage") or ())
    blend = scene_blend_of(one)
    rows: list[tuple[float, ...]] = [
        (*colour(one.get("ambient"), WHITE), one.get("ambient") == TRACKED),
        (*colour(one.get("diffuse"), WHITE), number(one.get("diffuse")[3:], 1)),
        (*colour(one.get("specular"), BLACK), shininess),
        (*colour(one.get("emissive"), BLACK), one.get("emissive") == TRACKED),
        (is_lit, bool(metal), one.get("diffuse") == TRACKED, bool(stage_of(one, "texturing_stage", "late_add_blend"))),
        (*COMPARISONS.get(test, (1, 1, 1)), number(threshold, 0) / 255),
        (*(_factor_number(name) for name in blend), turns_backs, 0),
    ]
    for place in range(UNITS):
        rows += _unit_rows(*units[place]) if place in units else [(0, 0, 0, 0)] * ROWS_PER_UNIT
    return Pass(
        np.array(rows, np.float32),
        tuple(texture.name if (texture := units.get(place, (None, None))[1]) else None for place in range(UNITS)),
        blend,
        HIDDEN_SIDES.get(one.get("cull_hardware"), -1),
        "NONE" if one.get("depth_check") in OFF else DEPTH_TESTS.get("".join(one.get("depth_func")), "LESS_EQUAL"),
        one.get("depth_write") not in OFF,
        (blend != REPLACE and one.get("depth_write") in OFF) or one.get("transparent_sorting") == ("force",),
    )


def _factor_number(name: str) -> int:
    """Counts from 1, and is negative for one minus that factor."""
    return (BLEND_FACTORS.index(name.removeprefix("one_minus_")) + 1) * (-1 if name.startswith("one_minus_") else 1)


def _place_units(
    one: Statement, samplers: Mapping[str, Statement], metal: tuple[str, ...]
) -> dict[int, tuple[Statement, Texture | None]]:
    """Leaves out cube maps, shadow maps and the like, and normal maps in object space."""
    plain, colours = Statement("texture_unit", (), ()), []
    units: dict[int, tuple[Statement, Texture | None]] = {}
    for unit in one.objects("texture_unit"):
        texture = texture_of_unit(unit, samplers)
        if (space := stage_of(unit, "normal_map")) is not None:
            units |= {} if "object_space" in space else {NORMAL_UNIT: (unit, texture)}
        elif texture or (colour_operation(unit) and "src_texture" not in colour_operation(unit)):
            colours.append((unit, texture))
    normal = stage_of(one, "lighting_stage", "normal_map") or ()
    if len(normal) > 1 and "object_space" not in normal:
        units[NORMAL_UNIT] = plain, Texture(normal[1], uv_set=int(number(normal[3:4], 0)))
    if len(metal) > 2:
        units[METAL_UNIT] = plain, Texture(metal[2], uv_set=int(number(metal[4:], 0)))
    return units | dict(enumerate(colours[:COLOUR_UNITS]))


def _unit_rows(unit: Statement, texture: Texture | None) -> list[tuple[float, ...]]:
    sampled = texture or Texture("")
    mapping = uv_rows(sampled)
    colour_op, colours = _read_operation(colour_operation(unit), 3)
    alpha_op, alphas = _read_operation(unit.get("alpha_op_ex"), 1)
    has_clear_border = number(unit.get("tex_border_colour")[3:], 1) == 0
    return [
        (1 + has_clear_border, texture is not None, sampled.spherical, sampled.nearest),
        (*mapping[:3], sampled.uv_set),
        (*mapping[3:], WRAPS.index(sampled.wrap)),
        colour_op,
        alpha_op,
        *((*rgb, *alpha) for rgb, alpha in zip(colours, alphas, strict=True)),
    ]


def _read_operation(values: tuple[str, ...], width: int) -> tuple[tuple[float, ...], list[list[float]]]:
    """Returns the operation with its sources and its factor, and the manual value of each source."""
    if len(values) < 3 or values[0] not in OPERATIONS or not set(values[1:3]) <= set(SOURCES):
        values = ("modulate", "src_texture", "src_current")
    given = iter(numbers(values[3:]))
    factor = next(given, 0) if values[0] == "blend_manual" else 0
    manual = [[next(given, 1) if source == "src_manual" else 1 for _ in range(width)] for source in values[1:3]]
    return (OPERATIONS.index(values[0]), *map(SOURCES.index, values[1:3]), factor), manual
