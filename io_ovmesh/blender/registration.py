"""Registers the extension. It loads only what menus and panels need, so that Blender starts fast.

Each of `MODULES` adds the Blender classes that it defines, other than bases. It may list `PROPERTIES` as (type, name,
property), and `CALLBACKS` as (menu or list of handlers, function). Its `register` and `unregister` do the rest.
"""

import sys
from contextlib import ExitStack
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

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
)

MODULES = (
    properties,
    unsaved_files,
    reports,
    preferences,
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
_undo = ExitStack()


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


def _register_module(module: Any) -> None:
    for kind in vars(module).values():
        is_own = (
            isinstance(kind, type) and issubclass(kind, bpy.types.bpy_struct) and kind.__module__ == module.__name__
        )
        if is_own and not any(heir.__module__.startswith(__package__ or "") for heir in kind.__subclasses__()):
            bpy.utils.register_class(kind)
            _undo.callback(bpy.utils.unregister_class, kind)
    for holder, name, definition in getattr(module, "PROPERTIES", ()):
        setattr(holder, name, definition)
        _undo.callback(delattr, holder, name)
    for callbacks, function in getattr(module, "CALLBACKS", ()):
        callbacks.append(function)
        _undo.callback(callbacks.remove, function)
    if hasattr(module, "register"):
        module.register()
    if hasattr(module, "unregister"):
        _undo.callback(module.unregister)


def register() -> None:
    _require_lxml()
    for module in MODULES:
        _register_module(module)
    command = bpy.utils.register_cli_command("ovmesh", _command)  # type: ignore[func-returns-value]
    _undo.callback(bpy.utils.unregister_cli_command, command)


def unregister() -> None:
    _undo.close()
