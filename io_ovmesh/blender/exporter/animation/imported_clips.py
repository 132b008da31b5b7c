"""The clips that a rig was imported with, by which export tells those that were not edited."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....geometry import quaternions
from ....geometry.bones import size_of_rig
from ....geometry.keyframes import gaps, playable_clips, sort_by_time, still_track
from ....geometry.stretching import as_blender_plays
from ....model.animation import BoneTrack, Clip
from ....model.skeleton import Skeleton
from ...common import access
from ...common.rig import Rig, linked_skeletons

SAME_KEY = 2e-5


class ImportedClips:
    """By name, on the rig's present handles."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        linked = linked_skeletons(access.armature_data(rig.object))
        self.own = {clip.name: _renumber(clip, rig) for clip in rig.known.clips}
        self.played = {clip.name: _renumber(clip, rig) for clip in playable_clips(rig.known, linked)}
        """Borrowed clips too, and with base keys applied."""

    def original_of(self, keyed: Clip) -> Clip | None:
        """Returns the entry of `played` whose import gave these keys."""
        if (before := self.played.get(keyed.name)) is None:
            return None
        shown = as_blender_plays(self.rig.skeleton, self.rig.bind, before)
        shown.tracks = [track for track in shown.tracks if self.rig.bones[track.bone]]
        return before if _same_keys(keyed, shown, size_of_rig(self.rig.bind)) else None

    def unedited_bones(self, keyed: Clip) -> set[int]:
        """Returns the bones whose tracks are as imported, in an edited clip that has its imported length."""
        before = self.played.get(keyed.name)
        theirs, size = {track.bone: track for track in before.tracks} if before else {}, size_of_rig(self.rig.bind)
        return {
            track.bone
            for track in keyed.tracks
            if before
            and track.bone in theirs
            and _same_keys(replace(keyed, tracks=[track]), replace(before, tracks=[theirs[track.bone]]), size)
        }


def without_unchosen_clips(skeleton: Skeleton, chosen: Sequence[Clip], replaced: Skeleton) -> Skeleton:
    """Returns the skeleton without the clips that were never imported, unless the file that it replaces has them."""
    names = {clip.name for clip in (*chosen, *replaced.clips)}
    names |= {clip.base_key.clip for clip in skeleton.clips if clip.name in names and clip.base_key}
    return replace(skeleton, clips=[clip for clip in skeleton.clips if clip.name in names])


def _renumber(clip: Clip, rig: Rig) -> Clip:
    handles = {old: new for new, old in enumerate(rig.known_handles) if old is not None}
    if all(handles.get(track.bone) == track.bone for track in clip.tracks):
        return clip
    return replace(clip, tracks=[replace(t, bone=handles[t.bone]) for t in clip.tracks if t.bone in handles])


def _same_keys(first: Clip, second: Clip, size: float) -> bool:
    if not np.isclose(first.length, second.length, rtol=1e-5, atol=1e-6):
        return False
    tracks = [{track.bone: track for track in clip.tracks if len(track.times)} for clip in (first, second)]
    for bone in {*tracks[0], *tracks[1]}:
        held = tracks[0].get(bone) or tracks[1][bone]
        ours, theirs = (_comparable(by_bone.get(bone) or still_track(bone, held.times)) for by_bone in tracks)
        if len(ours.times) != len(theirs.times) or not np.allclose(ours.times, theirs.times, rtol=1e-5, atol=1e-6):
            return False
        if not gaps(ours, theirs, size + np.abs(theirs.translations).max()).max() <= SAME_KEY:
            return False
    return True


def _comparable(track: BoneTrack) -> BoneTrack:
    return sort_by_time(replace(track, rotations=quaternions.normalise(track.rotations)))
