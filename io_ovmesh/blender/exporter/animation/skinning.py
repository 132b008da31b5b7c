"""Vertex groups and bone parents as weights by bone handle."""

import re
from collections.abc import Sequence

import numpy as np

from ....geometry.rows import take
from ....geometry.vertex_layout import warn_of_dropped_weights
from ....geometry.weights import Skin, influence_counts, to_skin
from ....model.errors import OvmeshError
from ....model.report import Report
from ....model.vertices import Array, Weights
from ...common.mesh_metadata import HANDLE_GROUP
from ...common.rig import Rig
from ...common.selection import deforming_armature
from ..mesh.evaluation import MeshInstance
from ..mesh.merging import MergedVertices
from .skeleton import FileSkeleton

HANDLE_IN_NAME = re.compile(HANDLE_GROUP.format(r"(\d{1,4})"))


def build_skins(
    instances: Sequence[MeshInstance], bones: FileSkeleton | None, limit: int, report: Report
) -> list[Skin] | None:
    """Returns a row for each GPU vertex of each instance; None if no vertex has a weight."""
    skins = [_build_skin(instance, bones, limit, report) for instance in instances]
    return skins if bones or any(skin.weights.any() for skin in skins) else None


def count_influences(instance: MeshInstance, bones: FileSkeleton | None) -> Array:
    """Returns how many bones move each Blender vertex."""
    return influence_counts(_weights_by_handle(instance, bones), instance.surface.blender_vertex_count)


def _handle_of(group: str, instance: MeshInstance, rig: Rig | None, first: int) -> int:
    if rig and group in rig.handles:
        bone = rig.bones[rig.handles[group]]
        return first + rig.handles[group] if bone and bone.use_deform and deforming_armature(instance.owner) else -1
    return int(match[1]) if (match := HANDLE_IN_NAME.fullmatch(group)) else -1


def _weights_by_handle(instance: MeshInstance, bones: FileSkeleton | None) -> Weights:
    groups, (rig, first) = instance.group_weights, bones.rig_of(instance.owner) if bones else (None, 0)
    by_group = np.array([*(_handle_of(name, instance, rig, first) for name in instance.group_names), -1])
    handles = by_group[np.minimum(groups.bones, len(by_group) - 1)]
    return Weights(groups.vertices[handles >= 0], handles[handles >= 0], groups.values[handles >= 0])


def _build_skin(instance: MeshInstance, bones: FileSkeleton | None, limit: int, report: Report) -> Skin:
    count, weights = instance.surface.blender_vertex_count, _weights_by_handle(instance, bones)
    warn_of_dropped_weights(influence_counts(weights, count), limit, instance.name, report)
    skin = to_skin(weights, count, limit)
    if bones and (carrier := bones.bone_of(instance)) is not None:
        carried = skin.weights[:, 0] == 0
        skin.bones[carried, 0], skin.weights[carried, 0] = carrier, 1
    return Skin(*(take(table, instance.surface.vertices) for table in skin))


def pin_unweighted(
    merged: MergedVertices, exported: FileSkeleton | None, writes_skeleton: bool, report: Report
) -> None:
    """Binds unweighted vertices to a bone that never moves, since Ogre has them follow some bone."""
    skin = merged.skin
    if skin is None:
        return
    unweighted = np.zeros(len(merged), bool)
    for group in merged.groups:
        rows = np.concatenate([part.ravel() for level in group.levels for part in level])
        came_unweighted = group.slot.metadata.declaration and not group.slot.metadata.weighted
        linked = any(instance.metadata.skeleton_link for instance, _ in group.members)
        if not (came_unweighted and linked) or skin.weights[rows].any():
            unweighted[rows] = skin.weights[rows, 0] == 0
    if not unweighted.any():
        return
    bone = exported.find_still_bone(may_add=writes_skeleton) if exported else None
    if bone is None:
        report.warn(
            "Unweighted vertices will follow a bone: the skeleton is left as it is, and has none that is known to stay "
            "still. Give them weights",
            count=unweighted.sum(),
        )
        bone = skin.bones[skin.weights > 0].min() if skin.weights.any() else 0
    elif exported:
        name = exported.skeleton.bones[bone].name
        report.inform("Unweighted vertices were bound to a bone that no clip moves", name, unweighted.sum())
    skin.bones[unweighted, 0], skin.weights[unweighted, 0] = bone, 1


def check_against_stock(skin: Skin, rig: Rig, report: Report) -> None:
    """Checks a mesh that is to run on a skeleton file that is not written."""
    if not rig.known.bones:
        return
    for handle in np.unique(skin.bones[skin.weights > 0]).tolist():
        if handle < len(rig.bones) and rig.known_handles[handle] != handle:
            name = rig.skeleton.bones[handle].name
            raise OvmeshError(
                f"the bone {name!r} has weights but is not in the stock skeleton; move them, or write the skeleton"
            )
    for bone in rig.moved_bones:
        report.warn("The skeleton is only linked, so the engine will not see these bones' new rest pose", bone.name)
