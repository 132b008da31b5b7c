"""Plays a take in a scene of our own, and puts back what that changes."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from typing import Any

import bpy
import numpy as np

from ....model.vertices import Array
from ...common import access, arrays, compat
from ...common.clip_sources import ClipSource, Owner, Playback, animated_channels, held_actions
from ...common.state import override_attributes
from ...common.temp_scene import TempScene, temp_scene

PROPERTY_PATH = re.compile(r'(?P<holder>.*?)(?:\.?(?P<name>\w+)|\["(?P<key>(?:[^"\\]|\\.)*)"\])')
REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}


class ChannelDefaults:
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
    def animated(self) -> dict[tuple[str, int], bpy.types.FCurve]:
        return animated_channels(self.owner)

    @cached_property
    def _kept(self) -> dict[str, Array]:
        """What no action animates shows in all of them; the rest is only left over from one."""
        animated = self.animated
        return {
            name: np.where(
                [[(part.path_from_id(name), index) in animated for index in range(len(rest))] for part in self.parts],
                rest,
                self.present[name],
            )
            for name, rest in self.rest.items()
        }

    def defaults(self, clip_source: ClipSource) -> dict[str, Array]:
        if clip_source.playing.get(self.owner) == Playback():
            return self.present
        if clip_source.imported:
            return {name: np.tile(rest, (len(self.parts), 1)) for name, rest in self.rest.items()}
        return self._kept

    def put(self, values: dict[str, Array]) -> None:
        for name, table in values.items():
            arrays.write(self.parts, name, table)
        self.owner.update_tag()


class ClipPlayer:
    """Plays takes on the user's own datablocks, since constraints and drivers point at those, and puts them back."""

    def __init__(self, owners: Sequence[Owner]) -> None:
        self.channels = {owner: ChannelDefaults(owner) for owner in owners}
        self._played = False

    @contextmanager
    def playing(self, clip_source: ClipSource, objects: Sequence[bpy.types.Object]) -> Iterator[TempScene]:
        with ExitStack() as stack:
            temp = stack.enter_context(temp_scene())
            for obj in objects:
                temp.add(obj)
                stack.enter_context(override_attributes(obj, hide_viewport=False))
            for owner, channels in self.channels.items():
                self._played = True
                if not channels.is_key:
                    stack.enter_context(override_attributes(owner.data, pose_position="POSE"))
                if clip_source.playing.get(owner) != Playback():
                    _assign(owner, clip_source.playing.get(owner, Playback()), stack)
                    _settle_other_properties(channels, stack)
                channels.put(channels.defaults(clip_source))
            _assign_other_slots(clip_source, stack)
            yield temp

    def restore(self) -> None:
        if self._played:
            # Blender first applies the actions that were put back; poses that had no key go on top.
            access.view_layer().update()
            for channels in self.channels.values():
                channels.put(channels.present)
            access.view_layer().update()


def _settle_other_properties(channels: ChannelDefaults, stack: ExitStack) -> None:
    """Animated influences and custom properties have no rest value, so they start where their first curve does."""
    for (path, index), curve in channels.animated.items():
        parts = PROPERTY_PATH.fullmatch(path)
        if not parts or (parts["holder"] and parts["name"] in channels.rest) or not len(curve.keyframe_points):
            continue
        with suppress(ValueError):  # The curve of something that is gone.
            holder = channels.owner.path_resolve(parts["holder"]) if parts["holder"] else channels.owner
            before, first = channels.owner.path_resolve(path), curve.keyframe_points[0].co[1]
            put: Callable[[Any], None]
            if hasattr(before, "__setitem__"):
                put, before = partial(before.__setitem__, index), before[index]
            elif parts["key"]:
                put = partial(holder.__setitem__, bpy.utils.unescape_identifier(parts["key"]))
            else:
                put = partial(setattr, holder, parts["name"])
            if isinstance(before, int | float) and before != first:
                stack.callback(put, before)
                put(type(before)(first))


def _assign_other_slots(clip_source: ClipSource, stack: ExitStack) -> None:
    """One action may also move the rig's targets, each in a slot of its own."""
    for action in {playback.action for playback in clip_source.playing.values() if playback.action}:
        for obj, slot in compat.objects_with_slots(action):
            if obj not in clip_source.playing and obj.type != "ARMATURE":
                _assign(obj, Playback(action, slot), stack)


def _assign(owner: Owner, playback: Playback, stack: ExitStack) -> None:
    if owner.animation_data is None:
        if playback.action is None:
            return
        owner.animation_data_create()
        stack.callback(owner.animation_data_clear)
    data = owner.animation_data
    stack.enter_context(override_attributes(data, use_tweak_mode=False))
    stack.enter_context(
        override_attributes(data, use_nla=playback.track is not None, action_influence=1, action_blend_type="REPLACE")
    )
    stack.callback(compat.assign_action, data, data.action, compat.slot_of(data))
    compat.assign_action(data, playback.action, playback.slot)
    if playback.track is not None:
        for number, track in enumerate(data.nla_tracks):
            stack.enter_context(override_attributes(track, is_solo=False, mute=number != playback.track))


def resting_matrix(armature: bpy.types.Object) -> Array:
    """The armature's world matrix where its motion starts, so that a file does not depend on the playhead."""
    chain = [armature]
    while chain[-1].parent:
        chain.append(chain[-1].parent)
    held = [found for obj in chain for found in held_actions(obj)]
    starts = [a.frame_range[0] for a, slot in held if any(c.data_path in REST for c in compat.curves_of(a, slot))]
    if not starts:
        return np.array(armature.matrix_world, np.float64)
    with temp_scene() as temp:
        temp.add(armature)
        return np.array(armature.evaluated_get(temp.evaluate(min(starts))).matrix_world, np.float64)
