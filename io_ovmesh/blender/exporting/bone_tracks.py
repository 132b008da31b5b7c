"""The tracks of one skeleton clip: linear keys as they are, and all else sampled."""

from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...geometry import quaternions
from ...geometry.axes import keeps_angles
from ...geometry.bones import Transforms, local_bind_pose, nonzero, size_of_rig, to_parent_space
from ...geometry.keys import gaps, play_alike, still_track, thinned
from ...geometry.stretching import SCALE_TOLERANCE, is_uneven
from ...geometry.vectors import dot
from ...model.animation import BoneTrack, Clip
from ...model.report import Report
from ...model.vertices import Array
from .. import access
from ..importing.actions import KEYED
from ..rig import Rig
from ..state import Workshop, frames_per_second
from .curves import constant, linear_keys, on_common_frames
from .imported_clips import ImportedClips
from .playing import REST, Player
from .sampling import first_frames, key_errors, refined
from .takes import Take

ROTATIONS = ("rotation_quaternion", "rotation_axis_angle", "rotation_euler")
CHAIN_CONSTRAINTS = (bpy.types.KinematicConstraint, bpy.types.SplineIKConstraint)
SMALLEST_SCALE = 1e-5
CANNOT_SHOW = "Ogre stretches along the model's axes and cannot shear, so these bones differ from Blender"


class ClipExporter:
    def __init__(self, rig: Rig, resting: Array | None, player: Player, tolerance: float, report: Report) -> None:
        """`resting` is the armature's world matrix from which its own motion counts; by default the present one."""
        self.resting = np.array(rig.object.matrix_world) if resting is None else resting
        self.rig, self.player, self.tolerance, self.report = rig, player, tolerance, report
        self.imported = ImportedClips(rig)
        self.size = size_of_rig(rig.bind)
        self.pose_bones = access.pose_of(rig.object).bones
        self.places = [self.pose_bones.find(bone.name) if bone else 0 for bone in rig.bones]

    def clip_of(self, take: Take) -> Clip:
        curves = {(curve.data_path, curve.array_index): curve for curve in take.playing[self.rig.object].curves}
        moves_object = any(path in REST for path, _ in curves) or take.playing[self.rig.object].action is None
        defaults = self.player.channels[self.rig.object].defaults(take)
        tracks = {
            handle: self._as_keyed(handle, curves, defaults, take)
            if take.playing[self.rig.object].action and handle in self._plain and not (moves_object and not bone.parent)
            else None
            for handle, bone in enumerate(self.rig.bones)
            if bone
        }
        keyed = [track for track in tracks.values() if track]
        clip = Clip(take.name, (take.end - take.start) / frames_per_second(), keyed)
        if len(keyed) == len(tracks) and (original := self.imported.original_of(clip)):
            return original
        self._warn_of_idle_keys(take, curves)
        if len(keyed) < len(tracks) or any(is_uneven(track.scales) for track in keyed):
            clip.tracks = [
                own
                if (own := tracks[track.bone]) and play_alike(own, track, self.size, 4 * self.tolerance)
                else thinned(track, self.size, self.tolerance)
                for track in self._sampled(take, moves_object)
            ]
        clip.tracks = [track for track in clip.tracks if not self._only_rests(track, take)]
        return clip

    def _warn_of_idle_keys(self, take: Take, curves: dict[tuple[str, int], bpy.types.FCurve]) -> None:
        late = take.imported and any(curve.range()[1] > take.end + 0.01 for curve in curves.values())
        self.report.warn("Keys after the action's manual frame range do not play; lengthen it", take.name, late)
        for bone in self.pose_bones:
            keyed = {name for name in ROTATIONS if (f"{bone.path_from_id()}.{name}", 0) in curves}
            unused = keyed and rotation_property(bone) not in keyed
            kind = "Rotation keys do nothing on bones that are set to another rotation mode"
            self.report.warn(kind, f"{bone.name} in {take.name}", bool(unused))

    def _only_rests(self, track: BoneTrack, take: Take) -> bool:
        if take.imported and len(track.times) > 1:
            return False
        return bool(gaps(track, still_track(track.bone, track.times), self.size).max() < min(self.tolerance, 1e-5))

    @cached_property
    def _plain(self) -> set[int]:
        """The bones whose own curves say all about their motion."""
        if not keeps_angles(self.rig.placement):
            return set()
        data = self.rig.object.animation_data
        driven = [driver.data_path for driver in data.drivers] if data else []
        constrained = set()
        for bone in self.pose_bones:
            for constraint in (c for c in bone.constraints if c.enabled):
                reach = (constraint.chain_count or None) if isinstance(constraint, CHAIN_CONSTRAINTS) else 0
                constrained |= {bone.name, *(above.name for above in bone.parent_recursive[:reach])}
        return {
            handle
            for name, handle in self.rig.handles.items()
            if name not in constrained
            and not any(path.startswith(self.pose_bones[name].path_from_id()) for path in driven)
            and _inherits_plainly(self.pose_bones[name].bone, self.rig.handles)
        }

    def _as_keyed(
        self, handle: int, curves: dict[tuple[str, int], bpy.types.FCurve], defaults: dict[str, Array], take: Take
    ) -> BoneTrack | None:
        place = self.places[handle]
        bone = self.pose_bones[place]
        path = bone.path_from_id()
        names: tuple[str, ...] = KEYED
        if bone.rotation_mode != "QUATERNION":
            name = rotation_property(bone)
            if (
                any((f"{path}.{name}", index) in curves for index in range(4))
                or (defaults[name][place] != REST[name]).any()
            ):
                return None
            names = ("location", "scale")
        columns = []
        for name in KEYED:
            ignored = name not in names or (name == "location" and bone.bone.use_connect)
            for index, default in enumerate(REST[name] if ignored else defaults[name][place]):
                curve = None if ignored else curves.get((f"{path}.{name}", index))
                keys = constant(default, take) if curve is None else linear_keys(curve)
                if keys is None:
                    return None
                columns.append(keys)
        frames, values = on_common_frames(columns, take)
        rotations = values[:, 3:7]
        if not _turns_alike(rotations, take.imported):
            return None
        times = (frames - take.start) / frames_per_second()
        return self.rig.channels[handle].to_track(handle, times, values[:, :3], rotations, values[:, 7:])

    def _sampled(self, take: Take, moves_object: bool) -> list[BoneTrack]:
        sheared = np.zeros(len(self.rig.bones), bool)

        def measure(frames: Array) -> Array:
            keys, shear = self._keys_of(self._deformations(frames, shop, moves_object))
            sheared[shear > 2 * SCALE_TOLERANCE] = True
            return keys

        with self.player.playing(take, [self.rig.object]) as shop:
            frames, keys = refined(first_frames(take), measure, self._strays)
        for name, handle in self.rig.handles.items():
            self.report.warn(
                CANNOT_SHOW, f"{name} in {take.name}", sheared[handle] and self.pose_bones[name].bone.use_deform
            )
        times = (frames - take.start) / frames_per_second()
        return [BoneTrack(h, times, keys[:, h, :3], keys[:, h, 3:7], keys[:, h, 7:]) for h in self.rig.handles.values()]

    def _deformations(self, frames: Array, shop: Workshop, moves_object: bool) -> Array:
        """(bones, frames, 4, 4): what each bone does to the skin, in the file's space."""
        rig = self.rig
        poses, worlds = np.empty((len(frames), len(self.pose_bones) * 16), np.float32), []
        for frame, row in zip(frames.tolist(), poses, strict=True):
            evaluated: Any = rig.object.evaluated_get(shop.evaluate(frame))
            evaluated.pose.bones.foreach_get("matrix", row)
            worlds.append(np.array(evaluated.matrix_world) if moves_object else None)
        matrices = poses.reshape(len(frames), -1, 4, 4).transpose(1, 0, 3, 2)[self.places].astype(np.float64)
        placements = rig.placement
        if moves_object:
            placements = rig.placement @ np.linalg.inv(self.resting) @ np.array(worlds)
        return np.asarray(placements @ matrices @ np.linalg.inv(rig.placement @ rig.rest_matrices)[:, None])

    def _keys_of(self, deformations: Array) -> tuple[Array, Array]:
        """(frames, bones, 10) keys, and how far each bone's deformation lies from what they give."""
        bind, linear = self.rig.bind, deformations[..., :3, :3]
        stretch = np.sqrt(np.einsum("...ij,...ij->...j", linear, linear))
        handedness = np.where(dot(np.cross(linear[..., 0], linear[..., 1]), linear[..., 2]) < 0, -1, 1)
        stretch = np.maximum(stretch, SMALLEST_SCALE) * handedness[..., None]
        turns = quaternions.from_matrices(linear / stretch[..., None, :])
        shear = np.abs(quaternions.to_matrices(turns) * stretch[..., None, :] - linear).max(axis=(1, 2, 3))
        model = Transforms(
            np.einsum("bfij,bj->bfi", linear, bind.positions) + deformations[..., :3, 3],
            quaternions.multiply(turns, bind.rotations[:, None]),
            stretch * bind.scales[:, None],
        )
        local, rest = to_parent_space(self.rig.skeleton, model), local_bind_pose(self.rig.skeleton)
        rotations = quaternions.multiply(quaternions.inverse(rest.rotations)[:, None], local.rotations)
        scales = local.scales / nonzero(rest.scales)[:, None]
        scales[np.abs(scales - 1) < SMALLEST_SCALE] = 1
        keys = np.concatenate([local.positions - rest.positions[:, None], rotations, scales], axis=2)
        keys[[bone is None for bone in self.rig.bones]] = np.concatenate([REST[name] for name in KEYED])
        return keys.transpose(1, 0, 2), shear

    def _strays(self, before: Array, after: Array, share: float, measured: Array) -> Array:
        turned, moved, scaled = key_errors(before, after, share, measured)
        return np.asarray(np.maximum.reduce([turned, moved / self.size, scaled]).max(axis=1) > self.tolerance)


def rotation_property(bone: bpy.types.PoseBone) -> str:
    return {"QUATERNION": ROTATIONS[0], "AXIS_ANGLE": ROTATIONS[1]}.get(bone.rotation_mode, ROTATIONS[2])


def _turns_alike(rotations: Array, imported: bool) -> bool:
    """Ogre always turns the short way, where Blender follows the signs. Imported keys were signed to agree."""
    closeness = dot(rotations[1:], rotations[:-1])
    return bool((closeness > (-1e-6 if imported else 1e-3)).all())


def _inherits_plainly(bone: bpy.types.Bone, exported: dict[str, int]) -> bool:
    if not bone.use_local_location:
        return False
    parent = bone.parent
    return parent is None or (
        parent.name in exported and bone.use_inherit_rotation and bone.inherit_scale in ("FULL", "ALIGNED")
    )
