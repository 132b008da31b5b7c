"""The material of each submesh."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import bpy

from ....files.digests import digest_file
from ....files.resource_finder import ResourceFinder
from ....formats.ogre.material.blending import blending_of
from ....formats.ogre.material.own_scripts import short_digest
from ....formats.ogre.material.references import named, to_plain
from ....formats.ogre.material.script_index import FoundDefinition, script_index_of
from ....formats.ogre.material.to_material import to_blending, to_material
from ....model.formula import Blending
from ....model.material import BUILT_IN, Material
from ....model.mesh import Mesh, Submesh
from ....model.options import ImportOptions
from ....model.report import Report
from ....model.vertices import COLOUR
from ...common.blended_nodes import digest_nodes
from ...common.images import ImageLoader
from ...common.material_metadata import MaterialMetadata, snapshot_material
from ...common.material_reader import MaterialReader
from ...common.names import blender_name, name_in_file, printable, store_name
from ...common.origins import store_origin
from ...common.properties import settings_of
from .nodes import build_material

PLACEHOLDER_COLOUR = (0.8, 0.8, 0.8)


def _digest_of(path: Path) -> str:
    with suppress(OSError):
        return digest_file(path)
    return ""


class MaterialImporter:
    """Meshes share a material, also with earlier imports, only if both name and definition agree."""

    def __init__(self, options: ImportOptions, finder: ResourceFinder, report: Report) -> None:
        self._options, self._report = options, report
        self._script_index = script_index_of(finder, options.encoding)
        self._images, self._reader = ImageLoader(), MaterialReader()
        self._digest_of = cache(_digest_of)
        self._asked: dict[object, bpy.types.Material] = {}
        self._warn_once = cache(report.warn)
        self._existing: dict[tuple[str, str], bpy.types.Material] = {}
        for material in bpy.data.materials:
            if metadata := MaterialMetadata.find(material):
                self._existing.setdefault((name_in_file(material), metadata.source), material)

    def material_of(self, submesh: Submesh, mesh: Mesh) -> bpy.types.Material | None:
        has_colours = any(element.channel == COLOUR for element in mesh.geometry_of(submesh).elements)
        return self.import_named(submesh.material, mesh.path, dict(submesh.texture_aliases), has_colours)

    def import_named(
        self, name: str, beside: Path | None, aliases: Mapping[str, str] | None = None, has_colours: bool = True
    ) -> bpy.types.Material | None:
        """Imports the material that the file `beside` names; with no file, finds Blender's own."""
        if not name:
            return None
        if beside is None and (own := next((m for m in bpy.data.materials if name_in_file(m) == name), None)):
            return own
        question = name, beside, tuple((aliases or {}).items()), has_colours
        if question not in self._asked:
            searches = beside is not None and self._options.import_materials
            found = self._script_index.find(("material", name), beside, self._report) if beside and searches else None
            if found and beside:
                appearance = to_material(found, self._script_index, beside, aliases)
                # Blender takes a colour attribute that is missing for black, and Ogre for white.
                appearance = replace(appearance, name=name, vertex_colour=appearance.vertex_colour and has_colours)
                blending = to_blending(found, self._script_index, beside, aliases or {}, has_colours)
                blending = None if blending == blending_of(appearance) else blending
                self._asked[question] = self._import_defined(appearance, blending, found, beside)
            else:
                if searches and name not in BUILT_IN:
                    self._warn_once("Materials were not found, and keep their names", name)
                unlit = name == "BaseWhiteNoLighting"
                self._asked[question] = self._build(Material(name, PLACEHOLDER_COLOUR, unlit=unlit), MaterialMetadata())
        return self._asked[question]

    def _import_defined(
        self, appearance: Material, blending: Blending | None, found: FoundDefinition, beside: Path
    ) -> bpy.types.Material:
        entries = self._script_index.with_needs(found, beside, self._report)
        files = [self._script_index.files_of(entry, beside) for entry in entries]
        textures = [*appearance.textures().values(), *(blending.textures() if blending else ())]
        files[0] |= {texture.name: texture.path for texture in textures}
        for name in (name for name, path in files[0].items() if path is None):
            self._warn_once("Textures were not found, and keep their names", name)
        definitions = [named(found.definition, appearance.name), *(entry.definition for entry in entries[1:])]
        metadata = MaterialMetadata(
            list(map(to_plain, definitions)),
            [{name: str(path) if path else None for name, path in some.items()} for some in files],
            {role: texture.name for role, texture in appearance.textures().items()},
        )
        drawn = [formula.digest for formula in vars(blending).values()] if blending else []
        sources = [metadata.definitions, metadata.files, metadata.references, {}, "", appearance.vertex_colour, *drawn]
        metadata.source = short_digest(json.dumps(sources).encode())
        is_new = (appearance.name, metadata.source) not in self._existing
        if is_new:
            metadata.digests = {texture.name: self._digest_of(texture.path) for texture in textures if texture.path}
        material = self._build(appearance, metadata, blending)
        if is_new:
            settings_of(material).script = printable(found.script.path.name)
            store_origin(settings_of(material), found.script.path, self._script_index.finder, beside)
        return material

    def _build(
        self, appearance: Material, metadata: MaterialMetadata, blending: Blending | None = None
    ) -> bpy.types.Material:
        key = appearance.name, metadata.source
        if key not in self._existing:
            material = self._existing[key] = bpy.data.materials.new(blender_name(appearance.name))
            store_name(material, appearance.name)
            build_material(material, appearance, self._images, blending)
            unread = Report()
            metadata.shown = snapshot_material(self._reader.read(material, unread), unread)
            if blending:
                # The roles that the nodes are read in need not be the script's. Each node knows its own texture.
                metadata.references, metadata.blended = {}, digest_nodes(material)
            metadata.store(material)
        return self._existing[key]
