"""Finds what is to become clips: actions, NLA tracks or the timeline."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...model.budgets import require_within
from ...model.choices import Clips
from ...model.vertices import Array
from . import access, arrays, compat
from .clip_timing import frame_rate_of
from .dependencies import Dependencies, is_animated
from .names import name_in_file, was_imported
from .properties import settings_of

PART_OF_PATH = re.compile(r'(pose\.bones|key_blocks)\["(?:[^"\\]|\\.)*"\]')

Owner = Any
"""What is animated: an object, the shape keys of a mesh, or any other datablock."""
MAX_FRAMES = 250_000
SHORTEN = "Shorten the longest actions, or untick them for export"


@dataclass(frozen=True)
class Playback:
    """What one owner plays: an action, or an NLA track, or with neither whatever it has now."""

    action: bpy.types.Action | None = None
    slot: compat.Slot = None
    track: int | None = None

    @property
    def curves(self) -> list[bpy.types.FCurve]:
        return (
            [curve for curve in compat.curves_of(self.action, self.slot) if not _is_idle(curve)] if self.action else []
        )


def _is_idle(curve: bpy.types.FCurve) -> bool:
    return curve.mute or bool(curve.group and curve.group.mute) or curve.is_empty


@dataclass
class ClipSource:
    """One clip to be, between two frames."""

    name: str
    start: float
    end: float
    playing: dict[Owner, Playback] = field(default_factory=dict)
    is_timeline: bool = False

    @cached_property
    def frame_rate(self) -> float:
        """The scene's, unless the clip is an unedited import made at another."""
        return frame_rate_of(playback.action for playback in self.playing.values())

    @cached_property
    def imported(self) -> bool:
        return not self.is_timeline and all(one.action and was_imported(one.action) for one in self.playing.values())

    @property
    def length(self) -> float:
        """In seconds."""
        return (self.end - self.start) / self.frame_rate

    def times_of(self, frames: Array) -> Array:
        """Returns the seconds since the clip's start."""
        return (frames - self.start) / self.frame_rate


def timeline_source(owners: Iterable[Owner], name: str = "") -> ClipSource:
    """Returns the scene's frame range, in which each owner plays what it has now."""
    scene = access.scene()
    return ClipSource(name or scene.name, scene.frame_start, scene.frame_end, dict.fromkeys(owners, Playback()), True)


def is_armature(owner: Owner) -> bool:
    return isinstance(owner, bpy.types.Object) and owner.type == "ARMATURE"


def find_owners(objects: Sequence[bpy.types.Object], keys: Iterable[Owner], dependencies: Dependencies) -> list[Owner]:
    """Returns all whose actions may move the objects: their armatures, `keys`, and then what they depend on."""
    blocks = (block for obj in objects for block in dependencies.of(obj))
    others = (block for block in blocks if is_armature(block) or is_animated(block))
    return list(dict.fromkeys([*filter(is_armature, objects), *keys, *others]))


def _identity(owner: Owner) -> str:
    data = owner.user if isinstance(owner, bpy.types.Key) else getattr(owner, "data", None)
    return settings_of(data).identity if isinstance(data, bpy.types.Mesh | bpy.types.Armature) else ""


def _tracks(owner: Owner) -> list[bpy.types.NlaTrack]:
    return list(owner.animation_data.nla_tracks) if owner.animation_data else []


def held_actions(owner: Owner) -> Iterator[tuple[bpy.types.Action, compat.Slot]]:
    players = [*(strip for track in _tracks(owner) for strip in track.strips), owner.animation_data]
    return ((player.action, played_slot(player, owner)) for player in players if player and player.action)


def played_slot(player: compat.Player, owner: Owner) -> compat.Slot:
    """Returns the slot that is chosen. Blender chooses none for an action made elsewhere; then the one that fits."""
    return compat.slot_of(player) or max(
        compat.slots_for(player.action, owner),
        key=lambda slot: (_is_named_for(slot, owner), _fits(player.action, slot, owner)),
        default=None,
    )


def _is_named_for(slot: compat.Slot, owner: Owner) -> bool:
    return bool(slot and slot.name_display == owner.name)


def _fits(action: bpy.types.Action, slot: compat.Slot, owner: Owner) -> bool:
    """Tells whether most of the bones or shape keys that the action names are the owner's.

    An action that names none fits where it was kept on purpose, and is like one that the owner holds.
    """
    paths = {curve.data_path for curve in compat.curves_of(action, slot)}
    if named := {match[0] for path in paths if (match := PART_OF_PATH.match(path))}:
        parts = owner.key_blocks if isinstance(owner, bpy.types.Key) else owner.pose.bones if is_armature(owner) else ()
        return 2 * len(named & {part.path_from_id() for part in parts}) > len(named)
    data = owner.animation_data
    if not (paths and data and action.use_fake_user):
        return False
    if slot:
        return _is_named_for(slot, owner)
    return bool(data.action) and any(curve.data_path in paths for curve in compat.curves_of(data.action, None))


def list_spare_actions(of_keys: bool) -> list[bpy.types.Action]:
    """Returns the actions that were made for a certain owner, and those that no object, or no shape keys, hold."""
    owners = bpy.data.shape_keys if of_keys else bpy.data.objects
    taken = {action for owner in owners if owner.animation_data for action, _ in held_actions(owner)}
    return [one for one in bpy.data.actions if not one.asset_data and (settings_of(one).owner or one not in taken)]


def find_actions(
    owner: Owner, list_spare: Callable[[bool], list[bpy.types.Action]] = list_spare_actions
) -> dict[bpy.types.Action, compat.Slot]:
    """Returns the actions that the owner holds, and those that nobody holds and that fit it."""
    found = dict(held_actions(owner))
    for action in list_spare(isinstance(owner, bpy.types.Key)):
        if action not in found and settings_of(action).owner in ("", _identity(owner)):
            for slot in compat.slots_for(action, owner):
                if _fits(action, slot, owner):
                    found.setdefault(action, slot)
    return found


def _arranges_strips(track: bpy.types.NlaTrack) -> bool:
    """Tells whether a track is more than a place to keep one action."""
    strips = list(track.strips)
    changed = any(s.scale != 1 or s.repeat != 1 or s.use_reverse or s.use_animated_time or s.modifiers for s in strips)
    return not track.mute and (len(strips) > 1 or changed)


def share_actions(owners: Sequence[Owner]) -> dict[Owner, dict[bpy.types.Action, compat.Slot]]:
    """Returns each owner's actions. One that nobody holds goes to the objects that it was likeliest made for."""
    found = {owner: find_actions(owner) for owner in owners}
    claims: dict[bpy.types.Action, dict[Owner, tuple[bool, ...]]] = {}
    for owner in (owner for owner in owners if isinstance(owner, bpy.types.Object)):
        held = dict(held_actions(owner))
        for action in found[owner].keys() - held.keys():
            rank = _is_named_for(found[owner][action], owner), bool(held), bool(owner.animation_data)
            claims.setdefault(action, {})[owner] = rank
    for action, ranks in claims.items():
        for owner in (owner for owner, rank in ranks.items() if rank < max(ranks.values())):
            del found[owner][action]
    return found


def _find_clip_sources(
    owner: Owner, actions: dict[bpy.types.Action, compat.Slot], choice: Clips, unticked: bool
) -> Iterator[ClipSource]:
    data = owner.animation_data
    if choice == Clips.ACTIVE and data and data.action:
        actions = {data.action: played_slot(data, owner)}
    for action, slot in actions.items():
        if unticked or choice == Clips.ACTIVE or settings_of(action).export:
            yield action_source(owner, action, slot)
    for number, track in enumerate(_tracks(owner)):
        if len(track.strips) and (choice == Clips.NLA_TRACKS or (choice == Clips.ACTIONS and _arranges_strips(track))):
            yield track_source(owner, number)


def action_source(owner: Owner, action: bpy.types.Action, slot: compat.Slot) -> ClipSource:
    """Returns the clip of an action: its manual frame range, or else that of its keys."""
    start, end = (action.frame_start, action.frame_end) if action.use_frame_range else action.curve_frame_range[:]
    return ClipSource(name_in_file(action), start, end, {owner: Playback(action, slot)})


def track_source(owner: Owner, number: int) -> ClipSource:
    track = owner.animation_data.nla_tracks[number]
    playing = {owner: Playback(track=number)}
    return ClipSource(track.name, track.strips[0].frame_start, track.strips[-1].frame_end, playing)


def gather_clip_sources(owners: Sequence[Owner], choice: Clips, unticked: bool = False) -> list[ClipSource]:
    """Clips of one name on different owners play together, as they do in Ogre."""
    clip_sources: dict[str, ClipSource] = {}
    if choice == Clips.TIMELINE:
        return [timeline_source(owners)]
    actions = share_actions(owners) if choice == Clips.ACTIONS else {}
    for owner in owners:
        for clip_source in _find_clip_sources(owner, actions.get(owner, {}), choice, unticked):
            name, number = clip_source.name, 1
            while clip_source.name in clip_sources and owner in clip_sources[clip_source.name].playing:
                number += 1
                clip_source.name = f"{name}_{number}"
            joined = clip_sources.setdefault(clip_source.name, clip_source)
            joined.playing |= clip_source.playing
            joined.start, joined.end = min(joined.start, clip_source.start), max(joined.end, clip_source.end)
    return list(clip_sources.values())


def animated_channels(owner: Owner) -> dict[tuple[str, int], bpy.types.FCurve]:
    """Returns a curve for each channel that any of the owner's actions animates."""
    actions = sorted(find_actions(owner).items(), key=lambda found: found[0].name, reverse=True)
    return {(c.data_path, c.array_index): c for action, slot in actions for c in compat.curves_of(action, slot)}


def first_frames(clip_source: ClipSource, is_simulated: bool = False) -> Array:
    """Returns every whole frame of a clip, its ends, and its keys. A simulation has no values at those between."""
    require_within(
        MAX_FRAMES, clip_source.end - clip_source.start, f"frames of {clip_source.name!r} need sampling", SHORTEN
    )
    curves = () if is_simulated else (c for playback in clip_source.playing.values() for c in playback.curves)
    keys = [arrays.read(curve.keyframe_points, "co", width=2)[:, 0] for curve in curves]
    whole = np.arange(np.ceil(clip_source.start), clip_source.end, dtype=np.float64)
    frames = np.unique(np.concatenate([[clip_source.start, clip_source.end], whole, *keys]))
    return frames[(frames >= clip_source.start) & (frames <= clip_source.end)]
