"""The clips that export would write for some objects, ticked or not, and playing one of them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import bpy

from ...model.choices import Clips
from ..common import access, compat
from ..common.actions import stash_action
from ..common.clip_sources import PART_OF_PATH, ClipSource, Playback, find_owners, gather_clip_sources, is_armature
from ..common.dependencies import Dependencies
from ..common.selection import armature_of
from ..exporter.animation.rest_values import REST

MAX_OBJECTS_FOLLOWED = 50
"""The list is made at each drawing, so what moves more objects than this is not looked for."""


def clips_of(objects: Sequence[bpy.types.Object]) -> list[ClipSource]:
    """Returns them by name, so that playing one does not move it in the list."""
    keys = [key for obj in objects if (key := access.keys_of(obj))]
    owners = list(dict.fromkeys([*filter(None, map(armature_of, objects)), *keys]))
    if len(objects) <= MAX_OBJECTS_FOLLOWED:
        owners = find_owners([*filter(is_armature, owners), *objects], keys, Dependencies())
    return sorted(gather_clip_sources(owners, Clips.ACTIONS, unticked=True), key=lambda clip: clip.name.casefold())


def actions_of(clips: Iterable[ClipSource]) -> list[bpy.types.Action]:
    return list(dict.fromkeys(p.action for clip in clips for p in clip.playing.values() if p.action))


def is_playing(clip: ClipSource) -> bool:
    def is_played(data: Any, playback: Playback) -> bool:
        return data.action == playback.action if playback.track is None else data.nla_tracks[playback.track].is_solo

    return all(owner.animation_data and is_played(owner.animation_data, p) for owner, p in clip.playing.items())


def play(clip: ClipSource | None, among: Sequence[ClipSource]) -> None:
    """Shows one clip alone, and makes it the timeline's preview range. With None, everything rests."""
    for owner in dict.fromkeys(owner for other in among for owner in other.playing):
        _assign(owner, clip.playing.get(owner, Playback()) if clip else Playback())
    scene = access.scene()
    scene.use_preview_range = clip is not None
    if clip:
        start, end = math.floor(clip.start + 0.02), math.ceil(clip.end - 0.02)
        # Each end pushes the other, so the start goes last.
        scene.frame_preview_end = max(start, end)
        scene.frame_preview_start = start
        scene.frame_set(start)


def _assign(owner: Any, playback: Playback) -> None:
    data = owner.animation_data or owner.animation_data_create()
    data.use_tweak_mode = False
    strips = (strip for track in data.nla_tracks if track.is_solo for strip in track.strips)
    for player in (data, *strips):
        if player.action:
            _put_at_rest(owner, compat.curves_of(player.action, compat.slot_of(player)))
    if data.action and data.action != playback.action:
        _keep_action(data)
    compat.assign_action(data, playback.action, playback.slot)
    for track in (track for track in data.nla_tracks if track.is_solo):
        track.is_solo = False
    if playback.track is not None:
        data.use_nla = data.nla_tracks[playback.track].is_solo = True
    if playback != Playback() and getattr(owner, "type", "") == "ARMATURE":
        owner.data.pose_position = "POSE"


def _keep_action(data: Any) -> None:
    """Sees to it that the assigned action is still saved, and still found as a clip, once another takes its place."""
    action, slot = data.action, compat.slot_of(data)
    if any(strip.action == action for track in data.nla_tracks for strip in track.strips):
        return
    if any(PART_OF_PATH.match(curve.data_path) for curve in compat.curves_of(action, slot)):
        action.use_fake_user = True
    else:
        stash_action(data, action, slot)


def _put_at_rest(owner: Any, curves: Sequence[bpy.types.FCurve]) -> None:
    """Bones and shape keys keep the last values of an action that no longer plays."""
    for curve in curves:
        path, _, name = curve.data_path.rpartition(".")
        try:
            part = owner.path_resolve(path)
        except ValueError:  # The curve of something that is gone, or of the owner itself.
            continue
        if isinstance(part, bpy.types.ShapeKey) and name == "value":
            part.value = 0
        elif isinstance(part, bpy.types.PoseBone) and name in REST:
            getattr(part, name)[curve.array_index] = REST[name][curve.array_index]
