"""Evaluates objects, with their modifiers and instances, into extracted pieces."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import bmesh
import bpy
import numpy as np

from ...model.options import ExportOptions
from ...model.report import Report
from ...model.vertices import Array, Weights
from .. import access
from ..memory import HANDLE_GROUP, MeshMemory
from ..properties import settings_of
from ..state import Workshop, changed, workshop
from .extraction import Shape, Surface, extract
from .selection import armature_modifiers
from .shape_keys import clear_shape_keys, has_shape_keys, measure_shapes
from .slots import Slot, slots_of

NO_SURFACE = ("CURVES", "POINTCLOUD", "VOLUME", "GPENCIL", "GREASEPENCIL")


@dataclass
class Piece:
    """One mesh that an object shows: its own, or an instance. Instances of one mesh share their surface."""

    owner: bpy.types.Object
    name: str
    matrix: Array
    """To the world, with the rig in its rest pose."""
    surface: Surface
    slots: list[Slot]
    source: bpy.types.Mesh | None
    """The datablock that holds the export settings."""
    memory: MeshMemory
    group_weights: Weights = field(default_factory=Weights)
    """By Blender vertex, with numbers into `group_names` for bones."""
    group_names: list[str] = field(default_factory=list)


@dataclass
class Evaluator:
    options: ExportOptions
    report: Report
    armatures: Mapping[bpy.types.Object, bpy.types.Object] = field(default_factory=dict)
    """The rig of each object that is to be evaluated at rest, with its weights."""
    keep_ratio: float = 1.0
    """Below 1, meshes are decimated."""

    def pieces(self, objects: Sequence[bpy.types.Object]) -> dict[bpy.types.Object, list[Piece]]:
        """Call it once for many objects: it walks the whole scene."""
        depsgraph = bpy.context.evaluated_depsgraph_get()
        found: dict[bpy.types.Object, list[Piece]] = {obj: [] for obj in objects}
        for obj in objects:
            keys = access.keys_of(obj)
            kind = "Absolute shape keys cannot be poses; the mesh is written as it is shown"
            self.report.warn(kind, obj.name, bool(self.options.shape_keys and keys and not keys.use_relative))
        in_view = {obj.original for obj in depsgraph.objects}
        live = {obj: obj for obj in objects if obj in in_view and not self._needs_stand_in(obj)}
        pieces = list(self._walk(depsgraph, live, {})) if live else []
        if others := [obj for obj in objects if obj not in live]:
            with workshop() as shop, ExitStack() as stack:
                # Modifiers and constraints may look at the rig, or at another mesh of it.
                for armature in {self.armatures[obj] for obj in others if obj in self.armatures}:
                    stack.enter_context(changed(armature.data, pose_position="REST"))
                stand_ins = {self._stand_in(obj, shop): obj for obj in others}
                shapes = {
                    copy: measure_shapes(copy, MeshMemory.of(settings_of(obj.data)), obj.name, shop, self.report)
                    for copy, obj in stand_ins.items()
                    if self._exports_shapes(obj) and self.keep_ratio == 1
                }
                pieces += self._walk(shop.evaluate(), stand_ins, shapes)
        for piece in pieces:
            found[piece.owner].append(piece)
        return found

    def _exports_shapes(self, obj: bpy.types.Object) -> bool:
        return self.options.shape_keys and has_shape_keys(obj)

    def _needs_stand_in(self, obj: bpy.types.Object) -> bool:
        skips_modifiers = bool(obj.modifiers) and not self.options.apply_modifiers
        return obj in self.armatures or self._exports_shapes(obj) or skips_modifiers or self.keep_ratio < 1

    def _stand_in(self, obj: bpy.types.Object, shop: Workshop) -> bpy.types.Object:
        copy = shop.stand_in(obj)
        deforming = armature_modifiers(copy) if obj in self.armatures else []
        for modifier in copy.modifiers:
            if modifier in deforming or not self.options.apply_modifiers:
                modifier.show_viewport = False
        if obj in self.armatures and copy.parent_type == "ARMATURE":
            copy.parent_type = "OBJECT"
        if self._exports_shapes(obj):
            clear_shape_keys(copy, obj.name, self.report)
        decimate = copy.modifiers.new("Decimate", "DECIMATE") if self.keep_ratio < 1 else None
        if isinstance(decimate, bpy.types.DecimateModifier):
            decimate.ratio = self.keep_ratio
        return copy

    def _walk(
        self,
        depsgraph: bpy.types.Depsgraph,
        owners: Mapping[bpy.types.Object, bpy.types.Object],
        shapes: Mapping[bpy.types.Object, list[Shape]],
    ) -> Iterator[Piece]:
        """`owners` gives the user's object for each one in the graph that is wanted."""
        extracted: dict[tuple[Any, ...], Piece] = {}
        for instance in depsgraph.object_instances:
            evaluated: Any = instance.object
            holder: Any = (instance.parent or evaluated).original
            if holder not in owners or not instance.show_self:
                continue
            owner = owners[holder]
            # Curves, text and metaballs each come with a mesh instance of their surface.
            if evaluated.type != "MESH":
                self.report.warn("Objects that give no mesh were left out", owner.name, evaluated.type in NO_SURFACE)
                continue
            materials = (slot.material for slot in evaluated.material_slots)
            key = (evaluated.data.as_pointer(), owner in self.armatures, *materials)
            if key not in extracted:
                original = owners.get(evaluated.original, evaluated.original)
                own_shapes = [] if instance.is_instance else shapes.get(holder, [])
                extracted[key] = self._extracted(evaluated, original, owner, own_shapes)
            matrix = self._to_user_scene(owner, depsgraph) @ np.array(instance.matrix_world, np.float64)
            yield replace(extracted[key], owner=owner, matrix=matrix)

    def _extracted(
        self, evaluated: bpy.types.Object, original: bpy.types.Object, owner: bpy.types.Object, shapes: list[Shape]
    ) -> Piece:
        source: Any = original.data if original.type == "MESH" else None
        memory = MeshMemory.of(source and settings_of(source))
        slots = slots_of(evaluated, source, self.options)
        mesh = evaluated.to_mesh()
        try:
            surface = extract(mesh, slots, memory, original.name, self.report, self.options.loose, shapes)
            piece = Piece(owner, original.name, np.eye(4), surface, slots, source, memory)
            names = [group.name for group in evaluated.vertex_groups]
            if names and (owner in self.armatures or any(name.startswith(HANDLE_GROUP.format("")) for name in names)):
                piece.group_weights, piece.group_names = _group_weights(mesh), names
        finally:
            evaluated.to_mesh_clear()
        return piece

    def _to_user_scene(self, owner: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Array:
        """The user may have moved an animated rig without keying it, which our own scene does not see."""
        if (armature := self.armatures.get(owner)) is None:
            return np.eye(4)
        return np.array(
            armature.matrix_world @ armature.evaluated_get(depsgraph).matrix_world.inverted_safe(), np.float64
        )


def _group_weights(mesh: bpy.types.Mesh) -> Weights:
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
