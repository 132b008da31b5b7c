"""Registers the extension. It imports neither numpy nor lxml, so that Blender starts fast."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec

import bpy

from ..model.errors import OvmeshError
from .common import properties, unsaved_files
from .ui import (
    attach_operators,
    clip_list,
    collider_panel,
    export_again,
    ogre_operators,
    overload_operators,
    overload_panel,
    panels,
    preferences,
    preview_operators,
    preview_panels,
    preview_settings,
    reports,
    zip_members,
)

MODULES = (
    properties,
    unsaved_files,
    reports,
    preferences,
    zip_members,
    ogre_operators,
    panels,
    overload_operators,
    export_again,
    overload_panel,
    preview_settings,
    preview_operators,
    preview_panels,
    attach_operators,
    clip_list,
    collider_panel,
)
_commands: list[object] = []


def _command(arguments: list[str]) -> int:
    from .cli.command import run_command

    return run_command(arguments)


def _require_lxml() -> None:
    """Raises if lxml is missing, since Blender silently skips a wheel that is for another system."""
    package = find_spec("lxml")
    if not (package and PathFinder.find_spec("lxml.etree", package.submodule_search_locations)):
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        raise OvmeshError(
            f"io_ovmesh needs lxml, and this Blender has none for its Python {python}. Uninstall the extension, "
            "and install the release zip that is named for your system and processor, which holds lxml"
        )


def register() -> None:
    _require_lxml()
    for module in MODULES:
        module.register()
    _commands.append(bpy.utils.register_cli_command("ovmesh", _command))  # type: ignore[func-returns-value]


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
    for module in reversed(MODULES):
        module.unregister()
