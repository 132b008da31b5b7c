"""The preview's settings, and the switch that starts and ends the overlay. Until then nothing heavy is imported."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, PointerProperty

from ..preview.options import Style
from .option_properties import with_options

if TYPE_CHECKING:
    from ..preview.overlay import Overlay

_running: list["Overlay"] = []


def running_overlay() -> "Overlay | None":
    return _running[0] if _running else None


def start_overlay() -> "Overlay":
    from ..preview.overlay import Overlay

    if not _running:
        _running.append(Overlay())
    return _running[0]


def _stop() -> None:
    if _running:
        _running.pop().close()


def _set_enabled(_settings: Any, enabled: bool) -> None:
    if enabled:
        start_overlay()
    else:
        _stop()


@with_options(Style)
class PreviewSettings(bpy.types.PropertyGroup):
    # Not stored, so that it cannot disagree with what runs.
    enabled: BoolProperty(
        name="Engine Preview",
        description="Draw objects from the vertex buffers that the engine would get",
        get=lambda _settings: bool(_running),
        set=_set_enabled,
    )
    scope: EnumProperty(
        name="Objects",
        description="Which objects are previewed",
        items=[
            ("SELECTED", "Selected", "The selected objects. An armature brings its meshes"),
            ("VISIBLE", "Visible", "Every visible object"),
        ],
    )
    scene_lights: BoolProperty(
        name="Scene Lights",
        description="Light the Engine view with the scene's lights and world. Without any, it has a headlight",
        default=True,
    )
    all_volumes: BoolProperty(name="On All Models", description="Draw spheres and boxes on more than the active model")


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _on_load(*_: Any) -> None:
    _stop()


# The window manager holds the settings, so that they are neither undone nor seen by the dependency graph.
PROPERTIES = ((bpy.types.WindowManager, "ovmesh_preview", PointerProperty(type=PreviewSettings)),)  # type: ignore[func-returns-value]
CALLBACKS = ((bpy.app.handlers.load_pre, _on_load),)
unregister = _stop
