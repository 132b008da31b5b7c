"""The player of clips that plays only those whose motion may have changed."""

from collections.abc import Collection, Hashable, Sequence

import bpy

from ....model.vertices import Array
from ...common import compat
from ...common.clip_sources import ClipSource, Owner, Playback
from ...common.dependencies import Dependencies
from ..animation.playback import ClipPlayer
from ..animation.recall import Recall
from .datablocks import Block, Playing
from .results import Reuse, describe_scene


class ReusingPlayer(ClipPlayer):
    """Describes the datablocks as they are while one clip plays, so that the other actions do not count."""

    def __init__(
        self, objects: Sequence[bpy.types.Object], keys: Collection[Owner], dependencies: Dependencies, reuse: Reuse
    ) -> None:
        super().__init__(objects, keys, dependencies)
        self._reuse, self._owners = reuse, set(self.owners)

    def recall(
        self, subject: Hashable, source: ClipSource, objects: Sequence[bpy.types.Object], to_file: Array | None = None
    ) -> Recall:
        needed = {block for obj in objects for block in self.dependencies.of(obj)} & self._owners

        def play(known: Block) -> Playing:
            if (owner := known.block) not in needed:
                return known.play_as_it_is()
            is_posed, channels = self.moves(source, owner), self.channels.get(owner)
            # Bones and shape keys may still stand as an earlier clip left them.
            pose = channels.defaults(source) if channels else None
            if not self.replaces_animation(owner, source):
                state, actions = known.play_as_it_is(pose)
                return (is_posed, state), actions
            playback, rest = source.playing.get(owner) or Playback(), self.rest_values_of(owner).rest
            values = known.describe_pose(known.driven, pose), known.describe_values(known.driven.union(rest))
            state = is_posed, rest, values, playback.slot and playback.slot.handle
            if playback.track is None:
                return (state, playback.action), filter(None, [playback.action])
            return (state, playback.track, known.animation.digest), known.animation.used

        def describe() -> object:
            playbacks = () if source.is_timeline else source.playing.values()
            actions = dict.fromkeys(playback.action for playback in playbacks if playback.action)
            slots = [
                (action, obj, slot.handle) for action in actions for obj, slot in compat.objects_with_slots(action)
            ]
            blocks = self._reuse.digests.of_all([*objects, *(slot[0] for slot in slots)], play, to_file)
            return blocks, slots, describe_scene()

        return self._reuse.recall((subject, source.name, objects[0].name), describe)
