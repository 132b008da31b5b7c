"""Adds to a material what the light of its scene needs: a probe, and a pass for back faces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from ....formats.ogre.material.back_faces import needs_back_pass, normal_unit_of, with_back_pass
from ....formats.ogre.material.library_writer import MaterialOutput
from ....formats.ogre.material.references import files_named_by
from ....formats.ogre.material.scene_light import with_probe
from ....formats.ogre.material.script_writer import uses_metal_roughness
from ....model.material import Material, Statement, Texture
from ....model.report import Report
from ....textures.cache import ENCODED
from ....textures.pixels import encode_pixels
from ...common.images import decode_texture

UNLIT_BACKS = "Back faces are lit like the front, since a mesh has no tangents"
INWARD = "Faces point inward, and are dark from outside in the engine; use Mesh > Normals > Recalculate Outside"
PALER = "Ogre 14 gives matte materials faint highlights too, which make black and pure colours paler"
DIMMEST_REFLECTED = 0.08
"""The reflection of a darker world, such as that of a new file, is within 10 levels of 255 of black."""
DARK = 0.1
"""Above this, the reflection of an even world adds no more than a few levels of 255 to a colour."""


@dataclass(frozen=True)
class Probe:
    """The world's light, as a cube map for metal-roughness materials."""

    make: Callable[[], Texture | None]
    """Gives None for a world that needs none."""
    is_even: bool = False
    """Whether the world has one colour, so that a probe only adds its reflection to what ambient light does."""


def _may_be_dark(material: Material) -> bool:
    return bool(material.base_texture or material.vertex_colour or min(material.base_colour) < DARK)


def needs_even_probe(material: Material) -> bool:
    """Tells whether a probe draws a material more truly than ambient light does.

    Without one, nothing mirrors the world, which dark and saturated colours show, and metal's highlights are doubled.
    """
    return material.metallic > 0 or (bool(material.specular) and _may_be_dark(material))


def report_highlights(output: MaterialOutput, appearance: Material, report: Report) -> None:
    """Warns of a material that has no highlights in Blender, and whose colour will show those of Ogre."""
    is_new = not output.script and isinstance(output.definition, Statement) and uses_metal_roughness(output.definition)
    is_matte = not (appearance.specular or appearance.metallic)
    report.warn(PALER, appearance.name, is_new and is_matte and _may_be_dark(appearance))


def with_image_based_lighting(output: MaterialOutput, appearance: Material, world: Probe) -> MaterialOutput:
    """Adds the scene's probe. An imported material stays as its script has it, unless that gave it a probe."""
    definition = output.definition
    if not (isinstance(definition, Statement) and uses_metal_roughness(definition)):
        return output
    has_probe = any(line.keyword == "image_based_lighting" for line in definition.walk())
    is_wanted = not output.script and (not world.is_even or needs_even_probe(appearance))
    probe = world.make() if has_probe or is_wanted else None
    if not (probe or has_probe):
        return output
    definition = with_probe(definition, probe)
    replaced = files_named_by(output.definition) - files_named_by(definition)
    files = {name: texture for name, texture in output.files.items() if name not in replaced}
    return replace(output, definition=definition, files=files | ({probe.name: probe} if probe else {}), script=None)


def with_lit_back_faces(output: MaterialOutput, has_tangents: bool, report: Report) -> MaterialOutput:
    """Adds a pass for back faces. An imported material stays as its script has it."""
    definition = output.definition
    if output.script or not (isinstance(definition, Statement) and needs_back_pass(definition)):
        return output
    if not has_tangents:
        report.warn(UNLIT_BACKS, definition.name)
        return output
    if (unit := normal_unit_of(definition)) and (texture := output.files.get(unit.get("texture")[0])):
        content = ENCODED.get(("back", texture), lambda: encode_pixels(1 - decode_texture(texture)[..., :3]))
        turned = Texture(f"{PurePath(texture.name).stem}_back.png", content=content)
    else:
        turned = Texture("back_faces.png", content=encode_pixels(np.array([[(0.5, 0.5, 0)]])))
    return replace(output, definition=with_back_pass(definition, turned), files={**output.files, turned.name: turned})
