"""Compares how Blender plays an object with how Ogre plays its file. It runs inside Blender."""

from typing import Any

import bpy
import numpy as np
from mathutils import kdtree

from io_ovmesh.blender.common import access, arrays, compat
from io_ovmesh.blender.common.clip_sources import find_actions
from io_ovmesh.blender.common.names import name_in_file
from io_ovmesh.geometry.axes import Space, transform

NEIGHBOURS = 24


def shown_positions(objects: list[Any]) -> Any:
    """The evaluated vertices in world space, with Ogre's axes."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    evaluated = [obj.evaluated_get(depsgraph) for obj in objects]
    return np.concatenate(
        [transform(Space().to_file @ np.array(e.matrix_world), arrays.positions_of(e.data)) for e in evaluated]
    )


def play(owners: list[Any], name: str, seconds: float) -> None:
    """Shows one clip, as a user would by choosing its action."""
    start = 0.0
    for owner in owners:
        found = [(action, slot) for action, slot in find_actions(owner).items() if name_in_file(action) == name]
        compat.assign_action(owner.animation_data, *(found[0] if found else (None, None)))
        start = found[0][0].frame_range[0] if found else start
        for block in () if found else getattr(owner, "key_blocks", ()):
            block.value = 0
        for bone in owner.pose.bones if not found and isinstance(owner, bpy.types.Object) and owner.pose else ():
            bone.matrix_basis.identity()
    render = access.scene().render
    whole, part = divmod(start + seconds * render.fps / render.fps_base, 1)
    access.scene().frame_set(int(whole), subframe=part)


def _at_rest(objects: list[Any], owners: list[Any]) -> Any:
    play(owners, "", 0)
    armatures: list[Any] = [owner.data for owner in owners if isinstance(owner, bpy.types.Object)]
    for armature in armatures:
        armature.pose_position = "REST"
    positions = shown_positions(objects)
    for armature in armatures:
        armature.pose_position = "POSE"
    return positions


def largest_gap(obj: Any, meta: dict[str, Any], dumped: dict[str, Any], *others: Any) -> float:
    """The farthest that a corner lies from Ogre's in any clip, as a share of the model's size."""
    objects = [obj, *others]
    keys = [o.data.shape_keys for o in objects]
    owners = [owner for owner in (obj.find_armature(), *keys) if owner and owner.animation_data]

    def corners(key: str) -> Any:
        return np.concatenate([dumped[f"{number}/{key}"].reshape(-1, 3) for number in range(meta["submeshes"])])

    def gap_at(name: str, sample: int, seconds: float) -> Any:
        play(owners, name, seconds)
        return np.linalg.norm(
            shown_positions(objects)[candidates] - corners(f"anim/{name}/{sample}")[kept, None], axis=2
        )

    rest, ours = corners("position"), _at_rest(objects, owners)
    size = float(np.linalg.norm(np.ptp(rest, axis=0)))
    tree = kdtree.KDTree(len(ours))
    for number, point in enumerate(ours.tolist()):
        tree.insert(point, number)
    tree.balance()
    triangles = rest.reshape(-1, 3, 3)
    areas = np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1)
    kept = np.flatnonzero(np.repeat(areas > (1e-6 * size) ** 2, 3))
    # Several vertices may rest in one place; a corner is judged by the one that follows it best throughout.
    near = [[found[1] for found in tree.find_range(p, size * 1e-5)] or [tree.find(p)[1]] for p in rest[kept].tolist()]
    width = min(max(map(len, near)), NEIGHBOURS)
    candidates = np.array([(numbers * width)[:width] for numbers in near])
    worst = np.linalg.norm(ours[candidates] - rest[kept, None], axis=2)
    for name, times in meta["animations"].items():
        for sample, seconds in enumerate(times):
            worst = np.maximum(worst, gap_at(name, sample, seconds))
    return float(worst.min(axis=1).max()) / size
