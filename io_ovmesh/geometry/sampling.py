"""Measures a clip as densely as its motion needs."""

from collections.abc import Callable

import numpy as np

from ..model.vertices import Array
from . import quaternions
from .vectors import dot, lengths

# Off centre at first, since an ease in and out passes through the middle of its straight line.
PROBES = (0.375, 0.5, 0.5, 0.5, 0.5, 0.5)


Measure = Callable[[Array], Array]
Strays = Callable[[Array, Array, float, Array], Array]
"""Takes the values before and after some frames, the share of the way at which they lie, and what is measured there."""


def sample_adaptively(frames: Array, measure: Measure, strays: Strays, coarse: bool = False) -> tuple[Array, Array]:
    """Measures at the frames, and between them wherever `strays` says so. With `coarse`, only at the frames."""
    values = measure(frames)
    if coarse:
        return frames, values
    return _refine(frames, values, measure, lambda *between: strays(*between)[:, None], 1)[:2]


def refine_tracks(
    frames: Array, values: Array, measure: Measure, strays: Strays, coarse: bool = False
) -> list[tuple[Array, Array]]:
    """Refines (frames, tracks, ...) values, for which `strays` gives (frames, tracks).

    The tracks are measured together, and each gets the frames and values that it would get alone.
    """
    if coarse:
        return [(frames, own) for own in values.swapaxes(0, 1)]
    frames, values, needed = _refine(frames, values, measure, strays, values.shape[1])
    return [(frames[rows], values[rows, track]) for track, rows in enumerate(needed.T)]


def _refine(frames: Array, values: Array, measure: Measure, strays: Strays, count: int) -> tuple[Array, Array, Array]:
    """Also returns which of `count` tracks need each frame."""
    all_frames, all_values, needed = [frames], [values], [np.ones((len(frames), count), bool)]
    starts, ends, before, after, unsettled = frames[:-1], frames[1:], values[:-1], values[1:], needed[0][1:]
    for share in PROBES:
        if not len(starts):
            break
        middles = starts + (ends - starts) * share
        measured = measure(middles)
        straying = strays(before, after, share, measured) & unsettled
        off = straying.any(axis=1)
        all_frames.append(middles[off])
        all_values.append(measured[off])
        needed.append(straying[off])
        starts, ends = np.append(starts[off], middles[off]), np.append(middles[off], ends[off])
        before, after = np.concatenate([before[off], measured[off]]), np.concatenate([measured[off], after[off]])
        unsettled = np.tile(straying[off], (2, 1))
    frames, order = np.unique(np.concatenate(all_frames), return_index=True)
    return frames, np.concatenate(all_values)[order], np.concatenate(needed)[order]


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
