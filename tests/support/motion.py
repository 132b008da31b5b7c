"""Compares Blender's timeline with what the engines play."""

import bpy
import numpy as np

from harness import judge as judges
from io_ovmesh.geometry.placement import world_matrices
from support import assimp, objects, overload
from support.scenes import Y_UP, farthest, moved

FRAMES = (1, 2, 5, 8, 12)
LIMIT = 1e-3


def _shown_points():
    return np.concatenate([
        moved(instance.matrix_world, [vertex.co for vertex in instance.object.data.vertices])
        for instance in bpy.context.evaluated_depsgraph_get().object_instances
        if instance.object.type == "MESH" and instance.show_self
        if instance.object.data.polygons and instance.matrix_world.determinant()
    ])  # fmt: skip


def _timeline(first):
    scene, shown = bpy.context.scene, {}
    before = scene.frame_current
    for frame in range(first, FRAMES[-1] + 1):
        scene.frame_set(frame)
        if frame in FRAMES:
            shown[(frame - 1) / 24] = moved(Y_UP, _shown_points())
    scene.frame_set(before)
    return shown


def _largest_gap(shown, played):
    size = np.linalg.norm(np.ptp(np.concatenate(list(shown.values())), axis=0))
    return max(farthest(ours, theirs) for ours, theirs in zip(shown.values(), played, strict=True)) / size


def _export(write):
    bpy.context.scene.frame_end = FRAMES[-1]
    before = objects.snapshot()
    result = write()
    assert objects.snapshot() == before
    return result


def gap_in_ogre(judge, path, first=1, **options):
    """Exports what is visible, and returns how far Ogre strays with all clips playing, as a share of the size.

    Blender plays from the `first` frame.
    """
    _export(lambda: bpy.ops.export_scene.ogre(filepath=str(path), scope="VISIBLE", **options))
    shown, output = _timeline(first), path.with_name("played.npz")
    command = ["python3", "-B", "-m", "ogre_judge.timeline", *map(str, (path, output, *shown))]
    result = judges._run_python(judge.tree.command(*command) if judge.tree else command)
    assert result.returncode == 0, result.stdout
    with np.load(output) as played:
        return _largest_gap(shown, list(played.values()))


def gap_in_overload(folder, first=1, **options):
    """As `gap_in_ogre`, with each actor playing its clip through Assimp."""
    scene = _export(lambda: overload.export(overload.level_in(folder), **options))
    placed = [
        (matrix, entity.clip, assimp.load(overload.asset(scene, entity.mesh), "current"))
        for node, matrix in zip(scene.nodes, world_matrices(scene), strict=True)
        for entity in node.entities
    ]

    def corners_at(seconds):
        for matrix, clip, model in placed:
            rest = np.concatenate([part.corners[..., :3].reshape(-1, 3) for part in model.parts])
            corners = moved(matrix, model.posed(clip, seconds) if clip else rest).reshape(-1, 3, 3)
            yield corners[np.ptp(corners, axis=1).max(axis=1) > 1e-3].reshape(-1, 3)

    shown = _timeline(first)
    return _largest_gap(shown, [np.unique(np.concatenate(list(corners_at(time))), axis=0) for time in shown])


def warnings():
    """The lines of the last report that say that the result differs."""
    return [line for line in objects.last_report().splitlines()[1:] if not line.startswith("Note: ")]


def scatter(source):
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeInstanceOnPoints", "NodeGroupOutput")
    start, info, instancer, end = map(tree.nodes.new, kinds)
    info.inputs["Object"].default_value, info.inputs["As Instance"].default_value = source, True
    tree.links.new(start.outputs[0], instancer.inputs["Points"])
    tree.links.new(info.outputs["Geometry"], instancer.inputs["Instance"])
    tree.links.new(instancer.outputs[0], end.inputs[0])
    return tree
