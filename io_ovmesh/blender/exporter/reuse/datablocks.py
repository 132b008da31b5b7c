"""Descriptions of datablocks, which change with whatever could change how they move."""

from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import bpy
import numpy as np

from ....files.digests import digest
from ....model.vertices import Array, Weights
from ...common import access, arrays, compat
from ...common.clip_sources import find_actions, is_armature, list_spare_actions
from ...common.dependencies import drivers_of, follows_time, has_unseen_inputs, instanced_children, is_simulated
from ...common.digests import ShaderDigests, digest_mesh, round_matrix
from ...common.properties import settings_of
from ...common.temp_scene import SIMULATION_SETTINGS
from ..animation.rest_values import REST, Channel
from ..animation.simulations import find_obstacles
from ..mesh.evaluation import read_group_weights
from .influences import Reach
from .properties import NotComparableError, PropertyLists, PropertyWalk

WALKED = (
    *(bpy.types.Object, bpy.types.Armature, bpy.types.Key, bpy.types.Action, bpy.types.Collection, bpy.types.NodeTree),
    *(bpy.types.Curve, bpy.types.Lattice, bpy.types.Texture, bpy.types.Camera),
)
"""The datablocks whose properties show all of their content."""
PASSIVE = (
    *(bpy.types.Material, bpy.types.Light, bpy.types.LightProbe, bpy.types.Speaker, bpy.types.World),
    *(bpy.types.Scene, bpy.types.VectorFont, bpy.types.Text, bpy.types.Sound),
)
"""Those that move nothing, unless a driver reads one of their properties."""
TRANSFORM = (*REST, "delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")

Playing = tuple[object, Iterable[Any]]
"""What is to be compared of a datablock's animation, and the actions that it names."""


@dataclass
class _Described:
    digest: str
    used: list[Any]
    """The datablocks that it refers to."""
    reach: Reach


class Block:
    """A datablock, for as long as it plays the same."""

    def __init__(self, block: Any, digests: "BlockDigests") -> None:
        self.block, self._digests, self._data = block, digests, getattr(block, "animation_data", None)
        self.parts = _parts_of(block)
        """Its pose bones or shape keys."""

    @cached_property
    def keyed(self) -> set[Channel]:
        """The channels that its action or its NLA tracks set on every frame."""
        if (data := self._data) is None or data.use_tweak_mode:
            return set()
        tracks = [track for track in data.nla_tracks if data.use_nla and not track.mute]
        if any(track.is_solo for track in data.nla_tracks):
            return set()
        players = [data, *(strip for track in tracks for strip in track.strips if not strip.mute)]
        curves = (c for one in players if one.action for c in compat.curves_of(one.action, compat.slot_of(one)))
        return {
            (curve.data_path, curve.array_index)
            for curve in curves
            if curve.keyframe_points and not (curve.mute or (curve.group and curve.group.mute))
        }

    @cached_property
    def driven(self) -> set[Channel]:
        curves = drivers_of(self.block)
        return {(c.data_path, c.array_index) for c in curves if c.is_valid and c.driver.is_valid and not c.mute}

    @cached_property
    def animated(self) -> set[Channel]:
        return self.keyed | self.driven

    @cached_property
    def _set_apart(self) -> list[Channel]:
        """The channels that any of its clips may set, but for the transforms of bones and the values of shape keys."""
        actions = self._digests.actions_of(self.block) if self.parts else {}
        if not (actions or self.animated):
            return []
        own = {path for paths in self._paths.values() for path in paths}
        curves = (curve for found in actions.items() for curve in compat.curves_of(*found))
        others = {(path, curve.array_index) for curve in curves if (path := curve.data_path) not in own}
        return sorted(others.union(channel for channel in self.animated if channel[0] not in own))

    @cached_property
    def follows_time(self) -> bool:
        return follows_time(self.block)

    @cached_property
    def settings(self) -> _Described:
        """All but its animation, what that sets, and where it and its parts stand."""
        block, walk = self.block, self._digests.start_walk()
        if has_unseen_inputs(block) or not isinstance(block, (*WALKED, *PASSIVE, bpy.types.Mesh, bpy.types.Image)):
            raise NotComparableError
        for channel in self._set_apart:
            walk.leave_out(block, channel)
        if isinstance(block, bpy.types.Mesh):
            content: object = digest_mesh(block), walk.describe((block.shape_keys, block.materials, settings_of(block)))
        elif isinstance(block, bpy.types.Image):
            content = self._digests.shaders.of(block)
        else:
            content = isinstance(block, WALKED) and walk.describe_struct(block)
        if is_simulated(block):
            scene, walk.reach = access.scene(), Reach.WORLD
            met = [getattr(scene, name) for name in SIMULATION_SETTINGS], self._digests.find_obstacles()
            content = content, walk.describe(met)
        return _finish(walk, (block.name_full, content, walk.describe(self._data and self._data.drivers)))

    @cached_property
    def animation(self) -> _Described:
        """Which action and NLA tracks it plays."""
        return _finish(walk := self._digests.start_walk(), walk.describe(self._data))

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        names = ("value",) if isinstance(self.block, bpy.types.Key) else REST if self.parts else ()
        starts = [part.path_from_id() for part in self.parts]
        return {name: [f"{start}.{name}" for start in starts] for name in names}

    def describe_pose(self, left_out: set[Channel], tables: Mapping[str, Array] | None = None) -> object:
        """Describes the transforms of its bones or the values of its shape keys: the present ones, or `tables`."""
        found = []
        for name, paths in self._paths.items():
            width = len(REST.get(name, (0,)))
            table = tables[name] if tables else arrays.read(self.parts, name, width=width).reshape(-1, width)
            hidden = left_out and [[(path, index) in left_out for index in range(width)] for path in paths]
            found.append(np.where(hidden or False, 0, table).astype(np.float32).tobytes())
        return found

    def describe_values(self, left_out: Container[Channel]) -> dict[Channel, object]:
        """Describes the present values of the other channels that its clips may set."""
        walk, values = self._digests.start_walk(), {}
        for path, index in (channel for channel in self._set_apart if channel not in left_out):
            with suppress(ValueError):
                value = walk.describe(self.block.path_resolve(path))
                values[path, index] = value[index : index + 1] if isinstance(value, list) else value
        return values

    def play_as_it_is(self, pose: Mapping[str, Array] | None = None) -> Playing:
        if not (self._data or self.parts):
            return None, ()
        state = self.describe_pose(self.animated, pose), self.describe_values(self.animated)
        return (self.animation.digest, state), self.animation.used

    def describe_place(self) -> object:
        obj, animated = self.block, set(self._set_apart)
        if not animated:
            return [getattr(obj, name)[:] for name in TRANSFORM]
        return [[None if (name, n) in animated else v for n, v in enumerate(getattr(obj, name))] for name in TRANSFORM]


def _parts_of(block: Any) -> Any:
    if isinstance(block, bpy.types.Key):
        return block.key_blocks
    return block.pose.bones if is_armature(block) and block.pose else ()


def _finish(walk: PropertyWalk, content: object) -> _Described:
    return _Described(digest(ascii(content).encode()), list(walk.used), walk.reach)


class BlockDigests:
    """For one export."""

    def __init__(self) -> None:
        self.shaders = ShaderDigests()
        self.actions_of = cache(partial(find_actions, list_spare=cache(list_spare_actions)))
        self.find_obstacles = cache(find_obstacles)
        self._blocks: dict[tuple[Any, ...], Block] = {}
        self._properties = PropertyLists()
        self._weights: dict[bpy.types.Mesh, Weights | str] = {}

    def of_all(
        self,
        objects: Iterable[Any],
        play: Callable[[Block], Playing] = Block.play_as_it_is,
        to_file: Array | None = None,
        is_of_one_frame: bool = False,
    ) -> object:
        """Describes objects and all that they refer to, each with the animation that `play` gives for it.

        With `to_file`, they may be moved along with their file, as far as nothing in them can tell.
        """
        reach = Reach.WORLD if to_file is None else Reach.OWN_SPACE
        found: dict[Any, object] = dict.fromkeys(objects)
        placed, is_timed = list[Block](), False
        for block in (waiting := list(found)):
            known = self._find(block)
            settings, (playing, actions) = known.settings, play(known)
            found[block] = block.session_uid, settings.digest, playing, self._weights_of(block)
            reach, used = max(reach, settings.reach), [*settings.used, *actions]
            is_timed = is_timed or (is_of_one_frame and known.follows_time)
            if isinstance(block, bpy.types.Object):
                placed.append(known)
                # Not remembered with the rest, since our own temporary copies are among them at times.
                used += instanced_children(block)
            for other in used:
                if other not in found:
                    found[other] = None
                    waiting.append(other)
        scene = access.scene()
        frame = is_timed and (scene.frame_current, scene.frame_subframe)
        return found, frame, _describe_places(placed, to_file, reach)

    def of_settings(self, mesh: bpy.types.Mesh) -> object:
        """Describes our settings on a mesh, but for those of submeshes, which its slots hold."""
        settings = settings_of(mesh)
        return [getattr(settings, name) for name, is_plain in self._properties.of(settings) if is_plain]

    def set_weights(self, mesh: bpy.types.Mesh, weights: Weights) -> None:
        """Takes note of a mesh's vertex weights, which are slow to read again."""
        self._weights.setdefault(mesh, weights)

    def start_walk(self) -> PropertyWalk:
        return PropertyWalk(self._properties, lambda block, channel: channel in self._find(block).animated)

    def _find(self, block: Any) -> Block:
        # An export takes the animation off, and has rigs rest, while it looks at objects at rest.
        data = getattr(block, "animation_data", None)
        if data and not (data.action or data.use_nla):
            return Block(block, self)
        key = block, data and data.action, data and data.use_nla, getattr(block, "pose_position", None)
        if key not in self._blocks:
            self._blocks[key] = Block(block, self)
        return self._blocks[key]

    def _weights_of(self, block: Any) -> str:
        if not (isinstance(block, bpy.types.Object) and isinstance(block.data, bpy.types.Mesh) and block.vertex_groups):
            return ""
        weights = self._weights[block.data] if block.data in self._weights else read_group_weights(block.data)
        if not isinstance(weights, str):
            weights = self._weights[block.data] = arrays.checksum(weights.vertices, weights.bones, weights.values)
        return weights


def _describe_places(objects: list[Block], to_file: Array | None, reach: Reach) -> object:
    if to_file is None or reach == Reach.WORLD:
        return [one.describe_place() for one in objects], to_file is None or round_matrix(to_file)
    places = [
        one.describe_place() if one.block.parent else round_matrix(to_file @ np.array(one.block.matrix_basis))
        for one in objects
    ]
    return places, reach == Reach.AXES and round_matrix(to_file * [1, 1, 1, 0])
