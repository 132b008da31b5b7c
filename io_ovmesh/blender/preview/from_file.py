"""Takes a mesh file straight to the engine's buffers, and leaves no datablock."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...files.collision_files import find_collision_file
from ...files.resource_finder import ResourceFinder
from ...formats.assets import read_as
from ...formats.ogre.material.inheritance import with_aliases
from ...formats.ogre.material.script_index import script_index_of
from ...formats.ogre.material.to_material import find_texture_file, samplers_of, to_material
from ...geometry.axes import Space
from ...model.collision import Collision
from ...model.errors import OvmeshError
from ...model.material import BUILT_IN, Statement, Texture
from ...model.mesh import Mesh, Operation
from ...model.report import Report
from ..common.collision_metadata import to_collision_file
from ..common.origins import search_folders_of
from .colliders import Outline, PlacedOutline, outlines_of_file
from .content import PlacedMesh, PreviewMaterial, PreviewMesh
from .engine_materials import BASE_WHITE, EngineMaterial, load_material
from .materials import NOT_ON_FIRST_UVS, normal_mapped_material, plain_material
from .options import FileOptions
from .textures import LoadedTexture, TextureLoader


class FilePreview:
    """A mesh file, whose levels of detail are built when they are first asked for."""

    def __init__(self, path: Path, options: FileOptions, unit_size: float = 1.0) -> None:
        self.path, self.options, self.space = path, options, Space(options.axes, unit_size)
        self.matrix = np.eye(4)
        self._report, self._loader = Report(), TextureLoader()
        self._finder = ResourceFinder(self._report, search_folders_of(options.search_folders), options.known_game)
        self._scripts = script_index_of(self._finder, options.encoding)
        self._materials: dict[object, tuple[PreviewMaterial, EngineMaterial]] = {}
        self.mesh = read_as(Mesh, path, options, self._report)
        for submesh in self.mesh.submeshes:
            self._report.warn("Lines and points are not drawn", submesh.material, submesh.operation.corners < 3)
        self._outlines = self._read_colliders()
        self.content = self._build(self.mesh)
        if not self.content.parts:
            raise OvmeshError("the mesh has no triangles, and the engine layout holds nothing else", path)
        self._levels = {0: self.content}

    def show_level(self, number: int) -> None:
        """Makes a level the content, or else the last. Do not call it while drawing."""
        number = min(number, len(self.mesh.lods))
        if number not in self._levels:
            level = self._levels[number] = self._build(self._level_mesh(number))
            level.level, level.level_value = number, self.mesh.lods[number - 1].value
        self.content = self._levels[number]

    def placed(self) -> PlacedMesh:
        return PlacedMesh(self.content, self.matrix, volumes=self._levels[0].stored_volumes)

    def outlines(self) -> list[PlacedOutline]:
        return [PlacedOutline(outline, self.matrix) for outline in self._outlines]

    def _read_colliders(self) -> list[Outline]:
        try:
            if path := find_collision_file(self.path, self._finder):
                collision = read_as(Collision, path, self.options, self._report)
                return outlines_of_file(collision, np.linalg.inv(to_collision_file(self.space.to_file)))
        except OvmeshError as error:
            self._report.warn(str(error))
        return []

    def _level_mesh(self, number: int) -> Mesh:
        lod, full = self.mesh.lods[number - 1], replace(self.mesh, lods=[], edge_lists=None)
        if lod.mesh_name is None:
            # A submesh with no indices would draw all of its vertices.
            submeshes = [
                replace(submesh, indices=indices, operation=submesh.operation if len(indices) else Operation.POINT_LIST)
                for submesh, indices in zip(full.submeshes, lod.indices, strict=True)
            ]
            return replace(full, submeshes=submeshes)
        try:
            if path := self._finder.find_ogre_file(lod.mesh_name, self.path):
                return read_as(Mesh, path, self.options, self._report)
        except OvmeshError as error:
            self._report.warn(str(error))
        self._report.warn("Levels of detail that could not be read show the full mesh", lod.mesh_name)
        return full

    def _build(self, mesh: Mesh) -> PreviewMesh:
        content = PreviewMesh(self.path.name, mesh, self.space)
        submeshes = [mesh.submeshes[part.material_index] for part in content.parts]
        keys = [(submesh.material, tuple(submesh.texture_aliases)) for submesh in submeshes]
        for name, aliases in (key for key in keys if key not in self._materials):
            self._materials[name, aliases] = self._read_material(name, dict(aliases))
        content.materials = [self._materials[key][0] for key in keys]
        content.engine_materials = [self._materials[key][1] for key in keys]
        content.warnings = self._report.lines()
        return content

    def _read_material(self, name: str, aliases: dict[str, str]) -> tuple[PreviewMaterial, EngineMaterial]:
        found = self._scripts.find(("material", name), self.path, self._report)
        if found is None:
            self._report.warn("Materials were not found", name, name not in ("", *BUILT_IN))
            return PreviewMaterial(), load_material(BASE_WHITE, {}, lambda _: None)

        def load(texture: str) -> LoadedTexture | None:
            path = find_texture_file(texture, found, self._scripts, self.path)
            return self._loader.load(Texture(path.name, path)) if path else None

        definition = found.definition
        definition = with_aliases(definition, aliases) if isinstance(definition, Statement) else definition
        drawn = load_material(definition, samplers_of(found, self._scripts), load)
        self._report.extend(drawn.report)
        material = to_material(found, self._scripts, self.path, aliases)
        texture = material.normal_texture
        if texture is None or texture.uv_set:
            self._report.warn(NOT_ON_FIRST_UVS, name, texture is not None)
            return plain_material(material), drawn
        return normal_mapped_material(material, texture, load(texture.name)), drawn
