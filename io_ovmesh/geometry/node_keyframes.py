"""A node's keys as Ogre plays them."""

import numpy as np

from ..model.animation import BoneTrack
from ..model.scene import NodeClip
from ..model.vertices import Array
from . import quaternions
from .keyframes import sort_by_time

STEPS_PER_CURVED_SPAN = 12


def linear_track(clip: NodeClip) -> BoneTrack:
    """Keys between which straight lines follow the clip's splines and arcs."""
    track = sort_by_time(clip.track)
    rotations = quaternions.without_flips(quaternions.normalise(track.rotations))
    if len(track.times) < 2 or not (clip.spline or clip.spherical):
        return BoneTrack(track.bone, track.times, track.translations, rotations, track.scales)
    places = np.arange((len(track.times) - 1) * STEPS_PER_CURVED_SPAN + 1) / STEPS_PER_CURVED_SPAN
    spans = np.minimum(places.astype(int), len(track.times) - 2)
    shares = (places - spans)[:, None]
    between = _spline if clip.spline else _line
    times = _line(track.times[:, None].astype(np.float64), spans, shares)[:, 0]
    translations, scales = (between(values, spans, shares) for values in (track.translations, track.scales))
    return BoneTrack(track.bone, times, translations, _arc(rotations, spans, shares), scales)


def _line(values: Array, spans: Array, shares: Array) -> Array:
    return values[spans] + (values[spans + 1] - values[spans]) * shares


def _spline(values: Array, spans: Array, t: Array) -> Array:
    """Samples a Catmull-Rom spline, a closed one if it ends where it starts."""
    closed = np.array_equal(values[0], values[-1])
    padded = np.vstack([values[-2 if closed else 0], values, values[1 if closed else -1]])
    slopes = (padded[2:] - padded[:-2]) / 2
    bends = t * (1 - t) * ((1 - t) * slopes[spans] - t * slopes[spans + 1])
    return _line(values, spans, t * t * (3 - 2 * t)) + bends


def _arc(rotations: Array, spans: Array, shares: Array) -> Array:
    first, second = rotations[spans], rotations[spans + 1]
    angles = np.maximum(quaternions.angles_between(first, second) / 2, 1e-9)[:, None]
    return quaternions.normalise(
        np.sin((1 - shares) * angles) / angles * first + np.sin(shares * angles) / angles * second
    )
