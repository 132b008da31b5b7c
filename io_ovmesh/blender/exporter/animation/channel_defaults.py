"""The pose of bones and shape keys that a clip leaves alone."""

from functools import cached_property

import bpy
import numpy as np

from ....model.vertices import Array
from ...common import arrays
from ...common.clip_sources import (
    ClipSource,
    Owner,
    Playback,
    animated_channels,
)
from ...common.dependencies import drivers_of
from ..mesh.shape_keys import find_applied_keys
from .rest_values import REST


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
        self.applied = find_applied_keys(owner) if self.is_key else {}
        """The values of the shape keys that are part of the mesh."""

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

    def defaults(self, clip_source: ClipSource) -> dict[str, Array]:
        if clip_source.playing.get(self.owner) == Playback():
            return self.present
        is_left_out = self.is_key and self.owner not in clip_source.playing and not drivers_of(self.owner)
        if not (clip_source.imported or is_left_out):
            return self._kept
        if self.is_key:
            return {"value": np.array([[self.applied.get(block.name, 0)] for block in self.parts])}
        return {name: np.tile(rest, (len(self.parts), 1)) for name, rest in self.rest.items()}

    def put(self, values: dict[str, Array]) -> None:
        for name, table in values.items():
            arrays.write(self.parts, name, table)
        self.owner.update_tag()
