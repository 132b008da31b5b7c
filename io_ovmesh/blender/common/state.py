"""Context managers that leave the user's file as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from . import access

KINDS = (
    *("objects", "meshes", "armatures", "curves", "actions", "materials", "images", "node_groups"),
    *("lights", "cameras", "collections", "scenes", "worlds"),
)


def datablocks() -> set[bpy.types.ID]:
    return {block for kind in KINDS for block in getattr(bpy.data, kind)}


def remove_all(blocks: set[bpy.types.ID] | list[bpy.types.ID]) -> None:
    if blocks:
        keys = [key for block in blocks if (key := getattr(block, "shape_keys", None))]
        bpy.data.batch_remove([*blocks, *keys])


@contextmanager
def remove_new_on_failure() -> Iterator[None]:
    """Removes the datablocks that the block made if it fails."""
    before = datablocks()
    try:
        yield
    except BaseException:
        remove_all(datablocks() - before)
        raise


def select_only(objects: list[bpy.types.Object], active: bpy.types.Object | None) -> None:
    layer = access.view_layer()
    layer.update()
    for selected in list(layer.objects.selected):
        selected.select_set(False)
    for chosen in objects:
        chosen.select_set(True)
    layer.objects.active = active


def set_mode(mode: Any) -> None:
    active = access.view_layer().objects.active
    if active and active.mode != mode:
        with bpy.context.temp_override(active_object=active, object=active):
            bpy.ops.object.mode_set(mode=mode)


@contextmanager
def apply_edits() -> Iterator[None]:
    """Leaves Edit or Sculpt Mode for the block, since they keep their work apart from the datablocks."""
    layer = access.view_layer()
    active = layer.objects.active
    if active is None or active.mode not in ("EDIT", "SCULPT"):
        yield
        return
    mode, selected = active.mode, list(layer.objects.selected)
    editing = [obj for obj in layer.objects if obj.mode == mode]
    set_mode("OBJECT")
    try:
        yield
    finally:
        select_only(editing, active)
        set_mode(mode)
        select_only(selected, active)


def frames_per_second() -> float:
    render = access.scene().render
    return render.fps / render.fps_base


@contextmanager
def override_attributes(holder: Any, **values: object) -> Iterator[None]:
    """Sets attributes for the block."""
    before = {name: getattr(holder, name) for name in values if getattr(holder, name) != values[name]}
    try:
        for name in before:
            setattr(holder, name, values[name])
        yield
    finally:
        for name, value in before.items():
            setattr(holder, name, value)
