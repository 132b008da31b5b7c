"""What an entity shows, and which entities can share a file."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy
import numpy as np

from ....files.names import last_part
from ....files.suffixes import stem_of
from ....geometry.axes import Space, mirrors
from ....geometry.placement import is_flat
from ....model.scene import Entity
from ....model.vertices import Array
from ...common import access
from ...common.arrays import checksum
from ...common.clip_sources import find_actions
from ...common.properties import settings_of
from ...common.scene_metadata import AssetMetadata
from ...common.selection import attached_model_of, parent_bone_of
from ..mesh.evaluation import MeshInstance

IDENTITY = np.eye(4)
IDENTITY.flags.writeable = False


@dataclass
class EntityGeometry:
    """The geometry of one entity: an object's own, one of its instances, or all the meshes of a rig."""

    entity: Entity
    place: int
    """Of its node, among the scene's."""
    holder: bpy.types.Object
    instances: list[MeshInstance]
    matrix: Array
    """Of its node, in Blender's world."""
    has_instances: bool = False
    """Whether the holder shows more than this."""
    leftover: Array = field(default_factory=lambda: IDENTITY)
    """The shear or mirror that its node cannot hold, in the file's axes."""
    movers: frozenset[Hashable] = frozenset()
    """What gives its file clips, besides its own rig. Only entities with the same can share one."""
    is_joined: bool = False
    """Whether it is many instances of its holder in one."""
    stem: str = ""
    """The name of its file, where no object or mesh gives that."""

    @property
    def armature(self) -> bpy.types.Object | None:
        return self.holder if self.holder.type == "ARMATURE" else None

    @property
    def is_reshaped(self) -> bool:
        return self.leftover.tolist() != IDENTITY.tolist()

    def in_file(self, space: Space, with_levels: bool = False) -> tuple[list[MeshInstance], Array]:
        """Returns the instances, and their matrix to the mesh file's space. Rigs and levels start in the world."""
        if not (self.armature or with_levels or self.is_joined) or is_flat(self.matrix):
            return [
                replace(instance, matrix=IDENTITY.copy()) for instance in self.instances
            ], self.leftover @ space.to_file
        return self.instances, self.leftover @ space.to_file @ np.linalg.inv(self.matrix)

    @property
    def is_modified(self) -> bool:
        """Whether it is anything but one mesh datablock as it is."""
        return len(self.instances) > 1 or (not self.armature and self.instances[0].has_modifiers)

    def maker(self) -> bpy.types.Object:
        """Returns an object whose mesh it shows."""
        name = self.instances[0].name
        return self.holder if self.holder.name == name else bpy.data.objects.get(name) or self.holder

    def attached_names(self) -> list[str]:
        """Returns the models that are attached to its rig's bones, and joined with that rig's own meshes."""
        models = {attached_model_of(one.owner) or self.holder for one in self.instances} if self.armature else set()
        return sorted(model.name for model in models - {self.holder}) if self.holder in models else []

    def file_stem(self) -> str:
        """Names the file as imported; else after the object, or the mesh that several objects show as it is."""
        if self.stem:
            return self.stem
        source = None if self.is_modified else self.instances[0].source
        if source and (imported := settings_of(source).file_name or last_part(AssetMetadata.of(source).reference)):
            stem = stem_of(Path(imported))
        else:
            stem = source.name if source and source.users > 1 else (self.armature or self.maker()).name
        # The character's own file must not gain what is only attached to it.
        stem = "_".join([stem, *self.attached_names()])
        return stem + ("" if not self.is_reshaped else "_mirrored" if mirrors(self.leftover) else "_sheared")


def _rounded(matrix: Array) -> bytes:
    return bytes((matrix.round(4) + 0.0).tobytes())


def group_by_geometry(everything: Sequence[EntityGeometry]) -> list[list[EntityGeometry]]:
    """Groups the entities that differ in nothing but their materials."""
    checksums: dict[int, Hashable] = {}
    surfaces = {id(one.surface): one.source for shown in everything for one in shown.instances}
    forms = Counter(surfaces.values())

    def content(instance: MeshInstance) -> Hashable:
        if forms[instance.source] == 1:
            return instance.source
        if id(surface := instance.surface) not in checksums:
            weights = instance.group_weights
            tables = [*surface.channels.values(), *surface.parts.values()]
            tables += [table for shape in surface.shapes for table in (shape.offsets.rows, shape.offsets.values)]
            summed = checksum(*tables, weights.vertices, weights.bones, weights.values)
            checksums[id(surface)] = (instance.source, summed, *surface.parts, *instance.group_names)
        return checksums[id(surface)]

    groups: dict[Hashable, list[EntityGeometry]] = {}
    leftovers = np.reshape([shown.leftover for shown in everything], (-1, 16)).round(4) + 0.0
    for shown, leftover in zip(everything, leftovers, strict=True):
        key = [leftover.tobytes(), shown.movers, *map(content, shown.instances)]
        if armature := shown.armature:
            undo = np.linalg.pinv(shown.matrix)
            key += [(_rounded(undo @ instance.matrix), parent_bone_of(instance.owner)) for instance in shown.instances]
            # A rig that names its skeleton file has one set of clips, whichever copy of it plays them.
            key += [
                armature.data,
                None if settings_of(access.armature_data(armature)).file_name else frozenset(find_actions(armature)),
            ]
        groups.setdefault(tuple(key), []).append(shown)
    return list(groups.values())
