"""Moving vertices between geometries, with the indices, weights, poses and morphs that refer to them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..model.animation import MorphKey, MorphTrack, Pose, PoseKey, PoseTrack
from ..model.budgets import require_within
from ..model.errors import OvmeshError
from ..model.mesh import Mesh, Operation, narrowest
from ..model.vertices import Array, Geometry, Weights
from .primitives import drawn_indices, expand, triangles_on
from .rows import compact, take
from .tangents import uv_directions
from .vectors import dot, face_normals
from .weights import gathered

MAX_COPIES = 200_000

Origins = dict[int | None, tuple[int | None, Array]]
"""For each new geometry, the old one that it copies from and the vertices that it copies."""


def with_geometries(mesh: Mesh, change: Callable[[int | None, Geometry], Geometry]) -> Mesh:
    """Returns a copy of the mesh in which each geometry is replaced by one of the same vertices."""
    changed = {target: change(target, geometry) for target, geometry in mesh.geometries().items()}
    submeshes = [replace(submesh, geometry=changed.get(number)) for number, submesh in enumerate(mesh.submeshes)]
    return replace(mesh, submeshes=submeshes, shared_geometry=changed.get(None))


def _copied_pose(pose: Pose, target: int | None, sources: Array, vertex_count: int) -> Pose:
    entries = np.full(vertex_count, -1)
    entries[pose.vertices] = np.arange(len(pose.vertices))
    vertices = np.flatnonzero(entries[sources] >= 0)
    rows = entries[sources[vertices]]
    normals = None if pose.normals is None else pose.normals[rows]
    return Pose(pose.name, target, vertices.astype(np.uint32), pose.offsets[rows], normals)


def regroup_vertices(mesh: Mesh, origins: Origins, indices: list[list[Array]], operations: list[Operation]) -> Mesh:
    """Returns the mesh on new geometries. `indices` holds each submesh's base level, then its generated levels."""
    old = mesh.geometries()
    new = {
        target: Geometry(
            [replace(element, values=take(element.values, sources)) for element in old[origin].elements],
            gathered(old[origin].weights, sources, len(old[origin])),
            old[origin].bone_map,
        )
        for target, (origin, sources) in origins.items()
    }
    poses: list[Pose] = []
    pose_numbers: dict[tuple[int, int | None], int] = {}
    for number, pose in enumerate(mesh.poses):
        for target, (origin, sources) in origins.items():
            if origin == pose.target:
                pose_numbers[number, target] = len(poses)
                poses.append(_copied_pose(pose, target, sources, len(old[origin])))

    def copied_track(track: PoseTrack | MorphTrack, target: int | None, sources: Array) -> PoseTrack | MorphTrack:
        if isinstance(track, MorphTrack):
            morphs = [
                MorphKey(key.time, key.positions[sources], None if key.normals is None else key.normals[sources])
                for key in track.keys
            ]
            return MorphTrack(target, morphs)
        keys = [
            PoseKey(key.time, [(pose_numbers[p, target], w) for p, w in key.influences if (p, target) in pose_numbers])
            for key in track.keys
        ]
        return PoseTrack(target, keys)

    clips = [
        replace(
            clip, tracks=[copied_track(t, n, s) for t in clip.tracks for n, (o, s) in origins.items() if o == t.target]
        )
        for clip in mesh.clips
    ]
    return _reindex(replace(mesh, poses=poses, clips=clips), new, indices, operations)


def _reindex(
    mesh: Mesh, geometries: dict[int | None, Geometry], indices: list[list[Array]], operations: list[Operation]
) -> Mesh:
    submeshes = [
        replace(submesh, indices=narrowest(indices[n][0]), geometry=geometries.get(n), operation=operations[n])
        for n, submesh in enumerate(mesh.submeshes)
    ]
    generated = iter(range(1, len(mesh.lods) + 1))
    lods = []
    for lod in mesh.lods:
        level = next(generated) if lod.mesh_name is None else None
        lods.append(replace(lod, indices=[] if level is None else [narrowest(levels[level]) for levels in indices]))
    return replace(mesh, submeshes=submeshes, shared_geometry=geometries.get(None), lods=lods)


def _levels(mesh: Mesh) -> list[list[Array]]:
    generated = [lod for lod in mesh.lods if lod.mesh_name is None]
    return [
        [drawn_indices(mesh, submesh), *(lod.indices[number] for lod in generated)]
        for number, submesh in enumerate(mesh.submeshes)
    ]


def unshare_geometry(mesh: Mesh) -> Mesh:
    """Returns the mesh with each submesh owning the vertices that it uses."""
    if mesh.shared_geometry is None:
        return mesh
    copied = sum(pose.target is None for pose in mesh.poses)
    copied += sum(1 + len(track.keys) for clip in mesh.clips for track in clip.tracks if track.target is None)
    copies = copied * sum(submesh.geometry is None for submesh in mesh.submeshes)
    require_within(MAX_COPIES, copies, "copies of poses and keys would give each submesh its own vertices")
    origins: Origins = {}
    indices = _levels(mesh)
    for number, submesh in enumerate(mesh.submeshes):
        if submesh.geometry is None:
            used, numbers = compact(len(mesh.shared_geometry), *indices[number])
            indices[number] = [numbers[level] for level in indices[number]]
            origins[number] = (None, used)
        else:
            origins[number] = (number, np.arange(len(submesh.geometry)))
    return regroup_vertices(mesh, origins, indices, [submesh.operation for submesh in mesh.submeshes])


def share_geometry(mesh: Mesh) -> Mesh:
    """Returns the mesh with all its vertices in one geometry."""
    geometries = mesh.geometries()
    if not geometries.keys() - {None}:
        return mesh
    declarations = [{e.channel: e.values.shape[1] for e in geometry.elements} for geometry in geometries.values()]
    if any(declaration != declarations[0] for declaration in declarations) or mesh.poses or mesh.clips:
        raise OvmeshError("submeshes can share their vertices only if they have the same attributes and no poses")
    parts = list(geometries.values())
    starts = dict(zip(geometries, np.cumsum([0, *map(len, parts)]).tolist(), strict=False))
    elements = [
        replace(
            element, values=np.concatenate([values for g in parts if (values := g.values(element.channel)) is not None])
        )
        for element in parts[0].elements
    ]
    weights = Weights(
        np.concatenate([geometry.weights.vertices + starts[target] for target, geometry in geometries.items()]),
        np.concatenate([geometry.weights.bones for geometry in parts]),
        np.concatenate([geometry.weights.values for geometry in parts]),
    )
    indices = [
        [level.astype(np.uint32) + starts[mesh.target_of(number)] for level in levels]
        for number, levels in enumerate(_levels(mesh))
    ]
    return _reindex(mesh, {None: Geometry(elements, weights)}, indices, [s.operation for s in mesh.submeshes])


def _handedness(geometry: Geometry, triangles: Array) -> Array:
    along, up = uv_directions(geometry, triangles)
    with np.errstate(all="ignore"):
        return np.sign(dot(np.cross(face_normals(take(geometry.positions, triangles)), along), up))


def split_at_mirrored_uvs(mesh: Mesh) -> Mesh:
    """Doubles the vertices without tangents that mirrored and unmirrored faces share: no one tangent suits both."""
    origins: Origins = {}
    indices, operations = _levels(mesh), [submesh.operation for submesh in mesh.submeshes]
    split = False
    for target, geometry in mesh.geometries().items():
        count = len(geometry)
        seam = np.empty(0, np.intp)
        if geometry.tangents is None and geometry.uvs:
            triangles = triangles_on(mesh, target)
            sides = _handedness(geometry, triangles)
            seam = np.intersect1d(triangles[sides > 0], triangles[sides < 0]).astype(np.intp)
        origins[target] = (target, np.concatenate([np.arange(count), seam]))
        if not len(seam):
            continue
        split = True
        doubles = np.arange(count)
        doubles[seam] = count + np.arange(len(seam))
        for number, submesh in enumerate(mesh.submeshes):
            if mesh.target_of(number) == target and submesh.operation.corners == 3:
                levels = [expand(level, submesh.operation) for level in indices[number]]
                indices[number] = [
                    np.where(_handedness(geometry, t)[:, None] < 0, doubles[t], t).ravel() for t in levels
                ]
                operations[number] = Operation.TRIANGLE_LIST
    return regroup_vertices(mesh, origins, indices, operations) if split else mesh
