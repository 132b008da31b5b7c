"""Evaluates objects, with their modifiers and instances, into extracted meshes."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

import bmesh
import bpy
import numpy as np

from ....model.options import ExportOptions
from ....model.report import Report
from ....model.vertices import Array, Weights
from ...common import access
from ...common.blender2ogre import SUBMESH_GROUP
from ...common.dependencies import instanced_children
from ...common.mesh_metadata import HANDLE_GROUP, MeshMetadata
from ...common.progress import part_if_large
from ...common.selection import armature_modifiers, is_solid_only
from ...common.state import override_attributes
from ...common.temp_scene import TempScene, temp_scene
from .extraction import ExtractedMesh, MadeUvs, Shape, extract
from .shape_keys import copy_at_rest, has_shape_keys, measure_shapes
from .slots import Slot, read_slots

Derived = TypeVar("Derived")
READ_GROUPS = (HANDLE_GROUP.format(""), SUBMESH_GROUP)
NO_SURFACE = ("CURVES", "POINTCLOUD", "VOLUME", "GPENCIL", "GREASEPENCIL")


@dataclass
class MeshInstance:
    """One mesh that an object shows: its own, or an instance. Instances of one mesh share their surface."""

    owner: bpy.types.Object
    name: str
    matrix: Array
    """To the world, with the rig in its rest pose."""
    surface: ExtractedMesh
    slots: list[Slot]
    source: bpy.types.Mesh | None
    """The datablock that holds the export settings."""
    metadata: MeshMetadata
    group_weights: Weights = field(default_factory=Weights)
    """By Blender vertex, with numbers into `group_names` for bones."""
    group_names: list[str] = field(default_factory=list)
    path: tuple[int, ...] = ()
    """Tells the owner's instances apart, on every frame; see `path_of`."""
    has_modifiers: bool = False


def path_of(instance: Any) -> tuple[int, ...]:
    """Returns what identifies an instance of the dependency graph among its holder's; empty for the holder itself."""
    return instance.persistent_id[:] if instance.is_instance else ()


def walk_depsgraph(
    depsgraph: bpy.types.Depsgraph, holders: Container[bpy.types.Object]
) -> Iterator[tuple[bpy.types.Object, Any]]:
    """Yields each instance that one of some objects shows, itself included, with that object. None may be kept."""
    for instance in depsgraph.object_instances:
        shown: Any = instance.object.original  # type: ignore[union-attr]
        holder: Any = instance.parent.original if instance.is_instance else shown  # type: ignore[union-attr]
        if holder in holders and instance.show_self and not is_solid_only(shown):
            yield holder, instance


def has_mesh(evaluated: bpy.types.Object, owner: bpy.types.Object, report: Report) -> bool:
    # Curves, text and metaballs each come with a mesh instance of their surface.
    if evaluated.type in NO_SURFACE:
        report.warn("Objects that give no mesh were left out", owner.name)
    return evaluated.type == "MESH"


@dataclass
class Evaluator:
    options: ExportOptions
    report: Report
    armatures: Mapping[bpy.types.Object, bpy.types.Object] = field(default_factory=dict)
    """The rig of each object that is to be evaluated at rest, with its weights."""
    measures_shapes: bool = True
    """Without it, the mesh is still taken without its poses, but those are not measured."""

    def instances(self, objects: Sequence[bpy.types.Object]) -> dict[bpy.types.Object, list[MeshInstance]]:
        """Evaluates objects. Call it once for many: it walks the whole scene."""
        depsgraph = bpy.context.evaluated_depsgraph_get()
        found: dict[bpy.types.Object, list[MeshInstance]] = {obj: [] for obj in objects}
        for obj in objects if self.options.shape_keys and bpy.data.shape_keys else ():
            if (keys := access.keys_of(obj)) and not keys.use_relative:
                self.report.warn("Absolute shape keys cannot be poses; the mesh is written as it is shown", obj.name)
        in_view = {obj.original for obj in depsgraph.objects}
        # An instancer that hides itself is not among those, and a copy of it would have no children to repeat.
        in_view |= {obj for obj in objects if obj not in in_view and instanced_children(obj) and obj.visible_get()}
        live = {obj: obj for obj in objects if obj in in_view and not self._needs_copy(obj)}
        instances = list(self._extract_all(depsgraph, live, {})) if live else []
        if others := [obj for obj in objects if obj not in live]:
            with temp_scene() as temp, ExitStack() as stack:
                # Modifiers and constraints may look at the rig, or at another mesh of it.
                for armature in {self.armatures[obj] for obj in others if obj in self.armatures}:
                    stack.enter_context(override_attributes(armature.data, pose_position="REST"))
                copies = {self._make_copy(obj, temp): obj for obj in others}
                shapes = {
                    copy: self.measure_shapes(copy, obj, temp)
                    for copy, obj in copies.items()
                    if self._exports_shapes(obj) and self.measures_shapes
                }
                instances += self._extract_all(temp.evaluate(), copies, shapes)
        for mesh_instance in instances:
            found[mesh_instance.owner].append(mesh_instance)
        return found

    def _exports_shapes(self, obj: bpy.types.Object) -> bool:
        return self.options.shape_keys and has_shape_keys(obj)

    def _needs_copy(self, obj: bpy.types.Object) -> bool:
        skips_modifiers = not self.options.apply_modifiers and bool(obj.modifiers)
        return obj in self.armatures or self._exports_shapes(obj) or skips_modifiers

    def _make_copy(self, obj: bpy.types.Object, temp: TempScene) -> bpy.types.Object:
        copy = copy_at_rest(obj, temp, self.report) if self._exports_shapes(obj) else temp.temp_copy(obj)
        deforming = armature_modifiers(copy) if obj in self.armatures else []
        for modifier in copy.modifiers:
            if modifier in deforming or not self.options.apply_modifiers:
                modifier.show_viewport = False
        if obj in self.armatures and copy.parent_type == "ARMATURE":
            copy.parent_type = "OBJECT"
        return copy

    def _extract_all(
        self,
        depsgraph: bpy.types.Depsgraph,
        owners: Mapping[bpy.types.Object, bpy.types.Object],
        shapes: Mapping[bpy.types.Object, list[Shape]],
    ) -> Iterator[MeshInstance]:
        """Extracts the graph's objects for which `owners` gives one of the user's."""
        extracted: dict[tuple[Any, ...], MeshInstance] = {}
        for holder, instance in walk_depsgraph(depsgraph, owners):
            evaluated, owner = instance.object, owners[holder]
            if not has_mesh(evaluated, owner, self.report):
                continue
            materials = [slot.material for slot in evaluated.material_slots]
            key = (evaluated.data.as_pointer(), owner in self.armatures, *materials)
            if key not in extracted:
                original = owners.get(evaluated.original, evaluated.original)
                own_shapes = [] if instance.is_instance else shapes.get(holder, [])
                with part_if_large(len(evaluated.data.loops), 0.7 / len(owners)):
                    extracted[key] = self.extract(evaluated, original, owner, own_shapes)
            matrix = np.array(instance.matrix_world, np.float64)
            matrix = self._to_user_scene(owner, depsgraph) @ matrix if owner in self.armatures else matrix
            placed = MeshInstance(**vars(extracted[key]))  # Faster than `replace`.
            placed.owner, placed.matrix, placed.path = owner, matrix, path_of(instance)
            yield placed

    def extract(
        self,
        evaluated: bpy.types.Object,
        original: bpy.types.Object,
        owner: bpy.types.Object,
        shapes: Sequence[Shape] = (),
        slots: list[Slot] | None = None,
    ) -> MeshInstance:
        source: Any = original.data if original.type == "MESH" else None
        metadata = MeshMetadata.of(source)
        slots = slots or read_slots(evaluated, source, self.options)
        mesh = evaluated.to_mesh()
        try:
            self.settle_uvs(mesh, original)
            surface = self.extract_surface(mesh, slots, metadata, original.name, shapes, None)
            mesh_instance = MeshInstance(owner, original.name, np.eye(4), surface, slots, source, metadata)
            mesh_instance.has_modifiers = bool(original.modifiers)
            names = [group.name for group in evaluated.vertex_groups]
            if names and (owner in self.armatures or any(name.startswith(READ_GROUPS) for name in names)):
                mesh_instance.group_weights, mesh_instance.group_names = read_group_weights(mesh), names
        finally:
            evaluated.to_mesh_clear()
        return mesh_instance

    def settle_uvs(self, mesh: bpy.types.Mesh, obj: bpy.types.Object) -> None:
        """Lets a subclass take Blender's rounding out of a temporary mesh of an object."""

    def extract_surface(
        self,
        mesh: bpy.types.Mesh,
        slots: list[Slot],
        metadata: MeshMetadata,
        name: str,
        shapes: Sequence[Shape],
        made: MadeUvs | None,
    ) -> ExtractedMesh:
        return extract(mesh, slots, metadata, name, self.report, self.options.loose, shapes, made)

    def measure_shapes(self, copy: bpy.types.Object, obj: bpy.types.Object, temp: TempScene) -> list[Shape]:
        return measure_shapes(copy, obj, temp, self.report)

    def derive(self, instances: Sequence[MeshInstance], how: object, make: Callable[[], Derived]) -> Derived:
        """Returns what `make` makes of instances alone, which a subclass may remember."""
        return make()

    def _to_user_scene(self, owner: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Array:
        """Follows a rig that hangs on a bone, or follows one, and so stands elsewhere in our own scene."""
        if (armature := self.armatures.get(owner)) is None:
            return np.eye(4)
        ours = armature.evaluated_get(depsgraph).matrix_world
        if ours == armature.matrix_world:
            return np.eye(4)
        return np.array(armature.matrix_world @ ours.inverted_safe(), np.float64)


def read_group_weights(mesh: bpy.types.Mesh) -> Weights:
    editable = bmesh.new()
    try:
        editable.from_mesh(mesh, face_normals=False, vertex_normals=False)
        layer = editable.verts.layers.deform.active
        # Weights have no bulk call.
        entries = [vertex[layer].items() for vertex in editable.verts] if layer else []
    finally:
        editable.free()
    pairs = np.fromiter(chain.from_iterable(chain.from_iterable(entries)), np.float64).reshape(-1, 2)
    vertices = np.repeat(np.arange(len(entries), dtype=np.uint32), np.fromiter(map(len, entries), np.intp))
    return Weights(vertices, pairs[:, 0].astype(np.int32), pairs[:, 1].astype(np.float32))
