"""Bone weights as vertex groups."""

from collections import deque
from collections.abc import Mapping
from operator import itemgetter, setitem

import bmesh
import bpy
import numpy as np

from ...geometry.weights import Skin
from . import access
from .mesh_metadata import HANDLE_GROUP


def add_weighted_vertices(obj: bpy.types.Object, skin: Skin, names: Mapping[int, str]) -> None:
    """Gives an empty mesh its vertices and their groups. Weights have no bulk call; BMesh is fastest, before faces."""
    weights = skin.weights.copy()
    for later in range(1, weights.shape[1]):
        for earlier in range(later):
            # A file may name one bone twice for a vertex; Ogre adds the two.
            repeated = skin.bones[:, earlier] == skin.bones[:, later]
            weights[repeated, earlier] += weights[repeated, later]
            weights[repeated, later] = 0
    vertices, places = np.nonzero(weights > 0)
    bones = skin.bones[vertices, places]
    used = np.bincount(bones) > 0
    for bone in np.flatnonzero(used).tolist():
        obj.vertex_groups.new(name=names.get(bone, HANDLE_GROUP.format(bone)))
    data, editable = access.mesh_of(obj), bmesh.new()
    data.vertices.add(len(weights))
    try:
        editable.from_mesh(data)
        layer = editable.verts.layers.deform.verify()
        holders = list(map(itemgetter(layer), editable.verts))
        groups, values = (np.cumsum(used) - 1)[bones].data, weights[vertices, places].data
        deque(map(setitem, map(holders.__getitem__, vertices.data), groups, values), maxlen=0)
        editable.to_mesh(data)
    finally:
        editable.free()
