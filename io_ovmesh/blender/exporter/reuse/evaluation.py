"""The evaluation of objects that extracts only the meshes which have changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import bpy
import numpy as np

from ....model.vertices import Array
from ...common import access, arrays
from ...common.clip_sources import is_armature
from ...common.digests import digest_mesh
from ...common.mesh_metadata import MeshMetadata
from ...common.temp_scene import TempScene
from ..baking.evaluation import BakingEvaluator
from ..mesh.evaluation import Derived, MeshInstance
from ..mesh.extraction import ExtractedMesh, MadeUvs, Shape, extract
from ..mesh.slots import Slot
from .datablocks import Block, Playing
from .results import Reuse, describe_value

ROUNDING = 2e-7


@dataclass
class _Rounded:  # noqa: PLW1641
    """Equal to values that differ by no more than the rounding of a few sums."""

    values: Array

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, _Rounded) and self.values.shape == other.values.shape):
            return False
        return np.allclose(self.values, other.values, ROUNDING, ROUNDING)


@dataclass(kw_only=True)
class ReusingEvaluator(BakingEvaluator):
    """Compares the mesh that Blender has evaluated, so it needs to know no modifier."""

    reuse: Reuse

    def extract(
        self,
        evaluated: bpy.types.Object,
        original: bpy.types.Object,
        owner: bpy.types.Object,
        shapes: Sequence[Shape] = (),
        slots: list[Slot] | None = None,
    ) -> MeshInstance:
        found = super().extract(evaluated, original, owner, shapes, slots)
        if found.group_names and found.source and all(m.type == "ARMATURE" for m in original.modifiers):
            self.reuse.digests.set_weights(found.source, found.group_weights)
        return found

    def settle_uvs(self, mesh: bpy.types.Mesh, obj: bpy.types.Object) -> None:
        """Keeps the last export's UVs. Bevel averages them in another order each time, which changes the last digit."""
        if any(modifier.type == "BEVEL" for modifier in obj.modifiers):
            uvs = np.array([arrays.read(layer.uv, "vector", width=2) for layer in mesh.uv_layers])
            kept = self.reuse.get(("UVs", obj.name), lambda: _Rounded(uvs), lambda: uvs, self.report)
            for layer, values in zip(mesh.uv_layers, kept, strict=True):
                arrays.write(layer.uv, "vector", values)

    def extract_surface(
        self,
        mesh: bpy.types.Mesh,
        slots: list[Slot],
        metadata: MeshMetadata,
        name: str,
        shapes: Sequence[Shape],
        made: MadeUvs | None,
    ) -> ExtractedMesh:
        known: dict[str, Array] = {}
        inputs = (
            digest_mesh(mesh, known),
            self.reuse.describe_slots(slots),
            metadata,
            self.options.loose,
            describe_value((shapes, made)),
        )
        make = partial(extract, mesh, slots, metadata, name, self.report, self.options.loose, shapes, made, known)
        surface = self.reuse.get(("surface", name, made is None), lambda: inputs, make, self.report)
        self.reuse.set_inputs(surface, inputs)
        return surface

    def measure_shapes(self, copy: bpy.types.Object, obj: bpy.types.Object, temp: TempScene) -> list[Shape]:
        def show(known: Block) -> Playing:
            block = known.block
            rests = block == access.keys_of(obj) or (is_armature(block) and block.data.pose_position == "REST")
            values = known.describe_values(known.driven).items()
            if rests:
                return [(channel, value) for channel, value in values if "].constraints[" not in channel[0]], ()
            return (list(values), known.describe_pose(known.driven)), ()

        def describe() -> object:
            blocks = self.reuse.digests.of_all(
                [obj], show, np.linalg.pinv(np.array(obj.matrix_world, np.float64)), True
            )
            return blocks, digest_mesh(copy.evaluated_get(temp.evaluate()).data)

        return self.reuse.get(
            ("shapes", obj.name), describe, partial(super().measure_shapes, copy, obj, temp), self.report
        )

    def derive(self, instances: Sequence[MeshInstance], how: object, make: Callable[[], Derived]) -> Derived:
        if not instances:
            return make()
        to_first = np.eye(4)
        to_first[:3, 3] = -instances[0].matrix[:3, 3]
        inputs = how, self.reuse.describe_instances(instances, to_first)
        return self.reuse.get(("derived", instances[0].name), lambda: inputs, make, self.report)
