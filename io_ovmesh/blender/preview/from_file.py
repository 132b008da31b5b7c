"""Takes a mesh file straight to the engine's buffers, and leaves no datablock."""

from pathlib import Path

from ...formats.files import read_as
from ...geometry.axes import Space
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.report import Report
from .content import Content
from .looks import looks_of_file
from .options import FileOptions


def read_content(path: Path, options: FileOptions, unit_size: float = 1.0) -> Content:
    report = Report()
    mesh = read_as(Mesh, path, options, report)
    content = Content(path.name, mesh, Space(options.axes, unit_size))
    if not content.parts:
        raise OvmeshError("the mesh has no triangles, and the engine layout holds nothing else", path)
    for submesh in mesh.submeshes:
        report.warn("Lines and points are not drawn", submesh.material, submesh.operation.corners < 3)
    content.looks = looks_of_file(content.material_names, path, options, report)
    content.warnings = report.lines()
    return content
