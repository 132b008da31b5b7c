"""Registers the extension. It imports neither numpy nor lxml, so that Blender starts fast."""

import bpy

from . import material_properties, properties
from .overload import registration as overload
from .preview import registration as preview
from .ui import ogre_operators, panels, reports

MODULES = (properties, material_properties, reports, ogre_operators, panels, overload, preview)
_commands: list[object] = []


def _command(arguments: list[str]) -> int:
    from .command import run_command

    return run_command(arguments)


def register() -> None:
    for module in MODULES:
        module.register()
    _commands.append(bpy.utils.register_cli_command("ovmesh", _command))  # type: ignore[func-returns-value]


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
    for module in reversed(MODULES):
        module.unregister()
