"""Exports a scene."""

from collections.abc import Sequence

import bpy

from .run import ExportRun


def export_scene(objects: Sequence[bpy.types.Object], run: ExportRun) -> None:
    raise NotImplementedError
