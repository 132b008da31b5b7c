"""Context managers that leave the user's file as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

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
def all_or_nothing() -> Iterator[None]:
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
def edits_applied() -> Iterator[None]:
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


class Workshop:
    """A scene of our own, in which objects are evaluated without touching the user's frame or selection."""

    def __init__(self) -> None:
        source = access.scene()
        self.scene = bpy.data.scenes.new("io_ovmesh workshop")
        self.scene.render.fps, self.scene.render.fps_base = source.render.fps, source.render.fps_base
        for name in ("use_simplify", "simplify_subdivision"):
            setattr(self.scene.render, name, getattr(source.render, name))
        self.frame = source.frame_current + source.frame_subframe
        self.temporary: list[bpy.types.ID] = [self.scene]

    def add(self, obj: bpy.types.Object) -> None:
        self.scene.collection.objects.link(obj)

    def stand_in(self, obj: bpy.types.Object) -> bpy.types.Object:
        """A copy that may be changed at will, shape keys included."""
        copy = obj.copy()
        self.temporary.append(copy)
        if getattr(obj.data, "shape_keys", None):
            data = copy.data = access.mesh_of(obj).copy()
            self.temporary.append(data)
        copy.hide_viewport = False
        self.add(copy)
        return copy

    def evaluate(self, frame: float | None = None) -> bpy.types.Depsgraph:
        whole, part = divmod(self.frame if frame is None else frame, 1)
        self.scene.frame_set(int(whole), subframe=part)
        return cast("bpy.types.Depsgraph", self.scene.view_layers[0].depsgraph)


@contextmanager
def workshop() -> Iterator[Workshop]:
    shop = Workshop()
    try:
        yield shop
    finally:
        remove_all(shop.temporary)


def frames_per_second() -> float:
    render = access.scene().render
    return render.fps / render.fps_base


@contextmanager
def changed(holder: Any, **values: object) -> Iterator[None]:
    """Sets attributes for the block."""
    before = {name: getattr(holder, name) for name in values if getattr(holder, name) != values[name]}
    try:
        for name in before:
            setattr(holder, name, values[name])
        yield
    finally:
        for name, value in before.items():
            setattr(holder, name, value)
