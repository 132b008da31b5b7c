"""Decides what a Blender material goes out as: the definition that it came with, a new one, or only a name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import bpy

from ...formats.materials.dialects import definition_in
from ...formats.materials.ownership import MaterialIdentity
from ...formats.materials.publishing import Offer
from ...formats.materials.references import file_references, from_plain, key_of, named, needed_keys
from ...formats.materials.script_writing import (
    is_more_than_shown,
    script_definition,
    uses_metal_roughness,
    with_settings_of,
)
from ...model.material import Datablock, Definition, Material, Statement, Texture
from ...model.report import Report
from ..origins import Origin
from ..properties import settings_of
from .fitting import TextureFitter
from .memory import MaterialMemory, fingerprints_of, shown_of
from .reading import MaterialReader, with_uv_sets

MISSING = "Textures were not found, so only their names were written"
WRITTEN_ANEW = "Materials were written anew, without the passes, shaders or settings that Blender cannot show"


def needs_generator(statement: Statement) -> bool:
    return any(inner.keyword == "rtshader_system" for inner in statement.walk())


class Dialect(NamedTuple):
    name: str
    is_asked_for: bool
    """False where it only follows from the version that the mesh came in."""

    def takes(self, definition: Definition) -> bool:
        if not self.is_asked_for:
            return True
        if isinstance(definition, Datablock) or definition.keyword == "hlms":
            return self.name == "NEXT"
        return self.name == "RTSS" or (self.name == "FIXED_FUNCTION" and not needs_generator(definition))


@dataclass(frozen=True)
class _Reading:
    look: Material
    unread: Report


class OfferMaker:
    """For one export."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._reader, self._fitter = MaterialReader(), TextureFitter(report)
        self._readings: dict[bpy.types.Material, _Reading] = {}

    def _reading(self, material: bpy.types.Material) -> _Reading:
        if material not in self._readings:
            unread = Report()
            self._readings[material] = _Reading(self._reader.read(material, unread), unread)
        return self._readings[material]

    def uv_sets_used(self, material: bpy.types.Material, uv_sets: Mapping[str, int]) -> tuple[int, ...]:
        look = with_uv_sets(self._reading(material).look, uv_sets)
        return tuple(texture.uv_set for texture in look.textures().values())

    def offer(
        self, material: bpy.types.Material, name: str, dialect: Dialect, uv_sets: Mapping[str, int]
    ) -> Offer | None:
        reading, memory = self._reading(material), MaterialMemory.of(material)
        look = replace(with_uv_sets(reading.look, uv_sets), name=name)
        changed = memory.changed(shown_of(reading.look, reading.unread)) if memory else set()
        old: Definition | None = from_plain(memory.definitions[0]) if memory and memory.definitions else None
        if memory and not changed and old is None:
            return None
        if memory and old and not changed and dialect.takes(old):
            offer = self._with_imported_files(named(old, name), look, memory)
            script = Origin.of(settings_of(material)).file or settings_of(material).script
            offer = replace(offer, script=Path(script) if name == old.name else None)
        else:
            for notice in reading.unread:
                self.report.warn(*notice)
            offer = self._anew(look, dialect, old, changed, memory)
        identity = MaterialIdentity(fingerprints_of(material), material.name_full if bpy.data.filepath else "")
        return replace(offer, identity=identity)

    def _with_imported_files(self, definition: Definition, look: Material, memory: MaterialMemory) -> Offer:
        """The definition with those of the imported files, programs and samplers that it names."""
        # An image may have been packed, moved or found since.
        shown = {memory.references.get(role): texture for role, texture in look.textures().items() if texture.found}
        imported = {key_of(d): (d, p) for d, p in zip(map(from_plain, memory.definitions), memory.files, strict=True)}
        del imported[next(iter(imported))]
        needs: list[Offer] = []

        def offer(user: Definition, paths: Mapping[str, str | None]) -> Offer:
            for key in filter(imported.__contains__, needed_keys(user)):
                need = offer(*imported.pop(key))
                needs.append(need)
            on_disk = {name: Path(path) for name, path in paths.items() if path and Path(path).is_file()}
            found = {name: Texture(path.name, path) for name, path in on_disk.items()}
            found |= {name: shown[name] for name in paths if name in shown}
            for name in paths:
                self.report.warn(MISSING, name, name not in found)
            return Offer(user, found)

        wanted = {name for sets in file_references(definition).values() for names in sets for name in names}
        paths = {name: path for name, path in memory.files[0].items() if name in wanted}
        is_unedited = definition == named(from_plain(memory.definitions[0]), definition.name)
        aliased = {name: texture for name, texture in shown.items() if name and is_unedited and name not in wanted}
        return replace(offer(definition, paths), needs=needs, beside=aliased)

    def _anew(
        self, look: Material, dialect: Dialect, old: Definition | None, changed: set[str], memory: MaterialMemory | None
    ) -> Offer:
        kind = dialect.name
        if old and not dialect.is_asked_for:
            kind = "NEXT" if isinstance(old, Datablock) else "RTSS" if needs_generator(old) else kind
        references: dict[object, str] = {}
        files: dict[str, Texture] = {}

        def referenced(texture: Texture) -> Texture:
            """Two images may have one name."""
            self.report.warn(MISSING, texture.name, not texture.found)
            if not texture.found:
                return texture
            reference = references.setdefault(texture.source, f"{len(references)}/{texture.name}")
            files[reference] = texture
            return replace(texture, name=reference)

        script = old if isinstance(old, Statement) and old.keyword == "material" and kind != "NEXT" else None
        # A fixed-function material stays one, like those around it, until it needs more.
        needs_more = script is None or uses_metal_roughness(script) or look.metallic > 0 or look.roughness_texture
        metal_roughness = kind == "RTSS" and bool(needs_more)
        fitted = self._fitter.fitted(look, kind, metal_roughness).with_textures(referenced)
        if memory is None or script is None:
            self.report.warn(WRITTEN_ANEW, look.name, old is not None)
            return Offer(definition_in(kind, fitted), files)
        new = script_definition(fitted, metal_roughness)
        same = {
            texture.name: memory.references[role]
            for role, texture in fitted.textures().items()
            if role in memory.references
        }
        self.report.warn(WRITTEN_ANEW, look.name, is_more_than_shown(script, look))
        definition = with_settings_of(script, new, changed | {"unlit"} if look.unlit else changed, same)
        kept = self._with_imported_files(definition, look, memory)
        return replace(kept, files={**kept.files, **files})
