"""A material as a definition for Ogre's scripts."""

from collections import Counter
from dataclasses import replace

from ....model.material import BLACK, WHITE, Colour, Material, Statement, Texture
from .back_faces import BACK_FACES
from .script_reader import is_programmed, shown_passes, stage_of
from .syntax import VARIABLE
from .values import colour_words, script_transform, share, shininess_of, words

BLENDS = {"BLEND": ("alpha_blend",), "ADD": ("src_alpha", "one")}
# The properties that follow from a Material, each with the fields that decide it.
DECIDED_BY = {
    "ambient": {"base_colour", "vertex_colour", "unlit"},
    "diffuse": {"base_colour", "vertex_colour", "unlit", "alpha"},
    "specular": {"roughness", "metallic", "specular", "unlit", "lighting model"},
    "cull_hardware": {"two_sided"},
    "cull_software": {"two_sided"},
    "scene_blend": {"alpha_mode"},
    "separate_scene_blend": {"alpha_mode"},
    "depth_write": {"alpha_mode", "blends_with_depth"},
    "transparent_sorting": {"alpha_mode", "blends_with_depth"},
    "alpha_rejection": {"alpha_mode", "alpha_threshold", "blends_with_depth"},
}
UNIT_LOOKS = ("texture", "anim_texture", "tex_coord_set", "tex_address_mode", "scale", "scroll", "rotate", "env_map")


def _line(keyword: str, *values: str) -> Statement:
    return Statement(keyword, values)


def _block(keyword: str, *children: Statement) -> Statement:
    return Statement(keyword, (), children)


def write_script_material(material: Material, metal_roughness: bool) -> Statement:
    """Channels must lie as Ogre reads them: alpha in the base texture, roughness and metalness in one's G and B."""
    metal_roughness = metal_roughness and not material.unlit
    lines = _unlit_colours(material) if material.unlit else _colours(material, metal_roughness)
    if material.alpha_mode == "BLEND" and material.blends_with_depth:
        lines += [_line("scene_blend", *BLENDS["BLEND"]), _line("alpha_rejection", "greater", "2")]
        # Ogre would draw a pass that writes depth among the opaque ones, before what lies behind it.
        lines.append(_line("transparent_sorting", "force"))
    elif material.alpha_mode in BLENDS:
        lines += [_line("scene_blend", *BLENDS[material.alpha_mode]), _line("depth_write", "off")]
    elif material.alpha_mode == "CLIP":
        lines.append(_line("alpha_rejection", "greater", str(round(share(material.alpha_threshold) * 255))))
    if material.two_sided:
        lines.append(_line("cull_hardware", "none"))
    keep_alpha = [_line("alpha_op_ex", "source1", "src_current", "src_current")] * (material.alpha_mode != "OPAQUE")
    if material.base_texture:
        clear = [_line("tex_border_colour", "0", "0", "0", "0")] * (material.base_texture.wrap == "border")
        lines.append(_unit(material.base_texture, *(clear if material.alpha_texture else keep_alpha)))
    if material.detail_texture:
        lines.append(_unit(material.detail_texture, *keep_alpha))
    if material.vertex_colour and (material.base_colour, material.alpha) != (WHITE, 1):
        # Vertex colours take the place of `diffuse`.
        tint = _manual("modulate", material.base_colour, metal_roughness)
        fade = _line("alpha_op_ex", "modulate", "src_manual", "src_current", *words(share(material.alpha)))
        lines.append(_block("texture_unit", tint, fade))
    if material.normal_texture:
        lines.append(_unit(material.normal_texture, _block("rtshader_system", _line("normal_map", "tangent_space"))))
    stages = []
    if metal_roughness:
        packed = ("texture", material.roughness_texture.name) if material.roughness_texture else ()
        stages.append(_line("lighting_stage", "metal_roughness", *packed))
    glow = _emission(material, metal_roughness, keep_alpha)
    if metal_roughness and glow:
        stages.append(_line("texturing_stage", "late_add_blend"))
    lines += [*glow, *([_block("rtshader_system", *stages)] if stages else [])]
    lines.sort(key=lambda line: line.children is not None)
    return Statement("material", (material.name,), (_block("technique", _block("pass", *lines)),))


def _unlit_colours(material: Material) -> list[Statement]:
    if material.vertex_colour:
        return [_line("lighting", "off"), _line("diffuse", "vertexcolour")]
    if material.base_colour == WHITE and material.alpha == 1:
        return [_line("lighting", "off")]
    # With lighting off, Ogre ignores the pass's colours.
    return [
        _line("ambient", *colour_words(BLACK)),
        _line("diffuse", *colour_words(BLACK, share(material.alpha))),
        _line("emissive", *colour_words(material.base_colour)),
    ]


def _colours(material: Material, metal_roughness: bool) -> list[Statement]:
    tracked = ("vertexcolour",) if material.vertex_colour else ()
    if metal_roughness:
        # This stage multiplies the ambient colour by the base colour itself.
        ambient, specular = colour_words(WHITE), words(material.roughness, material.metallic, 0, 0)
    else:
        ambient = tracked or colour_words(material.base_colour)
        gloss = share(2 * (1 - material.roughness))
        tint = (material.specular + (base - material.specular) * material.metallic for base in material.base_colour)
        specular = words(*(share(value * gloss) for value in tint), shininess_of(material.roughness))
    diffuse = tracked or colour_words(material.base_colour, share(material.alpha))
    return [_line("ambient", *ambient), _line("diffuse", *diffuse), _line("specular", *specular)]


def is_plain_emissive(material: Material) -> bool:
    return material.emission_texture == material.base_texture and not material.detail_texture


def _emission(material: Material, metal_roughness: bool, keep_alpha: list[Statement]) -> list[Statement]:
    """Writes emission. Ogre multiplies it by the textures, and in metal-roughness by the base colour too."""
    texture = material.emission_texture
    if not any(material.emission):
        return []
    if is_plain_emissive(material) and not metal_roughness:
        return [_line("emissive", *colour_words(material.emission))]
    if texture:
        return [_unit(texture, _line("colour_op", "add"), *keep_alpha)]
    return [_block("texture_unit", _manual("add", material.emission, metal_roughness), *keep_alpha)]


def _manual(operation: str, colour: Colour, metal_roughness: bool) -> Statement:
    """Writes a manual colour, which metal-roughness takes as linear, unlike any other."""
    values = words(*map(share, colour)) if metal_roughness else colour_words(colour)
    return _line("colour_op_ex", operation, "src_manual", "src_current", *values)


def _unit(texture: Texture, *more: Statement) -> Statement:
    transform = words(*script_transform(texture.scale, texture.rotation, texture.offset))
    optional = [
        (_line("tex_coord_set", str(texture.uv_set)), ("0",)),
        (_line("tex_address_mode", texture.wrap), ("wrap",)),
        (_line("filtering", "none" if texture.nearest else ""), ("",)),
        (_line("env_map", "spherical" if texture.spherical else ""), ("",)),
        (_line("scale", *transform[:2]), ("1", "1")),
        (_line("scroll", *transform[2:4]), ("0", "0")),
        (_line("rotate", transform[4]), ("0",)),
    ]
    lines = (line for line, default in optional if line.values != default)
    return _block("texture_unit", _line("texture", texture.name), *lines, *more)


def uses_metal_roughness(statement: Statement) -> bool:
    return any(stage_of(one, "lighting_stage", "metal_roughness") for one in shown_passes(statement))


def is_more_than_shown(statement: Statement, appearance: Material) -> bool:
    """Tells whether writing it anew drops bases, techniques, passes, shaders or textures."""
    backs = [inner for inner in statement.walk() if (inner.keyword, inner.name) == ("pass", BACK_FACES)]
    keywords = Counter(inner.keyword for inner in statement.walk())
    keywords.subtract(inner.keyword for back in backs for inner in back.walk())
    shown = {texture.name for texture in appearance.textures().values()}
    textures = keywords["texture"] + keywords["cubic_texture"]
    return keywords["pass"] > 1 or is_programmed(statement) or textures > len(shown) or statement.is_unresolved


def with_settings_of(old: Statement, new: Statement, changed: set[str], same_textures: dict[str, str]) -> Statement:
    """Keeps what the fields that `changed` do not decide. `same_textures` gives new references their old ones."""
    old_pass, new_pass = shown_passes(old)[0], shown_passes(new)[0]
    is_single = len(shown_passes(old)) == 1 and not is_programmed(old_pass)
    if uses_metal_roughness(old) != uses_metal_roughness(new):
        changed = changed | {"lighting model", "base_colour"}

    def is_kept(line: Statement) -> bool:
        if line.keyword in ("emissive", "lighting") or (line.keyword == "colour_write" and not is_single):
            return False
        if line.keyword in DECIDED_BY:
            return is_single and not DECIDED_BY[line.keyword] & changed
        return line.keyword not in ("iteration", "illumination_stage", "max_lights") or is_single

    def with_unit_settings(unit: Statement) -> Statement:
        if unit.keyword == "rtshader_system" and (probe := stage_of(old_pass, "image_based_lighting")):
            return replace(unit, children=(*(unit.children or ()), Statement("image_based_lighting", probe)))
        reference = same_textures.get((*unit.get("texture"), "")[0])
        source = next((u for u in old_pass.objects("texture_unit") if u.get("texture")[:1] == (reference,)), None)
        if source is None:
            return unit
        decided = {*UNIT_LOOKS, "sampler_ref", "texture_alias", *(line.keyword for line in unit.children or ())}
        kept = (line for line in _properties(source) if line.keyword not in decided and "_op" not in line.keyword)
        return Statement(unit.keyword, source.values, (*(unit.children or ()), *kept))

    kept = [line for line in _properties(old_pass) if is_kept(line)]
    fresh = [line for line in _properties(new_pass) if line.keyword not in {other.keyword for other in kept}]
    blocks = [with_unit_settings(block) for block in new_pass.blocks]
    general = [line for line in _properties(old) if not line.keyword.startswith("lod_")]
    return replace(new, children=(*general, _block("technique", _block("pass", *fresh, *kept, *blocks))))


def _properties(statement: Statement) -> list[Statement]:
    """Returns those that hold without a base or an import."""
    lines = statement.properties
    return [line for line in lines if line.keyword != "set_texture_alias" and not any(map(VARIABLE.match, line.values))]
