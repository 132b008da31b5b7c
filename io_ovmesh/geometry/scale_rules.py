"""Carries clips between the two ways in which engines apply uneven scale: see `Engine.scales_by_matrix`."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..model.animation import BoneTrack, Clip
from ..model.skeleton import Bone, Skeleton
from ..model.vertices import Array
from . import quaternions
from .bones import Transforms, bind_pose, local_bind_pose, nonzero, size_of_rig, to_parent_space
from .keyframes import reduce_keyframes, sort_by_time, without_base_keys
from .placement import compose
from .playing import apply_keys, bones_of_deformations, deformations_of_bones, keys_at, play_bones, relative_keys
from .sampling import largest_key_errors, sample_adaptively
from .stretching import SCALE_TOLERANCE, is_uneven, stretched_bones

KEY_TOLERANCE = 1e-4


def _decompose(matrices: Array) -> Transforms:
    """Splits (bones, times, 4, 4) matrices, and drops their shear."""
    count = len(matrices)
    return bones_of_deformations(matrices, local_bind_pose(Skeleton([Bone("")] * count)))


def _chain(skeleton: Skeleton, local: Array) -> Array:
    model = local.copy()
    for handle in skeleton.parents_first():
        if (parent := skeleton.bones[handle].parent) is not None:
            model[handle] = model[parent] @ local[handle]
    return model


def _bind_matrices(skeleton: Skeleton) -> Array:
    rest = local_bind_pose(skeleton)
    return _chain(skeleton, compose(rest._replace(scales=nonzero(rest.scales))))[:, None]


def play_clip(skeleton: Skeleton, clip: Clip, times: Array, by_matrix: bool) -> Array:
    """Returns what each bone does to the skin, as (bones, times, 4, 4)."""
    tracks = [sort_by_time(track) for track in clip.tracks if track.bone < len(skeleton.bones)]
    if not by_matrix:
        return deformations_of_bones(play_bones(skeleton, tracks, times), bind_pose(skeleton))
    local = apply_keys(local_bind_pose(skeleton), keys_at(tracks, len(skeleton.bones), times))
    return np.asarray(_chain(skeleton, compose(local)) @ np.linalg.inv(_bind_matrices(skeleton)))


def solve_keys(skeleton: Skeleton, deformations: Array, by_matrix: bool) -> Array:
    """Inverts `play_clip`. Returns the (times, bones, 10) keys that come nearest, since no key shears."""
    if by_matrix:
        model = deformations @ _bind_matrices(skeleton)
        children = [handle for handle, bone in enumerate(skeleton.bones) if bone.parent is not None]
        parents = [bone.parent for bone in skeleton.bones if bone.parent is not None]
        model[children] = np.linalg.pinv(model[parents]) @ model[children]
        local = _decompose(model)
    else:
        local = to_parent_space(skeleton, bones_of_deformations(deformations, bind_pose(skeleton)))
    return relative_keys(local, local_bind_pose(skeleton)).transpose(1, 0, 2)


def depends_on_scale_rule(skeleton: Skeleton) -> bool:
    return bool(stretched_bones(skeleton, skeleton.clips)) or is_uneven(local_bind_pose(skeleton).scales)


def convert_scale_rule(skeleton: Skeleton, by_matrix: bool) -> tuple[Skeleton, list[str], list[str]]:
    """Returns a skeleton that plays by this rule as the given one does by the other.

    Also names the bones that had to leave their stretched parents, and those that still differ.
    """
    clips = without_base_keys(skeleton.clips)
    rest = local_bind_pose(skeleton)
    uneven_at_rest = Clip("", 0, [BoneTrack(h, np.zeros(1), *(t[[h]] for t in rest)) for h in range(len(rest.scales))])
    stretched = stretched_bones(skeleton, [*clips, uneven_at_rest])
    result, sheared = _solve_clips(skeleton, skeleton, clips, stretched, by_matrix)
    if not (sheared and by_matrix):
        return result, [], [skeleton.bones[handle].name for handle in sheared]
    result, sheared = _solve_clips(skeleton, _free_bones(skeleton, stretched), clips, stretched, by_matrix)
    moved = [old.name for old, new in zip(skeleton.bones, result.bones, strict=True) if old.parent != new.parent]
    return result, moved, [skeleton.bones[handle].name for handle in sheared]


def _free_bones(skeleton: Skeleton, stretched: set[int]) -> Skeleton:
    """Lays bones along the model's axes, each below a parent that does not stretch, where matrices need no shear."""
    model, bones = bind_pose(skeleton), list(skeleton.bones)
    for handle in (handle for handle in skeleton.parents_first() if handle in stretched):
        parent = bones[handle].parent
        bones[handle] = Bone(bones[handle].name, bones[parent].parent if parent in stretched else parent)
        model.rotations[handle], model.scales[handle] = quaternions.IDENTITY, 1
    local = to_parent_space(Skeleton(bones), model)
    for handle in stretched:
        bones[handle].position, bones[handle].rotation, bones[handle].scale = (table[handle] for table in local)
    return replace(skeleton, bones=bones)


def _tracks_of(times: Array, keys: Array) -> list[BoneTrack]:
    return [BoneTrack(h, times, keys[:, h, :3], keys[:, h, 3:7], keys[:, h, 7:]) for h in range(keys.shape[1])]


def _solve_clips(
    source: Skeleton, goal: Skeleton, clips: list[Clip], stretched: set[int], by_matrix: bool
) -> tuple[Skeleton, list[int]]:
    size, solved, shear = size_of_rig(bind_pose(source)), [], np.zeros(len(source.bones))

    def measure(clip: Clip, times: Array) -> Array:
        wanted = play_clip(source, clip, times, not by_matrix)
        keys = solve_keys(goal, wanted, by_matrix)
        played = play_clip(goal, Clip("", 0, _tracks_of(times, keys)), times, by_matrix)
        np.maximum(shear, np.abs(played - wanted)[..., :3, :3].max(axis=(1, 2, 3)), out=shear)
        return keys

    def strays(before: Array, after: Array, share: float, measured: Array) -> Array:
        return np.asarray(largest_key_errors(before, after, share, measured, size).max(axis=1) > KEY_TOLERANCE)

    for clip in clips:
        keyed = np.unique(np.concatenate([[0, clip.length], *(track.times for track in clip.tracks)]))
        times, keys = sample_adaptively(keyed, partial(measure, clip), strays)
        tracks = [reduce_keyframes(t, size, KEY_TOLERANCE) for t in _tracks_of(times, keys) if t.bone in stretched]
        solved.append(replace(clip, tracks=[track for track in clip.tracks if track.bone not in stretched] + tracks))
    return replace(goal, clips=solved, scales_by_matrix=by_matrix), np.flatnonzero(shear > SCALE_TOLERANCE).tolist()
