"""Reads F-curves whose keys can go out as they are."""

from collections.abc import Sequence

import bpy
import numpy as np

from ....model.vertices import Array
from ...common import arrays
from ...common.actions import LINEAR
from ...common.clip_sources import ClipSource


def read_linear_keys(curve: bpy.types.FCurve) -> Array | None:
    """Rows of frame and value, or None where the curve is not straight between its keys."""
    points = curve.keyframe_points
    if len(curve.modifiers) or not len(points):
        return None
    keys = arrays.read(points, "co", width=2).astype(np.float64)
    if len(keys) == 1:
        return keys
    if curve.extrapolation == "CONSTANT" and (arrays.read(points, "interpolation", np.uint8)[:-1] == LINEAR).all():
        return keys
    handles = [arrays.read(points, side, width=2)[:, 1] for side in ("handle_left", "handle_right")]
    return keys[:1] if np.ptp(np.concatenate([keys[:, 1], *handles])) == 0 else None


def merge_frames(curves: Sequence[Array], clip_source: ClipSource) -> tuple[Array, Array]:
    """Returns the frames at which any curve has a key, and a column of values for each curve."""
    longest = max(curves, key=len)[:, 0]
    aligned = all(len(keys) == 1 or np.array_equal(keys[:, 0], longest) for keys in curves)
    if aligned and clip_source.imported and longest[0] >= clip_source.start:
        return longest, np.column_stack([np.broadcast_to(keys[:, 1], len(longest)) for keys in curves])
    frames = np.unique(
        np.concatenate([[clip_source.start, clip_source.end], *(keys[:, 0] for keys in curves if len(keys) > 1)])
    )
    frames = frames[(frames >= clip_source.start) & (frames <= clip_source.end)]
    return frames, np.column_stack([np.interp(frames, *keys.T) for keys in curves])


def constant_keys(value: float, clip_source: ClipSource) -> Array:
    return np.array([[clip_source.start, value]])
