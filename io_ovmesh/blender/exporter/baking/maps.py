"""Turns Cycles' passes into a material's maps and values."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ....geometry.vectors import unit
from ....model.material import BLACK, WHITE, Colour, Material, Texture
from ....model.vertices import Array
from ....textures.padding import fill_gaps
from ....textures.pixels import LUMINANCE, encode_pixels, to_srgb_pixels
from ...common.material_reader import NON_METAL_REFLECTANCE
from .abilities import Sampling
from .closures import closure_of
from .pass_material import Pass
from .plan import Plan

FAINT = 1e-3
"""A weight below which a shader's values are not known."""
HALF_LEVEL = 0.5 / 255
FLAT_NORMAL = (0.5, 0.5, 1.0)
BRIGHTEST = 16.0
"""Emission is stored as a share of its brightest texel, but of no more than this, to keep the darker ones apart."""
CLIPPED = 0.05
"""The mean by which a base colour may exceed white without a warning."""
ROUGHEST_METAL = 253 / 255
"""Under a probe, Ogre 14 darkens rougher metal with a visible edge, since its table of reflectance wraps round."""
PURE_SHARE = 0.999
FILE_SUFFIXES = {"base": "colour", "alpha": "colour", "metallic": "mr", "roughness": "mr"}


@dataclass(frozen=True)
class Map:
    """One role's result: a PNG times a factor, or only a value."""

    factor: Colour
    content: bytes | None = None
    is_cut_out: bool = False
    is_clipped: bool = False
    """Whether the values were brighter than an image can hold."""
    is_packed: bool = False
    """Whether the image holds another role too."""


def read_roles(plan: Plan, roles: Collection[str], bake: Callable[[Pass], Array]) -> dict[str, tuple[Array, Array]]:
    """Reads each role's linear values, (height, width, 1 or 3), and where they are known."""
    surface, baked = plan.surface, cache(bake)
    is_cut_out = surface.is_mixed and surface.plain_value("alpha") is None and not plan.is_additive

    def alpha() -> Array:
        cover = baked("cover")
        return np.asarray(np.clip(np.maximum(1 - cover[..., :1], cover[..., 1:2] * surface.is_mixed), 0, 1))

    def divided(pixels: Array, channels: slice, weight: Array | None) -> tuple[Array, Array]:
        values, known = pixels[..., channels], pixels[..., 3] > 0
        if weight is None:
            return values, known
        return values / np.maximum(weight, FAINT), known & (weight[..., 0] > FAINT)

    @cache
    def coated() -> dict[str, tuple[Array, Array]]:
        weight = alpha() if is_cut_out else None
        (whole, known), (mirror, _) = (divided(baked(kind), slice(3), weight) for kind in ("base", "mirror"))
        base, metallic = _to_metal_roughness(np.maximum(whole - mirror, 0), mirror)
        return {"base": (base, known), "metallic": (metallic, known)}

    def read(role: str) -> tuple[Array, Array]:
        if surface.is_coated and role in ("base", "metallic"):
            return coated()[role]
        if role == "alpha":
            return alpha(), baked("cover")[..., 3] > 0
        if role == "roughness":
            return divided(baked("gloss"), slice(1, 2), baked("gloss")[..., :1])
        if role == "metallic":
            is_partial = is_cut_out or surface.colours or not all(closure_of(s.node).is_lit for s in surface.shaders)
            return divided(baked("gloss"), slice(2, 3), baked("cover")[..., 1:2] if is_partial else None)
        if role in ("normal", "occlusion"):
            return divided(baked(role), slice(3 if role == "normal" else 1), None)
        kind = "emission" if plan.is_unlit else role
        return divided(baked(kind), slice(3), alpha() if is_cut_out else None)

    return {role: read(role) for role in sorted(roles)}


def _to_metal_roughness(matte: Array, mirror: Array) -> tuple[Array, Array]:
    """Returns the base colour and metalness that scatter and mirror as much light as two colours do."""
    scattered, mirrored = (matte @ LUMINANCE)[..., None], (mirror @ LUMINANCE)[..., None]
    # Any surface mirrors a little, without being metal.
    beyond = np.where(scattered > FAINT, np.maximum(mirrored - NON_METAL_REFLECTANCE, 0), mirrored)
    metallic = beyond / np.maximum(beyond + scattered, FAINT)
    as_matte, as_metal = matte / np.maximum(1 - metallic, FAINT), mirror / np.maximum(metallic, FAINT)
    return as_matte + (as_metal - as_matte) * metallic**2, metallic


def _colour(values: Array) -> Colour:
    red, green, blue = np.broadcast_to(values.astype(np.float64).round(5), 3).tolist()
    return red, green, blue


def average(role: str, values: Array, known: Array) -> Map:
    mean = values[known].mean(axis=0, dtype=np.float64) if known.any() else np.array([float(role == "roughness")])
    return Map(_colour(np.clip(mean, 0, None if role == "emission" else 1)))


def encode_maps(roles: dict[str, tuple[Array, Array]], packed: Collection[tuple[str, str]]) -> dict[str, Map]:
    """Encodes the maps, but for even ones. Two that the engine wants in one image get the same."""
    maps, images = {}, {}
    for role, (values, known) in roles.items():
        peak = min(max(float(values[known].max(initial=0)), 1.0), BRIGHTEST) if role == "emission" else 1.0
        stored = np.clip(values / peak, 0, 1)
        stored = to_srgb_pixels(stored) if role in ("base", "emission") else stored
        shown = stored[known]
        is_flat = not len(shown) or (np.ptp(shown, axis=0) <= HALF_LEVEL).all()
        if role == "normal":
            is_flat = not len(shown) or np.abs(shown - FLAT_NORMAL).max() <= 2 * HALF_LEVEL
        if is_flat:
            maps[role] = average(role, values, known)
            continue
        images[role] = fill_gaps(stored, known)
        if role == "normal":
            images[role] = unit(images[role] * 2 - 1, (0.0, 0.0, 1.0)) / 2 + 0.5
        is_cut_out = role == "alpha" and bool((np.abs(shown - 0.5) > 0.5 - HALF_LEVEL).mean() >= PURE_SHARE)
        maps[role] = Map((peak, peak, peak), b"", is_cut_out)
    if "base" in roles:
        values, known = roles["base"]
        is_clipped = bool(known.any()) and bool(np.maximum(values[known].max(axis=1) - 1, 0).mean() > CLIPPED)
        maps["base"] = replace(maps["base"], is_clipped=is_clipped)
    for first, second in (pair for pair in packed if all(role in images for role in pair)):
        one, other = images.pop(first), images.pop(second)
        if first == "metallic":
            other = np.where(one > 0.5, np.minimum(other, ROUGHEST_METAL), other)
        content = encode_pixels(np.dstack([one, other] if first == "base" else [np.ones_like(one), other, one]))
        maps |= {role: replace(maps[role], content=content, is_packed=True) for role in (first, second)}
    return maps | {role: replace(maps[role], content=encode_pixels(pixels)) for role, pixels in images.items()}


def with_maps(material: Material, plan: Plan, maps: dict[str, Map], sampling: Sampling) -> Material:
    """Returns the material as it was read, with the roles of the plan in place of the reader's guesses."""
    maps = maps | {role: Map((value, value, value)) for role, value in plan.values.items()}
    images = plan.dependencies.images
    nearest = bool(images) and not plan.on_mesh and all(node.interpolation == "Closest" for node, _ in images)
    changes: dict[str, Any] = {"unlit": plan.is_unlit}
    for role, found in maps.items():
        is_packed = found.is_packed
        channel: Any = {"alpha": "A", "roughness": "G", "metallic": "B"}.get(role, "RGB") if is_packed else "RGB"
        name = f"{material.name}_{FILE_SUFFIXES.get(role, role) if is_packed or role == 'base' else role}.png"
        texture = Texture(name, content=found.content, unsaved=True, channel=channel, nearest=nearest)
        changes[f"{role}_texture"] = replace(texture, **sampling._asdict()) if found.content else None
        if role == "base":
            changes |= {"base_colour": found.factor, "detail_texture": None, "vertex_colour": False}
        elif role == "emission":
            changes[role] = found.factor if max(found.factor) > 0 else BLACK
        elif role == "normal":
            changes["normal_strength"] = 1.0
        elif role != "occlusion":
            changes[role] = found.factor[0]
    if "metallic" in maps and plan.surface.is_mixed:
        changes["specular"] = Material.specular if plan.surface.has_highlights else 0.0
    if (alpha := maps.get("alpha")) and not plan.is_additive:
        is_opaque = alpha.factor == WHITE and not alpha.content
        changes["alpha_mode"] = "OPAQUE" if is_opaque else "CLIP" if alpha.is_cut_out else "BLEND"
        changes["alpha_threshold"] = 0.5
        # A dithered surface sorts itself in Blender, but glass must not hide what lies behind it.
        is_sorted = plan.material.surface_render_method == "DITHERED" and not plan.surface.has_glass
        changes["blends_with_depth"] = bool(alpha.content) and not alpha.is_cut_out and is_sorted
    return replace(material, **changes)
