"""Plays the enabled clips of a scene's nodes as Ogre does, and compares their meshes with Blender's timeline."""

from functools import partial
from itertools import product

import bpy
import numpy as np

from ....geometry.axes import transform
from ....geometry.bones import Transforms
from ....geometry.placement import compose
from ....geometry.playing import play_bones
from ....geometry.vectors import diagonal, extent, lengths
from ....model.animation import BoneTrack
from ....model.skeleton import Bone, Skeleton
from ....model.vertices import POSITION, Array
from ...common.clip_sources import timeline_source
from ..animation.probe import SHARES, TOLERANCES_ALLOWED, choose_moments, step_through
from ..mesh.evaluation import path_of, walk_depsgraph
from .instances import EntityGeometry
from .nodes import NodeExporter


def find_straying_nodes(gathered: NodeExporter, valid_until: dict[int, float], tolerance: float) -> dict[int, float]:
    """Returns the nodes whose meshes stray, and how far, as a share of the size of all that moves.

    `valid_until` holds the seconds for which a node's enabled clip stands for the timeline, if not for all of it.
    """
    watched = [shown for shown in gathered.shown if gathered.dependencies.may_move(shown.holder)]
    if not watched:
        return {}
    times, worlds = _measure_worlds(gathered, watched)
    played = _play_nodes(gathered, times)
    errors, points = dict[int, float](), [np.zeros((0, 3))]
    for shown, own in zip(watched, worlds, strict=True):
        place, until = shown.place, np.inf
        above: int | None = place
        while above is not None:
            until, above = min(until, valid_until.get(above, np.inf)), gathered.scene.nodes[above].parent
        valid = np.isfinite(own).all(axis=(1, 2)) & (times <= until) & played[place, :, :3, :3].any(axis=(1, 2))
        if valid.any():
            corners = _corners_of(shown) @ gathered.axes.space.to_file.T
            in_blender = gathered.axes.to_file(own[valid, None], np.zeros(1, bool))[:, 0] @ corners.T
            errors[place] = lengths(
                (played[place, valid] @ shown.leftover @ corners.T - in_blender).swapaxes(1, 2)
            ).max()
            points.append(in_blender[:, :3].swapaxes(1, 2).reshape(-1, 3))
    size = diagonal(np.concatenate(points))
    return {place: error / size for place, error in errors.items() if error > TOLERANCES_ALLOWED * tolerance * size}


def _corners_of(shown: EntityGeometry) -> Array:
    """Returns the corners of an entity's box in its object's space, with a fourth column of ones."""
    undo = np.linalg.pinv(shown.matrix)
    boxes = (transform(undo @ one.matrix, np.array(extent(one.surface.channels[POSITION]))) for one in shown.instances)
    return np.array(list(product(*np.transpose(extent(np.concatenate(list(boxes)))), [1])))


def _measure_worlds(gathered: NodeExporter, watched: list[EntityGeometry]) -> tuple[Array, Array]:
    """Returns some times, and (entities, times, 4, 4) world matrices: NaN where Blender has no such mesh."""
    by_holder: dict[bpy.types.Object, dict[tuple[int, ...], int]] = {}
    for row, shown in enumerate(watched):
        by_holder.setdefault(shown.holder, {})[() if shown.armature else shown.instances[0].path] = row
    player = gathered.player_for(list(by_holder))
    source = timeline_source(player.owners)
    frames = choose_moments(source, len(SHARES))
    frames = frames[np.unique(np.linspace(0, len(frames) - 1, 2 * len(SHARES)).astype(np.intp))]
    tables = {
        holder: player.recall("places", source, [holder])((list(rows), frames), partial(unmeasured, len(rows), frames))
        for holder, rows in by_holder.items()
    }
    worlds = np.full((len(watched), len(frames), 4, 4), np.nan)
    missing = {holder: rows for holder, rows in by_holder.items() if is_unmeasured(tables[holder])}
    if missing:
        with player, player.playing(source, list(missing)) as temp:
            for column, depsgraph in enumerate(step_through(temp, frames, simulates=False)):
                for holder, instance in walk_depsgraph(depsgraph, missing):
                    if (path := path_of(instance)) in missing[holder]:
                        worlds[missing[holder][path], column] = instance.matrix_world
    for holder, rows in by_holder.items():
        if holder in missing:
            tables[holder][:] = worlds[list(rows.values())]
        else:
            worlds[list(rows.values())] = tables[holder]
    return source.times_of(frames), worlds


def unmeasured(count: int, frames: Array) -> Array:
    """Returns (count, frames, 4, 4) to be remembered, and filled in by one pass that measures many such."""
    return np.full((count, len(frames), 4, 4), np.inf)


def is_unmeasured(table: Array) -> bool:
    return bool(table[0, 0, 3, 3] == np.inf)


def _play_nodes(gathered: NodeExporter, times: Array) -> Array:
    """Returns (nodes, times, 4, 4). Nodes inherit as bones do."""
    nodes = gathered.scene.nodes
    bones = [Bone("", node.parent, *rest) for node, *rest in zip(nodes, *Transforms.of(nodes), strict=True)]
    tracks = [
        BoneTrack(place, clip.track.times, clip.track.translations, clip.track.rotations, clip.track.scales)
        for place, node in enumerate(nodes)
        for clip in node.clips
        if clip.enabled
    ]
    return compose(play_bones(Skeleton(bones), tracks, times))
