"""Pose animation from measured shapes: a pose for each key, which fades into the next."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..model.animation import Pose, PoseKey, PoseTrack, VertexClip
from ..model.mesh import Mesh
from ..model.vertices import Array
from .keyframes import influence_curves
from .vectors import face_normals, lengths, unit

BYTES_PER_VERTEX = 34
"""In a binary file: a chunk's header, the vertex's number, its offset and its normal."""
BYTES_PER_NORMAL = 12
UNTURNED_NORMAL = 0.01
DAMPING = 1e-8


def undo_skinning(matrices: Array, errors: Array, negligible: float) -> Array:
    """Returns the offsets that each vertex's matrix turns into its error; none where that is negligible."""
    offsets, rows = np.zeros(errors.shape, np.float32), lengths(errors) > negligible
    linear = matrices[rows, :3, :3].astype(np.float64)
    # Damping keeps offsets finite where bones flatten the skin.
    squares = linear @ linear.transpose(0, 2, 1) + DAMPING * np.eye(3)
    offsets[rows] = (linear.transpose(0, 2, 1) @ np.linalg.solve(squares, errors[rows, :, None]))[..., 0]
    return offsets


def choose_shapes(times: Array, shapes: Array, tolerance: float) -> Array:
    """Returns those of (times, vertices, 3) shapes between which straight lines give every vertex of the others."""
    kept, spans = {0, len(times) - 1}, [(0, len(times) - 1)]
    for first, last in spans:
        change = (shapes[last] - shapes[first]) / np.float32(times[last] - times[first] or 1)
        errors = [
            lengths(shapes[first] + change * np.float32(times[key] - times[first]) - shapes[key]).max()
            for key in range(first + 1, last)
        ]
        if errors and max(errors) > tolerance:
            kept.add(worst := first + 1 + int(np.argmax(errors)))
            spans += [(first, worst), (worst, last)]
    return np.array(sorted(kept))


def _face_normals_at(positions: Array, triangles: Array, spots: Array) -> Array:
    faces, at = face_normals(positions[triangles]), spots[triangles].ravel()
    sums = [np.bincount(at, column.repeat(3), len(spots)) for column in faces.T]
    return unit(np.column_stack(sums))[spots]


def build_poses(
    name: str,
    shapes: Iterable[Array],
    positions: Array,
    rows: Mapping[int | None, Array],
    shading: tuple[Array, Array, Array] | None,
    most_bytes: float,
) -> tuple[list[list[Pose]], int]:
    """Returns the poses of each shape, and their bytes. It stops once those pass `most_bytes`.

    `rows` picks each geometry's vertices. `shading` holds normals, triangles, and numbers that are equal for vertices
    that are shaded as one; normals turn as the faces around them do.
    """
    poses: list[list[Pose]] = []
    cost, at_rest = 0, shading and _face_normals_at(positions, *shading[1:])
    for number, offsets in enumerate(shapes):
        changed, normals = np.asarray(offsets.any(axis=1)), None
        if shading:
            turns = _face_normals_at(positions + offsets, *shading[1:]) - at_rest
            changed |= lengths(turns) > UNTURNED_NORMAL
            normals = unit(shading[0] + turns, shading[0]).astype(np.float32)
        poses.append([])
        for target, own in rows.items():
            if len(vertices := np.flatnonzero(changed[own]).astype(np.uint32)):
                turned = None if normals is None else normals[own[vertices]]
                poses[-1].append(Pose(f"{name}_{number}", target, vertices, offsets[own[vertices]], turned))
                cost += len(vertices) * (BYTES_PER_VERTEX - (0 if shading else BYTES_PER_NORMAL))
        if cost > most_bytes:
            break
    return poses, cost


def add_pose_keys(mesh: Mesh, clip: VertexClip, times: Array, poses: list[list[Pose]]) -> None:
    """Adds the poses of each time to the mesh, and plays them on top of what the clip has."""
    numbers: dict[int | None, dict[int, int]] = {}
    for key, pose in ((key, pose) for key, at_key in enumerate(poses) for pose in at_key):
        numbers.setdefault(pose.target, {})[key] = len(mesh.poses)
        mesh.poses.append(pose)
    for target, by_key in numbers.items():
        before = next((t for t in clip.tracks if t.target == target and isinstance(t, PoseTrack)), None)
        old_times, curves = influence_curves(before) if before else (np.empty(0), {})
        keys = []
        for time in np.union1d(times, old_times).tolist():
            place, share = divmod(float(np.interp(time, times, np.arange(len(times)))), 1)
            shares = {int(place): 1 - share, int(place) + 1: share}
            influences = [(pose, float(np.interp(time, old_times, curve))) for pose, curve in curves.items()]
            keys.append(PoseKey(time, influences + [(by_key[k], w) for k, w in shares.items() if w and k in by_key]))
        clip.tracks = [*(track for track in clip.tracks if track is not before), PoseTrack(target, keys)]
