"""Registers the extension. It imports neither numpy nor lxml, so that Blender starts fast."""

import bpy

from .common import properties, unsaved_files
from .ui import (
    clip_list,
    ogre_operators,
    overload_operators,
    panels,
    preview_operators,
    preview_panels,
    preview_settings,
    reports,
)

MODULES = (
    properties,
    unsaved_files,
    reports,
    ogre_operators,
    panels,
    overload_operators,
    preview_settings,
    preview_operators,
    preview_panels,
    clip_list,
)
_commands: list[object] = []


def _command(arguments: list[str]) -> int:
    from .cli.command import run_command

    return run_command(arguments)


def register() -> None:
    for module in MODULES:
        module.register()
    _commands.append(bpy.utils.register_cli_command("ovmesh", _command))  # type: ignore[func-returns-value]


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
    for module in reversed(MODULES):
        module.unregister()
