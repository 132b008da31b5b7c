"""Measures a clip as densely as its motion needs."""

from collections.abc import Callable

import numpy as np

from ..model.vertices import Array
from . import quaternions
from .vectors import dot, lengths

# Off centre at first, since an ease in and out passes through the middle of its straight line.
PROBES = (0.375, 0.5, 0.5, 0.5, 0.5, 0.5)


def sample_adaptively(
    frames: Array,
    measure: Callable[[Array], Array],
    strays: Callable[[Array, Array, float, Array], Array],
    coarse: bool = False,
) -> tuple[Array, Array]:
    """Measures at the frames, and between them wherever `strays(before, after, share, measured)` says so.

    With `coarse`, only the frames are measured.
    """
    values = measure(frames)
    if coarse:
        return frames, values
    all_frames, all_values = [frames], [values]
    starts, ends, before, after = frames[:-1], frames[1:], values[:-1], values[1:]
    for share in PROBES:
        if not len(starts):
            break
        middles = starts + (ends - starts) * share
        measured = measure(middles)
        off = strays(before, after, share, measured)
        all_frames.append(middles[off])
        all_values.append(measured[off])
        starts, ends = np.append(starts[off], middles[off]), np.append(middles[off], ends[off])
        before, after = np.concatenate([before[off], measured[off]]), np.concatenate([measured[off], after[off]])
    frames, order = np.unique(np.concatenate(all_frames), return_index=True)
    return frames, np.concatenate(all_values)[order]


def key_errors(before: Array, after: Array, share: float, measured: Array) -> tuple[Array, Array, Array]:
    """Measures how far the engine's blend of two 10-column keys is turned, moved and scaled from a sample."""
    after = after.copy()
    after[..., 3:7] *= np.where(dot(before[..., 3:7], after[..., 3:7]) < 0, -1, 1)[..., None]
    guess = before + (after - before) * share
    turned = quaternions.angles_between(quaternions.normalise(guess[..., 3:7]), measured[..., 3:7])
    return turned, lengths(guess[..., :3] - measured[..., :3]), lengths(guess[..., 7:] - measured[..., 7:])


def largest_key_errors(before: Array, after: Array, share: float, measured: Array, size: float) -> Array:
    """Returns the largest of each key's `key_errors`, with distances as a share of `size`."""
    turned, moved, scaled = key_errors(before, after, share, measured)
    return np.asarray(np.maximum.reduce([turned, moved / size, scaled]))
