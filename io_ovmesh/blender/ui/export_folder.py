"""The folder in which the export dialog opens."""

import os
from pathlib import Path

import bpy

from ..common import access
from ..common.origins import Origin


def folder_to_offer(obj: bpy.types.Object, otherwise: str) -> str:
    """Returns, with a closing slash, the folder that an object's mesh was imported from, if that is still there."""
    file = Origin.of(access.mesh_of(obj)).file
    return f"{Path(file).parent}".rstrip(os.sep) + os.sep if file and Path(file).parent.is_dir() else otherwise
