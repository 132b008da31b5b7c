"""A material as the values of Overload's Standard shader, and back."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...model.material import BLACK, AlphaMode, Colour, Material, Texture, TextureChannel, Wrap
from ...model.report import Report
from .fields import NO_ASSET
from .material_file import MaterialFile, Uniform

STANDARD = ":Shaders\\Standard.ovfx"
DEFAULT_MATERIAL = ":Materials\\Default.ovmat"
GAMMA = 2.2
MAPS = {
    "base": "u_AlbedoMap", "alpha": "u_MaskMap", "metallic": "u_MetallicMap", "roughness": "u_RoughnessMap",
    "occlusion": "u_AmbientOcclusionMap", "normal": "u_NormalMap", "emission": "u_EmissiveMap",
}  # fmt: skip
SPECULAR_WORKFLOW = {"metallic": "u_Specular", "roughness": "u_Glossiness"}
WRAP_MODES: dict[Wrap, str] = {"wrap": "0", "clamp": "1", "border": "2", "mirror": "3"}
CANNOT_SHOW = "Overload's Standard shader has no place for"


def as_lit(material: Material) -> Material:
    """Returns an unlit material as one that only glows: black metal reflects nothing."""
    if not material.unlit:
        return material
    return replace(
        material, unlit=False, base_colour=BLACK, base_texture=None, metallic=1.0, roughness=1.0,
        emission=material.base_colour, emission_texture=material.base_texture,
    )  # fmt: skip


def sampler_settings(texture: Texture) -> dict[str, str]:
    """Returns, for a texture's `.meta`, what differs from the engine's defaults."""
    wraps = dict.fromkeys(("HORIZONTAL_WRAP", "VERTICAL_WRAP"), WRAP_MODES[texture.wrap])
    filters = {"MAG_FILTER": "0", "MIN_FILTER": "2"} if texture.nearest else {}
    return (wraps if texture.wrap != "wrap" else {}) | filters


def with_sampler(texture: Texture, meta: Mapping[str, str]) -> Texture:
    wrap = next((wrap for wrap, code in WRAP_MODES.items() if code == meta.get("HORIZONTAL_WRAP", "0")), None)
    return replace(texture, wrap=wrap or "mirror", nearest=meta.get("MAG_FILTER") == "0")


def to_file(material: Material, maps: Mapping[str, str], report: Report) -> MaterialFile:
    """Converts a material to a file's. `maps` has the reference of each role's texture."""
    textures = [texture for role, texture in material.textures().items() if role in MAPS]
    first = next(iter(textures), Texture(""))
    lacks = {
        "vertex colours": material.vertex_colour,
        "a second colour texture": material.detail_texture is not None,
        "additive blending": material.alpha_mode == "ADD",
        "turned or spherical mapping": any(texture.rotation or texture.spherical for texture in textures),
        "a mapping for each texture": any((t.scale, t.offset) != (first.scale, first.offset) for t in textures),
        "a second UV map": any(texture.uv_set for texture in textures),
    }
    for what, applies in lacks.items():
        report.warn(CANNOT_SHOW, f"{what} in {material.name}", applies)
    blends, glow = material.alpha_mode in ("BLEND", "ADD"), max(material.emission)
    alpha = 1.0 if material.alpha_mode == "OPAQUE" else material.alpha
    uniforms: dict[str, Uniform] = {
        "u_Albedo": (*(max(part, 0) ** (1 / GAMMA) for part in material.base_colour), alpha),
        "u_Metallic": f"{material.metallic:.7g}",
        "u_Roughness": f"{material.roughness:.7g}",
        "u_EmissiveColor": tuple(part / glow if glow > 0 else 1.0 for part in material.emission),
        "u_EmissiveIntensity": f"{glow:.7g}",
        "u_AlphaClippingThreshold": f"{material.alpha_threshold if material.alpha_mode == 'CLIP' else 0:.7g}",
        "u_TextureTiling": first.scale,
        "u_TextureOffset": first.offset,
    }
    uniforms |= {name: maps.get(role, NO_ASSET) for role, name in MAPS.items()}
    settings = {"blendable": blends, "backface_culling": not material.two_sided, "depth_writing": not blends}
    features = {"NORMAL_MAPPING"} if "normal" in maps else set()
    return MaterialFile(STANDARD, {name: str(value).lower() for name, value in settings.items()}, uniforms, features)


class _Uniforms:
    """What is missing, or not of the shader's type, has the shader's default."""

    def __init__(self, file: MaterialFile, find: Callable[[str], Texture]) -> None:
        self.values, self.find = file.uniforms, find

    def number(self, name: str, default: float) -> float:
        with suppress(ValueError):
            if isinstance(text := self.values.get(name), str):
                return float(text)
        return default

    def vector(self, name: str, width: int, default: float) -> tuple[float, ...]:
        value = self.values.get(name)
        return (*(value if isinstance(value, tuple) else ()), *[default] * width)[:width]

    def texture(self, name: str, channel: TextureChannel = "RGB") -> Texture | None:
        reference = self.values.get(name)
        if not isinstance(reference, str) or reference in ("", NO_ASSET):
            return None
        (wide, high), (across, up) = self.vector("u_TextureTiling", 2, 1), self.vector("u_TextureOffset", 2, 0)
        return replace(self.find(reference), channel=channel, scale=(wide, high), offset=(across, up))


def _colour(parts: tuple[float, ...], power: float = 1, factor: float = 1) -> Colour:
    red, green, blue = (max(part, 0) ** power * factor for part in parts[:3])
    return red, green, blue


def from_file(
    name: str,
    file: MaterialFile,
    find: Callable[[str], Texture],
    inverted: Callable[[Texture, float], Texture],
    report: Report,
) -> Material:
    """Converts a file's material, whose emission texture is linear. `inverted` makes 1 - texture x factor."""
    values = _Uniforms(file, find)
    shader = file.shader.replace("/", "\\").casefold()
    unlit, known = shader.endswith("\\unlit.ovfx"), shader == STANDARD.casefold()
    if not (unlit or known):
        report.warn("Materials with a shader of their own show only the values that Standard has", name)
    for feature in sorted(file.features - {"NORMAL_MAPPING", "ALPHA_CLIPPING", "SPECULAR_WORKFLOW"}):
        report.warn("Shader features are not shown", f"{feature} in {name}")
    colour_name = "u_Diffuse" if unlit else "u_Albedo"
    colour = values.vector(colour_name, 4, 1)
    threshold = values.number("u_AlphaClippingThreshold", 0.1 * ("ALPHA_CLIPPING" in file.features))
    blends = file.settings.get("blendable") in ("true", "1") or file.uniforms.get("u_AlphaDithering") in ("true", "1")
    material = Material(
        name,
        base_colour=_colour(colour, 1 if unlit else GAMMA),
        base_texture=values.texture(f"{colour_name}Map"),
        unlit=unlit,
        metallic=values.number("u_Metallic", 1),
        metallic_texture=values.texture(MAPS["metallic"], "R"),
        roughness=values.number("u_Roughness", 1),
        roughness_texture=values.texture(MAPS["roughness"], "R"),
        occlusion_texture=values.texture(MAPS["occlusion"], "R"),
        normal_texture=values.texture(MAPS["normal"]) if "NORMAL_MAPPING" in file.features else None,
        emission=_colour(values.vector("u_EmissiveColor", 3, 1), factor=values.number("u_EmissiveIntensity", 0)),
        emission_texture=values.texture(MAPS["emission"]),
        two_sided=file.settings.get("backface_culling") in ("false", "0"),
    )
    for role, uniform in SPECULAR_WORKFLOW.items() if "SPECULAR_WORKFLOW" in file.features else ():
        factor, texture = values.number(uniform, 1), values.texture(f"{uniform}Map", "R")
        opposite = inverted(texture, factor) if texture and texture.found else None
        changes: dict[str, Any] = {role: 1 if opposite else 1 - factor, f"{role}_texture": opposite}
        material = replace(material, **changes)
    if not (blends or threshold > 0):
        return material
    mask = values.texture(MAPS["alpha"], "R") or values.texture(f"{colour_name}Map", "A")
    mode: AlphaMode = "BLEND" if blends else "CLIP"
    return replace(material, alpha=colour[3], alpha_texture=mask, alpha_mode=mode, alpha_threshold=threshold)
