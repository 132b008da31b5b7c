"""Bakes one material for one mesh, once for each look that the objects showing it give it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ....geometry.uv_layout import tile_size
from ....model.vertices import Array
from ...common import access
from ...common.digests import ShaderDigests
from ...common.material_reader import Reading
from ..mesh.evaluation import MeshInstance
from .abilities import UNWRAPPED, Abilities, Sampling
from .archive import BakeArchive
from .cache import CACHE
from .cycles import UNIT_SQUARE, Canvas, ObjectValues, bake_pass, random_of, uv_squares
from .faces import Faces
from .instancers import Instancers
from .maps import Map, average, encode_maps, read_roles
from .plan import Plan, Planner
from .sizes import size_in_uv_space, size_on_mesh

PROBE_SIZE = 32
PROBED_TILES = np.array([(0, 0), (1, 0), (0, 1), (-3, -2)])
PROBE_TOLERANCE = 0.004
STEPS_PER_OCTAVE = 4
"""Meshes whose UVs are about as large share a bump's normal map."""


@dataclass(frozen=True)
class Settings:
    """What the jobs of one export share."""

    size: int
    """Of each image's sides; 0 to choose it."""
    digests: ShaderDigests
    archive: BakeArchive | None


@dataclass(frozen=True)
class Placement:
    """An object that shows the mesh."""

    obj: Any
    name: str
    instance: MeshInstance


class BakeJob:
    def __init__(
        self,
        material: bpy.types.Material,
        reading: Reading,
        faces: Faces,
        abilities: Abilities,
        settings: Settings,
    ) -> None:
        self.reading, self.faces, self.abilities, self.settings = reading, faces, abilities, settings
        self.plan = Planner(faces, abilities, self._repeats).plan(material, reading)
        self.side = 0
        """Of the images that are baked on the mesh."""

    @property
    def is_for_one_mesh(self) -> bool:
        """Whether another mesh or object could get other maps of the same material."""
        plan, found = self.plan, self.plan.dependencies
        return found.on_object or (bool(plan.baked) and (plan.on_mesh or plan.fits_one_mesh or found.on_size))

    def choose_size(self, matrix: Array, largest: int) -> None:
        if self.plan.on_mesh:
            self.side = self.settings.size or size_on_mesh(self.plan.dependencies, self.faces.area(matrix), largest)

    @cached_property
    def uvs(self) -> Array:
        """Those that the plan's sampling starts from."""
        uv_set = (self.plan.sampling or Sampling()).uv_set
        return self.faces.unwrap(self.side) if uv_set == UNWRAPPED else self.faces.uvs(uv_set)

    def values_at(self, placement: Placement, instancers: Instancers) -> ObjectValues:
        """Returns only the values that the maps depend on, so that objects which differ in others share them."""
        found, matrix, obj, instance = self.plan.dependencies, np.eye(4), placement.obj, placement.instance
        if found.on_place:
            matrix = instance.matrix.round(5) + 0.0
        elif found.on_size:
            matrix[:3, :3] = np.diag(_rounded(np.linalg.norm(instance.matrix[:3, :3], axis=0)))
        values = ObjectValues(tuple(map(tuple, matrix.tolist())))
        asked, owner = found.object_outputs, instance.owner

        def find(name: str) -> Any:
            if name in found.scene_properties:
                return _property_of((access.view_layer(), access.scene(), access.scene().world), name)
            candidates = [_property_of((obj, obj.data), name)]
            if name in found.instancer_properties:
                candidates[:0] = instancers.attribute_of(instance, name), _property_of((owner, owner.data), name)
            return next((value for value in candidates if value is not None), None)

        return replace(
            values,
            colour=owner.color[:] if {"Color", "Alpha"} & asked else values.colour,
            pass_index=obj.pass_index if "Object Index" in asked else 0,
            random=(instancers.random_of(instance) or random_of(placement.name)) if "Random" in asked else 0.0,
            properties={n: v for n in sorted(found.object_properties) if (v := find(n)) is not None},
        )

    def bake(self, values: ObjectValues) -> dict[str, Map]:
        plan, maps = self.plan, dict[str, Map]()
        if plan.averaged:
            maps |= self._bake_averages(values)
        if plan.baked:
            maps |= self._bake_on_mesh(values) if plan.on_mesh else self._bake_in_uv_space(values)
        return maps

    def _bake_averages(self, values: ObjectValues) -> dict[str, Map]:
        plan = self.plan
        canvas = Canvas(lambda: self._squares(plan, UNIT_SQUARE[None]), values, (PROBE_SIZE, PROBE_SIZE))

        def make() -> dict[str, Map]:
            return {role: average(role, *found) for role, found in self._read(plan, plan.averaged, canvas).items()}

        return self._get(("averages", self._key(plan, plan.averaged), values), make)

    def _bake_on_mesh(self, values: ObjectValues) -> dict[str, Map]:
        canvas = Canvas(lambda: self.faces.laid_out(self.uvs), values, (self.side, self.side))
        return self._bake_maps(canvas, (self.faces.digest, self.uvs))

    def _bake_in_uv_space(self, values: ObjectValues) -> dict[str, Map]:
        plan, tile = self.plan, (1.0, 1.0)
        sampling, side = plan.sampling or Sampling(), self.settings.size
        if plan.dependencies.on_size:
            # The flat square stands for the mesh at an even scale.
            matrix = np.array(values.matrix)
            scale = float(np.cbrt(abs(np.linalg.det(matrix)))) or 1.0
            lengths = tile_size(self.uvs[self.faces.triangles], self.faces.placed_triangles(matrix))
            wide, high = _rounded(np.array(lengths) / scale).tolist()
            matrix[:3, :3], tile = np.eye(3) * scale, (wide, high)
            values = replace(values, matrix=tuple(map(tuple, matrix.tolist())))
        size = (side, side) if side else size_in_uv_space(plan.dependencies, sampling)
        canvas = Canvas(lambda: self._squares(plan, sampling.undo(UNIT_SQUARE)[None], tile), values, size)
        return self._bake_maps(canvas, tile)

    def _bake_maps(self, canvas: Canvas, surface: object) -> dict[str, Map]:
        plan, packed = self.plan, self.abilities.packed
        sampling = plan.sampling if plan.on_mesh else (plan.sampling or Sampling())[1:]
        key = self._key(plan, plan.baked), canvas.values, canvas.size, sampling, surface, packed
        return self._get(key, lambda: encode_maps(self._read(plan, plan.baked, canvas), packed))

    def _repeats(self, plan: Plan) -> bool:
        """Bakes some UV tiles small, and compares them."""
        count = len(PROBED_TILES)
        # The odd shift keeps texels off the edges of a checker or of bricks.
        squares = UNIT_SQUARE * 0.99 + (0.0037, 0.0053) + PROBED_TILES[:, None]
        canvas = Canvas(lambda: self._squares(plan, squares), ObjectValues(), (PROBE_SIZE * count, PROBE_SIZE))

        def find_differing() -> dict[str, Map]:
            differing = {}
            for role, (values, known) in self._read(plan, plan.baked, canvas).items():
                tiles = np.stack(np.split(values * known[..., None], count, axis=1))
                if not np.abs(tiles - tiles[0]).mean(axis=(1, 2, 3)).max() <= PROBE_TOLERANCE:
                    differing[role] = average(role, values, known)
            return differing

        return not self._get(("repeats", self._key(plan, plan.baked)), find_differing)

    def _get(self, key: object, bake: Callable[[], dict[str, Map]]) -> dict[str, Map]:
        """Returns what this Blender or an earlier export has baked for a key, or else bakes it."""
        if (archive := self.settings.archive) is None:
            return CACHE.get(key, bake, _bytes_of)
        maps = CACHE.get(key, lambda: bake() if (found := archive.find(key)) is None else found, _bytes_of)
        archive.add(key, maps)
        return maps

    def _uv_maps_of(self, plan: Plan) -> list[str]:
        return sorted(plan.dependencies.uv_maps & self.faces.uv_sets.keys())

    def _squares(
        self, plan: Plan, squares: Array, tile: tuple[float, float] = (1.0, 1.0)
    ) -> AbstractContextManager[bpy.types.Mesh]:
        tiled = (node.image for node, _ in plan.dependencies.images if node.image.source == "TILED")
        udims = sorted({one.number for image in tiled for one in image.tiles})
        return uv_squares(squares, self._uv_maps_of(plan), tile, udims)

    def _key(self, plan: Plan, roles: set[str]) -> object:
        output = plan.surface.output.node.name
        return self.settings.digests.of(plan.material), output, sorted(roles), self._uv_maps_of(plan)

    def _read(self, plan: Plan, roles: set[str], canvas: Canvas) -> dict[str, tuple[Array, Array]]:
        with canvas.make_mesh() as mesh:
            return read_roles(plan, roles, lambda kind: bake_pass(plan.surface, kind, mesh, canvas))


def _bytes_of(maps: dict[str, Map]) -> int:
    return sum(len(found.content or b"") for found in maps.values())


def _rounded(lengths: Array) -> Array:
    return np.asarray(2 ** (np.rint(np.log2(np.maximum(lengths, 1e-9)) * STEPS_PER_OCTAVE) / STEPS_PER_OCTAVE))


def _property_of(holders: tuple[Any, ...], name: str) -> Any:
    """Returns the numbers that an Attribute node finds under a name: a custom property, else one of Blender's."""
    for holder in filter(None, holders):
        try:
            value = holder[name] if name in holder else holder.path_resolve(name)
            return np.array(value, np.float64).tolist()
        except (ValueError, TypeError):
            continue
    return None
