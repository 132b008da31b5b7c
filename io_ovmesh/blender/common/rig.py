"""An armature read as an Ogre skeleton. Its stored files tell edits from rounding, and keep what Blender lacks."""

import base64
import io
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import bpy
import numpy as np

from ...formats.ogre.codec import read_ogre
from ...geometry import quaternions
from ...geometry.bone_axes import BoneChannels
from ...geometry.bones import Transforms, bind_pose, local_bind_pose, parent_scales, size_of_rig, to_parent_space
from ...geometry.placement import nearest_rotation
from ...geometry.vectors import lengths
from ...model.report import Report
from ...model.skeleton import Bone, Skeleton
from ...model.vertices import Array
from . import access
from .arrays import matrices_of
from .bone_hierarchy import exported_parents
from .foreign_rigs import CORRECTION, foreign_handles, is_foreign
from .names import name_in_file
from .properties import NO_HANDLE, SkeletonFile, settings_of

UNMOVED = 2e-5
# Blender rebuilds a bone's roll on each visit to Edit Mode, which can turn it this far.
UNTURNED = 1e-3


def store_file(entry: SkeletonFile, content: bytes) -> None:
    entry.content = base64.b64encode(content).decode()


def stored_bytes(entry: SkeletonFile) -> bytes:
    return base64.b64decode(entry.content)


def _skeleton_in(entry: SkeletonFile, armature: bpy.types.Armature) -> Skeleton:
    asset = read_ogre(io.BytesIO(stored_bytes(entry)), settings_of(armature).name_encoding, Report())
    return asset if isinstance(asset, Skeleton) else Skeleton()


def linked_skeletons(armature: bpy.types.Armature) -> dict[str, Skeleton]:
    """Returns the skeletons that the imported one borrows clips from, by file name."""
    return {entry.name: _skeleton_in(entry, armature) for entry in list(settings_of(armature).files)[1:]}


def imported_skeleton(armature: bpy.types.Armature) -> Skeleton:
    files = settings_of(armature).files
    return _skeleton_in(files[0], armature) if files else Skeleton()


def known_skeleton(armature: bpy.types.Armature) -> Skeleton:
    """Returns the imported skeleton, if any, and after its bones those that exports have added."""
    settings = settings_of(armature)
    known = imported_skeleton(armature)
    known.scales_by_matrix = settings.scales_by_matrix
    if settings.last_bones.content:
        known.bones += _skeleton_in(settings.last_bones, armature).bones[len(known.bones) :]
    return known


def held_handles(armature: bpy.types.Armature) -> dict[int, bpy.types.Bone]:
    """Returns the bone that holds each handle. A duplicated bone copies its handle; the original keeps it."""
    holders: dict[int, bpy.types.Bone] = {}
    bones: list[bpy.types.Bone] = list(armature.bones)
    copies = {bone for bone in bones if settings_of(bone).shown_name != bone.name}
    for bone in sorted(bones, key=copies.__contains__):
        if settings_of(bone).handle != NO_HANDLE:
            holders.setdefault(settings_of(bone).handle, bone)
    for handle, bone in foreign_handles(armature).items():
        if settings_of(bone).handle == NO_HANDLE:
            holders.setdefault(handle, bone)
    return holders


def assign_handles(
    armature: bpy.types.Armature, wanted: set[str], known: Skeleton, renumber: bool = False
) -> list[bpy.types.Bone | None]:
    """Returns the bone of each handle, or None where it was deleted. Wanted bones with no handle come last."""
    holders = held_handles(armature)
    held = {bone.name for bone in holders.values()}
    vacant = {bone.name: handle for handle, bone in enumerate(known.bones) if handle not in holders}
    fresh = (handle for handle in count(len(known.bones)) if handle not in holders)
    for bone in armature.bones:
        if bone.name in wanted and bone.name not in held:
            holders[vacant[bone.name] if bone.name in vacant else next(fresh)] = bone
    bones = [holders.get(handle) for handle in range(max(len(known.bones), max(holders, default=-1) + 1))]
    return [bone for bone in bones if bone] if renumber else bones


@dataclass
class Rig:
    """`placement` takes the armature's space to the file's."""

    object: bpy.types.Object
    bones: list[bpy.types.Bone | None]
    placement: Array
    known: Skeleton
    """The skeleton as it was imported or last exported."""

    @cached_property
    def handles(self) -> dict[str, int]:
        return {bone.name: handle for handle, bone in enumerate(self.bones) if bone}

    @cached_property
    def turn(self) -> Array:
        return nearest_rotation(self.placement[:3, :3])

    @cached_property
    def scale(self) -> float:
        return float(np.cbrt(np.linalg.det(self.placement[:3, :3])))

    @cached_property
    def rest_matrices(self) -> Array:
        """By handle, in the armature's space."""
        armature = access.armature_data(self.object)
        matrices = matrices_of(armature.bones, "matrix_local")
        return np.array([matrices[armature.bones.find(bone.name)] if bone else np.eye(4) for bone in self.bones])

    @cached_property
    def corrections(self) -> Array:
        if is_foreign(access.armature_data(self.object)):
            return np.tile(CORRECTION, (len(self.bones), 1))
        return quaternions.normalise(
            np.array([settings_of(bone).correction if bone else quaternions.IDENTITY for bone in self.bones])
        )

    @cached_property
    def known_handles(self) -> list[int | None]:
        """For each handle, the one that the bone has in `known`."""
        by_name = {bone.name: handle for handle, bone in enumerate(self.known.bones)}
        held = {bone.name: handle for handle, bone in held_handles(access.armature_data(self.object)).items()}
        found = [held.get(b.name, by_name.get(b.name)) if b else handle for handle, b in enumerate(self.bones)]
        return [handle if handle is not None and handle < len(self.known.bones) else None for handle in found]

    @cached_property
    def skeleton(self) -> Skeleton:
        """The bind pose, with no clips. A bone that was not edited is the very one that `known` holds."""
        known = [None if handle is None else self.known.bones[handle] for handle in self.known_handles]
        skeleton = Skeleton([self._name_and_parent(handle, bone) for handle, bone in enumerate(known)])
        skeleton.bones = _with_distinct_names(skeleton.bones, self.bones)
        skeleton.scales_by_matrix = self.known.scales_by_matrix
        model = self._model_space_bind(skeleton)
        local, size = to_parent_space(skeleton, model), size_of_rig(model)
        reach = np.abs(parent_scales(skeleton, model))
        for handle, (bone, before) in enumerate(zip(skeleton.bones, known, strict=True)):
            # As precise as a file, so that the next export, which starts from this one's, samples the same keys.
            bone.position, bone.rotation = (table[handle].astype(np.float32) for table in local[:2])
            if before is None:
                continue
            moved = lengths((bone.position - before.position) * reach[handle])
            turned = quaternions.angles_between(bone.rotation, quaternions.normalise(before.rotation))
            # A parent's slight turn shows in its children's places.
            if moved <= size * UNMOVED + UNTURNED * lengths(bone.position * reach[handle]) and turned <= UNTURNED:
                bone.position, bone.rotation = before.position, before.rotation
                if (bone.name, bone.parent) == (before.name, before.parent):
                    skeleton.bones[handle] = before
        return skeleton

    @cached_property
    def moved_bones(self) -> list[Bone]:
        """Those whose rest pose is no longer the known one."""
        pairs = [
            (bone, self.known.bones[old])
            for bone, old in zip(self.skeleton.bones, self.known_handles, strict=True)
            if old is not None
        ]
        return [bone for bone, before in pairs if bone.position is not before.position]

    @cached_property
    def bind(self) -> Transforms:
        return bind_pose(self.skeleton)

    @cached_property
    def size(self) -> float:
        """Of the armature's own bones, so that those which the last export added for Empties change no key."""
        return size_of_rig(self.bind.take(list(self.handles.values())))

    @cached_property
    def channels(self) -> list[BoneChannels]:
        rotations, scales = local_bind_pose(self.skeleton).rotations, parent_scales(self.skeleton, self.bind)
        # By matrix, scale keys go by the bone's own axes and not by the model's.
        axes = (
            np.tile(quaternions.IDENTITY, (len(rotations), 1)) if self.known.scales_by_matrix else self.bind.rotations
        )
        return [
            BoneChannels(*parts) for parts in zip(self.corrections, rotations, axes, scales / self.scale, strict=True)
        ]

    @cached_property
    def _parents(self) -> dict[str, str | None]:
        return exported_parents(self.object, self.handles)

    def _name_and_parent(self, handle: int, known: Bone | None) -> Bone:
        """Returns name, parent and scale. A deleted bone stays as it was, so that no handle moves."""
        bone = self.bones[handle]
        if bone is None:
            return replace(known) if known else Bone(f"unused_{handle}")
        parent = self.handles.get(self._parents[bone.name] or "")
        return Bone(name_in_file(bone), parent, scale=known.scale if known else np.ones(3, np.float32))

    def _model_space_bind(self, skeleton: Skeleton) -> Transforms:
        rests = self.rest_matrices
        positions = rests[:, :3, 3] @ self.placement[:3, :3].T + self.placement[:3, 3]
        rotations = quaternions.from_matrices(self.turn @ rests[:, :3, :3])
        rotations = quaternions.multiply(rotations, quaternions.inverse(self.corrections))
        scales = bind_pose(skeleton).scales
        for handle in skeleton.parents_first():
            if self.bones[handle] is None:
                bone = skeleton.bones[handle]
                positions[handle], rotations[handle] = bone.position, quaternions.normalise(bone.rotation)
                if (parent := bone.parent) is not None:
                    offset = quaternions.rotate(rotations[parent], scales[parent] * bone.position)
                    positions[handle] = positions[parent] + offset
                    rotations[handle] = quaternions.multiply(rotations[parent], rotations[handle])
        return Transforms(positions, rotations, scales)


def _with_distinct_names(bones: list[Bone], in_blender: list[bpy.types.Bone | None]) -> list[Bone]:
    """Renames the placeholder of a deleted bone whose name another has taken."""
    taken = {bone.name for bone, shown in zip(bones, in_blender, strict=True) if shown}
    return [
        replace(bone, name=f"unused_{handle}") if in_blender[handle] is None and bone.name in taken else bone
        for handle, bone in enumerate(bones)
    ]
