"""Compares assets by meaning: vertex order, buffers, index width, version and format do not count."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ..model.animation import Clip, VertexClip
from ..model.collision import Collision
from ..model.mesh import Mesh
from ..model.skeleton import Skeleton
from . import quaternions
from .bones import bind_pose, size_of_rig
from .bounds import all_positions
from .comparison_colliders import collision_differences
from .comparison_corners import corner_differences
from .keyframes import play_alike, sort_by_time, still_track, without_base_keys
from .vectors import diagonal

# Ogre's converter writes six digits.
TOLERANCE = 1e-4
# It also finds angles from their cosines in 32 bits, and drops keys that lie within 0.001 of their neighbours.
KEY_TOLERANCE = 2e-3


def differences(first: object, second: object) -> list[str]:
    """Returns a line for each way in which two assets differ."""
    with np.errstate(all="ignore"):
        if isinstance(first, Mesh) and isinstance(second, Mesh):
            return list(_mesh_differences(first, second))
        if isinstance(first, Skeleton) and isinstance(second, Skeleton):
            return list(_skeleton_differences(first, second))
        if isinstance(first, Collision) and isinstance(second, Collision):
            return list(collision_differences(first, second))
    if type(first) is not type(second):
        return [f"a {type(first).__name__} against a {type(second).__name__}"]
    return [] if first == second else [f"the two {type(first).__name__} files have different content"]


def _unequal(what: str, first: object, second: object) -> Iterator[str]:
    if first != second:
        yield f"{what}: {first!r} against {second!r}"


def _apart(what: str, first: Any, second: Any, tolerance: float) -> Iterator[str]:
    if np.shape(first) != np.shape(second) or not np.allclose(first, second, tolerance, tolerance, equal_nan=True):
        yield f"{what}: {np.round(first, 6).tolist()} against {np.round(second, 6).tolist()}"


def _paired(first: Sequence[Any], second: Sequence[Any]) -> Iterator[tuple[str, Any, Any]]:
    named = [{clip.name: clip for clip in clips} for clips in (first, second)]
    return ((name, named[0].get(name), named[1].get(name)) for name in named[0] | named[1])


def _mesh_differences(first: Mesh, second: Mesh) -> Iterator[str]:
    yield from _unequal("submeshes", len(first.submeshes), len(second.submeshes))
    yield from _unequal("skeleton", first.skeleton_link, second.skeleton_link)
    yield from _unequal("levels of detail", len(first.lods), len(second.lods))
    for level, (one, other) in enumerate(zip(first.lods, second.lods, strict=False), 1):
        yield from _apart(f"LOD {level} value", one.value, other.value, TOLERANCE)
        yield from _unequal(f"LOD {level} mesh", one.mesh_name, other.mesh_name)
    if first.lods and second.lods and ("pixel" in first.lod_strategy) != ("pixel" in second.lod_strategy):
        yield from _unequal("LOD strategy", first.lod_strategy, second.lod_strategy)
    yield from _unequal("poses", *(sorted({pose.name for pose in mesh.poses}) for mesh in (first, second)))
    for name, ours, theirs in _paired(first.clips, second.clips):
        yield from _length_differences(f"animation {name!r}", ours, theirs)
    for number, (ours, theirs) in enumerate(zip(first.submeshes, second.submeshes, strict=False)):
        place = f"submesh {number}"
        for name in ("material", "name", "texture_aliases"):
            yield from _unequal(f"{place} {name.replace('_', ' ')}", getattr(ours, name), getattr(theirs, name))
        extremes = [np.empty((0, 3)) if submesh.extremes is None else submesh.extremes for submesh in (ours, theirs)]
        yield from _apart(f"{place} extremes", extremes[0], extremes[1], TOLERANCE)
    yield from corner_differences(first, second, diagonal(all_positions(first)))


def _length_differences(what: str, first: Clip | VertexClip | None, second: Clip | VertexClip | None) -> Iterator[str]:
    if first is None or second is None:
        yield f"{what} is only in the {'second' if first is None else 'first'}"
    else:
        yield from _apart(f"{what} length", first.length, second.length, TOLERANCE)


def _skeleton_differences(first: Skeleton, second: Skeleton) -> Iterator[str]:
    yield from _unequal("cumulative blending", first.cumulative, second.cumulative)
    links = ([(link.skeleton, round(link.scale, 5)) for link in skeleton.links] for skeleton in (first, second))
    yield from _unequal("links", *links)
    size = size_of_rig(bind_pose(first))
    for handle, (ours, theirs) in enumerate(zip_longest(first.bones, second.bones)):
        if ours is None or theirs is None:
            yield f"bone {handle}, {(ours or theirs).name!r}, is only in the {'second' if ours is None else 'first'}"
            continue
        yield from _unequal(f"bone {handle} name", ours.name, theirs.name)
        place = f"bone {ours.name!r}"
        yield from _unequal(f"{place} parent", ours.parent, theirs.parent)
        if np.abs(np.subtract(ours.position, theirs.position)).max() > TOLERANCE * size:
            yield from _apart(f"{place} position", ours.position, theirs.position, 0)
        yield from _apart(f"{place} scale", ours.scale, theirs.scale, TOLERANCE)
        turn = quaternions.angles_between(*(quaternions.normalise(bone.rotation) for bone in (ours, theirs)))
        if turn > KEY_TOLERANCE:
            yield f"{place} rotation: {np.degrees(turn):.3g} degrees apart"
    for name, ours, theirs in _paired(without_base_keys(first.clips), without_base_keys(second.clips)):
        yield from _length_differences(f"clip {name!r}", ours, theirs)
        if ours and theirs:
            yield from _track_differences(name, ours, theirs, size)


def _track_differences(name: str, first: Clip, second: Clip, size: float) -> Iterator[str]:
    tracks = [{track.bone: sort_by_time(track) for track in clip.tracks} for clip in (first, second)]
    pairs = {
        bone: [by_bone.get(bone) or still_track(bone, np.zeros(1)) for by_bone in tracks]
        for bone in sorted(tracks[0] | tracks[1])
    }
    apart = [bone for bone, (ours, theirs) in pairs.items() if not play_alike(ours, theirs, size, KEY_TOLERANCE)]
    if apart:
        yield f"clip {name!r} moves bones {', '.join(map(str, apart))} differently"
