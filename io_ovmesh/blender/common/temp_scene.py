"""A scene of our own, in which objects are evaluated without touching the user's frame or selection."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, TypeVar, cast

import bpy

from . import access, compat
from .state import override_attributes, remove_all

Block = TypeVar("Block", bound=bpy.types.ID)
SCENE_NAME = "io_ovmesh workshop"
REPEATS = 4
"""Of an evaluation in which drivers may lag. About one in 15 does."""
FRAME_PATH = "frame_current"
SIMULATION_SETTINGS = (
    *("gravity", "use_gravity"),
    *("use_custom_simulation_range", "simulation_frame_start", "simulation_frame_end"),
)


class TempScene:
    """A scene of our own, in which objects are evaluated without touching the user's frame or selection."""

    def __init__(self, has_camera: bool) -> None:
        source = access.scene()
        self.scene = bpy.data.scenes.new(SCENE_NAME)
        self.scene.render.fps, self.scene.render.fps_base = source.render.fps, source.render.fps_base
        for name in ("use_simplify", "simplify_subdivision"):
            setattr(self.scene.render, name, getattr(source.render, name))
        # Drivers, simulations and Geometry Nodes read these from whichever scene they are in.
        for name in ("frame_start", "frame_end", *SIMULATION_SETTINGS):
            setattr(self.scene, name, getattr(source, name))
        self.scene.camera = source.camera if has_camera else None
        self.scene.unit_settings.scale_length = source.unit_settings.scale_length
        for name, value in cast("Any", source).items():
            if not hasattr(value, "keys"):  # Groups hold the settings of add-ons.
                self.scene[name] = value
        if (data := source.animation_data) and data.action:
            compat.assign_action(self.scene.animation_data_create(), data.action, compat.slot_of(data))
        self.frame = source.frame_current + source.frame_subframe
        self.simulation_start: int | None = None
        """The frame from which simulations are run, where there are any."""
        self._reached: int | None = None
        self.temporary: list[bpy.types.ID] = [self.scene]

    def add(self, obj: bpy.types.Object) -> None:
        self.scene.collection.objects.link(obj)

    def adopt(self, block: Block) -> Block:
        """Has a datablock removed along with the scene."""
        self.temporary.append(block)
        return block

    def new_object(self, name: str, data: Any) -> bpy.types.Object:
        self.add(obj := self.adopt(bpy.data.objects.new(name, data)))
        return obj

    def temp_copy(self, obj: bpy.types.Object) -> bpy.types.Object:
        """Returns a copy that may be changed at will, shape keys included."""
        copy = self.adopt(obj.copy())
        if getattr(obj.data, "shape_keys", None):
            copy.data = self.adopt(access.mesh_of(obj).copy())
        copy.hide_viewport = False
        self.add(copy)
        return copy

    def evaluate(self, frame: float | None = None) -> bpy.types.Depsgraph:
        """Returns the scene at a frame. A simulation is run up to the nearest whole one, through all before it."""
        frame = self.frame if frame is None else frame
        if self.simulation_start is not None:
            frame = round(frame)  # Between two frames, cloth takes a false step and goes on from that.
            start = self.simulation_start if self._reached is None or frame < self._reached else self._reached + 1
            for between in range(start, frame):
                self.scene.frame_set(between)
            self._reached = frame
        whole, part = divmod(frame, 1)
        self.scene.frame_set(int(whole), subframe=part)
        for _ in range(REPEATS if self._lags else 0):
            self.scene.frame_set(int(whole), subframe=part)
        return cast("bpy.types.Depsgraph", self.scene.view_layers[0].depsgraph)

    @cached_property
    def _lags(self) -> bool:
        """Whether bones may show the last evaluation's drivers, so that a frame must be evaluated again."""
        graph: Any = self.scene.view_layers[0].depsgraph
        return any(compat.has_racing_drivers(block.original) for block in graph.ids)


def _find_targets_on_scene() -> list[bpy.types.DriverTarget]:
    """Returns the drivers' targets that read the frame or an animated property of the user's scene."""
    scene, blocks = access.scene(), cast("Any", bpy.data)
    data = scene.animation_data
    curves = compat.curves_of(data.action, compat.slot_of(data)) if data and data.action else ()
    paths = (FRAME_PATH, *(curve.data_path for curve in curves))
    users = (user for user in blocks.user_map(subset=[scene])[scene] if getattr(user, "animation_data", None))
    variables = (v for user in users for curve in user.animation_data.drivers for v in curve.driver.variables)
    return [t for variable in variables for t in variable.targets if t.id == scene and t.data_path.startswith(paths)]


@contextmanager
def temp_scene(has_camera: bool = True) -> Iterator[TempScene]:
    """Leave the camera out where an operator is to run: that writes animated values back to all in its scene."""
    temp = TempScene(has_camera)
    try:
        with ExitStack() as stack:
            # A graph animates only its own scene, so drivers must read the frame and keyed properties from that.
            for target in _find_targets_on_scene():
                stack.enter_context(override_attributes(target, id=temp.scene))
            yield temp
    finally:
        remove_all(temp.temporary)
