"""Materials as the Engine view draws them: the definitions that export writes, with their textures."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from ...formats.ogre.dotscene.lighting import Shading
from ...formats.ogre.material.dialects import write_definition
from ...formats.ogre.material.hlms import read_datablock, read_hlms
from ...formats.ogre.material.library_writer import MaterialOutput
from ...formats.ogre.material.scene_light import shading_of
from ...formats.ogre.material.script_reader import (
    is_programmed,
    read_script_material,
    shown_passes,
    stage_of,
    unplaced_textures,
)
from ...formats.ogre.material.script_writer import write_script_material
from ...model.material import Datablock, Definition, Statement, Texture
from ...model.report import Report
from ..common.material_reader import NOT_BAKED
from ..exporter.material.converter import MaterialConverter, WantedDialect
from ..exporter.material.scene_light import needs_even_probe
from ..exporter.mesh.merging import MaterialUse
from ..exporter.mesh.slots import EMPTY_SLOT
from .passes import Pass, read_passes
from .textures import LoadedTexture, TextureLoader

NOT_LOADED = "Textures that could not be loaded"
HAS_SHADERS = "The preview cannot run a material's own shaders, so it guesses what their textures are for"
NOT_BAKED_YET = "These nodes show once they are baked, by an export or by Bake Materials"
BASE_WHITE = Statement("material", ("BaseWhite",), ())
QUICK_SECONDS = 0.05


@dataclass(eq=False)
class EngineMaterial:
    name: str
    shading: Shading
    passes: list[Pass]
    textures: dict[str, LoadedTexture]
    report: Report = field(default_factory=Report)
    has_probe: bool = False
    needs_probe: bool = False
    """Whether an exported scene gives it one, if its world is bright enough."""

    @property
    def hidden_side(self) -> int:
        """The side that no pass draws, as in `Pass`."""
        sides = {one.hidden_side for one in self.passes}
        return sides.pop() if len(sides) == 1 else 0


def load_material(
    definition: Definition,
    samplers: Mapping[str, Statement],
    load: Callable[[str], LoadedTexture | None],
    is_new: bool = False,
) -> EngineMaterial:
    """Loads a material, whose textures `load` finds by name. `is_new` is for one that export has yet to complete."""
    report = Report()
    if isinstance(definition, Datablock):
        script = write_script_material(read_datablock(definition), metal_roughness=True)
    elif definition.keyword == "hlms":
        script = write_script_material(read_hlms(definition), metal_roughness=True)
    elif any(map(is_programmed, shown_passes(definition))) or definition.is_unresolved:
        report.warn(HAS_SHADERS, definition.name, not definition.is_unresolved)
        guessed = read_script_material(definition, samplers, unplaced_textures(definition, {}))
        script = write_script_material(guessed, metal_roughness=False)
    else:
        script = definition
    passes = read_passes(script, samplers, lights_backs=is_new)
    found = {name: load(name) for name in {name for one in passes for name in one.textures if name}}
    textures = {name: texture for name, texture in found.items() if texture}
    for name in sorted(found.keys() - textures.keys()):
        report.warn(NOT_LOADED, name.rpartition("/")[2])
    has_probe = any(stage_of(one, "image_based_lighting") for one in shown_passes(script))
    return EngineMaterial(definition.name, shading_of(script), passes, textures, report, has_probe)


@dataclass
class _Converted:
    material: EngineMaterial
    is_quick: bool
    is_stale: bool = False


class EngineMaterials:
    """Converts each material of the scene once, and again after it has changed."""

    def __init__(self) -> None:
        self._loader = TextureLoader()
        self._converted: dict[tuple[int, object], _Converted] = {}
        """By the material's `session_uid`, and how it is exported."""

    @property
    def is_settled(self) -> bool:
        return not any(converted.is_stale for converted in self._converted.values())

    def outdate(self, uids: Collection[int] | None = None) -> None:
        """Marks some materials as changed, or else all."""
        for (uid, _), converted in self._converted.items():
            converted.is_stale |= uids is None or uid in uids

    def keep_only(self, used: Collection[EngineMaterial]) -> None:
        self._converted = {key: entry for key, entry in self._converted.items() if entry.material in used}

    def get(self, use: MaterialUse, dialect: WantedDialect, may_wait: bool) -> EngineMaterial:
        """Returns a material. With `may_wait`, one that is slow to convert stays as it was."""
        key = use.material.session_uid if use.material else 0, (dialect, tuple(use.uv_sets.items()), use.appearance)
        known = self._converted.get(key)
        if known is None or (known.is_stale and (known.is_quick or not may_wait)):
            start = time.monotonic()
            converted = self._convert(use, dialect)
            known = self._converted[key] = _Converted(converted, time.monotonic() - start < QUICK_SECONDS)
        return known.material

    def _convert(self, use: MaterialUse, dialect: WantedDialect) -> EngineMaterial:
        report, material, appearance = Report(), use.material, EMPTY_SLOT
        if material is None:
            output = MaterialOutput(write_definition(dialect.name, EMPTY_SLOT))
        else:
            converter = MaterialConverter(report)
            appearance = converter.appearance_of(material, use)
            output = converter.convert(material, material.name, dialect, use) or MaterialOutput(BASE_WHITE)
        needs = (need.definition for need in output.needs if isinstance(need.definition, Statement))
        samplers = {need.name: need for need in needs if need.keyword == "sampler"}

        def load(name: str) -> LoadedTexture | None:
            return self._loader.load(output.files.get(name) or Texture(name))

        loaded = load_material(output.definition, samplers, load, is_new=output.script is None)
        loaded.needs_probe = output.script is None and needs_even_probe(appearance)
        for kind, subject, count in report:
            loaded.report.warn(NOT_BAKED_YET if kind == NOT_BAKED else kind, subject, count)
        return loaded
