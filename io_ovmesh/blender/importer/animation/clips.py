"""Skeleton clips as actions."""

from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Euler, Quaternion

from ....files.digests import digest_file
from ....files.names import fold, last_part
from ....geometry import quaternions
from ....geometry.axes import Space
from ....geometry.bone_axes import BoneChannels
from ....geometry.bones import local_bind_pose, nonzero
from ....geometry.keyframes import resample, sort_by_time, still_track
from ....geometry.stretching import as_blender_plays, stretched_bones
from ....model.animation import BoneTrack, Clip
from ....model.errors import OvmeshError
from ....model.skeleton import Skeleton
from ....model.vertices import Array
from ...common import access
from ...common.actions import KEYED, NO_ACTION, ActionBuilder, becomes_action, key_points, limit_actions
from ...common.clip_files import ClipFileMetadata
from ...common.clip_sources import held_actions
from ...common.clip_timing import is_unedited
from ...common.names import name_in_file
from ...common.properties import settings_of
from ...common.rig import Rig, assign_handles, known_skeleton
from ...common.state import frames_per_second
from ..run import ImportRun


class Curves(NamedTuple):
    """One property of one bone."""

    path: str
    points_by_clip: list[Array]
    group: str


def rig_of(obj: bpy.types.Object, run: ImportRun) -> Rig:
    """Returns an armature in the space of the file that it came from, or else in this import's."""
    data = access.armature_data(obj)
    settings = settings_of(data)
    known = run.known[obj] = run.known.get(obj) or known_skeleton(data)
    space = Space(settings.axes, settings.unit_size) if settings.imported else run.space
    wanted = set() if settings.imported else {bone.name for bone in data.bones}
    return Rig(obj, assign_handles(data, wanted, known), space.to_file, known)


def add_clips(
    obj: bpy.types.Object, clips: list[Clip], made_for: Skeleton | None, run: ImportRun
) -> list[bpy.types.Action]:
    """Adds clips as actions, and returns those. `made_for` is their skeleton, where that is not the armature's own."""
    if made_for and made_for.path and len(clips) == 1 and _has_clip_of(obj, made_for.path):
        run.report.inform("The armature has these clips already", made_for.path.name)
        return []
    fitting = {clip: None for clip in clips if becomes_action(clip)}
    for name in (clip.name for clip in clips if clip not in fitting):
        run.report.warn(NO_ACTION if made_for else f"{NO_ACTION}, but are kept for export", name)
    if not (clips := list(fitting)):
        return []
    moved = [track.bone for clip in clips for track in clip.tracks]
    bone_count = len(made_for.bones) if made_for else len(set(moved))
    limit_actions(len(clips), bone_count, len(moved), "Turn off Skeleton Clips to import the rest")
    run.frame_rate.settle(track.times for clip in clips for track in clip.tracks)
    rig = rig_of(obj, run)
    if made_for:
        clips = retarget(clips, made_for, rig, run)
    scaled = {track.bone for clip in clips for track in clip.tracks if (track.scales != 1).any()}
    if scaled or rig.skeleton.scales_by_matrix:
        clips = [as_blender_plays(rig.skeleton, rig.bind, clip) for clip in clips]
    names = {handle: name for name, handle in rig.handles.items()}
    tracks = [{t.bone: sort_by_time(t) for t in clip.tracks if len(t.times) and t.bone in names} for clip in clips]
    curves: list[Curves] = []
    for handle in sorted({handle for by_bone in tracks for handle in by_bone}):
        bone = access.pose_of(obj).bones[names[handle]]
        bone.rotation_mode = "QUATERNION" if made_for is None else bone.rotation_mode
        # A bone that only other clips move is held at rest, or it would keep their last pose.
        at_rest = still_track(handle, np.zeros(1))
        own = [by_bone.get(handle, at_rest) for by_bone in tracks]
        curves += _build_curves(bone, own, rig.channels[handle], handle in scaled)
    actions = []
    for number, clip in run.progress.step_through(list(enumerate(clips))):
        builder = ActionBuilder(clip.name, clip.length, obj, settings_of(access.armature_data(obj)).identity)
        for path, by_clip, group in curves:
            builder.add_points(path, by_clip[number], group)
        builder.stash()
        actions.append(builder.action)
        for handle in sorted(stretched_bones(rig.skeleton, [clip]) & names.keys() if scaled else ()):
            kind = "Ogre stretches these bones along the model's axes, which this armature's bones cannot show"
            run.report.warn(kind, f"{names[handle]} in {clip.name}", not rig.channels[handle].keeps_model_axes)
    return actions


def _has_clip_of(obj: bpy.types.Object, path: Path) -> bool:
    """Tells whether a clip file came in with the armature, and neither has changed since."""
    origins = ((action, ClipFileMetadata.of(action)) for action, _ in held_actions(obj))
    same = ((action, origin) for action, origin in origins if fold(last_part(origin.path)) == fold(path.name))
    return any(origin.digest == digest_file(path) and is_unedited(action) for action, origin in same)


def _build_curves(
    bone: bpy.types.PoseBone, tracks: list[BoneTrack], channels: BoneChannels, scaled: bool
) -> list[Curves]:
    """Converts a bone's tracks in all clips at once, since numpy's time goes by calls more than by keys."""
    if bone.rotation_mode != "QUATERNION":
        # Angles do not blend as quaternions do, so they need a key on each frame.
        step = 1 / frames_per_second()
        tracks = [resample(t, np.union1d(t.times, np.arange(0, t.times[-1], step))) for t in tracks]
    times = np.concatenate([track.times for track in tracks])
    ends = np.cumsum([2 * len(track.times) for track in tracks[:-1]], dtype=int)
    tables = dict(zip(KEYED[: 3 if scaled else 2], channels.to_blender(*tracks), strict=False))
    if bone.rotation_mode != "QUATERNION":
        tables |= _in_rotation_mode(tables.pop("rotation_quaternion"), bone.rotation_mode)
    return [
        Curves(bone.path_from_id(name), np.hsplit(key_points(times, values), ends), bone.name)
        for name, values in tables.items()
    ]


def _in_rotation_mode(rotations: Array, mode: Any) -> dict[str, Array]:
    """Converts keys for a bone of the user's, whose own actions need its mode to stay."""
    turns = list(map(Quaternion, rotations.tolist()))
    if mode == "AXIS_ANGLE":
        return {"rotation_axis_angle": np.array([(turn.angle, *turn.axis[:]) for turn in turns])}
    angles = accumulate(turns, lambda before, turn: turn.to_euler(mode, before), initial=Euler((0, 0, 0), mode))
    return {"rotation_euler": np.array([euler[:] for euler in angles][1:])}


def retarget(clips: list[Clip], source: Skeleton, rig: Rig, run: ImportRun) -> list[Clip]:
    """Returns the clips as keys on the rig's bind pose, in the same poses. Bones match by name, else handle."""
    by_name = {name_in_file(bone): handle for handle, bone in enumerate(rig.bones) if bone}
    handles = {handle: by_name[bone.name] for handle, bone in enumerate(source.bones) if bone.name in by_name}
    if not handles and len(source.bones) != len(rig.bones):
        raise OvmeshError(f"none of its bones is in the selected armature, {rig.object.name!r}")
    handles = handles or {handle: handle for handle in range(len(source.bones))}
    theirs, ours = local_bind_pose(source), local_bind_pose(rig.skeleton)

    def moved(track: BoneTrack) -> BoneTrack:
        old, new = track.bone, handles[track.bone]
        turn = quaternions.multiply(quaternions.inverse(ours.rotations[new]), theirs.rotations[old])
        translations = track.translations + theirs.positions[old] - ours.positions[new]
        scales = track.scales * theirs.scales[old] / nonzero(ours.scales[new])
        return BoneTrack(new, track.times, translations, quaternions.multiply(turn, track.rotations), scales)

    result = []
    for clip in clips:
        tracks = {track.bone: track for track in clip.tracks if len(track.times)}
        for handle in tracks.keys() - handles.keys():
            if handle < len(source.bones):
                run.report.warn("Tracks of bones that the armature lacks were left out", source.bones[handle].name)
        kept = [moved(tracks.get(handle) or still_track(handle, np.zeros(1))) for handle in handles]
        result.append(Clip(clip.name, clip.length, kept))
    return result
