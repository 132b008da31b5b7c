"""The material scripts and textures of an export."""

from collections.abc import Mapping
from pathlib import Path

import bpy

from ...files.staging import Staging
from ...files.suffixes import suffix_of
from ...formats.materials.publishing import Publisher
from ...formats.ogre.codec import asked_version
from ...formats.ogre.names import encode_name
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
    """For the files of one export. `path` is the file that the user named."""

    def __init__(self, path: Path, options: ExportOptions, staging: Staging, report: Report) -> None:
        self.path, self.options, self.staging, self.report = path, options, staging, report
        self._publisher: Publisher | None = None
        self._offers = OfferMaker(report)
        self._names: dict[object, str] = {}
        self._fingerprints: list[tuple[bpy.types.Material, str]] = []

    def add(self, model: Model) -> None:
        """Called before the model's mesh is written, so it may change the submeshes' material names."""
        if model.mesh is None or self.options.materials == "NONE":
            return
        dialect, encoding = dialect_of(self.options, model.mesh.version), model.options.encoding
        for submesh, material, source in zip(model.mesh.submeshes, model.materials, model.sources, strict=True):
            submesh.material = self._name(material, submesh.material, dialect, uv_sets_by_name(source), encoding)
        if model.level_files:
            # Levels know their materials only by name.
            by_name = {name_in_file(m): m for m in (*bpy.data.materials, *model.materials) if m}
            uv_sets = uv_sets_by_name(model.sources[0])
            for submesh in (submesh for level in model.level_files.values() for submesh in level.submeshes):
                material = by_name.get(submesh.material)
                submesh.material = self._name(material, submesh.material, dialect, uv_sets, encoding)

    def _name(
        self,
        material: bpy.types.Material | None,
        name: str,
        dialect: Dialect,
        uv_sets: Mapping[str, int],
        encoding: str,
    ) -> str:
        if material is None or settings_of(material).name_only:
            return name
        key = material, dialect, encoding, self._offers.uv_sets_used(material, uv_sets)
        if key not in self._names:
            publisher = self._publisher = self._publisher or self._new_publisher(encoding)
            # The script must hold the same bytes as the mesh, whatever the encoding of the other meshes.
            in_script = encode_name(name, encoding).decode(publisher.encoding, "surrogateescape")
            if offer := self._offers.offer(material, in_script, dialect, uv_sets):
                in_script, fingerprint = publisher.publish(offer)
                self._fingerprints.append((material, fingerprint))
            self._names[key] = encode_name(in_script, publisher.encoding).decode(encoding, "surrogateescape")
        return self._names[key]

    def _new_publisher(self, encoding: str) -> Publisher:
        user = self.path.stem if suffix_of(self.path) == ".mesh.xml" else self.path.name
        if self.options.split != "NONE":
            # The name that was typed is no file's, and says little of what is exported.
            user += f" of {Path(bpy.data.filepath).name or 'an unsaved file'}"
        in_use = {path_of(image).resolve() for image in bpy.data.images if image.filepath_raw}
        return Publisher(self.path, user, encoding, self.staging, self.report, in_use)

    def finish(self) -> None:
        """Stages the scripts."""
        if self._publisher:
            self._publisher.finish()
        for material, fingerprint in self._fingerprints:
            note_fingerprint(material, fingerprint)
