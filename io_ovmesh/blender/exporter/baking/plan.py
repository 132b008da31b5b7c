"""Decides, for one material on one mesh, which roles are baked and on which UVs."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ....geometry.uv_layout import tile_bounds
from ....model.material import Texture
from ...common.material_reader import Reading, with_uv_sets
from .abilities import METAL_ROUGHNESS, UNWRAPPED, Abilities, Sampling
from .closures import Surface
from .dependencies import Dependencies, find_dependencies
from .faces import Faces
from .needs import misfits, owner_of, samplings_of, unread_roles

MAX_TILES = 100
"""Of UV space in one image: ten rows of UDIMs."""


@dataclass
class Plan:
    material: bpy.types.Material
    surface: Surface
    is_unlit: bool
    is_additive: bool
    values: dict[str, float] = field(default_factory=dict)
    """The roles that turned out to be plain numbers."""
    averaged: set[str] = field(default_factory=set)
    """The roles that are baked to one value, being the same all over or having no map in the engine."""
    baked: set[str] = field(default_factory=set)
    dropped: set[str] = field(default_factory=set)
    """The roles whose detail the engine cannot show."""
    sampling: Sampling | None = None
    """Of the baked maps, and of the textures that need a UV set made for them."""
    on_mesh: bool = False
    """Whether the maps are baked on the mesh, and not in UV space."""
    fits_one_mesh: bool = False
    """Whether the part of UV space that is baked was chosen for this mesh."""
    dependencies: Dependencies = field(default_factory=Dependencies)

    def find_dependencies(self, roles: Iterable[str], uv_maps: Collection[str]) -> Dependencies:
        shown = ("emission" if self.is_unlit and role == "base" else role for role in sorted(roles))
        return find_dependencies((source for role in shown for source in self.surface.sources_of(role)), uv_maps)


class Planner:
    """`repeats` tells whether a plan's maps are the same in every UV tile."""

    def __init__(self, faces: Faces, abilities: Abilities, repeats: Callable[[Plan], bool]) -> None:
        self.faces, self.abilities, self.repeats = faces, abilities, repeats

    def plan(self, material: bpy.types.Material, reading: Reading) -> Plan:
        surface, abilities = Surface(material), self.abilities
        # Where shaders are mixed, the reader saw only one of them.
        is_unlit = not surface.is_lit or (reading.appearance.unlit and "metallic" not in reading.unread)
        plan = Plan(material, surface, is_unlit, reading.appearance.alpha_mode == "ADD")
        plain = samplings_of(with_uv_sets(reading.appearance, self.faces.uv_sets), abilities)
        wanted, settled = unread_roles(reading, abilities, self.faces.mesh, self.faces.uv_sets), set[str]()
        while True:
            for role in wanted - settled:
                self._classify(plan, role)
            settled |= wanted
            plain = {role: s for role, s in plain.items() if owner_of(role) not in settled}
            if plan.baked:
                self._choose_space(plan)
            else:
                plan.sampling = next((s for role, s in plain.items() if not abilities.can_sample(role, s)), None)
            placed = plain | {role: plan.sampling for role in sorted(plan.baked) if plan.sampling}
            wanted = set(map(owner_of, misfits(placed, abilities, plan.sampling)))
            wanted |= {"alpha"} if "base" in settled and reading.has_vertex_alpha else set()
            if wanted <= settled:
                break
        self._keep_first_set(plan, plain)
        plan.dependencies = plan.find_dependencies(plan.baked | plan.averaged, self.faces.uv_sets)
        return plan

    def _classify(self, plan: Plan, role: str) -> None:
        if (plan.is_unlit and role not in ("base", "alpha")) or (plan.is_additive and role == "alpha"):
            return
        if (value := plan.surface.plain_value(role)) is not None:
            plan.values[role] = value
            return
        found = plan.find_dependencies([role], self.faces.uv_sets)
        is_constant = not (found.on_mesh or self._sets_of(found))
        if is_constant and role in ("normal", "occlusion"):
            plan.values[role] = 0.0
        elif is_constant:
            plan.averaged.add(role)
        elif role in self.abilities.unsupported:
            self._drop(plan, role)
        else:
            plan.baked.add(role)

    def _drop(self, plan: Plan, role: str) -> None:
        plan.baked.discard(role)
        plan.dropped.add(role)
        if role in METAL_ROUGHNESS:
            plan.averaged.add(role)
        else:
            plan.values[role] = 0.0

    def _sets_of(self, found: Dependencies) -> set[int]:
        return {self.faces.uv_sets[name] for name in found.uv_maps if name in self.faces.uv_sets}

    def _choose_space(self, plan: Plan) -> None:
        found = plan.dependencies = plan.find_dependencies(plan.baked, self.faces.uv_sets)
        sets = self._sets_of(found)
        plan.sampling = None if found.on_mesh or len(sets) > 1 else self._choose_uv_space(plan, sets.pop())
        plan.on_mesh = plan.sampling is None
        if plan.on_mesh:
            own = self.faces.set_without_overlaps
            plan.sampling = Sampling(UNWRAPPED if own is None else own)

    def _choose_uv_space(self, plan: Plan, uv_set: int) -> Sampling | None:
        """Chooses the Mapping whose unit square holds all that the faces show; None if they reach too far."""
        found, plan.fits_one_mesh = plan.dependencies, False
        mappings = {_repeating_mapping(node, texture, uv_set) for node, texture in found.images}
        if len(mappings) == 1 and not found.is_procedural and (shared := mappings.pop()):
            return shared
        low, size = tile_bounds(self.faces.uvs(uv_set))
        # The small trial bake would miss a decal or a few strokes.
        ends = any(node.image.source == "TILED" or (t and node.extension != "REPEAT") for node, t in found.images)
        if (not low.any() and size.prod() == 1) or (not ends and self.repeats(plan)):
            return Sampling(uv_set)
        plan.fits_one_mesh = True
        (wide, high), (across, up) = (1 / size).tolist(), (0.0 - low / size).tolist()
        return Sampling(uv_set, (wide, high), 0.0, (across, up)) if np.prod(size) <= MAX_TILES else None

    def _keep_first_set(self, plan: Plan, plain: Mapping[str, Sampling]) -> None:
        """Drops a map that only the first UV set can place, where an imported mesh's UVs hold that set."""
        sampling = plan.sampling
        if self.abilities.is_single_lookup or not self.faces.is_imported or sampling is None or not self.faces.uv_sets:
            return
        for role in [r for r in self.abilities.first_set_only if not self.abilities.can_sample(r, sampling)]:
            if role in plan.baked or plain.get(role) == sampling:
                self._drop(plan, role)


def _repeating_mapping(node: Any, texture: Texture | None, uv_set: int) -> Sampling | None:
    repeats = texture and all(texture.scale) and node.extension == "REPEAT" and node.image.source != "TILED"
    return Sampling.of(replace(texture, uv_set=uv_set)) if texture and repeats else None
