"""Ogre meshes and skeletons, binary or XML, from and to open files."""

import codecs
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...files.resource_finder import ResourceFinder, split_search_folders
from ...files.zip_paths import through_zips
from ...geometry.bad_indices import drop_bad_indices
from ...geometry.derived_data import mark_as_read
from ...geometry.vertex_layout import apply_layout
from ...model.budgets import limit_expansion
from ...model.choices import ByteOrder
from ...model.errors import OvmeshError, about_file
from ...model.mesh import Mesh
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.skeleton import MAX_BONES, Skeleton
from ...model.validation import validate_mesh, validate_skeleton
from ..common.parallel_map import ParallelMap
from ..common.xml_output import XmlWriter
from . import engine_limits, skeleton_limits, version_limits
from .binary.chunks import BYTE_ORDER_OF_START, ChunkReader, ChunkWriter
from .binary.mesh_reader import read_mesh
from .binary.mesh_writer import write_mesh
from .binary.skeleton import read_skeleton, write_skeleton
from .versions import SKELETON_HEADERS, VERSIONS, version_to_write

LFS_POINTER = b"version https://git-lfs"
XML_PADDING = codecs.BOM_UTF8 + codecs.BOM_UTF16_LE + b"\0 \t\r\n"


def read_ogre(
    file: BinaryIO,
    encoding: str,
    report: Report,
    parallel_map: ParallelMap | None = None,
    skip_bad_indices: bool = False,
) -> Mesh | Skeleton:
    """Goes by the content, whatever the file is called."""
    start, size = file.read(256), file.seek(0, os.SEEK_END)
    file.seek(0)
    asset: Mesh | Skeleton
    if start[:2] in BYTE_ORDER_OF_START and start[2:3] == b"[":
        reader = ChunkReader(file.read(), encoding, report)
        asset = read_skeleton(reader) if reader.header.startswith("[Serializer") else read_mesh(reader)
    elif start.lstrip(XML_PADDING).startswith(b"<"):
        asset = _read_xml(file, encoding, report, parallel_map)
    elif start.startswith(LFS_POINTER):
        raise OvmeshError("this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`")
    elif not start:
        raise OvmeshError("the file is empty")
    else:
        cause = f"not an Ogre mesh or skeleton: it starts with {start[:16]!r}, perhaps being another program's file"
        raise OvmeshError(cause, place="byte 0")
    if isinstance(asset, Skeleton):
        validate_skeleton(asset)
    else:
        limit_expansion(asset, size)
        if skip_bad_indices:
            drop_bad_indices(asset, Path(getattr(file, "name", "")).name, report)
        validate_mesh(asset)
        mark_as_read(asset)
    return asset


def _read_xml(file: BinaryIO, encoding: str, report: Report, parallel_map: ParallelMap | None) -> Mesh | Skeleton:
    from ..common.xml_input import naming_lines, parse_xml, root_of  # Binary files are spared the time to load lxml.
    from .xml.mesh_reader import read_mesh_xml
    from .xml.skeleton import read_skeleton_xml

    if root_of(file, ("mesh", "skeleton"), encoding).tag == "mesh":
        return read_mesh_xml(file, encoding, report, parallel_map)
    with naming_lines(file, encoding):
        return read_skeleton_xml(parse_xml(file, ("skeleton",), encoding), report)


def read_ogre_file(path: Path, encoding: str) -> Mesh | Skeleton:
    """Reads a file only to learn from it, and so reports nothing."""
    with about_file(path := through_zips(path)), path.open("rb") as file:
        asset = read_ogre(file, encoding, Report(), skip_bad_indices=True)
    asset.path = path.absolute()
    return asset


@np.errstate(all="ignore")  # A file's NaNs pass through; `ovmesh check` is what reports them.
def write_ogre(file: BinaryIO, asset: Mesh | Skeleton, as_xml: bool, options: WriteOptions, report: Report) -> None:
    byte_order = asset.byte_order if options.byte_order == ByteOrder.AUTO else options.byte_order.lower()
    engine = options.resolved.engine
    if isinstance(asset, Skeleton):
        validate_skeleton(asset)
        if len(asset.bones) > MAX_BONES:
            raise OvmeshError(f"the skeleton has {len(asset.bones)} bones, and Ogre allows {MAX_BONES}")
        if engine:
            read = partial(read_ogre_file, encoding=options.encoding)
            folders = split_search_folders(options.search_folders)
            finder = ResourceFinder(report, folders if asset.links else (), options.known_game)
            asset = skeleton_limits.limit_to_engine(asset, engine, finder, read, report)
        if as_xml:
            from .xml.skeleton import write_skeleton_xml

            write_skeleton_xml(XmlWriter(file), asset)
        else:
            skeleton = skeleton_limits.limit_to_version(asset, options.resolved.version, report)
            header = SKELETON_HEADERS[skeleton.version or "1.80"]
            writer = ChunkWriter(header, byte_order, options.encoding)
            write_skeleton(writer, skeleton)
            file.write(writer.data)
        return
    validate_mesh(asset)
    version = VERSIONS[options.resolved.version or version_to_write(asset.version)]
    if options.half_floats or options.qtangents:
        from .element_packing import find_obstacle

        if obstacle := find_obstacle(None if as_xml else version, byte_order, options):
            report.warn(f"Full floats were written in place of half floats and packed normals, since {obstacle}")
            options = replace(options, half_floats=False, qtangents=False)
    # Only a QTangent needs a tangent.
    layout = replace(options, qtangents=False) if options.qtangents and not version.next_layout else options
    mesh = engine_limits.fill_empty_lods(apply_layout(asset, layout, report))
    if engine:
        mesh = engine_limits.limit_to_engine(mesh, engine, report)
    if options.resolved.binormals:
        mesh = engine_limits.orient_binormals(mesh, options.resolved.binormals)
    if as_xml:
        from .xml.mesh_writer import write_mesh_xml

        write_mesh_xml(XmlWriter(file), version_limits.limit_to_xml(mesh, report))
        return
    mesh = version_limits.limit_to_version(mesh, version, byte_order, options, report)
    writer = ChunkWriter(version.header, byte_order, options.encoding)
    write_mesh(writer, mesh, version, bounds_first=bool(engine and engine.uses_hlms))
    file.write(writer.data)
