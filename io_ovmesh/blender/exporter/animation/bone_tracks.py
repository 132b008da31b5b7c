"""The tracks of one skeleton clip: linear keys as they are, and all else sampled."""

from functools import cached_property

import bpy
import numpy as np

from ....geometry.axes import keeps_angles
from ....geometry.keyframes import end_with_clip, gaps, play_alike, still_track
from ....geometry.playing import reduce_together
from ....geometry.sampling import largest_key_errors, sample_adaptively
from ....geometry.scale_rules import solve_keys
from ....geometry.stretching import is_uneven
from ....geometry.vectors import dot
from ....model.animation import BoneTrack, Clip
from ....model.report import Report
from ....model.vertices import Array
from ...common import access
from ...common.actions import KEYED
from ...common.clip_files import ClipFileMetadata
from ...common.clip_sources import ClipSource, Playback, first_frames
from ...common.clip_timing import is_unedited
from ...common.dependencies import drivers_of
from ...common.digests import round_matrix
from ...common.rig import Rig
from .fcurves import constant_keys, merge_frames, read_linear_keys
from .imported_clips import ImportedClips
from .playback import ClipPlayer
from .pose_sampler import Anchor, moves_object, sample_deformations
from .rest_values import REST

ROTATIONS = ("rotation_quaternion", "rotation_axis_angle", "rotation_euler")
CHAIN_CONSTRAINTS = (bpy.types.KinematicConstraint, bpy.types.SplineIKConstraint)


class ClipExporter:
    def __init__(
        self, rig: Rig, resting: Array, anchor: Anchor, player: ClipPlayer, tolerance: float, report: Report
    ) -> None:
        """Counts the armature's own motion from the world matrix `resting`."""
        self.resting, self.anchor = resting, anchor
        self.unedited: set[str] = set()
        """The clips that went out as they were imported."""
        self.rig, self.player, self.tolerance, self.report = rig, player, tolerance, report
        self.imported = ImportedClips(rig)
        self.size = rig.size
        self.pose_bones = access.pose_of(rig.object).bones
        self.places = [self.pose_bones.find(bone.name) if bone else 0 for bone in rig.bones]

    def export_clip(self, clip_source: ClipSource) -> Clip:
        playback = clip_source.playing.get(self.rig.object, Playback())
        curves = {(curve.data_path, curve.array_index): curve for curve in playback.curves}
        moves_roots = moves_object(self.rig.object, clip_source, self.anchor)
        defaults = self.player.channels[self.rig.object].defaults(clip_source)
        tracks = {
            handle: self._track_from_keys(handle, curves, defaults, clip_source)
            if playback.action and handle in self._keyed_bones and not (moves_roots and not bone.parent)
            else None
            for handle, bone in enumerate(self.rig.bones)
            if bone
        }
        keyed = [track for track in tracks.values() if track]
        clip = Clip(clip_source.name, clip_source.length, keyed)
        if len(keyed) == len(tracks) and (original := self.imported.original_of(clip)):
            self.unedited.add(clip.name)
            return original
        if len(keyed) == len(tracks) and self._is_as_in_its_file(playback.action, clip_source):
            self.unedited.add(clip.name)
        self._warn_of_idle_keys(clip_source, curves)
        if len(keyed) < len(tracks) or any(is_uneven(track.scales) for track in keyed):
            to_file = self.rig.placement @ np.linalg.inv(self.resting)
            recall = self.player.recall("bones", clip_source, [self.rig.object], to_file)
            clip.tracks = recall(self._describe(clip_source, to_file), lambda: self._sample_clip(clip_source, tracks))
        clip.tracks = [track for track in clip.tracks if not self._only_rests(track, clip_source)]
        # Older engines and Ogre-Next do not hold the last key.
        unedited = self.imported.unedited_bones(clip)
        clip.tracks = [track if track.bone in unedited else end_with_clip(track, clip.length) for track in clip.tracks]
        return clip

    def _is_as_in_its_file(self, action: bpy.types.Action | None, clip_source: ClipSource) -> bool:
        """Tells whether a clip came from a file of its own, and still plays as that does."""
        came_so = action is not None and ClipFileMetadata.of(action).action == clip_source.name and is_unedited(action)
        return came_so and not self.rig.moved_bones

    def _warn_of_idle_keys(self, clip_source: ClipSource, curves: dict[tuple[str, int], bpy.types.FCurve]) -> None:
        late = clip_source.imported and any(curve.range()[1] > clip_source.end + 0.01 for curve in curves.values())
        self.report.warn("Keys after the action's manual frame range do not play; lengthen it", clip_source.name, late)
        for bone in self.pose_bones:
            keyed = {name for name in ROTATIONS if (f"{bone.path_from_id()}.{name}", 0) in curves}
            unused = keyed and rotation_property(bone) not in keyed
            kind = "Rotation keys do nothing on bones that are set to another rotation mode"
            self.report.warn(kind, f"{bone.name} in {clip_source.name}", bool(unused))

    def _only_rests(self, track: BoneTrack, clip_source: ClipSource) -> bool:
        if clip_source.imported and len(track.times) > 1:
            return False
        return bool(gaps(track, still_track(track.bone, track.times), self.size).max() < min(self.tolerance, 1e-5))

    @cached_property
    def _keyed_bones(self) -> set[int]:
        """The bones whose own curves say all about their motion."""
        if not keeps_angles(self.rig.placement):
            return set()
        driven = [driver.data_path for driver in drivers_of(self.rig.object)]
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

    def _track_from_keys(
        self,
        handle: int,
        curves: dict[tuple[str, int], bpy.types.FCurve],
        defaults: dict[str, Array],
        clip_source: ClipSource,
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
                keys = constant_keys(default, clip_source) if curve is None else read_linear_keys(curve)
                if keys is None:
                    return None
                columns.append(keys)
        frames, values = merge_frames(columns, clip_source)
        rotations = values[:, 3:7]
        if not _turns_alike(rotations, clip_source.imported):
            return None
        times = clip_source.times_of(frames)
        return self.rig.channels[handle].to_track(handle, times, values[:, :3], rotations, values[:, 7:])

    def _describe(self, clip_source: ClipSource, to_file: Array) -> object:
        """Returns what decides the sampled tracks, besides how Blender moves the rig."""
        rig, frames = self.rig, first_frames(clip_source)
        timing = frames, clip_source.times_of(frames), clip_source.imported
        return timing, rig.handles, round_matrix(rig.placement), self.anchor.describe(to_file)

    def _sample_clip(self, clip_source: ClipSource, keyed: dict[int, BoneTrack | None]) -> list[BoneTrack]:
        """Returns sampled tracks, or the `keyed` ones where those play alike."""
        sampled = self._sample_tracks(clip_source)
        kept = {
            own.bone: own
            for track in sampled
            if (own := keyed[track.bone]) and play_alike(own, track, self.size, self.tolerance)
        }
        return reduce_together(self.rig.skeleton, sampled, kept, self.size, self.tolerance)

    def _sample_tracks(self, clip_source: ClipSource) -> list[BoneTrack]:
        rig, bones = self.rig, access.armature_data(self.rig.object).bones

        def measure(frames: Array) -> Array:
            sampled = sample_deformations(rig.object, clip_source, frames, temp, self.resting, self.anchor)
            by_handle = sampled.transpose(1, 0, 2, 3)[[bones.find(bone.name) if bone else 0 for bone in rig.bones]]
            in_file = rig.placement @ by_handle @ np.linalg.inv(rig.placement)
            keys = solve_keys(rig.skeleton, in_file, bool(rig.skeleton.scales_by_matrix))
            keys[:, [bone is None for bone in rig.bones]] = np.concatenate([REST[name] for name in KEYED])
            return keys

        coarse = self.player.dependencies.follows_simulation(rig.object)
        with self.player.playing(clip_source, [rig.object]) as temp:
            frames, keys = sample_adaptively(
                first_frames(clip_source, coarse), measure, self._exceeds_tolerance, coarse
            )
        times = clip_source.times_of(frames)
        return [BoneTrack(h, times, keys[:, h, :3], keys[:, h, 3:7], keys[:, h, 7:]) for h in rig.handles.values()]

    def _exceeds_tolerance(self, before: Array, after: Array, share: float, measured: Array) -> Array:
        return np.asarray(largest_key_errors(before, after, share, measured, self.size).max(axis=1) > self.tolerance)


def rotation_property(bone: bpy.types.PoseBone) -> str:
    return {"QUATERNION": ROTATIONS[0], "AXIS_ANGLE": ROTATIONS[1]}.get(bone.rotation_mode, ROTATIONS[2])


def _turns_alike(rotations: Array, imported: bool) -> bool:
    """Tells whether Ogre, which turns the short way, turns as Blender does, which follows the signs."""
    closeness = dot(rotations[1:], rotations[:-1])
    return bool((closeness > (-1e-6 if imported else 1e-3)).all())


def _inherits_plainly(bone: bpy.types.Bone, exported: dict[str, int]) -> bool:
    if not bone.use_local_location:
        return False
    parent = bone.parent
    return parent is None or (
        parent.name in exported and bone.use_inherit_rotation and bone.inherit_scale in ("FULL", "ALIGNED")
    )
