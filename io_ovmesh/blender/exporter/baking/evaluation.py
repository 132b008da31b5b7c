"""The evaluation of objects for an export that writes materials. The preview's own never bakes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import bpy

from ....model.report import Report
from ...common.state import remove_all
from ..mesh.evaluation import Evaluator, MeshInstance
from ..mesh.extraction import ExtractedMesh, MadeUvs, Shape
from ..mesh.slots import Slot
from .baker import Baker
from .generated import copy_texture_space, store_undeformed

if TYPE_CHECKING:
    from .mesh_baker import PendingMesh


@dataclass(kw_only=True)
class BakingEvaluator(Evaluator):
    baker: Baker
    bases: Mapping[bpy.types.Object, bpy.types.Object]
    """Of the objects that are levels of detail."""
    _pending: dict[int, "PendingMesh"] = field(default_factory=dict, init=False)
    """By the identity of their extracted surface."""

    def instances(self, objects: Sequence[bpy.types.Object]) -> dict[bpy.types.Object, list[MeshInstance]]:
        """Bakes after the walk through the dependency graph, which an operator would break."""
        try:
            found = super().instances(objects)
            if self._pending:
                self._bake([instance for instances in found.values() for instance in instances])
            return found
        finally:
            remove_all([pending.mesh for pending in self._pending.values()])
            self._pending.clear()

    def extract(
        self,
        evaluated: bpy.types.Object,
        original: bpy.types.Object,
        owner: bpy.types.Object,
        shapes: Sequence[Shape] = (),
        slots: list[Slot] | None = None,
    ) -> MeshInstance:
        instance = super().extract(evaluated, original, owner, shapes, slots)
        if self.baker.has_baked(self.bases.get(owner)) or self.baker.materials_of(instance, evaluated.data):
            from .mesh_baker import PendingMesh

            mesh = bpy.data.meshes.new_from_object(evaluated)
            self.settle_uvs(mesh, original)

            def extract_again(slots: list[Slot], made: MadeUvs) -> ExtractedMesh:
                silent = replace(self, report=Report())
                return silent.extract_surface(mesh, slots, instance.metadata, instance.name, shapes, made)

            self._pending[id(instance.surface)] = PendingMesh(mesh, shapes, original, extract_again)
            copy_texture_space(mesh, evaluated.data)
        return instance

    def _bake(self, instances: list[MeshInstance]) -> None:
        for instance in instances:
            if pending := self._pending.get(id(instance.surface)):
                pending.instances.append(instance)
        own = []
        for pending in self._pending.values():
            base = self.bases.get(pending.instances[0].owner)
            if base and self.baker.has_baked(base):
                self.baker.meshes.follow_base(pending, base)
            else:
                store_undeformed(pending.mesh, pending.original)
                own.append(pending)
        with self.baker.progress.part(0.7):
            self.baker.meshes.bake(own)
