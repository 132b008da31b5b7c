"""How a material of an Ogre script looks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....files.suffixes import IMAGE_SUFFIXES
from ....model.material import BLACK, WHITE, AlphaMode, Material, Statement, Texture, Wrap
from .back_faces import without_back_pass
from .references import texture_name, with_tail
from .values import colour, linear_colour, model_transform, number, numbers, roughness_of, share, wave_start

WRAPS: dict[str, Wrap] = {"wrap": "wrap", "clamp": "clamp", "mirror": "mirror", "border": "border"}
BLENDS: dict[tuple[str, ...], AlphaMode] = {
    **dict.fromkeys([("alpha_blend",), ("src_alpha", "one_minus_src_alpha"), ("one", "one_minus_src_alpha")], "BLEND"),
    **dict.fromkeys([("add",), ("colour_blend",), ("one", "one"), ("src_alpha", "one")], "ADD"),
}
MODULATING = (("modulate",), ("dest_colour", "zero"), ("zero", "src_colour"), ("dest_colour", "src_colour"))
COVERING = ("source1", "replace", "alpha_blend", "blend_texture_alpha")
"""Operations that draw a texture in place of the colour so far."""
# What a shader does with a texture can only be told from the names of the unit and the file.
ROLE_HINTS = {
    "normal": r"normal|bump|[_-](n|nm|nrm|nml|norm)(\.|$)",
    "metal_roughness": r"metal\w*rough",
    "roughness": r"rough",
    "metallic": r"metall?(ic|ness)",
    "emission": r"emissi|glow|illum",
    "": r"spec|gloss|occlusion|[_-]ao(\.|$)|shadow|height|noise|lut(\.|$)|ibl|mask|reflect|depth",
    "base": r"diffuse|albedo|base|colou?r|decal",
}
OFF = (("off",), ("false",), ("no",))
EMPTY = Statement("", (), ())


def is_programmed(owner: Statement) -> bool:
    return any(statement.keyword == "fragment_program_ref" for statement in owner.walk())


def shown_technique(material: Statement) -> Statement:
    """Returns the default technique, or a textured fallback where that has a shader."""

    def rank(technique: Statement) -> tuple[bool, ...]:
        special = technique.get("scheme") not in ((), ("Default",)) or number(technique.get("lod_index"), 0) > 0
        return special, all(s.keyword != "texture" for s in technique.walk()), is_programmed(technique)

    return min(material.objects("technique"), key=rank, default=EMPTY)


def shown_passes(material: Statement) -> list[Statement]:
    return without_back_pass(shown_technique(material)) or [EMPTY]


def _is_lit(one: Statement) -> bool:
    return one.get("lighting") not in OFF or is_programmed(one)


def main_pass(passes: Sequence[Statement]) -> Statement:
    """Returns the pass whose colours are shown."""
    lit = list(filter(_is_lit, passes))
    return next((one for one in lit if linear_colour(one.get("diffuse"), WHITE) != BLACK), (*lit, passes[0])[0])


def stage_of(owner: Statement, keyword: str, name: str = "") -> tuple[str, ...] | None:
    """Returns the values of a line for the shader generator."""
    lines = (line for block in owner.objects("rtshader_system") for line in reversed(block.children or ()))
    return next((line.values for line in lines if line.keyword == keyword and name in ("", line.name)), None)


def rejection_threshold(values: Sequence[str]) -> float:
    """Returns the alpha that must be exceeded, given the number of an `alpha_rejection`."""
    return min(share(number(values, 0) / 255), 0.999)


def unplaced_textures(statement: Statement, aliases: Mapping[str, str]) -> dict[str, str]:
    """Returns, by alias or variable, the images that are meant for the texture units of a base that was not found."""
    if not statement.is_unresolved:
        return {}
    lines = list(statement.walk())
    settings = (line.values for line in lines if line.keyword in ("set_texture_alias", "set") and len(line.values) > 1)
    placed = {texture_name(line.values) for line in lines if line.keyword == "texture"}
    named = {values[0]: values[1] for values in settings} | dict(aliases)
    return {key: name for key, name in named.items() if name.lower().endswith(IMAGE_SUFFIXES) and name not in placed}


def read_script_material(
    statement: Statement, samplers: Mapping[str, Statement], unplaced: Mapping[str, str] | None = None
) -> Material:
    """Reads a material as the nearest product of textures. `unplaced` are its `unplaced_textures`."""
    passes = shown_passes(statement)
    main = main_pass(passes)
    material = _colours(Material(statement.name), main) if _is_lit(main) else Material(statement.name, unlit=True)
    material = replace(material, vertex_colour=main.get("diffuse") == ("vertexcolour",))
    for one in passes:
        for unit in one.objects("texture_unit"):
            material = _with_unit(material, unit, one, one is not passes[0], samplers)
        material = _with_stages(material, one)
    hinted = [(_hinted_role(names), Texture(names[1])) for names in (unplaced or {}).items()]
    for role, texture in sorted(hinted, key=lambda pair: pair[0] is None):
        material = _with_role(material, "base" if role is None else role, texture)
    if material.base_colour == BLACK and not (material.specular or material.emission_texture or material.unlit):
        material = replace(material, unlit=True, base_colour=material.emission, emission=BLACK)
    elif linear_colour(main.get("emissive"), BLACK) == material.emission != BLACK and not material.emission_texture:
        material = replace(material, emission_texture=material.base_texture)
    has_both_sides = len({one.get("cull_hardware") == ("anticlockwise",) for one in passes}) == 2
    return _with_alpha(material, passes[0], has_both_sides or passes[0].get("cull_hardware") == ("none",))


def _colours(material: Material, one: Statement) -> Material:
    specular = numbers(one.get("specular"))
    material = replace(
        material,
        base_colour=linear_colour(one.get("diffuse"), WHITE),
        emission=linear_colour(one.get("emissive"), BLACK),
    )
    if stage_of(one, "lighting_stage", "metal_roughness"):
        roughness, metallic, *_ = (*specular, 0, 0)
        return replace(material, roughness=share(roughness), metallic=share(metallic))
    shininess = specular[-1] if len(specular) not in (0, 3) else number(one.get("shininess"), 0)
    return replace(material, roughness=roughness_of(shininess), specular=share(max(specular[:3], default=0)))


def _transform_of(unit: Statement) -> tuple[list[float], list[float], float]:
    """Returns a unit's `scale`, `scroll` and `rotate`, with each `wave_xform` as it starts."""
    waves = {line.name: wave_start(line.values[1:]) for line in unit.children or () if line.keyword == "wave_xform"}

    def pair(keyword: str, default: float) -> list[float]:
        values = [*numbers(unit.get(keyword)), default, default]
        return [waves.get(f"{keyword}_{axis}", value) for axis, value in zip("xy", values, strict=False)]

    degrees = 360 * waves["rotate"] if "rotate" in waves else number(unit.get("rotate"), 0)
    return pair("scale", 1), pair("scroll", 0), degrees


def texture_of_unit(unit: Statement, samplers: Mapping[str, Statement]) -> Texture | None:
    values, frames = unit.get("texture"), unit.get("anim_texture")
    if frames and not values:
        values = (with_tail(frames[0], "_0") if len(frames) == 3 and frames[1].isdecimal() else frames[0],)
    mapping = (*unit.get("env_map"), "off")[0]
    if not values or {"cubic", "3d", "1d"} & set(values[1:]) or mapping not in ("off", "spherical"):
        return None
    sampler = samplers.get((*unit.get("sampler_ref"), "")[0], EMPTY)
    wrap = (*unit.get("tex_address_mode"), *sampler.get("tex_address_mode"), "wrap")[0]
    filtering = unit.get("filtering") or sampler.get("filtering")
    scale, rotation, offset = model_transform(*_transform_of(unit))
    return Texture(
        texture_name(values), uv_set=max(0, int(number(unit.get("tex_coord_set"), 0))), wrap=WRAPS.get(wrap, "wrap"),
        spherical=mapping == "spherical", nearest=filtering == ("none",) or filtering[1:2] in (("point",), ("none",)),
        scale=scale, rotation=rotation, offset=offset,
    )  # fmt: skip


def _hinted_role(names: Iterable[str]) -> str | None:
    roles = (role for name in names for role, hint in ROLE_HINTS.items() if re.search(hint, name, re.IGNORECASE))
    return next(roles, None)


def _role(unit: Statement, texture: Texture, one: Statement, is_later: bool) -> str:
    if (space := stage_of(unit, "normal_map")) is not None:
        return "" if "object_space" in space else "normal"
    if is_programmed(one):
        role = _hinted_role((unit.name, *unit.get("texture_alias"), texture.name))
        return "base" if role is None else role
    operation = (*unit.get("colour_op_ex"), *unit.get("colour_op"), "modulate")[0]
    if operation in ("add", "add_smooth") or (is_later and BLENDS.get(one.get("scene_blend")) == "ADD"):
        return "emission" if operation != "modulate" or one.get("lighting") in OFF else "base"
    if operation == "dotproduct":
        return "normal"
    multiplies = operation.startswith("modulate") and (not is_later or one.get("scene_blend") in MODULATING)
    return "factor" if multiplies else "base"


def _with_unit(
    material: Material, unit: Statement, one: Statement, is_later: bool, samplers: Mapping[str, Statement]
) -> Material:
    operation = unit.get("colour_op_ex")
    if "src_manual" in operation[1:3] and not is_later:
        manual = (colour if stage_of(one, "lighting_stage", "metal_roughness") else linear_colour)(operation[3:], WHITE)
        if operation[0] == "add":
            material = replace(material, emission=manual)
        elif operation[0] == "modulate" or operation[:2] == ("source1", "src_manual"):
            material = replace(material, base_colour=manual, unlit=material.unlit or operation[0] == "source1")
    texture = texture_of_unit(unit, samplers)
    if texture is None or (operation[:1] == ("source1",) and operation[1:2] != ("src_texture",)):
        return material
    covers = (*operation, *unit.get("colour_op"), "")[0] in COVERING
    if covers and not (material.base_texture or is_later or is_programmed(one)):
        material = replace(material, base_colour=WHITE)
    return _with_role(material, _role(unit, texture, one, is_later), texture)


def _with_role(material: Material, role: str, texture: Texture) -> Material:
    if role == "metal_roughness":
        return _with_packed_map(material, texture)
    if role == "factor":
        role = "detail" if material.base_texture else "base"
    if role == "emission" and material.unlit:
        role = "base"
    if not role or role in material.textures():
        return material
    changes: dict[str, Any] = {f"{role}_texture": texture}
    if role in ("emission", "metallic", "roughness"):
        changes[role] = WHITE if role == "emission" else 1.0
    return replace(material, **changes)


def _with_packed_map(material: Material, texture: Texture) -> Material:
    return replace(
        material, metallic=1.0, metallic_texture=replace(texture, channel="B"),
        roughness=1.0, roughness_texture=replace(texture, channel="G"), specular=0.5,
    )  # fmt: skip


def _with_stages(material: Material, one: Statement) -> Material:
    packed = stage_of(one, "lighting_stage", "metal_roughness") or ()
    if len(packed) > 2:
        material = _with_packed_map(material, Texture(packed[2], uv_set=max(0, int(number(packed[4:], 0)))))
    normal = stage_of(one, "lighting_stage", "normal_map") or ()
    if len(normal) > 1 and "object_space" not in normal[2:]:
        material = replace(material, normal_texture=Texture(normal[1], uv_set=max(0, int(number(normal[3:4], 0)))))
    return material


def _with_alpha(material: Material, one: Statement, two_sided: bool) -> Material:
    mode = BLENDS.get(one.get("scene_blend") or one.get("separate_scene_blend")[:2], "OPAQUE")
    rejection = one.get("alpha_rejection")
    threshold = rejection_threshold(rejection[1:])
    # Blending with a low threshold is blending that skips what is invisible anyway.
    cuts = mode == "OPAQUE" or (mode == "BLEND" and threshold > 0.25)
    if rejection[:1] in (("greater",), ("greater_equal",)) and cuts:
        material, mode = replace(material, alpha_threshold=threshold), "CLIP"
    material = replace(material, alpha_mode=mode, two_sided=two_sided)
    if mode not in ("BLEND", "CLIP"):
        return material
    material = replace(material, blends_with_depth=mode == "BLEND" and one.get("depth_write") not in OFF)
    alpha, texture = number(one.get("diffuse")[3:], 1), material.base_texture
    for unit in one.objects("texture_unit"):
        operation = unit.get("alpha_op_ex")
        sources = operation[1:2] if operation[:1] == ("source1",) else operation[1:3]
        alpha = number(operation[3:], alpha) if "src_manual" in sources else alpha
        if texture and operation and "src_texture" not in sources and unit.get("texture")[:1] == (texture.name,):
            texture = None
    return replace(material, alpha=share(alpha), alpha_texture=texture and replace(texture, channel="A"))
