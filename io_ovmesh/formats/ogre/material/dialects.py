"""What each kind of material script can say: `RTSS`, `FIXED_FUNCTION` and `NEXT`."""

from dataclasses import replace
from typing import Any

from ....model.choices import Dialect
from ....model.material import BLACK, Definition, Material, Texture
from ....model.report import Report
from .hlms import write_datablock
from .script_writer import write_script_material

LABELS = {
    Dialect.RTSS: "Ogre 14's materials",
    Dialect.FIXED_FUNCTION: "Fixed-function materials",
    Dialect.NEXT: "Ogre-Next's materials",
}
UNSUPPORTED_ROLES = {
    Dialect.RTSS: ("occlusion",),
    Dialect.FIXED_FUNCTION: ("occlusion", "normal", "metallic", "roughness"),
    Dialect.NEXT: ("occlusion",),
}
COLOUR_ROLES: tuple[str, ...] = ("base", "detail", "emission")
ROLE_DEFAULTS = {"metallic": 0.0, "roughness": 0.5, "emission": BLACK}


def write_definition(dialect: Dialect, material: Material) -> Definition:
    return (
        write_datablock(material)
        if dialect == Dialect.NEXT
        else write_script_material(material, dialect == Dialect.RTSS)
    )


def without_texture(material: Material, role: str) -> Material:
    """Drops a texture, and the factor that means little without it."""
    changes: dict[str, Any] = {f"{role}_texture": None}
    if role in ROLE_DEFAULTS and getattr(material, f"{role}_texture"):
        changes[role] = ROLE_DEFAULTS[role] if role == "emission" else getattr(material, role) * ROLE_DEFAULTS[role]
    return replace(material, **changes)


def same_sampling(first: Texture, second: Texture) -> bool:
    return replace(first, channel="RGB") == replace(second, channel="RGB")


def misplaced_roles(material: Material, dialect: Dialect) -> list[str]:
    """Returns the textures whose channels do not lie where the engine reads them."""
    textures, base = material.textures(), material.base_texture
    roles = [role for role in COLOUR_ROLES if role in textures and textures[role].channel != "RGB"]
    if (alpha := material.alpha_texture) and not (base and alpha.channel == "A" and same_sampling(alpha, base)):
        roles.append("alpha")
    surface = [role for role in ("metallic", "roughness") if role in textures]
    if dialect == Dialect.NEXT:
        return roles + [role for role in surface if textures[role].channel not in ("R", "RGB")]
    metallic, roughness = material.metallic_texture, material.roughness_texture
    is_packed = metallic and roughness and same_sampling(metallic, roughness)
    channels = [textures[role].channel for role in surface]
    if not (is_packed and channels == ["B", "G"] and material.metallic == material.roughness == 1):
        roles += surface
    return roles


def drop_unsupported(material: Material, dialect: Dialect, report: Report) -> Material:
    """Drops, and reports, what the dialect has no word for."""

    def lose(what: str, happens: object = True) -> None:
        report.warn(f"{LABELS[dialect]} cannot hold", f"{what} of {material.name}", bool(happens))

    for role in UNSUPPORTED_ROLES[dialect]:
        lose(f"the {role} map", role in material.textures())
        material = without_texture(material, role)
    textures = material.textures()
    if dialect == Dialect.NEXT:
        lose("the vertex colours", material.vertex_colour and not material.unlit)
        lose("the second texture", material.unlit and material.detail_texture)
        lose("the texture mapping", any(t.is_transformed or t.spherical for t in textures.values()))
        return material
    lose("emission brighter than white", max(material.emission) > 1)
    for role in ("metallic", "roughness", "normal"):
        if texture := textures.get(role):
            lose(f"the {role} map's mapping", texture.is_transformed or (texture.uv_set and role != "normal"))
    return material


def drop_unwritable(material: Material, dialect: Dialect, report: Report) -> Material:
    """Drops what is unsupported, and the textures whose channels would have to be moved."""
    material = drop_unsupported(material, dialect, report)
    for role in misplaced_roles(material, dialect):
        report.warn("Textures whose channels do not suit the target were left out", f"{role} of {material.name}")
        material = without_texture(material, role)
    return material
