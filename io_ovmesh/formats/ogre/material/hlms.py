"""Ogre-Next's materials to and from the model's: JSON, and the older `hlms` blocks of scripts."""

from dataclasses import replace
from typing import Any

from ....model.material import BLACK, WHITE, AlphaMode, Datablock, Material, Statement, Texture
from .next_json import object_at
from .references import json_texture_name
from .script_reader import WRAPS
from .values import colour, number, rounded, share

Fields = dict[str, Any]
BLEND_FACTORS = {"BLEND": ("src_alpha", "one_minus_src_alpha"), "ADD": ("src_alpha", "one")}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _block(fields: Fields, key: str) -> Fields:
    """Returns a block; of a pair the first, since the second is for shadows."""
    return next((block for block in _listed(fields.get(key))[:1] if isinstance(block, dict)), {})


def _texture(slot: Fields, channel: Any = "RGB") -> Texture | None:
    if not (name := json_texture_name(slot.get("texture"))):
        return None
    sampler = object_at(slot, "sampler")
    return Texture(
        name, channel=channel, uv_set=max(0, int(number([slot.get("uv")], 0))),
        wrap=WRAPS.get(str(sampler.get("u")), "clamp"), nearest=sampler.get("mag") in ("point", "none"),
    )  # fmt: skip


def read_datablock(datablock: Datablock) -> Material:
    fields = datablock.fields
    if datablock.keyword == "unlit":
        tint, base = _listed(fields.get("diffuse")), _texture(object_at(fields, "diffuse_map0"))
        material = Material(datablock.name, colour(tint, WHITE), base, unlit=True, alpha=share(number(tint[3:], 1)))
    else:
        material = _read_pbs(datablock.name, fields)
    transparency, test = object_at(fields, "transparency"), _listed(fields.get("alpha_test"))
    target = _block(fields, "blendblock").get("dst_blend_factor", "zero")
    mode: AlphaMode = "OPAQUE"
    if target != "zero" or transparency.get("mode", "None") != "None":
        mode = "ADD" if target == "one" else "BLEND"
    elif test[:1] not in ([], [None], ["disabled"], ["always"], ["always_pass"]) and test[2:] != [True]:
        material, mode = replace(material, alpha_threshold=share(number(test[1:], 0.5))), "CLIP"
    base = material.base_texture if mode != "OPAQUE" and transparency.get("use_alpha_from_textures", True) else None
    return replace(
        material, alpha_mode=mode, alpha=share(number([transparency.get("value")], material.alpha)),
        alpha_texture=base and replace(base, channel="A"),
        blends_with_depth=mode == "BLEND" and _block(fields, "macroblock").get("depth_write") is not False,
        two_sided=fields.get("two_sided") is True or _block(fields, "macroblock").get("cull_mode") == "none",
    )  # fmt: skip


def _read_pbs(name: str, fields: Fields) -> Material:
    diffuse, roughness, normal, emissive, detail = (
        object_at(fields, key) for key in ("diffuse", "roughness", "normal", "emissive", "detail_diffuse0")
    )
    is_metallic = fields.get("workflow") == "metallic"
    metalness = (object_at(fields, "metalness") or object_at(fields, "metallness")) if is_metallic else {}
    glow, base = _texture(emissive), _texture(diffuse)
    return Material(
        name, colour(_listed(diffuse.get("value")), WHITE), base or _texture(detail),
        _texture(detail) if base and detail.get("mode") == "Multiply" else None,
        metallic=share(number([metalness.get("value")], 1 if "texture" in metalness else 0)),
        metallic_texture=_texture(metalness, "R"),
        roughness=share(number([roughness.get("value")], 1)), roughness_texture=_texture(roughness, "R"),
        normal_texture=_texture(normal) or _texture(object_at(fields, "detail_normal0")),
        specular=0.0 if colour(_listed(object_at(fields, "specular").get("value")), WHITE) == BLACK else 0.5,
        normal_strength=number([normal.get("value")], 1),
        emission=colour(_listed(emissive.get("value")), WHITE if glow else BLACK), emission_texture=glow,
    )  # fmt: skip


def read_hlms(statement: Statement) -> Material:
    """Reads an `hlms` block, which has JSON's settings one to a line."""

    def slot(key: str) -> Fields:
        texture = (*statement.get(f"{key}_map"), "")[0]
        values = statement.get(key)
        return {
            "value": list(values) if len(values) > 1 else (*values, None)[0],
            **({"texture": texture, "sampler": {"u": "wrap"}} if texture else {}),
        }

    fields: Fields = {key: slot(key) for key in ("diffuse", "normal", "roughness", "metalness", "emissive")}
    if statement.get("metalness") or statement.get("metalness_map"):
        fields["workflow"] = "metallic"
    fields["macroblock"] = {"cull_mode": (*statement.get("cull_mode"), "")[0]}
    if statement.values[1:2] == ("unlit",):
        fields |= {"diffuse": list(statement.get("diffuse")), "diffuse_map0": slot("diffuse")}
    return read_datablock(Datablock((*statement.values[1:], "pbs")[0], statement.name, fields))


def _slot(texture: Texture | None, value: Any = None) -> Fields:
    slot: Fields = {}
    if value is not None:
        slot["value"] = list(map(rounded, value)) if isinstance(value, tuple) else rounded(value)
    if texture:
        # Without a sampler Ogre-Next clamps.
        filters = dict.fromkeys(("min", "mag", "mip"), "point" if texture.nearest else "linear")
        slot |= {"texture": texture.name, "sampler": filters | dict.fromkeys("uvw", texture.wrap)}
        slot["sampler"] |= {"border": [0, 0, 0, 0]} if texture.wrap == "border" else {}
        slot |= {"uv": texture.uv_set} if texture.uv_set else {}
    return slot


def write_datablock(material: Material) -> Datablock:
    """Channels must lie as Ogre-Next reads them: alpha in the base texture, roughness and metalness in red."""
    fields = _unlit_fields(material) if material.unlit else _pbs_fields(material)
    macroblock: Fields = {"cull_mode": "none"} if material.two_sided else {}
    if material.alpha_mode in BLEND_FACTORS:
        macroblock["depth_write"] = material.blends_with_depth
        fields |= {"alpha_test": ["greater", 0.01]} if material.blends_with_depth else {}
        factors = BLEND_FACTORS[material.alpha_mode]
        fields["blendblock"] = dict(zip(("src_blend_factor", "dst_blend_factor"), factors, strict=True))
    elif material.alpha_mode == "CLIP":
        # Ogre-Next discards where `threshold FUNCTION alpha` holds.
        fields["alpha_test"] = ["greater", rounded(material.alpha_threshold)]
    if macroblock:
        fields["macroblock"] = macroblock
    return Datablock("unlit" if material.unlit else "pbs", material.name, fields)


def _unlit_fields(material: Material) -> Fields:
    tint = {"diffuse": [rounded(value) for value in (*material.base_colour, material.alpha)]}
    return tint | ({"diffuse_map0": _slot(material.base_texture)} if material.base_texture else {})


def _pbs_fields(material: Material) -> Fields:
    fields: Fields = {
        "workflow": "metallic",
        "diffuse": _slot(material.base_texture, material.base_colour),
        "metalness": _slot(material.metallic_texture, material.metallic),
        # Ogre-Next's shaders make NaNs of less.
        "roughness": _slot(material.roughness_texture, max(material.roughness, 0.02)),
    }
    if not (material.specular or material.metallic):
        fields["specular"] = _slot(None, BLACK)
    if material.detail_texture:
        fields["detail_diffuse0"] = _slot(material.detail_texture) | {"mode": "Multiply"}
    if material.normal_texture:
        fields["normal"] = _slot(material.normal_texture, material.normal_strength)
    if any(material.emission):
        fields["emissive"] = _slot(material.emission_texture, material.emission)
    if material.alpha_mode in BLEND_FACTORS:
        fields["transparency"] = _slot(None, material.alpha) | {
            "mode": "Fade",
            "use_alpha_from_textures": material.alpha_texture is not None,
        }
    if material.two_sided:
        fields["two_sided"] = True
    return fields
