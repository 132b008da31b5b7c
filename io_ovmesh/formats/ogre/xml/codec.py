"""Ogre meshes and skeletons as XML."""

from typing import BinaryIO

from ....model.mesh import Mesh
from ....model.report import Report
from ....model.skeleton import Skeleton
from ...common.parallel_map import ParallelMap
from ...common.xml_input import naming_lines, parse_xml, root_of
from ...common.xml_output import XmlWriter
from .mesh_reader import read_mesh_xml
from .mesh_writer import write_mesh_xml
from .skeleton import read_skeleton_xml, write_skeleton_xml


def read_xml(file: BinaryIO, encoding: str, report: Report, parallel_map: ParallelMap | None) -> Mesh | Skeleton:
    if root_of(file, ("mesh", "skeleton"), encoding).tag == "mesh":
        return read_mesh_xml(file, encoding, report, parallel_map)
    with naming_lines(file, encoding):
        return read_skeleton_xml(parse_xml(file, ("skeleton",), encoding), report)


def write_xml(file: BinaryIO, asset: Mesh | Skeleton) -> None:
    if isinstance(asset, Mesh):
        write_mesh_xml(XmlWriter(file), asset)
    else:
        write_skeleton_xml(XmlWriter(file), asset)
