"""Samples what a rig's bones do to its skin, with constraints, drivers and NLA tracks applied."""

from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ....geometry.placement import is_flat
from ....model.vertices import Array
from ...common import access, arrays
from ...common.clip_sources import ClipSource
from ...common.dependencies import drivers_of
from ...common.digests import round_matrix
from ...common.temp_scene import TempScene
from .playback import ancestors_of
from .rest_values import OBJECT_REST


@dataclass
class Anchor:
    """The object whose motion a scene's node carries, so that the model's own clips must leave it out."""

    obj: bpy.types.Object | None = None
    rest: Array = field(default_factory=lambda: np.eye(4))
    """Its world matrix where no clip plays."""

    @classmethod
    def at(cls, obj: bpy.types.Object | None) -> "Anchor":
        """Returns the anchor of an object that is at rest now."""
        return cls(obj, np.array(obj.matrix_world, np.float64)) if obj else cls()

    def describe(self, to_file: Array) -> object:
        return self.obj, self.obj and round_matrix(to_file @ self.rest)

    def undo(self, depsgraph: bpy.types.Depsgraph) -> Array | None:
        """Returns the matrix that takes it back to rest; None while it has a scale of 0."""
        if self.obj is None:
            return np.eye(4)
        now = np.array(self.obj.evaluated_get(depsgraph).matrix_world, np.float64)
        return None if is_flat(now) else np.asarray(self.rest @ np.linalg.inv(now))


def moves_object(armature: bpy.types.Object, clip_source: ClipSource, anchor: Anchor) -> bool:
    """Tells whether a clip may move the armature object itself."""
    chain = ancestors_of(armature)
    for obj in chain[: chain.index(anchor.obj)] if anchor.obj in chain else chain:
        playback = clip_source.playing.get(obj)
        curves = [*(playback.curves if playback else ()), *drivers_of(obj)]
        if obj.constraints or (playback and playback.action is None) or any(c.data_path in OBJECT_REST for c in curves):
            return True
        if obj.parent and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE"):
            return True
    return False


def sample_deformations(
    armature: bpy.types.Object, clip_source: ClipSource, frames: Array, temp: TempScene, resting: Array, anchor: Anchor
) -> Array:
    """Returns (frames, bones, 4, 4) in the armature's space and the order of its bones, while the clip plays in `temp`.

    The object's own motion counts from the world matrix `resting`.
    """
    bones, pose_bones = access.armature_data(armature).bones, access.pose_of(armature).bones
    poses = np.empty((len(frames), len(bones) * 16), np.float32)
    worlds, moves = [], moves_object(armature, clip_source, anchor)
    for frame, row in zip(frames.tolist(), poses, strict=True):
        depsgraph = temp.evaluate(frame)
        evaluated: Any = armature.evaluated_get(depsgraph)
        evaluated.pose.bones.foreach_get("matrix", row)
        if moves:
            undo = anchor.undo(depsgraph)
            worlds.append(resting if undo is None else undo @ np.array(evaluated.matrix_world))
    order = [pose_bones.find(bone.name) for bone in bones]
    matrices = poses.reshape(len(frames), -1, 4, 4).transpose(0, 1, 3, 2)[:, order].astype(np.float64)
    if moves:
        matrices = (np.linalg.inv(resting) @ np.array(worlds))[:, None] @ matrices
    return np.asarray(matrices @ np.linalg.inv(arrays.matrices_of(bones, "matrix_local")))
