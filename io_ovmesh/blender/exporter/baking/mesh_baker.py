"""Gives the evaluated meshes of an export their baked materials, and the UV sets that those need."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....files.names import numbered
from ....model.choices import Tangents
from ....model.material import Material
from ....model.options import ExportOptions
from ....model.report import Report
from ....model.vertices import Array, Semantic
from ...common.digests import ShaderDigests
from ...common.images import is_missing
from ...common.material_reader import Reading, with_uv_sets
from ...common.progress import Progress
from ...common.selection import armature_modifiers
from ..mesh.evaluation import MeshInstance
from ..mesh.extraction import ExtractedMesh, MadeUvs, Shape
from ..mesh.slots import Slot
from .abilities import UNWRAPPED, Abilities, Sampling
from .archive import BakeArchive
from .cycles import BakeError
from .faces import Faces
from .instancers import CAN_READ_ATTRIBUTES, Instancers
from .job import BakeJob, Placement, Settings
from .maps import with_maps
from .needs import samplings_of
from .sizes import largest_on_mesh
from .uv_transfer import UvTransfer

MAX_LOOKS = 32
"""Of one material on one mesh, where each object that shows it has its own."""
OTHER_LAYOUT = 0.02
CANNOT_BAKE = "Materials could not be baked"
ON_VIEW = "Nodes that change with the view were baked as they look head-on"
SLIDES = "Textures on Object coordinates or Position were baked at rest, and no longer slide as the mesh bends"
NO_INSTANCER = "Attributes of Geometry Nodes' instances were left out, since only Blender 4.5 and later give them"
TOO_BRIGHT = "Colours that are brighter than white were baked as white"
TOO_MANY_LOOKS = f"A material looks different on each copy of a mesh; {MAX_LOOKS} were baked, and the others share them"


FindMaterials = Callable[[MeshInstance, Any], dict[bpy.types.Material, tuple[Reading, Abilities]]]


@dataclass
class PendingMesh:
    """An evaluated mesh that has something to bake, and all that show it."""

    mesh: bpy.types.Mesh
    """A copy of our own."""
    shapes: Sequence[Shape]
    original: bpy.types.Object
    extract: Callable[[list[Slot], MadeUvs], ExtractedMesh]
    instances: list[MeshInstance] = field(default_factory=list)


@dataclass(frozen=True)
class _Result:
    """One material on one instance."""

    appearance: Material
    name: str | None = None
    """Its name in the file, where that is not the material's."""
    sampling: Sampling | None = None
    """What the made UV set holds, if there is one."""
    made_set: int = 0
    displaced_set: int | None = None
    """Where the first UV set goes if the made one takes its place."""
    tangent_set: int | None = None
    """The set that a baked normal map needs its tangents from."""
    transfer: UvTransfer | None = None
    """For maps that were baked on the mesh, with the number of their set in `baked_set`."""
    baked_set: int | None = None


class MeshBaker:
    """For one export. `materials_of` finds what an instance has to bake on a mesh."""

    def __init__(
        self,
        options: ExportOptions,
        materials_of: FindMaterials,
        report: Report,
        progress: Progress,
        archive: Path | None,
    ) -> None:
        self.options, self.materials_of, self.report, self.progress = options, materials_of, report, progress
        self.archive = BakeArchive(archive) if archive else None
        self._settings = Settings(options.bake_size, ShaderDigests(), self.archive)
        self._names: dict[object, str] = {}
        self.done: dict[bpy.types.Object, list[tuple[MeshInstance, dict[bpy.types.Material, _Result]]]] = {}

    def bake(self, meshes: Sequence[PendingMesh]) -> None:
        """Changes the instances."""
        jobs = [(pending, job) for pending in meshes for job in self._plan(pending)]
        per_object = (job.plan.dependencies.on_place or job.plan.dependencies.on_object for _, job in jobs)
        counts = (
            min(len(p.instances), MAX_LOOKS) if many else 1 for (p, _), many in zip(jobs, per_object, strict=True)
        )
        largest = largest_on_mesh(sum(n for n, (_, job) in zip(counts, jobs, strict=True) if job.plan.on_mesh))
        results: dict[int, dict[bpy.types.Material, _Result]] = {id(i): {} for p in meshes for i in p.instances}
        layouts: dict[int, MadeUvs] = {id(pending): MadeUvs() for pending in meshes}
        instancers = Instancers({instance.owner for pending in meshes for instance in pending.instances})
        for number, (pending, job) in enumerate(self.progress.step_through(jobs), 1):
            job.choose_size(pending.instances[0].matrix, largest)
            try:
                doing = f"Baking {job.plan.material.name}, {number} of {len(jobs)}"
                found = self._bake_looks(pending, job, instancers, doing)
            except BakeError as error:
                self.report.warn(CANNOT_BAKE, f"{job.plan.material.name} ({error})")
                continue
            for instance, result in zip(pending.instances, found, strict=True):
                results[id(instance)][job.plan.material] = result
            _lay_out(layouts[id(pending)], job.faces, found[0], lambda job=job: job.uvs)  # type: ignore[misc]
        for pending in meshes:
            self._apply(pending, layouts[id(pending)], [results[id(instance)] for instance in pending.instances])
        for owner in {instance.owner for pending in meshes for instance in pending.instances}:
            self.done[owner] = []
        for instance in (instance for pending in meshes for instance in pending.instances):
            self.done[instance.owner].append((instance, results[id(instance)]))

    def follow_base(self, pending: PendingMesh, base: bpy.types.Object) -> None:
        """Gives a level of detail the materials that were baked for its base, and the UVs that they lie on."""
        level, layout, results = pending.instances[0], MadeUvs(), {}
        candidates = sorted(self.done[base], key=lambda done: done[0].name != level.name)
        for material in dict.fromkeys(filter(None, (slot.material for slot in level.slots))):
            found = next(((instance, own[material]) for instance, own in candidates if material in own), None)
            if found and len((faces := _faces_of(pending, material)).corners):
                results[material] = _follow(layout, faces, found[1], _to_base(level, found[0]))
        self._apply(pending, layout, [results] * len(pending.instances))

    def _plan(self, pending: PendingMesh) -> Iterable[BakeJob]:
        first = pending.instances[0]
        for material, (reading, abilities) in self.materials_of(first, pending.mesh).items():
            try:
                faces = _faces_of(pending, material)
                job = BakeJob(material, reading, faces, abilities, self._settings)
                found = job.plan.dependencies
                if missing := [node.image.name for node, _ in found.images if is_missing(node.image)]:
                    raise BakeError(f"{missing[0]} was not found")
                if found.not_in_cycles:
                    raise BakeError(f"Cycles has no {found.not_in_cycles[0]}")
            except BakeError as error:
                self.report.warn(CANNOT_BAKE, f"{material.name} ({error})")
            else:
                yield job

    def _bake_looks(self, pending: PendingMesh, job: BakeJob, instancers: Instancers, doing: str) -> list[_Result]:
        """Bakes a result for each instance. They differ only in their maps."""
        plan, name = job.plan, job.plan.material.name
        looks: dict[str, tuple[Material, str | None]] = {}
        chosen = []
        for number, instance in enumerate(pending.instances):
            placement = _placement_of(instance, pending.original, number)
            values = job.values_at(placement, instancers)
            if (key := ascii(values)) not in looks and len(looks) == MAX_LOOKS:
                self.report.warn(TOO_MANY_LOOKS, name)
                key = list(looks)[number % MAX_LOOKS]
            elif key not in looks:
                self.progress.offer_pause(doing)
                maps = job.bake(values)
                self.report.warn(TOO_BRIGHT, name, any(found.is_clipped for found in maps.values()))
                read = with_uv_sets(job.reading.appearance, job.faces.uv_sets)
                if plan.surface.has_glass and job.faces.is_closed:
                    # An engine does not sort the faces of a mesh, so the far side would be drawn over the near one.
                    read = replace(read, two_sided=False)
                own = self._name_for(read.name, placement.obj.name, maps) if job.is_for_one_mesh else None
                looks[key] = (
                    with_maps(replace(read, name=own or read.name), plan, maps, plan.sampling or Sampling()),
                    own,
                )
            chosen.append(key)
        self._report_losses(pending, job)
        used = [index for semantic, index in pending.instances[0].surface.channels if semantic is Semantic.UV]
        results = _place_on_sets(job, looks, max(used, default=-1) + 1)
        return [results[key] for key in chosen]

    def _report_losses(self, pending: PendingMesh, job: BakeJob) -> None:
        name, found, first = job.plan.material.name, job.plan.dependencies, pending.instances[0]
        for node in dict.fromkeys(found.on_view):
            self.report.warn(ON_VIEW, f"{node} in {name}")
        for role in sorted(job.plan.dropped):
            self.report.warn(f"{job.abilities.label} cannot hold", f"the {role} map of {name}")
        bends = bool(pending.shapes or armature_modifiers(pending.original))
        self.report.warn(SLIDES, f"{name} on {first.name}", found.on_position and bends)
        is_from_nodes = bool(first.path) and any(modifier.type == "NODES" for modifier in first.owner.modifiers)
        for attribute in sorted(found.instancer_properties) if is_from_nodes and not CAN_READ_ATTRIBUTES else ():
            self.report.warn(NO_INSTANCER, f"{attribute} in {name}")

    def _name_for(self, material: str, obj: str, maps: Mapping[str, object]) -> str:
        """Names a bake, so that exporting another mesh with this material does not replace these maps."""
        key = material, *maps.items()
        if key not in self._names:
            taken = {*self._names.values(), *bpy.data.materials.keys()}
            self._names[key] = next(name for name in numbered(f"{material}_{obj}") if name not in taken)
        return self._names[key]

    def _apply(self, pending: PendingMesh, layout: MadeUvs, results: Sequence[Mapping[Any, _Result]]) -> None:
        first = pending.instances[0]
        slots = [self._with_tangents(slot, results[0]) for slot in first.slots]
        surface: ExtractedMesh = first.surface
        if layout.sets or layout.tangents or slots != first.slots:
            surface = pending.extract(slots, layout)
        variants: dict[tuple[int, ...], tuple[ExtractedMesh, list[Slot]]] = {}
        for instance, own in zip(pending.instances, results, strict=True):
            if (key := tuple(map(id, own.values()))) not in variants:
                by_slot = {n: own[slot.material] for n, slot in enumerate(slots) if slot.material in own}
                names = {n: result.name for n, result in by_slot.items() if result.name}
                variants[key] = (
                    replace(surface, appearances={n: result.appearance for n, result in by_slot.items()}),
                    [replace(slot, material_name=names.get(n, slot.material_name)) for n, slot in enumerate(slots)],
                )
            instance.surface, instance.slots = variants[key]

    def _with_tangents(self, slot: Slot, results: Mapping[Any, _Result]) -> Slot:
        """Gives tangents to a mesh that came without them and gains a baked normal map."""
        came_without = slot.tangents == slot.metadata.tangents == Tangents.NONE and not self.options.resolved.tangents
        needs_them = slot.material in results and results[slot.material].tangent_set is not None
        return replace(slot, tangents=Tangents.PARITY) if came_without and needs_them else slot


def _faces_of(pending: PendingMesh, material: bpy.types.Material) -> Faces:
    first = pending.instances[0]
    slots = [number for number, slot in enumerate(first.slots) if slot.material == material]
    is_imported = first.metadata.surface_checksum is not None
    return Faces(pending.mesh, slots, len(first.slots), first.surface.uv_sets, is_imported)


def _placement_of(instance: MeshInstance, original: bpy.types.Object, number: int) -> Placement:
    owner = instance.owner
    if owner == original or (owner.data is not None and owner.data == original.data):
        return Placement(owner, owner.name + f" {number}" * (owner.instance_type != "NONE"), instance)
    return Placement(original, f"{original.name} {number}", instance)


def _place_on_sets(job: BakeJob, looks: Mapping[str, tuple[Material, str | None]], free_set: int) -> dict[str, _Result]:
    """Moves to a UV set of their own the textures that the engine cannot look up where they lie."""
    plan, abilities, sampling = job.plan, job.abilities, job.plan.sampling
    roles = {r for look, _ in looks.values() for r, s in samplings_of(look, abilities).items() if s == sampling}
    layout = _Result(Material(""))
    if sampling and roles & plan.baked:
        transfer = (
            UvTransfer(*(t[job.faces.triangles] for t in (job.faces.positions, job.uvs))) if plan.on_mesh else None
        )
        tangent_set = sampling.uv_set if "normal" in roles & plan.baked else None
        layout = replace(layout, tangent_set=tangent_set, transfer=transfer, baked_set=sampling.uv_set)
    if not sampling or all(abilities.can_sample(role, sampling) for role in roles):
        return {key: replace(layout, appearance=look, name=name) for key, (look, name) in looks.items()}
    is_first = not roles.isdisjoint(abilities.first_set_only)
    displaced = free_set if is_first and free_set and not abilities.is_single_lookup else None
    layout = replace(layout, sampling=sampling, made_set=0 if is_first else free_set, displaced_set=displaced)

    def place(texture: Any) -> Any:
        if Sampling.of(texture) == sampling and not texture.spherical:
            return replace(texture, **Sampling(layout.made_set)._asdict())
        return replace(texture, uv_set=displaced) if displaced and texture.uv_set == 0 else texture

    return {
        key: replace(layout, appearance=look.with_textures(place), name=name) for key, (look, name) in looks.items()
    }


def _lay_out(layout: MadeUvs, faces: Faces, result: _Result, uvs: Callable[[], Array]) -> None:
    """Adds a result's UV sets to the layout. `uvs` gives those that its sampling starts from."""
    if result.displaced_set is not None:
        layout.sets.append((result.displaced_set, faces.corners, faces.uvs(0)))
    if result.sampling:
        layout.sets.append((result.made_set, faces.corners, result.sampling.apply(uvs())))
    if result.tangent_set is not None:
        layout.tangents.append((faces.corners, uvs()))


def _follow(layout: MadeUvs, faces: Faces, result: _Result, to_base: Array) -> _Result:
    """Lays out the faces of a level of detail as the base's are."""
    uv_set = result.sampling.uv_set if result.sampling else result.baked_set or 0
    uvs = faces.uvs(uv_set)
    if result.transfer:
        taken = result.transfer.uvs_at(faces.positions @ to_base[:3, :3].T + to_base[:3, 3], faces.sizes)
        # A level that was unwrapped by itself has the set of that number, but not its layout.
        is_other = np.median(np.abs(taken - uvs).max(axis=1)) > OTHER_LAYOUT and not faces.is_imported
        if is_other and not result.sampling:
            layout.sets.append((uv_set, faces.corners, taken))
        uvs = taken if is_other or uv_set == UNWRAPPED else uvs
    _lay_out(layout, faces, result, lambda: uvs)
    return result


def _to_base(level: MeshInstance, base: MeshInstance) -> Array:
    """Returns the matrix from a level to its base. A level that is set aside counts as at the base's origin."""
    if level.owner == base.owner:
        return np.eye(4)
    matrix = level.matrix.copy()
    if level.owner.parent != base.owner:
        matrix[:3, 3] += base.owner.matrix_world.translation - level.owner.matrix_world.translation
    return np.asarray(np.linalg.pinv(base.matrix) @ matrix)
