"""The scripts and textures of a mesh's materials."""

from pathlib import Path

from ...model.mesh import Mesh
from ...model.options import ReadOptions
from ...model.report import Report
from ..resources import ResourceFinder


def material_files(mesh: Mesh, finder: ResourceFinder, options: ReadOptions, report: Report) -> list[Path]:
    return []
