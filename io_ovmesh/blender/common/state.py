"""Context managers that leave the user's file as it was."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from . import access

KINDS = (
    *("objects", "meshes", "armatures", "curves", "actions", "materials", "images", "node_groups"),
    *("lights", "cameras", "collections", "scenes", "worlds", "speakers", "sounds", "lightprobes"),
)
FEW_OBJECTS = 16
NEW_PER_COLLECTION = 1_000_000


def datablocks() -> set[bpy.types.ID]:
    return {block for kind in KINDS for block in getattr(bpy.data, kind)}


def remove_all(blocks: set[bpy.types.ID] | list[bpy.types.ID]) -> None:
    if blocks:
        keys = [key for block in blocks if (key := getattr(block, "shape_keys", None))]
        bpy.data.batch_remove([*blocks, *keys])


@contextmanager
def remove_new_on_failure() -> Iterator[None]:
    """Removes the datablocks and the rigid body world that the block made if it fails."""
    before, had_world = datablocks(), access.scene().rigidbody_world is not None
    try:
        yield
    except BaseException:
        remove_all(datablocks() - before)
        if access.scene().rigidbody_world and not had_world:
            bpy.ops.rigidbody.world_remove()
        raise


def select_only(objects: list[bpy.types.Object], active: bpy.types.Object | None) -> None:
    layer = access.view_layer()
    layer.update()
    for selected in list(layer.objects.selected):
        selected.select_set(False)
    for chosen in objects:
        chosen.select_set(True)
    layer.objects.active = active


def hide_all(objects: Collection[bpy.types.Object]) -> None:
    """Hides objects in the viewport. It may change the selection."""
    # Each `hide_set` has Blender go through all objects; the 3D viewport's operator does so once.
    windows = access.window_manager().windows if len(objects) > FEW_OBJECTS else ()
    views = ((window, area) for window in windows for area in window.screen.areas if area.type == "VIEW_3D")
    if view := next(views, None):
        scene, layer = access.scene(), access.view_layer()
        select_only([obj for obj in objects if obj.visible_get()], layer.objects.active)
        with bpy.context.temp_override(window=view[0], area=view[1], scene=scene, view_layer=layer):
            bpy.ops.object.hide_view_set()
    for obj in [obj for obj in objects if not obj.hide_get()]:
        obj.hide_set(True)


def set_mode(mode: Any) -> None:
    active = access.view_layer().objects.active
    if active and active.mode != mode:
        with bpy.context.temp_override(active_object=active, object=active):
            bpy.ops.object.mode_set(mode=mode)


@contextmanager
def edit_in(scene: bpy.types.Scene, obj: bpy.types.Object) -> Iterator[None]:
    """Has an object of a scene of our own in Edit Mode for the block."""
    layer = scene.view_layers[0]
    layer.objects.active = obj
    with bpy.context.temp_override(scene=scene, view_layer=layer, edit_object=obj):
        set_mode("EDIT")
        try:
            yield
        finally:
            set_mode("OBJECT")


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


@contextmanager
def collect_rarely() -> Iterator[None]:
    """Slows Python's collector, which would search the objects made for each node or vertex for cycles."""
    before = gc.get_threshold()
    gc.set_threshold(NEW_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*before)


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
