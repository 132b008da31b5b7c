"""Plays the enabled clips of a scene's nodes as Ogre does, and compares their meshes with Blender's timeline."""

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
from ..animation.probe import SHARES, TOLERANCES_ALLOWED, choose_moments
from ..animation.recall import recall_all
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
    holders = list(by_holder)

    def measure(numbers: list[int]) -> list[Array]:
        tables = {holders[n]: np.full((len(by_holder[holders[n]]), len(frames), 4, 4), np.nan) for n in numbers}
        rows = {
            (holder, path): row
            for holder in tables
            for path, row in zip(by_holder[holder], tables[holder], strict=True)
        }
        simulates = any(map(gathered.dependencies.follows_simulation, tables))
        with player, player.playing(source, list(tables), simulates) as temp:
            for column, depsgraph in enumerate(map(temp.evaluate, frames.tolist())):
                for holder, instance in walk_depsgraph(depsgraph, tables):
                    if (row := rows.get((holder, path_of(instance)))) is not None:
                        row[column] = instance.matrix_world
        return list(tables.values())

    asked = [(player.recall("places", source, [holder]), (list(rows), frames)) for holder, rows in by_holder.items()]
    worlds = np.full((len(watched), len(frames), 4, 4), np.nan)
    for rows, table in zip(by_holder.values(), recall_all(asked, measure), strict=True):
        worlds[list(rows.values())] = table
    return source.times_of(frames), worlds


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
