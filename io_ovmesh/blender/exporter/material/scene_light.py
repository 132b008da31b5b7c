"""Adds to a material what the light of its scene needs: a probe, and a pass for back faces."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from ....formats.ogre.material.back_faces import needs_back_pass, normal_unit_of, with_back_pass
from ....formats.ogre.material.library_writer import MaterialOutput
from ....formats.ogre.material.references import file_references
from ....formats.ogre.material.scene_light import with_probe
from ....formats.ogre.material.script_writer import uses_metal_roughness
from ....model.material import Definition, Statement, Texture
from ....model.report import Report
from ....textures.pixels import encode_pixels
from ...common.images import decode_texture

UNLIT_BACKS = "Back faces are lit like the front, since a mesh has no tangents; give it a UV map"


def with_image_based_lighting(output: MaterialOutput, make_probe: Callable[[], Texture | None]) -> MaterialOutput:
    """Adds the scene's probe. An imported material stays as its script has it, unless that gave it a probe."""
    definition = output.definition
    if not (isinstance(definition, Statement) and uses_metal_roughness(definition)):
        return output
    has_probe = any(line.keyword == "image_based_lighting" for line in definition.walk())
    probe = make_probe() if has_probe or not output.script else None
    if not (probe or has_probe):
        return output
    definition = with_probe(definition, probe)
    replaced = _named_files(output.definition) - _named_files(definition)
    files = {name: texture for name, texture in output.files.items() if name not in replaced}
    return replace(output, definition=definition, files=files | ({probe.name: probe} if probe else {}), script=None)


def _named_files(definition: Definition) -> set[str]:
    return {name for spellings in file_references(definition).values() for names in spellings for name in names}


def with_lit_back_faces(output: MaterialOutput, has_tangents: bool, report: Report) -> MaterialOutput:
    """Adds a pass for back faces. An imported material stays as its script has it."""
    definition = output.definition
    if output.script or not (isinstance(definition, Statement) and needs_back_pass(definition)):
        return output
    if not has_tangents:
        report.warn(UNLIT_BACKS, definition.name)
        return output
    name, normals = "back_faces.png", np.array([[(0.5, 0.5, 1)]])
    if (unit := normal_unit_of(definition)) and (texture := output.files.get(unit.get("texture")[0])):
        name, normals = f"{PurePath(texture.name).stem}_back.png", decode_texture(texture)[..., :3]
    turned = Texture(name, content=encode_pixels(1 - normals))
    return replace(output, definition=with_back_pass(definition, turned), files={**output.files, name: turned})
