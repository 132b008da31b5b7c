"""Gives a `.blend` that was never saved an id, by which it knows its exports. The first file saved from it keeps it."""

import os
from functools import cache

import bpy

from .properties import settings_of


@cache
def id_until_next_load() -> str:
    return os.urandom(8).hex()


def mark_of(path: str) -> str:
    from ...files.digests import digest  # Registering is spared loading hashlib.

    return digest(os.fsencode(os.path.realpath(path)))[:16] + ":"


def unsaved_id() -> str:
    """Returns the open file's id; empty for a copy under another name, which is another source."""
    if not bpy.data.filepath:
        return id_until_next_load()
    mark, stored = mark_of(bpy.data.filepath), (settings_of(scene).unsaved_id for scene in bpy.data.scenes)
    return next((text.removeprefix(mark) for text in stored if text.startswith(mark)), "")


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _store_id(path: str, *_: object) -> None:
    if path and not bpy.data.filepath and id_until_next_load.cache_info().currsize:
        for scene in (scene for scene in bpy.data.scenes if not scene.library):
            settings_of(scene).unsaved_id = mark_of(path) + id_until_next_load()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _forget_id(*_: object) -> None:
    id_until_next_load.cache_clear()


CALLBACKS = ((bpy.app.handlers.save_pre, _store_id), (bpy.app.handlers.load_post, _forget_id))
