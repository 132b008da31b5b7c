"""Imports a scene."""

import bpy

from ...model.scene import Scene
from .run import ImportRun


def import_scene(scene: Scene, name: str, run: ImportRun) -> bpy.types.Object:
    raise NotImplementedError
