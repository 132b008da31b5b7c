"""A scene of our own, in which objects are evaluated without touching the user's frame or selection."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy

from . import access, compat
from .state import remove_all


class TempScene:
    """A scene of our own, in which objects are evaluated without touching the user's frame or selection."""

    def __init__(self) -> None:
        source = access.scene()
        self.scene = bpy.data.scenes.new("io_ovmesh workshop")
        self.scene.render.fps, self.scene.render.fps_base = source.render.fps, source.render.fps_base
        for name in ("use_simplify", "simplify_subdivision"):
            setattr(self.scene.render, name, getattr(source.render, name))
        # Drivers, simulations and Geometry Nodes read these from whichever scene they are in.
        for name in ("frame_start", "frame_end", "gravity", "use_gravity", "camera"):
            setattr(self.scene, name, getattr(source, name))
        self.scene.unit_settings.scale_length = source.unit_settings.scale_length
        for name, value in cast("Any", source).items():
            if not hasattr(value, "keys"):  # Groups hold the settings of add-ons.
                self.scene[name] = value
        if (data := source.animation_data) and data.action:
            compat.assign_action(self.scene.animation_data_create(), data.action, compat.slot_of(data))
        self.frame = source.frame_current + source.frame_subframe
        self.temporary: list[bpy.types.ID] = [self.scene]

    def add(self, obj: bpy.types.Object) -> None:
        self.scene.collection.objects.link(obj)

    def temp_copy(self, obj: bpy.types.Object) -> bpy.types.Object:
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
def temp_scene() -> Iterator[TempScene]:
    temp = TempScene()
    try:
        yield temp
    finally:
        remove_all(temp.temporary)
