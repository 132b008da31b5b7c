"""The colour and normal map of a Blender material, or of a material that a file names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...model.report import Report
from ..memory import normal_map_of
from .content import Look, key_of
from .options import FileOptions


def look_of_material(material: Any, report: Report) -> Look:
    node = normal_map_of(material)
    links = node.inputs["Color"].links if node else ()
    image = getattr(links[0].from_node, "image", None) if links else None
    return Look(tuple(material.diffuse_color[:3]), image and key_of(image))


def looks_of_file(names: Sequence[str], path: Path, options: FileOptions, report: Report) -> list[Look]:
    return [Look()] * len(names)
