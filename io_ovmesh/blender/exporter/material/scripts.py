"""The material scripts and textures of an export."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
import numpy as np

from ....files.game_layout import real_path
from ....formats.common.names import encode_name
from ....formats.ogre.dotscene.lighting import Shading
from ....formats.ogre.material.definition_edits import has_back_pass
from ....formats.ogre.material.dialects import write_definition
from ....formats.ogre.material.library_writer import LibraryWriter, MaterialOutput, WrittenMaterial
from ....formats.ogre.material.ownership import MaterialIdentity
from ....formats.ogre.material.scene_light import shading_of
from ....formats.ogre.material.texture_formats import TextureFormatter
from ....formats.ogre.output_folder import OutputFolder
from ....geometry.facing import points_inward
from ....model.choices import Dialect, KenshiMaps, Tangents, TextureFormat
from ....model.engines import OGRE_NEXT, is_next_version
from ....model.material import Definition
from ....model.mesh import Mesh, Operation, Submesh
from ....model.options import ExportOptions
from ....model.report import Report
from ....model.vertices import Semantic
from ...common.blender2ogre import is_name_only
from ...common.images import decode_texture, path_of
from ...common.material_metadata import store_fingerprint
from ...common.material_reader import Reading
from ...common.properties import settings_of
from ..assembly import MeshExport
from ..baking.abilities import OGRE, Abilities
from ..mesh.merging import MaterialUse
from ..mesh.slots import DEFAULT_MATERIAL, EMPTY_SLOT
from .converter import MaterialConverter, WantedDialect
from .scene_light import INWARD, Probe, report_highlights, with_image_based_lighting, with_lit_back_faces
from .steep_normals import SteepNormals, measure_lean
from .vertex_needs import suit_back_pass, suit_vertices

if TYPE_CHECKING:
    from .game_edits import GameEdits


def dialect_of(options: ExportOptions, mesh_version: str | None) -> WantedDialect:
    asked = options.resolved.materials
    version = options.resolved.version or mesh_version or "1.100"
    usual = Dialect.NEXT if is_next_version(version) else Dialect.RTSS if version == "1.100" else Dialect.FIXED_FUNCTION
    is_for_kenshi = options.resolved.has_kenshi_maps and asked == Dialect.FIXED_FUNCTION
    maps = options.kenshi_maps if is_for_kenshi and options.resolved.texture_format == TextureFormat.DDS else None
    game = options.known_game
    is_games = game and game.target == options.target and options.materials == options.version == "AUTO"
    return WantedDialect(asked or usual, bool(asked or options.resolved.version), maps, game if is_games else None)


def dialect_for_mesh(options: ExportOptions, mesh: bpy.types.Mesh | None) -> WantedDialect:
    version = settings_of(mesh).version if mesh else "AUTO"
    return dialect_of(options, None if version == "AUTO" else version)


def abilities_for(
    material: bpy.types.Material, mesh: bpy.types.Mesh | None, options: ExportOptions, converter: MaterialConverter
) -> Abilities | None:
    dialect = dialect_for_mesh(options, mesh)
    kind = Dialect.RTSS if dialect.kenshi_maps else converter.dialect_for(material, dialect)  # Kenshi has those maps.
    return OGRE.get(kind) if converter.may_be_baked(material, dialect) else None


class MaterialExporter:
    """For the files of one export."""

    def __init__(self, options: ExportOptions, folder: OutputFolder, report: Report) -> None:
        self.options, self.folder = options, folder
        self._writer: LibraryWriter | None = None
        self._edits: GameEdits | None = None
        self._model: MeshExport | None = None
        self._converter = MaterialConverter(report)
        self._formatter = TextureFormatter(decode_texture, options, folder)
        self._dialect_for = cache(partial(dialect_of, options))
        self._written: dict[object, WrittenMaterial | None] = {}
        self._names_in_script: dict[str, str] = {}
        self._fingerprints: dict[tuple[bpy.types.Material, str], None] = {}
        self._shading_by_name = {DEFAULT_MATERIAL: Shading.FIXED_FUNCTION}
        self.shadings: list[tuple[str, Shading]] = []
        """The material of each submesh, and its shading."""
        self.probe: Probe | None = None
        """What is to light metal-roughness materials. Without it, they keep any that they have."""
        self.back_faces: dict[bpy.types.Material | None, bool] = {}
        """The materials whose back faces show, and whether their meshes have the tangents to light those."""
        self._with_back_pass: set[str] = set()
        self._steep = SteepNormals(folder.report)

    def usual_shading(self) -> Shading:
        """Returns the shading to expect of materials that this export does not write."""
        is_next = dialect_of(self.options, None).name == Dialect.NEXT
        return Shading.NEXT if is_next else Shading.FIXED_FUNCTION

    def read(self, material: bpy.types.Material) -> Reading | None:
        """Reads a material's nodes; None if it is only named."""
        is_named = self.options.materials == Dialect.NONE or is_name_only(material)
        return None if is_named else self._converter.read(material)

    def is_see_through(self, material: bpy.types.Material) -> bool:
        reading = self.read(material)
        return reading is not None and (reading.appearance.alpha_mode != "OPAQUE" or "alpha" in reading.unread)

    def abilities_for(self, material: bpy.types.Material, mesh: bpy.types.Mesh | None) -> Abilities | None:
        """Returns what a material is to be baked for; None if it is not written from its nodes."""
        return abilities_for(material, mesh, self.options, self._converter)

    def add(self, model: MeshExport) -> None:
        """Exports a model's materials before its mesh is written, and may rename those of its submeshes."""
        if model.mesh is None or self.options.materials == Dialect.NONE:
            return
        dialect, encoding = self._dialect_for(model.mesh.version), model.options.encoding
        self._model = model
        if dialect.kenshi_maps == KenshiMaps.AUTO:
            dialect = dialect._replace(kenshi_maps=KenshiMaps.ARMOUR if model.skeleton_link else KenshiMaps.OBJECT)
        inward = self._find_inward_faces(model, model.mesh, dialect)
        for number, (submesh, use) in enumerate(zip(model.mesh.submeshes, model.materials, strict=True)):
            self._export_material(use, submesh, dialect, encoding)
            shading = self._shading_by_name.get(submesh.material, Shading.UNKNOWN)
            self.shadings.append((submesh.material, shading))
            if submesh in inward and shading in (Shading.FIXED_FUNCTION, Shading.METAL_ROUGHNESS):
                self.folder.report.warn(INWARD, submesh.material, submesh.material not in self._with_back_pass)
            may_lean = model.has_custom_normals and submesh.operation == Operation.TRIANGLE_LIST
            if self.probe and may_lean and shading is not Shading.UNLIT:
                lean = model.measure(("lean", number), partial(measure_lean, model.mesh, submesh))
                self._steep.check_normals(lean, submesh.material)
        for name, level in model.level_files.items():
            for submesh, use in zip(level.submeshes, model.level_materials[name], strict=True):
                self._export_material(use, submesh, dialect, encoding)
            self._suit_vertices(level, model.level_materials[name], dialect)
        self._suit_vertices(model.mesh, model.materials, dialect)

    def _find_inward_faces(self, model: MeshExport, mesh: Mesh, dialect: WantedDialect) -> list[Submesh]:
        """Returns the submeshes of new, two-sided materials if their faces point inward, and asks for back passes."""
        found = {
            submesh: material
            for submesh, (material, *_) in zip(mesh.submeshes, model.materials, strict=True)
            if submesh.operation == Operation.TRIANGLE_LIST
            and not (
                material and (material.use_backface_culling or not self._converter.is_written_anew(material, dialect))
            )
        }
        parts = [(mesh.geometry_of(submesh), submesh.indices.reshape(-1, 3)) for submesh in found]
        subject = "inward", *(submesh in found for submesh in mesh.submeshes)
        if not model.measure(subject, lambda: bool(parts) and points_inward([(g.positions, t) for g, t in parts])):
            return []
        may_add = self.options.resolved.tangents != Tangents.NONE
        if all(one.tangents is not None or (may_add and not one.element((Semantic.UV, 0))) for one, _ in parts):
            self.back_faces = dict.fromkeys(found.values(), True) | self.back_faces
        return list(found)

    def _suit_vertices(self, mesh: Mesh, uses: Sequence[MaterialUse], dialect: WantedDialect) -> None:
        for submesh, use in zip(mesh.submeshes, uses, strict=True) if self._with_back_pass else ():
            if submesh.material in self._with_back_pass and self.back_faces.get(use.material):
                suit_back_pass(mesh.geometry_of(submesh))
        if engine := OGRE_NEXT if dialect.name == Dialect.NEXT else self.options.resolved.engine:
            appearances = [
                self._converter.appearance_of(use.material, use)
                if use.material and self._converter.is_written_anew(use.material, dialect)
                else None
                for use in uses
            ]
            suit_vertices(mesh, appearances, engine, self.folder.report)

    def add_named(self, material: bpy.types.Material, name: str) -> str:
        """Writes a material that no mesh has, and returns the name that it got."""
        holder = Submesh(name, np.empty(0, np.uint16))
        self._export_material(MaterialUse(material, {}), holder, dialect_of(self.options, None), self.options.encoding)
        return holder.material

    def add_output(self, output: MaterialOutput) -> str:
        """Writes a definition that no Blender material stands for, and returns the name that it got."""
        name = self._open_writer(self.options.encoding).write_material(output).name
        self._names_in_script[name] = name
        return name

    def _export_material(self, use: MaterialUse, submesh: Submesh, dialect: WantedDialect, encoding: str) -> None:
        """Publishes a material, and gives a submesh the names that it and its aliased textures got."""
        material = use.material
        if material is None and submesh.material == DEFAULT_MATERIAL:
            self._export_empty_slot(submesh, dialect.name, encoding)
        if material is None or is_name_only(material):
            return
        writer = self._open_writer(encoding)
        key = material, dialect, encoding, self._converter.appearance_of(material, use)
        if key not in self._written:
            # The script must hold the same bytes as the mesh, whatever the encoding of the other meshes.
            name = encode_name(submesh.material, encoding).decode(writer.encoding, "surrogateescape")
            output = self._converter.convert(material, name, dialect, use)
            self._written[key] = None if output is None else self._put_back_or_write(output, use, encoding)
        if written := self._written[key]:
            submesh.material = encode_name(written.name, writer.encoding).decode(encoding, "surrogateescape")
            submesh.texture_aliases = [(alias, written.aliases.get(n, n)) for alias, n in submesh.texture_aliases]
            self._names_in_script[submesh.material] = written.name
            self._fingerprints[material, written.fingerprint] = None

    def _export_empty_slot(self, submesh: Submesh, dialect: Dialect, encoding: str) -> None:
        if (written := self._written.get(dialect)) is None:
            output = MaterialOutput(
                write_definition(dialect, EMPTY_SLOT), identity=MaterialIdentity(name=EMPTY_SLOT.name)
            )
            written = self._written[dialect] = self._write(output, MaterialUse(None, {}), encoding)
        submesh.material = self._names_in_script[written.name] = written.name

    def _open_writer(self, encoding: str) -> LibraryWriter:
        if self._writer is None:
            in_use = {real_path(path_of(image)) for image in bpy.data.images if image.filepath_raw}
            self._writer = LibraryWriter(self.folder, encoding, in_use)
        return self._writer

    def _put_back_or_write(self, output: MaterialOutput, use: MaterialUse, encoding: str) -> WrittenMaterial:
        """Writes a material into the game's own files if it goes back there, else beside the mesh."""
        if (imported := output.imported) is None:
            return self._write(output, use, encoding)
        edits, images = self._game_edits(encoding), {**output.files, **output.beside}
        output = for_game = edits.with_game_formats(output)
        if use.material in self.back_faces and has_back_pass(imported.definition):
            for_game = with_lit_back_faces(output, self.back_faces[use.material], Report())
        if written := edits.put_back(self._formatter.apply(for_game), images):
            self._note_written(written.name, for_game.definition)
        return written or self._write(output, use, encoding)

    def _game_edits(self, encoding: str) -> "GameEdits":
        if self._edits is None:
            from .game_edits import GameEdits  # Only imported materials need it.

            self._edits = GameEdits(self._open_writer(encoding), self.folder, self.options, self._converter.texture_of)
        self._edits.model = self._model
        return self._edits

    def _write(self, output: MaterialOutput, use: MaterialUse, encoding: str) -> WrittenMaterial:
        material = use.material
        if material in self.back_faces:
            output = with_lit_back_faces(output, self.back_faces[material], self.folder.report)
        output = self._formatter.apply(output)
        if self.probe:
            appearance = self._converter.appearance_of(material, use) if material else EMPTY_SLOT
            output = with_image_based_lighting(output, appearance, self.probe)
            report_highlights(output, appearance, self.folder.report)
            if not output.script and shading_of(output.definition) in (Shading.METAL_ROUGHNESS, Shading.NEXT):
                self._steep.check_map(appearance)
        written = self._open_writer(encoding).write_material(output)
        self._note_written(written.name, output.definition)
        return written

    def _note_written(self, name: str, definition: Definition) -> None:
        self._shading_by_name[name] = shading_of(definition)
        if self.back_faces and has_back_pass(definition):
            self._with_back_pass.add(name)

    def record_user(self, path: Path, mesh: Mesh | None = None) -> None:
        """Records that a file relies on the materials of a mesh, or else on all of this export's."""
        if self._writer and path in self.folder.staging:
            names = [submesh.material for submesh in mesh.submeshes] if mesh else self._names_in_script
            self._writer.record_user(path, filter(None, map(self._names_in_script.get, names)))

    def finish(self) -> None:
        """Stages the scripts."""
        if self._edits:
            self._edits.finish()
        if self._writer:
            self._writer.finish()

    def store_fingerprints(self) -> None:
        for material, fingerprint in self._fingerprints:
            store_fingerprint(material, fingerprint)
