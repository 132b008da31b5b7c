"""The material of each submesh."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import bpy

from ...files.lookup import ResourceFinder
from ...formats.materials.catalogue import Found, catalogue_of
from ...formats.materials.looks import look_of
from ...formats.materials.own_scripts import short_digest
from ...formats.materials.references import BUILT_IN, named, to_plain
from ...model.material import Material
from ...model.mesh import Mesh, Submesh
from ...model.options import ImportOptions
from ...model.report import Report
from ...model.vertices import COLOUR
from ..materials.building import build_material
from ..materials.images import ImageLoader
from ..materials.memory import MaterialMemory, shown_of
from ..materials.reading import MaterialReader
from ..names import fitted, name_in_file, printable, remember_name
from ..origins import store_origin
from ..properties import settings_of

PLACEHOLDER_COLOUR = (0.8, 0.8, 0.8)


class MaterialImporter:
    """Meshes share a material, also with earlier imports, only if both name and definition agree."""

    def __init__(self, options: ImportOptions, finder: ResourceFinder, report: Report) -> None:
        self._options, self._report = options, report
        self._catalogue = catalogue_of(finder, options.encoding)
        self._images, self._reader = ImageLoader(), MaterialReader()
        self._asked: dict[object, bpy.types.Material] = {}
        self._warned: set[tuple[str, str]] = set()
        self._existing: dict[tuple[str, str], bpy.types.Material] = {}
        for material in bpy.data.materials:
            if memory := MaterialMemory.of(material):
                self._existing.setdefault((name_in_file(material), memory.source), material)

    def material_of(self, submesh: Submesh, mesh: Mesh) -> bpy.types.Material | None:
        has_colours = any(element.channel == COLOUR for element in mesh.geometry_of(submesh).elements)
        return self.material_named(submesh.material, mesh.path, dict(submesh.texture_aliases), has_colours)

    def material_named(
        self, name: str, beside: Path | None, aliases: Mapping[str, str] | None = None, has_colours: bool = True
    ) -> bpy.types.Material | None:
        """`beside` is the file that names it; a mesh that is in no file means Blender's own materials."""
        if not name:
            return None
        if beside is None and (own := next((m for m in bpy.data.materials if name_in_file(m) == name), None)):
            return own
        question = name, beside, tuple((aliases or {}).items()), has_colours
        if question not in self._asked:
            searches = beside is not None and self._options.import_materials
            found = self._catalogue.find(("material", name), beside, self._report) if beside and searches else None
            if found and beside:
                look = look_of(found, self._catalogue, beside, aliases)
                # Blender takes a colour attribute that is missing for black, and Ogre for white.
                look = replace(look, name=name, vertex_colour=look.vertex_colour and has_colours)
                self._asked[question] = self._defined(look, found, beside)
            else:
                self._warn_once(
                    "Materials were not found, and keep their names", name, searches and name not in BUILT_IN
                )
                unlit = name == "BaseWhiteNoLighting"
                self._asked[question] = self._made(Material(name, PLACEHOLDER_COLOUR, unlit=unlit), MaterialMemory())
        return self._asked[question]

    def _warn_once(self, kind: str, subject: str, happens: bool) -> None:
        if happens and (kind, subject) not in self._warned:
            self._warned.add((kind, subject))
            self._report.warn(kind, subject)

    def _defined(self, look: Material, found: Found, beside: Path) -> bpy.types.Material:
        entries = self._catalogue.with_needs(found, beside, self._report)
        files = [self._catalogue.files_of(entry, beside) for entry in entries]
        files[0] |= {texture.name: texture.path for texture in look.textures().values()}
        for name, path in files[0].items():
            self._warn_once("Textures were not found, and keep their names", name, path is None)
        memory = MaterialMemory(
            [to_plain(named(found.definition, look.name)), *(to_plain(entry.definition) for entry in entries[1:])],
            [{name: str(path) if path else None for name, path in some.items()} for some in files],
            {role: texture.name for role, texture in look.textures().items()},
        )
        memory.source = short_digest(json.dumps([*asdict(memory).values(), look.vertex_colour]).encode())
        is_new = (look.name, memory.source) not in self._existing
        material = self._made(look, memory)
        if is_new:
            settings_of(material).script = printable(found.script.path.name)
            store_origin(settings_of(material), found.script.path, self._catalogue.finder, beside)
        return material

    def _made(self, look: Material, memory: MaterialMemory) -> bpy.types.Material:
        key = look.name, memory.source
        if key not in self._existing:
            material = self._existing[key] = bpy.data.materials.new(fitted(look.name))
            remember_name(material, look.name)
            build_material(material, look, self._images)
            unread = Report()
            memory.shown = shown_of(self._reader.read(material, unread), unread)
            memory.store(material)
        return self._existing[key]
