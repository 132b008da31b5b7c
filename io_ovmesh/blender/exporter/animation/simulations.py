"""Runs simulations in a scene of our own, from their start."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from typing import Any

import bpy

from ....model.budgets import require_within
from ...common import access
from ...common.clip_sources import MAX_FRAMES
from ...common.dependencies import is_simulated
from ...common.temp_scene import TempScene
from .rest_values import present_values, put_values


def find_obstacles() -> list[bpy.types.Object]:
    """Returns what simulations meet without naming it: the scene's collision objects and force fields."""
    return [
        obj
        for obj in access.scene().objects
        if (obj.field and obj.field.type != "NONE") or any(m.type == "COLLISION" for m in obj.modifiers)
    ]


def prepare_simulations(temp: TempScene, needed: Collection[Any], stack: ExitStack) -> None:
    """Has a scene run the simulations among the `needed` datablocks, if there are any."""
    if not any(map(is_simulated, needed)):
        return
    for obj in find_obstacles():
        if obj.name not in temp.scene.objects:
            temp.add(obj)
    for block in {evaluated.original for evaluated in temp.evaluate().ids}.difference(temp.temporary):
        if isinstance(block, bpy.types.Object):
            stack.callback(block.update_tag, refresh={"OBJECT", "TIME"})
        elif getattr(block, "animation_data", None):
            stack.callback(put_values, block, present_values(block))
    # Only a graph that was updated this way runs simulations. It also writes its results to the datablocks.
    temp.scene.view_layers[0].update()
    objects = [block for block in {*needed, *temp.scene.objects} if isinstance(block, bpy.types.Object)]
    temp.simulation_start = min(access.scene().frame_start, *(frame for obj in objects for frame in _starts_of(obj)))
    lead = access.scene().frame_start - temp.simulation_start
    require_within(MAX_FRAMES, lead, "frames of a simulation lie before the scene's first", "Start its cache later")
    for obj in objects:
        # This drops the frames that Blender has cached and not baked, which may be those of another clip.
        obj.update_tag(refresh={"OBJECT"})


def _starts_of(obj: Any) -> Iterator[int]:
    """Yields the first frames of an object's simulations. Users start them early, so that they have settled."""
    scene = access.scene()
    yield scene.simulation_frame_start if scene.use_custom_simulation_range else scene.frame_start
    for modifier in (modifier for modifier in obj.modifiers if modifier.show_viewport):
        canvas = getattr(modifier, "canvas_settings", None)
        for holder in canvas.canvas_surfaces if canvas else [getattr(modifier, "particle_system", modifier)]:
            if (cache := getattr(holder, "point_cache", None)) and not cache.is_baked:
                yield cache.frame_start
        bakes = getattr(modifier, "bakes", ())
        yield from (bake.frame_start for bake in bakes if bake.use_custom_simulation_frame_range)
