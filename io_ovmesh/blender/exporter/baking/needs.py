"""Finds the roles of a material that an engine cannot show as they are, and so need baking."""

from collections.abc import Collection, Mapping
from typing import Any

from ....model.material import Material
from ...common.material_reader import Reading
from .abilities import Abilities, Sampling


def unread_roles(reading: Reading, abilities: Abilities, mesh: Any, uv_maps: Collection[str]) -> set[str]:
    """Returns the roles that the engine cannot show as they were read, wherever their textures lie."""
    roles, material = set(reading.unread), reading.appearance
    # Any attribute can give coordinates.
    roles |= {owner_of(role) for role, t in material.textures().items() if t.uv_map and t.uv_map not in uv_maps}
    if (name := reading.colour_attribute) is not None:
        attribute = mesh.attributes.get(name or mesh.color_attributes.default_color_name)
        is_colour = attribute.data_type.endswith("COLOR") if attribute else not name and bool(mesh.color_attributes)
        is_shown = abilities.lit_vertex_colours or (material.unlit and not abilities.is_single_lookup)
        roles |= set() if is_colour and is_shown else {"base"}
    if material.detail_texture and (
        abilities.is_single_lookup or (material.unlit and not abilities.lit_vertex_colours)
    ):
        roles.add("base")
    roles |= _amplified_roles(material)
    return roles | {"alpha"} if "base" in roles and reading.has_vertex_alpha else roles


def _amplified_roles(material: Material) -> set[str]:
    """Returns the roles that vary and have a factor above 1, which no engine's material holds."""
    roles = {"base"} if max(material.base_colour) > 1 and (material.base_texture or material.vertex_colour) else set()
    return roles | {"alpha"} if material.alpha > 1 and (material.alpha_texture or material.vertex_colour) else roles


def suits_every_engine(reading: Reading, uv_sets: Mapping[str, int]) -> bool:
    """Tells whether it has nothing but values, and images that lie on the first UV set as they are."""
    material = reading.appearance
    return not (
        reading.unread or material.vertex_colour or material.detail_texture or _amplified_roles(material)
    ) and all(uv_sets.get(t.uv_map, bool(t.uv_map)) == 0 and not t.is_transformed for t in material.textures().values())


def samplings_of(material: Material, abilities: Abilities) -> dict[str, Sampling]:
    """Returns the samplings of the textures that the engine looks up by UV."""
    shown = ((role, t) for role, t in material.textures().items() if role not in abilities.unsupported)
    return {role: Sampling.of(texture) for role, texture in shown if not texture.spherical}


def misfits(samplings: Mapping[str, Sampling], abilities: Abilities, made: Sampling | None) -> set[str]:
    """Finds the roles whose textures the engine cannot look up as they lie. One UV set can be `made`."""
    roles = {role for role, s in samplings.items() if s != made and not abilities.can_sample(role, s)}
    for pair in abilities.packed:
        roles |= set(pair) if len({samplings[role] for role in pair if role in samplings}) > 1 else set()
    if abilities.is_single_lookup:
        common = made or next(iter(samplings.values()), None)
        roles |= {role for role, sampling in samplings.items() if sampling != common}
    return roles


def owner_of(role: str) -> str:
    return "base" if role == "detail" else role
