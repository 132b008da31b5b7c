"""Takes a mesh file straight to the engine's buffers, and leaves no datablock."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import gpu

from ...files.lookup import ResourceFinder
from ...formats.files import read_as
from ...formats.materials.catalogue import catalogue_of
from ...formats.materials.looks import look_of
from ...formats.materials.references import BUILT_IN
from ...geometry.axes import Space
from ...model.errors import OvmeshError
from ...model.material import Texture
from ...model.mesh import Mesh, Submesh
from ...model.report import Report
from ..compat import start_gpu
from ..materials.images import ImageLoader
from ..origins import search_folders_of
from ..state import remove_all
from .content import Content, Look
from .looks import NOT_LOADED, NOT_ON_FIRST_UVS, mapped_look, plain_look
from .options import FileOptions


def read_content(path: Path, options: FileOptions, unit_size: float = 1.0) -> Content:
    report = Report()
    mesh = read_as(Mesh, path, options, report)
    content = Content(path.name, mesh, Space(options.axes, unit_size))
    if not content.parts:
        raise OvmeshError("the mesh has no triangles, and the engine layout holds nothing else", path)
    for submesh in mesh.submeshes:
        report.warn("Lines and points are not drawn", submesh.material, submesh.operation.corners < 3)
    content.looks = _looks([mesh.submeshes[part.material_index] for part in content.parts], path, options, report)
    content.warnings = report.lines()
    return content


def _looks(submeshes: Sequence[Submesh], path: Path, options: FileOptions, report: Report) -> list[Look]:
    catalogue = catalogue_of(ResourceFinder(report, search_folders_of(options.search_folders)), options.encoding)
    uploaded = cache(lambda texture: _uploaded(texture, report))

    @cache
    def look(name: str, aliases: tuple[tuple[str, str], ...]) -> Look:
        found = catalogue.find(("material", name), path, report)
        if found is None:
            report.warn("Materials were not found", name, name not in ("", *BUILT_IN))
            return Look()
        material = look_of(found, catalogue, path, dict(aliases))
        texture = material.normal_texture
        if texture is None or texture.uv_set:
            report.warn(NOT_ON_FIRST_UVS, name, texture is not None)
            return plain_look(material)
        return mapped_look(material, texture, uploaded(Texture(texture.name, texture.path)))

    return [look(submesh.material, tuple(submesh.texture_aliases)) for submesh in submeshes]


def _uploaded(texture: Texture, report: Report) -> Any:
    """None without a GPU. Only an image gives a texture with mipmaps, and the texture outlives it."""
    known = set(bpy.data.images)
    try:
        image: Any = ImageLoader().image_of(texture, is_data=True) if texture.found else None
        if image is None or not image.size[0]:
            report.warn(NOT_LOADED, texture.name)
            return None
        start_gpu()  # Without a context, `from_image` crashes Blender.
        return gpu.texture.from_image(image)
    except OvmeshError:
        return None
    finally:
        remove_all([image for image in bpy.data.images if image not in known])
