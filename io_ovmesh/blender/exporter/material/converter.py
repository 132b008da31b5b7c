"""Decides what a Blender material goes out as: the definition that it came with, a new one, or only a name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import bpy

from ....files.resource_finder import ResourceFinder
from ....files.zip_paths import is_file, through_zips
from ....formats.ogre.material.dialects import write_definition
from ....formats.ogre.material.library_writer import MaterialOutput
from ....formats.ogre.material.ownership import MaterialIdentity
from ....formats.ogre.material.references import file_references, from_plain, key_of, named, needed_keys
from ....formats.ogre.material.script_writer import (
    is_more_than_shown,
    uses_metal_roughness,
    with_settings_of,
    write_script_material,
)
from ....formats.ogre.material.surface_edits import with_surface_of
from ....formats.ogre.material.texture_layout import TextureLayout
from ....model.choices import Dialect
from ....model.material import Datablock, Definition, Material, Statement, Texture
from ....model.report import Report
from ....textures.convert import TextureConverter
from ...common.blended_nodes import edited_fields, keeps_definition, referenced_textures
from ...common.blender2ogre import is_name_only
from ...common.images import decode_texture
from ...common.material_metadata import MaterialMetadata, fingerprints_of, snapshot_material
from ...common.material_reader import MaterialReader, with_uv_sets
from ...common.origins import Origin
from ...common.properties import settings_of
from ..mesh.merging import MaterialUse

MISSING = "Textures were not found, so only their names were written"
WRITTEN_ANEW = "Materials were written anew, without the passes, shaders or settings that Blender cannot show"


def needs_generator(statement: Statement) -> bool:
    return any(inner.keyword == "rtshader_system" for inner in statement.walk())


def _is_in_scripts_near(script: str, word: bytes) -> bool:
    with suppress(OSError):
        scripts = ResourceFinder(Report()).with_suffix(".material", Path(script)) if script else ()
        return any(word in path.read_bytes() for path in scripts)
    return False


class WantedDialect(NamedTuple):
    name: Dialect
    is_asked_for: bool
    """False where it only follows from the version that the mesh came in."""

    def accepts(self, definition: Definition) -> bool:
        if not self.is_asked_for:
            return True
        if isinstance(definition, Datablock) or definition.keyword == "hlms":
            return self.name == Dialect.NEXT
        return self.name == Dialect.RTSS or (self.name == Dialect.FIXED_FUNCTION and not needs_generator(definition))


class MaterialConverter:
    """For one export."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._layout = TextureLayout(TextureConverter(decode_texture), report)
        self.read = cache(MaterialReader().examine)
        self._game_uses = cache(_is_in_scripts_near)
        self._changed_fields = cache(self._find_changed_fields)

    def _find_changed_fields(self, material: bpy.types.Material) -> set[str]:
        """Returns the fields of an imported material that were edited since."""
        if (metadata := MaterialMetadata.find(material)) is None:
            return set()
        reading, unread = self.read(material), Report()
        reading.report_losses(material.name, unread)
        return edited_fields(material, metadata, metadata.changed_fields(snapshot_material(reading.appearance, unread)))

    def is_written_anew(self, material: bpy.types.Material, dialect: WantedDialect) -> bool:
        """Tells whether it goes out as its nodes are, and not as the name or definition that it came with."""
        if is_name_only(material):
            return False
        metadata = MaterialMetadata.find(material)
        if metadata is None or not keeps_definition(metadata, self._changed_fields(material)):
            return True
        return bool(metadata.definitions) and not dialect.accepts(from_plain(metadata.definitions[0]))

    def dialect_for(self, material: bpy.types.Material, dialect: WantedDialect) -> Dialect:
        """Returns the dialect to write in. Unless one is asked for, an imported material keeps to its game's."""
        metadata = MaterialMetadata.find(material)
        if dialect.is_asked_for or not (metadata and metadata.definitions):
            return dialect.name
        old = from_plain(metadata.definitions[0])
        if isinstance(old, Datablock):
            return Dialect.NEXT
        if needs_generator(old):
            return Dialect.RTSS
        is_unknown = dialect.name == Dialect.RTSS and not self._game_uses(Origin.of(material).file, b"rtshader_system")
        return Dialect.FIXED_FUNCTION if is_unknown else dialect.name

    def appearance_of(self, material: bpy.types.Material, use: MaterialUse) -> Material:
        return use.appearance or with_uv_sets(self.read(material).appearance, use.uv_sets)

    def convert(
        self, material: bpy.types.Material, name: str, dialect: WantedDialect, use: MaterialUse
    ) -> MaterialOutput | None:
        reading, metadata = self.read(material), MaterialMetadata.find(material)
        appearance, changed = replace(self.appearance_of(material, use), name=name), self._changed_fields(material)
        old: Definition | None = from_plain(metadata.definitions[0]) if metadata and metadata.definitions else None
        if metadata and not changed and old is None:
            return None
        if metadata and old and keeps_definition(metadata, changed) and dialect.accepts(old):
            kept = with_surface_of(old, appearance, changed) if isinstance(old, Statement) else old
            output = self._with_imported_files(named(kept, name), appearance, metadata, material)
            script = Origin.of(material).file or settings_of(material).script
            output = replace(output, script=Path(script) if name == old.name and not changed else None)
        else:
            reading.report_losses(material.name, self.report, is_baked=use.appearance is not None)
            if metadata and use.appearance:
                changed = changed | metadata.changed_fields(snapshot_material(appearance, Report()))
            output = self._convert_nodes(material, appearance, dialect, old, changed, metadata)
        identity = MaterialIdentity(fingerprints_of(material), material.name_full if bpy.data.filepath else "")
        return replace(output, identity=identity)

    def _with_imported_files(
        self,
        definition: Definition,
        appearance: Material,
        metadata: MaterialMetadata,
        unedited: bpy.types.Material | None = None,
    ) -> MaterialOutput:
        """Returns the definition with those of the imported files, programs and samplers that it names."""
        # An image may have been packed, moved or found since.
        shown = {
            metadata.references.get(role): texture for role, texture in appearance.textures().items() if texture.found
        }
        shown |= referenced_textures(unedited).items() if unedited and metadata.blended else ()
        imported = {
            key_of(d): (d, p) for d, p in zip(map(from_plain, metadata.definitions), metadata.files, strict=True)
        }
        del imported[next(iter(imported))]
        needs: list[MaterialOutput] = []

        def output(user: Definition, paths: Mapping[str, str | None]) -> MaterialOutput:
            for key in filter(imported.__contains__, needed_keys(user)):
                need = output(*imported.pop(key))
                needs.append(need)
            on_disk = {name: through_zips(path) for name, path in paths.items() if path and is_file(Path(path))}
            found = {name: Texture(path.name, path) for name, path in on_disk.items()}
            found |= {name: shown[name] for name in paths if name in shown}
            for name in paths:
                self.report.warn(MISSING, name, name not in found)
            return MaterialOutput(user, found)

        wanted = {name for sets in file_references(definition).values() for names in sets for name in names}
        paths = {name: path for name, path in metadata.files[0].items() if name in wanted}
        aliased = {name: texture for name, texture in shown.items() if name and unedited and name not in wanted}
        return replace(output(definition, paths), needs=needs, beside=aliased)

    def _convert_nodes(
        self,
        material: bpy.types.Material,
        appearance: Material,
        dialect: WantedDialect,
        old: Definition | None,
        changed: set[str],
        metadata: MaterialMetadata | None,
    ) -> MaterialOutput:
        kind = self.dialect_for(material, dialect)
        references: dict[object, str] = {}
        files: dict[str, Texture] = {}

        def referenced(texture: Texture) -> Texture:
            """Returns a name of its own for each texture, since two images may have one name."""
            self.report.warn(MISSING, texture.name, not texture.found)
            if not texture.found:
                return texture
            reference = references.setdefault(texture.source, f"{len(references)}/{texture.name}")
            files[reference] = texture
            return replace(texture, name=reference)

        script = old if isinstance(old, Statement) and old.keyword == "material" and kind != Dialect.NEXT else None
        # A fixed-function material stays one, like those around it, until it needs more and its game has that.
        needs_more = (appearance.metallic > 0 or appearance.roughness_texture) and (
            dialect.is_asked_for or self._game_uses(Origin.of(material).file, b"metal_roughness")
        )
        metal_roughness = kind == Dialect.RTSS and bool(script is None or uses_metal_roughness(script) or needs_more)
        is_sum = metadata and metadata.blended and kind != Dialect.NEXT and not metal_roughness
        summed = self._layout.with_srgb_sum(appearance) if is_sum else appearance
        fitted = self._layout.apply(summed, kind, metal_roughness).with_textures(referenced)
        if metadata is None or script is None:
            self.report.warn(WRITTEN_ANEW, appearance.name, old is not None)
            return MaterialOutput(write_definition(kind, fitted), files)
        new = write_script_material(fitted, metal_roughness)
        same = {
            texture.name: metadata.references[role]
            for role, texture in fitted.textures().items()
            if role in metadata.references
        }
        self.report.warn(WRITTEN_ANEW, appearance.name, is_more_than_shown(script, appearance))
        definition = with_settings_of(script, new, changed | {"unlit"} if appearance.unlit else changed, same)
        kept = self._with_imported_files(definition, appearance, metadata)
        return replace(kept, files={**kept.files, **files})
