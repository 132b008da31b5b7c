"""Whether two meshes look and move alike, whatever their vertex order.

Names of materials and submeshes, points, lines, packed normals and the contents of LOD levels are not compared.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from .dump import Arrays, Dump

# Largest allowed difference of a component. Positions are relative to the mesh's diagonal;
# normals get about a degree, because Blender packs custom normals into 16-bit angles.
TOLERANCE = {"position": 1e-5, "anim": 1e-3, "normal": 2e-2, "uv": 1e-4, "colour": 1.01 / 255}
TOLERANCE["tangent"] = TOLERANCE["binormal"] = TOLERANCE["normal"]


def kind(key: str) -> str:
    return key.split("/", maxsplit=1)[0].rstrip("0123456789")


def diagonal_of(arrays: Arrays) -> float:
    positions = [value.reshape(-1, value.shape[2])[:, :3] for key, value in arrays.items() if key.endswith("/position")]
    points = np.concatenate(positions or [np.empty((0, 3))])
    return (float(np.linalg.norm(np.ptp(points, axis=0))) if len(points) else 0) or 1.0


def submesh_arrays(arrays: Arrays, number: int) -> Arrays:
    prefix = f"{number}/"
    return {key.removeprefix(prefix): value for key, value in arrays.items() if key.startswith(prefix)}


def with_rotations(corners: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([np.roll(corners, shift, axis=1) for shift in range(3)])


def submesh_differences(ours: Arrays, theirs: Arrays, diagonal: float) -> Iterator[str]:
    """Pairs each visible triangle of `ours` with its nearest in `theirs`, and yields what differs."""
    corners = ours["position"]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    visible = area > (1e-6 * diagonal) ** 2
    if not visible.any():
        return
    if not len(theirs["position"]):
        yield "triangles missing"
        return

    def in_tolerances(values: NDArray[Any], key: str) -> NDArray[Any]:
        if kind(key) == "normal":
            values = values / np.maximum(np.linalg.norm(values, axis=2, keepdims=True), 1e-20)
        unit = TOLERANCE[kind(key)] * (diagonal if kind(key) in ("position", "anim") else 1)
        return np.nan_to_num(values[..., : min(ours[key].shape[2], theirs[key].shape[2])]) / unit

    keys = [key for key in ours if key in theirs and kind(key) in TOLERANCE]
    # Coincident triangles are told apart by their other attributes and by one pose of each animation.
    weight = {key: 1 if key == "position" else 1e-3 for key in keys if kind(key) != "anim" or key.endswith("/2")}

    def features(source: Arrays, arrange: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        parts = [arrange(in_tolerances(source[key], key)) * weight[key] for key in weight]
        return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)

    _, match = cKDTree(features(theirs, with_rotations)).query(features(ours, lambda values: values[visible]))
    for key in keys:
        mine = in_tolerances(ours[key], key)[visible]
        error = np.abs(mine - with_rotations(in_tolerances(theirs[key], key))[match]).max(axis=2)
        if kind(key) == "normal":
            error[~mine.any(axis=2)] = 0  # a zero normal has no direction to keep
        if error.max() > 1:
            yield f"{key}: {(error > 1).mean():.2%} of corners off, at worst {error.max():.0f} times the tolerance"


def differences(first: Dump, second: Dump) -> Iterator[str]:
    """What `second` lost or changed of `first`. It may add attributes and bones, and drop triangles of no area."""
    (meta_a, arrays_a), (meta_b, arrays_b) = first, second
    for key in ("submeshes", "lods"):
        if meta_a[key] != meta_b[key]:
            yield f"{meta_a[key]} {key} became {meta_b[key]}"
    if moved := meta_a["bones"].items() - meta_b["bones"].items():
        yield f"{len(moved)} of {len(meta_a['bones'])} bones lost their name or handle"
    for name, times in meta_a["animations"].items():
        if name not in meta_b["animations"]:
            yield f"animation {name} lost"
        elif not np.allclose(times, meta_b["animations"][name], rtol=1e-4, atol=1e-4):
            yield f"animation {name} changed length"
    diagonal = diagonal_of(arrays_a)
    for number in range(min(meta_a["submeshes"], meta_b["submeshes"])):
        a, b = submesh_arrays(arrays_a, number), submesh_arrays(arrays_b, number)
        notes = [f"{key} lost" for key in a if key not in b and not key.startswith("anim/")]
        notes += [f"{key} lost components" for key in a if key in b and b[key].shape[2] < a[key].shape[2]]
        if len(b["position"]) > len(a["position"]):
            notes.append(f"{len(a['position'])} triangles became {len(b['position'])}")
        for note in [*notes, *submesh_differences(a, b, diagonal)]:
            yield f"submesh {number}: {note}"
