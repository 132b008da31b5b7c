"""Takes a mesh file straight to the engine's buffers, and leaves no datablock."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import gpu

from ...files.lookup import ResourceFinder
from ...formats.assets import read_as
from ...formats.ogre.material.references import BUILT_IN
from ...formats.ogre.material.script_index import script_index_of
from ...formats.ogre.material.to_material import to_material
from ...geometry.axes import Space
from ...model.errors import OvmeshError
from ...model.material import Texture
from ...model.mesh import Mesh, Submesh
from ...model.report import Report
from ..common.compat import start_gpu
from ..common.images import ImageLoader
from ..common.origins import search_folders_of
from ..common.state import remove_all
from .content import PreviewMaterial, PreviewMesh
from .materials import NOT_LOADED, NOT_ON_FIRST_UVS, normal_mapped_material, plain_material
from .options import FileOptions


def read_content(path: Path, options: FileOptions, unit_size: float = 1.0) -> PreviewMesh:
    report = Report()
    mesh = read_as(Mesh, path, options, report)
    content = PreviewMesh(path.name, mesh, Space(options.axes, unit_size))
    if not content.parts:
        raise OvmeshError("the mesh has no triangles, and the engine layout holds nothing else", path)
    for submesh in mesh.submeshes:
        report.warn("Lines and points are not drawn", submesh.material, submesh.operation.corners < 3)
    content.materials = _read_materials(
        [mesh.submeshes[part.material_index] for part in content.parts], path, options, report
    )
    content.warnings = report.lines()
    return content


def _read_materials(
    submeshes: Sequence[Submesh], path: Path, options: FileOptions, report: Report
) -> list[PreviewMaterial]:
    script_index = script_index_of(ResourceFinder(report, search_folders_of(options.search_folders)), options.encoding)
    uploaded = cache(lambda texture: _upload(texture, report))

    @cache
    def appearance(name: str, aliases: tuple[tuple[str, str], ...]) -> PreviewMaterial:
        found = script_index.find(("material", name), path, report)
        if found is None:
            report.warn("Materials were not found", name, name not in ("", *BUILT_IN))
            return PreviewMaterial()
        material = to_material(found, script_index, path, dict(aliases))
        texture = material.normal_texture
        if texture is None or texture.uv_set:
            report.warn(NOT_ON_FIRST_UVS, name, texture is not None)
            return plain_material(material)
        return normal_mapped_material(material, texture, uploaded(Texture(texture.name, texture.path)))

    return [appearance(submesh.material, tuple(submesh.texture_aliases)) for submesh in submeshes]


def _upload(texture: Texture, report: Report) -> Any:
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
