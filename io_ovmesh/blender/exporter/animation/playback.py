"""Plays clips in a scene of our own, on all that moves some objects, and puts back what that changes."""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, cached_property
from typing import Any, TypeVar

import bpy

from ....model.choices import Clips
from ....model.vertices import Array
from ...common import access, compat
from ...common.clip_sources import (
    ClipSource,
    Owner,
    Playback,
    find_actions,
    find_owners,
    gather_clip_sources,
    held_actions,
    is_armature,
    timeline_source,
)
from ...common.dependencies import Dependencies, follows_time, instanced_children, is_animated, is_simulated
from ...common.state import override_attributes
from ...common.temp_scene import TempScene, temp_scene
from .channel_defaults import ChannelDefaults
from .recall import Recall
from .rest_values import RestValues, value_of
from .simulations import prepare_simulations

PART_PATHS = ("pose.bones[", "key_blocks[")
Result = TypeVar("Result")


def ancestors_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Returns the object, its parent, and so on."""
    return [obj, *ancestors_of(obj.parent)] if obj.parent else [obj]


class ClipPlayer(AbstractContextManager["ClipPlayer"]):
    """Plays clips on the user's own datablocks, since constraints and drivers point at those. `with` puts them back."""

    def __init__(
        self, objects: Sequence[bpy.types.Object], keys: Collection[Owner], dependencies: Dependencies
    ) -> None:
        """Plays the `objects` of one file, with their armatures, and the shape `keys` that become poses."""
        self.objects, self.dependencies = objects, dependencies
        self.blocks = dict.fromkeys(block for obj in objects for block in dependencies.of(obj))
        self.own = dict.fromkeys([*filter(is_armature, objects), *keys])
        """The owners whose every action is a clip, whatever it moves."""
        self.owners = find_owners(objects, keys, dependencies)
        self.channels = {o: ChannelDefaults(o) for o in self.owners if o in self.own or (is_armature(o) and o.pose)}
        self._values: dict[Owner, RestValues] = {}
        self._played = False

    @cached_property
    def is_simulated(self) -> bool:
        return any(map(is_simulated, self.blocks))

    @cached_property
    def _accompanying(self) -> set[Owner]:
        """Targets and the like that have just one action. It plays along with every clip, as it does in Blender."""
        exported = {block for obj in self.objects for block in (*ancestors_of(obj), obj.data, access.keys_of(obj))}
        others = (owner for owner in self.owners if owner not in exported and owner not in self.channels)
        return {owner for owner in others if len(find_actions(owner)) == 1}

    def gather(self, choice: Clips) -> list[ClipSource]:
        """Returns what may become clips. Motion that needs no action takes the timeline, where no rig's clip has it."""
        timed = set(filter(follows_time, self.blocks))
        if choice == Clips.NONE or not (self.owners or timed):
            return []
        found = gather_clip_sources(self.owners, choice)
        if choice == Clips.ACTIONS:  # Assigning another action must not change the file.
            found.sort(key=lambda source: "" if source.imported else source.name)
        if choice == Clips.ACTIVE:
            found = [source for source in found if not self._accompanying.issuperset(source.playing)] or found
        own = list(filter(self.is_own, found))
        restless = (obj for obj in self.objects if not timed.isdisjoint(self.dependencies.of(obj)))
        if choice != Clips.TIMELINE and any(not any(self.moves(source, obj) for source in own) for obj in restless):
            found.append(timeline_source(self.owners))
        return found

    def is_own(self, clip_source: ClipSource) -> bool:
        """Tells whether an armature or shape key of the file plays an action in it."""
        return any(owner in self.own and playback != Playback() for owner, playback in clip_source.playing.items())

    def is_assigned(self, clip_source: ClipSource) -> bool:
        """Tells whether Blender plays a clip now, other than along with another."""
        is_alone = self._accompanying.issuperset(owner for owner in self.owners if is_animated(owner))
        return any(
            playback.action and owner.animation_data and owner.animation_data.action == playback.action
            for owner, playback in clip_source.playing.items()
            if is_alone or owner not in self._accompanying
        )

    def moves(self, clip_source: ClipSource, obj: bpy.types.Object) -> bool:
        """Tells whether a clip plays on anything that the object depends on."""
        return clip_source.is_timeline or not self.dependencies.of(obj).keys().isdisjoint(clip_source.playing)

    def recall(
        self, subject: Hashable, source: ClipSource, objects: Sequence[bpy.types.Object], to_file: Array | None = None
    ) -> Recall:
        """Returns what gets the results of playing a clip on objects, which a subclass may remember.

        `to_file` takes the world to the space of the results, if that is another.
        """
        return Recall()

    @contextmanager
    def measuring(
        self,
        subject: Hashable,
        source: ClipSource,
        objects: Sequence[bpy.types.Object],
        read: Callable[[TempScene, Array], Result],
        details: object = (),
        to_file: Array | None = None,
        simulates: bool = True,
    ) -> Iterator[Callable[[Array], Result]]:
        """Gives a function that reads some frames of a clip. `details` are all else that `read` depends on."""
        recall = self.recall(subject, source, objects, to_file)
        with ExitStack() as stack:
            start = cache(lambda: stack.enter_context(self.playing(source, objects, simulates)))
            yield lambda frames: recall((details, frames), lambda: read(start(), frames))

    @contextmanager
    def playing(
        self, clip_source: ClipSource, objects: Sequence[bpy.types.Object], simulates: bool = True
    ) -> Iterator[TempScene]:
        needed = {block for obj in objects for block in self.dependencies.of(obj)}
        with ExitStack() as stack:
            self._played = True
            for owner in (owner for owner in self.owners if owner in needed):
                self._play_on(owner, clip_source, stack)
            _assign_other_slots(clip_source, stack)
            temp = stack.enter_context(temp_scene())
            children = [child for parent in objects for child in instanced_children(parent)]
            for obj in dict.fromkeys([*objects, *children]):
                temp.add(obj)
                stack.enter_context(override_attributes(obj, hide_viewport=False))
            prepare_simulations(temp, needed if simulates else (), stack)
            yield temp

    def _play_on(self, owner: Owner, clip_source: ClipSource, stack: ExitStack) -> None:
        if is_armature(owner):
            position = "POSE" if self.moves(clip_source, owner) else "REST"
            stack.enter_context(override_attributes(owner.data, pose_position=position))
        if self.replaces_animation(owner, clip_source):
            values = self.rest_values_of(owner)
            _assign(owner, clip_source.playing.get(owner) or Playback(), stack)
            stack.callback(values.put, values.present)
            values.put(values.rest)
        if channels := self.channels.get(owner):
            channels.put(channels.defaults(clip_source))

    def replaces_animation(self, owner: Owner, clip_source: ClipSource) -> bool:
        """Tells whether an owner plays something else in a clip than it does now, be that nothing."""
        playback = clip_source.playing.get(owner)
        return playback != Playback() and (playback is not None or owner not in self._accompanying)

    def rest_values_of(self, owner: Owner) -> RestValues:
        if owner not in self._values:
            self._values[owner] = RestValues(owner, self._other_curves(owner))
        return self._values[owner]

    def _other_curves(self, owner: Owner) -> Iterator[list[bpy.types.FCurve]]:
        """Yields each action's curves, less those that `ChannelDefaults` sees to."""
        channels = self.channels.get(owner)
        parts = {p.path_from_id(name) for p in channels.parts for name in channels.rest} if channels else set()
        for action, slot in sorted(find_actions(owner).items(), key=lambda found: found[0].name):
            yield [curve for curve in compat.curves_of(action, slot) if curve.data_path not in parts]

    def __exit__(self, *_: object) -> None:
        if not self._played:
            return
        changed: list[Any] = [*self.channels.values(), *self._values.values()]
        for values in changed:
            values.put(values.present)
        # Updating takes time for each object of the scene, and so is left to Blender where it would change nothing.
        if self.is_simulated or not all(map(_stands_as_keyed, self.owners)):
            _put_back(changed)


def _stands_as_keyed(owner: Owner) -> bool:
    """Tells whether an owner plainly has the values that its action gives on the present frame."""
    if (data := owner.animation_data) is None:
        return True
    if data.action_influence != 1 or data.action_blend_type != "REPLACE" or data.use_tweak_mode:
        return False
    if data.use_nla and any(track.is_solo or not track.mute for track in data.nla_tracks):
        return False
    frame = access.scene().frame_current_final
    try:
        return all(
            math.isclose(value_of(owner, (curve.data_path, curve.array_index)), curve.evaluate(frame), abs_tol=1e-6)
            for curve in (compat.curves_of(data.action, compat.slot_of(data)) if data.action else ())
        )
    except (ValueError, IndexError, TypeError):  # A curve of something that is gone, or is no number.
        return False


def _put_back(changed: Sequence[Any]) -> None:
    # Blender first applies the actions that were put back; values that had no key go on top.
    access.view_layer().update()
    for values in changed:
        values.put(values.present)
    access.view_layer().update()


@contextmanager
def at_rest(objects: Iterable[bpy.types.Object], dependencies: Dependencies) -> Iterator[None]:
    """Shows the objects as they are where no clip plays. Bones and shape keys stay."""
    blocks = dict.fromkeys(block for obj in objects if dependencies.may_move(obj) for block in dependencies.of(obj))
    resting = []
    for owner in filter(is_animated, blocks):
        held = sorted(dict(held_actions(owner)).items(), key=lambda found: found[0].name)
        actions = [[c for c in compat.curves_of(*one) if not c.data_path.startswith(PART_PATHS)] for one in held]
        if any(actions):
            resting.append(RestValues(owner, actions))
    if not resting:
        yield
        return
    owners = [values.owner for values in resting]
    poses = [ChannelDefaults(o) for o in owners if isinstance(o, bpy.types.Key) or (is_armature(o) and o.pose)]
    try:
        with ExitStack() as stack:
            for values in resting:
                _assign(values.owner, Playback(), stack)
                values.put(values.rest)
            access.view_layer().update()
            yield
    finally:
        _put_back([*resting, *poses])


def _assign_other_slots(clip_source: ClipSource, stack: ExitStack) -> None:
    """Assigns the slots in which one action also moves the rig's targets."""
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
    stack.enter_context(compat.keep_action(data))
    compat.assign_action(data, playback.action, playback.slot)
    if playback.track is not None:
        for number, track in enumerate(data.nla_tracks):
            stack.enter_context(override_attributes(track, is_solo=False, mute=number != playback.track))
