"""Decides what a Blender material goes out as: the definition that it came with, a new one, or only a name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import bpy

from ....files.games import holds
from ....files.resource_finder import ResourceFinder
from ....files.zip_paths import is_file, through_zips
from ....formats.ogre.material.definition_edits import has_shaders
from ....formats.ogre.material.dialects import write_definition
from ....formats.ogre.material.kenshi_maps import MAP_FIELDS, KenshiLayout, with_maps_named
from ....formats.ogre.material.library_writer import Imported, MaterialOutput
from ....formats.ogre.material.ownership import MaterialIdentity
from ....formats.ogre.material.references import files_named_by, from_plain, key_of, named, needed_keys
from ....formats.ogre.material.script_writer import is_more_than_shown, uses_metal_roughness
from ....formats.ogre.material.surface_edits import KEYWORDS, with_surface_of
from ....formats.ogre.material.texture_layout import TextureLayout
from ....formats.ogre.material.truck import as_script_material, is_managed
from ....model.choices import Dialect, KenshiMaps
from ....model.game import Game
from ....model.material import Datablock, Definition, Material, Statement, Texture
from ....model.report import Report
from ....textures.convert import TextureConverter
from ...common.blender2ogre import is_name_only
from ...common.images import decode_texture, texture_of
from ...common.material_metadata import MaterialMetadata, fingerprints_of, snapshot_material
from ...common.material_reader import MaterialReader, with_uv_sets
from ...common.names import name_in_file
from ...common.origins import Origin
from ...common.properties import settings_of
from ..mesh.merging import MaterialUse
from .definition_editor import MISSING, WRITTEN_ANEW, DefinitionEditor, TextureNames, write_over
from .edits import Edits, find_edits, is_new_image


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
    kenshi_maps: KenshiMaps | None = None
    game: Game | None = None
    """The game whose settings alone ask for it."""

    def for_material(self, material: bpy.types.Material) -> "WantedDialect":
        """A game's target asks nothing of the game's own materials, which it loads as they are."""
        is_the_games = self.game and (file := Origin.of(material).file) and holds(self.game, Path(file))
        return self._replace(is_asked_for=False) if is_the_games else self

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
        self._kenshi = KenshiLayout(self._layout.converter, report)
        self.texture_of = cache(texture_of)
        self.read = cache(MaterialReader(self.texture_of).examine)
        self.edits_of = cache(self._find_edits)
        self._game_uses = cache(_is_in_scripts_near)
        self._on_uv_sets = cache(lambda material, uv_sets: with_uv_sets(self.read(material).appearance, dict(uv_sets)))

    def _find_edits(self, material: bpy.types.Material) -> Edits:
        metadata = MaterialMetadata.find(material)
        return find_edits(material, metadata, self.read(material), self.texture_of) if metadata else Edits()

    def imported_as(self, material: bpy.types.Material, images: Mapping[str, Texture] | None = None) -> Imported | None:
        """Returns what a material was at import; None if it had no definition. `images` are by their references."""
        metadata, origin = MaterialMetadata.find(material), Origin.of(material)
        if metadata is None or (old := metadata.definition()) is None:
            return None
        images = self.edits_of(material).images if images is None else images
        return Imported(
            old, Path(origin.file or settings_of(material).script), Path(origin.folder),
            list(map(Path, origin.search_folders)),
            {name: through_zips(path) if path else None for name, path in metadata.files[0].items()}, metadata.digests,
            {name for name, texture in images.items() if is_new_image(name, texture, metadata)},
        )  # fmt: skip

    def is_written_anew(self, material: bpy.types.Material, dialect: WantedDialect) -> bool:
        """Tells whether it goes out as its nodes are, and not as the name or definition that it came with."""
        if is_name_only(material):
            return False
        metadata = MaterialMetadata.find(material)
        if metadata is None or not self.edits_of(material).keeps_passes(metadata):
            return True
        return (old := metadata.definition()) is not None and not dialect.for_material(material).accepts(old)

    def may_be_baked(self, material: bpy.types.Material, dialect: WantedDialect) -> bool:
        """Tells whether baked maps may replace its textures. A new tint, gloss or culling leaves the game's own."""
        if not self.is_written_anew(material, dialect):
            return False
        metadata = MaterialMetadata.of(material)
        if (old := metadata.definition()) is None or metadata.blended or metadata.shown.get("unread"):
            return True
        is_accepted = dialect.for_material(material).accepts(old)
        return not (is_accepted and self.edits_of(material).fields <= {"base_colour", *KEYWORDS})

    def dialect_for(self, material: bpy.types.Material, dialect: WantedDialect) -> Dialect:
        """Returns the dialect to write in. Unless one is asked for, an imported material keeps to its game's."""
        metadata = MaterialMetadata.find(material)
        if dialect.for_material(material).is_asked_for or metadata is None or (old := metadata.definition()) is None:
            return dialect.name
        if isinstance(old, Datablock) or old.keyword == "hlms":
            return Dialect.NEXT
        if needs_generator(old) or has_shaders(old):
            return Dialect.RTSS
        is_unknown = dialect.name == Dialect.RTSS and not self._game_uses(Origin.of(material).file, b"rtshader_system")
        return Dialect.FIXED_FUNCTION if is_unknown else dialect.name

    def appearance_of(self, material: bpy.types.Material, use: MaterialUse) -> Material:
        return use.appearance or self._on_uv_sets(material, tuple(use.uv_sets.items()))

    def convert(
        self, material: bpy.types.Material, name: str, dialect: WantedDialect, use: MaterialUse
    ) -> MaterialOutput | None:
        metadata, edits = MaterialMetadata.find(material), self.edits_of(material)
        dialect = dialect.for_material(material)
        appearance, changed = replace(self.appearance_of(material, use), name=name), edits.fields
        old = metadata.definition() if metadata else None
        if metadata and not changed and old is None:
            return None
        if metadata and old and edits.keeps_passes(metadata) and dialect.accepts(old):
            kept = with_surface_of(old, appearance, changed) if isinstance(old, Statement) else old
            output = self._with_imported_files(material, named(kept, name), edits.images, metadata)
            if output.imported and name == old.name and not (changed or output.imported.repainted):
                output = replace(output, script=output.imported.script)
        else:
            self.read(material).report_losses(material.name, self.report, is_baked=use.appearance is not None)
            if metadata and use.appearance:
                changed = changed | metadata.changed_fields(snapshot_material(appearance, Report()))
            kind = self.dialect_for(material, dialect)
            if metadata and old and dialect.accepts(old) and not (dialect.kenshi_maps and changed & MAP_FIELDS):
                metal_roughness = self._takes_metal_roughness(material, appearance, dialect, old)
                editor = DefinitionEditor(metadata, self._layout, kind, metal_roughness)
                output = self._with_imported_files(material, *editor.edit(old, appearance, changed), metadata)
            else:
                output = self._convert_nodes(material, appearance, dialect, old, changed, metadata)
        if isinstance(output.definition, Statement) and is_managed(output.definition) and not output.imported:
            output = replace(output, definition=as_script_material(output.definition))
        identity = MaterialIdentity(fingerprints_of(material), material.name_full if bpy.data.filepath else "")
        return replace(output, identity=identity)

    def _with_imported_files(
        self,
        material: bpy.types.Material,
        definition: Definition,
        images: Mapping[str, Texture],
        metadata: MaterialMetadata,
    ) -> MaterialOutput:
        """Returns the definition with its `images`, and the imported files, programs and samplers that it names."""
        imported = {
            key_of(d): (d, p) for d, p in zip(map(from_plain, metadata.definitions), metadata.files, strict=True)
        }
        original = imported.pop(next(iter(imported)))[0]
        needs: list[MaterialOutput] = []

        def output(user: Definition, paths: Mapping[str, str | None]) -> MaterialOutput:
            for key in filter(imported.__contains__, needed_keys(user)):
                need = output(*imported.pop(key))
                needs.append(need)
            on_disk = {name: through_zips(path) for name, path in paths.items() if path and is_file(Path(path))}
            found = {name: Texture(path.name, path) for name, path in on_disk.items()}
            found |= {name: images[name] for name in paths if name in images}
            for name in paths:
                self.report.warn(MISSING, name, name not in found)
            return MaterialOutput(user, found)

        wanted = files_named_by(definition)
        paths = {name: path for name, path in (dict.fromkeys(images) | metadata.files[0]).items() if name in wanted}
        own = {name: texture for name, texture in images.items() if name in metadata.files[0]}
        # What the definition never named came by an alias of the submesh.
        aliased = {name: own[name] for name in own.keys() - files_named_by(original)}
        is_renamed = original.name not in (definition.name, name_in_file(material))
        source = None if is_renamed else self.imported_as(material, own)
        return replace(output(definition, paths), needs=needs, beside=aliased, imported=source)

    def _takes_metal_roughness(
        self, material: bpy.types.Material, appearance: Material, dialect: WantedDialect, old: Definition | None
    ) -> bool:
        if self.dialect_for(material, dialect) != Dialect.RTSS:
            return False
        if not (isinstance(old, Statement) and old.keyword == "material") or uses_metal_roughness(old):
            return True
        # A fixed-function material stays one, like those around it, until it needs more and its game has that.
        needs_more = (appearance.metallic > 0 or appearance.roughness_texture) and not has_shaders(old)
        return bool(needs_more) and (
            dialect.is_asked_for or self._game_uses(Origin.of(material).file, b"metal_roughness")
        )

    def _convert_nodes(
        self,
        material: bpy.types.Material,
        appearance: Material,
        dialect: WantedDialect,
        old: Definition | None,
        changed: set[str],
        metadata: MaterialMetadata | None,
    ) -> MaterialOutput:
        """Writes a material that had no definition, or one that the dialect cannot hold."""
        kind, names = self.dialect_for(material, dialect), TextureNames(self.report)
        metal_roughness = self._takes_metal_roughness(material, appearance, dialect, old)
        script = old if isinstance(old, Statement) and old.keyword == "material" and kind != Dialect.NEXT else None
        is_sum = metadata and metadata.blended and kind != Dialect.NEXT and not metal_roughness
        summed = self._layout.with_srgb_sum(appearance) if is_sum else appearance
        summed, maps = self._kenshi.apply(summed, dialect.kenshi_maps) if dialect.kenshi_maps else (summed, [])
        fitted = self._layout.apply(summed, kind, metal_roughness).with_textures(names.name)
        maps = list(map(names.name, maps))
        if metadata is None or script is None:
            self.report.warn(WRITTEN_ANEW, appearance.name, old is not None)
            new = write_definition(kind, fitted)
            return MaterialOutput(with_maps_named(new, maps) if isinstance(new, Statement) else new, names.images)
        self.report.warn(WRITTEN_ANEW, appearance.name, is_more_than_shown(script, appearance))
        changed = changed | {"base_colour"} if dialect.kenshi_maps else changed
        definition = with_maps_named(write_over(script, fitted, metal_roughness, changed, metadata.references), maps)
        return replace(self._with_imported_files(material, definition, names.images, metadata), imported=None)
