"""Reads F-curves whose keys can go out as they are."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...model.vertices import Array
from .. import arrays
from ..importing.actions import LINEAR
from .takes import Take


def linear_keys(curve: bpy.types.FCurve) -> Array | None:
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


def on_common_frames(curves: Sequence[Array], take: Take) -> tuple[Array, Array]:
    """The frames at which any curve has a key, and a column of values for each curve."""
    longest = max(curves, key=len)[:, 0]
    aligned = all(len(keys) == 1 or np.array_equal(keys[:, 0], longest) for keys in curves)
    if aligned and take.imported and longest[0] >= take.start:
        return longest, np.column_stack([np.broadcast_to(keys[:, 1], len(longest)) for keys in curves])
    frames = np.unique(np.concatenate([[take.start, take.end], *(keys[:, 0] for keys in curves if len(keys) > 1)]))
    frames = frames[(frames >= take.start) & (frames <= take.end)]
    return frames, np.column_stack([np.interp(frames, *keys.T) for keys in curves])


def constant(value: float, take: Take) -> Array:
    return np.array([[take.start, value]])
