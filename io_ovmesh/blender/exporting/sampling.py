"""Plays a take in a scene of our own and measures it, as densely as its motion needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...model.vertices import Array
from .. import access, arrays, compat
from ..state import Workshop, workshop
from .takes import Owner, Playback, Take, animated_channels

REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}
# Off centre at first, since an ease in and out passes through the middle of its straight line.
PROBES = (0.375, 0.5, 0.5, 0.5, 0.5, 0.5)


def refined(
    frames: Array, measure: Callable[[Array], Array], strays: Callable[[Array, Array, float, Array], Array]
) -> tuple[Array, Array]:
    """Measures at the frames, and between them wherever `strays(before, after, share, measured)` says so."""
    values = measure(frames)
    all_frames, all_values = [frames], [values]
    starts, ends, before, after = frames[:-1], frames[1:], values[:-1], values[1:]
    for share in PROBES:
        if not len(starts):
            break
        middles = starts + (ends - starts) * share
        measured = measure(middles)
        off = strays(before, after, share, measured)
        all_frames.append(middles[off])
        all_values.append(measured[off])
        starts, ends = np.append(starts[off], middles[off]), np.append(middles[off], ends[off])
        before, after = np.concatenate([before[off], measured[off]]), np.concatenate([measured[off], after[off]])
    frames, order = np.unique(np.concatenate(all_frames), return_index=True)
    return frames, np.concatenate(all_values)[order]


def first_frames(take: Take) -> Array:
    """Every whole frame of a take, its ends, and its keys."""
    keys = [arrays.read(c.keyframe_points, "co", width=2)[:, 0] for p in take.playing.values() for c in p.curves]
    frames = np.unique(np.concatenate([[take.start, take.end], np.arange(np.ceil(take.start), take.end), *keys]))
    return frames[(frames >= take.start) & (frames <= take.end)]


class Channels:
    """The values of an owner's bones or shape keys where a clip has no curve for them."""

    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        self.is_key = isinstance(owner, bpy.types.Key)
        self.parts = owner.key_blocks if self.is_key else owner.pose.bones
        self.rest = {"value": (0,)} if self.is_key else REST
        self.present = {
            name: arrays.read(self.parts, name, width=len(rest)).reshape(-1, len(rest))
            for name, rest in self.rest.items()
        }

    @cached_property
    def _kept(self) -> dict[str, Array]:
        """What no action animates shows in all of them; the rest is only left over from one."""
        animated = animated_channels(self.owner)
        return {
            name: np.where(
                [[(part.path_from_id(name), index) in animated for index in range(len(rest))] for part in self.parts],
                rest,
                self.present[name],
            )
            for name, rest in self.rest.items()
        }

    def defaults(self, take: Take) -> dict[str, Array]:
        if take.playing.get(self.owner) == Playback():
            return self.present
        if take.imported or self.is_key:
            return {name: np.tile(rest, (len(self.parts), 1)) for name, rest in self.rest.items()}
        return self._kept

    def put(self, values: dict[str, Array]) -> None:
        for name, table in values.items():
            arrays.write(self.parts, name, table)
        self.owner.update_tag()


@contextmanager
def _changed(holder: Any, **values: object) -> Iterator[None]:
    before = {name: getattr(holder, name) for name in values if getattr(holder, name) != values[name]}
    try:
        for name in before:
            setattr(holder, name, values[name])
        yield
    finally:
        for name, value in before.items():
            setattr(holder, name, value)


class Player:
    """Plays takes on the user's own datablocks, since constraints and drivers point at those, and puts them back."""

    def __init__(self, owners: Sequence[Owner]) -> None:
        self.channels = {owner: Channels(owner) for owner in owners}
        self._played = False

    @contextmanager
    def playing(self, take: Take, objects: Sequence[bpy.types.Object]) -> Iterator[Workshop]:
        with ExitStack() as stack:
            shop = stack.enter_context(workshop())
            for obj in objects:
                shop.add(obj)
                stack.enter_context(_changed(obj, hide_viewport=False))
            for owner, channels in self.channels.items():
                self._played = True
                if not channels.is_key:
                    stack.enter_context(_changed(owner.data, pose_position="POSE"))
                if take.playing.get(owner) != Playback():
                    _assign(owner, take.playing.get(owner, Playback()), stack)
                channels.put(channels.defaults(take))
            yield shop

    def restore(self) -> None:
        if self._played:
            # Blender first applies the actions that were put back; poses that had no key go on top.
            access.view_layer().update()
            for channels in self.channels.values():
                channels.put(channels.present)
            access.view_layer().update()


def _assign(owner: Owner, playback: Playback, stack: ExitStack) -> None:
    if owner.animation_data is None:
        if playback.action is None:
            return
        owner.animation_data_create()
        stack.callback(owner.animation_data_clear)
    data = owner.animation_data
    stack.enter_context(_changed(data, use_tweak_mode=False))
    stack.enter_context(
        _changed(data, use_nla=playback.track is not None, action_influence=1, action_blend_type="REPLACE")
    )
    stack.callback(compat.assign_action, data, data.action, compat.slot_of(data))
    compat.assign_action(data, playback.action, playback.slot)
    if playback.track is not None:
        for number, track in enumerate(data.nla_tracks):
            stack.enter_context(_changed(track, is_solo=False, mute=number != playback.track))
