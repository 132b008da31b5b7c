"""Bone weights as a table with a row per vertex, limited and normalised as an engine does."""

from typing import NamedTuple

import numpy as np

from ..model.vertices import Array, Geometry, Weights
from .rows import ranges, ranks_in_groups

ENGINE_LIMIT = 4


class Skin(NamedTuple):
    """(vertices, n) bone handles and weights, the heaviest first; unused places hold zeros."""

    bones: Array
    weights: Array


def to_skin(weights: Weights, vertex_count: int, limit: int = ENGINE_LIMIT) -> Skin:
    """Returns the `limit` heaviest influences of each vertex, summing to 1."""
    counted = np.isfinite(weights.values) & (weights.values > 0)
    vertices, bones, values = weights.vertices[counted], weights.bones[counted], weights.values[counted]
    if np.bincount(vertices).max(initial=0) > limit:
        # Of equal weights, Ogre keeps the later.
        order = np.lexsort((-np.arange(len(values)), -values, vertices))
        vertices, bones, values = vertices[order], bones[order], values[order]
    places = ranks_in_groups(vertices)
    kept = places < limit
    # One key for weight and bone orders each row whatever the file's order was: positive floats sort as their bits do.
    keys = np.zeros((vertex_count, limit), np.int64)
    keys[vertices[kept], places[kept]] = (
        values[kept].astype(np.float32).view(np.int32).astype(np.int64) << 32 | bones[kept]
    )
    keys = np.sort(keys, axis=1)[:, ::-1]
    skin = Skin(keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32))
    totals = skin.weights.sum(axis=1, keepdims=True, dtype=np.float64)
    # Sums that are 1 but for rounding stay, so that weights come back bit for bit.
    skin.weights[:] = skin.weights / np.where((totals == 0) | (np.abs(totals - 1) < 1e-6), 1, totals)
    return skin


def to_weights(skin: Skin) -> Weights:
    vertices, places = np.nonzero(skin.weights > 0)
    bones, values = skin.bones[vertices, places], skin.weights[vertices, places]
    return Weights(vertices.astype(np.uint32), bones.astype(np.uint16), values.astype(np.float32))


def ogre_skin(geometry: Geometry) -> Skin:
    """Returns the weights as Ogre applies them: an unweighted vertex follows the lowest bone that the geometry uses."""
    skin = to_skin(geometry.weights, len(geometry))
    if len(geometry.weights):
        unweighted = skin.weights[:, 0] == 0
        skin.bones[unweighted, 0] = geometry.weights.bones.min()
        skin.weights[unweighted, 0] = 1
    return skin


def influence_counts(weights: Weights, vertex_count: int) -> Array:
    """Returns how many bones move each vertex."""
    return np.bincount(weights.vertices[weights.values > 0], minlength=vertex_count)


def gathered(weights: Weights, sources: Array, vertex_count: int) -> Weights:
    """Returns the weights of new vertices that copy `sources`."""
    if not len(weights):
        return Weights()
    order = np.argsort(weights.vertices, kind="stable")
    counts = np.bincount(weights.vertices, minlength=vertex_count)
    starts, wanted = (np.cumsum(counts) - counts)[sources], counts[sources]
    vertices = np.repeat(np.arange(len(sources), dtype=np.uint32), wanted)
    entries = order[ranges(starts, wanted)]
    return Weights(vertices, weights.bones[entries], weights.values[entries])
