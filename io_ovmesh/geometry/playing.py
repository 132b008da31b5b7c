"""Plays bones, skin and poses as Ogre does, and finds the keys that give a measured motion."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..model.animation import BoneTrack, MorphTrack, PoseTrack
from ..model.mesh import Mesh
from ..model.skeleton import Skeleton
from ..model.vertices import Array
from . import quaternions
from .bones import Transforms, local_bind_pose, nonzero, to_model_space
from .keyframes import interpolate, reduce_keyframes, resample
from .placement import compose
from .vectors import dot, lengths
from .weights import Skin

SMALLEST_SCALE = 1e-5
STILL_KEY = (0.0, 0, 0, 1, 0, 0, 0, 1, 1, 1)
SWITCH_SECONDS = 4e-4
"""How long a change of visibility takes; the engines have no keys that jump."""
MAX_HALVINGS = 4


def keys_at(tracks: Sequence[BoneTrack], count: int, times: Array) -> Array:
    """Returns (bones, times, 10): translation, rotation and scale. Each track's keys must be in order."""
    ends = np.tile(STILL_KEY, (2, count, len(times), 1))
    shares = np.zeros((count, len(times), 1))
    for track in (track for track in tracks if len(track.times)):
        places = np.interp(times, track.times, np.arange(len(track.times)))
        before = places.astype(np.intp)
        rows = np.stack([before, np.minimum(before + 1, len(track.times) - 1)])
        ends[:, track.bone] = np.dstack([track.translations[rows], track.rotations[rows], track.scales[rows]])
        shares[track.bone, :, 0] = places - before
    ends[1, ..., 3:7] *= np.where(dot(ends[0, ..., 3:7], ends[1, ..., 3:7]) < 0, -1, 1)[..., None]
    keys: Array = ends[0] + (ends[1] - ends[0]) * shares
    keys[..., 3:7] = quaternions.normalise(keys[..., 3:7])
    return keys


def apply_keys(rest: Transforms, keys: Array) -> Transforms:
    """Returns the local transforms, as (bones, times, n), that keys give."""
    rotations = quaternions.multiply(rest.rotations[:, None], keys[..., 3:7])
    return Transforms(rest.positions[:, None] + keys[..., :3], rotations, rest.scales[:, None] * keys[..., 7:])


def relative_keys(local: Transforms, rest: Transforms) -> Array:
    """Returns the (bones, times, 10) keys that give these local transforms."""
    rotations = quaternions.multiply(quaternions.inverse(rest.rotations)[:, None], local.rotations)
    scales = local.scales / nonzero(rest.scales)[:, None]
    scales[np.abs(scales - 1) < SMALLEST_SCALE] = 1
    return np.concatenate([local.positions - rest.positions[:, None], rotations, scales], axis=2)


def play_bones(skeleton: Skeleton, tracks: Sequence[BoneTrack], times: Array) -> Transforms:
    """Returns the bones in model space, as (bones, times, n)."""
    return to_model_space(skeleton, apply_keys(local_bind_pose(skeleton), keys_at(tracks, len(skeleton.bones), times)))


def deformations_of_bones(model: Transforms, bind: Transforms) -> Array:
    """Returns what each bone does to the skin, as (bones, times, 4, 4). Ogre stretches along the model's axes."""
    turns = quaternions.multiply(model.rotations, quaternions.inverse(bind.rotations)[:, None])
    matrices = compose(Transforms(model.positions, turns, model.scales / nonzero(bind.scales)[:, None]))
    matrices[..., :3, 3] -= np.einsum("bfij,bj->bfi", matrices[..., :3, :3], bind.positions)
    return matrices


def bones_of_deformations(deformations: Array, bind: Transforms) -> Transforms:
    """Returns the bones in model space that come nearest to (bones, times, 4, 4) deformations; they cannot shear."""
    linear = deformations[..., :3, :3]
    stretch = np.sqrt(np.einsum("...ij,...ij->...j", linear, linear))
    handedness = np.where(dot(np.cross(linear[..., 0], linear[..., 1]), linear[..., 2]) < 0, -1, 1)
    stretch = np.maximum(stretch, SMALLEST_SCALE) * handedness[..., None]
    turns = quaternions.from_matrices(linear / stretch[..., None, :])
    return Transforms(
        np.einsum("bfij,bj->bfi", linear, bind.positions) + deformations[..., :3, 3],
        quaternions.multiply(turns, bind.rotations[:, None]),
        stretch * bind.scales[:, None],
    )


def blend_bones(deformations: Array, skin: Skin) -> Array:
    """Returns the (vertices, 3, 4) matrix of each vertex, of (bones, 4, 4). One without weights stays in place."""
    blended = np.einsum(
        "vk,vkij->vij", skin.weights, deformations[:, :3].astype(np.float32).take(skin.bones, 0, mode="clip")
    )
    blended[~skin.weights.any(axis=1)] = np.eye(4)[:3]
    return np.asarray(blended)


def move_each(matrices: Array, points: Array) -> Array:
    """Returns each point moved by its own matrix."""
    return np.asarray(np.einsum("vij,vj->vi", matrices[:, :3, :3], points) + matrices[:, :3, 3])


def play_vertex_track(mesh: Mesh, track: PoseTrack | MorphTrack, time: float) -> Array:
    """Returns how far a track moves each vertex of its geometry."""
    rest = mesh.geometries()[track.target].positions
    place = np.interp(time, [key.time for key in track.keys], np.arange(len(track.keys)))
    shares = {int(place): 1 - place % 1} | ({int(place) + 1: place % 1} if place % 1 else {})
    offsets = np.zeros(rest.shape, np.float32)
    for number, share in shares.items():
        if isinstance(track, MorphTrack):
            offsets += share * (track.keys[number].positions - rest)
        else:
            for pose, influence in (pair for pair in track.keys[number].influences if pair[1]):
                offsets[mesh.poses[pose].vertices] += share * influence * mesh.poses[pose].offsets
    return offsets


def reduce_together(
    skeleton: Skeleton, sampled: list[BoneTrack], kept: Mapping[int, BoneTrack], size: float, tolerance: float
) -> list[BoneTrack]:
    """Thins tracks of the same times, more gently where errors add up along a chain. Those in `kept` stay whole."""
    times = sampled[0].times
    exact, tracks = play_bones(skeleton, sampled, times), {track.bone: track for track in sampled}
    loose = set(tracks) - set(kept)
    tracks |= kept
    for halvings in range(MAX_HALVINGS + 1):
        tracks |= {t.bone: reduce_keyframes(t, size, tolerance / 2**halvings) for t in sampled if t.bone in loose}
        played = play_bones(skeleton, list(tracks.values()), times)
        turned = quaternions.angles_between(played.rotations, exact.rotations) + lengths(played.scales - exact.scales)
        off = (lengths(played.positions - exact.positions) / size + turned / 4).max(axis=1) > 2.5 * tolerance
        for handle in reversed(skeleton.parents_first()):
            if off[handle] and (parent := skeleton.bones[handle].parent) is not None:
                off[parent] = True
        if not (loose := set(np.flatnonzero(off).tolist()) - set(kept)):
            break
    return list(tracks.values())


def with_visibility(track: BoneTrack, times: Array, shown: Array) -> BoneTrack:
    """Returns the track with a scale of 0 from each of the times at which it is not shown, until the next."""
    if shown.all():
        return track
    switches = np.flatnonzero(shown[1:] != shown[:-1]) + 1
    # Each switch ends just before its frame, so that rounding cannot show that frame half way.
    edges = np.column_stack([times[switches] - 2 * SWITCH_SECONDS, times[switches] - SWITCH_SECONDS]).ravel().clip(0)
    states = np.concatenate([shown[:1], np.column_stack([shown[switches - 1], shown[switches]]).ravel()])
    result = resample(track, np.union1d(track.times, edges))
    result.scales = result.scales * interpolate(np.append(0, edges), states[:, None].astype(np.float64), result.times)
    return result
