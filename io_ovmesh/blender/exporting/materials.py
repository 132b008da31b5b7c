"""The material scripts and textures of an export."""

from collections.abc import Mapping
from pathlib import Path

import bpy

from ...files.game_layout import real_path
from ...formats.materials.publishing import Published, Publisher
from ...formats.ogre.codec import asked_version
from ...formats.ogre.names import encode_name
from ...formats.output_folder import OutputFolder
from ...model.mesh import Mesh, Submesh
from ...model.options import ExportOptions
from ...model.report import Report
from ...model.targets import TARGETS
from .. import access
from ..materials.images import path_of
from ..materials.memory import note_fingerprint
from ..materials.offers import Dialect, OfferMaker
from ..memory import MeshMemory, uv_set_numbers
from ..names import name_in_file
from ..properties import settings_of
from .models import Model


def dialect_of(options: ExportOptions, mesh_version: str | None) -> Dialect:
    asked = TARGETS[options.target].materials if options.materials == "AUTO" else options.materials
    version = asked_version(options) or mesh_version or "1.100"
    usual = "NEXT" if version.startswith("2.1") else "RTSS" if version == "1.100" else "FIXED_FUNCTION"
    return Dialect(asked or usual, is_asked_for=bool(asked or asked_version(options)))


def uv_sets_by_name(obj: bpy.types.Object) -> dict[str, int]:
    """The set that each UV map becomes; under "", that of the one that renders."""
    if obj.type != "MESH":
        return {}
    mesh = access.mesh_of(obj)
    layers = list(mesh.uv_layers)
    numbers = dict(
        zip((layer.name for layer in layers), uv_set_numbers(mesh, MeshMemory.of(settings_of(mesh))), strict=True)
    )
    return numbers | {"": next((numbers[layer.name] for layer in layers if layer.active_render), 0)}


class MaterialExporter:
    """For the files of one export."""

    def __init__(self, options: ExportOptions, folder: OutputFolder, report: Report) -> None:
        self.options, self.folder = options, folder
        self._publisher: Publisher | None = None
        self._offers = OfferMaker(report)
        self._published: dict[object, Published | None] = {}
        self._names_in_script: dict[str, str] = {}
        self._fingerprints: dict[tuple[bpy.types.Material, str], None] = {}

    def add(self, model: Model) -> None:
        """Called before the model's mesh is written, so it may change the submeshes' material names."""
        if model.mesh is None or self.options.materials == "NONE":
            return
        dialect, encoding = dialect_of(self.options, model.mesh.version), model.options.encoding
        for submesh, material, source in zip(model.mesh.submeshes, model.materials, model.sources, strict=True):
            self._publish(material, submesh, dialect, uv_sets_by_name(source), encoding)
        if model.level_files:
            # Levels know their materials only by name.
            by_name = {name_in_file(m): m for m in (*bpy.data.materials, *model.materials) if m}
            uv_sets = uv_sets_by_name(model.sources[0])
            for submesh in (submesh for level in model.level_files.values() for submesh in level.submeshes):
                self._publish(by_name.get(submesh.material), submesh, dialect, uv_sets, encoding)

    def _publish(
        self,
        material: bpy.types.Material | None,
        submesh: Submesh,
        dialect: Dialect,
        uv_sets: Mapping[str, int],
        encoding: str,
    ) -> None:
        """Publishes a material, and gives a submesh the names that it and its aliased textures got."""
        if material is None or settings_of(material).name_only:
            return
        if self._publisher is None:
            in_use = {real_path(path_of(image)) for image in bpy.data.images if image.filepath_raw}
            self._publisher = Publisher(self.folder, encoding, in_use)
        publisher, key = self._publisher, (material, dialect, encoding, self._offers.uv_sets_used(material, uv_sets))
        if key not in self._published:
            # The script must hold the same bytes as the mesh, whatever the encoding of the other meshes.
            name = encode_name(submesh.material, encoding).decode(publisher.encoding, "surrogateescape")
            offer = self._offers.offer(material, name, dialect, uv_sets)
            self._published[key] = None if offer is None else publisher.publish(offer)
        if published := self._published[key]:
            submesh.material = encode_name(published.name, publisher.encoding).decode(encoding, "surrogateescape")
            submesh.texture_aliases = [(alias, published.aliases.get(n, n)) for alias, n in submesh.texture_aliases]
            self._names_in_script[submesh.material] = published.name
            self._fingerprints[material, published.fingerprint] = None

    def note_user(self, path: Path, mesh: Mesh | None = None) -> None:
        """Records that a file relies on the materials of a mesh, or else on all of this export's."""
        if self._publisher and path in self.folder.staging:
            names = [submesh.material for submesh in mesh.submeshes] if mesh else self._names_in_script
            self._publisher.note_user(path, filter(None, map(self._names_in_script.get, names)))

    def finish(self) -> None:
        """Stages the scripts."""
        if self._publisher:
            self._publisher.finish()

    def store_fingerprints(self) -> None:
        for material, fingerprint in self._fingerprints:
            note_fingerprint(material, fingerprint)
